//! Alerts in groups by title and subject, in a number of requests that has a fixed bound.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::json;
use soc_core::port::{AlertGroup, GapKind, Order, Position, Question, Span, Subject, TriageSet};
use soc_core::record::{Key, Severity};
use soc_core::text::Untrusted;
use soc_formats::Field;

use super::IndexGroup;
use super::combinations::{LARGEST_PAGE, Listing};
use crate::opensearch::failure::Failure;
use crate::opensearch::query::Query;

/// The most groups that are listed, worst severity first, and the most sets of their indicators.
const MAX_GROUPS: usize = 20_000;
/// Each group costs the cluster a fetch of its example.
const PAGE: usize = 5_000;
/// How far into a call each listing may go on. A partial answer with the worst groups is of more
/// use than a time-out.
const GROUPS_TIME: Duration = Duration::from_secs(6);
const INDICATORS_TIME: Duration = Duration::from_secs(12);

const GROUPED_BY: [Field; 4] = [Field::Title, Field::Host, Field::SrcIp, Field::Severity];
const INDICATORS: [Field; 2] = [Field::DestIp, Field::Iocs];

type GroupName = (Option<Untrusted>, Subject);

fn name_of(group: &AlertGroup) -> GroupName {
    let subject = match &group.subject {
        Subject::Host(host) => Subject::Host(host.folded()),
        other => other.clone(),
    };
    (group.title.clone(), subject)
}

/// What one part has given.
struct Grouped {
    query: Query,
    listing: Listing,
    groups: Vec<AlertGroup>,
    alerts: u64,
}

pub(in crate::opensearch) fn triage(
    parts: &[IndexGroup<'_>],
    question: &Question,
    at_least: usize,
) -> Result<TriageSet, Failure> {
    let grouped = parts.iter().map(|part| part.group(question)).collect::<Result<Vec<_>, _>>()?;
    let mut set =
        TriageSet::merge(grouped.iter().flat_map(|it| it.groups.iter().cloned()), at_least);
    set.alerts = grouped.iter().map(|it| it.alerts).sum();
    let mut kept: HashMap<_, _> =
        set.groups.iter_mut().map(|group| (name_of(group), group)).collect();
    for (part, grouped) in parts.iter().zip(&grouped) {
        part.add_indicators(grouped, &mut kept)?;
    }
    for group in &mut set.groups {
        group.indicators.sort_unstable();
        group.indicators.dedup();
    }
    Ok(set)
}

impl IndexGroup<'_> {
    fn group(&self, question: &Question) -> Result<Grouped, Failure> {
        let selection =
            self.select(question, self.plan.shows(&[&GROUPED_BY[..], &INDICATORS].concat()), 0)?;
        let source = self.plan.source;
        let mut listing = self.listing(&GROUPED_BY);
        if listing.is_blank() {
            listing.add(json!({"terms": {"field": "_index"}}));
        }
        listing.time_limit = Some(GROUPS_TIME);

        let of_severity = |it: &Severity| self.plan.severity_between(Some(*it), Some(*it));
        let tiers = match selection.most {
            _ if selection.query == Query::Nothing => Vec::new(),
            0 => Vec::new(),
            most if most < MAX_GROUPS as u64 => vec![Query::All],
            // Each document is in the `likely` set of exactly one severity.
            _ => Severity::ALL.iter().rev().map(|it| of_severity(it).likely).collect(),
        };
        let mut unlisted = None;
        let tiers = tiers.iter().filter(|tier| **tier != Query::Nothing);
        for (tier, set) in tiers.flat_map(|tier| selection.sets.iter().map(move |set| (tier, set)))
        {
            let newest = json!({"size": 1, "sort": set.order(Order::Newest), "_source": false, "seq_no_primary_term": true});
            listing.details = set.span();
            listing.details.insert("example".into(), json!({"top_hits": newest}));
            let mut own = [listing.again()];
            if !listing.is_late(self.cx.elapsed()) {
                let room = MAX_GROUPS.saturating_sub(listing.found.len());
                let query = selection.query.clone() & tier.clone() & set.documents.clone();
                self.list(&query, &mut own, PAGE, room)?;
            }
            let [own] = own;
            listing.found.extend(own.found);
            if !own.is_whole {
                let detail = "It has too many groups to read. The worst severities were read first; \
                    the number of groups and their counts may be too low. Narrow the question.";
                self.gap(GapKind::Partial, detail);
                unlisted = Some(self.ask(&selection.query, json!({}))?.total());
                break;
            }
        }

        let mut groups = Vec::new();
        for found in &listing.found {
            let example = found.example.as_ref().and_then(|example| example.hits.hits.first());
            let locator = example.ok_or(Failure::Garbled)?.locator(source);
            let span =
                Span { count: found.doc_count, first: found.first.time(), last: found.last.time() };
            let mut group = AlertGroup::of(&listing.alert(&source.mapping, found));
            group.example = Position { time: span.last, key: Key::of([&locator]) };
            (group.span, group.example_id) = (span, Some(locator.into()));
            groups.push(group);
        }
        let listed = unlisted.unwrap_or_else(|| groups.iter().map(|group| group.span.count).sum());
        let alerts = listed + selection.judged.len() as u64;
        let judged = selection.judged.into_iter();
        groups.extend(judged.filter_map(|hit| {
            let mut group = AlertGroup::of(hit.alert()?);
            group.example_id = Some(hit.locator.into());
            Some(group)
        }));
        Ok(Grouped { query: selection.query, listing, groups, alerts })
    }

    fn add_indicators(
        &self,
        grouped: &Grouped,
        kept: &mut HashMap<GroupName, &mut AlertGroup>,
    ) -> Result<(), Failure> {
        let listed = grouped.listing.found.iter().zip(&grouped.groups);
        let wanted: Vec<_> =
            listed.filter(|(_, group)| kept.contains_key(&name_of(group))).map(|it| it.0).collect();
        if wanted.is_empty() || self.listing(&INDICATORS).is_blank() {
            return Ok(());
        }
        let mut listing = self.listing(&[&GROUPED_BY[..], &INDICATORS].concat());
        listing.time_limit = Some(INDICATORS_TIME);
        let mut listings = [listing];
        let query = grouped.query.clone() & grouped.listing.around(&wanted);
        self.list(&query, &mut listings, LARGEST_PAGE / 2, MAX_GROUPS)?;
        let [listing] = listings;
        if !listing.is_whole {
            self.gap(
                GapKind::Partial,
                "Its groups name too many indicators to look them all up in intel.",
            );
        }
        for found in &listing.found {
            let part = AlertGroup::of(&listing.alert(&self.plan.source.mapping, found));
            if let Some(group) = kept.get_mut(&name_of(&part)) {
                group.indicators.extend(part.indicators);
            }
        }
        Ok(())
    }
}
