//! One field that holds a time, and how the cluster cuts, sorts and buckets by it.

use std::time::Duration;

use serde_json::{Map, Value, json};
use soc_core::port::Order;
use soc_core::record::Time;

use super::column::Column;
use crate::opensearch::bounds::{Bounds, Doubt};
use crate::opensearch::hit::NO_TIME;
use crate::opensearch::layout::{Kind, View};
use crate::opensearch::query::Query;
use crate::opensearch::reply::time_at;

/// What a `date_nanos` field can hold, in milliseconds.
const NANOS_RANGE: (i64, i64) = (0, 9_223_372_036_854);
const YEAR_ONE: i64 = -62_135_596_800_000;
/// A valid time of this century in UTC, in the spelling whose order as text is its order in time.
pub(super) const SORTABLE: &str = concat!(
    "20([0-9]{2}-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)",
    "|([02468][048]|[13579][26])-02-29)",
    r"T([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\.[0-9]{1,9})?(Z|\+00:?00)?",
);

/// A date, a number of milliseconds, or a keyword, as Wazuh keeps the time of an inner event.
#[derive(Clone, Copy)]
pub(in crate::opensearch) struct TimeField<'l>(pub(super) &'l View);

impl<'l> TimeField<'l> {
    pub(super) fn of(column: &Column<'l>) -> Option<Self> {
        let stored = column.stored.filter(|stored| stored.nested.is_none())?;
        let is_plain = |view: &&View| view.is_indexed && view.has_doc_values && !view.is_altered;
        let is_typed =
            |view: &&View| matches!(view.kind, Kind::Date { .. } | Kind::Number { is_whole: true });
        let typed = stored.views.iter().filter(is_plain).find(is_typed);
        typed.or(stored.keyword().filter(is_plain)).map(Self)
    }

    pub(in crate::opensearch) fn is_text(self) -> bool {
        matches!(self.0.kind, Kind::Keyword { .. })
    }

    /// The milliseconds within which the index cannot tell times apart. As text, `00Z` comes
    /// after `00.5Z`.
    fn resolution(self) -> i64 {
        if self.is_text() { 1_000 } else { 1 }
    }

    pub(super) fn filled(self) -> Query {
        Query::exists(&self.0.field)
    }

    /// The documents whose value means to the reader what it means to the index.
    pub(super) fn readable(self) -> Query {
        // The reader tells the unit of a number by its digits.
        match self.0.kind {
            Kind::Keyword { .. } => Query::regexp(&self.0.field, SORTABLE),
            Kind::Number { .. } => self.range(Some(10_i64.pow(11)), Some(10_i64.pow(13))),
            _ => self.range(Some(10_i64.pow(10)), None),
        }
    }

    /// The documents with a usual way to write "never", which the reader takes for no value.
    pub(super) fn unset(self) -> Query {
        match self.0.kind {
            Kind::Keyword { .. } => Query::terms(&self.0.field, ["", "0", "0001-01-01T00:00:00Z"]),
            Kind::Number { .. } => self.range(Some(0), Some(1)),
            _ => self.range(Some(0), Some(1_000)) | self.range(None, Some(YEAR_ONE + 1_000)),
        }
    }

    /// Whether a readable value is in the window. Close to a bound the index cannot decide.
    pub(super) fn between(self, since: Option<Time>, until: Option<Time>) -> Bounds {
        let unit = self.resolution();
        let below = |time: Time| time.as_micros().div_euclid(unit * 1_000) * unit;
        let above = |time: Time| (time.as_micros() - 1).div_euclid(unit * 1_000) * unit + unit;
        let sure = self.range(since.map(above), until.map(below));
        let maybe = self.range(since.map(below), until.map(above));
        Bounds::between(sure, maybe, Doubt::Spelling)
    }

    /// In milliseconds, which for text must be whole seconds.
    pub(in crate::opensearch) fn range(self, from: Option<i64>, before: Option<i64>) -> Query {
        let bounds = match self.0.kind {
            Kind::Date { is_nanos, .. } => {
                let written = |at: Option<i64>| {
                    time_at(if is_nanos { at?.clamp(NANOS_RANGE.0, NANOS_RANGE.1) } else { at? })
                };
                let format = "strict_date_optional_time";
                json!({"gte": written(from), "lt": written(before), "format": format})
            }
            Kind::Keyword { .. } => json!({"gte": from.map(second), "lt": before.map(second)}),
            _ => json!({"gte": from, "lt": before}),
        };
        Query::range(&self.0.field, bounds)
    }

    fn sort(self, order: &str) -> Value {
        let by = match self.0.kind {
            Kind::Date { is_nanos: true, .. } => {
                json!({"order": order, "unmapped_type": "date", "numeric_type": "date"})
            }
            Kind::Date { .. } => json!({"order": order, "unmapped_type": "date"}),
            Kind::Keyword { .. } => json!({"order": order, "unmapped_type": "keyword"}),
            _ => json!({"order": order, "unmapped_type": "long", "numeric_type": "long"}),
        };
        json!({&self.0.field: by})
    }

    /// In place of [`steps`](Self::steps), a source whose keys are the texts themselves.
    pub(in crate::opensearch) fn each_text(self) -> Value {
        json!({"terms": {"field": self.0.field, "missing_bucket": true}})
    }

    /// A source for a composite aggregation, whose keys are milliseconds. Text has none.
    pub(in crate::opensearch) fn steps(self, step: Duration) -> Option<Value> {
        let (field, step) = (&self.0.field, step.as_millis());
        match self.0.kind {
            Kind::Keyword { .. } => None,
            Kind::Date { .. } => Some(json!({"date_histogram": {
                "field": field, "fixed_interval": format!("{step}ms"), "missing_bucket": true,
            }})),
            _ => Some(
                json!({"histogram": {"field": field, "interval": step, "missing_bucket": true}}),
            ),
        }
    }
}

/// The text that all spellings of a second start with.
fn second(milliseconds: i64) -> String {
    let time = time_at(milliseconds).map(|time| time.floor(Duration::from_secs(1)));
    time.map_or("9999-99".into(), |time| time.to_string().trim_end_matches('Z').to_owned())
}

/// The documents that take their time from one field, or that have none. A cluster sorts by one
/// field at a time, so each such set is asked on its own.
#[derive(Clone)]
pub(in crate::opensearch) struct DatedBy<'l> {
    pub(in crate::opensearch) field: Option<TimeField<'l>>,
    pub(in crate::opensearch) documents: Query,
}

impl DatedBy<'_> {
    /// As [`SortKey`](crate::opensearch::hit::SortKey) says.
    pub(in crate::opensearch) fn order(&self, order: Order) -> Value {
        let direction = if order == Order::Newest { "desc" } else { "asc" };
        let time = self.field.map(|field| field.sort(direction));
        time.into_iter().chain([json!({"_seq_no": direction})]).collect()
    }

    /// The `search_after` that gives what comes at or after these sort values, if not everything does.
    pub(in crate::opensearch) fn resume_at(
        &self,
        (time, sequence): (i64, i64),
        order: Order,
    ) -> Option<Value> {
        let next = sequence.saturating_add(if order == Order::Newest { 1 } else { -1 });
        match (self.field, order) {
            (None, _) => (time == NO_TIME).then(|| json!([next])),
            (Some(field), _) if !field.is_text() => Some(json!([time, next])),
            (Some(_), Order::Newest) => Some(json!([format!("{}~", second(time)), next])),
            (Some(_), Order::Oldest) => Some(json!([second(time), -1])),
        }
    }

    /// What the documents share that the cluster may give in another order than their sort keys'.
    pub(in crate::opensearch) fn tie(&self, (time, sequence): (i64, i64)) -> (i64, i64) {
        match self.field {
            Some(field) if field.is_text() => (time.div_euclid(field.resolution()), 0),
            _ => (time, sequence),
        }
    }

    /// The aggregations `first` and `last`.
    pub(in crate::opensearch) fn span(&self) -> Map<String, Value> {
        let both = |field: TimeField<'_>| {
            [("first", "min", "asc"), ("last", "max", "desc")].map(|(name, by, order)| {
                let aggregation = match field.is_text() {
                    true => json!({"top_hits": {"size": 1, "sort": [field.sort(order)], "_source": false}}),
                    false => json!({by: {"field": field.0.field}}),
                };
                (name.into(), aggregation)
            })
        };
        self.field.into_iter().flat_map(both).collect()
    }
}
