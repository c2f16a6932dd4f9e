//! Which kind of entity a name is, for `investigate_entity`.

use std::cmp::Reverse;

use super::namesakes::Role;
use crate::answer::{Sources, WarningCode};
use crate::join::thing::{Name, spellings};
use crate::join::{Inventory, asset_named};
use crate::port::{Condition, Paging, PortError, Question};
use crate::record::{Asset, Collection, Entity, EntityKind, Indicator, Searchable};
use crate::text::Untrusted;
use crate::tool::Call;

/// How many records are read to see as what they name it.
const READ: usize = 20;

/// The name that was asked for, and where it can be looked up.
pub(super) struct Asked<'a> {
    pub(super) spellings: Vec<Untrusted>,
    pub(super) indicator: Indicator,
    pub(super) window: &'a Question,
    pub(super) collections: Vec<Collection>,
    /// False for a store that knows only filters, and has too many alerts to judge each.
    pub(super) knows_entities: bool,
}

impl<'a> Asked<'a> {
    pub(super) fn new(
        entity: &Untrusted,
        window: &'a Question,
        sources: &Sources<'_>,
        call: &Call<'_>,
    ) -> Result<Self, PortError> {
        let mut collections = vec![Collection::Alerts];
        collections.extend(Call::has_events(sources).then_some(Collection::Events));
        collections.retain(|of| sources.uses((*of).into()));
        let (spellings, indicator) = (spellings(entity), Indicator::from(entity));
        let mut asked = Self { spellings, indicator, window, collections, knows_entities: true };
        let probe = || call.total(&asked.as_entity(Collection::Alerts));
        if asked.has_alerts()
            && asked.indicator.network().is_none()
            && call.cx.without_gaps(probe) == Err(PortError::Unsupported)
        {
            asked.knows_entities = false;
            let message = "The store cannot look for an entity among so many alerts. No aliases \
                are joined, and a host, user or address counts only in its own field.";
            // guard: unsought_aliases_are_declared
            sources.warn(WarningCode::Partial, message.to_owned());
        }
        Ok(asked)
    }

    pub(super) fn has_alerts(&self) -> bool {
        self.collections.contains(&Collection::Alerts)
    }

    /// The records that have it as an entity of any kind.
    pub(super) fn as_entity(&self, of: Collection) -> Question {
        let key = |name| Condition::Entity(Entity::key_of(name)).into();
        let any = Question::Any(self.spellings.iter().map(key).collect());
        match self.knows_entities || of == Collection::Events {
            true => any,
            // A filter can say this much, which leaves few alerts to judge.
            false => {
                any.and(Condition::Text(self.spellings.iter().map(Untrusted::folded).collect()))
            }
        }
    }

    /// The name with its kind, in the spelling that records have. A host or user goes before other
    /// kinds, and the window before other times: in it, all records may have another of its names.
    pub(super) fn name(
        &self,
        assets: &[Asset],
        call: &Call<'_>,
    ) -> Result<Option<Name>, PortError> {
        if self.indicator.network().is_some() || self.indicator.address().is_some() {
            return Ok(Some(Name::new(EntityKind::Ip, self.indicator.text())));
        }
        let host = |is_it: &dyn Fn(&Untrusted) -> bool| {
            self.spellings.iter().find(|name| is_it(name)).map(|it| Name::new(EntityKind::Host, it))
        };
        let asset = host(&|name| asset_named(assets, &[&Entity::key_of(name)]).is_some());
        let mut windows = vec![self.window.clone(), Question::default()];
        windows.dedup();
        for window in &windows {
            for of in
                self.collections.iter().filter(|of| **of == Collection::Alerts || asset.is_none())
            {
                if let Some(name) = call.aside(|| self.in_role(*of, window, call))?.flatten() {
                    return Ok(Some(name));
                }
            }
            if asset.is_some() {
                return Ok(asset);
            }
            for of in &self.collections {
                if let Some(name) = call.aside(|| self.commonest(*of, window, call))?.flatten() {
                    return Ok(Some(name));
                }
            }
        }
        let inventory = Inventory::new(assets);
        Ok(host(&|name| inventory.of_host(name).is_some()))
    }

    /// Host or user, whichever more records have it as.
    fn in_role(
        &self,
        of: Collection,
        window: &Question,
        call: &Call<'_>,
    ) -> Result<Option<Name>, PortError> {
        for name in &self.spellings {
            let total = |role: Role| call.total_of(of, &role.named(name, window));
            let kind = match (total(Role::Host)?, total(Role::User)?) {
                (0, 0) => continue,
                (hosts, users) if hosts >= users => EntityKind::Host,
                _ => EntityKind::User,
            };
            return Ok(Some(Name::new(kind, name)));
        }
        Ok(None)
    }

    fn commonest(
        &self,
        of: Collection,
        window: &Question,
        call: &Call<'_>,
    ) -> Result<Option<Name>, PortError> {
        let question = window.clone().and(self.as_entity(of));
        let page = call.store.list(call.cx, of, &question, Paging::newest(READ))?;
        let keys = Vec::from_iter(self.spellings.iter().map(Entity::key_of));
        let entities = page.hits.iter().flat_map(|(hit, _)| Searchable::from(hit).entities());
        let own = Vec::from_iter(entities.filter(|entity| keys.contains(&entity.key())));
        let rank = |Entity { kind, .. }: &&Entity| {
            let count = own.iter().filter(|other| other.kind == *kind).count();
            // A UPN is often a mail address too, and `other` says least.
            (Role::of(*kind).is_some(), *kind != EntityKind::Other, count, Reverse(*kind))
        };
        Ok(own.iter().max_by_key(rank).map(|entity| Name::new(entity.kind, &entity.value)))
    }
}
