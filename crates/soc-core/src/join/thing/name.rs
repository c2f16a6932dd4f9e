//! One name of a thing, and how far it can be trusted to stand for that thing alone.

use std::collections::HashSet;
use std::net::IpAddr;

use crate::join::{account, is_everywhere, likely_same_host, likely_same_user, short_name};
use crate::record::{Entity, EntityKind, Indicator, IndicatorKind};
use crate::text::{Untrusted, refang};

/// What stands before the backslash of the accounts that every Windows machine has.
const BUILT_IN_DOMAINS: [&str; 13] = [
    "nt authority",
    "nt-autorität",
    "autorite nt",
    "autoridade nt",
    "nt instans",
    "nt-myndighet",
    "zarządzanie nt",
    "nt service",
    "nt virtual machine",
    "builtin",
    "window manager",
    "font driver host",
    "iis apppool",
];
/// What stands there in place of a domain.
const NO_DOMAINS: [&str; 7] =
    ["", ".", "-", "workgroup", "localhost", "azuread", "microsoftaccount"];
/// Suffixes that a router or the machine itself appends, whoever owns it.
const LOCAL_SUFFIXES: [&str; 5] = ["local", "localdomain", "lan", "home", "workgroup"];

/// How many things may have a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scope {
    /// One: an id, or a name with its domain.
    Qualified,
    /// One in each domain: `admin`, `wks-1`.
    Bare,
    /// Any number: a well-known SID, an address, a file's name.
    Shared,
}

/// An identifier of which a thing has only one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sole {
    Sid,
    DirectoryId,
    NetbiosDomain,
    /// By its length.
    Hash(usize),
}

#[derive(Clone, Debug)]
pub(crate) struct Name {
    pub(crate) kind: EntityKind,
    pub(crate) value: Untrusted,
    pub(crate) key: Untrusted,
    pub(super) scope: Scope,
}

/// What equal names share. A bare name is another one for each kind, as a user and a host may have it.
pub(super) type NameId = (Untrusted, Option<EntityKind>);

impl Name {
    pub(crate) fn new(kind: EntityKind, value: &Untrusted) -> Self {
        let key = Entity::key_of(value);
        Self { kind, value: value.clone(), scope: scope(kind, &key), key }
    }

    pub(super) fn id(&self) -> NameId {
        (self.key.clone(), (!self.is_qualified()).then_some(self.kind))
    }

    pub(crate) fn is_qualified(&self) -> bool {
        self.scope == Scope::Qualified
    }

    pub(super) fn sole(&self) -> Option<(Sole, &str)> {
        let key = self.key.raw();
        match self.kind {
            _ if !self.is_qualified() => None,
            _ if is_sid(key) => Some((Sole::Sid, key)),
            EntityKind::Hash => Some((Sole::Hash(key.len()), key)),
            // A host has a GUID from each product that manages it.
            EntityKind::User if is_guid(key) => Some((Sole::DirectoryId, unbraced(key))),
            EntityKind::User => {
                let domain = key.split_once('\\').filter(|(domain, _)| !domain.contains('.'));
                domain.map(|(domain, _)| (Sole::NetbiosDomain, domain))
            }
            _ => None,
        }
    }

    /// Whether it is the bare name with a domain.
    pub(super) fn qualifies(&self, bare: &Self) -> bool {
        self.is_qualified() && self.kind == bare.kind && self.short() == bare.short()
    }

    fn short(&self) -> Option<Untrusted> {
        match self.kind {
            EntityKind::User => Some(account(self.key.raw()).into()),
            _ => short_name(&self.key).map(|(short, _)| short),
        }
    }

    /// Whether their spellings allow the two to be one thing.
    pub(super) fn may_be(&self, other: &Self) -> bool {
        let is_user = self.kind == EntityKind::User;
        let likely_same = if is_user { likely_same_user } else { likely_same_host };
        self.key == other.key || likely_same(&self.key, &other.key)
    }

    /// Whether it is made for programs rather than people.
    pub(crate) fn is_id(&self) -> bool {
        is_sid(self.key.raw()) || is_id(self.key.raw())
    }
}

/// As records may write it: as typed, without defanging, and as an indicator.
pub(crate) fn spellings(typed: &Untrusted) -> Vec<Untrusted> {
    let indicator = Indicator::from(typed);
    let mut all = match indicator.kind() {
        IndicatorKind::Other => vec![typed.clone()],
        _ => vec![typed.clone(), refang(typed.raw()).as_ref().into(), indicator.text().clone()],
    };
    let mut seen = HashSet::new();
    all.retain(|name| seen.insert(Entity::key_of(name)));
    all
}

/// Whether the record has a shorter entity for the same file or process: its name.
pub(crate) fn is_path_or_command(entity: &Entity) -> bool {
    let marks: &[_] = match entity.kind {
        EntityKind::Process => &['\\', '/', ' ', '"'],
        EntityKind::File => &['\\', '/'],
        _ => &[],
    };
    entity.value.raw().contains(marks)
}

fn scope(kind: EntityKind, key: &Untrusted) -> Scope {
    // guard: shared_names_join_nothing
    if is_everywhere(kind, key) || is_shared(kind, key.raw()) {
        return Scope::Shared;
    }
    let key = key.raw();
    let has_domain = match kind {
        EntityKind::Host => key.trim_end_matches('.').split_once('.').is_some_and(|(own, rest)| {
            // A cloud names a machine after its address, which the next machine gets too.
            !LOCAL_SUFFIXES.contains(&rest) && !own.starts_with("ip-") && !own.starts_with("ec2-")
        }),
        EntityKind::User | EntityKind::Email => match key.split_once('\\') {
            Some((domain, _)) => !NO_DOMAINS.contains(&domain),
            None => key.split_once('@').is_some_and(|(_, domain)| !NO_DOMAINS.contains(&domain)),
        },
        _ => false,
    };
    if has_domain || is_sid(key) || is_id(key) { Scope::Qualified } else { Scope::Bare }
}

fn is_shared(kind: EntityKind, key: &str) -> bool {
    use EntityKind::{
        CloudResource, Domain, Email, File, Hash, Host, Ip, Other, Process, Url, User,
    };
    let is_placeholder = key.starts_with("s-1-5-21-0-0-0-")
        || key.chars().all(|c| c == '0' || !c.is_alphanumeric())
        || (key.len() >= 12 && key.chars().all(|c| c == 'f' || !c.is_alphanumeric()));
    is_placeholder
        || match kind {
            Host => key.starts_with("localhost.") || key.parse::<IpAddr>().is_ok(),
            User => key.split_once('\\').is_some_and(|(domain, name)| {
                BUILT_IN_DOMAINS.contains(&domain) || ["", "-"].contains(&name)
            }),
            Email | Hash | CloudResource | Other => false,
            // Each of these stands for another thing at another time or place.
            Ip | Domain | Url | File | Process => true,
        }
}

fn is_sid(key: &str) -> bool {
    let is_part = |byte: u8| byte.is_ascii_digit() || byte == b'-';
    key.strip_prefix("s-1-").is_some_and(|rest| rest.bytes().all(is_part))
}

fn unbraced(key: &str) -> &str {
    key.trim_matches(['{', '}'])
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_guid(key: &str) -> bool {
    let parts = unbraced(key).split('-');
    parts.clone().map(str::len).eq([8, 4, 4, 4, 12]) && parts.into_iter().all(is_hex)
}

/// A GUID, a cloud's or directory's path, or a text too long and random to be chosen twice.
fn is_id(key: &str) -> bool {
    let is_word = key.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let digits = key.bytes().filter(u8::is_ascii_digit).count();
    let starts = |starts: &[&str]| starts.iter().any(|start| key.starts_with(start));
    is_guid(key)
        || (is_hex(key) && key.len() >= 12)
        || (is_word && key.len() >= 20 && (digits >= 2 || starts(&["aida", "akia", "asia"])))
        || key.strip_prefix("i-").is_some_and(|rest| rest.len() >= 8 && is_hex(rest))
        || starts(&["arn:", "/subscriptions/", "projects/", "//"])
        || (key.starts_with("cn=") && key.contains(",dc="))
}
