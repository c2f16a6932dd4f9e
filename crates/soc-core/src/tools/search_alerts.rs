use schemars::JsonSchema;
use serde::Serialize;

use crate::answer::{Coverage, Notice, Shown, fit, fits};
use crate::argument::{Cursor, Filters, Limit, Pager, input};
use crate::guard::{Guard, Refusal, require};
use crate::port::{AlertFilter, Question};
use crate::record::Alert;
use crate::text::Untrusted;
use crate::tool::{Call, Tool};
use crate::view::{AlertRow, first};

pub(super) struct SearchAlerts;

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
    alerts: Vec<Hit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
    coverage: Coverage,
    notice: Notice,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Hit {
    #[serde(flatten)]
    alert: AlertRow,
    #[serde(skip_serializing_if = "Option::is_none")]
    matched_field: Option<Shown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    excerpt: Option<Shown>,
}

impl Tool for SearchAlerts {
    const NAME: &'static str = "search_alerts";
    const TITLE: &'static str = "Search alerts";
    const DESCRIPTION: &'static str = "\
        List individual alerts that match a text or filters, newest first. Give at least one; all \
        must hold. For an address use ip: query 10.0.0.1 also finds 10.0.0.15. Example: \
        {\"query\":\"powershell\",\"since\":\"24h\"}. Returns the exact total and a page of \
        alerts, each with an excerpt of what matched and an id for get_alert.";

    type Input = Input;
    type Answer = Answer;

    fn target(input: &Input) -> Option<Untrusted> {
        input.filters.target()
    }

    fn run(&self, input: Input, call: &Call<'_>) -> Result<Answer, Refusal> {
        let now = Cursor::frozen(input.cursor.as_ref(), call.cx.now());
        let filter = input.filters.resolve(now)?;
        require(filter != AlertFilter::default(), Guard::NoFilter)?;
        let pager = Pager::open((Self::NAME, &filter), input.cursor, Some(now))?;
        let limit = Limit::rows(input.limit);

        let question = Question::from(&filter);
        let sources = call.open_alerts(&question)?;
        // One more than asked for tells whether there is a next page.
        let page = call.store.search_where(call.cx, &question, pager.position(), limit + 1)?;
        call.explain_total(page.total, &question, input.filters.query(), &sources)?;
        let coverage = sources.coverage();

        let answer = |hits: &[Hit], count: usize| {
            let last = count.checked_sub(1).and_then(|last| page.alerts.get(last));
            let last = last.filter(|_| count < page.alerts.len());
            Answer {
                total: page.total,
                count,
                alerts: first(hits, count),
                next_cursor: last.map(|(_, position)| pager.cursor_at(position)),
                coverage: coverage.clone(),
                notice: Notice,
            }
        };
        let alerts = || page.alerts.iter().take(limit).map(|(alert, _)| alert);
        let hit = |alert: &Alert| {
            let (matched_field, excerpt) =
                call.text.excerpt(alert, &filter.needles, 40).unwrap_or_default();
            Hit { alert: AlertRow::of(alert, call.text), matched_field, excerpt }
        };
        let hits: Vec<Hit> = alerts().map(hit).collect();
        let whole = answer(&hits, hits.len());
        if fits(&whole) {
            return Ok(whole);
        }
        // Detail gives way before rows do: get_alert has all of it.
        let lean = |(hit, alert): (Hit, &Alert)| {
            let (_, excerpt) = call.text.excerpt(alert, &filter.needles, 8).unwrap_or_default();
            Hit { alert: hit.alert.lean(), matched_field: None, excerpt }
        };
        let hits: Vec<Hit> = hits.into_iter().zip(alerts()).map(lean).collect();
        Ok(fit(hits.len(), |count| answer(&hits, count)))
    }
}
