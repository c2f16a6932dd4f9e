use std::collections::{BTreeMap, HashSet};

use ipnet::IpNet;
use schemars::JsonSchema;
use serde::Serialize;

use super::entity_events::EventSummary;
use super::namesakes::{Namesake, Role, role_and_namesakes};
use crate::answer::{Coverage, Notice, Shown, Sources, WarningCode, fit};
use crate::argument::{Name, Window, input};
use crate::guard::Refusal;
use crate::join::{Inventory, by_urgency, holds_alert, names_entity};
use crate::port::{Condition, Dimension, GroupKey, Grouping, Groups, PortError, Question, Summary};
use crate::record::{Alert, Collection, Incident, Indicator, RecordKind, Time};
use crate::text::Untrusted;
use crate::tool::{Call, OfEvents, Tool};
use crate::view::{AlertBrief, AssetView, GroupRow, IncidentBrief, IntelBrief, first};

const ROWS: usize = 10;
/// How many of its newest alerts are read for their further hosts, users and addresses.
const NEWEST: usize = 50;
/// How many of the entity's alerts that incidents list are read.
const LISTED_ALERTS: usize = 2_000;
const LINKED: [(&str, Dimension); 4] = [
    ("hosts", Dimension::Host),
    ("users", Dimension::User),
    ("src_ips", Dimension::SrcIp),
    ("dest_ips", Dimension::DestIp),
];

pub(super) struct InvestigateEntity;

input! {
    Subject {
        entity: Name = "A whole host name, user name or IP address.";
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
    kind: Option<Role>,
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
    const TITLE: &'static str = "Investigate a host, user or address";
    const DESCRIPTION: &'static str = "\
        Start here for one host, user or IP address; search_alerts lists all its alerts. Example: \
        {\"entity\":\"wks-104\",\"since\":\"7d\"}. Returns its alert_total, first and last seen, \
        top titles, linked hosts, users and addresses, recent alerts, events, intel, asset and incidents. \
        likely_same lists other spellings (short or full name, DOMAIN\\user) whose alerts are not \
        counted: investigate those too.";

    type Input = Input;
    type Answer = Answer;

    fn target(input: &Input) -> Option<Untrusted> {
        Some(input.subject.entity.text().clone())
    }

    fn run(&self, input: Input, call: &Call<'_>) -> Result<Answer, Refusal> {
        let (entity, text) = (input.subject.entity.text(), call.text);
        let window = Question::from(&input.window.resolve(call.cx.now())?);
        let indicator = Indicator::from(entity);
        let network = indicator.network().or(indicator.address().map(IpNet::from));

        let sources = call.sources()?;
        let has_alerts = sources.uses(RecordKind::Alerts);
        let assets = call.assets(&sources)?;
        let asset = Inventory::new(&assets).of_host(entity);
        let (role, namesakes) = match has_alerts {
            true => role_and_namesakes(entity, network.is_some(), &window, call)?,
            false => (network.map(|_| Role::Ip), Vec::new()),
        };
        let role = role.or(asset.map(|_| Role::Host));
        let question = match network {
            Some(network) => window.clone().and(Condition::Ip(network)),
            None => role.unwrap_or(Role::Host).named(entity, &window),
        };
        let own =
            [Dimension::Incident, Dimension::Severity, Dimension::Title, Dimension::Technique];
        let dimensions: Vec<_> = own.into_iter().chain(LINKED.map(|(_, by)| by)).collect();
        let (mut summary, mut newest) = (Summary::default(), Vec::new());
        if has_alerts {
            call.check_question(Collection::Alerts, &question, &sources)?;
            let grouping = Grouping::by(&dimensions, 1_000);
            summary = call.store.aggregate_where(call.cx, &question, &grouping)?;
            summary.span = call.activity(&question, summary.span)?;
            let page = call.store.search_where(call.cx, &question, None, NEWEST)?;
            newest.extend(page.alerts.into_iter().map(|(alert, _)| alert));
            if summary.span.count == 0 {
                call.explain_name(Collection::Alerts, &question, &sources)?;
            }
        }
        let events = || EventSummary::of(entity, role, &window, &question, call);
        let events = call.of_events(&sources, events)?;
        let of_events = events.as_ref().and_then(Option::as_ref);
        let role = role.or(of_events.and_then(|(role, _)| *role));
        let has_events = of_events.is_some_and(|(_, own)| own.count.span.count > 0);
        let verdict = call.verdicts(&sources, std::slice::from_ref(&indicator))?.pop();
        let mut groups = summary.groups.into_iter();
        let all = call.incidents(&sources)?;
        let named_by_alerts = groups.next().unwrap_or_default();
        let its_alerts = has_alerts.then_some(&question);
        let incidents = incidents_of(entity, its_alerts, &all, &named_by_alerts, &sources, call)?;
        if !has_alerts {
            sources.require_a_look()?;
        }
        let coverage = sources.coverage();

        let is_itself = |key: &GroupKey, by: Dimension| match (key, by, role) {
            (GroupKey::Address(address), ..) => Some(*address) == indicator.address(),
            (GroupKey::Text(name), Dimension::Host, Some(Role::Host))
            | (GroupKey::Text(name), Dimension::User, Some(Role::User)) => {
                name.folded() == entity.folded()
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
        let further = text.lines(&further_names(&newest, entity));
        let cases: Vec<_> =
            incidents.iter().take(ROWS).map(|one| IncidentBrief::of(one, text)).collect();
        let intel = verdict.filter(|one| {
            one.total > 0 || (role == Some(Role::Ip) && sources.uses(RecordKind::Intel))
        });
        let longest = lists
            .iter()
            .map(Vec::len)
            .chain([namesakes.len(), incidents.len(), further.len()])
            .max();

        Ok(fit(ROWS, |count| {
            let mut lists = lists.iter().map(|list| first(list, count));
            let mut next = || lists.next().unwrap_or_default();
            Answer {
                entity: text.asked(entity),
                kind: role,
                alert_total: summary.span.count,
                first_seen: summary.span.first,
                last_seen: summary.span.last,
                severities: next(),
                top_titles: next(),
                techniques: next(),
                linked: LINKED.iter().map(|(name, _)| (*name, next())).collect(),
                also_linked: first(&further, count),
                recent_alerts: first(&recent, count),
                likely_same: first(&namesakes, count),
                events: events.as_ref().map(|_| of_events.map(|(_, own)| own.with_rows(count))),
                intel: intel.as_ref().map(|one| IntelBrief::of_asked(one, text)),
                asset: asset.map(|one| AssetView::of(one, text)),
                incidents: first(&cases, count),
                incidents_total: incidents.len(),
                message: if has_events && summary.span.count == 0 {
                    Some(match has_alerts {
                        true => {
                            "No alert has it as its host, user or address, but events do. search_events lists them."
                        }
                        false => {
                            "No alerts are loaded, so alert_total is no finding. search_events lists its events."
                        }
                    })
                } else if !has_alerts && of_events.is_some() {
                    Some(
                        "No alerts are loaded, and no event has it as its host, user or address. search_events with query finds it in any field.",
                    )
                } else if !has_alerts {
                    Some(
                        "No alerts are loaded, so alert_total is no finding. Only assets, intel and incidents were searched, as far as coverage shows.",
                    )
                } else if summary.span.count == 0 {
                    Some(
                        "No alert has it as its host, user or address. search_alerts with query finds it in any field.",
                    )
                } else {
                    (longest > Some(count)).then_some("Lists show their top rows only. count_alerts and search_alerts give the rest.")
                },
                coverage: coverage.clone(),
                notice: Notice,
            }
        }))
    }
}

fn further_names(alerts: &[Alert], entity: &Untrusted) -> Vec<Untrusted> {
    let mut seen = HashSet::from([entity.folded()]);
    let names = alerts.iter().flat_map(|one| one.other_hosts.iter().chain(&one.other_users));
    let addresses = alerts.iter().flat_map(|one| &one.other_ips).map(|ip| ip.to_string().into());
    let all = names.cloned().chain(addresses);
    all.filter(|name: &Untrusted| seen.insert(name.folded())).take(ROWS + 1).collect()
}

/// The incidents that name the entity, list one of its alerts, or are named by one.
fn incidents_of<'i>(
    entity: &Untrusted,
    its_alerts: Option<&Question>,
    all: &'i [Incident],
    named_by_alerts: &Groups,
    sources: &Sources<'_>,
    call: &Call<'_>,
) -> Result<Vec<&'i Incident>, PortError> {
    let ids: Vec<_> = all.iter().flat_map(|incident| &incident.related_alerts).cloned().collect();
    let mut listed = Vec::new();
    if let Some(question) = its_alerts.filter(|_| !ids.is_empty()) {
        let question = question.clone().and(Condition::Id(ids));
        let page = call.store.search_where(call.cx, &question, None, LISTED_ALERTS)?;
        if page.total > LISTED_ALERTS as u64 {
            let message = format!(
                "Incidents were found from the newest {LISTED_ALERTS} of its listed alerts."
            );
            sources.warn(WarningCode::Partial, message);
        }
        listed = page.alerts;
    }
    let named: HashSet<_> = named_by_alerts.largest.iter().map(|(key, _)| key).collect();
    let involves = |incident: &&Incident| {
        names_entity(incident, entity)
            || named.contains(&GroupKey::Text(incident.identity.id().clone()))
            || listed.iter().any(|(alert, _)| holds_alert(incident, alert))
    };
    let mut incidents: Vec<_> = all.iter().filter(involves).collect();
    incidents.sort_by(by_urgency);
    Ok(incidents)
}
