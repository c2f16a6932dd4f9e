//! Names that probably stand for the same host or user. They are suggested, never merged.

use std::net::IpAddr;

use crate::port::{Condition, Question, Test};
use crate::record::names::account;
use crate::record::{Common, FieldName};
use crate::text::{Untrusted, fold};

/// `wks-1` of `WKS-1.corp.example`, and whether there was more. An address has no short name.
pub(crate) fn short_name(host: &Untrusted) -> Option<(Untrusted, bool)> {
    let name = fold(host.raw());
    let (short, domain) = name.split_once('.').unwrap_or((&name, ""));
    name.parse::<IpAddr>().is_err().then(|| (short.into(), !domain.is_empty()))
}

/// A short name and a full name that starts with it. Two full names are two hosts.
pub(crate) fn likely_same_host(a: &Untrusted, b: &Untrusted) -> bool {
    let both = short_name(a).zip(short_name(b));
    a.folded() != b.folded() && both.is_some_and(|(a, b)| a.0 == b.0 && !(a.1 && b.1))
}

/// `ann`, `CORP\ann` and `ann@corp.example`. A NetBIOS domain need not resemble its DNS name, so
/// domains are compared only where they are written the same way.
pub(crate) fn likely_same_user(a: &Untrusted, b: &Untrusted) -> bool {
    let (a, b) = (fold(a.raw()), fold(b.raw()));
    let same_form = |mark| a.contains(mark) && b.contains(mark);
    a != b && account(&a) == account(&b) && !same_form('\\') && !same_form('@')
}

/// The records with this host, or with one that is [likely the same](likely_same_host).
pub(crate) fn host_spellings(host: &Untrusted) -> Question {
    any_of(
        Common::Host,
        match short_name(host) {
            Some((short, true)) => vec![Test::Is(vec![host.clone(), short])],
            Some((short, false)) => {
                vec![
                    Test::StartsWith(vec![format!("{}.", short.raw()).into()]),
                    Test::Is(vec![short]),
                ]
            }
            None => vec![Test::Is(vec![host.clone()])],
        },
    )
}

/// The records with this user, and all those with one that [may be the same](likely_same_user).
pub(crate) fn user_spellings(user: &Untrusted) -> Question {
    let account = account(user.raw());
    any_of(
        Common::User,
        vec![
            Test::Is(vec![user.clone(), account.into()]),
            Test::StartsWith(vec![format!("{account}@").into(), format!("{account}(uid=").into()]),
            Test::EndsWith(vec![format!("\\{account}").into()]),
        ],
    )
}

/// All records with a host or user that is, or is likely the same as, one of these, and some others.
pub(crate) fn named_like(hosts: &[&Untrusted], users: &[&Untrusted]) -> Question {
    let bare = |name: &Untrusted| short_name(name).map_or_else(|| name.clone(), |(short, _)| short);
    let accounts = users.iter().map(|name| account(&fold(name.raw())).into());
    let users = any_of(Common::User, vec![Test::Contains(accounts.collect())]);
    Question::Any(hosts.iter().map(|name| host_spellings(&bare(name))).chain([users]).collect())
}

fn any_of(name: Common, tests: Vec<Test>) -> Question {
    let on_field = |test| Condition::Field(FieldName::Common(name), test).into();
    Question::Any(tests.into_iter().map(on_field).collect())
}
