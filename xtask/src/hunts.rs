//! `cargo xtask hunts DIR`: serves each folder of `DIR/expected.json` alone, and asks its questions.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::project;
use crate::style::{BAD, GOOD};

#[derive(Deserialize)]
struct Hunt {
    case: PathBuf,
    checks: Vec<Check>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Check {
    question: String,
    tool: String,
    arguments: Value,
    /// Values by their dotted path in the answer.
    expect: BTreeMap<String, Value>,
    /// Whether the answer's coverage has a warning.
    warns: Option<bool>,
}

pub(crate) fn run(dir: &Path) -> Result<()> {
    let list = dir.join("expected.json");
    let text = std::fs::read_to_string(&list)
        .with_context(|| format!("cannot read {}", list.display()))?;
    let hunts: Vec<Hunt> =
        serde_json::from_str(&text).with_context(|| format!("in {}", list.display()))?;
    let binary = project::build_binary()?;
    let (mut asked, mut failed) = (0, 0);
    for Hunt { case, checks } in &hunts {
        let state = tempfile::tempdir()?;
        for check in checks {
            let faults = check.faults(&binary, &dir.join(case), state.path());
            let faults = faults.unwrap_or_else(|error| vec![format!("{error:#}")]);
            let (style, word) = if faults.is_empty() { (GOOD, "ok") } else { (BAD, "FAILED") };
            anstream::println!("{style}{word:6}{style:#} {}: {}", case.display(), check.question);
            for fault in &faults {
                println!("         {fault}");
            }
            asked += 1;
            failed += usize::from(!faults.is_empty());
        }
    }
    println!("hunts: {} of {asked} questions hold", asked - failed);
    ensure!(asked > 0, "{} lists no question", list.display());
    ensure!(failed == 0, "some questions got a wrong answer");
    Ok(())
}

impl Check {
    fn faults(&self, binary: &Path, data: &Path, state: &Path) -> Result<Vec<String>> {
        let mut call = Command::new(binary);
        call.args(["call", &self.tool, "--args", &self.arguments.to_string()]);
        call.arg("--data").arg(data).arg("--state").arg(state).env_remove("SOC_MCP_CONFIG");
        let output = call.output()?;
        let answer: Value = serde_json::from_slice(&output.stdout)
            .with_context(|| format!("no answer: {}", String::from_utf8_lossy(&output.stderr)))?;
        ensure!(answer.get("error").is_none(), "refused: {answer}");

        let at = |path: &str| {
            answer.pointer(&format!("/{}", path.replace('.', "/"))).unwrap_or(&Value::Null)
        };
        let wrong = self.expect.iter().filter(|(path, expected)| at(path) != *expected);
        let mut faults = Vec::from_iter(
            wrong.map(|(path, expected)| format!("{path} is {}, expected {expected}", at(path))),
        );
        let warnings = at("coverage.warnings");
        if self.warns.is_some_and(|warns| warns != warnings.get(0).is_some()) {
            faults.push(format!("the warnings are {warnings}"));
        }
        Ok(faults)
    }
}
