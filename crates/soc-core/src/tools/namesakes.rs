//! The role in which alerts name an entity, and its other spellings, for `investigate_entity`.

use schemars::JsonSchema;
use serde::Serialize;

use crate::answer::Shown;
use crate::join::{likely_same_host, likely_same_user};
use crate::port::{Condition, Dimension, GroupKey, Grouping, PortError, Question};
use crate::text::Untrusted;
use crate::tool::Call;

/// The filter of `search_alerts` under which the entity's alerts are found.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Role {
    Ip,
    Host,
    User,
}

impl Role {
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

/// The role in which the name has most alerts, and all its other roles and spellings.
pub(super) fn role_and_namesakes(
    entity: &Untrusted,
    is_address: bool,
    window: &Question,
    call: &Call<'_>,
) -> Result<(Option<Role>, Vec<Namesake>), PortError> {
    let by_name = Grouping::by(&[Dimension::Host, Dimension::User], usize::MAX);
    let names = call.store.aggregate_where(call.cx, window, &by_name)?;
    let folded = entity.folded();
    let mut found = Vec::new();
    for (role, groups) in [Role::Host, Role::User].into_iter().zip(&names.groups) {
        let likely_same = if role == Role::Host { likely_same_host } else { likely_same_user };
        let mut spelling = entity;
        for (key, count) in &groups.largest {
            match key {
                GroupKey::Text(name) if name.folded() == folded => spelling = name,
                GroupKey::Text(name) if likely_same(name, entity) => {
                    found.push((true, std::cmp::Reverse(*count), role, name));
                }
                _ => {}
            }
        }
        // Groups go by an alert's first host or user, so they miss those that name it second.
        let count = call.total(&role.named(entity, window))?;
        found.extend((count > 0).then_some((false, std::cmp::Reverse(count), role, spelling)));
    }
    found.sort_unstable();
    let role = if is_address { Some(Role::Ip) } else { found.first().map(|(_, _, role, _)| *role) };
    found.retain(|(other_spelling, _, own, _)| *other_spelling || Some(*own) != role);
    let namesake = |(_, count, kind, name): (bool, std::cmp::Reverse<u64>, Role, &Untrusted)| {
        Namesake { entity: call.text.line(name), kind, alert_total: count.0 }
    };
    Ok((role, found.into_iter().map(namesake).collect()))
}
