//! `cargo xtask e2e`: the checks that need outside programs.

mod actions;
mod checker;
mod checks;
mod conformance;
mod dependencies;
mod elasticsearch;
mod fastmcp;
mod lint;
mod nginx;
mod node;
mod opensearch;
mod packaging;
mod sdks;
mod semver;
mod services;
mod signin;
mod vendors;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};

pub(crate) use self::actions::InNamespace;
pub(crate) use self::semver::install_checker as install_semver_checker;
use crate::project;
use crate::style::{self, BAD, GOOD};

/// A suite gets the path of the product's binary.
type Suite = fn(&Path) -> Result<()>;

/// It only compiles, so it runs beside the first suites, which mostly wait or install.
const BESIDE: &str = "git-install";

const SUITES: &[(&str, Suite)] = &[
    ("network", actions::network),
    ("console", actions::console),
    ("accounts", actions::accounts),
    ("lint", lint::run),
    ("checks", checks::run),
    ("services", services::run),
    ("fastmcp", fastmcp::run),
    ("conformance", conformance::run),
    ("sdks", sdks::run),
    ("signin", signin::run),
    ("vendors", vendors::run),
    ("opensearch", opensearch::run),
    ("packaging", packaging::run),
    (BESIDE, packaging::from_git),
    ("dependencies", dependencies::run),
    ("semver", semver::run),
];

pub(crate) fn run(wanted: &[String]) -> Result<()> {
    let names: Vec<&str> = SUITES.iter().map(|(name, _)| *name).collect();
    for name in wanted {
        ensure!(
            names.contains(&name.as_str()),
            "there is no suite {name}; there are {}",
            names.join(", ")
        );
    }
    let binary = project::build_binary()?;
    let (beside, in_turn): (Vec<_>, Vec<_>) = SUITES
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|one| one == name))
        .partition(|(name, _)| *name == BESIDE);
    let binary = binary.as_path();
    let passes = std::thread::scope(|scope| {
        let start = |&(name, suite): &(_, Suite)| (name, scope.spawn(move || timed(suite, binary)));
        let running: Vec<_> = beside.into_iter().map(start).collect();
        let mut passes = Vec::new();
        for (name, suite) in in_turn {
            style::heading(name);
            passes.push(report(name, timed(*suite, binary)));
        }
        for (name, thread) in running {
            style::heading(name);
            passes.push(report(name, thread.join().unwrap_or(Err(anyhow!("it panicked")))));
        }
        passes
    });
    let failed = passes.iter().filter(|passed| !**passed).count();
    println!("e2e: {} passed, {failed} failed", passes.len() - failed);
    ensure!(failed == 0, "some suites failed");
    Ok(())
}

fn timed(suite: Suite, binary: &Path) -> Result<Duration> {
    let started = Instant::now();
    suite(binary).map(|()| started.elapsed())
}

/// Says whether the suite passed.
fn report(name: &str, outcome: Result<Duration>) -> bool {
    match &outcome {
        Ok(time) => anstream::println!("{GOOD}{name} passed{GOOD:#} in {} s", time.as_secs()),
        Err(error) => anstream::println!("{BAD}{name} FAILED{BAD:#}: {error:#}"),
    }
    outcome.is_ok()
}
