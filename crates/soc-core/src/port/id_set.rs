//! A large, fixed set of alerts.

use std::fmt;
use std::sync::{Arc, Weak};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::record::{Identity, Key};
use crate::text::Untrusted;

/// Alerts, each by the id that fits it alone. A clone is cheap, and is the same set to [`IdSet::handle`].
///
/// It serializes as the list of those ids.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct IdSet(Arc<Ids>);

#[derive(Default, PartialEq, Eq)]
struct Ids {
    /// Sorted. Of all the alerts.
    keys: Box<[Key]>,
    /// Sorted by key. Of those in a remote store.
    locators: Box<[(Key, Untrusted)]>,
}

/// Lets a store keep what it has worked out for a set, for as long as the set is in use.
#[derive(Debug)]
pub struct IdSetHandle(Weak<Ids>);

impl IdSetHandle {
    /// Whether it was taken from this set, or from a clone of it.
    pub fn is_of(&self, set: &IdSet) -> bool {
        std::ptr::eq(self.0.as_ptr(), Arc::as_ptr(&set.0))
    }

    /// Whether the set is still in use.
    pub fn is_live(&self) -> bool {
        self.0.strong_count() > 0
    }
}

impl IdSet {
    /// The set of these records.
    pub fn of<'i>(identities: impl IntoIterator<Item = &'i Identity>) -> Self {
        Self::of_ids(identities.into_iter().map(Identity::sole_id))
    }

    pub(crate) fn of_ids(ids: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let (mut keys, mut locators) = (Vec::new(), Vec::new());
        for id in ids {
            let id = id.as_ref();
            keys.push(Key::from_id(id).unwrap_or_else(|| {
                let key = Key::of([id]);
                locators.push((key, id.into()));
                key
            }));
        }
        Self::new(keys, locators)
    }

    /// Those of the sets' alerts that are kept.
    pub(crate) fn gathered<'s, T>(
        sets: impl Iterator<Item = (&'s Self, T)>,
        keeps: impl Fn(Key, &T) -> bool,
    ) -> Self {
        let (mut keys, mut locators) = (Vec::new(), Vec::new());
        for (set, about) in sets {
            keys.extend(set.keys().iter().filter(|key| keeps(**key, &about)));
            locators.extend(set.0.locators.iter().filter(|it| keeps(it.0, &about)).cloned());
        }
        Self::new(keys, locators)
    }

    fn new(mut keys: Vec<Key>, mut locators: Vec<(Key, Untrusted)>) -> Self {
        keys.sort_unstable();
        keys.dedup();
        locators.sort_unstable();
        locators.dedup();
        Self(Arc::new(Ids { keys: keys.into(), locators: locators.into() }))
    }

    /// Whether the alert with this key is in it.
    pub fn contains(&self, key: Key) -> bool {
        self.0.keys.binary_search(&key).is_ok()
    }

    /// The keys of all its alerts, in ascending order.
    pub fn keys(&self) -> &[Key] {
        &self.0.keys
    }

    /// The [locators](Identity::located) of those that are in a remote store.
    pub fn locators(&self) -> impl Iterator<Item = &Untrusted> {
        self.0.locators.iter().map(|(_, locator)| locator)
    }

    /// See [`IdSetHandle`].
    pub fn handle(&self) -> IdSetHandle {
        IdSetHandle(Arc::downgrade(&self.0))
    }

    pub(crate) fn len(&self) -> usize {
        self.0.keys.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.keys.is_empty()
    }
}

impl fmt::Debug for IdSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "IdSet({} alerts)", self.len())
    }
}

impl Serialize for IdSet {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Ids { keys, locators } = &*self.0;
        let local =
            keys.iter().filter(|key| locators.binary_search_by_key(*key, |it| it.0).is_err());
        let local = local.map(|key| Untrusted::from(key.to_id()));
        serializer.collect_seq(local.chain(self.locators().cloned()))
    }
}

impl<'de> Deserialize<'de> for IdSet {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::<String>::deserialize(deserializer).map(Self::of_ids)
    }
}
