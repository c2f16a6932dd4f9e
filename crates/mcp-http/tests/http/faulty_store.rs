//! A store that misbehaves on demand when it is asked for its sources, as every read does first.

use std::sync::{Arc, Condvar, Mutex};

use soc_core::MemoryStore;
use soc_core::port::{
    AlertFilter, AlertPage, Context, Dimension, IntelHits, PortError, SourceStatus, Store, Summary,
    TriageSet,
};
use soc_core::record::{Alert, Asset, Incident, Indicator, Record};
use soc_core::text::Untrusted;

use crate::fixture::CANARY;

#[derive(Clone, Copy)]
pub(crate) enum Fault {
    None,
    SkipsRecords,
    /// Changes what is said of each source.
    Describes(fn(&mut SourceStatus)),
    Panics,
    /// Until the fault is changed, and whatever the call's context says.
    Hangs,
}

pub(crate) struct FaultyStore {
    records: MemoryStore,
    fault: Mutex<Fault>,
    changed: Condvar,
}

impl FaultyStore {
    pub(crate) fn new(records: Vec<Record>) -> Arc<Self> {
        let records = MemoryStore::new(records);
        Arc::new(Self { records, fault: Mutex::new(Fault::None), changed: Condvar::new() })
    }

    pub(crate) fn set(&self, fault: Fault) {
        *self.fault.lock().unwrap() = fault;
        self.changed.notify_all();
    }
}

impl Store for FaultyStore {
    fn sources(&self, cx: &Context) -> Result<Arc<[SourceStatus]>, PortError> {
        let hangs = |fault: &mut Fault| matches!(fault, Fault::Hangs);
        let fault = *self.changed.wait_while(self.fault.lock().unwrap(), hangs).unwrap();
        assert!(!matches!(fault, Fault::Panics), "{CANARY}");
        let mut sources = self.records.sources(cx)?.to_vec();
        for source in &mut sources {
            source.skipped = u64::from(matches!(fault, Fault::SkipsRecords));
            if let Fault::Describes(change) = fault {
                change(source);
            }
        }
        Ok(sources.into())
    }

    fn search(
        &self,
        cx: &Context,
        filter: &AlertFilter,
        after: Option<&str>,
        limit: usize,
    ) -> Result<AlertPage, PortError> {
        self.records.search(cx, filter, after, limit)
    }

    fn alerts_by_id(
        &self,
        cx: &Context,
        ids: &[Untrusted],
        limit: usize,
    ) -> Result<Vec<Vec<Alert>>, PortError> {
        self.records.alerts_by_id(cx, ids, limit)
    }

    fn aggregate(
        &self,
        cx: &Context,
        filter: &AlertFilter,
        dimensions: &[Dimension],
        limit: usize,
    ) -> Result<Summary, PortError> {
        self.records.aggregate(cx, filter, dimensions, limit)
    }

    fn triage(
        &self,
        cx: &Context,
        filter: &AlertFilter,
        at_least: usize,
    ) -> Result<TriageSet, PortError> {
        self.records.triage(cx, filter, at_least)
    }

    fn intel(
        &self,
        cx: &Context,
        indicators: &[Indicator],
        urls: usize,
    ) -> Result<Vec<IntelHits>, PortError> {
        self.records.intel(cx, indicators, urls)
    }

    fn incidents(&self, cx: &Context) -> Result<Arc<[Incident]>, PortError> {
        self.records.incidents(cx)
    }

    fn assets(&self, cx: &Context) -> Result<Arc<[Asset]>, PortError> {
        self.records.assets(cx)
    }
}
