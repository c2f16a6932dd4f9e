//! The events of a host, user or address, for `investigate_entity` and `get_alert`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::namesakes::Role;
use crate::answer::Shown;
use crate::join::{host_spellings, likely_same_host, likely_same_user, user_spellings};
use crate::port::{Count, GroupKey, PortError, Question, Span};
use crate::record::{Collection, Common, FieldName};
use crate::text::Untrusted;
use crate::tool::Call;
use crate::view::{GroupRow, first};

const ROWS: usize = 5;
/// How many names are read for other spellings. An event's other accounts are among them.
const NAMES: usize = 500;
const TOP: [(&str, Common); 5] = [
    ("actions", Common::Action),
    ("hosts", Common::Host),
    ("users", Common::User),
    ("processes", Common::Process),
    ("dest_ips", Common::DestIp),
];

/// How many events name something.
#[derive(Clone, Serialize, JsonSchema)]
pub(super) struct EventCount {
    #[serde(flatten)]
    pub(super) span: Span,
    /// Other spellings, whose events are not counted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    likely_same: Vec<Spelling>,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Spelling {
    entity: Option<Shown>,
    kind: Role,
    count: u64,
}

/// The same, with what they hold most often.
#[derive(Clone, Serialize, JsonSchema)]
pub(super) struct EventSummary {
    #[serde(flatten)]
    pub(super) count: EventCount,
    top: BTreeMap<&'static str, Vec<GroupRow>>,
}

impl EventCount {
    /// Of the events that match, where no name has other spellings.
    pub(super) fn of(question: &Question, call: &Call<'_>) -> Result<Self, PortError> {
        Ok(Self { span: call.event_span(question)?, likely_same: Vec::new() })
    }

    /// Of the events with this host or user. Logs spell both otherwise than alerts do.
    pub(super) fn named(
        name: &Untrusted,
        role: Role,
        window: &Question,
        call: &Call<'_>,
    ) -> Result<Self, PortError> {
        let (field, spellings, likely_same): (_, _, fn(&Untrusted, &Untrusted) -> bool) = match role
        {
            Role::User => (Common::User, user_spellings(name), likely_same_user),
            Role::Host | Role::Ip => (Common::Host, host_spellings(name), likely_same_host),
        };
        let names = largest(field, &window.clone().and(spellings), NAMES, call)?;
        let others = names.iter().filter(|(other, _)| likely_same(other, name)).take(ROWS);
        let spelling = |(other, count): &(Untrusted, u64)| Spelling {
            entity: call.text.short_line(other, 128),
            kind: role,
            count: *count,
        };
        let span = match names.is_empty() {
            true => Span::default(),
            false => call.event_span(&role.named(name, window))?,
        };
        Ok(Self { span, likely_same: others.map(spelling).collect() })
    }

    pub(super) fn with_rows(&self, rows: usize) -> Self {
        Self { span: self.span, likely_same: first(&self.likely_same, rows) }
    }
}

impl EventSummary {
    /// Where no alert or asset gives the entity a role, it has the one in which most events name it.
    pub(super) fn of(
        entity: &Untrusted,
        role: Option<Role>,
        window: &Question,
        of_address: &Question,
        call: &Call<'_>,
    ) -> Result<(Option<Role>, Self), PortError> {
        let named = |role| EventCount::named(entity, role, window, call);
        let (role, count) = match role {
            Some(Role::Ip) => (role, EventCount::of(of_address, call)?),
            Some(known) => (role, named(known)?),
            None => {
                let mut both = [(Role::Host, named(Role::Host)?), (Role::User, named(Role::User)?)];
                both.sort_by_key(|(_, own)| std::cmp::Reverse(own.span.count));
                let [(role, mut count), (kind, other)] = both;
                let (entity, total) = (Some(call.text.asked(entity)), other.span.count);
                count.likely_same.extend((total > 0).then_some(Spelling {
                    entity,
                    kind,
                    count: total,
                }));
                count.likely_same.extend(other.likely_same);
                (Some(role).filter(|_| count.span.count > 0), count)
            }
        };
        let mut summary = Self { count, top: Default::default() };
        let Some(own) = role.filter(|_| summary.count.span.count > 0) else {
            return Ok((role, summary));
        };
        let question = if own == Role::Ip { of_address.clone() } else { own.named(entity, window) };
        for (name, field) in TOP {
            let mut groups = largest(field, &question, ROWS + 1, call)?;
            groups.retain(|(key, _)| key.folded() != entity.folded());
            let groups =
                groups.into_iter().take(ROWS).map(|(key, count)| (GroupKey::Text(key), count));
            summary.top.insert(name, GroupRow::all(&Vec::from_iter(groups), call.text));
        }
        Ok((role, summary))
    }

    pub(super) fn with_rows(&self, rows: usize) -> Self {
        let top = self.top.iter().map(|(name, groups)| (*name, first(groups, rows)));
        Self { count: self.count.with_rows(rows), top: top.collect() }
    }
}

fn largest(
    field: Common,
    question: &Question,
    limit: usize,
    call: &Call<'_>,
) -> Result<Vec<(Untrusted, u64)>, PortError> {
    let count = Count { group_by: vec![FieldName::Common(field)], limit, ..Count::default() };
    let groups =
        call.store.count(call.cx, Collection::Events, question, &count)?.groups.into_iter();
    Ok(groups.filter_map(|mut one| Some((one.keys.pop()?, one.totals.span.count))).collect())
}
