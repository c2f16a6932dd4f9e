//! What an approver is shown.

use std::collections::BTreeSet;

use super::{Objection, Request};
use crate::record::{Alert, Asset, RecordKind};
use crate::text::Untrusted;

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
    /// Its newest alerts and its newest high or critical ones, so that noise cannot bury those.
    pub alerts: Vec<Alert>,
    /// How many alerts it has.
    pub alert_total: u64,
    /// The kinds of record that no source holds, or that could not all be searched.
    pub not_looked_up: Vec<RecordKind>,
}
