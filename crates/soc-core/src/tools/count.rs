//! What `count_alerts` and `count_events` share: all but their filters.

use schemars::JsonSchema;
use serde::Serialize;

use crate::answer::{Coverage, Flag, Notice, Renderer, Shown, Sources, WarningCode, fit};
use crate::argument::{
    FieldArgument, FieldList, Interval, Limit, Ranking, Selection, TimeBound, input,
};
use crate::guard::{Guard, Refusal, require};
use crate::port::{Count, Counts, Group, Grouping, PortError, Totals};
use crate::record::{Collection, Number, Time};
use crate::tool::{Call, Found, SimilarFields, explain_overlap};
use crate::view::first;

/// The most buckets that are ranked by their size. Stores give buckets in the order of time.
const MAX_RANKED: usize = 200_000;

input! {
    Counting {
        group_by: Option<FieldList<{ Count::MAX_KEYS }>> = "Up to 3 fields, comma-separated.";
        interval: Option<Interval> = "UTC buckets.";
        sum: Option<FieldList<1>> = "A field to add up and rank by.";
        distinct: Option<FieldList<1>> = "A field whose values to count.";
        order: Option<Ranking> = "Rank by size.";
        new_since: Option<TimeBound> = "Only groups first seen since.";
        limit: Option<Limit> = Limit::DESCRIPTION;
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Answer {
    total: u64,
    first: Option<Time>,
    last: Option<Time>,
    #[serde(flatten)]
    measures: Measures,
    #[serde(skip_serializing_if = "Option::is_none")]
    group_total: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    groups: Option<Vec<Row>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    buckets: Option<Vec<Bucket>>,
    /// What the rows leave out, the records without a value included.
    other: u64,
    without_value: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    similar_fields: SimilarFields,
    coverage: Coverage,
    notice: Notice,
}

#[derive(Clone, Default, Serialize, JsonSchema)]
struct Measures {
    #[serde(skip_serializing_if = "Option::is_none")]
    sum: Option<serde_json::Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    distinct: Option<u64>,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Row {
    #[serde(skip_serializing_if = "Option::is_none")]
    bucket: Option<Time>,
    /// Of several, the first.
    key: Option<Shown>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    keys: Vec<Option<Shown>>,
    count: u64,
    #[serde(flatten)]
    measures: Measures,
    first: Option<Time>,
    last: Option<Time>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    flags: Vec<Flag>,
}

#[derive(Serialize, JsonSchema)]
struct Bucket {
    key: Option<Time>,
    count: u64,
    #[serde(flatten)]
    measures: Measures,
}

impl Counting {
    pub(super) fn count(
        self,
        mut selection: Selection,
        call: &Call<'_>,
    ) -> Result<Answer, Refusal> {
        let has_groups = self.group_by.is_some() || self.interval.is_some();
        require(has_groups || self.new_since.is_none(), Guard::OneGrouping)
            .map_err(|refusal| refusal.at("new_since"))?;
        let sources = call.open(selection.of.into())?;
        let ask = |selection: &Selection| self.ask(selection, call);
        let ((count, counts), similar_fields) = call.ask(&mut selection, &sources, ask)?;
        explain_overlap(&selection.question(), counts.totals.span, &sources);
        explain(&count, &counts, selection.of, &sources);
        let coverage = sources.coverage();

        let in_time_order = self.interval.is_some() && self.order.is_none();
        let rows = Vec::from_iter(counts.groups.iter().map(|one| Row::of(one, &count, call.text)));
        let in_rows = |rows: &[Row]| rows.iter().map(|row| row.count).sum::<u64>();
        Ok(fit(rows.len(), |shown| {
            let left_out = counts.rest + in_rows(rows.get(shown..).unwrap_or_default());
            let mut rows = first(&rows, shown);
            if in_time_order {
                rows.sort_by_key(|row| row.bucket);
            }
            let advice = match (shown as u64) < counts.group_total {
                true if in_time_order => {
                    "Earlier buckets are summed in other. Raise limit, or set until to the first bucket's key."
                }
                true if count.smallest_first => {
                    "Larger groups are summed in other. Raise limit, or narrow the filters."
                }
                false if left_out == counts.outside => {
                    "Alerts that are dated outside the window are in other, not in a bucket."
                }
                false if count.new_since.is_some() => {
                    "Groups that are not new are summed in other."
                }
                _ => "Smaller groups are summed in other. Raise limit, or narrow the filters.",
            };
            let bucket = |row: &Row| Bucket {
                key: row.bucket,
                count: row.count,
                measures: row.measures.clone(),
            };
            let span = counts.totals.span;
            Answer {
                total: span.count,
                first: span.first,
                last: span.last,
                measures: if has_groups {
                    Measures::default()
                } else {
                    Measures::of(counts.totals, &count)
                },
                group_total: has_groups.then_some(counts.group_total),
                buckets: (has_groups && self.group_by.is_none())
                    .then(|| rows.iter().map(bucket).collect()),
                groups: self.group_by.is_some().then_some(rows),
                other: if has_groups { left_out + counts.without_value } else { span.count },
                without_value: counts.without_value,
                message: (left_out > 0).then_some(advice),
                similar_fields: similar_fields.clone(),
                coverage: coverage.clone(),
                notice: Notice,
            }
        }))
    }

    fn ask(
        &self,
        selection: &Selection,
        call: &Call<'_>,
    ) -> Result<Found<(Count, Counts)>, PortError> {
        let (of, question, limit) = (selection.of, selection.question(), Limit::rows(self.limit));
        let group_by =
            Vec::from_iter(FieldList::names(&self.group_by).iter().map(|name| match of {
                Collection::Alerts => name.grouping_alerts(),
                Collection::Events => name.clone(),
            }));
        let (sum, distinct) = (FieldList::names(&self.sum), FieldList::names(&self.distinct));
        let ranks_buckets = self.interval.is_some() && self.order.is_some();
        let field = |name: &FieldArgument| selection.field(name);
        let count = Count {
            interval: self.interval.map(|interval| interval.0),
            group_by: group_by.iter().map(field).collect(),
            sum: sum.first().map(field),
            distinct: distinct.first().map(field),
            smallest_first: self.order == Some(Ranking::Smallest),
            new_since: self.new_since.map(|time| time.resolve(call.cx.now())),
            limit: if ranks_buckets { MAX_RANKED } else { limit },
        };
        let mut counts = Counts::default();
        if of == Collection::Alerts && count == (Count { limit, ..Count::default() }) {
            // Every store has this without reading an alert.
            counts.totals.span =
                call.store.aggregate_where(call.cx, &question, &Grouping::None)?.span;
        } else {
            counts = call.store.count(call.cx, of, &question, &count)?;
        }
        if ranks_buckets {
            if counts.group_total > counts.groups.len() as u64 {
                return Err(PortError::TooLarge);
            }
            let size = |group: &Group| (None, group.totals.span.count, group.totals.sum);
            counts.groups.sort_by(|a, b| count.order(size(a), size(b)));
            let dropped = counts.groups.drain(limit.min(counts.groups.len())..);
            counts.rest += dropped.map(|group| group.totals.span.count).sum::<u64>();
        }

        let all = || counts.groups.iter().map(|group| group.totals).chain([counts.totals]);
        let named = [
            (group_by.as_slice(), counts.totals.span.count > counts.without_value),
            (sum, counts.not_numbers > 0 || counts.totals.sum != Number::default()),
            (distinct, all().any(|totals| totals.distinct > 0)),
        ];
        let unseen = named.into_iter().filter(|(_, is_seen)| !is_seen).flat_map(|(names, _)| names);
        let unseen = unseen.cloned().collect();
        Ok(Found { total: counts.totals.span.count, unseen, answer: (count, counts) })
    }
}

/// Warns where the figures do not mean what they seem to.
fn explain(count: &Count, counts: &Counts, of: Collection, sources: &Sources<'_>) {
    // guard: new_needs_a_baseline
    if count
        .new_since
        .is_some_and(|since| counts.totals.span.first.is_none_or(|first| first >= since))
    {
        let message = format!(
            "No matching {} is older than new_since, so every group counts as new. Give a later \
             new_since, or an earlier since.",
            of.noun()
        );
        sources.warn(WarningCode::NoBaseline, message);
    }
    // guard: not_numbers_are_declared
    if counts.not_numbers > 0 {
        let message =
            format!("Values of sum that are no number, and were left out: {}.", counts.not_numbers);
        sources.warn(WarningCode::NotNumbers, message);
    }
    let shown = match count.has_groups() {
        true => Vec::from_iter(counts.groups.iter().map(|group| group.totals.sum)),
        false => vec![counts.totals.sum],
    };
    let is_exact = |sum: Number| {
        json_number(sum).and_then(|json| Number::parse(&json.to_string())) == Some(sum)
    };
    if !shown.into_iter().all(is_exact) {
        let message = "A sum has more digits than a JSON number keeps, and was rounded.";
        sources.warn(WarningCode::Rounded, message.to_owned());
    }
}

fn json_number(number: Number) -> Option<serde_json::Number> {
    let text = number.to_string();
    let whole =
        number.as_integer().map(Into::into).or_else(|| text.parse::<u64>().ok().map(Into::into));
    whole.or_else(|| serde_json::Number::from_f64(text.parse().ok()?))
}

impl Measures {
    fn of(totals: Totals, count: &Count) -> Self {
        Self {
            sum: count.sum.as_ref().and_then(|_| json_number(totals.sum)),
            distinct: count.distinct.as_ref().map(|_| totals.distinct),
        }
    }
}

impl Row {
    fn of(Group { bucket, keys, totals }: &Group, count: &Count, text: Renderer) -> Self {
        let shown = count.group_by.iter().zip(keys).map(|(field, key)| text.value(field, key, 512));
        let shown = Vec::from_iter(shown);
        Self {
            bucket: *bucket,
            key: shown.first().cloned().flatten(),
            keys: if shown.len() > 1 { shown } else { Vec::new() },
            count: totals.span.count,
            measures: Measures::of(*totals, count),
            first: totals.span.first,
            last: totals.span.last,
            flags: text.flags(keys),
        }
    }
}
