//! The public API of the library crates against the last release, judged by cargo-semver-checks.
//!
//! The tool would build every crate's dependencies afresh, twice. It is given rustdoc's JSON
//! instead, made on the dependencies that clippy has checked already.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::install;
use crate::project::{self, root, target_dir};

/// The last released commit.
const RELEASE: &str = "affe6fb9f500f169fb82a186d9784ff04b4a5df8";
const DOCUMENT: &str = "doc --quiet --locked --workspace --lib --no-deps";
/// rustdoc's JSON is unstable. Only rustdoc is told to allow it, since build scripts watch
/// `RUSTC_BOOTSTRAP` and everything would be rebuilt.
const RUSTDOC: &str = "RUSTC_BOOTSTRAP=1 exec rustdoc \"$@\" -Z unstable-options \
    --output-format json --document-private-items --document-hidden-items --cap-lints allow";

pub(crate) fn install_checker() -> Result<PathBuf> {
    install::from_crates_io("cargo-semver-checks", "0.51.0")
}

pub(super) fn run(_binary: &Path) -> Result<()> {
    let checker = install_checker()?;
    let recipe = format!("{RELEASE} {}", project::output(Command::new("rustc").arg("-V"))?);
    let released = install::tool_folder("released-api", &recipe, document_release)?;
    let current = target_dir().join("semver");
    if current.exists() {
        fs::remove_dir_all(&current)?;
    }
    // Naming an example gives the dependencies the features that they have under clippy.
    let mut cargo = project::cargo(&format!("{DOCUMENT} --example launch"));
    cargo
        .env("CARGO_BUILD_BUILD_DIR", target_dir())
        .env("CARGO_TARGET_DIR", current.join("target"));
    document(&mut cargo, &current)?;

    // A crate that is new has no baseline, and one that is gone fails for want of its file.
    let mut files = project::files_below(&released.join("target/doc"))?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
    ensure!(!files.is_empty(), "rustdoc described no crate of {RELEASE}");
    let mut broken = Vec::new();
    for file in &files {
        let name = file.with_extension("").display().to_string();
        println!("{name}");
        let mut check = Command::new(&checker);
        // The versions may be equal, so the kind of release is stated: one that only adds.
        check.args(["semver-checks", "--release-type", "minor"]);
        check.arg("--baseline-rustdoc").arg(released.join("target/doc").join(file));
        check.arg("--current-rustdoc").arg(current.join("target/doc").join(file));
        if !check.status()?.success() {
            broken.push(name);
        }
    }
    ensure!(broken.is_empty(), "not compatible with {RELEASE}: {}", broken.join(", "));
    println!("{} library crates are compatible with {RELEASE}.", files.len());
    Ok(())
}

fn document_release(folder: &Path) -> Result<()> {
    let (source, archive) = (folder.join("source"), folder.join("source.tar"));
    fs::create_dir_all(&source)?;
    let git = |arguments: &[&str]| {
        let mut git = Command::new("git");
        git.args(arguments).current_dir(root());
        git
    };
    if project::output(&mut git(&["rev-parse", "--is-shallow-repository"]))?.trim() == "true" {
        project::run(&mut git(&["fetch", "--quiet", "--unshallow"]))?;
    }
    project::run(git(&["archive", RELEASE, "--output"]).arg(&archive))
        .context("the clone lacks the released commit")?;
    project::run(Command::new("tar").arg("-xmf").arg(&archive).current_dir(&source))?;
    let mut cargo = project::cargo_in_copy(folder, DOCUMENT)?;
    // Today's profile, or the dependencies would be checked a second time.
    cargo.env("CARGO_PROFILE_DEV_DEBUG_ASSERTIONS", "false");
    document(cargo.env("CARGO_PROFILE_DEV_OVERFLOW_CHECKS", "true"), folder)
}

fn document(cargo: &mut Command, folder: &Path) -> Result<()> {
    project::run(cargo.env("RUSTDOC", project::script(&folder.join("rustdoc"), RUSTDOC)?))
}
