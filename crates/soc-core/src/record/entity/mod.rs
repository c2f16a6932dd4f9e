//! The things that alerts and events name, by which one leads to another.

mod command;
mod everyday;
mod list;
mod scope;

/// What a name alone says of the thing that has it.
pub(crate) mod names {
    pub(crate) use super::everyday::{is_built_in_account, is_everywhere, is_usual_command};
    pub(crate) use super::scope::{Scope, account, is_guid, is_id, is_sid, unbraced};
}

use std::borrow::Cow;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use self::list::Entities;
use super::{Alert, Common, EntityKind, EntityRole, Indicator, IndicatorKind, Searchable};
use crate::text::path::file_name;
use crate::text::{Untrusted, fold};

/// The common names whose values are entities.
pub(crate) const ENTITY_NAMES: [(Common, EntityKind, EntityRole); 15] = [
    (Common::Host, EntityKind::Host, EntityRole::Related),
    (Common::HostAlias, EntityKind::Host, EntityRole::Related),
    (Common::User, EntityKind::User, EntityRole::Related),
    (Common::UserAlias, EntityKind::User, EntityRole::Related),
    (Common::SrcIp, EntityKind::Ip, EntityRole::Source),
    (Common::DestIp, EntityKind::Ip, EntityRole::Destination),
    (Common::Process, EntityKind::Process, EntityRole::Actor),
    (Common::ParentProcess, EntityKind::Process, EntityRole::Parent),
    (Common::File, EntityKind::File, EntityRole::Target),
    (Common::Hash, EntityKind::Hash, EntityRole::Related),
    (Common::Domain, EntityKind::Domain, EntityRole::Destination),
    (Common::Url, EntityKind::Url, EntityRole::Destination),
    (Common::MailAddress, EntityKind::Email, EntityRole::Related),
    (Common::CloudResource, EntityKind::CloudResource, EntityRole::Target),
    (Common::OtherId, EntityKind::Other, EntityRole::Related),
];

/// One identifier of something that a record names. A thing with a name and a SID gives two.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Entity {
    /// What sort of thing it is.
    pub kind: EntityKind,
    /// The identifier, as the record writes it.
    pub value: Untrusted,
    /// What the thing has to do with the record.
    pub role: EntityRole,
    /// The record says that those of its entities which have the same number here are one thing.
    pub thing: Option<u32>,
}

impl Entity {
    /// An entity of which the record gives no other identifier.
    pub fn new(kind: EntityKind, value: &str, role: EntityRole) -> Self {
        Self { kind, value: value.into(), role, thing: None }
    }

    /// The form in which two spellings of its value are equal.
    pub fn key(&self) -> Untrusted {
        Self::key_of(&self.value)
    }

    /// The same for any identifier: an address in its shortest form, and other text folded. If all
    /// its backslashes are doubled, as Wazuh writes them, they become single.
    pub fn key_of(value: &Untrusted) -> Untrusted {
        key(value.raw()).as_ref().into()
    }
}

fn key(value: &str) -> Cow<'_, str> {
    // An IPv4 address has one spelling.
    match value.contains(':').then(|| value.parse::<IpAddr>()) {
        Some(Ok(address)) => address.to_canonical().to_string().into(),
        _ if is_doubled(value) => fold(value).replace(r"\\", r"\").into(),
        _ => fold(value),
    }
}

/// `\\server` has its one pair by right.
fn is_doubled(value: &str) -> bool {
    value.contains('\\')
        && value.trim_start_matches('\\').contains(r"\\")
        && !value.split(r"\\").any(|part| part.contains('\\'))
}

impl EntityKind {
    /// Whether its values may be paths, whose last part names the thing too.
    pub(crate) fn has_paths(self) -> bool {
        matches!(self, Self::Process | Self::File)
    }
}

impl Searchable<'_> {
    /// What it names, each identifier of a kind once: an alert's own
    /// [`entities`](Alert::entities), the values of the common names that identify something, and
    /// last an alert's indicators and what its command lines name.
    pub fn entities(self) -> Vec<Entity> {
        let indicators = match self {
            Self::Alert(alert) => alert.indicators(),
            Self::Event(_) => Vec::new(),
        };
        let mut all = Entities::default();
        self.for_each_named(&indicators, |Named { kind, value, role, thing }| {
            all.add(Entity { thing, ..Entity::new(kind, value, role) });
        });
        all.finish()
    }

    /// The same with their repeats. `indicators` are those of an alert.
    fn for_each_named(self, indicators: &[Indicator], mut found: impl FnMut(Named<'_>)) {
        let (alert, common) = match self {
            Self::Alert(alert) => (Some(alert), &alert.common),
            Self::Event(event) => (None, &event.common),
        };
        // Before a path comes the name at its end.
        let mut add = |one: Named<'_>| {
            if is_path(one.kind, one.value) {
                found(Named { value: file_name(one.value), ..one });
            }
            found(one);
        };
        let own = alert.map_or(&[][..], |alert| &alert.entities);
        for Entity { kind, value, role, thing } in own {
            add(Named { kind: *kind, value: value.raw(), role: *role, thing: *thing });
        }
        let things = own.iter().filter_map(|one| one.thing).max().unwrap_or(0);
        let [host, user] = [(Common::HostAlias, 1), (Common::UserAlias, 2)]
            .map(|(name, more)| common.raw_of(name).next().map(|_| things.saturating_add(more)));
        for (name, kind, role) in ENTITY_NAMES {
            let mut is_first = true;
            self.for_each_common_of(name, &mut |value| {
                let thing = match (name, std::mem::take(&mut is_first)) {
                    (Common::Host, true) | (Common::HostAlias, _) => host,
                    (Common::User, true) | (Common::UserAlias, _) => user,
                    _ => None,
                };
                // An alert's process may be a command line.
                let is_command = kind == EntityKind::Process && alert.is_some();
                if let Some(value) = if is_command { command::program(value) } else { Some(value) }
                {
                    add(Named { kind, value, role, thing });
                }
            });
        }
        indicators.iter().filter_map(of_indicator).for_each(&mut add);
        let lines = alert.map(command_lines).unwrap_or_default();
        for name in lines.iter().flat_map(|(line, _)| command::file_names(line)) {
            add(Named::alone(EntityKind::File, name, EntityRole::Related));
        }
        for (line, role) in lines.into_iter().filter(|(line, _)| command::is_identifier(line)) {
            found(Named::alone(EntityKind::Process, line.trim(), role));
        }
    }
}

impl Alert {
    /// What an index finds it by, with repeats: the [keys](Entity::key) of its
    /// [entities](Searchable::entities), and those of its [mentions](Searchable::mentions) that need
    /// not stand in a [searched](Searchable::for_each_searched) value.
    pub fn for_each_key(&self, mut entity: impl FnMut(&str), mention: impl FnMut(&str)) {
        let indicators = self.indicators();
        indicators.iter().flat_map(Indicator::own_and_host_keys).for_each(mention);
        Searchable::from(self).for_each_named(&indicators, |one| {
            if !one.value.is_empty() {
                entity(&key(one.value));
            }
        });
    }
}

/// An [`Entity`], borrowed.
#[derive(Clone, Copy)]
struct Named<'n> {
    kind: EntityKind,
    value: &'n str,
    role: EntityRole,
    thing: Option<u32>,
}

impl<'n> Named<'n> {
    fn alone(kind: EntityKind, value: &'n str, role: EntityRole) -> Self {
        Self { kind, value, role, thing: None }
    }
}

fn is_path(kind: EntityKind, text: &str) -> bool {
    kind.has_paths() && file_name(text).len() < text.len()
}

fn command_lines(alert: &Alert) -> Vec<(&str, EntityRole)> {
    let own = alert.process.iter().map(Untrusted::raw);
    let own = own.chain(alert.common.raw_of(Common::CommandLine)).map(|it| (it, EntityRole::Actor));
    let parents = alert.common.raw_of(Common::ParentCommandLine).map(|it| (it, EntityRole::Parent));
    let mut lines = Vec::from_iter(own.chain(parents));
    lines.dedup();
    lines
}

fn of_indicator(indicator: &Indicator) -> Option<Named<'_>> {
    let kind = match indicator.kind() {
        IndicatorKind::Ip => EntityKind::Ip,
        IndicatorKind::Domain => EntityKind::Domain,
        IndicatorKind::Url => EntityKind::Url,
        IndicatorKind::Email => EntityKind::Email,
        IndicatorKind::Hash => EntityKind::Hash,
        IndicatorKind::Cidr | IndicatorKind::Other => return None,
    };
    Some(Named::alone(kind, indicator.text().raw(), EntityRole::Related))
}
