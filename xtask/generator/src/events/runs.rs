//! Real events come in runs: a host, a process or a caller does much the same for a while.

use fastrand::Rng;

use crate::random::RngExt;

/// What was last drawn for each purpose.
#[derive(Default)]
pub(super) struct Runs {
    pub(super) client: Run,
    pub(super) server: Run,
    pub(super) host: Run,
    pub(super) process: Run,
    pub(super) activity: Run,
    pub(super) stack: Run,
    pub(super) key: Run,
    pub(super) library: Run,
    pub(super) script: Run,
    pub(super) principal: Run,
    pub(super) api: Run,
    pub(super) resource: Run,
}

#[derive(Default)]
pub(super) struct Run(u64);

impl Run {
    /// A skewed draw below `bound`, which is repeated `length` times on average.
    pub(super) fn next(&mut self, rng: &mut Rng, bound: u64, length: u32) -> u64 {
        if rng.u32(..length) == 0 {
            self.0 = rng.skewed(bound);
        }
        self.0
    }

    /// A generator that gives the same draws throughout a run.
    pub(super) fn seeded(&mut self, rng: &mut Rng, length: u32) -> Rng {
        if rng.u32(..length) == 0 {
            self.0 = rng.u64(..);
        }
        Rng::with_seed(self.0)
    }
}
