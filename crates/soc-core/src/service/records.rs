//! Whole records, for an operator who must check what a request or an answer cites.

use std::sync::Arc;

use super::Dashboard;
use super::dashboard::as_operator;
use crate::answer::Renderer;
use crate::guard::Refusal;
use crate::port::{Condition, Context, Paging, SourceState, Store};
use crate::record::{Collection, Hit, Record, RecordKind, Searchable};
use crate::text::Untrusted;
use crate::verdict::{Overlay, Verdict};

const CANDIDATES: usize = 20;

/// An alert, event or incident.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FoundRecord {
    /// The record, with its status under the verdicts.
    pub record: Record,
    /// An id that fits it alone.
    pub sole_id: String,
    /// Whether answers flag it as `possible_injection`.
    pub is_flagged: bool,
    /// The verdict that holds for it.
    pub verdict: Option<Arc<Verdict>>,
    /// Otherwise, the latest on an alert of its title and host.
    pub precedent: Option<Arc<Verdict>>,
}

impl Dashboard {
    /// The alerts and incidents that have this id, at most 20 of each, or else the events. With
    /// them goes whether every source could be searched.
    pub fn records(
        &self,
        id: &Untrusted,
        cx: &Context,
    ) -> Result<(Vec<FoundRecord>, bool), Refusal> {
        as_operator(cx, || {
            let store = self.0.overlay();
            let (sources, mut found) = (store.sources(cx)?, Vec::new());
            let holds = |kind| sources.iter().any(|one| one.kind == Some(kind));
            if holds(RecordKind::Incidents) {
                let all = store.incidents(cx)?;
                for one in all.iter().filter(|one| one.identity.answers_to(id)).take(CANDIDATES) {
                    let standing = store.standing(cx);
                    found.push(FoundRecord {
                        record: one.clone().into(),
                        sole_id: one.identity.sole_id(),
                        is_flagged: Renderer::is_incident_flagged(one),
                        verdict: standing.and_then(|all| all.of_incident(one).cloned()),
                        precedent: None,
                    });
                }
            }
            let question = Condition::Id(vec![id.clone()]).into();
            for of in [Collection::Alerts, Collection::Events] {
                if holds(of.into()) && (of == Collection::Alerts || found.is_empty()) {
                    let hits = store.list(cx, of, &question, Paging::newest(CANDIDATES))?.hits;
                    found.extend(hits.into_iter().map(|(hit, _)| of_hit(hit, &store, cx)));
                }
            }
            let is_whole = sources.iter().all(|one| one.state == SourceState::Ready);
            Ok((found, is_whole && cx.gaps().is_empty()))
        })
    }
}

fn of_hit(hit: Hit, store: &Overlay<'_>, cx: &Context) -> FoundRecord {
    let record = Searchable::from(&hit);
    let (sole_id, is_flagged) = (record.identity().sole_id(), Renderer::is_flagged(record));
    let [verdict, precedent] = match (&hit, store.standing(cx)) {
        (Hit::Alert(alert), Some(all)) => all.own_or_precedent(alert).map(Option::<&_>::cloned),
        _ => [None, None],
    };
    let record = match hit {
        Hit::Alert(alert) => Record::Alert(*alert),
        Hit::Event(event) => Record::Event(*event),
    };
    FoundRecord { record, sole_id, is_flagged, verdict, precedent }
}
