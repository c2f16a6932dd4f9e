//! Intel by key, and the incidents and assets, which are read whole.

use std::sync::Arc;

use rayon::prelude::*;
use serde::de::DeserializeOwned;
use soc_core::port::{Context, IntelHits, Watchlist};
use soc_core::record::{Asset, Incident, Indicator, Intel, RecordKind};
use soc_core::text::Untrusted;

use super::{Answer, text};
use crate::embedded::segment::{Label, Lookup, Number, Segment};
use crate::embedded::snapshot::{Served, Snapshot};

/// Fewer look-ups than this take less time than waking a thread does.
const SHARED_LOOKUPS: usize = 256;

type Docs<'s> = Vec<(&'s Segment, u32)>;

impl Snapshot {
    pub(in crate::embedded) fn intel(
        &self,
        cx: &Context,
        indicators: &[Indicator],
        urls: usize,
    ) -> Answer<Vec<IntelHits>> {
        let listings = self.of_kind(RecordKind::Intel);
        let term = |key: &String| Lookup::Listing(key).term();
        let under = |term| Vec::from_iter(self.find(RecordKind::Intel, term));
        let fetch =
            |docs, limit| self.in_file_order(cx, docs, limit, |it: &mut Intel| &mut it.source);
        let hits = |indicator: &Indicator| {
            cx.go_on()?;
            let mut hits = IntelHits::default();
            let keys = indicator.covering_keys(&self.prefix_lengths);
            let mut terms: Vec<_> = keys.iter().map(term).collect();
            // Asking all the filters first lets the processor overlap their cache misses.
            terms.retain(|term| listings.iter().any(|served| served.segment.may_contain(*term)));
            for term in terms {
                hits.covering.extend(fetch(under(term), usize::MAX)?);
            }
            if let Some(key) = indicator.url_host_key() {
                let on_host = under(term(&key));
                hits.urls_total = on_host.len() as u64;
                hits.urls = fetch(on_host, urls)?;
            }
            Ok(hits)
        };
        match indicators.len() {
            ..SHARED_LOOKUPS => indicators.iter().map(hits).collect(),
            _ => indicators.par_iter().map(hits).collect(),
        }
    }

    pub(in crate::embedded) fn watchlist(&self, cx: &Context) -> Answer<Watchlist> {
        if let Some(list) = self.watchlist.get() {
            return Ok(list.clone());
        }
        let (mut digests, mut networks) = (Vec::new(), Vec::new());
        for Served { segment, docs } in self.of_kind(RecordKind::Intel) {
            cx.go_on()?;
            let (watched, labels) =
                (segment.column(Number::Watched).reader(), segment.labels(Label::Network));
            docs.iter().for_each(|doc| {
                digests.extend(watched(doc).checked_sub(1).map(|digest| digest as u32));
                let network = labels.of(doc).map(|number| text(labels.strings.get(number)));
                networks.extend(network.and_then(|it| it.parse::<ipnet::IpNet>().ok()));
            });
        }
        let list = Watchlist::new(digests, networks);
        Ok(self.watchlist.get_or_init(|| list).clone())
    }

    pub(in crate::embedded) fn incidents(&self, cx: &Context) -> Answer<Arc<[Incident]>> {
        if let Some(incidents) = self.incidents.get() {
            return Ok(Arc::clone(incidents));
        }
        let docs = self.all_of_kind(RecordKind::Incidents);
        let mut all =
            self.in_file_order(cx, docs, usize::MAX, |it: &mut Incident| &mut it.source)?;
        all.sort_by_key(|incident| incident.identity.key());
        Ok(Arc::clone(self.incidents.get_or_init(|| all.into())))
    }

    pub(in crate::embedded) fn assets(&self, cx: &Context) -> Answer<Arc<[Asset]>> {
        if let Some(assets) = self.assets.get() {
            return Ok(Arc::clone(assets));
        }
        let docs = self.all_of_kind(RecordKind::Assets);
        let all = self.in_file_order(cx, docs, usize::MAX, |it: &mut Asset| &mut it.source)?;
        Ok(Arc::clone(self.assets.get_or_init(|| all.into())))
    }

    fn all_of_kind(&self, kind: RecordKind) -> Docs<'_> {
        let mut all = Vec::new();
        for Served { segment, docs } in self.of_kind(kind) {
            all.extend(docs.iter().map(|doc| (&**segment, doc)));
        }
        all
    }

    /// The first records in the order of a fresh read, whatever order they were indexed in.
    fn in_file_order<T: DeserializeOwned>(
        &self,
        cx: &Context,
        mut docs: Docs<'_>,
        limit: usize,
        source: impl Fn(&mut T) -> &mut Untrusted,
    ) -> Answer<Vec<T>> {
        if limit > 0 && docs.len() > 1 {
            docs.sort_by_cached_key(|(segment, doc)| self.order_of(segment, *doc));
        }
        let fetch = |(segment, doc): (&Segment, u32)| {
            cx.go_on()?;
            let mut record = segment.stored(doc)?;
            *source(&mut record) = self.source_of(segment, doc);
            Ok(record)
        };
        docs.into_iter().take(limit).map(fetch).collect()
    }
}
