//! From the findings of a run to its checks and notes.

use serde_json::json;

use super::attempt::{Kind, Runner};
use super::{Finding, Plan, Totals};
use crate::generate::Canary;
use crate::report::{Check, Evidence};
use crate::text::{count, cut, escape_json};

pub(super) fn report(
    totals: &Totals,
    plan: &Plan<'_>,
    runner: &Runner<'_>,
    evidence: &mut Evidence,
) {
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
