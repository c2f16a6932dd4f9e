//! Gives a question the indexes to ask, and asks again in other ways where the cluster refuses.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use soc_core::port::{Context, PortError};
use soc_core::record::Time;

use super::OpenSearchStore;
use crate::opensearch::ask::IndexGroup;
use crate::opensearch::catalog::{Catalog, uuids};
use crate::opensearch::client::Client;
use crate::opensearch::contents::Contents;
use crate::opensearch::failure::Failure;
use crate::opensearch::layout::Layout;

/// For each further attempt. Some versions count a clause on a keyword twice, and a `wildcard` field
/// has one for every three characters. In the last attempt all conditions are left to the reader.
const HALVINGS: [u32; 3] = [1, 3, 10];

/// The contents of a layout's indexes, as checked by this call.
pub(super) struct Known {
    contents: Arc<Contents>,
    filled: Layout,
}

impl OpenSearchStore {
    pub(super) fn ask<T>(
        &self,
        client: &Client,
        cx: &Context,
        catalog: &Arc<Catalog>,
        window: (Option<Time>, Option<Time>),
        work: impl Fn(&[IndexGroup<'_>]) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let known = self.known(client, cx, catalog)?;
        let within = Vec::from_iter(known.iter().map(|it| it.as_ref()?.indexes_within(window)));
        let (mut halvings, mut further) = (0, HALVINGS.into_iter());
        loop {
            let mut parts = self.parts(client, cx, catalog);
            for ((part, known), within) in parts.iter_mut().zip(&*known).zip(&within) {
                (part.plan.halvings, part.only) = (halvings, within.as_deref());
                if let Some(Known { contents, filled }) = known {
                    (part.contents, part.plan.layout) = (Some(&**contents), filled);
                }
            }
            match work(&parts) {
                Err(Failure::Expensive) if parts.iter().any(|it| !it.plan.is_cheap_only) => {
                    catalog.is_cheap_only.store(true, Ordering::Relaxed);
                }
                Err(Failure::TooManyClauses) => {
                    // guard: cluster_clauses_are_halved
                    halvings = further.next().ok_or(Failure::Refusal(PortError::TooLarge))?;
                }
                outcome => return outcome,
            }
        }
    }

    fn known(
        &self,
        client: &Client,
        cx: &Context,
        catalog: &Arc<Catalog>,
    ) -> Result<Arc<[Option<Known>]>, Failure> {
        let call = (cx.call_id().to_owned(), cx.now());
        let held = self.cache().known.clone();
        if let Some((.., known)) = held.filter(|it| it.0 == call && Arc::ptr_eq(&it.1, catalog)) {
            return Ok(known);
        }
        let is_worthwhile = catalog.layouts.iter().any(|(_, it)| it.has_many_shards())
            && !catalog.is_unexaminable.load(Ordering::Relaxed);
        let known = match is_worthwhile.then(|| self.examine(client, cx, catalog)) {
            Some(Ok(known)) => Some(known),
            Some(Err(Failure::Stopped)) => return Err(Failure::Stopped),
            // Any question can be answered without the contents.
            Some(Err(_)) => {
                catalog.is_unexaminable.store(true, Ordering::Relaxed);
                None
            }
            None => None,
        };
        let known = known.unwrap_or_else(|| catalog.layouts.iter().map(|_| None).collect());
        self.cache().known = Some((call, Arc::clone(catalog), Arc::clone(&known)));
        Ok(known)
    }

    fn examine(
        &self,
        client: &Client,
        cx: &Context,
        catalog: &Catalog,
    ) -> Result<Arc<[Option<Known>]>, Failure> {
        let (parts, uuids) = (self.parts(client, cx, catalog), uuids(client, cx)?);
        let blank = || parts.iter().map(|part| Arc::new(part.plan.blank_fields())).collect();
        let examined = |(at, (part, asked)): (usize, (&IndexGroup<'_>, _))| {
            let held = self.cache().contents.get(&at).cloned();
            let (contents, is_whole) = part.examine(held, asked, &uuids)?;
            self.cache().contents.insert(at, Arc::clone(&contents));
            Ok(is_whole
                .then(|| Known { filled: contents.filled_part_of(part.plan.layout), contents }))
        };
        parts
            .iter()
            .zip(catalog.blank_fields.get_or_init(blank))
            .enumerate()
            .map(examined)
            .collect()
    }
}

impl Known {
    /// None if that is all of them. One is always kept, as a search needs a shard to answer it.
    fn indexes_within(&self, window: (Option<Time>, Option<Time>)) -> Option<Vec<String>> {
        let all = &self.filled.indexes;
        let mut within = all.clone();
        within.retain(|index| self.contents.may_overlap(index, window));
        within.extend(all.first().filter(|_| within.is_empty()).cloned());
        (within.len() < all.len()).then_some(within)
    }
}
