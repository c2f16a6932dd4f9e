//! The names that `investigate_entity` joined, and those that it would not.

use schemars::JsonSchema;
use serde::Serialize;

use super::entity_kind::Asked;
use super::entity_records::Counted;
use super::namesakes::Role;
use crate::answer::{Flag, Renderer, Shown, Sources, WarningCode};
use crate::join::thing::{
    Alias, Limit, MAX_ALERTS, MAX_NAMES, MAX_STEPS, Name, Thing, Witness, any_entity, events_of,
};
use crate::port::{PortError, Question};
use crate::record::{Collection, EntityKind};
use crate::tool::Call;
use crate::view::first;

const ROWS: usize = 10;
/// Enough for an Azure resource id.
const NAME_BYTES: usize = 320;

#[derive(Clone, Serialize, JsonSchema)]
pub(super) struct Names {
    /// Its other names, whose records are counted too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    aliases: Vec<AliasRow>,
    /// Names that it shares with another thing, and the records that have only that name. They are not counted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ambiguous: Vec<NameRow>,
    /// The things that the asked name may stand for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    candidates: Vec<NameRow>,
}

#[derive(Clone, Serialize, JsonSchema)]
struct AliasRow {
    entity: Option<Shown>,
    kind: EntityKind,
    /// The id of an alert or event, or `inventory`.
    joined_by: Option<Shown>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    flags: Vec<Flag>,
}

#[derive(Clone, Serialize, JsonSchema)]
struct NameRow {
    entity: Option<Shown>,
    kind: EntityKind,
    /// Null where they could not be searched.
    alert_total: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    event_total: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    flags: Vec<Flag>,
}

impl Names {
    /// It warns of what they leave out.
    pub(super) fn of(
        asked: &Asked<'_>,
        thing: &Thing,
        counted: &Counted,
        sources: &Sources<'_>,
        call: &Call<'_>,
    ) -> Result<Self, PortError> {
        let row = |name: &Name, alerts: Question, events: Question| {
            let total = |of, question| match asked.collections.contains(&of) {
                true => sources
                    .also(of.into(), || call.total_of(of, &asked.window.clone().and(question))),
                false => Ok(None),
            };
            Ok::<_, PortError>(NameRow {
                entity: call.text.short_line(&name.value, NAME_BYTES),
                kind: name.kind,
                alert_total: total(Collection::Alerts, alerts)?,
                event_total: total(Collection::Events, events)?,
                flags: call.text.flags([&name.value]),
            })
        };
        let (mut ambiguous, mut left_out) = (Vec::new(), Vec::new());
        let shared = thing.ambiguous.iter().map(|(name, rivals)| (name, rivals.as_slice()));
        let of_two_kinds = counted.of_two_kinds.iter().map(|name| (name, &[][..]));
        for (name, rivals) in shared.chain(of_two_kinds) {
            let mut alerts =
                any_entity([name]).and(!counted.alerts.clone()).and(!any_entity(rivals));
            if let Some(other) = Role::of(name.kind).filter(|_| !name.is_qualified()) {
                alerts = alerts.and(!other.other().named(&name.value, &Question::default()));
            }
            let events = events_of([name]).and(!counted.events.clone()).and(!events_of(rivals));
            let row = row(name, alerts, events)?;
            left_out
                .extend((row.alert_total.max(row.event_total) > Some(0)).then_some(&name.value));
            ambiguous.push(row);
        }
        // guard: uncounted_names_are_declared
        if !left_out.is_empty() {
            let message = "Not counted: records with only a name that something else has too";
            sources.warn_naming(WarningCode::Ambiguous, message, &left_out);
        }
        let mut candidates = Vec::new();
        for names in thing.candidates.iter().take(ROWS + 1) {
            let one = |best| row(best, any_entity(names), events_of(names));
            candidates.extend(names.first().map(one).transpose()?);
        }
        if !candidates.is_empty() {
            let message = "Several things may have this name, so none is joined, and the counts \
                may mix them. Investigate one of candidates.";
            sources.warn(WarningCode::Ambiguous, message.to_owned());
        }
        for (code, message) in thing.limits.iter().map(explained) {
            sources.warn(code, message);
        }
        let aliases = thing.aliases.iter().map(|alias| AliasRow::of(alias, call.text)).collect();
        Ok(Self { aliases, ambiguous, candidates })
    }

    /// All aliases are shown, unless the answer's lists have to be cut.
    pub(super) fn with_rows(&self, rows: usize) -> Self {
        Self {
            aliases: first(&self.aliases, if rows < ROWS { rows } else { MAX_NAMES }),
            ambiguous: first(&self.ambiguous, rows),
            candidates: first(&self.candidates, rows),
        }
    }

    pub(super) fn longest(&self) -> usize {
        self.aliases.len().min(ROWS).max(self.ambiguous.len()).max(self.candidates.len())
    }
}

impl AliasRow {
    fn of(Alias { name, joined_by }: &Alias, text: Renderer) -> Self {
        Self {
            entity: text.short_line(&name.value, NAME_BYTES),
            kind: name.kind,
            joined_by: joined_by.as_ref().map(|witness| match witness {
                Witness::Inventory => text.asked(&"inventory".into()),
                Witness::Record(identity) => text.id(identity),
            }),
            flags: text.flags([&name.value]),
        }
    }
}

fn explained(limit: &Limit) -> (WarningCode, String) {
    match limit {
        Limit::Sampled => (
            WarningCode::Sampled,
            format!(
                "Aliases were sought in the newest {MAX_ALERTS} alerts of a name, and in older ones \
                 of other titles or names. The rest may hold another."
            ),
        ),
        Limit::Unfinished => (
            WarningCode::Partial,
            format!(
                "It may have further aliases: its events hold too many to check, or a chain is \
                 longer than {MAX_STEPS} records."
            ),
        ),
        Limit::Crowded => (
            WarningCode::Partial,
            format!(
                "Records tie more than {MAX_NAMES} names together. Those ties were not followed."
            ),
        ),
        Limit::Contradicted => (
            WarningCode::Ambiguous,
            "A chain of aliases leads to another thing. Only names that stand in one record with \
             this one are joined."
                .to_owned(),
        ),
        Limit::Unsearched(kind) => {
            (WarningCode::Partial, format!("The {kind} could not be searched for aliases."))
        }
    }
}
