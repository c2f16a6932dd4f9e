//! Arguments that are one of a few words.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Checked, string};
use crate::guard::{Guard, Refusal};
use crate::port::Order;
use crate::record::{Collection, Severity, Status, VerdictKind};

pub(super) fn choose<T: Copy>(value: &Value, words: &[&str], values: &[T]) -> Result<T, Refusal> {
    let text = string(value)?;
    let chosen = words.iter().zip(values).find(|(word, _)| word.eq_ignore_ascii_case(text));
    chosen.map(|(_, value)| *value).ok_or_else(|| Refusal::from(Guard::Choice).accepting(words))
}

/// The width of a count's buckets.
#[derive(Clone, Copy)]
pub(crate) struct Interval(pub(crate) Duration);

impl Interval {
    const WORDS: &[&str] = &["minute", "hour", "day"];
    const ALL: &[Self] = &[
        Self(Duration::from_mins(1)),
        Self(Duration::from_hours(1)),
        Self(Duration::from_hours(24)),
    ];
}

/// Which groups of a count come first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ranking {
    Largest,
    Smallest,
}

impl Ranking {
    const WORDS: &[&str] = &["largest", "smallest"];
    const ALL: &[Self] = &[Self::Largest, Self::Smallest];
}

impl Order {
    const WORDS: &[&str] = &["newest", "oldest"];
    const ALL: &[Self] = &[Self::Newest, Self::Oldest];
}

impl Collection {
    const WORDS: &[&str] = &["alerts", "events"];
    const ALL: &[Self] = &[Self::Alerts, Self::Events];
}

macro_rules! choices {
    ($($name:ty),*) => {$(
        impl Checked for $name {
            fn schema() -> Value {
                json!({"type": "string", "enum": Self::WORDS})
            }

            fn check(value: &Value) -> Result<Self, Refusal> {
                choose(value, Self::WORDS, Self::ALL)
            }
        }
    )*};
}
choices!(Severity, Status, Interval, Ranking, Order, Collection, VerdictKind);

impl Checked for bool {
    fn schema() -> Value {
        json!({"type": "boolean"})
    }

    fn check(value: &Value) -> Result<Self, Refusal> {
        let words = || choose(value, &["true", "false"], &[true, false]);
        value.as_bool().map_or_else(|| words().map_err(|_| Guard::BooleanType.into()), Ok)
    }
}
