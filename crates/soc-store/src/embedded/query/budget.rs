//! One budget for the tables that questions build, so that many calls at once take no more memory
//! than a few.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use soc_core::port::{Context, PortError};

use crate::embedded::locked;

/// Of all stores in the process.
pub(super) static MEMORY: Budget = Budget::new(300 << 20);

/// A smaller need is not counted, so a quick call never waits behind a large one.
const SMALL: usize = 4 << 20;
/// How often one that waits looks whether its call has ended.
const PAUSE: Duration = Duration::from_millis(20);

pub(super) struct Budget {
    most: usize,
    state: Mutex<State>,
    freed: Condvar,
}

struct State {
    used: usize,
    next_ticket: u64,
    /// First come, first served: small needs must not keep a large one waiting for ever.
    waiting: VecDeque<u64>,
}

/// Given back when it is dropped. Its holder must not ask for more.
pub(super) struct Room<'b>(&'b Budget, usize);

impl Budget {
    const fn new(most: usize) -> Self {
        let state = State { used: 0, next_ticket: 0, waiting: VecDeque::new() };
        Self { most, state: Mutex::new(state), freed: Condvar::new() }
    }

    /// Waits until so many bytes are free. One that needs more than all of them runs alone.
    pub(super) fn reserve(
        &self,
        cx: &Context,
        bytes: usize,
    ) -> Result<Option<Room<'_>>, PortError> {
        if bytes < SMALL {
            return Ok(None);
        }
        let (bytes, mut state) = (bytes.min(self.most), locked(&self.state));
        let ticket = state.next_ticket;
        state.next_ticket += 1;
        state.waiting.push_back(ticket);
        let mut outcome = Ok(());
        while outcome.is_ok()
            && (state.waiting.front() != Some(&ticket) || state.used + bytes > self.most)
        {
            state = self.freed.wait_timeout(state, PAUSE).unwrap_or_else(|it| it.into_inner()).0;
            outcome = cx.go_on();
        }
        state.waiting.retain(|other| *other != ticket);
        self.freed.notify_all();
        outcome?;
        state.used += bytes;
        Ok(Some(Room(self, bytes)))
    }
}

impl Drop for Room<'_> {
    fn drop(&mut self) {
        locked(&self.0.state).used -= self.1;
        self.0.freed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use soc_core::port::{
        Alike, Caller, Control, Count, Dimension, Grouping, Question, Ranking, Watchlist,
    };
    use soc_core::record::{Alert, Collection, Common, FieldName, Record, RecordKind, Severity};

    use super::*;
    use crate::embedded::bitset::BitSet;
    use crate::embedded::now;
    use crate::embedded::query::tests::segment;
    use crate::embedded::snapshot::{Served, Snapshot};

    struct Ended;

    impl Control for Ended {
        fn should_stop(&self) -> bool {
            true
        }

        fn elapsed(&self) -> Duration {
            Duration::ZERO
        }
    }

    #[test]
    fn a_call_waits_for_memory_that_others_hold() {
        let budget = &Budget::new(3 * SMALL);
        let new_call = || Context::new(Caller::local("test"), "test", now());
        // Only a call that has to wait notices that it has ended.
        let at_once = |bytes| budget.reserve(&new_call().with_control(Ended), bytes);
        let (first, second) = (at_once(2 * SMALL).unwrap(), at_once(SMALL).unwrap());
        assert_eq!(at_once(SMALL).err(), Some(PortError::Stopped));
        assert!(at_once(SMALL - 1).is_ok());
        drop(second);
        assert!(at_once(SMALL).is_ok());
        assert_eq!(at_once(usize::MAX).err(), Some(PortError::Stopped));

        std::thread::scope(|scope| {
            let huge =
                scope.spawn(|| budget.reserve(&new_call(), usize::MAX).map(|it| it.unwrap().1));
            drop(first);
            assert_eq!(huge.join().unwrap(), Ok(3 * SMALL));
        });
    }

    /// Whether the question queues while all the memory is taken. It must be answered afterwards.
    fn waits(is_answered: impl FnOnce(&Context) -> bool + Send) -> bool {
        let new_call = || Context::new(Caller::local("test"), "test", now());
        let all = MEMORY.reserve(&new_call(), usize::MAX).unwrap();
        std::thread::scope(|scope| {
            let call = scope.spawn(|| is_answered(&new_call()));
            while !call.is_finished() && locked(&MEMORY.state).waiting.is_empty() {
                std::thread::yield_now();
            }
            let waited = !call.is_finished();
            drop(all);
            assert!(call.join().unwrap());
            waited
        })
    }

    #[test]
    fn every_question_that_builds_a_large_table_is_in_the_budget() {
        let alert = |n: u32| {
            let mut alert = Alert::new(&n.to_string());
            alert.host = Some(format!("host-{n}").as_str().into());
            Record::Alert(alert)
        };
        let segment = segment(&Vec::from_iter((0..45_000).map(alert)));
        let mut index = Snapshot::default();
        let served = Served { docs: BitSet::all(segment.file.docs), segment: segment.into() };
        index.served.insert(RecordKind::Alerts, vec![served]);
        let (of, all) = (Collection::Alerts, &Question::default());
        let by = |dimension| Grouping::Each { dimensions: vec![dimension], limit: 1 };
        let count = Count { group_by: vec![FieldName::Common(Common::Host)], ..Count::default() };
        let alike = Alike { names: &[Common::Host], interval: None };
        let first = |cx: &Context| {
            let (list, criticality) = (&Watchlist::everything(), &|_: &_| Severity::default());
            let by = Ranking { first: 1, list, intel: &|_| Ok(Vec::new()), criticality };
            index.triage_first(cx, all, &by).is_ok()
        };

        assert!(waits(first));
        assert!(waits(|cx| index.triage(cx, all, 1, Some(&Watchlist::everything())).is_ok()));
        assert!(waits(|cx| index.aggregate(cx, all, &by(Dimension::Host)).is_ok()));
        assert!(waits(|cx| index.count(cx, of, all, &count).is_ok()));
        assert!(waits(|cx| index.combinations(cx, of, all, alike).is_ok()));
    }
}
