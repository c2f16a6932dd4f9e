//! `smoke`: the handshake, the tool list, and calls with expected values.

use std::collections::HashSet;
use std::path::Path;

use serde_json::Value;

use crate::cases::{Case, Cases};
use crate::report::{Call, Check, Evidence};
use crate::session::Session;
use crate::text::{count, cut};
use crate::{Error, read_json};

pub(crate) struct Plan {
    cases: Cases,
    built_in: bool,
}

impl Plan {
    pub(crate) fn load(file: Option<&Path>, built_in: &str) -> Result<Self, Error> {
        let cases = match file {
            Some(path) => read_json("cases", path)?,
            None if built_in.trim().is_empty() => Cases::default(),
            None => serde_json::from_str(built_in).map_err(|error| {
                Error::Usage(format!("the built-in cases are malformed: {error}"))
            })?,
        };
        Ok(Self { cases, built_in: file.is_none() })
    }
}

pub(crate) fn run(
    session: &mut Session,
    plan: &Plan,
    evidence: &mut Evidence,
) -> Result<(), Error> {
    evidence.checks.extend([handshake(session), tool_list(session)]);
    match plan.cases.mismatch(&session.client.server().info) {
        Some(why) if plan.built_in => {
            let reason = format!("the built-in cases {why}; give your own with --cases");
            evidence.checks.push(Check::skipped("calls", reason));
        }
        Some(why) => {
            evidence.checks.push(Check::ran(
                "calls",
                "the cases fit this server",
                vec![format!("they {why}")],
            ));
        }
        None if plan.cases.cases.is_empty() => {
            evidence
                .checks
                .push(Check::skipped("calls", "there are no cases; give some with --cases"));
        }
        None => {
            evidence.varies.clone_from(&plan.cases.varies);
            for (index, case) in plan.cases.cases.iter().enumerate() {
                call(session, &format!("calls.{}", index + 1), case, evidence)?;
            }
        }
    }
    if session.target.url().is_none() {
        let stray = session.client.stray_lines().iter().map(|line| cut(line, 200)).collect();
        evidence.checks.push(Check::ran("stdout", "stdout holds only JSON-RPC", stray));
    }
    Ok(())
}

fn handshake(session: &Session) -> Check {
    let server = session.client.server();
    let mut problems = Vec::new();
    if !server.info.get("name").is_some_and(Value::is_string) {
        problems.push("serverInfo has no name".to_owned());
    }
    if server.handshake.pointer("/capabilities/tools").is_none() {
        problems.push("the tools capability is not declared".to_owned());
    }
    Check::ran("handshake", "the server names itself and offers tools", problems)
}

fn tool_list(session: &Session) -> Check {
    let mut names = HashSet::new();
    let mut problems = Vec::new();
    for tool in &session.tools {
        let repeated = (!names.insert(&tool.name)).then(|| "it is listed twice".to_owned());
        problems.extend(
            tool.listing_problem().or(repeated).map(|problem| format!("{}: {problem}", tool.name)),
        );
    }
    if session.tools.is_empty() {
        problems.push("the list is empty".to_owned());
    }
    let claim =
        format!("{} with unique names and valid schemas", count(session.tools.len(), "tool"));
    Check::ran("tools", claim, problems)
}

fn call(
    session: &mut Session,
    id: &str,
    case: &Case,
    evidence: &mut Evidence,
) -> Result<(), Error> {
    let claim = format!("{}: {}", case.tool, case.name);
    let Some(tool) = session.tools.iter().find(|tool| tool.name == case.tool).cloned() else {
        evidence.checks.push(Check::ran(
            id,
            claim,
            vec!["the server lists no such tool".to_owned()],
        ));
        return Ok(());
    };
    if !tool.may_call {
        let reason = format!(
            "{0} is not annotated read-only and closed-world; call it with --allow {0}",
            tool.name
        );
        evidence.checks.push(Check::skipped(id, reason));
        return Ok(());
    }
    let arguments = Value::Object(case.arguments.clone());
    let reply = session.client.call_tool(&tool.name, arguments.clone());
    let problems = match &reply {
        Ok(reply) => case.problems(reply).into_iter().chain(tool.answer_problem(reply)).collect(),
        Err(error) => vec![error.to_string()],
    };
    evidence.checks.push(Check::ran(id, claim, problems));
    evidence.calls.push(Call {
        name: case.name.clone(),
        tool: case.tool.clone(),
        arguments,
        response: reply.as_ref().map(|reply| reply.message.clone()).unwrap_or_default(),
        duration_ms: reply.as_ref().ok().map(|reply| reply.elapsed.as_micros() as f64 / 1000.0),
    });
    if reply.is_err() {
        session.restart()?;
    }
    Ok(())
}
