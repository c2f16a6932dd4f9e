//! Which of a record's entities say nothing by being shared, however few alerts are loaded.

use std::collections::{HashMap, HashSet};

use crate::indicator::is_private;
use crate::record::names::{is_built_in_account, is_everywhere, is_usual_command};
use crate::record::{Common, Entity, EntityKind, FieldName, Indicator, Searchable};
use crate::text::Untrusted;
use crate::text::path::file_name;

/// Without its domain, such a name is another account's in each.
const GENERIC_ACCOUNTS: [&str; 4] = ["admin", "administrator", "guest", "user"];

/// Microsoft's alerts name these as the application of whatever a user does in them.
const SERVICES: [&str; 7] = [
    "office 365",
    "microsoft 365",
    "microsoft azure",
    "microsoft exchange online",
    "microsoft onedrive for business",
    "microsoft sharepoint online",
    "microsoft teams",
];

/// The keys of those of its entities that every network has, and of their further identifiers.
pub(crate) fn everyday_keys(record: Searchable<'_>, entities: &[Entity]) -> HashSet<Untrusted> {
    let mut keys = HashSet::from_iter(resolver_of(record));
    let mut things = HashMap::<_, Vec<_>>::new();
    for entity in entities {
        let (kind, key) = (entity.kind, entity.key());
        if is_everywhere(kind, &key)
            || (kind == EntityKind::User && GENERIC_ACCOUNTS.contains(&key.raw()))
            || (kind == EntityKind::Process && is_usual_command(key.raw()))
        {
            keys.insert(key.clone());
        }
        if let Some(thing) = entity.thing {
            things.entry(thing).or_default().push((kind, key));
        }
    }
    for thing in things.into_values().chain(started_program(record)) {
        // guard: system_programs_hashes_rank_last
        if is_system_file(&thing) || thing.iter().any(is_built_in) {
            keys.extend(thing.into_iter().map(|(_, key)| key));
        }
    }
    keys
}

type Identifier = (EntityKind, Untrusted);

/// A system program in its own folder, under no other name: a renamed copy is worth following.
fn is_system_file(thing: &[Identifier]) -> bool {
    let names = || thing.iter().filter(|(kind, _)| kind.has_paths());
    names().any(|(_, key)| file_name(key.raw()) != key.raw())
        && names().all(|(kind, key)| is_everywhere(*kind, key))
}

fn is_built_in((kind, key): &Identifier) -> bool {
    match kind {
        EntityKind::User => is_built_in_account(key.raw()),
        EntityKind::Other => SERVICES.contains(&key.raw()),
        _ => false,
    }
}

fn first(record: Searchable<'_>, name: Common) -> Option<Untrusted> {
    record.values(&FieldName::Common(name)).into_iter().next()
}

/// The hashes in the record of a process's start are its program's.
fn started_program(record: Searchable<'_>) -> Option<Vec<Identifier>> {
    first(record, Common::EventClass).filter(|class| class.raw() == "process_start")?;
    let program = (EntityKind::Process, Entity::key_of(&first(record, Common::Process)?));
    let hashes = record.values(&FieldName::Common(Common::Hash));
    let hashes = hashes.iter().map(|hash| (EntityKind::Hash, Entity::key_of(hash)));
    Some(hashes.chain([program]).collect())
}

/// The network's own DNS server, where the record is of a query to it or of its answer.
fn resolver_of(record: Searchable<'_>) -> Option<Untrusted> {
    let ends = [(Common::DestIp, Common::DestPort), (Common::SrcIp, Common::SrcPort)];
    let is_dns = |port| first(record, port).is_some_and(|port| port.raw() == "53");
    let (server, _) = ends.into_iter().find(|(_, port)| is_dns(*port))?;
    let address = Indicator::from(&first(record, server)?).address()?;
    is_private(address).then(|| address.to_string().into())
}
