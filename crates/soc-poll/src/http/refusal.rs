//! What an HTTP status means for a poll, and how long to pause after it.

use std::time::Duration;

use serde_json::Value;
use soc_core::record::Time;

use super::Headers;
use crate::{Cause, Failure};

/// No header keeps a source from being polled for longer.
const LONGEST_PAUSE: Duration = Duration::from_hours(24);
/// HTTP's own, Falcon's, and that of MISP and others.
const PAUSE_HEADERS: [&str; 4] =
    ["Retry-After", "X-RateLimit-RetryAfter", "X-Rate-Limit-Reset", "X-RateLimit-Reset"];

pub(crate) fn of_status(status: u16, body: &[u8], privileges: &str) -> Failure {
    let (cause, what, advice) = match status {
        401 => (Cause::BadKey, "did not accept the credentials", "check or renew them".into()),
        403 => (Cause::NoPermission, "denied the account access", format!("it needs {privileges}")),
        404 | 410 => (Cause::Settings, "has no such path", "check `url`".into()),
        429 => {
            (Cause::RateLimit, "limits the rate of requests", "wait, or lengthen `every`".into())
        }
        408 | 500.. => (Cause::ServiceError, "failed", "if this lasts, look at its log".into()),
        _ => (Cause::Settings, "refused the request", "check the source's keys".into()),
    };
    let failure = Failure::new(cause, format!("the service {what} (HTTP {status}); {advice}"));
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    let code = ["/error/code", "/error", "/type"].iter().find_map(|at| body.pointer(at)?.as_str());
    let is_retried = matches!(cause, Cause::RateLimit | Cause::ServiceError);
    Failure { is_retried, ..failure.with_code(code.unwrap_or_default()) }
}

/// A header gives seconds from now, a time in seconds or milliseconds since 1970, or a date.
pub(super) fn asked_pause(status: u16, headers: &Headers, now: Time) -> Option<Duration> {
    let date = |text| httpdate::parse_http_date(text).ok().map(Time::from);
    // A time is by the service's clock, which may be off from ours.
    let now = headers.get("Date").and_then(date).unwrap_or(now);
    let pause = |text| {
        let Ok(number) = str::parse::<f64>(text) else { return Some(date(text)?.since(now)) };
        let seconds = if number >= 1e12 { number / 1e3 } else { number };
        let length = Duration::try_from_secs_f64(seconds).ok()?;
        Some(if number >= 1e9 { Time::from_micros(0)?.plus(length).since(now) } else { length })
    };
    // The vendors' headers come with every reply, and ask for nothing until the limit is reached.
    let mut names = PAUSE_HEADERS.iter().take(if status == 429 { usize::MAX } else { 1 });
    names.find_map(|name| pause(headers.get(name)?)).map(|pause| pause.min(LONGEST_PAUSE))
}
