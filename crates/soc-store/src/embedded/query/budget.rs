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
    use soc_core::port::{Caller, Control};

    use super::*;
    use crate::embedded::now;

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
}
