//! Finds the records and assets that tie further names to known ones, in a few questions.

use std::collections::{BTreeSet, HashSet};

use super::name::{Name, NameId};
use super::questions::{any_entity, field, in_events};
use super::sorts::Sorts;
use super::ties::{Ties, Witness, names_of, things};
use super::{Limit, MAX_ALERTS};
use crate::join::{host_spellings, short_name, user_spellings};
use crate::port::{Context, Count, Paging, PortError, Question, Store, Test};
use crate::record::{Asset, Collection, Common, Entity, EntityKind, FieldName, Hit, Searchable};
use crate::text::Untrusted;

/// How many pages of alerts are read for one set of names, and how many of events.
const PAGES: usize = 4;
const EVENT_PAGES: usize = 10;
/// How many events are read at a time. One for each new name is enough.
const EVENTS: usize = 40;
/// How many different values of a field are looked at.
const VALUES: usize = 100;

/// Where ties are looked for. They hold whatever the time, so no window applies.
#[derive(Clone, Copy)]
pub(crate) struct Records<'r> {
    pub(crate) store: &'r dyn Store,
    pub(crate) cx: &'r Context,
    pub(crate) collections: &'r [Collection],
    pub(crate) assets: &'r [Asset],
}

pub(super) struct Search<'r> {
    records: Records<'r>,
    pub(super) ties: Ties,
    pub(super) limits: BTreeSet<Limit>,
    searched: HashSet<NameId>,
    /// The qualified names whose alerts were all read.
    exhausted: Vec<Name>,
}

impl<'r> Search<'r> {
    pub(super) fn new(records: Records<'r>) -> Self {
        let (ties, limits, searched, exhausted) = Default::default();
        Self { records, ties, limits, searched, exhausted }
    }

    pub(super) fn is_searched(&self, name: &Name) -> bool {
        self.searched.contains(&name.id())
    }

    /// Adds the ties of those of the names that have not been searched. `kind` is the thing's.
    pub(super) fn add(&mut self, kind: EntityKind, mut names: Vec<Name>) -> Result<(), PortError> {
        names.retain(|name| self.searched.insert(name.id()));
        if names.is_empty() {
            return Ok(());
        }
        self.in_inventory(&names);
        for of in self.records.collections {
            let searched = match of {
                Collection::Alerts => self.in_alerts(kind, &names),
                Collection::Events => self.in_events(kind, &names),
            };
            match searched.and_then(|()| self.add_spellings(*of, &names)) {
                Err(PortError::Unsupported | PortError::Unavailable) => {
                    self.limits.insert(Limit::Unsearched((*of).into()));
                }
                other => other?,
            }
        }
        Ok(())
    }

    fn in_inventory(&mut self, names: &[Name]) {
        // Short names are compared, so that the same host name in another domain is met too.
        let short = |name: &Untrusted| short_name(name).map(|(short, _)| short);
        let wanted: HashSet<_> = names.iter().filter_map(|name| short(&name.key)).collect();
        let is_wanted = |name| short(name).is_some_and(|short| wanted.contains(&short));
        for asset in self.records.assets.iter().filter(|asset| asset.names().any(is_wanted)) {
            self.ties.add(names_of(asset), &Witness::Inventory);
        }
    }

    /// No store can be asked for the alerts with a name that is not known yet. So where there are
    /// many, each further page asks for those of another sort than was read.
    fn in_alerts(&mut self, kind: EntityKind, names: &[Name]) -> Result<(), PortError> {
        let mut question = any_entity(names);
        if !self.exhausted.is_empty() {
            question = question.and(!any_entity(&self.exhausted));
        }
        let mut sorts = Sorts::new(kind);
        for number in 0..PAGES {
            let page = self.list(Collection::Alerts, &sorts.others(&question), MAX_ALERTS)?;
            let known = sorts.count();
            for hit in &page.hits {
                let own = self.read(hit, names);
                if let Hit::Alert(alert) = hit {
                    sorts.add(alert, own);
                }
            }
            if page.is_all && number == 0 {
                self.exhausted.extend(names.iter().filter(|name| name.is_qualified()).cloned());
                return Ok(());
            }
            // guard: sampled_aliases_are_declared
            self.limits.insert(Limit::Sampled);
            if page.is_all || sorts.count() == known {
                break;
            }
        }
        Ok(())
    }

    fn in_events(&mut self, kind: EntityKind, names: &[Name]) -> Result<(), PortError> {
        let (host, user) = ((Common::Host, Common::HostAlias), (Common::User, Common::UserAlias));
        let fields: &[_] = match kind {
            EntityKind::Host => &[host],
            EntityKind::User | EntityKind::Email => &[user],
            EntityKind::Hash => &[],
            _ => &[host, user],
        };
        for (first, alias) in fields {
            // guard: unread_aliases_are_declared
            if !self.in_alias_field(*first, *alias, names)? {
                self.limits.insert(Limit::Unfinished);
            }
        }
        Ok(())
    }

    /// Groups the events by their aliases, and reads one for each value: only the record shows
    /// whether a known name is its first host or user, whose aliases they are. False if some are left.
    fn in_alias_field(
        &mut self,
        first: Common,
        alias: Common,
        names: &[Name],
    ) -> Result<bool, PortError> {
        let named = in_events(&[first, alias], names).and(field(alias, Test::Exists));
        let (mut unread, is_all) = self.values(Collection::Events, alias, &named)?;
        if unread.is_empty() {
            return Ok(true);
        }
        let mut firsts = BTreeSet::new();
        for _ in 0..EVENT_PAGES {
            // Once each alias is known, what is left is another first name beside one of them.
            let is_last_step = unread.is_empty();
            let question = match is_last_step {
                false => named.clone().and(field(alias, Test::Is(unread.clone()))),
                true => in_events(&[alias], names)
                    .and(field(first, Test::Exists))
                    .and(!field(first, Test::Is(firsts.iter().cloned().collect()))),
            };
            let page = self.list(Collection::Events, &question, EVENTS)?;
            for hit in &page.hits {
                let values = |name| Searchable::from(hit).values(&FieldName::Common(name));
                let (own, aliases) = (self.read(hit, names), values(alias));
                let name = values(first).into_iter().next();
                let is_tied = aliases.iter().any(|value| own.contains(&Entity::key_of(value)));
                firsts.extend(name.filter(|_| is_tied));
                let aliases: HashSet<_> = aliases.iter().map(Untrusted::folded).collect();
                unread.retain(|value| !aliases.contains(&value.folded()));
            }
            if page.is_all && is_last_step {
                return Ok(is_all);
            } else if page.is_all {
                unread.clear();
            }
        }
        Ok(false)
    }

    /// Meets the bare names with any domain, whether a record ties the two or not.
    fn add_spellings(&mut self, of: Collection, names: &[Name]) -> Result<(), PortError> {
        for name in names.iter().filter(|name| !name.is_qualified()) {
            let (field, spellings) = match name.kind {
                _ if self.ties.beside(name).is_empty() => continue,
                EntityKind::Host => (Common::Host, host_spellings(&name.key)),
                EntityKind::User => (Common::User, user_spellings(&name.key)),
                _ => continue,
            };
            let (values, _) = self.values(of, field, &spellings)?;
            values.iter().for_each(|value| self.ties.meet(&Name::new(name.kind, value)));
        }
        Ok(())
    }

    /// Takes in the record's ties, and gives the keys of its things that have one of these names.
    fn read(&mut self, hit: &Hit, names: &[Name]) -> BTreeSet<Untrusted> {
        let (record, mut keys) = (Searchable::from(hit), BTreeSet::new());
        let by = Witness::Record(record.identity().clone());
        for thing in things(record) {
            if thing.iter().any(|own| names.iter().any(|name| name.key == own.key)) {
                keys.extend(thing.iter().map(|name| name.key.clone()));
            }
            self.ties.add(thing, &by);
        }
        keys
    }

    fn list(&self, of: Collection, question: &Question, limit: usize) -> Result<Read, PortError> {
        let Records { store, cx, .. } = self.records;
        let page = store.list(cx, of, question, Paging::newest(limit))?;
        let is_all = page.total <= page.hits.len() as u64;
        Ok(Read { hits: page.hits.into_iter().map(|(hit, _)| hit).collect(), is_all })
    }

    /// The commonest values of a field, and whether those are all.
    fn values(
        &self,
        of: Collection,
        name: Common,
        question: &Question,
    ) -> Result<(Vec<Untrusted>, bool), PortError> {
        let Records { store, cx, .. } = self.records;
        let group_by = vec![FieldName::Common(name)];
        let count = Count { group_by, limit: VALUES, ..Count::default() };
        let counts = store.count(cx, of, question, &count)?;
        let is_all = counts.group_total <= VALUES as u64;
        Ok((counts.groups.into_iter().flat_map(|group| group.keys).collect(), is_all))
    }
}

struct Read {
    hits: Vec<Hit>,
    is_all: bool,
}
