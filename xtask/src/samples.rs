//! `cargo xtask samples DIR`: serves each file of `DIR/expected.json` alone, and checks its answers.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use mcp_check::wire::Target;
use serde::Deserialize;
use serde_json::Value;

use crate::project;
use crate::style::{BAD, GOOD};

/// Expected values that the contract has overtaken: the file, the arguments, the path, the listed
/// value and the right one. Each is announced when it is used.
const CORRECTIONS: [(&str, &str, &str, u64, u64); 1] = [
    // 85 of its alerts wrap a Suricata alert of severity 1, which makes them HIGH.
    ("alerts/wazuh/ait_insect_alerts.json", r#"{"min_severity":"high"}"#, "total", 0, 85),
];

#[derive(Deserialize)]
struct Sample {
    file: PathBuf,
    kind: String,
    records: Option<u64>,
    checks: Vec<Check>,
}

#[derive(Deserialize)]
struct Check {
    tool: String,
    arguments: Value,
    /// Values by their dotted path in the answer.
    expect: BTreeMap<String, Value>,
}

pub(crate) fn run(dir: &Path) -> Result<()> {
    let list = dir.join("expected.json");
    let text = std::fs::read_to_string(&list)
        .with_context(|| format!("cannot read {}", list.display()))?;
    let samples: Vec<Sample> =
        serde_json::from_str(&text).with_context(|| format!("in {}", list.display()))?;
    ensure!(!samples.is_empty(), "{} lists no file", list.display());
    let binary = project::build_binary()?;
    let mut failed = 0;
    for sample in &samples {
        let faults = sample.faults(&binary, dir).unwrap_or_else(|error| vec![format!("{error:#}")]);
        let (style, word) = if faults.is_empty() { (GOOD, "ok") } else { (BAD, "FAILED") };
        anstream::println!("{style}{word:6}{style:#} {}", sample.file.display());
        for fault in &faults {
            println!("         {fault}");
        }
        failed += usize::from(!faults.is_empty());
    }
    println!("samples: {} passed, {failed} failed", samples.len() - failed);
    ensure!(failed == 0, "some samples were misread");
    Ok(())
}

impl Sample {
    fn corrected(&self, arguments: &Value, path: &str, listed: &Value) -> Value {
        let asked = arguments.to_string();
        for (file, arguments, own_path, wrong, right) in CORRECTIONS {
            if self.file == Path::new(file)
                && (arguments, own_path) == (&asked, path)
                && *listed == wrong
            {
                println!("note   {file}: {asked} must give {path} {right}, not the listed {wrong}");
                return right.into();
            }
        }
        listed.clone()
    }

    fn faults(&self, binary: &Path, dir: &Path) -> Result<Vec<String>> {
        let (state, file) = (tempfile::tempdir()?, dir.join(&self.file));
        let flags =
            ["--data".as_ref(), file.as_os_str(), "--state".as_ref(), state.path().as_os_str()];
        let mut faults = Vec::new();
        let mut compare = |what: &str, answer: &Value, path: &str, expected: &Value| {
            let found =
                answer.pointer(&format!("/{}", path.replace('.', "/"))).unwrap_or(&Value::Null);
            if !agrees(path, found, expected) {
                faults.push(format!("{what}: {path} is {found}, expected {expected}"));
            }
        };

        let mut index = Command::new(binary);
        let indexed =
            index.args(["index", "--json"]).args(flags).env_remove("SOC_MCP_CONFIG").output()?;
        let report = serde_json::from_slice(&indexed.stdout).with_context(|| {
            format!("index gave no report: {}", String::from_utf8_lossy(&indexed.stderr))
        })?;
        compare("index", &report, "files.0.kind", &self.kind.as_str().into());
        if let Some(records) = self.records {
            compare("index", &report, "files.0.records", &records.into());
        }

        let command = [binary.as_os_str(), "stdio".as_ref()].into_iter().chain(flags);
        let mut client = Target::stdio(command).env_remove("SOC_MCP_CONFIG").connect()?;
        for Check { tool, arguments, expect } in &self.checks {
            let answer = client.call_tool(tool, arguments.clone())?.body();
            for (path, expected) in expect {
                let expected = self.corrected(arguments, path, expected);
                compare(&format!("{tool} {arguments}"), &answer, path, &expected);
            }
        }
        Ok(faults)
    }
}

/// A timestamp is expected to the second, and without its zone.
fn agrees(path: &str, found: &Value, expected: &Value) -> bool {
    match (found.as_str(), expected.as_str()) {
        (Some(found), Some(second)) if path.ends_with("timestamp") => {
            found.get(..19) == Some(second)
        }
        _ => found == expected,
    }
}
