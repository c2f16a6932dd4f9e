//! What `approvals list` prints.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde::Serialize;
use serde_json::json;
use soc_core::record::Time;
use soc_core::response::{ActionId, ActionRequest, ActionState, Isolation, Run};
use soc_core::text::Untrusted;
use soc_core::verdict::Verdict;

use super::show::{joined, quoted, runs, to_the_second, what};

pub(super) type Verdicts = HashMap<ActionId, Arc<Verdict>>;

/// `requests` are in the order in which they are shown.
pub(super) fn table(
    requests: &[ActionRequest],
    isolated: &[Isolation],
    verdicts: &Verdicts,
) -> String {
    if requests.is_empty() {
        return "No requests. If you expected one, give the same --state as the server has.".into();
    }
    let nouns = BTreeSet::from_iter(requests.iter().map(|request| request.subject.noun()));
    let targets = Vec::from_iter(nouns).join("/").to_uppercase();
    let heading = ["ID", "STATE", "ACTION", &targets, "FILED", "ASKED BY"].map(String::from);
    let cells = |request: &ActionRequest| {
        let (action, target) = what(&request.subject);
        let (id, state) = (request.id.to_string(), request.state.as_str().to_owned());
        [
            id,
            state,
            action.into(),
            target,
            to_the_second(request.filed),
            joined(&request.requested_by),
        ]
    };
    let rows = Vec::from_iter(requests.iter().map(cells));
    let widest = |column: usize| {
        rows.iter().chain([&heading]).filter_map(|row| row.get(column)).map(String::len).max()
    };
    let [actions, targets] = [2, 3].map(|column| widest(column).unwrap_or(0));
    let line = |[id, state, action, target, filed, askers]: &[String; 6]| {
        format!("{id:14}  {state:10}  {action:actions$}  {target:targets$}  {filed:20}  {askers}")
    };
    let mut lines = vec![line(&heading)];
    for (request, row) in requests.iter().zip(&rows) {
        lines.push(line(row));
        lines.extend(particulars(request));
        lines.extend(
            verdicts.get(&request.id).into_iter().flat_map(|verdict| since_approval(verdict)),
        );
    }
    for one in isolated {
        let since = one.request.decided.map(to_the_second).unwrap_or_default();
        let verified = one.last_verified.map_or_else(|| "never".into(), to_the_second);
        lines.push(format!("Isolated now: {}, since {since}, last verified {verified}", one.host));
    }
    lines.join("\n")
}

fn since_approval(verdict: &Verdict) -> Vec<String> {
    let mut lines = Vec::new();
    for revision in verdict.revisions().skip(1) {
        let what =
            revision.verdict.map_or_else(|| "withdrawn".into(), |to| format!("amended to {to}"));
        let (who, when) = (revision.decided_by.shortened(80), to_the_second(revision.decided));
        lines.push(format!("  {:9} {what} by {who} at {when}", "Since"));
        lines.extend(quoted("Reason", &revision.reason));
    }
    let deliveries = verdict.revisions().flat_map(|revision| &revision.write_back);
    for delivery in deliveries.filter(|delivery| delivery.needs_attention()) {
        lines.push(format!("  {:9} Its comment is {}.", "Attention", delivery.state.as_str()));
        lines.extend(delivery.problem.iter().flat_map(|problem| quoted("", problem)));
    }
    lines
}

pub(super) fn needs_attention(request: &ActionRequest, verdicts: &Verdicts) -> bool {
    request.needs_attention() || verdicts.get(&request.id).is_some_and(|it| it.needs_attention())
}

fn particulars(request: &ActionRequest) -> Vec<String> {
    let details = &request.details;
    let mut lines =
        Vec::from_iter(request.reasons().flat_map(|(_, reason)| quoted("Reason", reason)));
    if let Some((who, when)) = request.decided_by.as_ref().zip(request.decided) {
        lines.push(format!(
            "  {:9} by {} at {}",
            "Decided",
            who.shortened(80),
            to_the_second(when)
        ));
    }
    lines.extend(details.note.iter().flat_map(|note| quoted("Note", note)));
    if request.state != ActionState::Verified {
        lines.extend(runs(details.action.as_ref(), details.check.as_ref()));
    }
    if request.needs_attention() {
        let (label, id) = ("Attention", &request.id);
        lines.push(format!("  {label:9} {}", request.meaning()));
        lines.push(format!("  {:9} Once it is seen to: soc-mcp approvals acknowledge {id}", ""));
    }
    if let Some(seen) = &details.acknowledged {
        lines.push(format!(
            "  {:9} by {} at {}",
            "Seen to",
            seen.by.shortened(80),
            to_the_second(seen.at)
        ));
        lines.extend(quoted("Note", &seen.text));
    }
    lines
}

#[derive(Serialize)]
struct Row<'r, S> {
    action_id: &'r ActionId,
    #[serde(flatten)]
    subject: S,
    state: ActionState,
    reason: Option<String>,
    further_reasons: Vec<String>,
    requested_by: Vec<String>,
    filed: Time,
    expires: Time,
    decided_by: Option<String>,
    decided: Option<Time>,
    note: Option<String>,
    responder: Option<String>,
    check: Option<String>,
    needs_attention: bool,
}

pub(super) fn json(
    requests: &[ActionRequest],
    isolated: &[Isolation],
    verdicts: &Verdicts,
) -> String {
    let run = |run: &Run| format!("{}: {}", run.exit, run.output.escaped());
    let rows = requests.iter().map(|request| Row {
        action_id: &request.id,
        subject: request.subject.fields(),
        state: request.state,
        reason: request.reason.as_ref().map(Untrusted::escaped),
        further_reasons: request
            .details
            .further_reasons
            .iter()
            .map(|it| it.text.escaped())
            .collect(),
        requested_by: request.requested_by.iter().map(Untrusted::escaped).collect(),
        filed: request.filed,
        expires: request.expires,
        decided_by: request.decided_by.as_ref().map(Untrusted::escaped),
        decided: request.decided,
        note: request.details.note.as_ref().map(Untrusted::escaped),
        responder: request.details.action.as_ref().map(run),
        check: request.details.check.as_ref().map(run),
        needs_attention: needs_attention(request, verdicts),
    });
    let isolated = isolated.iter().map(|one| {
        json!({
            "hostname": one.host,
            "action_id": one.request.id,
            "since": one.request.decided,
            "last_verified": one.last_verified,
        })
    });
    format!(
        "{:#}",
        json!({ "requests": Vec::from_iter(rows), "isolated": Vec::from_iter(isolated) })
    )
}
