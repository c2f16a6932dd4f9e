//! `where`: conditions on any field. It is data, and no part of it is ever read as syntax.

use std::borrow::Cow;

use ipnet::IpNet;
use serde_json::{Map, Value, json};

use super::choice::choose;
use super::values::TimeBound;
use super::{Arguments, Checked, FieldArgument, Input, Parameter, Slot};
use crate::guard::{Guard, Refusal, require};
use crate::port::{Comparison, Test, Threshold};
use crate::record::{self, Number, Time};
use crate::text::{CUT_END, CUT_START, Untrusted, unescape};

pub(super) const NAME: &str = "where";
const KEYS: [&str; 4] = ["field", "op", "values", "not"];
const MAX_CONDITIONS: usize = 16;
const MAX_VALUES: usize = 100;
const MAX_VALUE_CHARS: usize = 2_000;
/// What the audit trail keeps of one condition's values.
const RECORDED_BYTES: usize = 1_024;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Op {
    Is,
    Contains,
    StartsWith,
    EndsWith,
    InNetwork,
    Compare(Comparison),
    Exists,
}

const OPS: [(&str, Op); 10] = [
    ("is", Op::Is),
    ("contains", Op::Contains),
    ("starts_with", Op::StartsWith),
    ("ends_with", Op::EndsWith),
    ("in_network", Op::InNetwork),
    ("gt", Op::Compare(Comparison::Gt)),
    ("gte", Op::Compare(Comparison::Gte)),
    ("lt", Op::Compare(Comparison::Lt)),
    ("lte", Op::Compare(Comparison::Lte)),
    ("exists", Op::Exists),
];

impl Checked for Op {
    fn schema() -> Value {
        json!({"type": "string", "enum": OPS.map(|(word, _)| word)})
    }

    fn check(value: &Value) -> Result<Self, Refusal> {
        choose(value, &OPS.map(|(word, _)| word), &OPS.map(|(_, op)| op))
    }
}

/// One condition. It holds if a value of the field passes any of the tests, or with `not`, if none
/// does.
#[derive(Clone, Debug)]
pub(crate) struct Clause<T = Test> {
    pub(crate) field: FieldArgument,
    pub(crate) tests: Vec<T>,
    pub(crate) not: bool,
}

/// A test that may hold an age, which is a time only once it is known what `now` is.
enum Pending {
    Ready(Test),
    Time(Comparison, TimeBound),
}

/// The conditions of a call, all of which must hold.
#[derive(Default)]
pub(crate) struct Conditions(Vec<Clause<Pending>>);

impl Conditions {
    pub(super) fn resolve(&self, now: Time) -> Vec<Clause> {
        let test = |test: &Pending| match test {
            Pending::Ready(test) => test.clone(),
            Pending::Time(side, time) => Test::Compare(*side, Threshold::Time(time.resolve(now))),
        };
        let clause = |Clause { field, tests, not }: &Clause<Pending>| Clause {
            field: field.clone(),
            tests: tests.iter().map(test).collect(),
            not: *not,
        };
        self.0.iter().map(clause).collect()
    }
}

impl Input for Conditions {
    fn parameters() -> Vec<Parameter> {
        vec![Parameter::of::<Option<Self>>(NAME, "All must hold; any of values may match.")]
    }

    fn read(arguments: &Arguments<'_>) -> Result<Self, Refusal> {
        Ok(arguments.take::<Option<Self>>(NAME)?.unwrap_or_default())
    }
}

impl Checked for Conditions {
    fn schema() -> Value {
        let properties = json!({
            "field": {"type": "string"},
            "op": Op::schema(),
            "values": {"type": "array", "items": {"type": "string"}},
            "not": {"type": "boolean"},
        });
        let item = json!({"type": "object", "properties": properties, "required": ["field"]});
        json!({"type": "array", "items": item})
    }

    fn check(value: &Value) -> Result<Self, Refusal> {
        let value = parsed(value);
        let items = value.as_array().ok_or(Guard::WhereShape)?;
        require(items.len() <= MAX_CONDITIONS, Guard::WhereSize)?;
        let numbered = |(number, item): (usize, &Value)| {
            clause(item).map_err(|refusal| refusal.noting(format!("See condition {number}.")))
        };
        (1..).zip(items).map(numbered).collect::<Result<_, _>>().map(Self)
    }
}

/// The array, which many clients send written as a string.
fn parsed(value: &Value) -> Cow<'_, Value> {
    let inner = value.as_str().and_then(|text| serde_json::from_str(text).ok());
    inner.map_or(Cow::Borrowed(value), Cow::Owned)
}

fn clause(item: &Value) -> Result<Clause<Pending>, Refusal> {
    let members = item.as_object().ok_or(Guard::WhereShape)?;
    require(members.keys().all(|key| KEYS.contains(&key.as_str())), Guard::WhereKey)?;
    let field = members.get("field").filter(|field| field.is_string()).ok_or(Guard::WhereShape)?;
    let field = FieldArgument::check(field)?;
    let op = Option::<Op>::fill(members.get("op"))?.unwrap_or(Op::Is);
    let not = match members.get("not").filter(|not| !not.is_null() && *not != "") {
        Some(not) => text(not)?.to_ascii_lowercase().parse().map_err(|_| Guard::WhereShape)?,
        None => false,
    };
    let values = values(members);
    require(values.len() <= MAX_VALUES, Guard::WhereSize)?;
    let values = values.iter().map(text).collect::<Result<Vec<_>, _>>()?;
    Ok(Clause { field, tests: tests(op, &values)?, not })
}

fn values(members: &Map<String, Value>) -> &[Value] {
    match members.get("values") {
        None | Some(Value::Null) => &[],
        Some(Value::Array(values)) => values,
        Some(lone) => std::slice::from_ref(lone),
    }
}

fn text(value: &Value) -> Result<Cow<'_, str>, Refusal> {
    let text = match value {
        Value::String(text) => Cow::Borrowed(text.as_str()),
        Value::Number(_) | Value::Bool(_) => Cow::Owned(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => return Err(Guard::WhereShape.into()),
    };
    require(text.chars().count() <= MAX_VALUE_CHARS, Guard::WhereSize)?;
    Ok(text)
}

fn tests(op: Op, values: &[Cow<'_, str>]) -> Result<Vec<Pending>, Refusal> {
    // `exists` with the value false would otherwise ask for the opposite of what was meant.
    let is_idle = |value: &Cow<'_, str>| value.is_empty() || value.eq_ignore_ascii_case("true");
    let fits = if op == Op::Exists { values.iter().all(is_idle) } else { !values.is_empty() };
    require(fits, Guard::WhereValues)?;
    let network = |value: &Cow<'_, str>| IpNet::check(&value.trim().into());
    let test = match op {
        Op::Is => Test::Is(texts(op, values)?),
        Op::Contains => Test::Contains(texts(op, values)?),
        Op::StartsWith => Test::StartsWith(texts(op, values)?),
        Op::EndsWith => Test::EndsWith(texts(op, values)?),
        Op::InNetwork => Test::InNetwork(values.iter().map(network).collect::<Result<_, _>>()?),
        Op::Compare(side) => return values.iter().map(|one| compare(side, one.trim())).collect(),
        Op::Exists => Test::Exists,
    };
    Ok(vec![Pending::Ready(test)])
}

/// The values as records hold them, whether they were typed or copied from a result.
fn texts(op: Op, values: &[Cow<'_, str>]) -> Result<Vec<Untrusted>, Refusal> {
    let mut texts = Vec::new();
    for value in values {
        let mut text = value.as_ref();
        if matches!(op, Op::Contains | Op::EndsWith) {
            text = text.strip_prefix(CUT_START).unwrap_or(text);
        }
        if matches!(op, Op::Contains | Op::StartsWith) {
            text = text.strip_suffix(CUT_END).unwrap_or(text);
        }
        // guard: cut_condition_value
        require(!text.starts_with(CUT_START) && !text.ends_with(CUT_END), Guard::CutValue)?;
        require(op == Op::Is || !text.is_empty(), Guard::WhereValues)?;
        let copied = unescape(text);
        // A record may hold a defanged URL itself. `is` must find just the group of its key.
        if op != Op::Is && copied != text {
            texts.push(text.into());
        }
        texts.push(copied.into());
    }
    Ok(texts)
}

fn compare(side: Comparison, value: &str) -> Result<Pending, Refusal> {
    if let Some(number) = Number::parse(value) {
        return Ok(Pending::Ready(Test::Compare(side, Threshold::Number(number))));
    }
    // As records write it, and so perhaps without a zone.
    let time = match record::Value::typed(value) {
        Some(record::Value::Time(time)) => Some(TimeBound::At(time)),
        _ => TimeBound::parse(value),
    };
    Ok(Pending::Time(side, time.ok_or(Guard::WhereThreshold)?))
}

/// Conditions that passed their checks, for the audit trail: escaped, and long ones cut.
pub(super) fn recorded(value: &Value) -> Value {
    let shortened = |value: &Value| match value {
        Value::String(text) => Untrusted::from(&**text).shortened(256).into(),
        other => other.clone(),
    };
    let record = |members: &Map<String, Value>| {
        let (mut kept, mut bytes) = (Vec::new(), 0);
        for value in values(members).iter().map(shortened) {
            bytes += value.to_string().len();
            // guard: recorded_conditions_are_bounded
            if bytes > RECORDED_BYTES {
                kept.push(CUT_END.into());
                break;
            }
            kept.push(value);
        }
        let member = |(key, value): (&String, &Value)| {
            (key.clone(), if key == "values" { kept.clone().into() } else { shortened(value) })
        };
        Value::Object(members.iter().map(member).collect())
    };
    parsed(value)
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_object)
        .map(record)
        .collect()
}
