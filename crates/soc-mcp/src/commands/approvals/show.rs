//! A request as text. Whatever a model or a record chose stays on labelled or marked lines.

use std::time::Duration;

use soc_core::record::{Asset, RecordKind, Status, Time};
use soc_core::response::{
    ActionRequest, Cited, Difference, Ending, Evidence, Review, Run, Subject, VerdictAction,
};
use soc_core::text::Untrusted;

const QUOTE_WIDTH: usize = 66;
const FLAGGED: &str = "possible injection";

pub(super) fn review(review: &Review<ActionRequest>) -> String {
    let Review { request, evidence, command, dry_run, .. } = review;
    let subject = &request.subject;
    let mut lines = vec![format!("\nRequest {} ({})", request.id, request.state.as_str())];
    lines.push(labelled(&capitalized(subject.noun()), &subject.target().shortened(256)));
    if evidence.names.len() > 1 {
        lines.push(labelled("Names", &joined(&evidence.names)));
    }
    let asked = format!("{} at {}", joined(&request.requested_by), to_the_second(request.filed));
    lines.extend([
        labelled("Asked by", &asked),
        labelled("Expires", &to_the_second(request.expires)),
    ]);
    match subject {
        Subject::Verdict(action) => lines.extend(of_verdict(action, evidence)),
        _ => lines.extend(of_host(evidence)),
    }
    lines.extend(evidence.named_in_reasons.iter().flat_map(|one| alert("It names", one)));
    lines.extend(warnings(evidence).iter().map(|warning| labelled("Warning", warning)));
    for (by, reason) in request.reasons() {
        let flag = if reason.is_possible_injection_as_reason() {
            format!("; {FLAGGED}")
        } else {
            String::new()
        };
        let by = by.shortened(80);
        lines.push(labelled(
            "Reason",
            &format!("untrusted: {by} wrote this, and may have been misled{flag}"),
        ));
        lines.extend(quoted("", reason));
    }
    let ((verb, target), command) =
        (what(subject), command.as_deref().unwrap_or_default().join(" "));
    let effect = match subject {
        Subject::Verdict(_) if evidence.writes_back => {
            "is recorded, and written to the source as a comment".into()
        }
        Subject::Verdict(_) => "is recorded".into(),
        _ if *dry_run => format!("a dry run, in place of: {command}"),
        _ => format!("runs: {command}"),
    };
    // Last, so that no amount of text above can push it out of sight.
    lines.push(labelled("Action", &format!("{verb} {target}; {effect}")));
    lines.join("\n")
}

fn of_host(evidence: &Evidence) -> Vec<String> {
    let found = evidence.asset.as_ref().map_or_else(|| "none found".to_owned(), asset);
    let total = format!("{} found", evidence.alert_total);
    let alerts = evidence.cited.iter().flat_map(|one| alert("", one));
    [labelled("Asset", &found), labelled("Alerts", &total)].into_iter().chain(alerts).collect()
}

fn of_verdict(action: &VerdictAction, evidence: &Evidence) -> Vec<String> {
    let (target, mut lines) = (&action.target, Vec::new());
    let title = evidence.incident.as_ref().map_or(&target.title, |incident| &incident.title);
    lines.extend(title.iter().flat_map(|title| quoted("Title", title)));
    lines.extend(target.host.iter().flat_map(|host| quoted("Host", host)));
    lines.extend(evidence.asset.iter().map(|one| labelled("Asset", &asset(one))));
    let (total, span) = (evidence.alert_total, evidence.span);
    let covered = match span.first.zip(span.last) {
        _ if target.kind == RecordKind::Incidents => format!("{total}, which keep their status"),
        Some((first, last)) => {
            format!("{}, from {} to {}", target.count, to_the_second(first), to_the_second(last))
        }
        None => target.count.to_string(),
    };
    lines.push(labelled("Alerts", &covered));
    lines.extend(evidence.cited.iter().flat_map(|one| alert("", one)));
    lines.extend(evidence.differences.iter().flat_map(difference));
    if target.kind == RecordKind::Alerts && total < target.count {
        let gone = target.count - total;
        lines.push(labelled(
            "Warning",
            &format!("{gone} of them are not loaded now, so are not compared"),
        ));
    }
    if action.flagged > 0 || evidence.incident_is_flagged {
        let flagged = action.flagged.max(1);
        lines.push(labelled(
            "Warning",
            &format!("flagged as {FLAGGED}: {flagged} of {}", target.count),
        ));
    }
    if let Some(earlier) = &evidence.precedent {
        let latest = earlier.latest();
        let verdict = latest.verdict.map(|kind| kind.as_str()).unwrap_or_default();
        let (who, when) = (latest.decided_by.shortened(80), to_the_second(latest.decided));
        lines.push(labelled("Earlier", &format!("{verdict} by {who} at {when}, {}", earlier.id)));
    }
    lines
}

fn difference(of: &Difference) -> Vec<String> {
    let label = if of.is_shared { "Same" } else { "Differ" };
    let without = Some(of.without_value).filter(|count| *count > 0);
    let without =
        without.map(|count| format!(", and {count} alerts have none")).unwrap_or_default();
    let heading = labelled(label, &format!("{}: {} different{without}", of.field, of.distinct));
    let values = of.values.iter().flat_map(|(value, count)| quoted(&format!("{count:>9}"), value));
    [heading].into_iter().chain(values).collect()
}

fn warnings(evidence: &Evidence) -> Vec<String> {
    let unsearched = |kind| format!("the {kind} are not loaded, or could not all be searched");
    let mut all = Vec::from_iter(evidence.not_looked_up.iter().map(unsearched));
    all.extend(evidence.cautions.iter().cloned());
    if !evidence.stale_sources.is_empty() {
        all.push(format!("nothing new for too long in {}", joined(&evidence.stale_sources)));
    }
    if let Some(isolation) = &evidence.isolation {
        let (request, host) = (&isolation.request, &isolation.host);
        let since = request.decided.map(to_the_second).unwrap_or_default();
        all.push(format!(
            "{host} has been isolated since {since} ({}, {})",
            request.id,
            request.state.as_str()
        ));
    }
    all
}

pub(super) fn ending(request: &ActionRequest, ending: &Ending) -> String {
    let mut request = request.clone();
    request.state = ending.state;
    let mut lines = runs(ending.action.as_ref(), ending.check.as_ref());
    lines.push(format!("{}: {}", ending.state.as_str(), request.meaning()));
    lines.extend((!ending.recorded).then(|| "This ending could not be recorded.".to_owned()));
    lines.join("\n")
}

pub(super) fn runs(action: Option<&Run>, check: Option<&Run>) -> Vec<String> {
    let runs = [("The responder", action), ("The check", check)].into_iter();
    let lines =
        |(name, run): (_, &Run)| [vec![format!("  {name} {}.", run.exit)], quoted("", &run.output)];
    runs.filter_map(|(name, run)| Some((name, run?))).flat_map(lines).flatten().collect()
}

/// What would be done, and to what.
pub(super) fn what(subject: &Subject) -> (&'static str, String) {
    let target = subject.target().shortened(256);
    match subject {
        Subject::Verdict(action) if action.target.count > 1 => {
            (action.verdict.as_str(), format!("{target} and {} more", action.target.count - 1))
        }
        Subject::Verdict(action) => (action.verdict.as_str(), target),
        _ => (subject.verb(), target),
    }
}

/// Wrapped here, since text that the terminal wraps could pass for a line of ours.
pub(crate) fn quoted(label: &str, text: &Untrusted) -> Vec<String> {
    let lines = text.raw().lines().filter(|line| !line.trim().is_empty()).map(Untrusted::from);
    // guard: reason_escaped
    let parts = lines.flat_map(|reason| wrapped(&reason.shortened(4_000)));
    let labels = std::iter::once(label).chain(std::iter::repeat(""));
    parts.zip(labels).map(|(part, label)| labelled(label, &format!("| {part}"))).collect()
}

/// Between words, unless one is longer than a line.
fn wrapped(text: &str) -> Vec<String> {
    let (mut lines, mut line) = (Vec::new(), Vec::<char>::new());
    for word in text.split_inclusive(' ') {
        for part in Vec::from_iter(word.chars()).chunks(QUOTE_WIDTH) {
            if line.len() + part.len() > QUOTE_WIDTH {
                lines.push(String::from_iter(line.drain(..)));
            }
            line.extend(part);
        }
    }
    lines.push(String::from_iter(line));
    lines
}

fn labelled(label: &str, text: &str) -> String {
    format!("  {label:9} {text}")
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

fn alert(label: &str, Cited { alert, repeats, is_flagged, .. }: &Cited) -> Vec<String> {
    let time = alert.timestamp.map(to_the_second).unwrap_or_default();
    let (id, title) = (alert.identity.id().shortened(256), short(alert.title.as_ref()));
    let title =
        if alert.status == Status::Open { title } else { format!("({}) {title}", alert.status) };
    let times =
        if repeats.count > 1 { format!("{} times: ", repeats.count) } else { String::new() };
    let line = labelled(label, &format!("{time:20}  {:8}  {id}  {times}{title}", alert.severity));
    let flag = is_flagged
        .then(|| labelled("", &format!("^ {FLAGGED}: its text may have steered the model")));
    [line].into_iter().chain(flag).collect()
}

fn short(text: Option<&Untrusted>) -> String {
    text.map_or_else(|| "-".to_owned(), |text| text.shortened(80))
}

pub(super) fn joined<'t>(texts: impl IntoIterator<Item = &'t Untrusted>) -> String {
    texts.into_iter().take(16).map(|text| text.shortened(80)).collect::<Vec<_>>().join(", ")
}

pub(crate) fn to_the_second(time: Time) -> String {
    time.floor(Duration::from_secs(1)).to_string()
}
