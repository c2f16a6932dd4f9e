//! Reads the few values of a record or page that a poll goes by.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;
use soc_core::record::Time;

use super::Stream;
use crate::Failure;
use crate::copy::Sink;

pub(super) const SECOND: Duration = Duration::from_secs(1);

/// The part of a record that `T` names. It fails if one that `T` needs is missing, such as the id.
pub(super) fn head<T: DeserializeOwned>(record: &RawValue) -> Result<T, Failure> {
    serde_json::from_str(record.get()).map_err(|_| without_id())
}

/// Puts each record of a page. `read` gives its id, and when it was updated and created.
pub(super) fn put_each<T: DeserializeOwned>(
    sink: &mut Sink,
    stream: Stream,
    page: &[Box<RawValue>],
    read: impl Fn(T) -> (String, [Value; 2]),
) -> Result<(), Failure> {
    page.iter().try_for_each(|record| {
        let (id, times) = read(head(record)?);
        let changed = times.iter().find_map(|it| time(it, SECOND));
        sink.put_and_advance(stream, &id, changed, record)
    })
}

pub(super) fn without_id() -> Failure {
    Failure::bad_reply("has a record without an id")
}

/// The text of each comment, which is its field of this `name`.
pub(super) fn comment_texts(comments: &Value, name: &str) -> Result<Vec<String>, Failure> {
    let text = |comment: &Value| match comment.get(name)? {
        Value::Null => Some(String::new()),
        text => text.as_str().map(str::to_owned),
    };
    let texts = match comments {
        Value::Null => Some(Vec::new()),
        _ => comments.as_array().and_then(|all| all.iter().map(text).collect()),
    };
    texts.ok_or_else(|| Failure::bad_reply("has comments in an unknown form"))
}

/// A number, also where it is written as text.
pub(super) fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

/// A time in RFC 3339, or a number of these units since 1970.
pub(super) fn time(value: &Value, unit: Duration) -> Option<Time> {
    match number(value) {
        Some(count) => Time::from_micros((count * unit.as_micros() as f64) as i64),
        None => value.as_str()?.parse().ok(),
    }
}

/// Whole seconds since 1970.
pub(super) fn seconds(time: Time) -> i64 {
    time.as_micros().max(0) / 1_000_000
}

/// Ends a poll that gets the same page again and again.
#[derive(Default)]
pub(super) struct Stalls(u32);

impl Stalls {
    pub(super) fn count(&mut self, is_same_page: bool) -> Result<(), Failure> {
        self.0 = if is_same_page { self.0 + 1 } else { 0 };
        if self.0 < 10 {
            Ok(())
        } else {
            Err(Failure::bad_reply("is the same page again and again"))
        }
    }
}
