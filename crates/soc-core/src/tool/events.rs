//! What the tools for alerts and intel also ask of events. Without a source of events they ask
//! nothing, and their answers do not mention any.

use super::Call;
use crate::answer::Sources;
use crate::guard::{Guard, Refusal, require};
use crate::port::{Condition, Count, Paging, PortError, Question, Span};
use crate::record::{Collection, Hit, Indicator, IndicatorKind, RecordKind};
use crate::text::Untrusted;

/// `None`: no source holds events. `Some(None)`: they could not be searched.
pub(crate) type OfEvents<T> = Option<Option<T>>;

impl Call<'_> {
    pub(crate) fn has_events(sources: &Sources<'_>) -> bool {
        sources.all().iter().any(|source| source.kind == Some(RecordKind::Events))
    }

    /// Asks something of the events, if there are any.
    pub(crate) fn of_events<T>(
        &self,
        sources: &Sources<'_>,
        ask: impl FnOnce() -> Result<T, PortError>,
    ) -> Result<OfEvents<T>, PortError> {
        Self::has_events(sources).then(|| sources.also(RecordKind::Events, ask)).transpose()
    }

    /// How many events match, and between which times.
    pub(crate) fn event_span(&self, question: &Question) -> Result<Span, PortError> {
        Ok(self.store.count(self.cx, Collection::Events, question, &Count::default())?.totals.span)
    }

    /// Where each indicator occurs in the events.
    pub(crate) fn event_sightings(
        &self,
        sources: &Sources<'_>,
        of: &[Indicator],
    ) -> Result<Vec<OfEvents<Span>>, PortError> {
        let count = || {
            let whole = self.store.event_sightings(self.cx, of)?;
            let sighted = |(indicator, span): (&Indicator, Span)| match indicator.kind() {
                IndicatorKind::Cidr => {
                    let count = |network| self.event_span(&Condition::Ip(network).into());
                    indicator.network().map(count).transpose()
                }
                // Text of no known kind is never picked out of an event.
                IndicatorKind::Other => Ok(None),
                _ => Ok(Some(span)),
            };
            of.iter().zip(whole).map(sighted).collect::<Result<Vec<_>, _>>()
        };
        Ok(match self.of_events(sources, count)? {
            Some(Some(spans)) => spans.into_iter().map(Some).collect(),
            unsearched => vec![unsearched.map(|_| None); of.len()],
        })
    }

    /// The alerts with this id, or if there are none, the events.
    pub(crate) fn by_id(
        &self,
        id: &Untrusted,
        limit: usize,
        sources: &Sources<'_>,
    ) -> Result<Vec<Hit>, Refusal> {
        let ids = std::slice::from_ref(id);
        let alerts = || Ok(self.store.alerts_by_id(self.cx, ids, limit)?.pop().unwrap_or_default());
        let alerts = match Self::has_events(sources) {
            true => sources.also(RecordKind::Alerts, alerts)?.unwrap_or_default(),
            false => {
                require(sources.uses(RecordKind::Alerts), Guard::NoSource)?;
                alerts()?
            }
        };
        if !alerts.is_empty() || !Self::has_events(sources) {
            return Ok(alerts.into_iter().map(Hit::from).collect());
        }
        let question = Condition::Id(ids.to_vec()).into();
        let events =
            || self.store.list(self.cx, Collection::Events, &question, Paging::newest(limit));
        let page = sources.also(RecordKind::Events, events)?.unwrap_or_default();
        sources.require_a_look()?;
        Ok(page.hits.into_iter().map(|(hit, _)| hit).collect())
    }
}
