use std::collections::BTreeMap;
use std::rc::Rc;

use schemars::JsonSchema;
use serde::Serialize;

use super::both_kinds::{KINDS, ask_both};
use super::incident_scope::IncidentScope;
use crate::answer::{Coverage, Flagger, Notice, Sources, WarningCode, fit, fits};
use crate::argument::{Cursor, Filters, IncidentId, Limit, input};
use crate::guard::Refusal;
use crate::port::{Combination, Condition, Paging, PortError, Question};
use crate::record::{Collection, Hit, RecordKind, Searchable};
use crate::text::Untrusted;
use crate::timeline::{self, Entry, NAMES};
use crate::tool::{Call, Group, SimilarFields, Tool};
use crate::view::{TimelineRow, first};

/// How many entries records are folded into, so that they read in one answer.
const ENTRIES: usize = 50;
/// The part of those that is for alerts, where there are events too.
const ALERT_ENTRIES: usize = 20;
const DEFAULT_LIMIT: usize = 50;

pub(super) struct BuildTimeline;

input! {
    Input {
        ..filters: Filters;
        incident: Option<IncidentId> = "Its alerts, and its hosts' and users' events.";
        limit: Option<Limit> = "At most 50.";
        cursor: Option<Cursor> = Cursor::DESCRIPTION;
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Answer {
    /// Given where an incident is asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    found: Option<bool>,
    /// How many entries there are, on all pages.
    total: usize,
    /// How many records they stand for. Null if that kind was not searched.
    alerts: Option<u64>,
    events: Option<u64>,
    entries: Vec<TimelineRow>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    similar_fields: SimilarFields,
    coverage: Coverage,
    notice: Notice,
}

/// The alerts and the events. `None` for a kind that was not searched.
type Records = [Option<Vec<Combination>>; 2];

impl Tool for BuildTimeline {
    const NAME: &'static str = "build_timeline";
    const TITLE: &'static str = "Build a timeline";
    const GROUPS: &'static [Group] = &[Group::Alerts];
    const DESCRIPTION: &'static str = "\
        What happened, in order: alerts and events together, with repeats folded and rare steps \
        kept apart. Example: {\"host\":\"wks-104\",\"since\":\"24h\"}. Returns entries, oldest \
        first. To unfold one, call again with its values and times.";

    type Input = Input;
    type Answer = Answer;

    fn target(input: &Input) -> Option<Untrusted> {
        input.incident.as_ref().map(|id| id.text().clone()).or_else(|| input.filters.target())
    }

    fn run(&self, input: Input, call: &Call<'_>) -> Result<Answer, Refusal> {
        let now = Cursor::frozen(input.cursor.as_ref(), call.cx.now());
        let (selection, incident) =
            (input.filters.select(now)?, input.incident.as_ref().map(IncidentId::text));
        let pager = selection.pager(Self::NAME, incident, input.cursor, now)?;
        let [offset] = pager.offsets()?;
        let limit = input.limit.map_or(DEFAULT_LIMIT, |limit| Limit::rows(Some(limit)));

        let (mut sources, mut scope) = (call.sources()?, None);
        if let Some(id) = incident {
            sources = sources.needing(RecordKind::Incidents)?;
            let all = call.store.incidents(call.cx)?;
            match Vec::from_iter(all.iter().filter(|one| one.identity.answers_to(id)))[..] {
                [one] => scope = Some(IncidentScope::of(one, &selection, &sources, call)?),
                ref others => return Ok(not_one(others.len(), &sources)),
            }
        }
        let (searched, similar_fields) = ask_both(&selection, &sources, call, |of, filters| {
            let question = scope.iter().fold(filters.clone(), |own, it| own.and(it.question(of)));
            let all = timeline::read(call.store, call.cx, of, &question)?;
            Ok((all.iter().map(|one| one.span.count).sum(), all))
        })?;
        sources.require_a_look()?;
        let [alerts, events] = searched.each_ref().map(|one| one.as_ref().map(|one| one.total));
        let records: Records = searched.map(|one| one.map(|one| one.answer));
        let entries = fold(&records);
        let page = Vec::from_iter(entries.iter().skip(offset).take(limit));
        let examples = examples(&page, call)?;
        if examples.iter().any(Option::is_none) {
            let message = "Some entries' records changed during the call, and are not described.";
            sources.warn(WarningCode::Partial, message.to_owned());
        }
        let coverage = sources.coverage();

        let is_coarse =
            |all: &Vec<Combination>| all.iter().any(|one| one.values.len() < NAMES.len());
        let coarse = records.iter().flatten().any(is_coarse).then_some(
            "So many records differ that commands, addresses and files were not compared, and a \
             rare one may be folded in. Narrow by host, user or time.",
        );
        let notes = Vec::from_iter(scope.iter().map(|scope| scope.note.as_str()).chain(coarse));
        let mut flagger = Flagger::of_rows();
        let examples = Vec::from_iter(examples.iter().map(|hit| {
            let found = hit.as_deref().map(|hit| flagger.record(hit.into()));
            (hit.as_deref(), found.unwrap_or_default().flags())
        }));
        let rows = |bytes| {
            let host = selection.filter.host.as_ref();
            let rows = page.iter().zip(&examples).filter_map(|((of, entry), (hit, flags))| {
                TimelineRow::of(*of, entry, (*hit, flags), (bytes, host), call.text)
            });
            Vec::from_iter(rows)
        };
        let with_rows = |rows: &[TimelineRow], count| Answer {
            found: incident.map(|_| true),
            total: entries.len(),
            alerts,
            events,
            entries: first(rows, count),
            message: (!notes.is_empty()).then(|| notes.join(" ")),
            next_cursor: pager.cursor_if_more(offset + count, entries.len() as u64),
            similar_fields: similar_fields.clone(),
            coverage: coverage.clone(),
            notice: Notice,
        };
        // Long values give way before entries do: get_alert has all of them.
        for bytes in [256, 140] {
            let whole = with_rows(&rows(bytes), page.len());
            if fits(&whole) {
                return Ok(whole);
            }
        }
        let lean = rows(80);
        Ok(fit(lean.len(), |count| with_rows(&lean, count)))
    }
}

fn not_one(incidents: usize, sources: &Sources<'_>) -> Answer {
    let message = match incidents {
        0 => "No loaded incident has that id. search_incidents shows ids.",
        _ => "That id fits several incidents. summarize_incident lists them, each with its own id.",
    };
    Answer {
        found: Some(false),
        total: 0,
        alerts: None,
        events: None,
        entries: Vec::new(),
        message: Some(message.to_owned()),
        next_cursor: None,
        similar_fields: None,
        coverage: sources.coverage(),
        notice: Notice,
    }
}

/// Oldest first, an alert before the events of its moment, and those without a time last.
fn fold([alerts, events]: &Records) -> Vec<(Collection, Entry<'_>)> {
    let [alerts, events] = [alerts, events].map(|all| all.as_deref().unwrap_or_default());
    let room = if events.is_empty() { ENTRIES } else { ALERT_ENTRIES };
    let alerts = timeline::fold(alerts, Collection::Alerts, room);
    let events =
        timeline::fold(events, Collection::Events, ENTRIES - alerts.len().min(ALERT_ENTRIES));
    let both = KINDS.into_iter().zip([alerts, events]);
    let mut all =
        Vec::from_iter(both.flat_map(|(of, own)| own.into_iter().map(move |it| (of, it))));
    all.sort_by_cached_key(|(of, entry)| {
        let (time, key) = entry.oldest().map(|part| (part.span.first, part.example)).unzip();
        (time.flatten().is_none(), time, *of == Collection::Events, key)
    });
    all
}

/// Each entry's oldest record.
fn examples(
    page: &[&(Collection, Entry<'_>)],
    call: &Call<'_>,
) -> Result<Vec<Option<Rc<Hit>>>, PortError> {
    let mut found = BTreeMap::new();
    for of in KINDS {
        let own = page.iter().filter(|(own, _)| *own == of);
        let ids = Vec::from_iter(own.filter_map(|(_, entry)| entry.example_id()));
        if !ids.is_empty() {
            // Two stores may hold one record each under an id.
            let paging = Paging::newest(ids.len() * 4);
            let hits =
                call.store.list(call.cx, of, &Question::from(Condition::Id(ids)), paging)?.hits;
            found.extend(
                hits.into_iter()
                    .map(|(hit, _)| (Searchable::from(&hit).identity().key(), Rc::new(hit))),
            );
        }
    }
    Ok(page.iter().map(|(_, entry)| found.get(&entry.oldest()?.example).cloned()).collect())
}
