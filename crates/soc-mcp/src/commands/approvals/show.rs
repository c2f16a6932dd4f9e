//! Requests as text. Whatever a model or a record chose stays on one labelled line.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::Serialize;
use serde_json::json;
use soc_core::record::{Alert, Asset, Time};
use soc_core::response::{ActionId, ActionRequest, ActionState, Ending, Review, Run, Subject};
use soc_core::text::Untrusted;

const HISTORY_ROWS: usize = 20;
const REASON_WIDTH: usize = 68;

pub(super) fn table(requests: &[ActionRequest]) -> String {
    if requests.is_empty() {
        return "No requests. If you expected one, give the same --state as the server has.".into();
    }
    let (pending, history): (Vec<_>, Vec<_>) =
        requests.iter().rev().partition(|request| request.state == ActionState::Pending);
    let shown: Vec<_> = pending.iter().chain(history.iter().take(HISTORY_ROWS)).collect();
    let nouns: BTreeSet<_> = shown.iter().map(|request| request.subject.noun()).collect();
    let targets = Vec::from_iter(nouns).join("/").to_uppercase();
    let mut rows = vec![["ID", "STATE", "ACTION", &targets, "FILED", "ASKED BY"].map(String::from)];
    for request in shown {
        rows.push([
            request.id.to_string(),
            request.state.as_str().to_owned(),
            request.subject.verb().to_owned(),
            target(&request.subject),
            to_the_second(request.filed),
            joined(&request.requested_by),
        ]);
    }
    let width = rows.iter().map(|[_, _, _, target, ..]| target.len()).max().unwrap_or(0);
    let line = |[id, state, action, target, filed, askers]: &[String; 6]| {
        format!("{id:14}  {state:10}  {action:7}  {target:width$}  {filed:20}  {askers}")
    };
    let mut lines: Vec<_> = rows.iter().map(line).collect();
    if history.len() > HISTORY_ROWS {
        lines.push(format!("And {} older ones, which --json shows.", history.len() - HISTORY_ROWS));
    }
    lines.join("\n")
}

/// One request of `approvals list --json`.
#[derive(Serialize)]
struct Row<'r> {
    action_id: &'r ActionId,
    #[serde(flatten)]
    subject: &'r Subject,
    state: ActionState,
    reason: Option<String>,
    requested_by: Vec<String>,
    filed: Time,
    expires: Time,
    decided_by: Option<String>,
    decided: Option<Time>,
}

pub(super) fn json(requests: &[ActionRequest]) -> String {
    let rows = requests.iter().map(|request| Row {
        action_id: &request.id,
        subject: &request.subject,
        state: request.state,
        reason: request.reason.as_ref().map(Untrusted::escaped),
        requested_by: request.requested_by.iter().map(Untrusted::escaped).collect(),
        filed: request.filed,
        expires: request.expires,
        decided_by: request.decided_by.as_ref().map(Untrusted::escaped),
        decided: request.decided,
    });
    format!("{:#}", json!({ "requests": rows.collect::<Vec<_>>() }))
}

pub(super) fn review(review: &Review<ActionRequest>) -> String {
    let Review { request, evidence, command, dry_run, .. } = review;
    let subject = &request.subject;
    let mut lines = vec![format!("\nRequest {} ({})", request.id, request.state.as_str())];
    let mut add = |label: &str, text: String| lines.push(format!("  {label:9} {text}"));
    add(&capitalized(subject.noun()), target(subject));
    if evidence.names.len() > 1 {
        add("Names", joined(&evidence.names));
    }
    add(
        "Asked by",
        format!("{} at {}", joined(&request.requested_by), to_the_second(request.filed)),
    );
    add("Expires", to_the_second(request.expires));
    add("Asset", evidence.asset.as_ref().map_or_else(|| "none found".to_owned(), asset));
    add("Alerts", format!("{} found", evidence.alert_total));
    for one in &evidence.alerts {
        add("", alert(one));
    }
    for kind in &evidence.not_looked_up {
        add("Warning", format!("the {kind} are not loaded, or could not all be searched"));
    }
    if let Some(reason) = &request.reason {
        add("Reason", "untrusted: the model wrote this, and may have been misled".into());
        // Wrapped here, since text that the terminal wraps could pass for a line of ours.
        // guard: reason_escaped
        let reason: Vec<char> = reason.shortened(4_000).chars().collect();
        for part in reason.chunks(REASON_WIDTH) {
            add("", format!("| {}", String::from_iter(part)));
        }
    }
    // Last, so that no amount of text above can push it out of sight.
    let runs = if *dry_run { "a dry run, in place of" } else { "runs" };
    let command = command.as_deref().unwrap_or_default().join(" ");
    add("Action", format!("{} {}; {runs}: {command}", subject.verb(), target(subject)));
    lines.join("\n")
}

pub(super) fn ending(ending: &Ending) -> String {
    let run = |name: &str, run: &Run| {
        let colon = if run.output.is_empty() { "." } else { ": " };
        format!("{name} {}{colon}{}", run.exit, run.output.escaped())
    };
    let lines = [
        ending.action.as_ref().map(|action| run("The responder", action)),
        ending.check.as_ref().map(|check| run("The check", check)),
        Some(format!("{}: {}", ending.state.as_str(), ending.state.meaning())),
        (!ending.recorded).then(|| "This ending could not be recorded.".to_owned()),
    ];
    lines.into_iter().flatten().collect::<Vec<_>>().join("\n")
}

fn target(subject: &Subject) -> String {
    subject.target().shortened(256)
}

fn capitalized(word: &str) -> String {
    let mut letters = word.chars();
    letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect()
}

fn asset(asset: &Asset) -> String {
    let addresses: Vec<_> = asset.ips.iter().take(8).map(ToString::to_string).collect();
    let (name, owner) = (short(asset.hostname.as_ref()), short(asset.owner.as_ref()));
    let addresses = if addresses.is_empty() { "no address".into() } else { addresses.join(" ") };
    format!("{name}, {addresses}, criticality {}, owner {owner}", asset.criticality)
}

fn alert(alert: &Alert) -> String {
    let time = alert.timestamp.map(to_the_second).unwrap_or_default();
    let (id, title) = (alert.identity.id().shortened(32), short(alert.title.as_ref()));
    format!("{time:20}  {:8}  {id}  {title}", alert.severity)
}

fn short(text: Option<&Untrusted>) -> String {
    text.map_or_else(|| "-".to_owned(), |text| text.shortened(80))
}

fn joined<'t>(texts: impl IntoIterator<Item = &'t Untrusted>) -> String {
    texts.into_iter().take(16).map(|text| text.shortened(80)).collect::<Vec<_>>().join(", ")
}

fn to_the_second(time: Time) -> String {
    time.floor(Duration::from_secs(1)).to_string()
}
