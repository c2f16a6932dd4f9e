//! What records hold that intel calls bad.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::judge_all;
use crate::port::{Context, Mentions, PortError, Span, Store};
use crate::record::{Classification, Confidence, Indicator};
use crate::text::Untrusted;

/// So many verdicts are in memory at a time.
const BATCH: usize = 4_096;

/// A value that records mention and intel calls bad.
pub(crate) struct Sighting {
    key: Untrusted,
    /// The verdict, whether the value is listed itself, and how sure its source is.
    weight: (Classification, bool, Option<Confidence>),
    pub(crate) alerts: Span,
    pub(crate) events: Span,
}

impl Sighting {
    pub(crate) fn indicator(&self) -> Indicator {
        Indicator::of_key(self.key.raw())
    }

    pub(crate) fn span(&self) -> Span {
        self.alerts.plus(self.events)
    }
}

/// The mentions that are bad, the worst first, and among equals the one seen last.
pub(crate) fn sightings_worst_first(
    store: &dyn Store,
    cx: &Context,
    in_alerts: Mentions,
    in_events: Mentions,
) -> Result<Vec<Sighting>, PortError> {
    let mut seen: HashMap<Untrusted, (Span, Span)> = HashMap::new();
    in_alerts.into_spans().for_each(|(key, span)| seen.entry(key).or_default().0 = span);
    in_events.into_spans().for_each(|(key, span)| seen.entry(key).or_default().1 = span);
    let (mut unjudged, mut all) = (seen.into_iter().peekable(), Vec::new());
    while unjudged.peek().is_some() {
        let batch = Vec::from_iter(unjudged.by_ref().take(BATCH));
        let indicators = Vec::from_iter(batch.iter().map(|(key, _)| Indicator::of_key(key.raw())));
        let verdicts = judge_all(store, cx, &indicators, 0)?;
        for ((key, (alerts, events)), verdict) in batch.into_iter().zip(verdicts) {
            if let Some(by) = verdict.hit() {
                let is_itself = by.relation.distance == 0;
                let weight = (by.entry.classification, is_itself, by.entry.confidence);
                all.push(Sighting { key, weight, alerts, events });
            }
        }
    }
    let rank = |one: &Sighting| Reverse((one.weight, one.span().last));
    all.sort_unstable_by(|a, b| rank(a).cmp(&rank(b)).then_with(|| a.key.cmp(&b.key)));
    Ok(all)
}
