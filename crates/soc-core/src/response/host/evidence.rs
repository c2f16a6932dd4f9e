//! What the records say of a host: for policy, and for the human who decides.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::{Hostname, ResponsePolicy};
use crate::guard::{Guard, Refusal, require};
use crate::join::{Inventory, likely_same_host};
use crate::port::{
    AlertGroup, Condition, Context, Dimension, GroupKey, Grouping, PortError, Question,
    SourceState, SourceStatus, Store,
};
use crate::record::{Asset, RecordKind};
use crate::response::{Cited, Evidence};
use crate::text::Untrusted;

/// How many titles are shown, the worst first.
const TITLES: usize = 6;
const SEARCHED_NAMES: usize = 8;

/// The evidence on a host, and what policy needs to know besides.
#[derive(Default)]
pub(super) struct Findings {
    pub(super) evidence: Evidence,
    addresses: Vec<String>,
    is_known: bool,
    has_sources: bool,
    search_failed: bool,
    has_inventory: bool,
    inventory_failed: bool,
}

impl Findings {
    pub(super) fn gather(
        host: &Hostname,
        store: &dyn Store,
        cx: &Context,
    ) -> Result<Self, PortError> {
        let asked = Untrusted::from(host.as_str());
        let sources = store.sources(cx)?;
        let may_hold = |one: &&SourceStatus| {
            matches!(one.kind, None | Some(RecordKind::Assets | RecordKind::Alerts))
        };
        let mut findings = Self {
            evidence: Evidence { names: BTreeSet::from([asked.clone()]), ..Evidence::default() },
            has_sources: sources.iter().any(|one| may_hold(&one)),
            search_failed: sources
                .iter()
                .filter(may_hold)
                .any(|one| one.state != SourceState::Ready),
            ..Self::default()
        };
        findings.evidence.note_stale(sources.iter().filter(may_hold), cx);
        // A file that is missing, unrecognised or still unread may be of any kind.
        let has_unread_source =
            sources.iter().any(|one| one.kind.is_none() && one.state != SourceState::Ready);
        for kind in [RecordKind::Assets, RecordKind::Alerts] {
            let of_kind = || sources.iter().filter(|one| one.kind == Some(kind));
            let has_source = of_kind().next().is_some();
            let searched = match kind {
                _ if !has_source => Ok(()),
                RecordKind::Assets => store.assets(cx).map(|all| findings.add_assets(&asked, &all)),
                _ => findings.add_alerts(&asked, store, cx),
            };
            if searched == Err(PortError::Stopped) {
                return Err(PortError::Stopped);
            }
            let failed = searched.is_err()
                || of_kind().any(|one| one.state != SourceState::Ready)
                || (kind == RecordKind::Alerts && !cx.gaps().is_empty());
            findings.search_failed |= failed;
            // guard: inventory_awaited
            let may_be_unread = !has_source && has_unread_source;
            // guard: inventory_whole
            let has_skipped_rows = of_kind().any(|one| one.skipped > 0);
            if kind == RecordKind::Assets {
                findings.has_inventory = has_source;
                findings.inventory_failed = failed || may_be_unread || has_skipped_rows;
            }
            let lags = of_kind().any(SourceStatus::lags_its_service);
            if failed || !has_source || has_unread_source || has_skipped_rows || lags {
                findings.evidence.not_looked_up.push(kind);
            }
        }
        Ok(findings)
    }

    /// Refuses a host that is protected or unknown, or that could not be checked.
    pub(super) fn check(&self, policy: &ResponsePolicy) -> Result<(), Refusal> {
        let mut names = self
            .evidence
            .names
            .iter()
            .map(Untrusted::raw)
            .chain(self.addresses.iter().map(String::as_str));
        require(!names.any(|name| policy.protects(name)), Guard::ProtectedHost)?;
        // guard: actions_need_records
        require(self.has_sources, Guard::NoSource)?;
        // Without the inventory, a protected host could pass under another of its names.
        let cannot_tell = (self.inventory_failed && policy.protects_any())
            // guard: addresses_need_inventory
            || (!self.has_inventory && policy.protects_addresses())
            || (self.search_failed && !self.is_known);
        require(!cannot_tell, Guard::HostUnchecked)?;
        require(self.is_known, Guard::KnownHost)
    }

    fn add_assets(&mut self, asked: &Untrusted, assets: &[Asset]) {
        self.evidence.asset =
            Inventory::new(assets).of_host(asked).map(|found| found.asset.clone());
        let mut addresses = BTreeSet::new();
        for asset in assets {
            if asset.hostname.as_ref().is_some_and(|name| self.add_name(asked, name)) {
                addresses.extend(asset.ips.iter().copied());
            }
        }
        // guard: protected_aliases
        let sharing = assets.iter().filter(|one| one.ips.iter().any(|ip| addresses.contains(ip)));
        self.evidence.names.extend(sharing.filter_map(|one| Some(one.hostname.as_ref()?.folded())));
        self.addresses = addresses.iter().map(ToString::to_string).collect();
    }

    fn add_alerts(
        &mut self,
        asked: &Untrusted,
        store: &dyn Store,
        cx: &Context,
    ) -> Result<(), PortError> {
        let by_host = Grouping::by(&[Dimension::Host], usize::MAX);
        let hosts = store.aggregate_where(cx, &Question::default(), &by_host)?;
        for (key, _) in hosts.groups.iter().flat_map(|groups| &groups.largest) {
            if let GroupKey::Text(name) = key {
                self.add_name(asked, name);
            }
        }
        let (mut groups, mut newest) = (Vec::new(), Vec::new());
        let others = self.evidence.names.iter().filter(|name| *name != asked);
        for name in [asked].into_iter().chain(others).take(SEARCHED_NAMES) {
            let on_host = Question::from(Condition::Host(name.clone()));
            let page = store.search_where(cx, &on_host, None, 1)?;
            self.is_known |= name == asked && page.total > 0;
            self.evidence.alert_total += page.total;
            if page.total > 0 {
                newest.extend(page.alerts.into_iter().map(|(alert, _)| alert));
                groups.extend(store.triage_where(cx, &on_host, TITLES)?.groups);
            }
        }
        // guard: worst_evidence_first
        groups.sort_by_key(|group| (Reverse(group.severity), group.example));
        groups.truncate(TITLES);
        let ids = Vec::from_iter(groups.iter().map(AlertGroup::id_of_example));
        for (group, example) in groups.iter().zip(store.alerts_by_id(cx, &ids, 1)?) {
            let cited = |alert| Cited { repeats: group.span, ..Cited::one(alert) };
            example.into_iter().for_each(|alert| self.evidence.cite(cited(alert)));
        }
        let newest = newest.into_iter().max_by_key(|alert| alert.timestamp);
        let is_unshown =
            |alert: &_| groups.iter().all(|it| it.name() != AlertGroup::name_of(alert));
        newest
            .filter(is_unshown)
            .into_iter()
            .for_each(|alert| self.evidence.cite(Cited::one(alert)));
        Ok(())
    }

    /// Adds a record's name if it is one of the asked host's, and returns whether it is.
    fn add_name(&mut self, asked: &Untrusted, name: &Untrusted) -> bool {
        let folded = name.folded();
        let plain = Untrusted::from(folded.raw().trim_end_matches('.'));
        let is_same_host = plain == *asked || likely_same_host(&plain, asked);
        if is_same_host {
            // A domain that no record has could point a responder at any machine.
            // guard: invented_domain
            self.is_known |= plain == *asked || !asked.raw().contains('.');
            self.evidence.names.insert(folded);
        }
        is_same_host
    }
}
