use schemars::JsonSchema;
use serde::Serialize;

use crate::answer::{Coverage, Flag, Notice, Renderer, Shown, fit};
use crate::argument::{Cursor, Ioc, Pager, input};
use crate::guard::{Guard, Refusal};
use crate::indicator::MatchKind;
use crate::join::{Match, Standing, Verdict, judge_all};
use crate::port::Span;
use crate::record::{Classification, Confidence, IndicatorKind, RecordKind, Time};
use crate::text::Untrusted;
use crate::tool::{Call, Group, OfEvents, Tool};
use crate::view::first;

const MATCHES_A_PAGE: usize = 10;
const REFERENCES: usize = 8;

pub(super) struct GetThreatIntel;

input! {
    Input {
        ioc: Ioc = "One IP address, domain, URL, mail address or file hash.";
        cursor: Option<Cursor> = Cursor::DESCRIPTION;
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Answer {
    #[serde(flatten)]
    verdict: Overall,
    matches: Vec<MatchRow>,
    matches_total: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
    sightings: Option<Span>,
    #[serde(skip_serializing_if = "Option::is_none")]
    event_sightings: OfEvents<Span>,
    coverage: Coverage,
    notice: Notice,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Overall {
    found: bool,
    ioc: Shown,
    kind: IndicatorKind,
    #[serde(flatten)]
    details: Details,
    conflict: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<&'static str>,
}

#[derive(Clone, Serialize, JsonSchema)]
struct MatchRow {
    #[serde(rename = "match")]
    kind: MatchKind,
    value: Option<Shown>,
    source: Option<Shown>,
    standing: Standing,
    /// Present while that is still to come.
    #[serde(skip_serializing_if = "Option::is_none")]
    valid_from: Option<Time>,
    #[serde(flatten)]
    details: Details,
}

/// What some equally specific entries say, the first of them deciding.
#[derive(Clone, Serialize, JsonSchema)]
struct Details {
    classification: Classification,
    category: Option<Shown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    malware: Option<Shown>,
    confidence: Option<Confidence>,
    first_seen: Option<Time>,
    last_seen: Option<Time>,
    references: Vec<Shown>,
    /// Present where there are more than are shown; the entry's source has them all.
    #[serde(skip_serializing_if = "Option::is_none")]
    references_total: Option<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    flags: Vec<Flag>,
}

impl Tool for GetThreatIntel {
    const NAME: &'static str = "get_threat_intel";
    const TITLE: &'static str = "Look up an indicator";
    const GROUPS: &'static [Group] = &[Group::Intel];
    const DESCRIPTION: &'static str = "\
        See whether and why the team's threat intel lists one indicator. For several, for \
        defanged ones, or for a URL with a query, use check_indicators. Example: \
        {\"ioc\":\"203.0.113.7\"}. Returns the classification, the matching entries, and \
        sightings in alerts and, apart, in events. unknown means not listed, never \
        safe; sightings null means not searched.";

    type Input = Input;
    type Answer = Answer;

    fn target(input: &Input) -> Option<Untrusted> {
        Some(input.ioc.indicator().text().clone())
    }

    fn run(&self, input: Input, call: &Call<'_>) -> Result<Answer, Refusal> {
        let asked = std::slice::from_ref(input.ioc.indicator());
        let pager = |cursor| Pager::open((Self::NAME, asked), cursor, None);
        let [offset] = input.cursor.map_or(Ok([0]), |cursor| pager(Some(cursor))?.offsets())?;

        let sources = call.open(RecordKind::Intel)?;
        let urls = offset + 2 * MATCHES_A_PAGE;
        let verdict = judge_all(call.store, call.cx, asked, urls)?.pop().ok_or(Guard::Fault)?;
        let sightings = call.sightings(&sources, asked)?.pop().flatten();
        let event_sightings = call.event_sightings(&sources, asked)?.pop().flatten();
        let coverage = sources.coverage();

        let overall = Overall::of(&verdict, sources.lags(RecordKind::Intel), call.text);
        let page = verdict.matches.iter().skip(offset).take(MATCHES_A_PAGE);
        let rows: Vec<_> = page.map(|one| MatchRow::of(one, call.text)).collect();
        // Few lookups have a second page.
        let cursor = |next: usize| {
            let has_more = offset < next && (next as u64) < verdict.total;
            Some(has_more.then(|| pager(None))?.ok()?.cursor_at_offsets(&[next]))
        };
        Ok(fit(rows.len(), |count| Answer {
            verdict: overall.clone(),
            matches: first(&rows, count),
            matches_total: verdict.total,
            next_cursor: cursor(offset + count),
            sightings,
            event_sightings,
            coverage: coverage.clone(),
            notice: Notice,
        }))
    }
}

impl Overall {
    fn of(verdict: &Verdict, lags: bool, text: Renderer) -> Self {
        let deciding: Vec<&Match> =
            verdict.deciding().filter(|_| verdict.decider().is_some()).collect();
        let message = match verdict.matches.first() {
            _ if !deciding.is_empty() => None,
            // guard: unpolled_feed_may_list_it
            None if lags => Some(
                "A polled source is missing or out of date, and may list it: see coverage. What is loaded does not.",
            ),
            None => Some("No loaded source lists it. That does not make it safe."),
            _ if verdict.is_private_in_blocked_range() => Some(
                "A private address. Blocklists cover all private ranges, which says nothing of this one.",
            ),
            Some(closest) if closest.relation.kind == MatchKind::UrlHost => Some(
                "Only other URLs on this host are listed. Shared hosts carry bad URLs, so this is no verdict on it.",
            ),
            Some(closest) if closest.standing == Standing::NotYetValid => {
                Some("It is listed from a time that is still to come, so that decides nothing yet.")
            }
            Some(_) => Some("Its entries are revoked or expired, so they decide nothing."),
        };
        Self {
            found: !verdict.matches.is_empty(),
            ioc: text.asked(verdict.indicator.text()),
            kind: verdict.indicator.kind(),
            details: Details {
                classification: verdict.classification(),
                ..Details::of(&deciding, text)
            },
            conflict: verdict.has_conflict(),
            message,
        }
    }
}

impl MatchRow {
    fn of(one: &Match, text: Renderer) -> Self {
        Self {
            kind: one.relation.kind,
            value: text.line(one.entry.indicator.text()),
            source: text.line(&one.entry.source),
            standing: one.standing,
            valid_from: one.entry.valid_from.filter(|_| one.standing == Standing::NotYetValid),
            details: Details::of(&[one], text),
        }
    }
}

impl Details {
    fn of(matches: &[&Match], text: Renderer) -> Self {
        let entries = || matches.iter().map(|one| &one.entry);
        let decider = entries().next();
        let agreeing = || {
            entries().filter(|one| Some(one.classification) == decider.map(|d| d.classification))
        };
        let category = agreeing().find_map(|entry| entry.category.as_ref());
        let malware = agreeing().find_map(|entry| entry.malware.as_ref());
        let mut seen = std::collections::HashSet::new();
        let references: Vec<&Untrusted> =
            entries().flat_map(|entry| &entry.references).filter(|one| seen.insert(*one)).collect();
        let own =
            decider.map(|entry| [entry.indicator.text(), &entry.source]).into_iter().flatten();
        Self {
            classification: decider.map(|entry| entry.classification).unwrap_or_default(),
            category: text.line(category),
            malware: text.line(malware),
            confidence: decider.and_then(|entry| entry.confidence),
            first_seen: entries().filter_map(|entry| entry.first_seen).min(),
            last_seen: entries().filter_map(|entry| entry.last_seen).max(),
            references: text.lines(references.iter().copied().take(REFERENCES)),
            references_total: Some(references.len()).filter(|total| *total > REFERENCES),
            flags: text.flags(own.chain(category).chain(malware).chain(references)),
        }
    }
}
