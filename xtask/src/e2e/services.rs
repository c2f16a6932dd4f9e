//! `soc-mcp sync` against real servers: nginx for feeds, and medallion for TAXII.

mod feeds;
mod taxii;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

const SECRET: &str = "correct-horse-battery";

pub(super) fn run(binary: &Path) -> Result<()> {
    feeds::run(binary)?;
    taxii::run(binary)
}

/// A configuration with one source, and a state folder. Its secret is in the variable `SECRET`.
struct User<'b> {
    binary: &'b Path,
    folder: TempDir,
    secret: &'static str,
}

impl<'b> User<'b> {
    fn new(binary: &'b Path, keys: &str) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("soc.toml"), format!("[[source]]\n{keys}"))?;
        Ok(Self { binary, folder, secret: SECRET })
    }

    /// The exit status, and the JSON that was printed.
    fn run(&self, words: &[&str]) -> Result<(Option<i32>, Value)> {
        let mut command = Command::new(self.binary);
        command.args(words).args(["--config", "soc.toml", "--state", "state"]);
        let output = command.env("SECRET", self.secret).current_dir(&self.folder).output()?;
        let all = String::from_utf8_lossy(&[&*output.stdout, &output.stderr].concat()).into_owned();
        ensure!(!all.contains(self.secret), "the secret was printed: {all}");
        Ok((output.status.code(), serde_json::from_slice(&output.stdout).context(all)?))
    }

    /// Polls, and checks these fields of the report.
    fn syncs(&self, step: &str, expected: Value) -> Result<()> {
        let (status, report) = self.run(&["sync", "--json"])?;
        let entry = report.pointer("/services/0").context("the report has no service")?;
        let mut fields = expected.as_object().into_iter().flatten();
        let is_expected = fields.all(|(name, value)| match (entry.get(name), value.as_str()) {
            (Some(Value::String(text)), Some(part)) => text.contains(part),
            (found, _) => found == Some(value),
        });
        let has_failed = expected.get("cause").is_some();
        ensure!(
            is_expected && status == Some(has_failed.into()),
            "{step}: expected {expected}, and got {entry} with status {status:?}"
        );
        println!("{step}: {expected}");
        Ok(())
    }

    /// The first entry of intel that lists it, or null.
    fn intel(&self, indicator: &str) -> Result<Value> {
        let (_, answer) = self.run(&["call", "get_threat_intel", &format!("ioc={indicator}")])?;
        ensure!(answer.get("found").is_some(), "{indicator}: {answer}");
        Ok(answer.pointer("/matches/0").cloned().unwrap_or(json!(null)))
    }

    fn finds(&self, listed: &str, unlisted: &str) -> Result<()> {
        ensure!(!self.intel(listed)?.is_null(), "{listed} is not found");
        ensure!(self.intel(unlisted)?.is_null(), "{unlisted} is found");
        Ok(())
    }

    fn copy(&self) -> Result<PathBuf> {
        let mut copies = fs::read_dir(self.folder.path().join("state/services"))?;
        Ok(copies.next().context("there is no copy")??.path())
    }
}
