use std::net::IpAddr;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::answer::{Coverage, Notice, Shown, fit};
use crate::argument::input;
use crate::guard::{Guard, Refusal};
use crate::join::Inventory;
use crate::port::{SourceState, SourceStatus};
use crate::record::RecordKind;
use crate::scan::{HostReport, Scans, Target};
use crate::tool::{Call, Effects, Group, Tool};
use crate::view::{AssetView, first};

pub(super) struct DiscoverHosts(pub(super) Arc<Scans>);

input! {
    Input {
        target: Option<Target> = "One IPv4 address, or a subnet of at most /22. Default: the scope, if it is one network.";
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Answer {
    target: String,
    command: Vec<String>,
    dry_run: bool,
    /// Whether every address was tried to the end.
    complete: bool,
    total: usize,
    count: usize,
    hosts: Vec<Row>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    coverage: Coverage,
    notice: Notice,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Row {
    ip: IpAddr,
    /// Null where there is no inventory to look in.
    known_asset: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mac: Option<Shown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    asset: Option<AssetView>,
}

impl Tool for DiscoverHosts {
    const NAME: &'static str = "discover_hosts";
    const TITLE: &'static str = "Discover live hosts";
    const GROUPS: &'static [Group] = &[];
    const DESCRIPTION: &'static str = "\
        Find the hosts that answer in a subnet in scope, with an nmap ping sweep. It sends \
        packets, and may take two minutes. Example: {\"target\":\"10.10.10.0/24\"}. Returns the \
        command and hosts, unknown devices first: known_asset is false for one that the asset \
        inventory lacks, and null if there is no inventory to look in. When dry_run is true \
        nothing was scanned.";

    type Input = Input;
    type Answer = Answer;

    fn effects(&self) -> Effects {
        Effects { reads_store: true, untrusted_text: true, ..Scans::SCANS }
    }

    fn run(&self, input: Input, call: &Call<'_>) -> Result<Answer, Refusal> {
        let policy = &self.0.policy;
        let target = match (input.target, policy.networks()) {
            (Some(target), _) => target,
            (None, [only]) => Target::from(*only),
            (None, _) => return Err(Refusal::from(Guard::MissingArgument).at("target")),
        };
        call.cx.note(|event| event.target = Some(target.to_string()));
        let range = policy.authorize_range(target).map_err(|no| no.at("target"))?;

        let sources = call.sources()?;
        let assets = sources.also(RecordKind::Assets, || call.store.assets(call.cx))?;
        let inventory = Inventory::new(assets.as_deref().unwrap_or_default());
        // guard: unknown_needs_inventory
        let can_tell = assets.is_some() && !sources.all().iter().any(may_bring_more_assets);
        let coverage = sources.coverage();

        let report = self.0.discover(&range, call)?;
        let dry_run = report.is_none();
        let report = report.unwrap_or_default();
        let row = |host: &HostReport| {
            let asset = inventory.of_address(host.address);
            Row {
                ip: host.address,
                known_asset: (asset.is_some() || can_tell).then_some(asset.is_some()),
                mac: call.text.line(&host.mac),
                asset: asset.map(|asset| AssetView::of(asset, call.text)),
            }
        };
        let mut rows: Vec<_> = report.hosts.iter().filter(|host| host.up).map(row).collect();
        rows.sort_by_key(|row| (row.known_asset, row.ip));
        rows.dedup_by_key(|row| row.ip);

        let untried =
            report.addresses_tried.map_or(0, |tried| range.addresses().saturating_sub(tried));
        let timed_out = report.hosts.iter().filter(|host| host.timed_out).count();
        let is_unaccounted =
            report.hosts_up.map_or(rows.is_empty() && !dry_run, |up| up > rows.len() as u64);
        let gaps = [
            (
                is_unaccounted,
                "nmap's totals are missing, or count more hosts than it lists.".into(),
            ),
            (
                dry_run,
                "Dry run: the command was not run, so nothing is known of these addresses.".into(),
            ),
            (
                untried > 0,
                format!(
                    "nmap left {untried} of the addresses untried; it may have no route to them."
                ),
            ),
            (timed_out > 0, format!("Hosts that timed out, and may be missing: {timed_out}.")),
            (
                range.may_be_unfinished(&report),
                "The sweep outlasted its host timeout, and this nmap does not say which addresses \
                 it left unfinished. Discover smaller subnets."
                    .into(),
            ),
        ];
        let gaps: Vec<String> =
            gaps.into_iter().filter_map(|(is, gap)| is.then_some(gap)).collect();
        Ok(fit(rows.len(), |count| {
            let cut = (count < rows.len())
                .then(|| "Not every host fits. Discover smaller subnets to see the rest.".into());
            Answer {
                target: target.to_string(),
                command: range.command().argv().to_vec(),
                dry_run,
                complete: gaps.is_empty(),
                total: rows.len(),
                count,
                hosts: first(&rows, count),
                warnings: gaps.iter().cloned().chain(cut).collect(),
                coverage: coverage.clone(),
                notice: Notice,
            }
        }))
    }
}

fn may_bring_more_assets(source: &SourceStatus) -> bool {
    match source.kind {
        Some(kind) => kind == RecordKind::Assets && source.state != SourceState::Ready,
        None => source.state == SourceState::Indexing || source.lags_its_service(),
    }
}
