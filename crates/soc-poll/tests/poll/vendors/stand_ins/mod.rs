//! Stand-ins that evaluate what they are asked, and refuse what the real services refuse.
//! `cargo xtask e2e vendors` has each vendor's own client read them.

pub(super) mod falcon;
pub(super) mod graph;
pub(super) mod misp;
pub(super) mod splunk;
pub(super) mod thehive;

use std::cmp::Ordering;
use std::time::Duration;

use serde_json::{Value, json};
use soc_core::record::Time;
use soc_poll::stand_in::{Request, Response};

pub(super) trait StandIn: Send + 'static {
    /// The keys of a source that polls it.
    fn keys(url: &str) -> Value;

    fn answer(&mut self, request: &Request, now: Time) -> Response;
}

/// A service that takes comments.
pub(super) trait Commented: StandIn {
    /// The texts on one record, oldest first.
    fn comments(&self, id: &str) -> Vec<String>;

    /// Gives or takes the account's right to comment.
    fn let_comment(&mut self, may: bool);
}

fn texts<'c>(comments: impl IntoIterator<Item = &'c Value>, field: &str) -> Vec<String> {
    comments.into_iter().filter_map(|it| Some(it[field].as_str()?.to_owned())).collect()
}

/// `record` with the fields of `more`.
pub(super) fn merged(mut record: Value, more: Value) -> Value {
    record.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    record
}

fn seconds(time: Time) -> i64 {
    time.as_micros() / 1_000_000
}

/// Numbers and times by their size, also where they are text. Null comes first.
fn compare(a: &Value, b: &Value) -> Ordering {
    let size = |value: &Value| {
        let time = || Some(value.as_str()?.parse::<Time>().ok()?.as_micros());
        value.as_f64().map(|it| it as i64).or_else(|| value.as_str()?.parse().ok()).or_else(time)
    };
    match size(a).zip(size(b)) {
        Some((a, b)) => a.cmp(&b),
        None => (!a.is_null(), a.as_str()).cmp(&(!b.is_null(), b.as_str())),
    }
}

/// `None` for an unknown operator. Each language has its own words for them.
fn holds(operator: &str, own: &Value, wanted: &Value) -> Option<bool> {
    let order = compare(own, wanted);
    let holds = match operator {
        "gt" | ">" => order.is_gt(),
        "ge" | "gte" | ">=" => order.is_ge(),
        "lt" | "<" => order.is_lt(),
        "le" | "lte" | "<=" => order.is_le(),
        "eq" | "" => order.is_eq(),
        _ => return None,
    };
    Some(holds && !own.is_null())
}

/// The access tokens that were given out.
#[derive(Default)]
pub(super) struct Tokens {
    /// When each expires.
    given: Vec<Option<Time>>,
}

impl Tokens {
    pub(super) fn count(&self) -> usize {
        self.given.len()
    }

    pub(super) fn expire(&mut self) {
        self.given.fill(None);
    }

    fn grant(&mut self, now: Time, lasts: u64) -> Value {
        self.given.push(Some(now.plus(Duration::from_secs(lasts))));
        let token = format!("token-{}", self.given.len() - 1);
        json!({"token_type": "Bearer", "expires_in": lasts, "access_token": token})
    }

    fn accept(&self, request: &Request, now: Time) -> bool {
        let number =
            request.header("Authorization").and_then(|it| it.strip_prefix("Bearer token-"));
        let end = number.and_then(|it| *self.given.get(it.parse::<usize>().ok()?)?);
        end.is_some_and(|end| now < end)
    }
}
