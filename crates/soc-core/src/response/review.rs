//! What an approver is shown.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Isolation, Objection, Request};
use crate::answer::Renderer;
use crate::port::{Context, PortError, SourceStatus, Span, Store};
use crate::record::{Alert, Asset, Incident, RecordKind};
use crate::text::Untrusted;
use crate::verdict::Verdict;

/// How many of the words in a request's reasons are looked up as ids.
const LOOKED_UP: usize = 20;

/// All that a human needs to decide on a request: a [`Request`] about a host, or an
/// [`ActionRequest`](super::ActionRequest) of any kind.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Review<R = Request> {
    /// The request.
    pub request: R,
    /// What the records say of its target now.
    pub evidence: Evidence,
    /// What approval would run.
    pub command: Option<Vec<String>>,
    /// Whether approval would run nothing.
    pub dry_run: bool,
    /// Why this caller could not approve it now.
    pub objection: Option<Objection>,
}

/// What the records say of a request's target.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Evidence {
    /// Its names, in lower case. For a host: the asked one, that with or without a domain, and
    /// the names of assets that share an address with it.
    pub names: BTreeSet<Untrusted>,
    /// Its asset.
    pub asset: Option<Asset>,
    /// The alerts of [`Evidence::cited`].
    pub alerts: Vec<Alert>,
    /// How many alerts it has. For a verdict: how many of those that it covers are still loaded.
    pub alert_total: u64,
    /// The kinds of record that no source holds, or that could not all be searched.
    pub not_looked_up: Vec<RecordKind>,
    /// For a host: its worst alerts, one for each title, and its newest. For a verdict: the alert
    /// that was named, those that are flagged, the worst, the newest and the oldest.
    pub cited: Vec<Cited>,
    /// The alerts whose ids the reasons give.
    pub named_in_reasons: Vec<Cited>,
    /// The sources of alerts or assets that have had nothing new for too long.
    pub stale_sources: Vec<Untrusted>,
    /// The isolation that the host is under, by this or another spelling of its name.
    pub isolation: Option<Isolation>,
    /// When a verdict's alerts happened.
    pub span: Span,
    /// How they differ, for each field that any of them has.
    pub differences: Vec<Difference>,
    /// What speaks against a verdict, in whole sentences whose record text is escaped.
    pub cautions: Vec<String>,
    /// The incident that a verdict is about.
    pub incident: Option<Incident>,
    /// Whether that incident is flagged as `possible_injection`.
    pub incident_is_flagged: bool,
    /// The verdict that holds for the named record, or else for its title and host.
    pub precedent: Option<Arc<Verdict>>,
    /// Whether an approved verdict becomes a comment in its record's service.
    pub writes_back: bool,
}

/// An alert among the evidence.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Cited {
    /// The alert.
    pub alert: Alert,
    /// The alerts that it stands for, itself among them.
    pub repeats: Span,
    /// Whether answers flag it as `possible_injection`.
    pub is_flagged: bool,
}

/// The values that a verdict's alerts have in one field.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// The field's common name, or `description` or `indicator`.
    pub field: &'static str,
    /// How many different values there are.
    pub distinct: u64,
    /// The commonest and the rarest, each with how many alerts have it, the commonest first.
    pub values: Vec<(Untrusted, u64)>,
    /// How many alerts have none.
    pub without_value: u64,
    /// Whether every alert has every value.
    pub is_shared: bool,
}

impl Cited {
    pub(super) fn one(alert: Alert) -> Self {
        // guard: evidence_is_flagged
        let is_flagged = Renderer::is_flagged((&alert).into());
        Self { repeats: Span::at(alert.timestamp), is_flagged, alert }
    }

    /// The alerts that have one of these texts' words as an id that fits them alone.
    pub(super) fn named_in<'t>(
        texts: impl Iterator<Item = &'t Untrusted>,
        store: &dyn Store,
        cx: &Context,
    ) -> Result<Vec<Self>, PortError> {
        let is_outside_id = |c: char| !c.is_ascii_alphanumeric() && !"._:-".contains(c);
        let words = texts.flat_map(|text| text.raw().split(is_outside_id));
        let words = words.map(|word| word.trim_end_matches(['.', ':']));
        let mut seen = BTreeSet::new();
        let ids = words.filter(|word| word.contains(char::is_numeric) && seen.insert(*word));
        let ids = Vec::from_iter(ids.take(LOOKED_UP).map(Untrusted::from));
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let sole = store.alerts_by_id(cx, &ids, 2)?.into_iter().filter(|all| all.len() == 1);
        Ok(sole.flatten().map(Self::one).collect())
    }
}

impl Evidence {
    /// Adds an alert, unless it is there.
    pub(super) fn cite(&mut self, cited: Cited) {
        if !self.alerts.iter().any(|own| own.identity == cited.alert.identity) {
            self.alerts.push(cited.alert.clone());
            self.cited.push(cited);
        }
    }

    pub(super) fn note_stale<'s>(
        &mut self,
        of: impl Iterator<Item = &'s SourceStatus>,
        cx: &Context,
    ) {
        let stale = of.filter(|one| one.is_stale(cx.now()) || one.lags_its_service());
        self.stale_sources.extend(stale.map(|one| one.name.clone()));
        self.stale_sources.sort_unstable();
        self.stale_sources.dedup();
    }
}
