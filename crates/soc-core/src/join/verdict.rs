//! What the intel, taken together, says of one indicator.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::Serialize;

use crate::indicator::{MatchKind, Relation, is_private};
use crate::port::{Context, IntelHits, PortError, Store};
use crate::record::{Classification, Indicator, IndicatorKind, Intel, Time};

/// Whether an entry counts now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Standing {
    Active,
    NotYetValid,
    Expired,
    Revoked,
}

pub(crate) struct Match {
    pub(crate) entry: Intel,
    pub(crate) relation: Relation,
    pub(crate) standing: Standing,
}

impl Match {
    fn can_decide(&self) -> bool {
        // guard: weak_match_decides_nothing
        self.standing == Standing::Active && self.relation.kind != MatchKind::UrlHost
    }
}

pub(crate) struct Verdict {
    pub(crate) indicator: Indicator,
    /// Most specific first, and among equals the worst.
    pub(crate) matches: Vec<Match>,
    /// How many there are, with the listed URLs that were not fetched.
    pub(crate) total: u64,
}

/// The verdict on each indicator, with at most `urls` of the listed URLs on its host.
pub(crate) fn judge_all(
    store: &dyn Store,
    cx: &Context,
    indicators: &[Indicator],
    urls: usize,
) -> Result<Vec<Verdict>, PortError> {
    let hits = store.intel(cx, indicators, urls)?;
    let judge =
        |(indicator, hits): (&Indicator, _)| Verdict::new(indicator.clone(), hits, cx.now());
    Ok(indicators.iter().zip(hits).map(judge).collect())
}

impl Verdict {
    pub(crate) fn new(indicator: Indicator, hits: IntelHits, now: Time) -> Self {
        let relate = |entry: Intel| {
            let standing = match entry.valid_until {
                _ if entry.revoked => Standing::Revoked,
                Some(end) if end <= now => Standing::Expired,
                // guard: intel_not_yet_valid
                _ if entry.valid_from > Some(now) => Standing::NotYetValid,
                _ => Standing::Active,
            };
            Some(Match { relation: indicator.relation_to(&entry.indicator)?, standing, entry })
        };
        let mut matches: Vec<Match> = hits.covering.into_iter().filter_map(relate).collect();
        let rank = |one: &Match| {
            let weight = Reverse((one.entry.classification, one.entry.confidence));
            (one.relation.distance, one.standing, weight, one.entry.indicator != indicator)
        };
        matches.sort_by(|a, b| rank(a).cmp(&rank(b)).then_with(|| a.entry.cmp(&b.entry)));
        // A listed URL that is the asked one is among the URLs on its host as well.
        let is_url = indicator.kind() == IndicatorKind::Url;
        let twice = matches.iter().filter(|one| is_url && one.relation.distance == 0).count();
        let total = (matches.len() as u64 + hits.urls_total).saturating_sub(twice as u64);
        let on_host = hits.urls.into_iter().filter_map(relate);
        matches.extend(on_host.filter(|one| one.relation.kind == MatchKind::UrlHost));
        Self { indicator, matches, total }
    }

    /// The most specific matches that count, the worst first.
    pub(crate) fn deciding(&self) -> impl Iterator<Item = &Match> + Clone {
        let has_verdict = |one: &&Match| one.entry.classification != Classification::Unknown;
        let counting = self.matches.iter().filter(|one| one.can_decide());
        // An entry that says "unknown" must not hide a wider one that knows.
        let any_knows = counting.clone().any(|one| has_verdict(&one));
        let counting = counting.filter(move |one| has_verdict(one) || !any_knows);
        let distance = counting.clone().next().map(|one| one.relation.distance);
        counting.take_while(move |one| Some(one.relation.distance) == distance)
    }

    /// The entry whose verdict this is.
    pub(crate) fn decider(&self) -> Option<&Match> {
        self.deciding().next().filter(|_| !self.is_private_in_blocked_range())
    }

    pub(crate) fn classification(&self) -> Classification {
        match self.decider() {
            Some(decider) => decider.entry.classification,
            None if self.is_private_in_blocked_range() => Classification::Internal,
            None => Classification::Unknown,
        }
    }

    pub(crate) fn is_bad(&self) -> bool {
        self.classification() >= Classification::Suspicious
    }

    /// The entry that makes a mention count in a hunt and in triage. A URL or mail address that is
    /// bad only for its host does not count, as the host is a mention too.
    pub(crate) fn hit(&self) -> Option<&Match> {
        let is_own = |one: &&Match| one.relation.distance == 0 || self.indicator.host().is_none();
        // guard: hits_follow_the_verdict
        self.decider().filter(|_| self.is_bad()).filter(is_own)
    }

    pub(crate) fn has_conflict(&self) -> bool {
        let mut verdicts = self.deciding().map(|one| one.entry.classification);
        verdicts.next().is_some_and(|first| verdicts.any(|other| other != first))
    }

    /// Blocklists for a border firewall list all private ranges, which says nothing of one host.
    pub(crate) fn is_private_in_blocked_range(&self) -> bool {
        let subject = self.indicator.host().unwrap_or(&self.indicator);
        let address = subject.address().or_else(|| Some(subject.network()?.addr()));
        let blocks_range = |one: &Match| {
            one.relation.kind == MatchKind::Cidr
                && one.entry.classification >= Classification::Suspicious
        };
        address.is_some_and(is_private) && self.deciding().next().is_some_and(blocks_range)
    }
}
