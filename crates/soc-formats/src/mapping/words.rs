//! Brings values under common names into the one form that all vendors share.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use serde::Deserialize;
use soc_core::record::{Common, CommonValues};

use super::Form;
use super::event::takes_all;
use super::scale::code;
use super::view::addresses_in;
use crate::time::{ParsedTime, TimeContext};

/// IANA's numbers.
const PROTOCOLS: [(&str, &str); 10] = [
    ("1", "icmp"),
    ("2", "igmp"),
    ("6", "tcp"),
    ("17", "udp"),
    ("41", "ipv6"),
    ("47", "gre"),
    ("50", "esp"),
    ("51", "ah"),
    ("58", "icmpv6"),
    ("132", "sctp"),
];

const OUTCOMES: [(&str, &str); 6] = [
    ("success", "success"),
    ("succeeded", "success"),
    ("successful", "success"),
    ("failure", "failure"),
    ("failed", "failure"),
    ("fail", "failure"),
];

/// A `[words.NAME]` table: each key stands in for the values that it lists, and for `*`, any other.
/// `4xx` lists 400 to 499.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "BTreeMap<String, Vec<String>>")]
pub(crate) struct Translation(BTreeMap<String, String>);

impl From<BTreeMap<String, Vec<String>>> for Translation {
    fn from(table: BTreeMap<String, Vec<String>>) -> Self {
        let pairs = table.iter().flat_map(|(word, values)| {
            values.iter().map(move |value| (value.to_ascii_lowercase(), word.clone()))
        });
        Self(pairs.collect())
    }
}

impl Translation {
    pub(super) fn words(&self) -> impl Iterator<Item = &str> {
        self.0.values().map(String::as_str)
    }

    pub(super) fn of(&self, value: &str) -> Option<&str> {
        let listed = self.0.get(&code(value).to_ascii_lowercase());
        let by_hundreds = || {
            let status = value.parse::<u16>().ok().filter(|status| (100..1000).contains(status))?;
            self.0.get(&format!("{}xx", status / 100))
        };
        listed.or_else(by_hundreds).or_else(|| self.0.get("*")).map(String::as_str)
    }
}

/// What [`push_in_common_form`] does to a value. A cluster's queries rely on it.
pub(super) fn form_of(name: Common) -> Form {
    match name {
        Common::SrcIp | Common::DestIp => Form::Address,
        Common::Protocol | Common::Outcome | Common::Tactic => Form::Word,
        Common::Pid
        | Common::ParentPid
        | Common::GrandparentPid
        | Common::EventCode
        | Common::SrcPort
        | Common::DestPort => Form::Number,
        Common::Domain => Form::HostName,
        Common::ProcessStarted | Common::ParentStarted | Common::GrandparentStarted => Form::Time,
        Common::ProcessGuid | Common::ParentGuid => Form::Guid,
        Common::Hash | Common::Technique => Form::Part,
        _ => Form::Text,
    }
}

pub(super) fn words_of(name: Common) -> &'static [(&'static str, &'static str)] {
    match name {
        Common::Protocol => &PROTOCOLS,
        Common::Outcome => &OUTCOMES,
        _ => &[],
    }
}

/// The null SID and the null GUID, which stand for nobody.
pub(super) fn null_ids(name: Common) -> &'static [&'static str] {
    match name {
        Common::HostAlias | Common::UserAlias | Common::OtherId => {
            &["S-1-0-0", "NULL SID", "00000000-0000-0000-0000-000000000000"]
        }
        _ => &[],
    }
}

/// False if the value is not of the sort that the name stands for.
pub(super) fn push_in_common_form(values: &mut CommonValues, name: Common, value: &str) -> bool {
    let listed = |words: &[(&str, &'static str)]| {
        words.iter().find(|(own, _)| own.eq_ignore_ascii_case(value)).map(|(_, word)| *word)
    };
    let mut is_filled = false;
    let mut push = |value: &str| {
        is_filled |= !value.is_empty();
        values.push(name, value);
    };
    match name {
        Common::SrcIp | Common::DestIp if value.parse::<Ipv4Addr>().is_err() => {
            addresses_in(value).for_each(|ip| push(&ip.to_string()));
        }
        Common::Protocol => match listed(&PROTOCOLS) {
            Some(word) => push(word),
            None => push(&value.to_ascii_lowercase()),
        },
        Common::Outcome => listed(&OUTCOMES).into_iter().for_each(push),
        Common::Pid | Common::ParentPid | Common::GrandparentPid => {
            match value.strip_prefix("0x").and_then(|hex| u64::from_str_radix(hex, 16).ok()) {
                Some(number) => push(&number.to_string()),
                None => push(&code(value)),
            }
        }
        // Zeroes stand for a process that is not known, and must not join two such.
        // guard: format_null_guid
        Common::ProcessGuid | Common::ParentGuid if value.chars().all(|c| "{0-}".contains(c)) => {}
        // Windows and .NET write the first day of their calendars for a time that is not known.
        _ if form_of(name) == Form::Time => match TimeContext::default().read(value) {
            Some(ParsedTime::At(time)) if time.as_micros() > 0 => push(&time.to_string()),
            _ => {}
        },
        Common::Domain => push(host_of(value)),
        // pandas writes `443.0` once a column has a gap.
        Common::EventCode | Common::SrcPort | Common::DestPort => {
            push(value.strip_suffix(".0").filter(|it| it.parse::<u32>().is_ok()).unwrap_or(value));
        }
        Common::Hash => {
            for digest in digests(value) {
                if !values.raw_of(name).take(64).any(|held| held == digest) {
                    values.push(name, digest);
                }
                is_filled = true;
            }
        }
        // guard: alias_null_id
        _ if null_ids(name).iter().any(|null| null.eq_ignore_ascii_case(value)) => {}
        _ if takes_all(name) => {
            if !values.raw_of(name).take(64).any(|held| held == value) {
                values.push(name, value);
            }
            is_filled = !value.is_empty();
        }
        _ => push(value),
    }
    is_filled
}

/// Some vendors put a URL or a name into one field, and HTTP's Host header may have a port.
/// Resolvers end a name with the root's dot.
fn host_of(value: &str) -> &str {
    let authority =
        value.split_once("://").and_then(|(_, rest)| rest.split(['/', '?', '#']).next());
    let host = authority.and_then(|authority| authority.rsplit('@').next()).unwrap_or(value);
    let name = match host.split_once(':') {
        Some((name, port)) if port.parse::<u16>().is_ok() => name,
        _ => host,
    };
    name.strip_suffix('.').filter(|name| !name.is_empty()).unwrap_or(name)
}

/// The digests of `MD5=9e10..,SHA256=2cf2..`, or a bare one. Zeroes stand for none.
pub(super) fn digests(value: &str) -> impl Iterator<Item = &str> {
    value.split([',', '=', ':', ' ']).filter(|word| {
        word.len() >= 32
            && word.bytes().all(|byte| byte.is_ascii_hexdigit())
            && word.bytes().any(|byte| byte != b'0')
    })
}
