//! The spellings of a host or user that nothing ties to it, for `investigate_entity`.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::Serialize;

use crate::answer::Shown;
use crate::join::thing::{Name, Thing};
use crate::join::{likely_same_host, likely_same_user, named_like};
use crate::port::{Condition, Dimension, GroupKey, Grouping, PortError, Question, Summary};
use crate::record::{Entity, EntityKind};
use crate::text::Untrusted;
use crate::tool::Call;

/// The filter of `search_alerts` under which the entity's alerts are found.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Role {
    Host,
    User,
}

impl Role {
    pub(super) fn of(kind: EntityKind) -> Option<Self> {
        match kind {
            EntityKind::Host => Some(Self::Host),
            EntityKind::User => Some(Self::User),
            _ => None,
        }
    }

    pub(super) fn other(self) -> Self {
        if self == Self::User { Self::Host } else { Self::User }
    }

    /// The thing's names that may have other spellings in this role. The asked one may in any.
    pub(super) fn names(self, thing: &Thing) -> Vec<&Untrusted> {
        let aliases = thing.aliases.iter().map(|alias| &alias.name);
        let own = aliases.filter(|name| Self::of(name.kind) == Some(self) && !name.is_id());
        std::iter::once(&thing.asked).chain(own).map(|name| &name.value).collect()
    }

    /// Whether it is likely another spelling of the thing, and is not counted.
    pub(super) fn is_namesake(self, name: &Untrusted, thing: &Thing) -> bool {
        let likely_same = if self == Self::User { likely_same_user } else { likely_same_host };
        let is_counted =
            |own: &Name| Self::of(own.kind) == Some(self) && own.key == Entity::key_of(name);
        let aliases = thing.aliases.iter().map(|alias| &alias.name);
        // A bare alias is as like the same name in another domain.
        let mut own = aliases.filter(|own| Self::of(own.kind) == Some(self) && own.is_qualified());
        (likely_same(name, &thing.asked.value) || own.any(|own| likely_same(name, &own.value)))
            && !thing.names().any(is_counted)
    }

    pub(super) fn named(self, name: &Untrusted, window: &Question) -> Question {
        let condition = if self == Self::User { Condition::User } else { Condition::Host };
        window.clone().and(condition(name.folded()))
    }
}

/// Another spelling, or the same name in another role. Its alerts are not counted in the answer.
#[derive(Clone, Serialize, JsonSchema)]
pub(super) struct Namesake {
    entity: Option<Shown>,
    kind: Role,
    alert_total: u64,
}

/// The alerts by host and by user. Those whose names are unlike the thing's may be left out.
fn similar_names(thing: &Thing, window: &Question, call: &Call<'_>) -> Result<Summary, PortError> {
    let by_name = Grouping::by(&[Dimension::Host, Dimension::User], usize::MAX);
    let count = |question: &Question| call.store.aggregate_where(call.cx, question, &by_name);
    // A cluster lists all its names sooner than it matches parts of them.
    if call.store.uses_network() {
        return count(window);
    }
    let similar = named_like(&Role::Host.names(thing), &Role::User.names(thing));
    match count(&window.clone().and(similar)) {
        Err(PortError::Unsupported) => count(window),
        counted => counted,
    }
}

/// All its other roles and spellings in alerts. `role` is the one in which it is counted.
pub(super) fn namesakes(
    thing: &Thing,
    role: Option<Role>,
    window: &Question,
    call: &Call<'_>,
) -> Result<Vec<Namesake>, PortError> {
    let names = similar_names(thing, window, call)?;
    let (entity, mut found) = (&thing.asked.value, Vec::new());
    let folded = entity.folded();
    for (kind, groups) in [Role::Host, Role::User].into_iter().zip(&names.groups) {
        let mut spelling = entity;
        for (key, count) in &groups.largest {
            match key {
                GroupKey::Text(name) if name.folded() == folded => spelling = name,
                GroupKey::Text(name) if kind.is_namesake(name, thing) => {
                    found.push((true, Reverse(*count), kind, name));
                }
                _ => {}
            }
        }
        if role != Some(kind) && !thing.asked.is_qualified() {
            // Groups go by an alert's first host or user, so they miss those that name it second.
            let count = call.total(&kind.named(entity, window))?;
            found.extend((count > 0).then_some((false, Reverse(count), kind, spelling)));
        }
    }
    found.sort_unstable();
    let namesake = |(_, count, kind, name): (bool, Reverse<u64>, Role, &Untrusted)| Namesake {
        entity: call.text.line(name),
        kind,
        alert_total: count.0,
    };
    Ok(found.into_iter().map(namesake).collect())
}
