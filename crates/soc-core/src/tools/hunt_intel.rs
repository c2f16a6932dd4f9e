use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::hunted::hunt;
use super::seen_in::SeenIn;
use crate::answer::{Coverage, Flag, Notice, Shown, fit};
use crate::argument::{Cursor, Filters, Limit, input};
use crate::guard::Refusal;
use crate::indicator::MatchKind;
use crate::join::{Sighting, Verdict, judge_all, sightings_worst_first};
use crate::record::{Classification, Collection, Confidence, IndicatorKind, RecordKind, Time};
use crate::text::Untrusted;
use crate::tool::{Call, Group, SimilarFields, Tool};
use crate::view::first;

/// Each row takes further questions, so a page ends early once a call has run so long.
const ROWS_TIME: Duration = Duration::from_secs(18);

pub(super) struct HuntIntel;

input! {
    Input {
        ..filters: Filters;
        limit: Option<Limit> = Limit::DESCRIPTION;
        cursor: Option<Cursor> = Cursor::DESCRIPTION;
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Answer {
    total: u64,
    count: usize,
    indicators: Vec<Row>,
    searched: ByKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    similar_fields: SimilarFields,
    coverage: Coverage,
    notice: Notice,
}

/// Numbers of records. Null: that kind was not searched.
#[derive(Clone, Copy, Serialize, JsonSchema)]
struct ByKind {
    alerts: Option<u64>,
    events: Option<u64>,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Row {
    ioc: Option<Shown>,
    kind: IndicatorKind,
    classification: Classification,
    #[serde(rename = "match")]
    match_kind: MatchKind,
    /// What is listed, where that is not `ioc` itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    listed: Option<Shown>,
    source: Option<Shown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    category: Option<Shown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    malware: Option<Shown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    confidence: Option<Confidence>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schemars(default)]
    conflict: bool,
    #[serde(flatten)]
    records: ByKind,
    first: Option<Time>,
    last: Option<Time>,
    #[serde(flatten)]
    seen_in: SeenIn,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    flags: Vec<Flag>,
}

impl Tool for HuntIntel {
    const NAME: &'static str = "hunt_intel";
    const TITLE: &'static str = "Hunt for listed indicators";
    const GROUPS: &'static [Group] = &[Group::Intel];
    const DESCRIPTION: &'static str = "\
        Find all that threat intel lists as bad in any field of alerts and events. Example: \
        {\"since\":\"7d\"}. Returns indicators, worst first, with counts, hosts and an example_id.";

    type Input = Input;
    type Answer = Answer;

    fn target(input: &Input) -> Option<Untrusted> {
        input.filters.target()
    }

    fn run(&self, input: Input, call: &Call<'_>) -> Result<Answer, Refusal> {
        let now = Cursor::frozen(input.cursor.as_ref(), call.cx.now());
        let selection = input.filters.select(now)?;
        let pager = selection.pager(Self::NAME, None::<()>, input.cursor, now)?;
        let ([offset], limit) = (pager.offsets()?, Limit::rows(input.limit));

        // guard: hunt_needs_intel
        let sources = call.open(RecordKind::Intel)?;
        let list = call.store.watchlist(call.cx)?;
        let ([alerts, events], similar_fields) = hunt(&selection, &list, &sources, call)?;
        let searched = ByKind { alerts: alerts.total, events: events.total };
        let all = sightings_worst_first(call.store, call.cx, alerts.mentions, events.mentions)?;

        let page = Vec::from_iter(all.iter().skip(offset).take(limit));
        let indicators = Vec::from_iter(page.iter().map(|one| one.indicator()));
        let mut rows = Vec::new();
        for (one, verdict) in page.iter().zip(judge_all(call.store, call.cx, &indicators, 0)?) {
            let mut holding = Vec::new();
            holding
                .extend((one.alerts.count > 0).then_some((Collection::Alerts, &alerts.question)));
            holding
                .extend((one.events.count > 0).then_some((Collection::Events, &events.question)));
            let seen_in = SeenIn::of(&verdict.indicator, &holding, &sources, call)?;
            rows.extend(Row::of(one, &verdict, searched, seen_in, call));
            if call.cx.elapsed() > ROWS_TIME {
                break;
            }
        }
        let coverage = sources.coverage();

        let total = all.len() as u64;
        let message = match total {
            0 if list.is_empty() => Some(
                "The loaded intel lists nothing as suspicious or malicious, so nothing could be found.",
            ),
            0 if searched.alerts.max(searched.events) == Some(0) => {
                Some("The filters select no record, so nothing could be found.")
            }
            0 => Some(
                "The searched records hold nothing that intel calls bad. That does not make them safe.",
            ),
            _ => None,
        };
        Ok(fit(rows.len(), |count| Answer {
            total,
            count,
            indicators: first(&rows, count),
            searched,
            message,
            next_cursor: pager.cursor_if_more(offset + count, total),
            similar_fields: similar_fields.clone(),
            coverage: coverage.clone(),
            notice: Notice,
        }))
    }
}

impl Row {
    /// `None` if the intel has changed since the sighting was judged.
    fn of(
        seen: &Sighting,
        verdict: &Verdict,
        searched: ByKind,
        seen_in: SeenIn,
        call: &Call<'_>,
    ) -> Option<Self> {
        let (by, text, span) = (verdict.hit()?, call.text, seen.span());
        let (kind, listed) = (verdict.indicator.kind(), by.entry.indicator.text());
        // A URL's key has lost its scheme.
        let ioc = if kind == IndicatorKind::Url { listed } else { verdict.indicator.text() };
        let agreeing = || {
            let entries = verdict.deciding().map(|one| &one.entry);
            entries.filter(|one| one.classification == by.entry.classification)
        };
        let category = agreeing().find_map(|entry| entry.category.as_ref());
        let malware = agreeing().find_map(|entry| entry.malware.as_ref());
        let texts = [ioc, listed, &by.entry.source].into_iter().chain(category).chain(malware);
        Some(Self {
            ioc: text.line(ioc),
            kind,
            classification: by.entry.classification,
            match_kind: by.relation.kind,
            listed: text.line(Some(listed).filter(|listed| *listed != ioc)),
            source: text.line(&by.entry.source),
            category: text.line(category),
            malware: text.line(malware),
            confidence: by.entry.confidence,
            conflict: verdict.has_conflict(),
            records: ByKind {
                alerts: searched.alerts.map(|_| seen.alerts.count),
                events: searched.events.map(|_| seen.events.count),
            },
            first: span.first,
            last: span.last,
            flags: text.flags(texts.chain(&seen_in.names)),
            seen_in,
        })
    }
}
