//! What `get_alert` says besides the alert or event itself.

use schemars::JsonSchema;
use serde::Serialize;

use super::nearby::Nearby;
use crate::answer::{Sources, WarningCode, fit_within};
use crate::indicator::{self, distinct};
use crate::join::{Inventory, by_urgency, holds_alert};
use crate::port::{Condition, Dimension, Grouping, PortError, Span};
use crate::record::{Alert, Common, FieldName, Indicator, Searchable};
use crate::text::Untrusted;
use crate::tool::{Call, OfEvents};
use crate::view::{AssetView, IncidentBrief, IntelBrief, first};

/// How long each list may be.
const ROWS: usize = 10;
const MOST_LOOKED_UP: usize = 5_000;

#[derive(Clone, Serialize, JsonSchema)]
pub(super) struct Surroundings {
    intel: Vec<Listed>,
    intel_total: usize,
    asset: Option<AssetView>,
    incidents: Vec<IncidentBrief>,
    incidents_total: usize,
    /// How often alerts with this title occur.
    rule: Option<Rule>,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Listed {
    #[serde(flatten)]
    verdict: IntelBrief,
    #[serde(skip_serializing_if = "Option::is_none")]
    event_sightings: OfEvents<Span>,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Rule {
    #[serde(flatten)]
    span: Span,
    hosts: usize,
}

impl Surroundings {
    /// As much as fits in `bytes`, with the records nearby.
    pub(super) fn of(
        record: Searchable<'_>,
        bytes: usize,
        sources: &Sources<'_>,
        call: &Call<'_>,
    ) -> Result<(Self, Vec<Nearby>), PortError> {
        let text = call.text;
        let stand_in;
        let alert = match record {
            Searchable::Alert(alert) => alert,
            Searchable::Event(_) => {
                stand_in = with_subjects_of(record);
                &stand_in
            }
        };
        let own = alert.indicators();
        let mut verdicts =
            call.verdicts_worst_first(sources, &with_mentioned(&own, record, sources))?;
        verdicts.retain(|one| one.is_bad() || (one.total > 0 && own.contains(&one.indicator)));
        let shown = Vec::from_iter(verdicts.iter().take(ROWS).map(|one| one.indicator.clone()));
        let intel = verdicts.iter().zip(call.event_sightings(sources, &shown)?);
        let intel = Vec::from_iter(intel.map(|(verdict, event_sightings)| Listed {
            verdict: IntelBrief::of(verdict, text),
            event_sightings,
        }));
        let assets = call.assets(sources)?;
        let asset = Inventory::new(&assets).of_alert(alert).map(|one| AssetView::of(one, text));
        let all = call.incidents(sources)?;
        let mut own: Vec<_> = all.iter().filter(|incident| holds_alert(incident, alert)).collect();
        own.sort_by(by_urgency);
        let incidents: Vec<_> =
            own.iter().take(ROWS).map(|one| IncidentBrief::of(one, text)).collect();
        let nearby =
            Nearby::all(alert, matches!(record, Searchable::Alert(_)), ROWS, sources, call)?;
        let rule = alert.title.as_ref().map(|title| rule(title, call)).transpose()?;

        Ok(fit_within(bytes, 0..=ROWS, |rows| {
            let own = Self {
                intel: first(&intel, rows),
                intel_total: verdicts.len(),
                asset: asset.clone(),
                incidents: first(&incidents, rows),
                incidents_total: own.len(),
                rule: rule.clone(),
            };
            (own, nearby.iter().map(|one| one.with_rows(rows)).collect())
        }))
    }
}

/// An alert with an event's ids, time, hosts, users and addresses, which is what joins go by.
pub(super) fn with_subjects_of(event: Searchable<'_>) -> Alert {
    let values = |name| event.values(&FieldName::Common(name)).into_iter();
    let address = |name| values(name).find_map(|text| Indicator::from(&text).address());
    let (mut hosts, mut users) = (values(Common::Host), values(Common::User));
    let mut alert = Alert::with_identity(event.identity().clone());
    alert.timestamp = event.timestamp();
    (alert.host, alert.other_hosts) = (hosts.next(), hosts.collect());
    (alert.user, alert.other_users) = (users.next(), users.collect());
    (alert.src_ip, alert.dest_ip) = (address(Common::SrcIp), address(Common::DestIp));
    alert
}

/// The record's own indicators, then those anywhere in its text, such as a URL in a command line
/// or in what that decodes to.
fn with_mentioned(
    own: &[Indicator],
    record: Searchable<'_>,
    sources: &Sources<'_>,
) -> Vec<Indicator> {
    let mut found = own.to_vec();
    record.for_each_searched(|value| indicator::for_each_in(value, &mut |one| found.push(one)));
    let mut all = distinct(found);
    if all.len() > MOST_LOOKED_UP {
        let message = format!("Only its first {MOST_LOOKED_UP} indicators were looked up.");
        sources.warn(WarningCode::Partial, message);
        all.truncate(MOST_LOOKED_UP);
    }
    all
}

fn rule(title: &Untrusted, call: &Call<'_>) -> Result<Rule, PortError> {
    let question = Condition::Title(title.clone()).into();
    let by_host = Grouping::by(&[Dimension::Host], usize::MAX);
    let summary = call.store.aggregate_where(call.cx, &question, &by_host)?;
    Ok(Rule {
        span: summary.span,
        hosts: summary.groups.first().map_or(0, |hosts| hosts.largest.len()),
    })
}
