//! File sources that are the copy of a polled service, and what is said of those.

use std::panic::RefUnwindSafe;
use std::sync::Arc;

use soc_core::port::{PollStatus, SourceState, SourceStatus};
use soc_core::record::RecordKind;

use super::FileSource;

/// The service that some [`FileSource`]s are a copy of.
#[derive(Clone)]
pub struct PolledService {
    pub(super) name: String,
    kinds: Vec<RecordKind>,
    status: Arc<dyn Fn() -> PollStatus + Send + Sync + RefUnwindSafe>,
}

impl PolledService {
    /// No other source may have its `name`. With no `kinds`, it may give any kind of record.
    /// `status` is called whenever the files are listed, so it must be cheap.
    pub fn new(
        name: &str,
        kinds: Vec<RecordKind>,
        status: impl Fn() -> PollStatus + Send + Sync + RefUnwindSafe + 'static,
    ) -> Self {
        Self { name: name.to_owned(), kinds, status: Arc::new(status) }
    }

    /// What to list for it where its copy is not served at all.
    pub fn without_copy(&self) -> Vec<SourceStatus> {
        let mut statuses = self.statuses(&(self.status)(), Vec::new());
        statuses.iter_mut().for_each(|status| status.state = SourceState::Down);
        statuses
    }

    /// From the statuses of its files to one for each kind that it gives.
    fn statuses(&self, poll: &PollStatus, of_files: Vec<SourceStatus>) -> Vec<SourceStatus> {
        let is_indexing = of_files.iter().any(|it| it.state == SourceState::Indexing);
        let (mut statuses, unknown): (Vec<_>, Vec<_>) =
            of_files.into_iter().partition(|it| it.kind.is_some());
        // An empty file does not show its kind.
        let mut empty = unknown.into_iter().next().unwrap_or_default();
        if is_indexing {
            empty.state = SourceState::Indexing;
        }
        let mut missing: Vec<_> = self.kinds.iter().copied().map(Some).collect();
        missing.retain(|kind| statuses.iter().all(|it| it.kind != *kind));
        missing.extend((self.kinds.is_empty() && statuses.is_empty()).then_some(None));
        statuses.extend(missing.into_iter().map(|kind| {
            let mut status = empty.clone();
            status.kind = kind;
            status
        }));
        for status in &mut statuses {
            let is_empty = status.records + status.skipped + status.expired == 0;
            // guard: unpolled_service_is_not_empty
            if poll.last_success.is_none() && is_empty && status.state != SourceState::Indexing {
                (status.state, status.modified) = (SourceState::Down, None);
                status.problems.clear();
            }
            (status.name, status.poll) = (self.name.as_str().into(), Some(poll.clone()));
        }
        statuses
    }
}

impl std::fmt::Debug for PolledService {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("PolledService").field(&self.name).finish()
    }
}

/// How the polling of each service stood at one moment.
pub(crate) struct Polls<'s>(Vec<(&'s PolledService, PollStatus)>);

impl<'s> Polls<'s> {
    /// Call it before the files are listed. A poll that ends in between must not vouch for files
    /// as they were before it.
    pub(crate) fn read(sources: &'s [FileSource]) -> Self {
        let mut services: Vec<_> = sources.iter().filter_map(|it| it.service.as_ref()).collect();
        services.sort_by_key(|service| &service.name);
        services.dedup_by_key(|service| service.name.clone());
        Self(services.into_iter().map(|service| (service, (service.status)())).collect())
    }

    pub(crate) fn added_to(&self, of_files: Arc<[SourceStatus]>) -> Arc<[SourceStatus]> {
        if self.0.is_empty() {
            return of_files;
        }
        let mut all = of_files.to_vec();
        for (service, poll) in &self.0 {
            let own = all.extract_if(.., |it| it.name.raw() == service.name).collect();
            all.extend(service.statuses(poll, own));
        }
        all.sort_by(|a, b| (&a.name, a.kind).cmp(&(&b.name, b.kind)));
        all.into()
    }
}
