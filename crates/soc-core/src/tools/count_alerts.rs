use schemars::JsonSchema;
use serde::Serialize;

use crate::answer::{Coverage, Notice, fit};
use crate::argument::{Filters, GroupBy, Interval, Limit, input};
use crate::guard::{Guard, Refusal, require};
use crate::port::{Dimension, GroupKey, Grouping, Question};
use crate::record::Time;
use crate::text::Untrusted;
use crate::tool::{Call, Tool, explain_overlap};
use crate::view::{GroupRow, first};

pub(super) struct CountAlerts;

input! {
    Input {
        ..filters: Filters;
        group_by: Option<GroupBy> = "Count by this field, largest first.";
        interval: Option<Interval> = "Or by UTC hour or day. Keeps the newest buckets; omits empty ones.";
        limit: Option<Limit> = "Default 10, at most 50. Raise it to cover the period.";
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Answer {
    total: u64,
    first: Option<Time>,
    last: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    groups: Option<Vec<GroupRow>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    buckets: Option<Vec<GroupRow>>,
    /// What the rows leave out, the alerts without a value included.
    other: u64,
    without_value: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<&'static str>,
    coverage: Coverage,
    notice: Notice,
}

impl Tool for CountAlerts {
    const NAME: &'static str = "count_alerts";
    const TITLE: &'static str = "Count alerts";
    const DESCRIPTION: &'static str = "\
        Count alerts exactly, without listing them: how many, where, and whether it is rising. \
        Give group_by, interval or neither. Examples: \
        {\"group_by\":\"host\",\"min_severity\":\"HIGH\"}, \
        {\"interval\":\"hour\",\"since\":\"24h\",\"limit\":25}. Returns total, groups or buckets \
        (oldest first), and other for the rest. By technique, an alert can be in several groups.";

    type Input = Input;
    type Answer = Answer;

    fn target(input: &Input) -> Option<Untrusted> {
        input.filters.target()
    }

    fn run(&self, input: Input, call: &Call<'_>) -> Result<Answer, Refusal> {
        require(input.group_by.is_none() || input.interval.is_none(), Guard::OneGrouping)?;
        let question = Question::from(&input.filters.resolve(call.cx.now())?);
        let by_time = input.interval.is_some();
        let dimension = input.group_by.map(|by| by.0).or(input.interval.map(|by| by.0));
        let limit = Limit::rows(input.limit);

        let sources = call.open_alerts(&question)?;
        let kept = if by_time { usize::MAX } else { limit };
        let grouping = dimension.map_or(Grouping::None, |by| Grouping::by(&[by], kept));
        let mut summary = call.store.aggregate_where(call.cx, &question, &grouping)?;
        call.explain_total(summary.span.count, &question, input.filters.query(), &sources)?;
        explain_overlap(&question, summary.span, &sources);
        let coverage = sources.coverage();

        let mut counted = summary.groups.pop().unwrap_or_default();
        let with_value = counted.rest + counted.largest.iter().map(|(_, count)| count).sum::<u64>();
        let mut outside = 0;
        if let Some(step) = dimension.and_then(Dimension::step) {
            // A bucket outside the window would hold only the alerts that reach into the window.
            let (since, until) = question.window();
            let is_outside = |(key, _): &mut (GroupKey, u64)| {
                matches!(*key, GroupKey::Time(start)
                    if Some(start.plus(step)) <= since || until.is_some_and(|end| start >= end))
            };
            outside = counted.largest.extract_if(.., is_outside).map(|(_, count)| count).sum();
            counted.largest.sort_by(|a, b| b.cmp(a));
            counted.largest.truncate(limit);
        }
        let rows = GroupRow::all(&counted.largest, call.text);
        Ok(fit(rows.len(), |count| {
            let mut rows = first(&rows, count);
            let left_out = with_value - rows.iter().map(|row| row.count).sum::<u64>();
            if by_time {
                rows.reverse();
            }
            let advice = if left_out == outside {
                "Alerts that are dated outside the window are in other, not in a bucket."
            } else if by_time {
                "Earlier buckets are summed in other. Raise limit, or set until to the first bucket's key."
            } else {
                "Smaller groups are summed in other. Raise limit, or narrow the filters."
            };
            Answer {
                total: summary.span.count,
                first: summary.span.first,
                last: summary.span.last,
                groups: input.group_by.map(|_| rows.clone()),
                buckets: input.interval.map(|_| rows),
                other: dimension.map_or(summary.span.count, |_| left_out + counted.missing),
                without_value: counted.missing,
                message: (left_out > 0).then_some(advice),
                coverage: coverage.clone(),
                notice: Notice,
            }
        }))
    }
}
