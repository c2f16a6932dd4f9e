//! What an entity's newest alerts lead on to, for `investigate_entity`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::join::everyday_keys;
use crate::join::thing::{Thing, is_path_or_command};
use crate::port::{Condition, GroupKey, PortError, Question};
use crate::record::{Alert, Entity, EntityKind, Searchable, Severity};
use crate::text::Untrusted;
use crate::tool::Call;
use crate::view::GroupRow;

/// The keys of `linked` besides hosts, users and addresses.
const KINDS: [(&str, EntityKind); 8] = [
    ("hashes", EntityKind::Hash),
    ("urls", EntityKind::Url),
    ("domains", EntityKind::Domain),
    ("emails", EntityKind::Email),
    ("files", EntityKind::File),
    ("processes", EntityKind::Process),
    ("cloud_resources", EntityKind::CloudResource),
    ("others", EntityKind::Other),
];
/// How many entities are compared, and how many of one kind are shown.
const COMPARED: usize = 32;
const ROWS: usize = 3;
/// How many pages of other alerts they are looked for in, and of what size.
const PAGES: usize = 2;
const PAGE: usize = 100;

/// Of each further kind, those that other alerts have least. So `cmd.exe`, which all hosts have,
/// comes after a program that only this one ran.
pub(super) fn by_kind(
    newest: &[Alert],
    (question, total): (&Question, u64),
    thing: &Thing,
    call: &Call<'_>,
) -> Result<BTreeMap<&'static str, Vec<GroupRow>>, PortError> {
    let (mut all, everyday) = candidates(newest, thing);
    let elsewhere = elsewhere(all.iter().map(|(one, _)| one.key()).collect(), question, call)?;
    all.sort_by_cached_key(|(entity, _)| {
        let key = entity.key();
        (everyday.contains(&key), elsewhere.get(&key).copied())
    });
    let mut linked = BTreeMap::new();
    for (name, kind) in KINDS {
        let mut groups = Vec::new();
        for (entity, in_newest) in all.iter().filter(|(one, _)| one.kind == kind).take(ROWS) {
            let count = match total > newest.len() as u64 {
                true => call.total(&question.clone().and(Condition::Entity(entity.key()))),
                false => Ok(*in_newest),
            };
            if count != Err(PortError::Unsupported) {
                groups.push((GroupKey::Text(entity.value.clone()), count?));
            }
        }
        linked.extend((!groups.is_empty()).then(|| (name, GroupRow::all(&groups, call.text))));
    }
    Ok(linked)
}

/// How common each key is in alerts that are not the entity's: how early a page showed it, then how
/// often. A later page is of the keys that the commoner ones crowded out.
fn elsewhere(
    mut unseen: BTreeSet<Untrusted>,
    own: &Question,
    call: &Call<'_>,
) -> Result<HashMap<Untrusted, (usize, usize)>, PortError> {
    let mut seen = HashMap::new();
    for earliness in (0..PAGES).rev() {
        if unseen.is_empty() {
            break;
        }
        let any = unseen.iter().map(|key| Condition::Entity(key.clone()).into()).collect();
        let question = Question::Any(any).and(!own.clone());
        let read = || call.store.search_where(call.cx, &question, None, PAGE);
        let page = call.aside(read)?.unwrap_or_default();
        for entity in page.alerts.iter().flat_map(|(one, _)| Searchable::from(one).entities()) {
            if let Some(key) = unseen.get(&entity.key()) {
                seen.entry(key.clone()).or_insert((earliness, 0)).1 += 1;
            }
        }
        unseen.retain(|key| page.total > PAGE as u64 && !seen.contains_key(key));
    }
    Ok(seen)
}

/// One identifier of each thing, with how many of the alerts have it. The kinds take turns, and
/// within one the worst alerts go first. Beside them, the keys that are everyday ones.
fn candidates(alerts: &[Alert], thing: &Thing) -> (Vec<(Entity, u64)>, HashSet<Untrusted>) {
    let own: HashSet<_> = thing.names().map(|name| &name.key).collect();
    let (mut counts, mut all) = (HashMap::<_, u64>::new(), Vec::<(Severity, Entity)>::new());
    let mut everyday = HashSet::new();
    for alert in alerts {
        let entities = Searchable::from(alert).entities();
        everyday.extend(everyday_keys(alert.into(), &entities));
        for key in entities.iter().map(Entity::key).collect::<HashSet<_>>() {
            *counts.entry(key).or_default() += 1;
        }
        let mut things = HashSet::new();
        let is_first = |one: &Entity| one.thing.is_none_or(|it| things.insert((one.kind, it)));
        all.extend(entities.into_iter().filter(is_first).map(|entity| (alert.severity, entity)));
    }
    all.sort_by_cached_key(|(severity, one)| (everyday.contains(&one.key()), Reverse(*severity)));
    let (mut seen, mut places, mut ranked) =
        (HashSet::new(), HashMap::<_, usize>::new(), Vec::new());
    for (_, entity) in all {
        let key = entity.key();
        let is_wanted = KINDS.iter().any(|(_, kind)| *kind == entity.kind) && !own.contains(&key);
        if is_wanted && !is_path_or_command(&entity) && seen.insert(key.clone()) {
            let place = places.entry(entity.kind).or_default();
            ranked.push((*place, entity, counts.get(&key).copied().unwrap_or_default()));
            *place += 1;
        }
    }
    ranked.sort_by_key(|(place, ..)| *place);
    let ranked = ranked.into_iter().take(COMPARED).map(|(_, entity, count)| (entity, count));
    (ranked.collect(), everyday)
}

/// The hosts, users and addresses that the alerts name after their first, one name of each.
pub(super) fn further_names(alerts: &[Alert], thing: &Thing, rows: usize) -> Vec<Untrusted> {
    let mut seen: HashSet<_> = thing.names().map(|name| name.key.clone()).collect();
    let names = alerts.iter().flat_map(|one| one.other_hosts.iter().chain(&one.other_users));
    let addresses = alerts.iter().flat_map(|one| &one.other_ips).map(|ip| ip.to_string().into());
    let all = names.cloned().chain(addresses).chain(alerts.iter().flat_map(only_in_entities));
    all.filter(|name| seen.insert(Entity::key_of(name))).take(rows).collect()
}

/// Those that none of the alert's fields has, under any name.
fn only_in_entities(alert: &Alert) -> Vec<Untrusted> {
    let addresses = alert.addresses().map(|ip| ip.to_string().into());
    let in_fields: HashSet<_> =
        alert.hosts().chain(alert.users()).map(Entity::key_of).chain(addresses).collect();
    let mut entities = Searchable::from(alert).entities();
    entities.retain(|one| matches!(one.kind, EntityKind::Host | EntityKind::User | EntityKind::Ip));
    let known = entities.iter().filter(|one| in_fields.contains(&one.key()));
    let mut things: HashSet<_> = known.filter_map(|one| one.thing).collect();
    entities.retain(|one| {
        !in_fields.contains(&one.key()) && one.thing.is_none_or(|thing| things.insert(thing))
    });
    entities.into_iter().map(|entity| entity.value).collect()
}
