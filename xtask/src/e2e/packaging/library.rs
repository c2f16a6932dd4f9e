//! The soc-core package, as a dependency of a crate outside the workspace.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::unpack;
use crate::project::{self, cargo, root, target_dir};

/// Builds the example as a crate of its own, on the package as a registry would hold it.
pub(super) fn core_can_be_embedded(outside: &Path) -> Result<()> {
    project::run(&mut cargo("package --locked --allow-dirty --no-verify --package soc-core"))?;
    let package = format!("package/soc-core-{}.crate", env!("CARGO_PKG_VERSION"));
    unpack(&target_dir().join(package), &outside.join("soc-core"))?;

    let embedder = outside.join("embedder");
    fs::create_dir_all(embedder.join("src"))?;
    fs::copy(outside.join("soc-core/examples/own_records.rs"), embedder.join("src/main.rs"))
        .context("the package lacks its example")?;
    fs::copy(root().join("Cargo.lock"), embedder.join("Cargo.lock"))?;
    let manifest = "[package]\nname = 'embedder'\nedition = '2024'\n\n\
        [dependencies]\nserde_json = '1'\nsoc-core = { path = '../soc-core' }\n\n\
        [profile.dev]\ndebug = false\ndebug-assertions = false\noverflow-checks = true\n";
    fs::write(embedder.join("Cargo.toml"), manifest)?;
    let printed = project::output(
        cargo("run --quiet").current_dir(&embedder).env("CARGO_TARGET_DIR", target_dir()),
    )?;
    ensure!(
        printed.contains("\"malicious\"") && printed.contains("ioc_format"),
        "the embedder printed:\n{printed}"
    );
    println!("A crate outside the workspace embeds the soc-core package.");
    Ok(())
}
