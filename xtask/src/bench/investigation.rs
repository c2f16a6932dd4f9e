//! The tools that follow an attack, with alerts, events and intel all loaded at once.

use std::io::Write;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use bench_generator::events::{DAY, PLANTED, Time, rare_domain};
use bench_generator::random::{RngExt, hash, host, host_address};
use fastrand::Rng;
use serde_json::{Value, json};

use super::alerts::{HOSTS, WATCHED};
use super::dataset::Dataset;
use super::events::{DAYS, Data};
use super::product::PEAK_MB;
use super::report::{Report, median, show};
use super::stdio::{StdioServer, answer_in};
use crate::style::heading;

const RELATED_MS: f64 = 50.0;
const TIMELINE_MS: f64 = 300.0;
const HUNT_MS: f64 = 3_000.0;

pub(super) fn run(dataset: &Dataset, events: &Data, report: &mut Report) -> Result<()> {
    heading(&format!(
        "Following an attack through {} alerts and {} events",
        dataset.counts.alerts, events.events
    ));
    let records = dataset.records() + events.records(DAYS);
    let serve = || {
        let mut command = Command::new(&dataset.binary);
        command
            .args(["stdio", "--data"])
            .arg(events.logs(DAYS))
            .arg("--data")
            .arg(dataset.path("data"));
        command
            .arg("--state")
            .arg(events.state(DAYS))
            .arg("--config")
            .arg(dataset.path("unlimited.toml"));
        StdioServer::start(&mut command)
    };
    serve()?.index(records)?;
    // A new process, so that the first calls find nothing prepared.
    let mut server = serve()?;
    server.index(records)?;
    server.process().wait_until_idle()?;
    hunt(&mut server, report)?;
    related(dataset, &mut server, report)?;
    timelines(events, &mut server, report)?;
    drop(server);
    shared_by_all(dataset, report)
}

/// Makes each call once, judges the time and the memory, and gives the answers.
fn time(
    server: &mut StdioServer,
    (name, tool, target_ms): (&str, &str, Option<f64>),
    calls: impl IntoIterator<Item = Value> + Send,
    report: &mut Report,
) -> Result<Vec<Value>> {
    let ((replies, times), peak_mb) = server.process().peak_memory_during(|| {
        calls
            .into_iter()
            .map(|call| server.timed_call(tool, &call))
            .collect::<Result<(Vec<_>, Vec<_>)>>()
    })?;
    let (name, slowest) = (format!("{tool}: {name}"), times.iter().copied().fold(0.0, f64::max));
    match target_ms {
        Some(target) => report.under(&name, median(times), target, "ms"),
        None => show(&name, median(times), "ms"),
    }
    show("  slowest call", slowest, "ms");
    report.about(&name, |report| report.under("  peak private memory", peak_mb, PEAK_MB, "MB"));
    let answers: Vec<Value> =
        replies.iter().map(|reply| answer_in(reply)).collect::<Result<_>>()?;
    for answer in &answers {
        ensure!(at(answer, "/coverage/complete")? == true, "{name} was not complete: {answer}");
    }
    Ok(answers)
}

fn at<'a>(answer: &'a Value, pointer: &str) -> Result<&'a Value> {
    answer.pointer(pointer).with_context(|| format!("there is no {pointer} in {answer}"))
}

fn rows<'a>(answer: &'a Value, pointer: &str) -> Result<&'a Vec<Value>> {
    let rows = at(answer, pointer)?.as_array().filter(|rows| !rows.is_empty());
    rows.with_context(|| format!("there are no {pointer} in {answer}"))
}

/// Each row must agree with `get_threat_intel`, which counts sightings another way.
fn hunt(server: &mut StdioServer, report: &mut Report) -> Result<()> {
    let calls = (0..5).map(|n| json!({"limit": 10 + n}));
    let mut answers = time(server, ("everything", "hunt_intel", Some(HUNT_MS)), calls, report)?;
    show(
        "  indicators found",
        at(answers.first().context("no answer")?, "/total")?.as_f64().unwrap_or(0.0),
        "",
    );
    let planted = (0..PLANTED).map(|n| json!({"query": rare_domain(n), "limit": 50}));
    let planted = planted.chain([json!({"ip": WATCHED})]);
    let filtered = time(server, ("with a filter", "hunt_intel", Some(HUNT_MS)), planted, report)?;
    for (n, answer) in (0..PLANTED).zip(&filtered) {
        let is_planted = |row: &Value| {
            row.get("ioc") == Some(&json!(rare_domain(n)))
                && row.get("events") == Some(&json!(DAYS))
        };
        ensure!(
            rows(answer, "/indicators")?.iter().any(is_planted),
            "a planted domain is missing: {answer}"
        );
    }
    for row in rows(&answers.pop().context("no answer")?, "/indicators")? {
        let own = server.call("get_threat_intel", &json!({"ioc": at(row, "/ioc")?}))?;
        for (ours, theirs) in
            [("/alerts", "/sightings/count"), ("/events", "/event_sightings/count")]
        {
            ensure!(
                at(row, ours)? == at(&own, theirs)?,
                "hunt_intel gave {row}, and get_threat_intel {own}"
            );
        }
    }
    Ok(())
}

fn related(dataset: &Dataset, server: &mut StdioServer, report: &mut Report) -> Result<()> {
    let ids = &dataset.counts.ids;
    let all_month = ids.iter().step_by(ids.len().div_ceil(41)).map(|id| json!({"id": id}));
    let mut answers =
        time(server, ("any alert", "find_related", Some(RELATED_MS)), all_month, report)?;
    let busiest = server
        .call("search_alerts", &json!({"host": host(0), "query": "powershell", "limit": 9}))?;
    let calls =
        rows(&busiest, "/alerts")?.iter().map(|alert| json!({"id": alert.get("id"), "limit": 50}));
    answers.extend(time(
        server,
        ("the busiest host, 50 rows", "find_related", Some(RELATED_MS)),
        calls,
        report,
    )?);
    for link in answers.iter().filter_map(|answer| answer.pointer("/alerts/0/shared/0")) {
        let count = server.call("count_alerts", &json!({"entity": at(link, "/value")?}))?;
        ensure!(
            at(&count, "/total")? == at(link, "/alerts")?,
            "{link} is in other alerts: {count}"
        );
    }
    answers.iter().try_for_each(|answer| rows(answer, "/alerts").map(drop))
}

fn timelines(events: &Data, server: &mut StdioServer, report: &mut Report) -> Result<()> {
    let hosts = Vec::from_iter(events.days.iter().filter_map(|day| Some(&day.trees.first()?.0)));
    let day = |n: u64, name: &str, value: Value| json!({name: value, "since": Time(n * DAY).to_string(), "until": Time((n + 1) * DAY).to_string()});
    let on_days = |name, value: &dyn Fn(u64) -> Value| {
        Vec::from_iter((0..DAYS).map(|n| day(n, name, value(n))))
    };
    let busiest = server.call("count_events", &json!({"group_by": "host"}))?;
    let busiest = at(&busiest, "/groups/0/key")?;
    let questions = [
        (
            "a host, all days",
            Some(TIMELINE_MS),
            hosts.iter().map(|host| json!({"host": host})).collect(),
        ),
        ("the busiest host, a day", Some(TIMELINE_MS), on_days("host", &|_| busiest.clone())),
        (
            "the busiest address, a day",
            Some(TIMELINE_MS),
            on_days("ip", &|_| json!(host_address(0))),
        ),
        (
            "an entity, all days",
            Some(TIMELINE_MS),
            (0..PLANTED).map(|n| json!({"entity": rare_domain(n)})).collect(),
        ),
        (
            "an incident",
            Some(TIMELINE_MS),
            (0..9).map(|n| json!({"incident": format!("INC-{}", n * 20)})).collect(),
        ),
        (
            "everything",
            None,
            (0..3).map(|n| json!({"since": Time(n).to_string()})).collect::<Vec<_>>(),
        ),
    ];
    for (name, target, calls) in questions {
        let answers =
            time(server, (name, "build_timeline", target), calls.iter().cloned(), report)?;
        let records = |answer: &Value| answer.get("events")?.as_f64();
        show("  events in it", median(answers.iter().filter_map(records).collect()), "");
        for (call, answer) in
            calls.iter().zip(&answers).filter(|(call, _)| call.get("incident").is_none())
        {
            let count = server.call("count_events", call)?;
            ensure!(
                at(&count, "/total")? == at(answer, "/events")?,
                "{call} gave {answer}, but there are {count}"
            );
        }
    }
    Ok(())
}

/// As many alerts again, all with one account, one program and one address.
fn shared_by_all(dataset: &Dataset, report: &mut Report) -> Result<()> {
    let (total, mut rng) = (dataset.counts.alerts, Rng::with_seed(6));
    let mut file = dataset.create("shared/alerts.jsonl")?;
    for n in 0..total {
        let alert = json!({"id": format!("S-{n}"), "timestamp": Time(n * 1_000_000).to_string(),
            "severity": "LOW", "title": "Scheduled job", "user": "svc-jobs", "process": "agent.exe",
            "dest_ip": "10.0.0.2", "host": host(rng.skewed(HOSTS)), "ioc": hash(n / 2)});
        writeln!(file, "{alert}")?;
    }
    file.into_inner()?.sync_all()?;
    let mut server = dataset.serve("shared")?;
    server.index(total)?;
    server.process().wait_until_idle()?;
    let pairs = Vec::from_iter((0..9).map(|n| total / 20 * n * 2));
    let calls = pairs.iter().map(|n| json!({"id": format!("S-{n}")}));
    let answers = time(
        &mut server,
        ("all share three things", "find_related", Some(RELATED_MS)),
        calls,
        report,
    )?;
    for (n, answer) in pairs.iter().zip(&answers) {
        let is_right = at(answer, "/total")? == total - 1
            && *at(answer, "/alerts/0/id")? == format!("S-{}", n + 1);
        ensure!(is_right, "the alert with the same hash is not first: {answer}");
    }
    Ok(())
}
