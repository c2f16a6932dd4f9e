//! What leaves the checkout, installed outside it as a user would.

mod git;
mod library;
mod release;

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use mcp_check::wire::Target;
use serde_json::{Value, json};

pub(super) use self::git::run as from_git;
use crate::install;
use crate::project::{self, root};

pub(super) fn run(_binary: &Path) -> Result<()> {
    let outside = tempfile::tempdir()?;
    let checkers = install::python_with("package-checks", "xtask/packaging/check.txt")?;
    release::every_form_answers(outside.path(), &checkers.with_file_name("pipx"))?;
    library::core_can_be_embedded(outside.path())?;
    let mut hadolint = Command::new(checkers.with_file_name("hadolint"));
    project::run(hadolint.arg("Dockerfile").current_dir(root()))?;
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

/// A new user's home folder, with one export in it.
struct User {
    home: tempfile::TempDir,
}

impl User {
    fn new() -> Result<Self> {
        let user = Self { home: tempfile::tempdir()? };
        let alert = json!({
            "id": "A-1", "timestamp": "2026-01-05T10:00:00Z", "severity": "HIGH",
            "title": "Mimikatz was run", "host": "wks-7",
        });
        fs::create_dir(user.exports())?;
        fs::write(user.exports().join("alerts.jsonl"), format!("{alert}\n"))?;
        Ok(user)
    }

    /// A shell would stumble over its name.
    fn exports(&self) -> std::path::PathBuf {
        self.home.path().join("Ann's \"exports\" $HOME; `x`")
    }

    /// Starts a server on the exports as a client does, and requires that it finds the alert.
    fn asks(&self, command: &[impl AsRef<OsStr>]) -> Result<()> {
        let mut server = Target::stdio(command).env("HOME", self.home.path());
        for name in ["SOC_MCP_CONFIG", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"] {
            server = server.env_remove(name);
        }
        let reply = server.connect()?.call_tool("search_alerts", json!({"query": "mimikatz"}))?;
        let answer = reply.structured().with_context(|| format!("no answer: {reply:?}"))?;
        let host = answer.pointer("/alerts/0/host").and_then(Value::as_str);
        ensure!(host == Some("wks-7"), "the alert was not found: {answer}");
        Ok(())
    }

    fn asks_program(&self, program: &Path) -> Result<()> {
        self.asks(&[program, Path::new("stdio"), Path::new("--data"), &self.exports()])
    }
}
