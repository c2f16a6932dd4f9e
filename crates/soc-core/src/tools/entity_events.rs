//! The events of an entity, for `investigate_entity` and `get_alert`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::namesakes::Role;
use crate::answer::Shown;
use crate::join::thing::{Name, Thing};
use crate::join::{host_spellings, user_spellings};
use crate::port::{Count, GroupKey, PortError, Question, Span};
use crate::record::{Collection, Common, EntityKind, FieldName};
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
const SOURCES: (&str, Common) = ("src_ips", Common::SrcIp);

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
        let kind = if role == Role::User { EntityKind::User } else { EntityKind::Host };
        let thing = Thing::alone(Name::new(kind, name));
        let (likely_same, has_any) = spellings(&thing, role, window, call)?;
        let span =
            if has_any { call.event_span(&role.named(name, window))? } else { Span::default() };
        Ok(Self { span, likely_same })
    }

    pub(super) fn with_rows(&self, rows: usize) -> Self {
        Self { span: self.span, likely_same: first(&self.likely_same, rows) }
    }
}

impl EventSummary {
    /// `roles` are those in which other spellings are looked for.
    pub(super) fn of(
        thing: &Thing,
        question: &Question,
        roles: &[Role],
        window: &Question,
        call: &Call<'_>,
    ) -> Result<Self, PortError> {
        let (mut count, asked) = (EventCount::of(question, call)?, &thing.asked);
        for role in roles.iter().copied() {
            let (others, has_any) = spellings(thing, role, window, call)?;
            if has_any && Role::of(asked.kind) != Some(role) {
                let uncounted = role.named(&asked.value, window).and(!question.clone());
                let total = call.total_of(Collection::Events, &uncounted)?;
                let entity = Some(call.text.asked(&asked.value));
                count.likely_same.extend((total > 0).then_some(Spelling {
                    entity,
                    kind: role,
                    count: total,
                }));
            }
            count.likely_same.extend(others);
        }
        let mut summary = Self { count, top: Default::default() };
        if summary.count.span.count == 0 {
            return Ok(summary);
        }
        // Network logs have no host, so only the source says who asked for a domain.
        let is_on_the_web = matches!(asked.kind, EntityKind::Domain | EntityKind::Url);
        for (name, field) in TOP.into_iter().chain(is_on_the_web.then_some(SOURCES)) {
            let mut groups = largest(field, question, ROWS + thing.names().count(), call)?;
            groups.retain(|(key, _)| !thing.has(key));
            let groups =
                groups.into_iter().take(ROWS).map(|(key, count)| (GroupKey::Text(key), count));
            summary.top.insert(name, GroupRow::all(&Vec::from_iter(groups), call.text));
        }
        Ok(summary)
    }

    pub(super) fn with_rows(&self, rows: usize) -> Self {
        let top = self.top.iter().map(|(name, groups)| (*name, first(groups, rows)));
        Self { count: self.count.with_rows(rows), top: top.collect() }
    }
}

/// The spellings that are not counted, and whether events have any spelling at all.
fn spellings(
    thing: &Thing,
    role: Role,
    window: &Question,
    call: &Call<'_>,
) -> Result<(Vec<Spelling>, bool), PortError> {
    let (field, spellings): (_, fn(&Untrusted) -> Question) = match role {
        Role::User => (Common::User, user_spellings),
        Role::Host => (Common::Host, host_spellings),
    };
    let any = Question::Any(role.names(thing).into_iter().map(spellings).collect());
    let names = largest(field, &window.clone().and(any), NAMES, call)?;
    let others = names.iter().filter(|(other, _)| role.is_namesake(other, thing)).take(ROWS);
    let spelling = |(other, count): &(Untrusted, u64)| Spelling {
        entity: call.text.short_line(other, 128),
        kind: role,
        count: *count,
    };
    Ok((others.map(spelling).collect(), !names.is_empty()))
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
