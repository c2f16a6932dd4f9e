//! The product on a two-node OpenSearch cluster, of which one node is killed during the calls.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use bench_generator::random::host;
use serde_json::json;

use super::alerts::{RARE, WATCHED};
use super::dataset::{Dataset, SURICATA, WAZUH};
use super::outcomes::{Outcomes, Question};
use super::report::{median, show};
use super::stdio::StdioServer;
use crate::opensearch::{Cluster, Version};
use crate::style::heading;

const JVM_OPTIONS: &str = "-Xms2g -Xmx2g -XX:+UseParallelGC";
const RUNS: usize = 3;

#[rustfmt::skip]
fn questions(dataset: &Dataset) -> Vec<Question> {
    let (counts, search, count) = (&dataset.counts, "search_alerts", "count_alerts");
    let filtered = json!({"query": "powershell", "host": host(0), "min_severity": "MEDIUM"});
    let of_host = counts.wazuh_groups.iter().filter(|(_, host)| *host == 0).count();
    vec![
        Question("count by severity", count, json!({"group_by": "severity"}), "/total", json!(counts.alerts)),
        Question("count by host", count, json!({"group_by": "host"}), "/groups/0/count", json!(counts.by_host.values().max())),
        Question("count by hour", count, json!({"interval": "hour"}), "/total", json!(counts.alerts)),
        Question("search: host", search, json!({"host": host(0), "source": "wazuh"}), "/total", json!(counts.by_host.get(&0))),
        Question("search: address as filter", search, json!({"ip": WATCHED}), "/total", json!(counts.watched)),
        Question("search: rare term", search, json!({"query": RARE}), "/total", json!(counts.rare)),
        Question("search: common term", search, json!({"query": "powershell"}), "/total", json!(counts.powershell)),
        Question("search: term and filters", search, filtered, "/total", json!(counts.filtered)),
        Question("search: rare term, search_fields", search, json!({"query": RARE}), "/total", json!(counts.rare)),
        Question("triage: busiest host", "triage_alerts", json!({"host": host(0)}), "/total", json!(of_host)),
        Question("triage: all", "triage_alerts", json!({}), "/total", json!(counts.suricata_groups.len() + counts.wazuh_groups.len())),
        Question("get_alert", "get_alert", json!({"id": counts.ids.get(counts.ids.len() / 2)}), "/found", json!(true)),
        Question("investigate_entity: busiest host", "investigate_entity", json!({"entity": host(0)}), "/alert_total", json!(counts.by_host.get(&0))),
    ]
}

pub(super) fn run(dataset: &Dataset) -> Result<()> {
    heading("Two OpenSearch nodes");
    let mut cluster = Cluster::start(Version::Newest, 2, JVM_OPTIONS)?;
    let began = Instant::now();
    std::thread::scope(|scope| {
        let wazuh = scope.spawn(|| cluster.load("wazuh", 2, dataset.lines(WAZUH)?));
        cluster.load("suricata", 2, dataset.lines(SURICATA)?)?;
        wazuh.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })?;
    // One index survives the loss of a node, and one does not.
    cluster.send("PUT", "wazuh/_settings", r#"{"number_of_replicas": 1}"#)?;
    cluster.wait_for("wait_for_status=green")?;
    show("loading", began.elapsed().as_secs_f64(), "s");

    let mut server = serve(dataset, &cluster, "")?;
    let mut narrow = serve(dataset, &cluster, "search_fields = ['*.commandLine', '*.signature']")?;
    let mut questions = questions(dataset);
    for question in &questions {
        let server = if question.0.ends_with("search_fields") { &mut narrow } else { &mut server };
        let mut outcomes = Outcomes::default();
        let mut times = Vec::new();
        for _ in 0..RUNS {
            // Otherwise the later runs would be answered from its caches.
            cluster.send("POST", "_cache/clear?request=true&query=true", "")?;
            times.push(outcomes.ask(server, question)?);
        }
        show(question.0, median(times), "ms");
        outcomes.print();
    }

    heading("A node is killed during the calls");
    questions.truncate(6);
    let mut outcomes = Outcomes::default();
    std::thread::scope(|scope| {
        let killing = scope.spawn(|| {
            std::thread::sleep(Duration::from_secs(3));
            cluster.kill_last_node();
        });
        let mut rounds_after = 0;
        while rounds_after < 2 {
            rounds_after += u32::from(killing.is_finished());
            for question in &questions {
                outcomes.ask(&mut server, question)?;
            }
        }
        anyhow::Ok(())
    })?;
    outcomes.print();
    ensure!(outcomes.other_with_gap > 0, "no answer lacked the lost shard, so none was tested");

    println!("The index with a replica, alone:");
    let (mut server, mut outcomes) =
        (serve_indexes(dataset, &cluster, &["wazuh"], "")?, Outcomes::default());
    for question in questions.iter().filter(|it| ["count by host", "search: host"].contains(&it.0))
    {
        outcomes.ask(&mut server, question)?;
    }
    outcomes.print();
    ensure!(outcomes.right == 2, "the replica should give whole answers");
    Ok(())
}

fn serve(dataset: &Dataset, cluster: &Cluster, more: &str) -> Result<StdioServer> {
    serve_indexes(dataset, cluster, &["wazuh", "suricata"], more)
}

fn serve_indexes(
    dataset: &Dataset,
    cluster: &Cluster,
    names: &[&str],
    more: &str,
) -> Result<StdioServer> {
    let url = cluster.url();
    let source = |name| {
        format!("[[source]]\nopensearch = '{url}'\nindex = '{name}'\nformat = '{name}'\n{more}\n")
    };
    let (config, state) = (dataset.path("cluster.toml"), dataset.path("cluster-state"));
    fs::write(&config, names.iter().map(source).collect::<String>())?;
    StdioServer::start(
        Command::new(&dataset.binary)
            .args(["stdio", "--config"])
            .arg(config)
            .arg("--state")
            .arg(state),
    )
}
