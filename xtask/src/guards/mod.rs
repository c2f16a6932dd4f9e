//! `cargo xtask break-a-guard`: proves that each guard has a test that notices its removal.
//!
//! All removals are compiled once into a scratch copy, each behind a switch. A guard is caught when
//! its test passes with every switch off, and fails with the guard's own switch on.

mod entries;
mod libtest;
mod scratch;
mod switch;

use std::collections::BTreeMap;
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use self::entries::Entry;
use self::libtest::{Outcome, Suite};
use self::scratch::{Build, Scratch};
use self::switch::Removal;
use crate::project::root;
use crate::style::{BAD, DIM, GOOD};

/// Many tests wait for a time limit once their guard is gone. One that has run this long makes room
/// for another.
const PROBABLY_WAITING: Duration = Duration::from_secs(4);
/// These suites run last, while the others' time limits pass.
const NEVER_WAIT: [&str; 2] = ["core", "formats"];

/// The entries that are still to be tested, by the numbers of their switches.
type Pending<'a> = BTreeMap<usize, &'a Entry>;

pub(crate) fn run(wanted: &[String]) -> Result<()> {
    let mut entries = entries::load()?;
    let mut unlisted = 0;
    if wanted.is_empty() {
        for name in entries::unlisted(&entries)? {
            report_failure(&name, "has no entry in xtask/guards");
            unlisted += 1;
        }
    } else {
        for name in wanted {
            ensure!(entries.iter().any(|entry| entry.is_called(name)), "no guard is named {name}");
        }
        entries.retain(|entry| wanted.iter().any(|name| entry.is_called(name)));
    }

    let (scratch, started) = (Scratch::lock()?, Instant::now());
    let mut pending: Pending<'_> = entries.iter().enumerate().collect();
    let suites = build(&scratch, &mut pending)?;
    println!("Compiled {} removals in {} s.", pending.len(), started.elapsed().as_secs());
    let passed = test_all(&pending, &suites)?;
    let failed = unlisted + entries.len() - passed;
    println!("guards: {passed} passed, {failed} failed");
    ensure!(failed == 0, "some guards are not proven");
    Ok(())
}

/// Builds the suites. Entries that do not apply or compile are reported, and leave `pending`.
fn build<'a>(scratch: &Scratch, pending: &mut Pending<'a>) -> Result<BTreeMap<&'a str, Suite>> {
    let mut files: BTreeMap<&str, (String, Vec<Removal>)> = BTreeMap::new();
    pending.retain(|switch, entry| {
        let added = std::fs::read_to_string(root().join(&entry.file)).map_err(Into::into).and_then(
            |source| {
                let removal = Removal::new(*switch, &source, &entry.find, &entry.replace)?;
                files.entry(&entry.file).or_insert((source, Vec::new())).1.push(removal);
                anyhow::Ok(())
            },
        );
        if let Err(why) = &added {
            report_failure(&entry.name, &format!("no longer applies to {}: {why}", entry.file));
        }
        added.is_ok()
    });
    while !pending.is_empty() {
        let changes =
            files.iter().map(|(file, (source, all))| (*file, switch::rewrite(source, all)));
        let suites = pending.values().map(|entry| entry.suite.as_str()).collect();
        let rejected = match scratch.build(&changes.collect(), &suites)? {
            Build::Done(suites) => return Ok(suites),
            Build::Rejected(rejected) => rejected,
        };
        for (switch, errors) in rejected {
            let entry = pending.remove(&switch).context("an unknown switch was rejected")?;
            report_failure(&entry.name, &format!("does not compile once removed:\n{errors}"));
        }
        for (_, removals) in files.values_mut() {
            removals.retain(|removal| pending.contains_key(&removal.switch()));
        }
    }
    Ok(BTreeMap::new())
}

/// Runs the tests on every core, and gives the number of guards that were caught.
fn test_all(pending: &Pending<'_>, suites: &BTreeMap<&str, Suite>) -> Result<usize> {
    let mut by_test: BTreeMap<(&str, &str), Pending<'_>> = BTreeMap::new();
    for (switch, entry) in pending {
        by_test.entry((&entry.suite, &entry.test)).or_default().insert(*switch, entry);
    }
    let mut jobs = Vec::from_iter(by_test);
    jobs.sort_by_key(|((suite, _), _)| NEVER_WAIT.contains(suite));
    let cores = thread::available_parallelism()?.get();
    thread::scope(|scope| {
        let mut started: Vec<(Instant, ScopedJoinHandle<'_, _>)> = Vec::new();
        for ((suite, test), guards) in &jobs {
            let suite = suites.get(suite).context("a suite was not built")?;
            loop {
                let running = || started.iter().filter(|(_, job)| !job.is_finished());
                let working = running().filter(|(since, _)| since.elapsed() < PROBABLY_WAITING);
                if working.count() <= cores && running().count() < 6 * cores {
                    break;
                }
                thread::sleep(Duration::from_millis(5));
            }
            started.push((Instant::now(), scope.spawn(|| test_one(suite, test, guards))));
        }
        started.into_iter().map(|(_, job)| job.join().ok().context("a worker panicked")?).sum()
    })
}

/// Runs a test with every switch off, then once for each guard that names it.
fn test_one(suite: &Suite, test: &str, guards: &Pending<'_>) -> Result<usize> {
    let (intact, printed) = suite.run(test, None)?;
    let mut caught = 0;
    for (switch, Entry { name, suite: suite_name, .. }) in guards {
        let started = Instant::now();
        let why = match intact {
            Outcome::Passed => match suite.run(test, Some(*switch))?.0 {
                Outcome::Failed => {
                    let seconds = started.elapsed().as_secs_f32();
                    anstream::println!(
                        "{GOOD}caught{GOOD:#}  {name:36} {seconds:4.1} s  {DIM}{suite_name}/{test}{DIM:#}"
                    );
                    caught += 1;
                    continue;
                }
                Outcome::Passed => "SURVIVED: the test passes without the guard".to_owned(),
                Outcome::Hung => "the test hangs, where it should fail".to_owned(),
                Outcome::Aborted | Outcome::NotRun => {
                    "the process ends without a result, where the test should fail".to_owned()
                }
            },
            Outcome::NotRun => "there is no such test, or it is ignored".to_owned(),
            _ => format!("the test does not pass with the guard in place ({intact:?})\n{printed}"),
        };
        report_failure(name, &format!("{suite_name}/{test}: {why}"));
    }
    Ok(caught)
}

fn report_failure(name: &str, why: &str) {
    anstream::println!("{BAD}FAILED{BAD:#}  {name:36} {why}");
}
