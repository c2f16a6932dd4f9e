use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::entity_aliases::Names;
use super::entity_events::EventSummary;
use super::entity_incidents::incidents_of;
use super::entity_kind::Asked;
use super::entity_links::{by_kind, further_names};
use super::entity_records::Counted;
use super::namesakes::{Namesake, Role, namesakes};
use crate::answer::{Coverage, Notice, Shown, Sources, fit};
use crate::argument::{EntityName, Window, input};
use crate::guard::Refusal;
use crate::join::thing::{Name, Records, Thing};
use crate::join::{AssetMatch, Inventory, asset_named};
use crate::port::{Dimension, GroupKey, Grouping, Groups, PortError, Question, Summary};
use crate::record::{Asset, Collection, EntityKind, Indicator, RecordKind, Time};
use crate::text::Untrusted;
use crate::tool::{Call, Group, OfEvents, Tool};
use crate::view::{AlertBrief, AssetView, GroupRow, IncidentBrief, IntelBrief, first};

const ROWS: usize = 10;
/// How many of its newest alerts are read for what else they name.
const NEWEST: usize = 50;
const LINKED: [(&str, Dimension); 4] = [
    ("hosts", Dimension::Host),
    ("users", Dimension::User),
    ("src_ips", Dimension::SrcIp),
    ("dest_ips", Dimension::DestIp),
];

pub(super) struct InvestigateEntity;

input! {
    Subject {
        entity: EntityName = "A whole name, id, IP address or other value.";
    }
}

input! {
    Input {
        ..subject: Subject;
        ..window: Window;
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Answer {
    entity: Shown,
    /// Null for a name that no alert, asset or event has.
    kind: Option<EntityKind>,
    #[serde(flatten)]
    names: Names,
    alert_total: u64,
    first_seen: Option<Time>,
    last_seen: Option<Time>,
    severities: Vec<GroupRow>,
    top_titles: Vec<GroupRow>,
    techniques: Vec<GroupRow>,
    linked: BTreeMap<&'static str, Vec<GroupRow>>,
    /// What its newest alerts name after their first host, user and addresses, which `linked` counts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    also_linked: Vec<Shown>,
    recent_alerts: Vec<AlertBrief>,
    likely_same: Vec<Namesake>,
    #[serde(skip_serializing_if = "Option::is_none")]
    events: OfEvents<EventSummary>,
    intel: Option<IntelBrief>,
    asset: Option<AssetView>,
    incidents: Vec<IncidentBrief>,
    incidents_total: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<&'static str>,
    coverage: Coverage,
    notice: Notice,
}

impl Tool for InvestigateEntity {
    const NAME: &'static str = "investigate_entity";
    const TITLE: &'static str = "Investigate a host, user, address or other entity";
    const GROUPS: &'static [Group] = &[Group::Alerts, Group::Events, Group::Small];
    const DESCRIPTION: &'static str = "\
        Start here for one host, user, IP, domain, URL, hash, file, mailbox or id; search_alerts \
        lists its alerts. Example: {\"entity\":\"wks-104\",\"since\":\"7d\"}. Returns alert_total, \
        first and last seen, top titles, linked entities, recent alerts, events, intel, asset and \
        incidents, for all its aliases. likely_same lists spellings that are not counted: \
        investigate those too.";

    type Input = Input;
    type Answer = Answer;

    fn target(input: &Input) -> Option<Untrusted> {
        Some(input.subject.entity.text().clone())
    }

    fn run(&self, input: Input, call: &Call<'_>) -> Result<Answer, Refusal> {
        let (entity, text) = (input.subject.entity.text(), call.text);
        let window = Question::from(&input.window.resolve(call.cx.now())?);
        let sources = call.sources()?;
        let asked = Asked::new(entity, &window, &sources, call)?;
        let (has_alerts, assets) = (asked.has_alerts(), call.assets(&sources)?);
        let name = asked.name(&assets, call)?;
        let kind = name.as_ref().map(|name| name.kind);
        let name = name.unwrap_or_else(|| Name::new(EntityKind::Host, entity));
        let (store, cx, collections) = (call.store, call.cx, asked.collections.as_slice());
        let thing = match kind.is_some() && asked.knows_entities {
            true => Thing::named(name, Records { store, cx, collections, assets: &assets })?,
            false => Thing::alone(name),
        };
        let counted = Counted::of(&asked, &thing, call)?;
        let (question, role) = (&counted.alerts, kind.and_then(Role::of));

        let own =
            [Dimension::Incident, Dimension::Severity, Dimension::Title, Dimension::Technique];
        let dimensions: Vec<_> = own.into_iter().chain(LINKED.map(|(_, by)| by)).collect();
        let (mut summary, mut newest, mut likely_same) =
            (Summary::default(), Vec::new(), Vec::new());
        if has_alerts {
            call.check_question(Collection::Alerts, question, &sources)?;
            summary = store.aggregate_where(cx, question, &Grouping::by(&dimensions, 1_000))?;
            summary.span = call.activity(question, summary.span)?;
            let page = store.search_where(cx, question, None, NEWEST)?;
            newest.extend(page.alerts.into_iter().map(|(alert, _)| alert));
            if counted.as_filter.is_some() || kind == Some(EntityKind::Email) {
                likely_same = namesakes(&thing, role, &window, call)?;
            }
        }
        let span = summary.span;
        counted.explain(&asked, span.count, &sources, call)?;
        let roles = match (role, kind) {
            (Some(role), _) if span.count > 0 => vec![role],
            (Some(role), _) => vec![role, role.other()],
            (None, None) => vec![Role::Host, Role::User],
            (None, Some(_)) => Vec::new(),
        };
        let events = || EventSummary::of(&thing, &counted.events, &roles, &window, call);
        let events = call.of_events(&sources, events)?;
        let of_events = events.as_ref().and_then(Option::as_ref);
        let names = Names::of(&asked, &thing, &counted, &sources, call)?;
        let others = by_kind(&newest, (question, span.count), &thing, call)?;
        let intel = intel_of(&asked, &thing, &sources, call)?;
        let asset = asset_of(&thing, &assets).map(|one| AssetView::of(one, text));
        let mut groups = summary.groups.into_iter();
        let all = call.incidents(&sources)?;
        let named_by_alerts = groups.next().unwrap_or_default();
        let its_alerts = has_alerts.then_some(question);
        let incidents = incidents_of(&thing, its_alerts, &all, &named_by_alerts, &sources, call)?;
        if !has_alerts {
            sources.require_a_look()?;
        }
        let coverage = sources.coverage();

        let is_itself = |key: &GroupKey, by: Dimension| match (key, by, thing.asked.kind) {
            (GroupKey::Address(address), ..) => Some(*address) == asked.indicator.address(),
            (GroupKey::Text(name), Dimension::Host, own) => {
                own != EntityKind::User && thing.has(name)
            }
            (GroupKey::Text(name), Dimension::User, own) => {
                own != EntityKind::Host && thing.has(name)
            }
            _ => false,
        };
        let rows = |(mut groups, by): (Groups, &Dimension)| {
            groups.largest.retain(|(key, _)| !is_itself(key, *by));
            GroupRow::all(&first(&groups.largest, ROWS + 1), text)
        };
        let lists: Vec<_> = groups.zip(dimensions.iter().skip(1)).map(rows).collect();
        let recent: Vec<_> =
            newest.iter().take(ROWS / 2).map(|alert| AlertBrief::of(alert, text)).collect();
        let further = text.lines(&further_names(&newest, &thing, ROWS + 1));
        let cases: Vec<_> =
            incidents.iter().take(ROWS).map(|one| IncidentBrief::of(one, text)).collect();
        let lengths = [likely_same.len(), incidents.len(), further.len(), names.longest()];
        let longest = lists.iter().map(Vec::len).chain(lengths).max();
        let event_total = of_events.map(|own| own.count.span.count);
        let nothing = (span.count == 0).then(|| why_no_alerts(has_alerts, event_total));

        Ok(fit(ROWS, |count| {
            let mut lists = lists.iter().map(|list| first(list, count));
            let mut next = || lists.next().unwrap_or_default();
            let others = others.iter().map(|(name, rows)| (*name, first(rows, count)));
            Answer {
                entity: text.asked(entity),
                kind,
                names: names.with_rows(count),
                alert_total: span.count,
                first_seen: span.first,
                last_seen: span.last,
                severities: next(),
                top_titles: next(),
                techniques: next(),
                linked: LINKED.iter().map(|(name, _)| (*name, next())).chain(others).collect(),
                also_linked: first(&further, count),
                recent_alerts: first(&recent, count),
                likely_same: first(&likely_same, count),
                events: events.as_ref().map(|_| of_events.map(|own| own.with_rows(count))),
                intel: intel.clone(),
                asset: asset.clone(),
                incidents: first(&cases, count),
                incidents_total: incidents.len(),
                message: nothing.or((longest > Some(count)).then_some(
                    "Lists show their top rows only. count_alerts and search_alerts give the rest.",
                )),
                coverage: coverage.clone(),
                notice: Notice,
            }
        }))
    }
}

fn why_no_alerts(has_alerts: bool, event_total: Option<u64>) -> &'static str {
    match (has_alerts, event_total) {
        (true, Some(1..)) => {
            "No alert has it as an entity, but events do. search_events lists them."
        }
        (true, _) => {
            "No alert has it as an entity. search_alerts with query finds it in any field."
        }
        (false, Some(1..)) => {
            "No alerts are loaded, so alert_total is no finding. search_events lists its events."
        }
        (false, Some(0)) => {
            "No alerts are loaded, and no event has it as an entity. search_events with query finds it in any field."
        }
        (false, None) => {
            "No alerts are loaded, so alert_total is no finding. Only assets, intel and incidents were searched, as far as coverage shows."
        }
    }
}

/// The worst verdict on any of its names: a feed may list another hash of the same file.
fn intel_of(
    asked: &Asked<'_>,
    thing: &Thing,
    sources: &Sources<'_>,
    call: &Call<'_>,
) -> Result<Option<IntelBrief>, PortError> {
    use EntityKind::{Domain, Hash, Ip, Url};
    let aliases = thing.aliases.iter().map(|alias| Indicator::from(&alias.name.value));
    let all = Vec::from_iter(std::iter::once(asked.indicator.clone()).chain(aliases));
    let verdicts = call.verdicts(sources, &all)?;
    let listed = verdicts.iter().rev().filter(|one| one.total > 0);
    let is_indicator = matches!(thing.asked.kind, Ip | Domain | Url | Hash);
    let unlisted = verdicts.first().filter(|_| is_indicator && sources.uses(RecordKind::Intel));
    Ok(listed.max_by_key(|one| one.classification()).or(unlisted).map(|one| {
        let brief =
            if one.indicator == asked.indicator { IntelBrief::of_asked } else { IntelBrief::of };
        brief(one, call.text)
    }))
}

fn asset_of<'a>(thing: &Thing, assets: &'a [Asset]) -> Option<AssetMatch<'a>> {
    let hosts = thing.names().filter(|name| name.kind == EntityKind::Host);
    let by_spelling = || {
        let inventory = Inventory::new(assets);
        let is_named = matches!(thing.asked.kind, EntityKind::User | EntityKind::Ip);
        let mut names = is_named.then_some(&thing.asked).into_iter().chain(hosts.clone());
        names.find_map(|name| inventory.of_host(&name.value))
    };
    asset_named(assets, &Vec::from_iter(hosts.clone().map(|name| &name.key))).or_else(by_spelling)
}
