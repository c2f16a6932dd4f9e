//! What leaves the checkout: the archive, the soc-core package, and the licences in them.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::install;
use crate::dist;
use crate::project::{self, cargo, root, target_dir};

pub(super) fn run(binary: &Path) -> Result<()> {
    let outside = tempfile::tempdir()?;
    archive_works(binary, outside.path())?;
    core_can_be_embedded(outside.path())?;
    let deny = install::conda("cargo-deny", &["cargo-deny=0.19"])?.join("bin/cargo-deny");
    project::run(
        Command::new(deny)
            .args(["--locked", "check", "licenses", "sources", "bans"])
            .current_dir(root()),
    )
}

fn unpack(archive: &Path, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    project::run(
        Command::new("tar").args(["--strip-components=1", "-xzf"]).arg(archive).current_dir(folder),
    )
}

fn archive_works(binary: &Path, outside: &Path) -> Result<()> {
    let folder = outside.join("unpacked");
    unpack(&dist::pack(binary, outside)?, &folder)?;
    let notice = fs::read_to_string(folder.join("LICENSE-ATTACK"))?;
    ensure!(notice.contains("The MITRE Corporation"), "the archive lacks MITRE's notice");
    let mut smoke = Command::new(folder.join("soc-mcp"));
    smoke.args([
        "check",
        "smoke",
        "--strict",
        "--",
        "./soc-mcp",
        "stdio",
        "--demo",
        "--state",
        "state",
    ]);
    project::run(smoke.current_dir(&folder))
}

/// Builds the example as a crate of its own, on the package as a registry would hold it.
fn core_can_be_embedded(outside: &Path) -> Result<()> {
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
