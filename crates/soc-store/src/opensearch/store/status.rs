//! How many records a cluster has, and what is wrong with it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use soc_core::port::{Context, PortError, Problem, SourceState, SourceStatus, Span};
use soc_core::record::Collection;

use super::{OpenSearchStore, closed};
use crate::opensearch::ask::IndexGroup;
use crate::opensearch::failure::Failure;

/// How long a status is cached. A cluster that is down is not asked again within this time.
const STATUS_AGE: Duration = Duration::from_secs(3);
/// Every call waits for the status, also one that needs only files.
const STATUS_TIME: Duration = Duration::from_secs(8);

impl OpenSearchStore {
    pub(super) fn recent_status(&self) -> Option<Arc<[SourceStatus]>> {
        self.cache()
            .status
            .clone()
            .filter(|(at, _)| at.elapsed() < STATUS_AGE)
            .map(|(_, status)| status)
    }

    pub(in crate::opensearch) fn status(
        &self,
        cx: &Context,
    ) -> Result<Arc<[SourceStatus]>, PortError> {
        if let Some(status) = self.recent_status() {
            return Ok(status);
        }
        let mut status = SourceStatus::default();
        (status.name, status.kind) =
            (self.source.name.as_str().into(), Some(self.source.holds.into()));
        (status.format, status.stale_after) =
            (Some(self.source.mapping.format().into()), self.source.stale_after);
        let problems = match self.logged(self.whole_span(cx)) {
            Ok((span, undated, problems)) => {
                status.skipped = undated;
                (status.records, status.oldest, status.newest) =
                    (span.count, span.first, span.last);
                problems
            }
            Err(Failure::Stopped) => return Err(PortError::Stopped),
            Err(failure) => {
                status.state = SourceState::Down;
                vec![failure.to_string()]
            }
        };
        status.problems = problems.into_iter().map(|message| Problem::new(None, message)).collect();
        let status: Arc<[_]> = Arc::new([status]);
        self.cache().status = Some((Instant::now(), Arc::clone(&status)));
        Ok(status)
    }

    fn whole_span(&self, cx: &Context) -> Result<(Span, u64, Vec<String>), Failure> {
        let client = self.client.as_ref().map_err(Failure::clone)?;
        let catalog = self.catalog(client, cx, STATUS_TIME)?;
        let parts = self.parts(client, cx, &catalog);
        let (mut all, mut problems) = (Span::default(), Vec::from_iter(closed(&catalog)));
        let mut undated = 0;
        for part in &parts {
            let (span, without_time, shortfall) = part.whole_span()?;
            (all, undated) = (all.plus(span), undated + without_time);
            problems.extend(shortfall);
        }
        let is_searched = |part: &IndexGroup<'_>| {
            part.plan.searchable().iter().any(|(path, _)| self.source.searches(path))
        };
        if all.count > 0 && !parts.iter().any(is_searched) {
            problems.push("No mapped field fits `search_fields`.".into());
        }
        if !parts.iter().any(|part| part.plan.fits_the_format()) {
            let field = if self.source.holds == Collection::Events { "time" } else { "title" };
            problems.push(format!(
                "The indexes map no field for a {field}; check `format` and `fields`."
            ));
        }
        Ok((all, undated, problems))
    }
}
