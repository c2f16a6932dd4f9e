//! `cargo xtask dist`: all that a release holds for this machine, around one build of the program.

mod archive;
pub(crate) mod bundle;
mod home;
mod licences;
mod registry;
pub(crate) mod wheel;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

pub(crate) use self::home::Home;
use crate::project::{self, target_dir};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The MCP registry takes at most 100 characters.
const DESCRIPTION: &str =
    "Investigate a security team's own alerts, events, incidents and threat intel";

/// The paths of what was written.
pub(crate) struct Release {
    pub(crate) wheel: PathBuf,
    pub(crate) archive: PathBuf,
    pub(crate) bundle: PathBuf,
    pub(crate) server_json: PathBuf,
}

pub(crate) fn run(home: &Home) -> Result<()> {
    let mut flags = vec!["--profile", "dist"];
    let host = host()?;
    if cfg!(target_os = "linux") {
        // zig links against the old glibc. Naming the target keeps that build apart from the benchmark's.
        flags.extend(["--zig", "--target", &host]);
        flags.extend(wheel::OLD_GLIBC);
    }
    let wheel = wheel::build(home, &flags, &target_dir(), &target_dir().join("dist"))?;
    let scratch = tempfile::tempdir()?;
    let binary = wheel::program(&wheel, scratch.path())?;
    let Release { wheel, archive, bundle, server_json } = complete(home, wheel, &binary)?;
    for file in [wheel, archive, bundle, server_json] {
        println!("{}", file.display());
    }
    if home.repository.is_none() {
        println!("server.json points to example.com. To publish it, give --repository OWNER/NAME.");
    }
    Ok(())
}

/// Packs the wheel's program in the other forms, beside the wheel.
pub(crate) fn complete(home: &Home, wheel: PathBuf, binary: &Path) -> Result<Release> {
    let folder = wheel.parent().context("the wheel is in no folder")?;
    let name = format!("soc-mcp-{VERSION}-{}", host()?);
    let archive = archive::pack(binary, folder, &name)?;
    let bundle = bundle::pack(home, binary, folder, &name)?;
    for file in [&wheel, &archive, &bundle] {
        let line = format!("{}  {}\n", sha256(file)?, file_name(file)?);
        fs::write(file.with_added_extension("sha256"), line)?;
    }
    let server_json = folder.join("server.json");
    fs::write(&server_json, format!("{:#}\n", registry::entry(home, &bundle)?))?;
    Ok(Release { wheel, archive, bundle, server_json })
}

fn host() -> Result<String> {
    Ok(project::output(Command::new("rustc").args(["--print", "host-tuple"]))?.trim().to_owned())
}

fn sha256(file: &Path) -> Result<String> {
    Ok(hex::encode(Sha256::digest(fs::read(file)?)))
}

fn file_name(file: &Path) -> Result<&str> {
    file.file_name().and_then(|name| name.to_str()).context("a file's name is not UTF-8")
}
