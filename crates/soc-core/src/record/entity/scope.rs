//! How far a name can be trusted to stand for one thing alone.

use std::net::IpAddr;

use super::everyday::is_key_everywhere;
use crate::record::EntityKind;

/// What stands before the backslash of the accounts that Windows makes for services and sessions.
const BUILT_IN_DOMAINS: [&str; 6] = [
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
pub(crate) enum Scope {
    /// One: an id, or a name with its domain.
    Qualified,
    /// One in each domain: `admin`, `wks-1`.
    Bare,
    /// Any number: a well-known SID, an address, a file's name.
    Shared,
}

impl Scope {
    /// Of the entity with this [key](super::Entity::key).
    pub(crate) fn of(kind: EntityKind, key: &str) -> Self {
        // guard: shared_names_join_nothing
        if is_key_everywhere(kind, key) || is_shared(kind, key) {
            return Self::Shared;
        }
        let has_domain = match kind {
            EntityKind::Host => {
                key.trim_end_matches('.').split_once('.').is_some_and(|(own, rest)| {
                    // A cloud names a machine after its address, which the next machine gets too.
                    !LOCAL_SUFFIXES.contains(&rest)
                        && !own.starts_with("ip-")
                        && !own.starts_with("ec2-")
                })
            }
            EntityKind::User | EntityKind::Email => match key.split_once('\\') {
                Some((domain, _)) => !NO_DOMAINS.contains(&domain),
                None => {
                    key.split_once('@').is_some_and(|(_, domain)| !NO_DOMAINS.contains(&domain))
                }
            },
            _ => false,
        };
        if has_domain || is_sid(key) || is_id(key) { Self::Qualified } else { Self::Bare }
    }
}

fn is_shared(kind: EntityKind, key: &str) -> bool {
    use EntityKind::{
        CloudResource, Domain, Email, File, Hash, Host, Ip, Other, Process, Url, User,
    };
    let is_placeholder = key.chars().all(|c| c == '0' || !c.is_alphanumeric())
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

pub(crate) fn is_sid(key: &str) -> bool {
    let is_part = |byte: u8| byte.is_ascii_digit() || byte == b'-';
    key.strip_prefix("s-1-").is_some_and(|rest| rest.bytes().all(is_part))
}

pub(crate) fn unbraced(key: &str) -> &str {
    key.trim_matches(['{', '}'])
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(crate) fn is_guid(key: &str) -> bool {
    let parts = unbraced(key).split('-');
    parts.clone().map(str::len).eq([8, 4, 4, 4, 12]) && parts.into_iter().all(is_hex)
}

/// A GUID, a cloud's or directory's path, or a text too long and random to be chosen twice.
pub(crate) fn is_id(key: &str) -> bool {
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

/// `ann` of `CORP\ann` or `ann@corp.example`.
pub(crate) fn account(user: &str) -> &str {
    let user = user.rsplit('\\').next().unwrap_or(user);
    // Linux-PAM logs `root(uid=0)`.
    let user = user.split("(uid=").next().unwrap_or(user);
    user.split('@').next().unwrap_or(user)
}
