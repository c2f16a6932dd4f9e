//! `fuzz`: generated arguments against every tool that may be called.

mod attempt;

use std::rc::Rc;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::Error;
use crate::generate::{Canary, shrink};
use crate::report::{Check, Evidence};
use crate::session::{NOTHING_TO_CALL, Session};
use crate::text::{count, cut, escape_json};
use crate::tool::Tool;
use attempt::{Kind, Runner};

/// Each attempt at a hang costs a whole timeout, so shrinking has a limit of its own.
const SHRINK_TIME: Duration = Duration::from_secs(120);
/// After this many crashes, hangs and slow replies, more calls to a tool only cost time.
const MAX_COSTLY_FAULTS: usize = 10;

/// One call to make again.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Replay {
    tool: String,
    arguments: Map<String, Value>,
}

pub(crate) struct Plan<'a> {
    pub(crate) seed: u64,
    pub(crate) runs: usize,
    pub(crate) slow: Duration,
    pub(crate) tools: &'a [String],
    pub(crate) replay: Option<&'a Replay>,
    /// Gives the command line that fuzzes the same target with these further options.
    pub(crate) command: &'a dyn Fn(&[String]) -> String,
}

struct Finding {
    kind: Kind,
    tool: String,
    arguments: Value,
    detail: String,
}

#[derive(Default)]
struct Totals {
    calls: usize,
    rejected: usize,
    answers: usize,
    answers_with_schema: usize,
    calls_with_url: usize,
    findings: Vec<Finding>,
    notes: Vec<String>,
}

pub(crate) fn run(
    session: &mut Session,
    plan: &Plan<'_>,
    evidence: &mut Evidence,
) -> Result<(), Error> {
    let tools = chosen(session, plan)?;
    if tools.is_empty() {
        evidence.checks.push(Check::skipped("fuzz", NOTHING_TO_CALL));
        return Ok(());
    }
    let canary = if session.target.is_local() { Canary::start() } else { Canary::file_only() };
    let canary =
        canary.map_err(|error| Error::Usage(format!("cannot set up the canary: {error}")))?;
    let mut runner = Runner { session, canary: &canary, slow: plan.slow, lost: None };
    let mut totals = Totals::default();
    for tool in &tools {
        match (plan.replay, tool.generator()) {
            (Some(replay), _) => {
                let arguments = canary.aim(&replay.arguments.clone().into());
                exercise(&mut runner, tool, std::iter::once(arguments), false, &mut totals);
            }
            (None, Ok(generator)) => {
                let generator = generator.with_canary(&canary);
                let cases = generator.cases(plan.seed).take(plan.runs).map(|case| case.arguments);
                exercise(&mut runner, tool, cases, true, &mut totals);
            }
            (None, Err(error)) => {
                evidence.checks.push(Check::skipped("fuzz", format!("{}: {error}", tool.name)))
            }
        }
    }
    report(&totals, plan, &runner, evidence);
    match runner.lost {
        // The crash that took the server down is the result, and not a fault of the transport.
        Some(error)
            if totals
                .findings
                .iter()
                .any(|found| matches!(found.kind, Kind::Crash | Kind::Hang)) =>
        {
            evidence.notes.push(format!(
                "The run stopped early, and the last finding may not be minimal: {error}"
            ));
            Ok(())
        }
        Some(error) => Err(error.into()),
        None => Ok(()),
    }
}

fn chosen(session: &Session, plan: &Plan<'_>) -> Result<Vec<Rc<Tool>>, Error> {
    let names = plan.replay.map_or(plan.tools, |replay| std::slice::from_ref(&replay.tool));
    let mut tools = session.callable();
    if let Some(name) = names.iter().find(|name| tools.iter().all(|tool| tool.name != **name)) {
        return Err(Error::Usage(format!(
            "{name} is not listed, or may be called only with --allow {name}"
        )));
    }
    tools.retain(|tool| names.is_empty() || names.contains(&tool.name));
    Ok(tools)
}

/// Keeps the first finding of each kind for the tool.
fn exercise(
    runner: &mut Runner<'_>,
    tool: &Tool,
    cases: impl Iterator<Item = Value>,
    reduce: bool,
    totals: &mut Totals,
) {
    let (mut costly, mut answers) = (0, 0);
    for arguments in cases {
        if runner.lost.is_some() {
            return;
        }
        let attempt = runner.attempt(tool, &arguments);
        totals.calls += 1;
        totals.rejected += usize::from(attempt.rejected);
        answers += usize::from(attempt.answered);
        totals.answers += usize::from(attempt.answered);
        totals.answers_with_schema += usize::from(attempt.answered && tool.has_output_schema());
        totals.calls_with_url +=
            usize::from(runner.canary.url().is_some_and(|url| arguments.to_string().contains(url)));
        for (kind, detail) in attempt.faults {
            costly += usize::from(matches!(kind, Kind::Crash | Kind::Hang | Kind::Slow));
            if totals.findings.iter().all(|known| known.kind != kind || known.tool != tool.name) {
                let found =
                    Finding { kind, tool: tool.name.clone(), arguments: arguments.clone(), detail };
                totals.findings.push(if reduce {
                    minimize(runner, tool, found, &mut totals.notes)
                } else {
                    found
                });
            }
        }
        if costly >= MAX_COSTLY_FAULTS {
            totals.notes.push(format!(
                "{} was left after {costly} crashes, hangs or slow replies.",
                tool.name
            ));
            return;
        }
    }
    if answers == 0 && reduce {
        totals
            .notes
            .push(format!("{} refused every case, so only its validation was tested.", tool.name));
    }
}

fn minimize(
    runner: &mut Runner<'_>,
    tool: &Tool,
    mut found: Finding,
    notes: &mut Vec<String>,
) -> Finding {
    let started = Instant::now();
    found.arguments = shrink(&found.arguments, |candidate| {
        if started.elapsed() > SHRINK_TIME {
            return false;
        }
        let same = runner
            .attempt(tool, candidate)
            .faults
            .into_iter()
            .find(|(kind, _)| *kind == found.kind);
        same.map(|(_, detail)| found.detail = detail).is_some()
    });
    if started.elapsed() > SHRINK_TIME {
        notes.push(format!(
            "Time ran out while shrinking the {} finding of {}.",
            found.kind.id(),
            tool.name
        ));
    }
    found
}

fn report(totals: &Totals, plan: &Plan<'_>, runner: &Runner<'_>, evidence: &mut Evidence) {
    let canary = runner.canary;
    for kind in Kind::ALL {
        let mut problems = Vec::new();
        for Finding { tool, arguments, detail, .. } in
            totals.findings.iter().filter(|found| found.kind == kind)
        {
            let arguments = canary.to_portable(arguments);
            let call = escape_json(&json!({"tool": tool, "arguments": arguments}).to_string());
            let replay = (plan.command)(&["--replay".to_owned(), call]);
            problems.push(format!("{tool} {}: {detail}", cut(&arguments.to_string(), 200)));
            evidence.notes.push(format!("Replay the {} finding: {replay}", kind.id()));
            evidence.findings.push(
                json!({"kind": kind.id(), "tool": tool, "arguments": arguments, "detail": detail, "replay": replay}),
            );
        }
        if kind == Kind::Forgery && problems.is_empty() && canary.visits() > 0 {
            problems.push("the server connected to the canary's URL between calls".to_owned());
        }
        let (claim, skip_reason) = describe(kind, totals, plan, canary);
        let skip_reason = skip_reason
            .or(runner.lost.as_ref().map(|_| "the server was lost before the run ended"));
        evidence.checks.push(match skip_reason {
            Some(reason) if problems.is_empty() => Check::skipped(kind.id(), reason),
            _ => Check::ran(kind.id(), claim, problems),
        });
    }
    evidence.notes.extend_from_slice(&totals.notes);
    if plan.replay.is_none() {
        evidence.seed = Some(plan.seed);
        let mut options = vec![format!("--seed={}", plan.seed), format!("--runs={}", plan.runs)];
        options.extend(plan.tools.iter().map(|tool| format!("--tool={tool}")));
        let (calls, again) = (count(totals.calls, "case"), (plan.command)(&options));
        evidence.notes.push(format!(
            "Seed {}: {calls}, {} answered. Run them again: {again}",
            plan.seed, totals.answers
        ));
    }
}

/// What a pass claims, and why finding nothing would prove nothing.
fn describe(
    kind: Kind,
    totals: &Totals,
    plan: &Plan<'_>,
    canary: &Canary,
) -> (String, Option<&'static str>) {
    let unless = |tested: usize, reason| (tested == 0).then_some(reason);
    let no_calls = unless(totals.calls - totals.rejected, "no call reached a tool");
    match kind {
        Kind::Crash => {
            (format!("no crash or internal error in {}", count(totals.calls, "call")), no_calls)
        }
        Kind::Hang => ("every call gets a reply".to_owned(), no_calls),
        Kind::Slow => (format!("no reply takes over {:?}", plan.slow), no_calls),
        Kind::Schema => (
            format!("answers match their output schema ({})", totals.answers_with_schema),
            unless(totals.answers_with_schema, "no tool with an output schema gave an answer"),
        ),
        Kind::Leak => (
            "no error holds a backtrace or a path, and no reply the canary's file".to_owned(),
            no_calls,
        ),
        Kind::Forgery => (
            format!("the canary's URL is never fetched ({})", count(totals.calls_with_url, "call")),
            match canary.url() {
                Some(_) => {
                    no_calls.or(unless(totals.calls_with_url, "no case held the canary's URL"))
                }
                None => {
                    Some("the server is on another machine, which cannot reach a loopback canary")
                }
            },
        ),
    }
}
