//! Runs `soc-mcp check`, and compares its report with what is expected.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// The checker and one target. Files that its commands name are in `folder`.
pub(super) struct Checker<'a> {
    binary: &'a Path,
    folder: &'a Path,
    target: Vec<OsString>,
    token: Option<&'a str>,
}

impl<'a> Checker<'a> {
    /// Without a target, for `compare`.
    pub(super) fn new(binary: &'a Path, folder: &'a Path) -> Self {
        Self { binary, folder, target: Vec::new(), token: None }
    }

    /// Adds arguments that end every command.
    pub(super) fn with(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.target.extend(arguments.into_iter().map(|word| word.as_ref().to_owned()));
        self
    }

    pub(super) fn with_token(self, token: &'a str) -> Self {
        Self { token: Some(token), ..self.with(["--header-env", "Authorization=SOC_MCP_TOKEN"]) }
    }

    /// Runs these space-separated arguments, and requires that nothing fails.
    pub(super) fn passes(&self, arguments: &str, evidence: &str) -> Result<()> {
        self.fails(arguments, evidence, &[])
    }

    /// Requires that exactly these checks fail. The table is shown only if it is not as expected.
    pub(super) fn fails(&self, arguments: &str, evidence: &str, expected: &[&str]) -> Result<()> {
        let mut command = Command::new(self.binary);
        command
            .arg("check")
            .args(arguments.split(' '))
            .args(["--out", evidence])
            .args(&self.target);
        command.env_remove("SOC_MCP_CONFIG").envs(self.token.map(|token| ("SOC_MCP_TOKEN", token)));
        let output = command.current_dir(self.folder).output()?;
        let printed =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let written = std::fs::read(self.folder.join(evidence)).context(printed.clone())?;
        let written: Value = serde_json::from_slice(&written)?;
        let checks = written.get("checks").and_then(Value::as_array).into_iter().flatten();
        let failed: Vec<_> = checks
            .filter(|check| check.get("outcome").is_some_and(|outcome| outcome == "failed"))
            .filter_map(|check| check.get("id")?.as_str())
            .collect();
        ensure!(
            failed == expected && output.status.code() == Some(i32::from(!expected.is_empty())),
            "`check {arguments}` should have failed {expected:?} and no more, but gave {}:\n{printed}",
            output.status
        );
        let name = arguments.split(' ').next().unwrap_or_default();
        let due = if failed.is_empty() {
            String::new()
        } else {
            format!(" ({}, as due)", failed.join(", "))
        };
        println!("  {name:<9} {}{due}", printed.lines().last().unwrap_or_default());
        Ok(())
    }
}
