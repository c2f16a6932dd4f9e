//! Alerts in groups by title and subject, in a number of requests that has a fixed bound.

mod names;

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use serde_json::json;
use soc_core::port::{AlertGroup, GapKind, Order, Position, Question, Subject, TriageSet};
use soc_core::record::{Key, Severity};
use soc_core::text::Untrusted;
use soc_formats::Field;

use self::names::NAMES_PAGE;
use super::IndexGroup;
use super::combinations::{LARGEST_PAGE, Listing};
use super::select::Selection;
use crate::opensearch::failure::Failure;
use crate::opensearch::query::Query;
use crate::opensearch::reply::Combination;

/// The most groups that are listed, worst severity first, and the most sets of their indicators.
const MAX_GROUPS: usize = 20_000;
/// Each group costs the cluster a fetch of its example.
const PAGE: usize = 5_000;
/// So many alerts are grouped at once, without first asking for the worst.
const FEW_ALERTS: usize = 1_000;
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
struct Grouped<'p> {
    selection: Selection<'p>,
    listing: Listing,
    /// Those of the listing, in its order.
    groups: Vec<AlertGroup>,
    judged: Vec<AlertGroup>,
    /// The documents of the severities that were not listed.
    rest: Query,
    /// Whether a listing was cut short, which has been declared.
    is_cut: bool,
}

/// A group's times and example cost far more than its name. So those are asked for only in the worst
/// severities, as many as give `at_least` groups, and the other groups are only counted.
pub(in crate::opensearch) fn triage(
    parts: &[IndexGroup<'_>],
    question: &Question,
    at_least: usize,
) -> Result<TriageSet, Failure> {
    let worst = parts.iter().map(|part| part.worst_groups(question, at_least));
    let mut grouped = worst.collect::<Result<Vec<_>, _>>()?;
    let merged = |all: &[Grouped<'_>]| {
        TriageSet::merge(
            all.iter().flat_map(|it| it.groups.iter().chain(&it.judged)).cloned(),
            at_least,
        )
    };
    let titles = HashSet::from_iter(merged(&grouped).groups.into_iter().map(|it| it.title));
    let (mut names, mut alerts) = (HashSet::new(), 0);
    for (part, grouped) in parts.iter().zip(&mut grouped) {
        alerts += part.finish(grouped, &titles, &mut names)?;
    }
    let mut set = merged(&grouped);
    (set.alerts, set.total) = (alerts, names.len() as u64);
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

impl<'p> IndexGroup<'p> {
    fn worst_groups(&self, question: &Question, at_least: usize) -> Result<Grouped<'p>, Failure> {
        let mut selection =
            self.select(question, self.plan.shows(&[&GROUPED_BY[..], &INDICATORS].concat()), 0)?;
        let judged = std::mem::take(&mut selection.judged).into_iter().filter_map(|hit| {
            let mut group = AlertGroup::of(hit.alert()?);
            group.example_id = Some(hit.locator.into());
            Some(group)
        });
        let (judged, listing) = (judged.collect(), self.listing_of_groups(&GROUPED_BY));
        let (groups, rest) = (Vec::new(), Query::Nothing);
        let mut grouped = Grouped { selection, listing, groups, judged, rest, is_cut: false };

        let between = |least, most| self.plan.severity_between(least, most).likely;
        let all_at_once = if at_least < MAX_GROUPS { FEW_ALERTS } else { MAX_GROUPS };
        match grouped.selection.most {
            _ if grouped.selection.query == Query::Nothing => {}
            0 => {}
            most if most < all_at_once as u64 => self.add_groups(&mut grouped, &Query::All)?,
            _ => {
                // Each document is in the `likely` set of exactly one severity.
                for &severity in Severity::ALL.iter().rev() {
                    let names = HashSet::<_>::from_iter(grouped.groups.iter().map(name_of));
                    if names.len() >= at_least.max(1) {
                        grouped.rest = between(None, Some(severity));
                        break;
                    }
                    self.add_groups(&mut grouped, &between(Some(severity), Some(severity)))?;
                }
            }
        }
        Ok(grouped)
    }

    fn listing_of_groups(&self, by: &[Field]) -> Listing {
        let mut listing = self.listing(by);
        if listing.is_blank() {
            listing.add(json!({"terms": {"field": "_index"}}));
        }
        listing.time_limit = Some(GROUPS_TIME);
        listing
    }

    fn add_groups(&self, grouped: &mut Grouped<'_>, among: &Query) -> Result<(), Failure> {
        let Grouped { selection, listing, groups, is_cut, .. } = grouped;
        let source = self.plan.source;
        for set in selection.sets.iter().filter(|_| *among != Query::Nothing) {
            if *is_cut {
                break;
            }
            let newest = json!({"size": 1, "sort": set.order(Order::Newest), "_source": false, "seq_no_primary_term": true});
            listing.details = set.span();
            listing.details.insert("example".into(), json!({"top_hits": newest}));
            let mut own = [listing.again()];
            if !listing.is_late(self.cx.elapsed()) {
                let room = MAX_GROUPS.saturating_sub(listing.found.len());
                let query = selection.query.clone() & among.clone() & set.documents.clone();
                self.list(&query, &mut own, PAGE, room)?;
            }
            let [own] = own;
            for found in &own.found {
                let example = found.example.as_ref().and_then(|example| example.hits.hits.first());
                let locator = example.ok_or(Failure::Garbled)?.locator(source);
                let mut group = AlertGroup::of(&listing.alert(&source.mapping, found));
                group.example = Position { time: found.span().last, key: Key::of([&locator]) };
                (group.span, group.example_id) = (found.span(), Some(locator.into()));
                groups.push(group);
            }
            listing.found.extend(own.found);
            if !own.is_whole {
                let detail = "It has too many groups to read. The worst severities were read first; \
                    the number of groups and their counts may be too low. Narrow the question.";
                self.gap(GapKind::Partial, detail);
                *is_cut = true;
            }
        }
        Ok(())
    }

    /// Adds the milder alerts with one of the `titles`, which may be in a group that is kept, and the
    /// names of all groups. Gives the number of alerts.
    fn finish(
        &self,
        grouped: &mut Grouped<'_>,
        titles: &HashSet<Option<Untrusted>>,
        names: &mut HashSet<GroupName>,
    ) -> Result<u64, Failure> {
        let (query, mapping) = (grouped.selection.query.clone(), &self.plan.source.mapping);
        let has_rest = grouped.rest != Query::Nothing && !grouped.is_cut;
        if has_rest {
            let mut listings = [self.listing_of_groups(&[Field::Title])];
            self.list(
                &(query.clone() & grouped.rest.clone()),
                &mut listings,
                NAMES_PAGE,
                NAMES_PAGE,
            )?;
            let [listing] = listings;
            let is_kept = |it: &&Combination| titles.contains(&listing.alert(mapping, it).title);
            let kept = Vec::from_iter(listing.found.iter().filter(is_kept));
            let titled = Query::all_if(!kept.is_empty()) & listing.around(&kept);
            let among = grouped.rest.clone() & (titled | Query::all_if(!listing.is_whole));
            // They are few as a rule, and the worst groups are wrong without them.
            grouped.listing.time_limit = None;
            self.add_groups(grouped, &among)?;
        }
        names.extend(grouped.groups.iter().chain(&grouped.judged).map(name_of));
        let listed = if grouped.is_cut {
            self.ask(&query, json!({}))?.total()
        } else if has_rest {
            self.add_names(&query, names)?
        } else {
            grouped.groups.iter().map(|group| group.span.count).sum()
        };
        Ok(listed + grouped.judged.len() as u64)
    }

    fn add_indicators(
        &self,
        grouped: &Grouped<'_>,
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
        let query = grouped.selection.query.clone() & grouped.listing.around(&wanted);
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
