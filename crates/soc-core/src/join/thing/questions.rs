//! The records that have one of some names.

use std::collections::BTreeMap;

use super::name::Name;
use crate::port::{Condition, Question, Test};
use crate::record::{Common, ENTITY_NAMES, EntityKind, FieldName};

pub(super) fn field(name: Common, test: Test) -> Question {
    Condition::Field(FieldName::Common(name), test).into()
}

/// The alerts that have one of the names, as whatever kind.
pub(crate) fn any_entity<'n>(names: impl IntoIterator<Item = &'n Name>) -> Question {
    Question::Any(
        names.into_iter().map(|name| Condition::Entity(name.key.clone()).into()).collect(),
    )
}

/// The events that have one of the names in one of the fields. Each field is read once for all.
pub(super) fn in_events(fields: &[Common], names: &[Name]) -> Question {
    in_fields(names, |_, field| fields.contains(&field))
}

/// The events that have one of the names where such a name belongs.
pub(crate) fn events_of<'n>(names: impl IntoIterator<Item = &'n Name>) -> Question {
    use EntityKind::{CloudResource, Email, File, Host, Other, Process, User};
    in_fields(names, |name, field| {
        let kinds: &[_] = match name.kind {
            Host if name.is_qualified() => &[Host, CloudResource, Other],
            User | Email if name.is_qualified() => &[User, Email, Other],
            CloudResource | Other if name.is_qualified() => &[Host, User, CloudResource, Other],
            File | Process => &[File, Process],
            _ => &[name.kind],
        };
        ENTITY_NAMES.iter().any(|(own, kind, _)| *own == field && kinds.contains(kind))
    })
}

fn in_fields<'n>(
    names: impl IntoIterator<Item = &'n Name>,
    is_read: impl Fn(&Name, Common) -> bool,
) -> Question {
    let (mut whole, mut parts) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for name in names {
        for (own, test) in Condition::entity_tests(&name.key) {
            match test {
                _ if !is_read(name, own) => {}
                Test::Is(values) => whole.entry(own).or_default().extend(values),
                test => parts.push(field(own, test)),
            }
        }
    }
    let whole = whole.into_iter().map(|(own, values)| field(own, Test::Is(values)));
    Question::Any(whole.chain(parts).collect())
}
