//! Verdicts in memory, as several processes would share them.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use soc_core::port::{
    AlertFilter, AlertPage, Context, Dimension, IntelHits, PortError, SourceStatus, Store, Summary,
    TriageSet,
};
use soc_core::record::{Alert, Asset, Incident, Indicator};
use soc_core::text::Untrusted;
use soc_core::verdict::{Entry, VerdictLog, Verdicts};
use soc_core::{MemoryStore, ServiceBuilder};

use super::fixture::{Fixture, MemoryLedger};
use crate::support::Trail;

#[derive(Default)]
pub(super) struct Lines {
    all: Mutex<Vec<String>>,
    pub(super) is_full: AtomicBool,
    pub(super) is_damaged: AtomicBool,
}

/// The lines, and how many of them this process has read.
struct MemoryLog(Arc<Lines>, AtomicUsize);

impl VerdictLog for MemoryLog {
    fn read_new(&self, found: &mut dyn FnMut(Option<Entry>)) -> Result<(), PortError> {
        let all = self.0.all.lock().unwrap();
        for line in &all[self.1.swap(all.len(), SeqCst)..] {
            found(Some(serde_json::from_str(line).unwrap()));
        }
        if self.0.is_damaged.load(SeqCst) { Err(PortError::Unavailable) } else { Ok(()) }
    }

    fn append(&self, entry: &Entry) -> Result<(), PortError> {
        if self.0.is_full.load(SeqCst) {
            return Err(PortError::Unavailable);
        }
        self.0.all.lock().unwrap().push(serde_json::to_string(entry).unwrap());
        Ok(())
    }
}

/// One state folder. The source `edr` writes back.
#[derive(Default)]
pub(super) struct Shared {
    pub(super) log: Arc<Lines>,
    ledger: Arc<MemoryLedger>,
}

impl Shared {
    pub(super) fn verdicts(&self) -> Verdicts {
        Verdicts::new(MemoryLog(self.log.clone(), AtomicUsize::new(0))).writing_back(["edr"])
    }

    pub(super) fn process(&self, builder: ServiceBuilder) -> Fixture {
        self.process_with(builder, Trail::default())
    }

    pub(super) fn process_with(&self, builder: ServiceBuilder, trail: Trail) -> Fixture {
        let builder = builder.verdicts(Arc::new(self.verdicts()), self.ledger.clone());
        Fixture::of(builder, self.ledger.clone(), trail)
    }
}

/// Says of every search that 100,001 alerts match.
pub(super) struct Inflated(pub(super) MemoryStore);

impl Store for Inflated {
    fn sources(&self, cx: &Context) -> Result<Arc<[SourceStatus]>, PortError> {
        self.0.sources(cx)
    }

    fn search(
        &self,
        cx: &Context,
        filter: &AlertFilter,
        after: Option<&str>,
        limit: usize,
    ) -> Result<AlertPage, PortError> {
        Ok(AlertPage::new(100_001, self.0.search(cx, filter, after, limit)?.alerts))
    }

    fn alerts_by_id(
        &self,
        cx: &Context,
        ids: &[Untrusted],
        limit: usize,
    ) -> Result<Vec<Vec<Alert>>, PortError> {
        self.0.alerts_by_id(cx, ids, limit)
    }

    fn aggregate(
        &self,
        cx: &Context,
        filter: &AlertFilter,
        by: &[Dimension],
        limit: usize,
    ) -> Result<Summary, PortError> {
        self.0.aggregate(cx, filter, by, limit)
    }

    fn triage(
        &self,
        cx: &Context,
        filter: &AlertFilter,
        least: usize,
    ) -> Result<TriageSet, PortError> {
        self.0.triage(cx, filter, least)
    }

    fn intel(
        &self,
        cx: &Context,
        of: &[Indicator],
        urls: usize,
    ) -> Result<Vec<IntelHits>, PortError> {
        self.0.intel(cx, of, urls)
    }

    fn incidents(&self, cx: &Context) -> Result<Arc<[Incident]>, PortError> {
        self.0.incidents(cx)
    }

    fn assets(&self, cx: &Context) -> Result<Arc<[Asset]>, PortError> {
        self.0.assets(cx)
    }
}
