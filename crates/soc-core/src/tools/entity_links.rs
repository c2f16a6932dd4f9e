//! What an entity's newest alerts lead on to, for `investigate_entity`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::entity_kind::Asked;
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
/// How many entities are counted, and how many of one kind are shown.
const COUNTED: usize = 24;
const ROWS: usize = 3;

/// Of each further kind, those with the greatest share of their alerts among the entity's own. So
/// `cmd.exe`, which all hosts have, comes after a program that only this one ran.
pub(super) fn by_kind(
    newest: &[Alert],
    (question, total): (&Question, u64),
    asked: &Asked<'_>,
    thing: &Thing,
    call: &Call<'_>,
) -> Result<BTreeMap<&'static str, Vec<GroupRow>>, PortError> {
    let mut counted = Vec::new();
    for (entity, in_newest) in candidates(newest, thing) {
        let has_it = Question::from(Condition::Entity(entity.key()));
        let count =
            |question: &Question| call.aside(|| call.total(&question.clone().and(has_it.clone())));
        let own = if total > newest.len() as u64 { count(question)? } else { Some(in_newest) };
        let all = if asked.knows_entities { count(&Question::default())? } else { None };
        let share = own.zip(all).and_then(|(own, all)| (own * 100).checked_div(all));
        counted.extend(own.map(|own| (Reverse(share), entity, own)));
    }
    counted.sort_by_key(|(share, ..)| *share);
    let rows = |(name, kind)| {
        let own = counted.iter().filter(|(_, entity, _)| entity.kind == kind).take(ROWS);
        let groups = own.map(|(_, entity, count)| (GroupKey::Text(entity.value.clone()), *count));
        let rows = GroupRow::all(&Vec::from_iter(groups), call.text);
        (!rows.is_empty()).then_some((name, rows))
    };
    Ok(KINDS.into_iter().filter_map(rows).collect())
}

/// One identifier of each thing, with how many of the alerts have it. The kinds take turns, and
/// within one the worst alerts go first.
fn candidates(alerts: &[Alert], thing: &Thing) -> Vec<(Entity, u64)> {
    let own: HashSet<_> = thing.names().map(|name| &name.key).collect();
    let (mut counts, mut all) = (HashMap::<_, u64>::new(), Vec::<(Severity, Entity)>::new());
    for alert in alerts {
        let entities = Searchable::from(alert).entities();
        for key in entities.iter().map(Entity::key).collect::<HashSet<_>>() {
            *counts.entry(key).or_default() += 1;
        }
        let mut things = HashSet::new();
        let is_first = |one: &Entity| one.thing.is_none_or(|it| things.insert((one.kind, it)));
        all.extend(entities.into_iter().filter(is_first).map(|entity| (alert.severity, entity)));
    }
    all.sort_by_key(|(severity, _)| Reverse(*severity));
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
    ranked.into_iter().take(COUNTED).map(|(_, entity, count)| (entity, count)).collect()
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
