//! One source's indexes: what is known of them, and what becomes of a failure.

mod asking;
mod status;

use std::collections::HashMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use soc_core::port::{
    Condition, Context, Gap, GapKind, PortError, Question, SourceState, SourceStatus,
};
use soc_core::record::{Collection, RecordKind, Time};

use self::asking::Known;
use super::ClusterSource;
use super::ask::IndexGroup;
use super::catalog::{Capabilities, Catalog};
use super::client::{Client, REQUEST_TIME};
use super::contents::Contents;
use super::failure::Failure;
use super::plan::Planner;

/// The alerts or events of a [`ClusterSource`], queried in place. It sends only read requests.
pub struct OpenSearchStore {
    source: ClusterSource,
    client: Result<Client, Failure>,
    log: Box<dyn Fn(&str) + Send + Sync>,
    cache: Mutex<Cache>,
}

type CallId = (String, Time);
type KnownByLayout = Arc<[Option<Known>]>;

#[derive(Default)]
struct Cache {
    catalog: Option<Arc<Catalog>>,
    /// The call for which the catalog was last found to be fresh.
    fresh_for: Option<CallId>,
    /// For each layout. They outlast the catalog.
    contents: HashMap<usize, Arc<Contents>>,
    /// The call for which the contents were last checked, its catalog, and what it knows of each layout.
    known: Option<(CallId, Arc<Catalog>, KnownByLayout)>,
    status: Option<(Instant, Arc<[SourceStatus]>)>,
    /// The failure that was logged last, until the cluster answers again.
    logged: Option<Failure>,
}

impl OpenSearchStore {
    /// Contacts nothing yet. `log` is told why the cluster fails, once for each change; its
    /// messages hold no secret and no part of a question.
    pub fn open(source: ClusterSource, log: impl Fn(&str) + Send + Sync + 'static) -> Self {
        let client = Client::new(&source).map_err(Failure::Access);
        Self { source, client, log: Box::new(log), cache: Mutex::default() }
    }

    fn cache(&self) -> MutexGuard<'_, Cache> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn catalog(
        &self,
        client: &Client,
        cx: &Context,
        time_limit: Duration,
    ) -> Result<Arc<Catalog>, Failure> {
        let call = Some((cx.call_id().to_owned(), cx.now()));
        let (held, is_fresh) = {
            let cache = self.cache();
            (cache.catalog.clone(), cache.fresh_for == call)
        };
        if let Some(catalog) = held.clone().filter(|_| is_fresh) {
            return Ok(catalog);
        }
        let now = Capabilities::fetch(client, cx, time_limit)?;
        let catalog = match held.filter(|catalog| catalog.fits(&now)) {
            Some(catalog) => catalog,
            None => {
                let mut catalog = Catalog::fetch(client, cx, &now, self.source.product)?;
                let samples = self
                    .parts(client, cx, &catalog)
                    .iter()
                    .map(|part| Ok((part.sample()?, part.oddities()?)))
                    .collect::<Result<Vec<_>, Failure>>()?;
                for ((layout, own), (sample, oddities)) in catalog.layouts.iter_mut().zip(samples) {
                    *own = sample;
                    oddities.iter().for_each(|(path, oddity)| layout.allow_for(path, *oddity));
                }
                Arc::new(catalog)
            }
        };
        let mut cache = self.cache();
        (cache.catalog, cache.fresh_for) = (Some(Arc::clone(&catalog)), call);
        Ok(catalog)
    }

    fn parts<'p>(
        &'p self,
        client: &'p Client,
        cx: &'p Context,
        catalog: &'p Catalog,
    ) -> Vec<IndexGroup<'p>> {
        let (is_cheap_only, has_siblings) =
            (catalog.is_cheap_only.load(Ordering::Relaxed), catalog.layouts.len() > 1);
        let plans = catalog.layouts.iter().map(|(layout, sample)| Planner {
            source: &self.source,
            layout,
            sample,
            is_cheap_only,
            is_coarse: false,
            halvings: 0,
            hunted: None,
        });
        plans
            .map(|plan| IndexGroup {
                plan,
                client,
                cx,
                findings: &catalog.findings,
                has_siblings,
                only: None,
                contents: None,
                regexps: &catalog.regexps,
            })
            .collect()
    }

    /// Runs `work` on the question as `max_window` narrows it. A question about other records gets
    /// no indexes to ask, and so an empty answer.
    pub(super) fn answer<T>(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        work: impl Fn(&[IndexGroup<'_>], &Question) -> Result<T, Failure>,
    ) -> Result<T, PortError> {
        cx.go_on()?;
        if of != self.source.holds || !question.allows_source(&self.source.name.as_str().into()) {
            return work(&[], question).map_err(|_| PortError::Unavailable);
        }
        if self
            .recent_status()
            .iter()
            .flat_map(|all| all.iter())
            .any(|it| it.state == SourceState::Down)
        {
            return Err(PortError::Unavailable);
        }
        let question = self.narrowed(cx, question);
        let attempt = || {
            let client = self.client.as_ref().map_err(Failure::clone)?;
            let catalog = self.catalog(client, cx, REQUEST_TIME)?;
            if let Some(closed) = closed(&catalog) {
                self.gap(cx, GapKind::Partial, closed);
            }
            self.ask(client, cx, &catalog, question.window(), |parts| work(parts, &question))
        };
        self.logged(attempt()).map_err(|failure| match failure {
            Failure::Stopped => PortError::Stopped,
            Failure::Refusal(error) => error,
            failure => {
                self.gap(cx, GapKind::Unreachable, failure.to_string());
                PortError::Unavailable
            }
        })
    }

    fn narrowed(&self, cx: &Context, question: &Question) -> Question {
        let mut question = question.clone();
        // An id is found without a scan, however old its alert is.
        let is_by_id =
            question.required().any(|one| matches!(one, Condition::Id(_) | Condition::Among(_)));
        // Alerts without a time are in no window.
        let is_undated = question.conjuncts().contains(&&Question::undated());
        if let Some(window) = self.source.max_window.filter(|_| !is_by_id && !is_undated) {
            let (since, until) = question.window();
            let earliest = until.map_or(cx.now(), |until| until.min(cx.now())).minus(window);
            // An age is counted from the first page's time, which may be a moment ago.
            if since < Some(earliest.minus(Duration::from_secs(window.as_secs() / 100))) {
                let since = Some(earliest.floor(Duration::from_secs(1)));
                question = question.and(Condition::Time { since, until });
                let detail = format!(
                    "max_window allows {} minutes at a time, counted back from until. Move until to see earlier {}.",
                    window.as_secs().div_ceil(60),
                    RecordKind::from(self.source.holds)
                );
                // guard: cluster_window_declared
                self.gap(cx, GapKind::Narrowed, detail);
            }
        }
        question
    }

    pub(super) fn gap(&self, cx: &Context, kind: GapKind, detail: String) {
        cx.report_gap(Gap::new(kind, self.source.name.as_str().into(), detail));
    }

    fn logged<T>(&self, outcome: Result<T, Failure>) -> Result<T, Failure> {
        let failure = outcome.as_ref().err();
        if !matches!(failure, Some(Failure::Stopped | Failure::Refusal(_))) {
            let before = std::mem::replace(&mut self.cache().logged, failure.cloned());
            if let Some(failure) = failure.filter(|now| before.as_ref() != Some(now)) {
                (self.log)(&format!("{}: {failure}", self.source.url));
            }
        }
        outcome
    }
}

fn closed(catalog: &Catalog) -> Option<String> {
    let count = catalog.closed;
    (count > 0).then(|| format!("Indexes that are closed or have no live shard: {count}."))
}
