//! Whether the unread input is small enough for a call to wait for it.

/// A call waits for unread input up to this size, rather than answer without it.
pub(super) const SMALL_INPUT: u64 = 8 << 20;
/// Input that has taken more [work](super::manifest::Reading::work) than this only looked small:
/// it is packed. Some files are gone through twice.
pub(super) const SMALL_WORK: u64 = 2 * SMALL_INPUT;
/// Less work than this says too little of the rest.
const SAMPLE: u64 = 1 << 20;

/// The input that the index is behind by.
#[derive(Clone, Copy)]
pub(super) struct Backlog {
    /// The stored bytes that are unread, and that have been read since it fell behind.
    left: u64,
    read: u64,
    work: u64,
}

impl Backlog {
    pub(super) fn new(left: u64) -> Self {
        Self { left, read: 0, work: 0 }
    }

    pub(super) fn after(self, work: u64, left: u64) -> Self {
        Self { left, read: self.read + self.left.saturating_sub(left), work: self.work + work }
    }

    pub(super) fn is_small(self) -> bool {
        let work_left = self.work.saturating_mul(self.left).checked_div(self.read).unwrap_or(0);
        self.left <= SMALL_INPUT
            && self.work <= SMALL_WORK
            && (self.work < SAMPLE || work_left <= 4 * SMALL_WORK)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn input_is_small_until_its_work_shows_otherwise() {
        const MIB: u64 = 1 << 20;
        let backlog = Backlog::new(8 * MIB);
        assert!(backlog.is_small() && !Backlog::new(9 * MIB).is_small());
        assert!(backlog.after(2 * MIB, 7 * MIB).after(12 * MIB, MIB).is_small(), "read twice");
        assert!(backlog.after(MIB / 2, 8 * MIB - 100).is_small(), "one tiny packed file");
        assert!(!backlog.after(2 * MIB, 8 * MIB - 50_000).is_small(), "many packed files");
        assert!(!backlog.after(9 * MIB, 8 * MIB).after(9 * MIB, 8 * MIB).is_small());
    }
}
