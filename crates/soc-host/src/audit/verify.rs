//! Walks the chain, and tells what happened where it first breaks.

use std::io;

use super::key::Key;
use super::record::{ChainFields, Link, VERSION};
use super::{Checkpoint, Fault, FaultKind, Place, Verification};

/// What is known of the chain from outside its files.
pub(super) struct Rules<'c> {
    pub(super) key: Option<Key>,
    pub(super) keyed_from: u64,
    pub(super) kept_from: u64,
    pub(super) checkpoint: Option<&'c Checkpoint>,
}

/// Lines of the trail, oldest first.
type Lines<'l> = &'l mut dyn Iterator<Item = io::Result<(Vec<u8>, Place)>>;

/// How far a verification has come. The default is the start of the trail.
#[derive(Clone)]
pub(super) struct Progress {
    last: Link,
    last_place: Option<Place>,
    /// Its fault is one that no further line can mend.
    found: Verification,
}

impl Default for Progress {
    fn default() -> Self {
        Self { last: Link::origin(), last_place: None, found: Verification::default() }
    }
}

impl Progress {
    pub(super) fn is_broken(&self) -> bool {
        self.found.fault.is_some()
    }
}

/// Checks the `lines` that follow the `progress`.
pub(super) fn verify<'r>(
    lines: Lines<'r>,
    rules: &'r Rules<'r>,
    progress: Progress,
) -> io::Result<(Verification, Progress)> {
    let Progress { last, last_place, found } = progress;
    let mut verifier = Verifier { lines, rules, last, last_place, found };
    if verifier.found.fault.is_none() {
        verifier.found.fault = verifier.first_fault()?;
    }
    let fault = verifier.found.fault.clone().or_else(|| verifier.fault_at_end());
    let Verifier { last, last_place, found, .. } = verifier;
    let head = last_place.as_ref().map(|_| Checkpoint { seq: last.seq, hash: last.hash.clone() });
    Ok((Verification { fault, head, ..found.clone() }, Progress { last, last_place, found }))
}

struct Verifier<'r> {
    lines: Lines<'r>,
    rules: &'r Rules<'r>,
    last: Link,
    last_place: Option<Place>,
    found: Verification,
}

impl Verifier<'_> {
    fn first_fault(&mut self) -> io::Result<Option<Fault>> {
        while let Some((line, place)) = self.lines.next().transpose()? {
            let Some(record) = ChainFields::of(&line).filter(|record| record.hash_matches(&line))
            else {
                return self.unexpected_line(FaultKind::Edited, place).map(Some);
            };
            if self.last_place.is_none() && record.seq > 1 {
                self.last.seq = record.seq.min(self.rules.kept_from) - 1;
                self.last.hash.clone_from(&record.prev);
            }
            // guard: audit_sequence
            if record.seq != self.expected_seq() {
                return self.out_of_sequence(&record, place).map(Some);
            }
            if let Some(kind) = self.key_or_version_fault(&record) {
                return self.unexpected_line(kind, place).map(Some);
            }
            // guard: audit_link
            if record.prev != self.last.hash {
                return self.broken_link(&record, place).map(Some);
            }
            if self.contradicts_checkpoint(record.seq, &record.hash) {
                return Ok(Some(self.fault(FaultKind::Rewritten, Some(place))));
            }
            if self.last_place.is_none() && self.contradicts_checkpoint(self.last.seq, &record.prev)
            {
                return Ok(Some(Fault {
                    kind: FaultKind::Rewritten,
                    seq: self.last.seq,
                    place: None,
                }));
            }
            self.found.records += 1;
            self.found.keyed += u64::from(record.mac.is_some());
            self.found.authenticated += u64::from(self.key_for(&record).is_some());
            (self.last, self.last_place) = (record.into_link(), Some(place));
        }
        Ok(None)
    }

    /// The number of the record that should come next.
    fn expected_seq(&self) -> u64 {
        self.last.seq.saturating_add(1)
    }

    fn fault(&self, kind: FaultKind, place: Option<Place>) -> Fault {
        Fault { kind, seq: self.expected_seq(), place }
    }

    fn key_for(&self, record: &ChainFields) -> Option<&Key> {
        self.rules.key.as_ref().filter(|_| record.seq >= self.rules.keyed_from)
    }

    fn key_or_version_fault(&self, record: &ChainFields) -> Option<FaultKind> {
        let forged = self.key_for(record).and_then(|key| match &record.mac {
            // guard: audit_no_downgrade
            None => Some(FaultKind::Unkeyed),
            Some(_) if record.key_id.as_deref() != Some(key.id()) => Some(FaultKind::OtherKey),
            // guard: audit_hmac
            Some(mac) => (!key.verifies(&record.hash, mac)).then_some(FaultKind::Edited),
        });
        forged.or((record.v != VERSION).then_some(FaultKind::NewerFormat))
    }

    fn contradicts_checkpoint(&self, seq: u64, hash: &str) -> bool {
        // guard: audit_checkpoint_hash
        self.rules.checkpoint.is_some_and(|at| at.seq == seq && !at.hash.eq_ignore_ascii_case(hash))
    }

    fn fault_at_end(&self) -> Option<Fault> {
        let archived = self.last.seq.saturating_sub(self.found.records);
        match self.rules.checkpoint {
            // guard: audit_cut_tail
            Some(at) if at.seq > self.last.seq => Some(self.fault(FaultKind::CutTail, None)),
            // A checkpoint among archived records would otherwise pass without being checked.
            Some(at) if at.seq < archived => {
                Some(Fault { kind: FaultKind::Removed, seq: at.seq, place: None })
            }
            _ if self.found.records == 0 => Some(self.fault(FaultKind::Empty, None)),
            // Records before `keyed_from` count only if a keyed one follows from them.
            _ if self.rules.key.is_some() && self.found.authenticated == 0 => {
                let place = self.last_place.clone();
                Some(Fault { kind: FaultKind::Unkeyed, seq: self.last.seq, place })
            }
            _ => None,
        }
    }

    /// A line that is not the expected record: it was inserted if that record still follows.
    fn unexpected_line(&mut self, otherwise: FaultKind, place: Place) -> io::Result<Fault> {
        let kind = if self.expected_record_follows()? { FaultKind::Inserted } else { otherwise };
        Ok(self.fault(kind, Some(place)))
    }

    fn out_of_sequence(&mut self, record: &ChainFields, place: Place) -> io::Result<Fault> {
        if record.seq > self.expected_seq() {
            let moved = self.expected_record_follows()?;
            let kind = if moved { FaultKind::Reordered } else { FaultKind::Removed };
            return Ok(self.fault(kind, Some(place)));
        }
        // Of two records with one number, the genuine one is the one that the next record links to.
        let is_duplicate = record.seq == self.last.seq && record.hash != self.last.hash;
        if is_duplicate && self.next_record()?.is_some_and(|next| next.prev == record.hash) {
            return Ok(self.fault_in_last(FaultKind::Inserted));
        }
        Ok(self.fault(FaultKind::Inserted, Some(place)))
    }

    /// Two records match their own hashes but do not link, so one was edited and hashed again.
    fn broken_link(&mut self, record: &ChainFields, place: Place) -> io::Result<Fault> {
        Ok(match self.next_record()? {
            Some(next) if next.seq == record.seq => self.fault(FaultKind::Inserted, Some(place)),
            Some(next) if next.prev != record.hash => self.fault(FaultKind::Edited, Some(place)),
            _ if self.last_place.is_none() => self.fault(FaultKind::Edited, Some(place)),
            _ => self.fault_in_last(FaultKind::Edited),
        })
    }

    fn fault_in_last(&self, kind: FaultKind) -> Fault {
        Fault { kind, seq: self.last.seq, place: self.last_place.clone() }
    }

    fn expected_record_follows(&mut self) -> io::Result<bool> {
        while let Some(record) = self.next_record()? {
            if record.seq == self.expected_seq() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn next_record(&mut self) -> io::Result<Option<ChainFields>> {
        while let Some((line, _)) = self.lines.next().transpose()? {
            if let Some(record) = ChainFields::of(&line).filter(|record| record.hash_matches(&line))
            {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }
}
