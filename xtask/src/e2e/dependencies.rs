//! No manifest names a dependency that nothing uses.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::install;
use crate::project::{self, cargo, root};

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
    rename: Option<String>,
}

pub(super) fn run(_binary: &Path) -> Result<()> {
    let machete = install::conda("cargo-machete", &["cargo-machete=0.9"])?;
    // Without the metadata it passes over dev-dependencies.
    let mut machete = Command::new(machete.join("bin/cargo-machete"));
    project::run(machete.args(["--with-metadata", "crates", "xtask"]).current_dir(root()))?;

    // cargo-machete does not read the workspace's own list.
    let manifest: toml::Table = std::fs::read_to_string(root().join("Cargo.toml"))?.parse()?;
    let listed = manifest.get("workspace").and_then(|table| table.get("dependencies")?.as_table());
    let mut unused: BTreeSet<_> = listed.context("no [workspace.dependencies]")?.keys().collect();
    let metadata = project::output(&mut cargo("metadata --no-deps --format-version 1"))?;
    for package in serde_json::from_str::<Metadata>(&metadata)?.packages {
        for Dependency { name, rename } in package.dependencies {
            unused.remove(&rename.unwrap_or(name));
        }
    }
    ensure!(unused.is_empty(), "no crate uses these of [workspace.dependencies]: {unused:?}");
    Ok(())
}
