//! `fuzz`: generated arguments against every tool that may be called.

mod attempt;
mod report;

use std::rc::Rc;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::Error;
use crate::generate::{Canary, shrink};
use crate::report::{Check, Evidence};
use crate::session::{NOTHING_TO_CALL, Session};
use crate::tool::Tool;
use attempt::{Kind, Runner};
use report::report;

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
