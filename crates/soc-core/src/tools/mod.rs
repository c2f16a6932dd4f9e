//! The catalogue. Each tool has one file: its arguments, answer, description, effects and body.

#![deny(clippy::disallowed_methods)]

mod both_kinds;
mod build_timeline;
mod check_indicators;
mod count;
mod count_alerts;
mod count_events;
mod describe_fields;
mod discover_hosts;
mod entity_aliases;
mod entity_events;
mod entity_incidents;
mod entity_kind;
mod entity_links;
mod entity_records;
mod find_related;
mod get_action_status;
mod get_alert;
mod get_threat_intel;
mod hunt_intel;
mod hunted;
mod incident_filter;
mod incident_scope;
mod investigate_entity;
mod isolate_host;
mod list_open_incidents;
mod list_sources;
mod lookup;
mod namesakes;
mod nearby;
mod process_tree;
mod record_pages;
mod record_verdict;
mod release_host;
mod scan_common_ports;
mod search;
mod search_alerts;
mod search_events;
mod search_incidents;
mod seen_in;
mod show_scope_policy;
mod summarize_incident;
mod surroundings;
mod triage_alerts;
mod validate_target;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use lookup::LookupTool;

use self::discover_hosts::DiscoverHosts;
use self::get_action_status::GetActionStatus;
use self::isolate_host::IsolateHost;
use self::record_verdict::RecordVerdict;
use self::release_host::ReleaseHost;
use self::scan_common_ports::ScanCommonPorts;
use self::show_scope_policy::ShowScopePolicy;
use self::validate_target::ValidateTarget;
use crate::response::Requests;
use crate::scan::Scans;
use crate::tool::{Change, Confirmed, Served, Tool};

/// The tools that come with a store.
pub(crate) fn over_records(triage_window: Option<Duration>) -> Vec<Box<dyn Served>> {
    vec![
        Box::new(triage_alerts::TriageAlerts { window: triage_window }),
        Box::new(search_alerts::SearchAlerts),
        Box::new(get_alert::GetAlert),
        Box::new(count_alerts::CountAlerts),
        Box::new(search_events::SearchEvents),
        Box::new(count_events::CountEvents),
        Box::new(describe_fields::DescribeFields),
        Box::new(investigate_entity::InvestigateEntity),
        Box::new(find_related::FindRelated),
        Box::new(build_timeline::BuildTimeline),
        Box::new(process_tree::ProcessTree),
        Box::new(get_threat_intel::GetThreatIntel),
        Box::new(check_indicators::CheckIndicators),
        Box::new(hunt_intel::HuntIntel),
        Box::new(list_open_incidents::ListOpenIncidents),
        Box::new(search_incidents::SearchIncidents),
        Box::new(summarize_incident::SummarizeIncident),
        Box::new(list_sources::ListSources),
    ]
}

/// The tools that come with a scan policy.
pub(crate) fn for_scans(scans: &Arc<Scans>) -> Vec<Box<dyn Served>> {
    vec![
        Box::new(ShowScopePolicy(Arc::clone(scans))),
        Box::new(ValidateTarget(Arc::clone(scans))),
        Box::new(DiscoverHosts(Arc::clone(scans))),
        Box::new(ScanCommonPorts(Arc::clone(scans))),
    ]
}

/// The tools that come with a response policy, or with verdicts.
pub(crate) fn for_actions(requests: &Arc<Requests>) -> Vec<Box<dyn Served>> {
    fn offer<C: Change>(requests: &Arc<Requests>) -> Option<Box<dyn Served>> {
        Some(Box::new(Confirmed::<C>::offered_by(requests)?))
    }
    let status: Box<dyn Served> = Box::new(GetActionStatus(Arc::clone(requests)));
    let changes = [offer::<IsolateHost>, offer::<ReleaseHost>, offer::<RecordVerdict>];
    changes.into_iter().filter_map(|offer| offer(requests)).chain([status]).collect()
}

/// The tool behind the console's counts, which works whether or not it is listed.
pub(crate) fn for_dashboard() -> impl Served {
    count_alerts::CountAlerts
}

/// Whether a built-in tool has this name, whether or not it is switched on.
pub(crate) fn is_built_in(name: &str) -> bool {
    built_in().iter().any(|own| own.eq_ignore_ascii_case(name))
}

/// The names of all built-in tools.
pub(crate) fn built_in() -> Vec<&'static str> {
    let by_policy = [
        ShowScopePolicy::NAME,
        ValidateTarget::NAME,
        DiscoverHosts::NAME,
        ScanCommonPorts::NAME,
        IsolateHost::NAME,
        ReleaseHost::NAME,
        RecordVerdict::NAME,
        GetActionStatus::NAME,
    ];
    over_records(None).iter().filter_map(|tool| tool.built_in_name()).chain(by_policy).collect()
}
