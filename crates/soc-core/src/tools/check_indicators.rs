use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::Serialize;

use crate::answer::{Coverage, Notice, WarningCode, fit};
use crate::argument::{Cursor, Pager, PastedText, input};
use crate::guard::Refusal;
use crate::indicator::extract;
use crate::join::Verdict;
use crate::port::Span;
use crate::record::RecordKind;
use crate::tool::{Call, Group, OfEvents, Tool};
use crate::view::{IntelBrief, first};

const ROWS_A_PAGE: usize = 200;

pub(super) struct CheckIndicators;

input! {
    Input {
        text: PastedText = "A mail, report, log excerpt or list, defanged or not.";
        cursor: Option<Cursor> = Cursor::DESCRIPTION;
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Answer {
    total: u64,
    count: usize,
    indicators: Vec<Row>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
    coverage: Coverage,
    notice: Notice,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Row {
    #[serde(flatten)]
    verdict: IntelBrief,
    sightings: Option<Span>,
    #[serde(skip_serializing_if = "Option::is_none")]
    event_sightings: OfEvents<Span>,
}

impl Tool for CheckIndicators {
    const NAME: &'static str = "check_indicators";
    const TITLE: &'static str = "Check the indicators in a text";
    const GROUPS: &'static [Group] = &[Group::Intel];
    const DESCRIPTION: &'static str = "\
        Find the URLs, domains, IP addresses, mail addresses and hashes in a pasted text, and \
        check each against the team's threat intel, alerts and events. Example: {\"text\":\"Sign in at \
        hxxps://portal[.]example/reset from 203.0.113[.]7\"}. Returns the indicators, worst \
        first, with classification and sightings (null: not searched). unknown means not listed, \
        never safe.";

    type Input = Input;
    type Answer = Answer;

    fn run(&self, input: Input, call: &Call<'_>) -> Result<Answer, Refusal> {
        let pager = Pager::open((Self::NAME, input.text.text()), input.cursor, None)?;
        let [offset] = pager.offsets()?;
        let found = extract(input.text.text());

        let sources = call.sources()?;
        if found.is_too_deep {
            let message = "A link holds too many links inside one another to follow them all. \
                Call again with the innermost one that is shown.";
            sources.warn(WarningCode::Partial, message.to_owned());
        }
        let mut verdicts = call.verdicts(&sources, &found.certain)?;
        let doubtful = call.verdicts(&sources, &found.doubtful)?;
        verdicts.extend(doubtful.into_iter().filter(|verdict| verdict.total > 0));
        let is_listed_whole =
            |one: &Verdict| one.matches.first().is_some_and(|own| own.relation.distance == 0);
        verdicts
            .extend(call.verdicts(&sources, &found.wrappers)?.into_iter().filter(is_listed_whole));
        let message = (!sources.was_searched(RecordKind::Intel)).then_some(
            "No threat intel could be searched, so each is unknown, which does not make it safe. Only the sightings were checked.",
        );
        let message = message.or(sources.lags(RecordKind::Intel).then_some(
            "A polled source is missing or out of date, and may list those that are unknown: see coverage.",
        ));
        let indicators: Vec<_> = verdicts.iter().map(|verdict| verdict.indicator.clone()).collect();
        let sightings = call.sightings(&sources, &indicators)?.into_iter();
        let sightings = sightings.zip(call.event_sightings(&sources, &indicators)?);
        let mut checked: Vec<_> = verdicts.iter().zip(sightings).collect();
        sources.require_a_look()?;
        let coverage = sources.coverage();

        checked.sort_by_key(|(verdict, (in_alerts, in_events))| {
            let is_seen = |span: Option<Span>| span.is_some_and(|seen| seen.count > 0);
            Reverse((verdict.classification(), is_seen(*in_alerts), is_seen(in_events.flatten())))
        });
        let page = checked.iter().skip(offset).take(ROWS_A_PAGE);
        let rows: Vec<_> = page
            .map(|(verdict, (sightings, event_sightings))| Row {
                verdict: IntelBrief::of_asked(verdict, call.text),
                sightings: *sightings,
                event_sightings: *event_sightings,
            })
            .collect();
        let total = checked.len() as u64;
        Ok(fit(rows.len(), |count| Answer {
            total,
            count,
            indicators: first(&rows, count),
            message,
            next_cursor: pager.cursor_if_more(offset + count, total),
            coverage: coverage.clone(),
            notice: Notice,
        }))
    }
}
