//! What an operator's pages may read.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::{Answer, Service, catch_panic};
use crate::guard::{Guard, Refusal, require};
use crate::port::{Condition, Context, Count, Counts, Question, Scope, SourceStatus};
use crate::record::{Collection, Time};
use crate::text::Untrusted;
use crate::tool::Served;
use crate::tools;

/// The state of the sources and counts of their records, for a caller with the `approve` scope. Get one
/// from [`Service::dashboard`]. Its methods block, and a panic in the store becomes a refusal.
///
/// These reads are not audited, not even those of whole records. The trail is where an operator sees
/// what the assistant did: each view of that page would push the assistant's calls off it.
pub struct Dashboard(pub(super) Service);

impl Dashboard {
    /// The state of each source. Unlike `list_sources`, it is neither paged nor written for a
    /// model: names and problems are still [`Untrusted`](crate::text::Untrusted).
    pub fn sources(&self, cx: &Context) -> Result<Arc<[SourceStatus]>, Refusal> {
        as_operator(cx, || Ok(self.0.store.sources(cx)?))
    }

    /// One source's alerts or events, in so many `buckets` of `step` from `since`. What the count
    /// does not cover is among the context's [gaps](Context::gaps).
    pub fn count_over_time(
        &self,
        of: Collection,
        source: &Untrusted,
        since: Time,
        step: Duration,
        buckets: u16,
        cx: &Context,
    ) -> Result<Counts, Refusal> {
        as_operator(cx, || {
            let until = since.plus(step.saturating_mul(buckets.into()));
            let question = Question::from(Condition::Source(source.folded()))
                .and(Condition::Time { since: Some(since), until: Some(until) });
            let count = Count { interval: Some(step), limit: buckets.into(), ..Count::default() };
            Ok(self.0.store.count(cx, of, &question, &count)?)
        })
    }

    /// The answer of the tool `count_alerts`, with its checks and its coverage.
    pub fn count_alerts(&self, arguments: &Value, cx: &Context) -> Result<Answer, Refusal> {
        as_operator(cx, || {
            let tool = tools::for_dashboard();
            self.0.run(&tool.definition(), &tool, arguments, cx)
        })
    }
}

pub(super) fn as_operator<T>(
    cx: &Context,
    read: impl FnOnce() -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    // guard: dashboard_scope
    require(cx.caller().may(Scope::Approve), Guard::CallerScope)?;
    catch_panic(read)
}
