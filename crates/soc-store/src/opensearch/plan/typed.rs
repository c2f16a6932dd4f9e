//! A test on the values of a field that keeps their meaning and not their spelling.

use std::time::Duration;

use serde_json::json;
use soc_core::port::{Comparison, Test, Threshold};
use soc_core::record::{Number, Time, Value};
use soc_formats::Form;

use super::address::in_network;
use super::column::Column;
use super::needle::Needle;
use super::text::in_typed;
use super::time_field::TimeField;
use super::wanted::{Reader, Wanted};
use crate::opensearch::bounds::{Bounds, Doubt};
use crate::opensearch::layout::{Kind, View};
use crate::opensearch::query::Query;

/// Where a number stops being read as a time in one unit, and starts in the next.
const UNITS: [i64; 5] = [i64::MIN, 0, 10_i64.pow(11), 10_i64.pow(14), 10_i64.pow(17)];
/// More than a `float` is rounded by, as a share of its size.
const ROUNDING: f64 = 1e-6;

/// Whether every number that the field holds is a value, and that very one.
pub(super) fn is_read_as_it_is(reader: &Reader<'_>) -> bool {
    matches!(reader.form(), Some(Form::Text | Form::HostName | Form::Number))
        && reader.blanks().iter().all(|blank| Value::typed(blank).is_none())
}

pub(super) fn passing(
    view: &View,
    column: &Column<'_>,
    reader: &Reader<'_>,
    wanted: &Wanted,
) -> Bounds {
    let (field, test) = (view.field.as_str(), &wanted.test);
    let any = || Bounds::unknown(Query::exists(field), Doubt::NotText);
    let values = || wanted.texts().iter().map(|text| Value::of(text.raw()));
    let is_address = view.kind == Kind::Address && reader.form() == Some(Form::Address);
    let bounds = match (&view.kind, test) {
        _ if reader.form().is_none() => Query::Nothing.into(),
        (Kind::Boolean, _) => {
            let passing = ["true", "false"].into_iter().filter(|it| reader.passes(it, wanted));
            return Query::terms(field, passing).into();
        }
        _ if !is_address && !is_read_as_it_is(reader) => any(),
        (_, Test::Exists) => Query::exists(field).into(),
        (_, Test::Contains(texts) | Test::StartsWith(texts) | Test::EndsWith(texts)) => {
            let holding = texts.iter().map(|it| in_typed(view, &Needle::part(it.folded().raw())));
            let holding = Bounds::any(holding);
            Bounds::unknown(holding.maybe, Doubt::NotText).guessing(holding.likely)
        }
        (Kind::Address, Test::InNetwork(networks)) => {
            Query::any(networks.iter().map(|it| in_network(field, *it))).into()
        }
        (Kind::Address, Test::Is(_)) => {
            let address = |value| if let Value::Address(it) = value { Some(it) } else { None };
            Query::terms(field, values().filter_map(address)).into()
        }
        (Kind::Address, Test::Compare(..)) | (_, Test::InNetwork(_)) => Query::Nothing.into(),
        (Kind::Number { is_whole: true }, Test::Is(_)) => {
            let whole = values().filter_map(number).filter_map(Number::as_integer);
            Query::terms(field, whole.filter(|it| limits(view).contains(it))).into()
        }
        (Kind::Number { is_whole: true }, Test::Compare(..)) => whole_numbers(view, test).into(),
        (Kind::Number { .. }, _) if view.bits < 32 => any(),
        (Kind::Number { .. }, Test::Is(_)) => {
            let both =
                |it| [Comparison::Gte, Comparison::Lte].map(|side| fractions(field, side, it));
            Bounds::any(values().filter_map(number).map(|it| Bounds::every(both(it))))
        }
        (Kind::Number { .. }, Test::Compare(side, Threshold::Number(threshold))) => {
            fractions(field, *side, *threshold)
        }
        (Kind::Date { .. }, _) => TimeField::of(column).map_or_else(any, |it| dates(it, wanted)),
        _ => any(),
    };
    match wanted.strictly {
        Some(_) => Bounds::unknown(bounds.maybe, Doubt::NotText).guessing(bounds.likely),
        None => bounds,
    }
}

fn number(value: Value) -> Option<Number> {
    if let Value::Number(number) = value { Some(number) } else { None }
}

/// A cluster refuses a query for a number that the field cannot hold.
fn limits(view: &View) -> std::ops::RangeInclusive<i64> {
    let most = i64::MAX >> (64 - view.bits.clamp(8, 64));
    -most - 1..=most
}

/// Within each of [`UNITS`] a comparison changes its answer at most once, so halving finds where.
fn whole_numbers(view: &View, test: &Test) -> Query {
    let passes = |number: i64| test.passes(&number.to_string());
    let ends = UNITS.into_iter().skip(1).map(|next| next - 1).chain([i64::MAX]);
    let mut ranges: Vec<(i64, i64)> = Vec::new();
    for (start, end) in UNITS.into_iter().zip(ends) {
        let (start, end) = (start.max(*limits(view).start()), end.min(*limits(view).end()));
        if start > end {
            continue;
        }
        let (mut low, mut high) = (start, end);
        while passes(low) != passes(high) && low + 1 < high {
            let middle = low.midpoint(high);
            *(if passes(middle) == passes(low) { &mut low } else { &mut high }) = middle;
        }
        let (from, to) = match (passes(start), passes(end)) {
            (true, true) => (start, end),
            (true, false) => (start, low),
            (false, true) => (high, end),
            (false, false) => continue,
        };
        match ranges.last_mut().filter(|(_, last)| *last + 1 == from) {
            Some((_, last)) => *last = to,
            None => ranges.push((from, to)),
        }
    }
    let range = |(from, to)| Query::range(&view.field, json!({"gte": from, "lte": to}));
    Query::any(ranges.into_iter().map(range))
}

fn fractions(field: &str, side: Comparison, threshold: Number) -> Bounds {
    let at: f64 = threshold.to_string().parse().unwrap_or_default();
    let (word, sign) = match side {
        Comparison::Gt => ("gt", 1.0),
        Comparison::Gte => ("gte", 1.0),
        Comparison::Lt => ("lt", -1.0),
        Comparison::Lte => ("lte", -1.0),
    };
    let margin = sign * (at.abs() * ROUNDING + 1e-17);
    let from = |at: f64| Query::range(field, json!({word: at}));
    Bounds::between(from(at + margin), from(at - margin), Doubt::Rounded).guessing(from(at))
}

/// A document may write a date as a time, or as a number.
fn dates(field: TimeField<'_>, wanted: &Wanted) -> Bounds {
    let after = |time: Time| Some(time.plus(Duration::from_micros(1)));
    match &wanted.test {
        Test::Compare(side, Threshold::Time(time)) => match side {
            Comparison::Gt => field.between(after(*time), None),
            Comparison::Gte => field.between(Some(*time), None),
            Comparison::Lt => field.between(None, Some(*time)),
            Comparison::Lte => field.between(None, after(*time)),
        },
        Test::Is(texts) => Bounds::any(texts.iter().map(|text| {
            let time = match Value::of(text.raw()) {
                Value::Time(time) => Some(time),
                Value::Number(number) => number.as_time(),
                _ => None,
            };
            let maybe = match time {
                Some(time) => field.between(Some(time), after(time)).maybe,
                None => in_typed(field.0, &Needle::part(text.folded().raw())).maybe,
            };
            let likely = Query::all_if(time.is_some()) & maybe.clone();
            Bounds::unknown(maybe, Doubt::Rounded).guessing(likely)
        })),
        _ => Bounds::unknown(field.filled(), Doubt::NotText),
    }
}
