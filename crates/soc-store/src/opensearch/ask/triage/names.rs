//! Counts the groups of a triage by their names alone.

use std::collections::{HashMap, HashSet};

use soc_core::port::{AlertGroup, GapKind, Subject};
use soc_core::record::Alert;
use soc_formats::Field;

use super::{GroupName, name_of};
use crate::opensearch::ask::IndexGroup;
use crate::opensearch::failure::Failure;
use crate::opensearch::query::Query;

/// The most groups that are counted, and how many of them one request lists.
const MAX_NAMES: usize = 180_000;
pub(super) const NAMES_PAGE: usize = 60_000;

impl IndexGroup<'_> {
    /// Gives the number of documents.
    pub(super) fn add_names(
        &self,
        query: &Query,
        names: &mut HashSet<GroupName>,
    ) -> Result<u64, Failure> {
        let mut list = |by: &[Field], query: &Query| {
            let mut listings = [self.listing_of_groups(by)];
            self.list(query, &mut listings, NAMES_PAGE, MAX_NAMES)?;
            let [listing] = listings;
            // guard: cluster_uncounted_groups_declared
            if !listing.is_whole {
                let detail = "It has too many groups to count, so their number is too low. The \
                    worst groups are all there. Narrow the question.";
                self.gap(GapKind::Partial, detail);
            }
            let has_addresses = by.contains(&Field::SrcIp);
            let (mut titles, mut subjects) = (HashMap::new(), HashMap::new());
            let of_title = self.listing(&[Field::Title]).columns;
            let of_subject = self.listing(by.get(1..).unwrap_or_default()).columns;
            let mut without_host = Vec::new();
            for found in &listing.found {
                // There are far fewer titles and subjects than pairs of them.
                let values = |own: &[_]| {
                    let all = listing.columns.iter().enumerate();
                    Vec::from_iter(
                        all.filter(|(_, it)| own.contains(*it)).map(|it| found.value(it.0)),
                    )
                };
                let alert = || -> Alert { listing.alert(&self.plan.source.mapping, found) };
                let title = titles.entry(values(&of_title)).or_insert_with(|| alert().title);
                let subject = || name_of(&AlertGroup::of(&alert())).1;
                let subject = subjects.entry(values(&of_subject)).or_insert_with(subject);
                match subject {
                    Subject::Host(_) => {}
                    _ if has_addresses => {}
                    _ => {
                        without_host.push(found);
                        continue;
                    }
                }
                names.insert((title.clone(), subject.clone()));
            }
            let is_wanted = Query::all_if(listing.is_whole && !without_host.is_empty());
            Ok((listing.total, is_wanted & listing.around(&without_host)))
        };
        // One host may have alerts from thousands of addresses, which then make no groups.
        let (total, without_host) = list(&[Field::Title, Field::Host], query)?;
        if without_host != Query::Nothing {
            list(&[Field::Title, Field::Host, Field::SrcIp], &(query.clone() & without_host))?;
        }
        Ok(total)
    }
}
