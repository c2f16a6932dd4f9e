//! Runs a target under libFuzzer, within limits of time and memory.
//!
//! A panic does not end the run, also where the product catches it. For each place that panics,
//! the shortest input and its backtrace are kept in `findings/`, so one run shows every fault.

use std::backtrace::Backtrace;
use std::collections::BTreeMap;
use std::fs;
use std::panic::{PanicHookInfo, catch_unwind, set_hook};
use std::sync::Mutex;
use std::time::Duration;

use libfuzzer_sys::Corpus;
use rustix::process::{Resource, Rlimit, setrlimit};
use rustix::time::{ClockId, clock_gettime};

use crate::targets::{self, Target};

/// Without a sanitizer libFuzzer sees only memory that is touched. Past this, allocating fails.
const MAX_MEMORY: u64 = 1 << 30;

/// The input that is being run, and whether it has panicked.
static CURRENT: Mutex<(Vec<u8>, bool)> = Mutex::new((Vec::new(), false));
/// For each place, the length of the input that is kept.
static KEPT: Mutex<BTreeMap<String, usize>> = Mutex::new(BTreeMap::new());

/// Unlike the clock's time, it does not depend on what else the machine does.
pub(crate) fn processor_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap()
}

/// Writes the seeds and the dictionary into the working folder, where libFuzzer is told to look.
pub(crate) fn start() {
    let Some(target) = targets::named() else {
        return targets::list_and_exit();
    };
    fs::create_dir_all("seeds").unwrap();
    let seeds = (target.seeds)();
    for (number, seed) in seeds.iter().enumerate() {
        fs::write(format!("seeds/{number}"), seed).unwrap();
    }
    fs::write("dictionary", crate::seeds::dictionary(target.sources)).unwrap();
    let limit = Some(MAX_MEMORY);
    setrlimit(Resource::Data, Rlimit { current: limit, maximum: limit }).unwrap();
    set_hook(Box::new(keep));
}

pub(crate) fn run(input: &[u8]) -> Corpus {
    let Target { check, seconds, .. } = targets::chosen();
    *CURRENT.lock().unwrap() = (input.to_vec(), false);
    let started = processor_time();
    let _ = catch_unwind(|| {
        check(input);
        let taken = processor_time() - started;
        assert!(taken.as_secs() < *seconds, "it took {taken:?}");
    });
    if CURRENT.lock().unwrap().1 { Corpus::Reject } else { Corpus::Keep }
}

fn keep(panic: &PanicHookInfo<'_>) {
    let (input, has_panicked) = &mut *CURRENT.lock().unwrap();
    // A later panic may only follow from the first.
    if std::mem::replace(has_panicked, true) {
        return;
    }
    let place = panic.location().unwrap();
    let file = place.file().rsplit("src/").next().unwrap().replace(['/', '.'], "-");
    let path = format!("findings/{file}-{}", place.line());
    let mut kept = KEPT.lock().unwrap();
    if kept.get(&path).is_none_or(|length| input.len() < *length) {
        fs::write(&path, &input).unwrap();
        fs::write(format!("{path}.txt"), format!("{panic}\n{}", Backtrace::force_capture()))
            .unwrap();
        kept.insert(path, input.len());
    }
}
