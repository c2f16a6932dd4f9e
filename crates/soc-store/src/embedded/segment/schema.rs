//! What a segment keeps of each record, and how values are spelled in it.

use std::net::IpAddr;

use soc_core::record::{Key, Time};

use super::terms::Term;

/// A column of numbers.
#[derive(Clone, Copy)]
pub(in crate::embedded) enum Number {
    Part,
    Position,
    /// 0 for an alert that is no repeat.
    RepeatOf,
    Key,
    Time,
    /// How far a record's span reaches before and after its time. A column of zeros takes no room.
    Before,
    After,
    Updated,
    Severity,
    Status,
    /// One more than an intel entry's digest in a watchlist, or 0 if it is in none.
    Watched,
}

impl Number {
    pub(super) const NAMES: [&str; 11] = [
        "part",
        "position",
        "repeat_of",
        "key",
        "time",
        "before",
        "after",
        "updated",
        "severity",
        "status",
        "watched",
    ];
}

/// A column of strings, each held as its number in the segment's list for that column.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::embedded) enum Label {
    Title,
    Host,
    User,
    Incident,
    SrcIp,
    DestIp,
    Technique,
    OtherHost,
    OtherUser,
    OtherIp,
    /// The network that an intel entry adds to a watchlist.
    Network,
}

impl Label {
    pub(super) const ALL: [Self; 11] = {
        use Label::*;
        [
            Title, Host, User, Incident, SrcIp, DestIp, Technique, OtherHost, OtherUser, OtherIp,
            Network,
        ]
    };

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Title => "title",
            Self::Host => "host",
            Self::User => "user",
            Self::Incident => "incident",
            Self::SrcIp => "src_ip",
            Self::DestIp => "dest_ip",
            Self::Technique => "technique",

            Self::OtherHost => "other_host",
            Self::OtherUser => "other_user",
            Self::OtherIp => "other_ip",

            Self::Network => "network",
        }
    }

    pub(super) fn ignores_case(self) -> bool {
        matches!(self, Self::Host | Self::User | Self::OtherHost | Self::OtherUser)
    }

    /// Whether a document can have several.
    pub(in crate::embedded) fn is_list(self) -> bool {
        matches!(self, Self::Technique | Self::OtherHost | Self::OtherUser | Self::OtherIp)
    }
}

/// Something by which documents are found whole.
#[derive(Clone, Copy)]
pub(in crate::embedded) enum Lookup<'a> {
    Key(Key),
    /// The key that a repeat had before it was given its own.
    RepeatOf(Key),
    /// The id that answers show, and the one that the source gave, in any ASCII letter case.
    Id(&'a str),
    OriginalId(&'a str),
    Entity(&'a str),
    Mention(&'a str),
    Listing(&'a str),
}

impl<'a> Lookup<'a> {
    /// Together these find the alerts that answer to an id.
    pub(in crate::embedded) fn answering_to(id: &'a str) -> impl Iterator<Item = Self> {
        Key::from_id(id).map(Self::Key).into_iter().chain([Self::Id(id), Self::OriginalId(id)])
    }

    pub(in crate::embedded) fn term(self) -> Term {
        match self {
            Self::Key(key) => Term::new(b'k', &key.0.to_be_bytes()),
            Self::RepeatOf(key) => Term::new(b'r', &key.0.to_be_bytes()),
            Self::Id(id) => Term::new(b'i', id.to_ascii_lowercase().as_bytes()),
            Self::OriginalId(id) => Term::new(b'o', id.to_ascii_lowercase().as_bytes()),
            Self::Entity(key) => Term::new(b'e', key.as_bytes()),
            Self::Mention(key) => Term::new(b'm', key.as_bytes()),
            Self::Listing(key) => Term::new(b'l', key.as_bytes()),
        }
    }
}

/// A time as a number that sorts as times do, with no time lowest.
pub(in crate::embedded) fn time_number(time: Option<Time>) -> u64 {
    time.map_or(0, |time| (time.as_micros() ^ i64::MIN).cast_unsigned())
}

pub(in crate::embedded) fn number_time(number: u64) -> Option<Time> {
    Time::from_micros(number.cast_signed() ^ i64::MIN)
}

/// An address as bytes that sort as addresses do.
pub(in crate::embedded) fn address_bytes(address: IpAddr) -> Vec<u8> {
    match address {
        IpAddr::V4(address) => [&[4], &address.octets()[..]].concat(),
        IpAddr::V6(address) => [&[6], &address.octets()[..]].concat(),
    }
}

pub(in crate::embedded) fn bytes_address(bytes: &[u8]) -> Option<IpAddr> {
    let (_, octets) = bytes.split_first()?;
    let v4 = <[u8; 4]>::try_from(octets).map(IpAddr::from);
    v4.or_else(|_| <[u8; 16]>::try_from(octets).map(IpAddr::from)).ok()
}
