//! The alerts that share entities with a record, those with the rarest link first.

use std::collections::HashSet;
use std::ops::Range;

use super::everyday_keys;
use crate::port::{Condition, Context, Order, Paging, PortError, Question, Store};
use crate::record::{Alert, Collection, Entity, EntityKind, Hit, Searchable, Time};
use crate::text::Untrusted;

/// How many of a record's entities are followed.
pub(crate) const MOST_ENTITIES: usize = 500;
/// How many alerts are read to rank them by all that they share. The others go by their rarest
/// link alone, so an entity that a million alerts have is only counted.
const COMPARED: u64 = 300;

/// An entity of the record that other alerts have too.
pub(crate) struct Link {
    pub(crate) entity: Entity,
    key: Untrusted,
    /// How many alerts have it, the record itself included.
    pub(crate) alerts: u64,
    is_everyday: bool,
}

impl Link {
    /// Lower is stronger.
    fn rank(&self) -> (bool, u64) {
        // guard: rare_links_rank_first
        (self.is_everyday, self.alerts)
    }

    /// Among equally rare things, a hash says more than a name does.
    fn kind_rank(&self) -> u8 {
        match self.entity.kind {
            EntityKind::Hash => 0,
            EntityKind::Url | EntityKind::Domain | EntityKind::Email => 1,
            EntityKind::Ip | EntityKind::Process | EntityKind::File => 3,
            _ => 2,
        }
    }

    fn question(&self) -> Question {
        Condition::Entity(self.key.clone()).into()
    }
}

fn any_of(links: &[Link]) -> Question {
    Question::Any(links.iter().map(Link::question).collect())
}

pub(crate) struct Related<'r> {
    store: &'r dyn Store,
    cx: &'r Context,
    record: Searchable<'r>,
    window: &'r Question,
    /// Strongest first.
    links: Vec<Link>,
    /// How many different entities the record has.
    pub(crate) entities: usize,
    /// How many other alerts share any.
    pub(crate) total: u64,
}

impl<'r> Related<'r> {
    pub(crate) fn to(
        record: Searchable<'r>,
        window: &'r Question,
        store: &'r dyn Store,
        cx: &'r Context,
    ) -> Result<Self, PortError> {
        let (mut entities, mut seen) = (record.entities(), HashSet::new());
        let everyday = everyday_keys(record, &entities);
        entities.retain(|entity| seen.insert(entity.key()));
        let mut related = Self {
            store,
            cx,
            record,
            window,
            links: Vec::new(),
            entities: entities.len(),
            total: 0,
        };
        let itself = u64::from(matches!(record, Searchable::Alert(_)) && window.matches(record));
        let keys = Vec::from_iter(entities.iter().take(MOST_ENTITIES).map(Entity::key));
        let totals = store.entity_totals(cx, Collection::Alerts, window, &keys)?;
        for ((entity, key), alerts) in entities.into_iter().zip(keys).zip(totals) {
            let is_everyday = everyday.contains(&key);
            let link = Link { entity, key, alerts, is_everyday };
            if link.alerts > itself {
                related.links.push(link);
            }
        }
        related.links.sort_by_key(|link| (link.rank(), link.kind_rank()));
        if !related.links.is_empty() {
            related.total = related.count(any_of(&related.links))?.saturating_sub(itself);
        }
        Ok(related)
    }

    /// The alert, and what it shares with the record, strongest first.
    fn with_shared(&self, alert: Alert) -> (Alert, Vec<&Link>) {
        let keys: HashSet<_> =
            Searchable::from(&alert).entities().iter().map(Entity::key).collect();
        (alert, self.links.iter().filter(|link| keys.contains(&link.key)).collect())
    }

    /// The alerts at these places of the ranking, each with what it shares.
    pub(crate) fn at(&self, places: Range<usize>) -> Result<Vec<(Alert, Vec<&Link>)>, PortError> {
        let rare = self.rare_links()?;
        let compared = match rare {
            [] => Vec::new(),
            _ => self.list(any_of(rare), Order::Newest, COMPARED as usize)?,
        };
        let mut compared = Vec::from_iter(compared.into_iter().map(|one| self.with_shared(one)));
        compared.sort_by_cached_key(|(alert, shared)| {
            let strongest = shared.first().map(|link| (link.rank(), link.kind_rank()));
            // With a last rank that is weaker than all, one more link is better than none.
            let ranks = shared.iter().map(|link| link.rank()).chain([(true, u64::MAX)]);
            (strongest, Vec::from_iter(ranks), self.distance(alert.timestamp), alert.identity.key())
        });
        let mut others = Vec::new();
        for (place, link) in self.links.iter().enumerate().skip(rare.len()) {
            let listed = compared.len() + others.len();
            let Some(missing @ 1..) = places.end.checked_sub(listed) else { break };
            let stronger = any_of(self.links.get(..place).unwrap_or_default());
            others.extend(self.nearest(link.question().and(!stronger), missing)?);
        }
        let others = others.into_iter().skip(places.start.saturating_sub(compared.len()));
        let compared = compared.into_iter().skip(places.start);
        Ok(compared.chain(others.map(|one| self.with_shared(one))).take(places.len()).collect())
    }

    /// The strongest links, as many as lead to few enough alerts to read them all.
    fn rare_links(&self) -> Result<&[Link], PortError> {
        let mut count = self.links.iter().take_while(|link| link.alerts <= COMPARED).count();
        loop {
            let rare = self.links.get(..count).unwrap_or_default();
            let at_most: u64 = rare.iter().map(|link| link.alerts).sum();
            if at_most <= COMPARED || self.count(any_of(rare))? <= COMPARED {
                return Ok(rare);
            }
            count = count * 3 / 4;
        }
    }

    /// The alerts that are nearest to the record in time.
    fn nearest(&self, question: Question, wanted: usize) -> Result<Vec<Alert>, PortError> {
        let Some(time) = self.record.timestamp() else {
            return self.list(question, Order::Newest, wanted);
        };
        let from_then = Question::from(Condition::Time { since: Some(time), until: None });
        let earlier = self.list(question.clone().and(!from_then.clone()), Order::Newest, wanted)?;
        let mut alerts = self.list(question.and(from_then), Order::Oldest, wanted)?;
        // One that began earlier and was still going on is as near as can be.
        let later =
            alerts.drain(..).map(|alert| (self.distance(alert.timestamp.max(Some(time))), alert));
        let earlier = earlier.into_iter().map(|alert| (self.distance(alert.timestamp), alert));
        let mut both = Vec::from_iter(later.chain(earlier));
        both.sort_by_key(|(distance, _)| *distance);
        Ok(both.into_iter().take(wanted).map(|(_, alert)| alert).collect())
    }

    fn distance(&self, time: Option<Time>) -> u64 {
        let both = time.zip(self.record.timestamp());
        both.map_or(u64::MAX, |(a, b)| a.as_micros().abs_diff(b.as_micros()))
    }

    fn count(&self, question: Question) -> Result<u64, PortError> {
        let question = self.window.clone().and(question);
        Ok(self.store.list(self.cx, Collection::Alerts, &question, Paging::newest(0))?.total)
    }

    /// So many alerts besides the record itself, or one more.
    fn list(
        &self,
        question: Question,
        order: Order,
        limit: usize,
    ) -> Result<Vec<Alert>, PortError> {
        let (question, paging) =
            (self.window.clone().and(question), Paging { order, after: None, limit: limit + 1 });
        let page = self.store.list(self.cx, Collection::Alerts, &question, paging)?;
        let other = |(hit, _)| match hit {
            Hit::Alert(alert) if alert.identity.key() != self.record.identity().key() => {
                Some(*alert)
            }
            _ => None,
        };
        Ok(page.hits.into_iter().filter_map(other).collect())
    }
}
