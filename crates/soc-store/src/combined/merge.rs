//! Makes one answer of each store's.

use std::collections::BTreeMap;
use std::sync::Arc;

use soc_core::port::{Dimension, Groups, IntelHits, Span, Summary};
use soc_core::record::Incident;

/// Each store's list for each of so many things, as one list for each.
pub(super) fn joined<T: Clone>(answers: Vec<Vec<Vec<T>>>, things: usize) -> Vec<Vec<T>> {
    let mut all = vec![Vec::new(); things];
    for answer in answers {
        all.iter_mut().zip(answer).for_each(|(known, found)| known.extend(found));
    }
    all
}

/// The same for spans.
pub(super) fn added(answers: Vec<Vec<Span>>, things: usize) -> Vec<Span> {
    let mut all = vec![Span::default(); things];
    for answer in answers {
        all.iter_mut().zip(answer).for_each(|(known, span)| *known = known.plus(span));
    }
    all
}

pub(super) fn groups(summaries: &[Summary], dimensions: &[Dimension], limit: usize) -> Vec<Groups> {
    let merge = |(at, dimension): (usize, &Dimension)| {
        let parts = || summaries.iter().filter_map(|summary| summary.groups.get(at));
        let counts = parts().flat_map(|part| part.largest.iter().cloned());
        let missing = parts().map(|part| part.missing).sum();
        let rest = parts().map(|part| part.rest).sum();
        Groups::tally(*dimension, counts, missing, limit).plus_rest(rest)
    };
    dimensions.iter().enumerate().map(merge).collect()
}

/// The entries for each of so many indicators, with at most so many URLs.
pub(super) fn intel(
    answers: Vec<Vec<IntelHits>>,
    indicators: usize,
    urls: usize,
) -> Vec<IntelHits> {
    let mut all = vec![IntelHits::default(); indicators];
    for answer in answers {
        for (known, hits) in all.iter_mut().zip(answer) {
            known.covering.extend(hits.covering);
            known.urls.extend(hits.urls);
            known.urls.truncate(urls);
            known.urls_total += hits.urls_total;
        }
    }
    all
}

/// The latest version of each.
pub(super) fn incidents(lists: &[Arc<[Incident]>]) -> Arc<[Incident]> {
    if let [only] = lists {
        return Arc::clone(only);
    }
    let mut latest: BTreeMap<_, &Incident> = BTreeMap::new();
    for incident in lists.iter().flat_map(|list| list.iter()) {
        let known = latest.entry(incident.identity.key()).or_insert(incident);
        if incident.updated >= known.updated {
            *known = incident;
        }
    }
    latest.into_values().cloned().collect()
}
