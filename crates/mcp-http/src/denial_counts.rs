//! Sums up refused requests, so that an anonymous caller can fill neither the disk nor memory.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use serde_json::{Map, json};
use soc_core::port::{AuditEvent, AuditSink};
use soc_core::record::Time;

use crate::denial::{Denial, Kind};

/// The callers or addresses that one record names. The rest are only counted.
const MAX_SOURCES: usize = 16;

#[derive(Default)]
pub(crate) struct DenialCounts {
    sums: Mutex<BTreeMap<Kind, Sum>>,
    /// Since the start, for `/metrics`.
    pub(crate) totals: Family<[(&'static str, &'static str); 1], Counter>,
}

struct Sum {
    first: Time,
    count: u64,
    reasons: BTreeMap<&'static str, u64>,
    sources: BTreeMap<String, u64>,
}

impl DenialCounts {
    /// Counts one denial of `source`, which is a caller's name or an address.
    pub(crate) fn count(&self, denial: Denial, source: &str) {
        self.totals.get_or_create(&[("reason", denial.name())]).inc();
        let mut sums = self.sums();
        let sum = sums.entry(denial.kind()).or_insert_with(|| Sum {
            first: SystemTime::now().into(),
            count: 0,
            reasons: BTreeMap::new(),
            sources: BTreeMap::new(),
        });
        sum.count += 1;
        *sum.reasons.entry(denial.name()).or_default() += 1;
        // guard: refusals_bounded
        if sum.sources.len() < MAX_SOURCES || sum.sources.contains_key(source) {
            *sum.sources.entry(source.to_owned()).or_default() += 1;
        }
    }

    /// Writes one audit record and one log line for each kind of denial since the last time.
    pub(crate) fn report(&self, audit: Option<&dyn AuditSink>) {
        let sums = std::mem::take(&mut *self.sums());
        for ((name, result_code), sum) in sums {
            let fields = [
                ("count", json!(sum.count)),
                ("reasons", json!(sum.reasons)),
                ("sources", json!(sum.sources)),
                ("from_other_sources", json!(sum.count - sum.sources.values().sum::<u64>())),
            ];
            let mut event = AuditEvent::new(name, sum.first);
            (event.authorized, event.result_code) = (false, result_code);
            event.arguments =
                Some(Map::from_iter(fields.clone().map(|(key, value)| (key.to_owned(), value))));
            let span = Time::from(SystemTime::now()).since(sum.first);
            event.duration_ms = u64::try_from(span.as_millis()).unwrap_or(u64::MAX);
            soc_log::event(name, fields);
            if let Some(audit) = audit {
                // The sink reports its own failures, and the log line above has the same figures.
                let _ = audit.append(&event);
            }
        }
    }

    fn sums(&self) -> MutexGuard<'_, BTreeMap<Kind, Sum>> {
        self.sums.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
