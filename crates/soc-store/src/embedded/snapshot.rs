//! One commit of the index, open for reading.

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use soc_core::port::{Span, Watchlist};
use soc_core::record::{Asset, Incident, PrefixLengths, RecordKind, Time};
use soc_core::text::Untrusted;

use super::bitset::BitSet;
use super::folder::{Folder, Header};
use super::locked;
use super::manifest::{Entry, Manifest, earliest_ends, ranks};
use super::segment::{Number, Segment, Term};

/// The segments' files are looked at no more often than once in this time for each. That is about
/// twenty times what looking takes.
const FILE_CHECK_PAUSE: Duration = Duration::from_micros(25);

pub(super) struct Served {
    pub(super) segment: Arc<Segment>,
    pub(super) docs: BitSet,
}

#[derive(Default)]
pub(super) struct Snapshot {
    /// None while there is no index.
    pub(super) header: Option<Header>,
    pub(super) manifest: Manifest,
    pub(super) prefix_lengths: PrefixLengths,
    pub(super) incidents: OnceLock<Arc<[Incident]>>,
    pub(super) assets: OnceLock<Arc<[Asset]>>,
    pub(super) watchlist: OnceLock<Watchlist>,
    /// What is served under each name.
    pub(super) spans: BTreeMap<(Untrusted, Option<RecordKind>), Span>,
    pub(super) served: BTreeMap<RecordKind, Vec<Served>>,
    /// For each part under a retention, how many of its records of each kind have expired.
    pub(super) expired: BTreeMap<u64, BTreeMap<RecordKind, u64>>,
    pub(super) earliest_ends: BTreeMap<u64, Time>,
    ranks: BTreeMap<u64, usize>,
    files_checked: Mutex<Option<Instant>>,
    lacks_file: AtomicBool,
}

impl Snapshot {
    /// Opens the last commit, keeping what it shares with `old`.
    pub(super) fn load(folder: &Folder, old: &Self) -> io::Result<Self> {
        let (header, manifest) = folder.load()?;
        let open: BTreeMap<_, _> =
            old.segments().filter(|it| it.is_intact()).map(|it| (it.file.id, it)).collect();
        let mut new = Self {
            header: Some(header),
            ranks: ranks(&manifest.parts),
            expired: manifest
                .parts
                .iter()
                .map(|(id, it)| (*id, it.reading.by_kind.clone()))
                .collect(),
            earliest_ends: earliest_ends(manifest.segments.iter()),
            manifest,
            ..Self::default()
        };
        for entry in &new.manifest.segments {
            let segment = match open.get(&entry.file.id) {
                Some(segment) => Arc::clone(segment),
                None => Arc::new(folder.open(entry.file)?),
            };
            let served = Served { segment, docs: entry.served()? };
            new.served.entry(entry.file.kind).or_default().push(served);
            for (part, stats) in &entry.parts {
                let span =
                    new.spans.entry((new.name_of(*part), Some(entry.file.kind))).or_default();
                *span = span.plus(stats.span());
                if let Some(count) =
                    new.expired.get_mut(part).and_then(|it| it.get_mut(&entry.file.kind))
                {
                    *count = count.saturating_sub(stats.docs.into());
                }
            }
        }
        for part in new.manifest.parts.values() {
            new.prefix_lengths.merge(&part.reading.prefix_lengths);
        }
        if !old.is_sound() {
            return Ok(new);
        }
        // A growing log must not make every call read all incidents, assets and intel again.
        if new.dependencies(RecordKind::Incidents).eq(old.dependencies(RecordKind::Incidents)) {
            new.incidents.clone_from(&old.incidents);
        }
        if new.dependencies(RecordKind::Assets).eq(old.dependencies(RecordKind::Assets)) {
            new.assets.clone_from(&old.assets);
        }
        if new.dependencies(RecordKind::Intel).eq(old.dependencies(RecordKind::Intel)) {
            new.watchlist.clone_from(&old.watchlist);
        }
        Ok(new)
    }

    fn segments(&self) -> impl Iterator<Item = &Arc<Segment>> {
        self.served.values().flatten().map(|served| &served.segment)
    }

    /// Whether what has been read from it so far can be relied on.
    pub(super) fn is_sound(&self) -> bool {
        self.segments().all(|segment| segment.is_sound())
    }

    /// Whether it is sound, and its files were all there and untouched a moment ago. A file that
    /// is gone may only have been merged away.
    pub(super) fn is_intact(&self) -> bool {
        let pause = FILE_CHECK_PAUSE * self.manifest.segments.len() as u32;
        let mut checked = locked(&self.files_checked);
        if checked.is_none_or(|checked| checked.elapsed() > pause) {
            *checked = Some(Instant::now());
            let missing = self.segments().filter(|segment| !segment.check_file()).count();
            self.lacks_file.fetch_or(missing > 0, Ordering::Relaxed);
        }
        drop(checked);
        self.is_sound() && !self.lacks_file.load(Ordering::Relaxed)
    }

    /// Everything that the served records of a kind depend on.
    fn dependencies(
        &self,
        kind: RecordKind,
    ) -> impl Iterator<Item = (&Entry, Vec<(Untrusted, Option<&usize>)>)> {
        let parts = |entry: &Entry| {
            entry.parts.keys().map(|part| (self.name_of(*part), self.ranks.get(part))).collect()
        };
        let entries = self.manifest.segments.iter().filter(move |entry| entry.file.kind == kind);
        entries.map(move |entry| (entry, parts(entry)))
    }

    pub(super) fn of_kind(&self, kind: RecordKind) -> &[Served] {
        self.served.get(&kind).map_or(&[], Vec::as_slice)
    }

    /// The served documents that have the term.
    pub(super) fn find<'s>(
        &'s self,
        kind: RecordKind,
        term: Term,
    ) -> impl Iterator<Item = (&'s Segment, u32)> + use<'s> {
        self.of_kind(kind).iter().flat_map(move |Served { segment, docs }| {
            segment.postings(term).filter(|doc| docs.contains(*doc)).map(|doc| (&**segment, doc))
        })
    }

    pub(super) fn name_of(&self, part: u64) -> Untrusted {
        self.manifest
            .parts
            .get(&part)
            .map(|it| it.location.name.as_str().into())
            .unwrap_or_default()
    }

    pub(super) fn source_of(&self, segment: &Segment, doc: u32) -> Untrusted {
        self.name_of(segment.number(Number::Part, doc))
    }

    /// The parts that are served under a name that fits, in ascending order.
    pub(super) fn parts_where(&self, fits: impl Fn(&str) -> bool) -> Vec<u64> {
        let parts = self.manifest.parts.iter();
        parts.filter(|(_, part)| fits(&part.location.name)).map(|(id, _)| *id).collect()
    }

    /// Sorts documents as a fresh read would give them.
    pub(super) fn order_of(&self, segment: &Segment, doc: u32) -> (Option<usize>, u64) {
        let rank = self.ranks.get(&segment.number(Number::Part, doc)).copied();
        (rank, segment.number(Number::Position, doc))
    }
}
