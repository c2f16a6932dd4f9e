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
use std::time::Instant;

use anyhow::{Result, ensure};

pub(crate) use self::actions::InNamespace;
pub(crate) use self::semver::install_checker as install_semver_checker;
use crate::style::{self, BAD, GOOD};
use crate::{install, project};

/// A suite gets the path of the product's binary.
type Suite = fn(&Path) -> Result<()>;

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
    let (mut passed, mut failed) = (0, 0);
    for (name, suite) in
        SUITES.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|one| one == name))
    {
        style::heading(name);
        let started = Instant::now();
        match suite(&binary) {
            Ok(()) => {
                anstream::println!(
                    "{GOOD}{name} passed{GOOD:#} in {} s",
                    started.elapsed().as_secs()
                );
                passed += 1;
            }
            Err(error) => {
                anstream::println!("{BAD}{name} FAILED{BAD:#}: {error:#}");
                failed += 1;
            }
        }
    }
    println!("e2e: {passed} passed, {failed} failed");
    ensure!(failed == 0, "some suites failed");
    Ok(())
}
