//! The official TypeScript and Python clients call every tool, over both transports, and must get
//! what the project's own client gets.

mod script;

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::node::Node;
use crate::install;
use crate::project::{self, root};
use crate::server::HttpServer;
use script::Script;

/// Files or folders to serve in place of the fixtures, separated as in `PATH`.
const OWN_DATA: &str = "SOC_MCP_E2E_DATA";
const TYPESCRIPT: &str = "xtask/node/client.ts";
/// These depend on the clock.
const VOLATILE: [&str; 2] = ["next_cursor", "age_seconds"];

/// What a client prints.
#[derive(Deserialize)]
struct ClientOutput {
    tools: Vec<String>,
    replies: Vec<Value>,
    prompts: Vec<Value>,
}

pub(super) fn run(binary: &Path) -> Result<()> {
    let (node, python) = (Node::install()?, install::python()?);
    let staging = node.stage(&[TYPESCRIPT])?;
    let typescript = || node.script(staging.path().join(TYPESCRIPT));
    let python = || {
        let mut command = Command::new(&python);
        command.arg(root().join("xtask/python/client.py"));
        command
    };
    let clients: [(&str, &dyn Fn() -> Command); 2] =
        [("TypeScript", &typescript), ("Python", &python)];

    let data = std::env::var_os(OWN_DATA).unwrap_or(root().join("fixtures/formats").into());
    let files = std::env::split_paths(&data).flat_map(|path| ["--data".into(), path.into()]);
    for (served, mut flags) in
        [("the demo", vec!["--demo".into()]), ("files", Vec::from_iter(files))]
    {
        let folder = tempfile::tempdir()?;
        flags.extend(["--state".into(), folder.path().join("state").into_os_string()]);
        project::output(Command::new(binary).arg("index").args(&flags))?;
        let server = HttpServer::start(binary, &flags)?;
        let script = Script::record(server.url(), served == "the demo")?;
        let calls = folder.path().join("calls.json");
        std::fs::write(&calls, json!(script.calls).to_string())?;

        let stdio: Vec<OsString> = [vec![binary.into(), "stdio".into()], flags].concat();
        for (language, client) in clients {
            for (transport, target) in [("stdio", &stdio), ("HTTP", &vec![server.url().into()])] {
                let who = format!("{language} over {transport}, on {served}");
                let output = client().arg(&calls).args(target).output()?;
                ensure!(
                    output.status.success(),
                    "{who}:\n{}",
                    String::from_utf8_lossy(&output.stderr)
                );
                compare(&who, &script, &serde_json::from_slice(&output.stdout)?)?;
                println!("{who}: {}", script.summary());
            }
        }
    }
    Ok(())
}

fn compare(who: &str, script: &Script, seen: &ClientOutput) -> Result<()> {
    ensure!(seen.tools == script.tools, "{who}: the tools are {:?}", seen.tools);
    ensure!(seen.prompts == script.prompts, "{who}: the prompts are {:?}", seen.prompts);
    ensure!(seen.replies.len() == script.calls.len(), "{who}: replies are missing");
    for ((call, expected), got) in script.calls.iter().zip(&script.replies).zip(&seen.replies) {
        ensure!(
            normalise(got) == normalise(expected),
            "{who}: {call} gave\n{got}\nand not\n{expected}"
        );
    }
    Ok(())
}

/// A reply without the defaults that an SDK adds.
fn normalise(reply: &Value) -> Value {
    let text = reply.pointer("/result/content/0/text").and_then(Value::as_str);
    without_volatile(json!({
        "code": reply.pointer("/error/code"),
        "refused": reply.pointer("/result/isError") == Some(&json!(true)),
        "answer": reply.pointer("/result/structuredContent"),
        "text": text.and_then(|text| text.parse::<Value>().ok()),
    }))
}

fn without_volatile(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_volatile).collect(),
        Value::Object(members) => members
            .into_iter()
            .filter(|(name, _)| !VOLATILE.contains(&name.as_str()))
            .map(|(name, member)| (name, without_volatile(member)))
            .collect(),
        other => other,
    }
}
