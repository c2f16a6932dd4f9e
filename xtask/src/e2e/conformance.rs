//! The protocol's official checks: the conformance scenarios, and MCP Inspector.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::node::Node;
use crate::server::HttpServer;

/// The scenarios that a server with tools of its own can take. The rest call the suite's test
/// tools and prompts, or need sessions, resources or another capability that the server does not declare.
const SCENARIOS: &[(&str, &[&str])] = &[
    ("2025-11-25", &["server-initialize", "ping", "tools-list", "dns-rebinding-protection"]),
    (
        "2026-07-28",
        &[
            "server-stateless",
            "tools-list",
            "caching",
            "http-header-validation",
            "dns-rebinding-protection",
        ],
    ),
];

const NO_TEST_TOOL: &str = "it calls one of the suite's own test tools";
const NO_RESOURCES: &str = "the server declares no resources";
const NO_SUBSCRIPTIONS: &str = "the lists never change, so nothing can be subscribed to";

/// Every check that does not pass, with its status and the reason.
const EXPECTED_FAILURES: &[(&str, &str, &str)] = &[
    ("server-session-id-visible-ascii", "INFO", "the server keeps no sessions"),
    ("sep-2575-server-rejects-undeclared-capability", "FAILURE", NO_TEST_TOOL),
    ("sep-2575-missing-capability-http-400", "FAILURE", NO_TEST_TOOL),
    ("sep-2575-http-server-no-independent-requests-on-stream", "FAILURE", NO_TEST_TOOL),
    ("sep-2575-server-no-log-without-loglevel", "FAILURE", NO_TEST_TOOL),
    ("sep-2575-server-sends-subscription-ack", "SKIPPED", NO_SUBSCRIPTIONS),
    ("sep-2575-server-tags-subscription-id", "SKIPPED", NO_SUBSCRIPTIONS),
    ("sep-2575-server-honors-notification-filter", "SKIPPED", NO_SUBSCRIPTIONS),
    ("sep-2575-server-sends-tools-list-changed-on-subscription", "SKIPPED", NO_SUBSCRIPTIONS),
    ("sep-2575-server-sends-prompts-list-changed-on-subscription", "SKIPPED", NO_SUBSCRIPTIONS),
    ("sep-2549-resources-list-caching-hints", "FAILURE", NO_RESOURCES),
    ("sep-2549-resources-templates-list-caching-hints", "FAILURE", NO_RESOURCES),
    ("sep-2549-resources-read-caching-hints", "SKIPPED", NO_RESOURCES),
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Check {
    id: String,
    status: String,
    #[serde(default)]
    error_message: String,
}

pub(super) fn run(binary: &Path) -> Result<()> {
    let node = Node::install()?;
    let folder = tempfile::tempdir()?;
    let server = HttpServer::start(binary, ["--demo".as_ref(), "--state".as_ref(), folder.path()])?;

    let mut unused: BTreeMap<_, _> = EXPECTED_FAILURES
        .iter()
        .map(|&(id, status, reason)| ((id.to_owned(), status.to_owned()), reason))
        .collect();
    for (revision, scenarios) in SCENARIOS {
        for scenario in *scenarios {
            let checks = run_scenario(&node, server.url(), revision, scenario)?;
            let (passed, rest): (Vec<_>, _) =
                checks.into_iter().partition(|check| check.status == "SUCCESS");
            println!("{revision} {scenario}: {} passed", passed.len());
            for Check { id, status, error_message } in rest {
                let complaint = format!("{scenario}: {id} is {status}: {error_message}");
                let reason = unused.remove(&(id.clone(), status)).context(complaint)?;
                println!("  excused {id}: {reason}");
            }
            ensure!(!passed.is_empty(), "{scenario} checked nothing");
        }
    }
    ensure!(unused.is_empty(), "these need no excuse any more: {:?}", unused.keys());

    let stdio = [
        binary.as_os_str(),
        "stdio".as_ref(),
        "--demo".as_ref(),
        "--state".as_ref(),
        "state".as_ref(),
    ];
    for (transport, target) in [("stdio", &stdio[..]), ("HTTP", &[server.url().as_ref()])] {
        for era in ["legacy", "modern"] {
            let mut inspector = node.program("mcp-inspector");
            inspector.arg("--cli").args(target).arg("--");
            inspector.args(["--method", "tools/list", "--strict", "--protocol-era", era]);
            inspector.env("MCP_INSPECTOR_SECRET_STORE", "memory").env("HOME", folder.path());
            let verdict = judge_inspection(inspector.current_dir(&folder).output()?)?;
            println!("Inspector --strict, {transport}, {era}: {verdict}");
        }
    }
    Ok(())
}

/// The suite's exit status cannot tell an excused check from another, so its results are read.
fn run_scenario(node: &Node, url: &str, revision: &str, scenario: &str) -> Result<Vec<Check>> {
    let results = tempfile::tempdir()?;
    let mut suite = node.program("conformance");
    suite.args(["server", "--url", url, "--spec-version", revision, "--scenario", scenario]);
    let output = suite.arg("--output-dir").arg(results.path()).output()?;
    let run = fs::read_dir(&results)?.next().with_context(|| {
        format!("{scenario} did not run:\n{}", String::from_utf8_lossy(&output.stderr))
    })??;
    Ok(serde_json::from_slice(&fs::read(run.path().join("checks.json"))?)?)
}

/// Inspector fails only on errors. One kind of warning is excused: answers have fields that may be
/// null, and it finds no way to write that portably. Input schemas must have no warning at all.
fn judge_inspection(output: std::process::Output) -> Result<String> {
    let report = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "Inspector failed:\n{report}");
    let warnings: Vec<_> = report.split("Warning: ").skip(1).collect();
    for warning in &warnings {
        let is_nullable = warning.contains("`type` is an array") && warning.contains(",\"null\"])");
        ensure!(
            is_nullable && warning.contains("Path: outputSchema."),
            "Inspector warns: {warning}"
        );
    }
    let listed: Value = serde_json::from_slice(&output.stdout)?;
    let tools = listed.get("tools").and_then(Value::as_array).map_or(0, Vec::len);
    ensure!(tools > 0, "Inspector listed no tool");
    Ok(format!("{tools} tools, no error, {} warnings of nullable answer fields", warnings.len()))
}
