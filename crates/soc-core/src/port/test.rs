//! What a condition asks of one value.

use std::cmp::Ordering;

use ipnet::IpNet;

use crate::record::{Number, Time, Value};
use crate::text::{Untrusted, fold};

/// What one value must be like. Of several texts or networks, any may match.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Test {
    /// It is the same [`Value`] as one of these.
    Is(Vec<Untrusted>),
    /// It holds one of these, in any letter case.
    Contains(Vec<Untrusted>),
    /// It starts with one of these, likewise.
    StartsWith(Vec<Untrusted>),
    /// It ends with one of these, likewise.
    EndsWith(Vec<Untrusted>),
    /// It is an address in one of these networks.
    InNetwork(Vec<IpNet>),
    /// It is a number or a time on this side of the threshold.
    Compare(Comparison, Threshold),
    /// Any value will do.
    Exists,
}

/// On which side of a threshold a value must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is the operator of that name")]
pub enum Comparison {
    Gt,
    Gte,
    Lt,
    Lte,
}

/// What a value is compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Threshold {
    /// Only numbers compare with it.
    Number(Number),
    /// Times compare with it, and numbers [as times](Number::as_time).
    Time(Time),
}

impl Comparison {
    /// Whether a value that is so ordered against the threshold passes.
    pub fn admits(self, ordering: Ordering) -> bool {
        match self {
            Self::Gt => ordering.is_gt(),
            Self::Gte => ordering.is_ge(),
            Self::Lt => ordering.is_lt(),
            Self::Lte => ordering.is_le(),
        }
    }
}

impl Threshold {
    /// How the value is ordered against it, if the two compare.
    pub fn order_of(self, value: &Value) -> Option<Ordering> {
        match (value, self) {
            (Value::Number(own), Self::Number(threshold)) => Some(own.cmp(&threshold)),
            (Value::Number(own), Self::Time(threshold)) => Some(own.as_time()?.cmp(&threshold)),
            (Value::Time(own), Self::Time(threshold)) => Some(own.cmp(&threshold)),
            _ => None,
        }
    }
}

impl Test {
    /// Whether a value with this raw, non-empty text passes.
    pub fn passes(&self, text: &str) -> bool {
        let any = |wanted: &[Untrusted], fits: fn(&str, &str) -> bool| {
            let text = fold(text);
            wanted.iter().any(|one| fits(&text, &fold(one.raw())))
        };
        match self {
            Self::Is(wanted) => {
                let value = Value::of(text);
                wanted.iter().any(|one| Value::of(one.raw()) == value)
            }
            Self::Contains(wanted) => any(wanted, |text, one| text.contains(one)),
            Self::StartsWith(wanted) => any(wanted, |text, one| text.starts_with(one)),
            Self::EndsWith(wanted) => any(wanted, |text, one| text.ends_with(one)),
            Self::InNetwork(networks) => matches!(Value::typed(text),
                Some(Value::Address(address)) if networks.iter().any(|one| one.contains(&address))),
            Self::Compare(comparison, threshold) => Value::typed(text)
                .and_then(|value| threshold.order_of(&value))
                .is_some_and(|ordering| comparison.admits(ordering)),
            Self::Exists => true,
        }
    }
}
