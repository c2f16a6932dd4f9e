//! Searches the trail, reading only the blocks that hold what is asked for.

use std::collections::BTreeSet;

use super::block::{Block, lines};
use super::filter::{Entry, Labels};
use super::index::Part;
use super::{AuditError, AuditFilter, AuditReader};

/// The trail at one moment, not verified. Anyone who can write the files chose its text: escape it.
pub struct AuditView {
    pub(super) reader: AuditReader,
    /// Oldest first.
    pub(super) parts: Vec<Part>,
    pub(super) complete: bool,
    pub(super) torn_end: bool,
}

impl AuditView {
    /// Whether it reaches back to the first file. If not, it says nothing of older records.
    pub fn is_complete(&self) -> bool {
        self.complete
    }

    /// How many lines are no records. No filter finds them.
    pub fn unreadable(&self) -> u64 {
        self.blocks().map(|(_, block)| block.unreadable).sum()
    }

    /// The highest number of any record.
    pub fn last_number(&self) -> Option<u64> {
        self.blocks().filter_map(|(_, block)| block.bounds).map(|[_, most]| most.1).max()
    }

    /// The values that [`AuditFilter::caller`] can match.
    pub fn callers(&self) -> BTreeSet<&str> {
        self.values(|labels| &labels.callers)
    }

    /// The values that [`AuditFilter::tool`] can match.
    pub fn tools(&self) -> BTreeSet<&str> {
        self.values(|labels| &labels.tools)
    }

    /// The values that [`AuditFilter::outcome`] can match.
    pub fn outcomes(&self) -> BTreeSet<&str> {
        self.values(|labels| std::slice::from_ref(&labels.outcome))
    }

    /// How many records match, and the lines of up to `limit` of them, newest first, after the
    /// newest `skip`.
    pub fn find(
        &self,
        filter: &AuditFilter,
        skip: u64,
        limit: u64,
    ) -> Result<(u64, Vec<Vec<u8>>), AuditError> {
        let (wanted, mut total, mut found) = (skip..skip.saturating_add(limit), 0, Vec::new());
        for (part, block) in self.blocks().rev() {
            let at_most = candidates(block, filter);
            let is_wanted = total < wanted.end && total + at_most > wanted.start;
            if !is_wanted && block.bounds.is_some_and(|bounds| filter.covers(bounds)) {
                total += at_most;
                continue;
            }
            for line in self.matching(part, block, filter)?.into_iter().rev() {
                found.extend(wanted.contains(&total).then_some(line));
                total += 1;
            }
        }
        Ok((total, found))
    }

    /// The lines of all matching records as they are stored, oldest first, some at a time.
    pub fn into_lines(
        self,
        filter: AuditFilter,
    ) -> impl Iterator<Item = Result<Vec<Vec<u8>>, AuditError>> + Send {
        let places = self.parts.iter().enumerate();
        let places =
            places.flat_map(|(at, part)| part.blocks.iter().map(move |it| (at, it.clone())));
        let read = Vec::from_iter(places).into_iter();
        let read = read.filter_map(move |(at, block)| {
            Some(self.matching(self.parts.get(at)?, &block, &filter))
        });
        read.filter(|lines| !lines.as_ref().is_ok_and(Vec::is_empty))
    }

    pub(super) fn blocks(&self) -> impl DoubleEndedIterator<Item = (&Part, &Block)> {
        self.parts.iter().flat_map(|part| part.blocks.iter().map(move |block| (part, &**block)))
    }

    fn matching(
        &self,
        part: &Part,
        block: &Block,
        filter: &AuditFilter,
    ) -> Result<Vec<Vec<u8>>, AuditError> {
        if candidates(block, filter) == 0 {
            return Ok(Vec::new());
        }
        let bytes = part.read(block).map_err(|cause| self.reader.unreadable(cause))?;
        let is_taken = |line: &&[u8]| Entry::of(line).is_some_and(|entry| filter.takes(&entry));
        Ok(lines(&bytes).filter(is_taken).map(Vec::from).collect())
    }

    fn values(&self, of: fn(&Labels) -> &[Option<String>]) -> BTreeSet<&str> {
        let labels = self.parts.iter().flat_map(|part| &part.labels);
        labels.flat_map(|labels| of(labels)).filter_map(Option::as_deref).collect()
    }
}

/// How many of the block's records may match. If the filter covers its bounds, they all do.
fn candidates(block: &Block, filter: &AuditFilter) -> u64 {
    if !block.bounds.is_some_and(|bounds| filter.overlaps(bounds)) {
        return 0;
    }
    let taken = block.counts.iter().filter(|(labels, _)| filter.takes_labels(labels));
    taken.map(|(_, count)| count).sum()
}
