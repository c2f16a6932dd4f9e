//! The product on alerts as Wazuh keeps them: its template, and an index of three shards a day.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, anyhow};
use bench_generator::random::{address, host};
use bench_generator::wazuh::{self, Alert, DAYS};
use serde_json::{Value, json};

use super::outcomes::{Outcomes, Question};
use super::report::{Report, median, show};
use super::stdio::StdioServer;
use super::usage::Process;
use crate::opensearch::{Cluster, Version};
use crate::style::heading;

const JVM_OPTIONS: &str = "-Xms1g -Xmx1g -XX:+UseParallelGC";
/// Here the number of shards and fields decides the time, and not the number of alerts.
const FEW: u64 = 27_000;
const RUNS: usize = 3;
/// The cluster's code is compiled during its first searches.
const WARMING_RUNS: usize = 3;
/// The last can be told from a near miss only by reading `full_log`.
const TEXTS: [&str; 4] = ["mimikatz", "powershell", "checksum changed", "authentication fail"];

/// What the answers must show.
#[derive(Default)]
struct Counts {
    texts: [u64; TEXTS.len()],
    of_last_day: u64,
    of_busiest_host: u64,
    groups: HashSet<(u64, u64)>,
}

impl Counts {
    fn add(&mut self, alert: &Alert) {
        for (count, text) in self.texts.iter_mut().zip(TEXTS) {
            *count += u64::from(alert.json.contains(text));
        }
        self.of_last_day += u64::from(alert.day == DAYS && alert.json.contains("powershell"));
        self.of_busiest_host += u64::from(alert.agent == 0);
        self.groups.insert((alert.rule, alert.agent));
    }
}

/// Each with the milliseconds that it may take, if there is a target.
#[rustfmt::skip]
fn questions(counts: &Counts, alerts: u64) -> Vec<(Question, Option<f64>)> {
    let search = |name, arguments, total: u64, limit| {
        (Question(name, "search_alerts", arguments, "/total", json!(total)), (alerts == FEW).then_some(limit))
    };
    let ([rare, common, title, phrase], [a, b, c, d]) = (TEXTS, counts.texts);
    let last_day = json!({"query": common, "since": format!("2025-03-{DAYS}T00:00:00Z")});
    vec![
        search("search: rare text", json!({"query": rare}), a, 1e3),
        search("search: common text", json!({"query": common}), b, 1e3),
        search("search: common text, one day", last_day, counts.of_last_day, 1e3),
        search("search: phrase in a title", json!({"query": title}), c, 1e3),
        search("search: phrase in full_log", json!({"query": phrase}), d, 3e3),
        search("search: host", json!({"host": host(0)}), counts.of_busiest_host, 1e3),
        (Question("count by host", "count_alerts", json!({"group_by": "host"}), "/total", json!(alerts)), None),
        (Question("triage: all", "triage_alerts", json!({}), "/total", json!(counts.groups.len())), Some(3e3)),
    ]
}

pub(super) fn run(binary: &Path, most: u64, report: &mut Report) -> Result<()> {
    let cluster = Cluster::start(Version::OfWazuh, 1, JVM_OPTIONS)?;
    cluster.send("PUT", "_template/wazuh", &wazuh::template("wazuh-alerts-*"))?;
    let folder = tempfile::tempdir()?;
    for alerts in [FEW].into_iter().chain((most > FEW).then_some(most)) {
        heading(&format!("{alerts} alerts in {DAYS} indexes of Wazuh's template"));
        let (began, mut counts) = (Instant::now(), Counts::default());
        let documents = wazuh::alerts(alerts).inspect(|alert| counts.add(alert));
        cluster.add(documents.map(|it| Ok((format!("wazuh-alerts-{:02}", it.day), it.json))))?;
        show("loading", began.elapsed().as_secs_f64(), "s");
        let bench = Bench { binary, cluster: &cluster, folder: folder.path() };
        let mut measured = Ok(());
        report.about(&format!("{alerts} alerts"), |report| {
            measured = bench.measure(&questions(&counts, alerts), report);
        });
        measured.and_then(|()| bench.follow())?;
        cluster.send("DELETE", "wazuh-alerts-*", "")?;
    }
    Ok(())
}

struct Bench<'b> {
    binary: &'b Path,
    cluster: &'b Cluster,
    folder: &'b Path,
}

impl Bench<'_> {
    fn serve(&self, more: &str) -> Result<StdioServer> {
        let url = self.cluster.url();
        let source = format!("opensearch = '{url}'\nindex = 'wazuh-alerts-*'\nformat = 'wazuh'");
        fs::write(self.folder.join("soc.toml"), format!("[[source]]\n{source}\n{more}"))?;
        let mut command = Command::new(self.binary);
        command.args(["stdio", "--config", "soc.toml", "--state", "state"]);
        StdioServer::start(command.current_dir(self.folder))
    }

    /// Otherwise a repeated call would be answered from them.
    fn clear_caches(&self) -> Result<()> {
        self.cluster.send("POST", "_cache/clear?request=true&query=true", "").map(drop)
    }

    fn measure(&self, questions: &[(Question, Option<f64>)], report: &mut Report) -> Result<()> {
        let node = Process(self.cluster.process().context("the cluster has no node")?);
        let ask = |server: &mut _, outcomes: &mut Outcomes, question| {
            self.clear_caches().and_then(|()| outcomes.ask(server, question))
        };
        for _ in 0..WARMING_RUNS {
            let mut server = self.serve("")?;
            for (question, _) in questions {
                ask(&mut server, &mut Outcomes::default(), question)?;
            }
        }
        let mut server = self.serve("")?;
        let (first, _) = questions.first().context("there are no questions")?;
        show(
            "a new server's first search",
            ask(&mut server, &mut Outcomes::default(), first)?,
            "ms",
        );
        for (question, limit) in questions {
            let (mut outcomes, before) = (Outcomes::default(), node.cpu_seconds()?);
            let times = (0..RUNS).map(|_| ask(&mut server, &mut outcomes, question));
            let time = median(times.collect::<Result<_>>()?);
            match limit {
                Some(limit) => report.under(question.0, time, *limit, "ms"),
                None => show(question.0, time, "ms"),
            }
            show(
                "  the cluster's processor",
                (node.cpu_seconds()? - before) * 1e3 / RUNS as f64,
                "ms",
            );
            if outcomes.right as usize != RUNS {
                outcomes.print();
                if limit.is_some() {
                    report.wrong(question.0, &anyhow!("an answer was not complete"));
                }
            }
        }
        Ok(())
    }

    /// The tools that follow an attack, once each. The generator does not know their answers.
    fn follow(&self) -> Result<()> {
        let entry =
            |n: u64| json!({"type": "ip", "value": address(n * 20), "classification": "malicious"});
        let intel = String::from_iter((1..1_000).map(|n| format!("{}\n", entry(n))));
        fs::write(self.folder.join("intel.jsonl"), intel)?;
        let mut server = self.serve("[[source]]\npath = 'intel.jsonl'\n")?;
        let found = server.call("search_alerts", &json!({"query": "mimikatz"}))?;
        let last_day = format!("2025-03-{DAYS}T00:00:00Z");
        for (tool, arguments) in [
            ("get_alert", json!({"id": found.pointer("/alerts/0/id")})),
            ("investigate_entity", json!({"entity": host(20)})),
            ("find_related", json!({"id": found.pointer("/alerts/0/id")})),
            ("build_timeline", json!({"host": host(0), "since": last_day})),
            ("hunt_intel", json!({"since": last_day})),
            ("triage_alerts", json!({})),
        ] {
            self.clear_caches()?;
            let began = Instant::now();
            let answer = server.call(tool, &arguments);
            show(&format!("with intel: {tool}"), began.elapsed().as_secs_f64() * 1e3, "ms");
            match answer {
                Ok(answer) => {
                    let warnings = answer.pointer("/coverage/warnings").and_then(Value::as_array);
                    warnings.into_iter().flatten().for_each(|warning| println!("  {warning}"));
                }
                Err(refusal) => println!("  {refusal}"),
            }
        }
        Ok(())
    }
}
