//! One name of a thing, and how far it can be trusted to stand for that thing alone.

use std::collections::HashSet;

use crate::join::{likely_same_host, likely_same_user, short_name};
use crate::record::names::{Scope, account, is_guid, is_id, is_sid, unbraced};
use crate::record::{Entity, EntityKind, Indicator, IndicatorKind};
use crate::text::{Untrusted, refang};

/// An identifier of which a thing has only one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sole {
    Sid,
    DirectoryId,
    NetbiosDomain,
    /// By its length.
    Hash(usize),
}

#[derive(Clone, Debug)]
pub(crate) struct Name {
    pub(crate) kind: EntityKind,
    pub(crate) value: Untrusted,
    pub(crate) key: Untrusted,
    pub(super) scope: Scope,
}

/// What equal names share. A bare name is another one for each kind, as a user and a host may have it.
pub(super) type NameId = (Untrusted, Option<EntityKind>);

impl Name {
    pub(crate) fn new(kind: EntityKind, value: &Untrusted) -> Self {
        let key = Entity::key_of(value);
        Self { kind, value: value.clone(), scope: Scope::of(kind, key.raw()), key }
    }

    pub(super) fn id(&self) -> NameId {
        (self.key.clone(), (!self.is_qualified()).then_some(self.kind))
    }

    pub(crate) fn is_qualified(&self) -> bool {
        self.scope == Scope::Qualified
    }

    pub(super) fn sole(&self) -> Option<(Sole, &str)> {
        let key = self.key.raw();
        match self.kind {
            _ if !self.is_qualified() => None,
            _ if is_sid(key) => Some((Sole::Sid, key)),
            EntityKind::Hash => Some((Sole::Hash(key.len()), key)),
            // A host has a GUID from each product that manages it.
            EntityKind::User if is_guid(key) => Some((Sole::DirectoryId, unbraced(key))),
            EntityKind::User => {
                let domain = key.split_once('\\').filter(|(domain, _)| !domain.contains('.'));
                domain.map(|(domain, _)| (Sole::NetbiosDomain, domain))
            }
            _ => None,
        }
    }

    /// Whether it is the bare name with a domain.
    pub(super) fn qualifies(&self, bare: &Self) -> bool {
        self.is_qualified() && self.kind == bare.kind && self.short() == bare.short()
    }

    fn short(&self) -> Option<Untrusted> {
        match self.kind {
            EntityKind::User => Some(account(self.key.raw()).into()),
            _ => short_name(&self.key).map(|(short, _)| short),
        }
    }

    /// Whether their spellings allow the two to be one thing.
    pub(super) fn may_be(&self, other: &Self) -> bool {
        let is_user = self.kind == EntityKind::User;
        let likely_same = if is_user { likely_same_user } else { likely_same_host };
        self.key == other.key || likely_same(&self.key, &other.key)
    }

    /// Whether it is made for programs rather than people.
    pub(crate) fn is_id(&self) -> bool {
        is_sid(self.key.raw()) || is_id(self.key.raw())
    }
}

/// As records may write it: as typed, without defanging, and as an indicator.
pub(crate) fn spellings(typed: &Untrusted) -> Vec<Untrusted> {
    let indicator = Indicator::from(typed);
    let mut all = match indicator.kind() {
        IndicatorKind::Other => vec![typed.clone()],
        _ => vec![typed.clone(), refang(typed.raw()).as_ref().into(), indicator.text().clone()],
    };
    let mut seen = HashSet::new();
    all.retain(|name| seen.insert(Entity::key_of(name)));
    all
}

/// Whether the record has a shorter entity for the same file or process: its name.
pub(crate) fn is_path_or_command(entity: &Entity) -> bool {
    let marks: &[_] = match entity.kind {
        EntityKind::Process => &['\\', '/', ' ', '"'],
        EntityKind::File => &['\\', '/'],
        _ => &[],
    };
    entity.value.raw().contains(marks)
}
