//! Counts and times the tool calls.

use std::time::Duration;

use mcp_handler::Handler;
use prometheus_client::encoding::EncodeLabelSet;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use soc_core::{Outcome, Reply};

/// In seconds, from a lookup to a scan's time limit.
const BUCKETS: [f64; 13] =
    [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 5.0, 30.0, 120.0];

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Ended {
    tool: String,
    result: &'static str,
}

/// Clones share their figures.
#[derive(Clone)]
pub(super) struct Calls {
    ended: Family<Ended, Counter>,
    refused: Family<[(&'static str, &'static str); 1], Counter>,
    durations: Family<[(&'static str, String); 1], Histogram>,
}

impl Calls {
    /// Counts this handler's calls from now on.
    pub(super) fn of(handler: &Handler) -> Self {
        let calls = Self {
            ended: Family::default(),
            refused: Family::default(),
            durations: Family::new_with_constructor(|| Histogram::new(BUCKETS)),
        };
        // Prometheus sees no increase in a series that starts at 1.
        for tool in handler.service().tools() {
            drop(calls.ended.get_or_create(&Ended { tool: tool.name().into(), result: "OK" }));
        }
        let own = calls.clone();
        handler.on_call(move |outcome, took| own.count(outcome, took));
        calls
    }

    fn count(&self, outcome: &Outcome, took: Duration) {
        // An outcome holds only a declared tool's name, never the caller's spelling.
        let tool = outcome.event().tool.clone().unwrap_or_else(|| "unknown".into());
        self.durations.get_or_create(&[("tool", tool.clone())]).observe(took.as_secs_f64());
        self.ended.get_or_create(&Ended { tool, result: outcome.event().result_code }).inc();
        if let Reply::Refusal(refusal) = outcome.reply() {
            self.refused.get_or_create(&[("guard", refusal.guard().name())]).inc();
        }
    }

    pub(super) fn register(&self, registry: &mut Registry) {
        let Self { ended, refused, durations } = self.clone();
        registry.register("calls", "Tool calls that have ended", ended);
        registry.register("refusals", "Tool calls that a guard refused", refused);
        let help = "How long tool calls took, with their wait for a turn";
        registry.register("call_duration_seconds", help, durations);
    }
}
