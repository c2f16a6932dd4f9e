//! The field that the cluster sorts, cuts and buckets by.

use serde_json::{Map, Value, json};
use soc_core::record::Time;
use soc_formats::Field;

use super::Planner;
use super::column::Column;
use crate::opensearch::layout::{Kind, View};
use crate::opensearch::query::{Bounds, Doubt, Query};
use crate::opensearch::reply::{milliseconds, time_at};

/// What a `date_nanos` field can hold, in milliseconds.
const NANOS_RANGE: (i64, i64) = (0, 9_223_372_036_854);

pub(in crate::opensearch) struct TimeField<'l> {
    /// A date, or a number of milliseconds.
    view: Option<&'l View>,
    /// The documents whose time the reader may take from elsewhere, or read otherwise.
    pub(super) undecided: Bounds,
}

pub(super) fn dated<'l>(column: &Column<'l>) -> Option<&'l View> {
    let stored = column.stored.filter(|stored| stored.nested.is_none())?;
    stored.views.iter().find(|view| {
        let is_time = matches!(view.kind, Kind::Date { .. } | Kind::Number { is_whole: true });
        is_time && view.is_indexed && view.has_doc_values && !view.is_altered
    })
}

impl<'p> Planner<'p> {
    pub(in crate::opensearch) fn time_field(&self) -> TimeField<'p> {
        let chain = self.chain(Field::Time);
        let dates = || chain.iter().enumerate().filter_map(|(at, (it, _))| Some((at, dated(it)?)));
        let chosen = dates().find(|(_, view)| self.sample.filled.contains(&view.field));
        let (at, view) = chosen.or_else(|| dates().next()).unzip();
        let mut time_field = TimeField { view, undecided: Query::Nothing.into() };
        let lacking = !Query::any(view.map(|view| Query::exists(&view.field)));
        let elsewhere = chain.iter().enumerate().map(|(index, (column, _))| match view {
            Some(_) if Some(index) < at => column.present.clone(),
            Some(view) if Some(index) == at && !view.is_lenient => Query::Nothing,
            _ => lacking.clone() & column.present.clone(),
        });
        // The reader tells the unit of a number by its digits.
        let misread = match view.map(|view| &view.kind) {
            Some(Kind::Number { .. }) => {
                !lacking.clone() & !time_field.range(Some(10_i64.pow(11)), Some(10_i64.pow(13)))
            }
            _ => time_field.range(Some(0), Some(10_i64.pow(10))),
        };
        time_field.undecided = Bounds::unknown(Query::any(elsewhere) | misread, Doubt::Unindexed);
        time_field
    }
}

impl TimeField<'_> {
    /// The cluster knows a time to the millisecond, so within that of a bound it cannot decide.
    pub(super) fn between(&self, since: Option<Time>, until: Option<Time>) -> Bounds {
        if since.or(until).is_none() {
            return Query::All.into();
        }
        let above = |time: Time| (time.as_micros() + 999).div_euclid(1000);
        let sure = self.range(since.map(above), until.map(milliseconds));
        let maybe = self.range(since.map(milliseconds), until.map(above));
        Bounds::between(sure, maybe, Doubt::Spelling) | self.undecided.clone()
    }

    fn range(&self, from: Option<i64>, before: Option<i64>) -> Query {
        let Some(view) = self.view else { return Query::Nothing };
        let Kind::Date { is_nanos, .. } = view.kind else {
            return Query::range(&view.field, json!({"gte": from, "lt": before}));
        };
        let written = |at: Option<i64>| {
            time_at(if is_nanos { at?.clamp(NANOS_RANGE.0, NANOS_RANGE.1) } else { at? })
        };
        let format = "strict_date_optional_time";
        Query::range(
            &view.field,
            json!({"gte": written(from), "lt": written(before), "format": format}),
        )
    }

    /// Newest first, and then as [`SortKey`](crate::opensearch::hit::SortKey) says.
    pub(in crate::opensearch) fn order(&self) -> Value {
        let time = self.view.map(|view| {
            let by = match view.kind {
                Kind::Date { is_nanos: true, .. } => {
                    json!({"order": "desc", "unmapped_type": "date", "numeric_type": "date"})
                }
                Kind::Date { .. } => json!({"order": "desc", "unmapped_type": "date"}),
                _ => json!({"order": "desc", "unmapped_type": "long", "numeric_type": "long"}),
            };
            json!({&view.field: by})
        });
        time.into_iter().chain([json!({"_seq_no": "desc"})]).collect()
    }

    /// The `search_after` that gives what comes at or after these sort values.
    pub(in crate::opensearch) fn resume_at(&self, (time, sequence): (i64, i64)) -> Value {
        self.view.map(|_| time).into_iter().chain([sequence.saturating_add(1)]).collect()
    }

    /// The aggregations `first` and `last`.
    pub(in crate::opensearch) fn span(&self) -> Map<String, Value> {
        let both = |view: &View| {
            [("first", "min"), ("last", "max")]
                .map(|(name, by)| (name.into(), json!({by: {"field": view.field}})))
        };
        self.view.into_iter().flat_map(both).collect()
    }

    /// A source for a composite aggregation, whose keys are milliseconds.
    pub(in crate::opensearch) fn steps(&self, step: std::time::Duration) -> Option<Value> {
        let (view, step) = (self.view?, step.as_millis());
        Some(match view.kind {
            Kind::Date { .. } => json!({"date_histogram": {
                "field": view.field, "fixed_interval": format!("{step}ms"), "missing_bucket": true,
            }}),
            _ => {
                json!({"histogram": {"field": view.field, "interval": step, "missing_bucket": true}})
            }
        })
    }
}
