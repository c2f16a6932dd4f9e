//! The triage groups of several stores, as one set.

use soc_core::port::{PortError, Store, TriageSet};

use super::members::Route;

/// `ask` gives a store's groups, at least so many.
pub(super) fn merge(
    route: &Route<'_>,
    at_least: usize,
    ask: impl Fn(&dyn Store, usize) -> Result<TriageSet, PortError> + Sync,
) -> Result<TriageSet, PortError> {
    if route.len() <= 1 {
        return Ok(route.ask(|it| ask(&*it.store, at_least))?.pop().unwrap_or_default());
    }
    let sets = route.ask(|it| ask(&*it.store, usize::MAX))?;
    let alerts = sets.iter().map(|set| set.alerts).sum();
    let mut merged = TriageSet::merge(sets.into_iter().flat_map(|set| set.groups), at_least);
    merged.alerts = alerts;
    Ok(merged)
}
