use std::collections::{BTreeMap, HashSet};

use schemars::JsonSchema;
use serde::Serialize;

use crate::answer::{Coverage, Flagger, Notice, Shown, Sources, WarningCode, fit};
use crate::argument::{Cursor, IncidentId, Pager, input};
use crate::guard::Refusal;
use crate::indicator::distinct;
use crate::join::by_urgency;
use crate::port::{Condition, PortError};
use crate::record::{Alert, Comment, Incident, Indicator, RecordKind, Technique, Time};
use crate::text::Untrusted;
use crate::tool::{Call, Group, Tool};
use crate::view::{
    AlertBrief, CommentView, IncidentBrief, IncidentRow, IntelBrief, Stage, VerdictView, first,
    window,
};

const ROWS_A_PAGE: usize = 50;
const DESCRIPTION_BYTES: usize = 5_000;
const COMMENT_BYTES: usize = 1_000;
/// What each stage takes from the description, so that a page with one row of each list fits.
const STAGE_BYTES: usize = 250;
/// How many of the alerts that name an incident are read.
const LINKED_ALERTS: usize = 5_000;

pub(super) struct SummarizeIncident;

input! {
    Input {
        id: IncidentId = "The incident's id, or its number in the case system.";
        cursor: Option<Cursor> = Cursor::DESCRIPTION;
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Answer {
    found: bool,
    #[serde(flatten)]
    summary: Option<Summary>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    candidates: Vec<IncidentBrief>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
    coverage: Coverage,
    notice: Notice,
}

/// Every list is paged by the same cursor, and `totals` has their full lengths.
#[derive(Serialize, JsonSchema)]
struct Summary {
    #[serde(flatten)]
    incident: IncidentRow,
    updated: Option<Time>,
    /// What a human decided of it here, whatever its source says.
    #[serde(skip_serializing_if = "Option::is_none")]
    verdict: Option<VerdictView>,
    description: Option<Shown>,
    /// If this is cut, all of it follows the last of `comments`.
    #[serde(skip_serializing_if = "Option::is_none")]
    closing_comment: Option<Shown>,
    comments: Vec<CommentView>,
    stages: Vec<Stage>,
    mitre_techniques: Vec<Technique>,
    related_alerts: Vec<Shown>,
    timeline: Vec<AlertBrief>,
    alerts_not_loaded: Vec<Shown>,
    /// Related ids that fit several alerts, which the timeline leaves out.
    alerts_ambiguous: Vec<Shown>,
    hosts: Vec<Shown>,
    users: Vec<Shown>,
    indicators: Vec<IntelBrief>,
    totals: BTreeMap<&'static str, usize>,
}

/// An incident's alerts, oldest first, and the ids that gave none.
#[derive(Default)]
struct Related {
    alerts: Vec<Alert>,
    not_loaded: Vec<Untrusted>,
    ambiguous: Vec<Untrusted>,
}

impl Tool for SummarizeIncident {
    const NAME: &'static str = "summarize_incident";
    const TITLE: &'static str = "Summarize an incident";
    const GROUPS: &'static [Group] = &[Group::Incidents];
    const DESCRIPTION: &'static str = "\
        Show where one incident stands, open or closed. Example: {\"id\":\"INC-2024-0007\"}. \
        Returns its status, classification, comments, stages by ATT&CK tactic, the timeline of its \
        alerts, its hosts, users and indicators, and the ids of its alerts that no source holds. \
        An id that fits several incidents gives candidates to choose from.";

    type Input = Input;
    type Answer = Answer;

    fn target(input: &Input) -> Option<Untrusted> {
        Some(input.id.text().clone())
    }

    fn run(&self, input: Input, call: &Call<'_>) -> Result<Answer, Refusal> {
        let id = input.id.text();
        let pager = Pager::open((Self::NAME, id), input.cursor, None)?;
        let offsets = pager.offsets()?;

        let sources = call.open(RecordKind::Incidents)?;
        let all = call.store.incidents(call.cx)?;
        let mut fitting: Vec<_> = all.iter().filter(|one| one.identity.answers_to(id)).collect();
        if let [incident] = fitting[..] {
            return summarize(incident, &pager, offsets, &sources, call);
        }
        fitting.sort_by(by_urgency);
        let [offset, _] = offsets;
        let page = fitting.iter().skip(offset).take(ROWS_A_PAGE);
        let rows: Vec<_> = page.map(|one| IncidentBrief::candidate(one, &all, call.text)).collect();
        let message = match fitting.len() {
            0 => "No loaded incident has that id. search_incidents shows ids.",
            _ => "That id fits several incidents. Call again with the id of one candidate.",
        };
        let coverage = sources.coverage();
        Ok(fit(rows.len(), |count| Answer {
            found: false,
            summary: None,
            candidates: first(&rows, count),
            message: Some(message),
            next_cursor: (offset + count < fitting.len())
                .then(|| pager.cursor_at_offsets(&[offset + count, 0])),
            coverage: coverage.clone(),
            notice: Notice,
        }))
    }
}

fn summarize(
    incident: &Incident,
    pager: &Pager,
    [offset, described]: [usize; 2],
    sources: &Sources<'_>,
    call: &Call<'_>,
) -> Result<Answer, Refusal> {
    let text = call.text;
    let related = sources.also(RecordKind::Alerts, || related_to(incident, sources, call))?;
    let Related { alerts, not_loaded, ambiguous } = related.unwrap_or_else(|| Related {
        not_loaded: incident.related_alerts.clone(),
        ..Related::default()
    });
    let hosts = text.lines(once_each(alerts.iter().flat_map(Alert::hosts).chain(&incident.hosts)));
    let users = text.lines(once_each(alerts.iter().flat_map(Alert::users).chain(&incident.users)));
    let named = incident.iocs.iter().map(Indicator::from);
    let indicators = distinct(named.chain(alerts.iter().flat_map(Alert::indicators)));
    let verdicts = call.verdicts_worst_first(sources, &indicators)?;
    let decided = call.decided().and_then(|all| all.of_incident(incident));
    let coverage = sources.coverage();

    let related_ids = text.lines(&incident.related_alerts);
    let (not_loaded, ambiguous) = (text.lines(&not_loaded), text.lines(&ambiguous));
    let page = alerts.iter().skip(offset).take(ROWS_A_PAGE);
    let timeline: Vec<_> = page.map(|alert| AlertBrief::of(alert, text)).collect();
    let page = verdicts.iter().skip(offset).take(ROWS_A_PAGE);
    let intel: Vec<_> = page.map(|verdict| IntelBrief::of(verdict, text)).collect();
    let (closing_comment, comments) = comments_of(incident, call);
    let stages = Stage::all_of(incident, &alerts, text);
    let totals = BTreeMap::from([
        ("comments", incident.comments.len()),
        ("mitre_techniques", incident.techniques.len()),
        ("related_alerts", incident.related_alerts.len()),
        ("timeline", alerts.len()),
        ("alerts_not_loaded", not_loaded.len()),
        ("alerts_ambiguous", ambiguous.len()),
        ("hosts", hosts.len()),
        ("users", users.len()),
        ("indicators", verdicts.len()),
    ]);
    let lengths = totals.values().copied().chain(stages.iter().map(Stage::rows));
    let longest = lengths.fold(comments.len(), usize::max);
    // After the first page, a position of 0 says that the description has been given in full.
    let description =
        incident.description.as_ref().filter(|_| pager.position().is_none() || described > 0);
    let bytes = DESCRIPTION_BYTES - stages.len() * STAGE_BYTES;
    let (description, rest) =
        description.map(|own| text.passage(own, described, bytes)).unwrap_or_default();
    let row =
        IncidentRow::of(incident, Flagger::of_whole_records().incident(incident).flags(), text);

    Ok(fit(ROWS_A_PAGE, |count| Answer {
        found: true,
        summary: Some(Summary {
            incident: row.clone(),
            updated: incident.updated,
            verdict: decided.map(|verdict| VerdictView::of(verdict, 600, text)),
            description: description.clone(),
            closing_comment: closing_comment.clone().filter(|_| pager.position().is_none()),
            comments: window(&comments, offset, count),
            stages: stages.iter().filter_map(|stage| stage.page(offset, count)).collect(),
            mitre_techniques: window(&incident.techniques, offset, count),
            related_alerts: window(&related_ids, offset, count),
            timeline: first(&timeline, count),
            alerts_not_loaded: window(&not_loaded, offset, count),
            alerts_ambiguous: window(&ambiguous, offset, count),
            hosts: window(&hosts, offset, count),
            users: window(&users, offset, count),
            indicators: first(&intel, count),
            totals: totals.clone(),
        }),
        candidates: Vec::new(),
        message: None,
        next_cursor: (offset + count < longest || rest.is_some())
            .then(|| pager.cursor_at_offsets(&[offset + count, rest.unwrap_or(0)])),
        coverage: coverage.clone(),
        notice: Notice,
    }))
}

/// The start of the closing comment, and all comments in parts.
fn comments_of(incident: &Incident, call: &Call<'_>) -> (Option<Shown>, Vec<CommentView>) {
    let closing = incident.closing_comment.as_ref();
    let (start, rest) =
        closing.map(|own| call.text.passage(own, 0, COMMENT_BYTES)).unwrap_or_default();
    let whole = rest.and(closing).map(|own| Comment { text: own.clone(), ..Comment::new("") });
    let all = incident.comments.iter().chain(&whole);
    (start, all.flat_map(|one| CommentView::parts(one, COMMENT_BYTES, call.text)).collect())
}

fn related_to(
    incident: &Incident,
    sources: &Sources<'_>,
    call: &Call<'_>,
) -> Result<Related, PortError> {
    let mut related = Related::default();
    let found = call.store.alerts_by_id(call.cx, &incident.related_alerts, 2)?;
    for (id, fitting) in incident.related_alerts.iter().zip(found) {
        match fitting.len() {
            0 => related.not_loaded.push(id.clone()),
            1 => related.alerts.extend(fitting),
            _ => related.ambiguous.push(id.clone()),
        }
    }
    for id in incident.link_ids() {
        let question = Condition::Incident(id.clone()).into();
        let linked = call.store.search_where(call.cx, &question, None, LINKED_ALERTS)?;
        if linked.total > LINKED_ALERTS as u64 {
            let message = format!(
                "{} alerts name this incident; the newest {LINKED_ALERTS} were read.",
                linked.total
            );
            sources.warn(WarningCode::Partial, message);
        }
        related.alerts.extend(linked.alerts.into_iter().map(|(alert, _)| alert));
    }
    related
        .alerts
        .sort_by_key(|alert| (alert.timestamp.is_none(), alert.timestamp, alert.identity.key()));
    related.alerts.dedup_by_key(|alert| alert.identity.key());
    Ok(related)
}

fn once_each<'n>(
    names: impl Iterator<Item = &'n Untrusted>,
) -> impl Iterator<Item = &'n Untrusted> {
    let mut seen = HashSet::new();
    names.filter(move |name| seen.insert(name.folded()))
}
