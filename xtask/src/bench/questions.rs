//! The calls that are timed, each with its target and the answer that the generator expects.

use anyhow::{Result, ensure};
use bench_generator::random::{address, domain, hash, host};
use fastrand::Rng;
use serde_json::{Value, json};

use super::alerts::{Counts, RARE, WATCHED};
use super::records::{INCIDENTS, LISTED_EVERY};
use super::stdio::StdioServer;

pub(super) struct Question {
    pub(super) name: &'static str,
    pub(super) tool: &'static str,
    pub(super) arguments: Value,
    /// A JSON pointer into the answer, and what must be there.
    pub(super) expected: (&'static str, Value),
    pub(super) target_ms: f64,
    /// Its class in the comparison with other search engines, if they are asked it too.
    pub(super) class: Option<&'static str>,
}

impl Question {
    pub(super) fn check(&self, answer: &Value) -> Result<()> {
        let (name, (pointer, value)) = (self.name, &self.expected);
        let is_right = answer.pointer(pointer) == Some(value)
            && answer.pointer("/coverage/complete") == Some(&json!(true));
        ensure!(is_right, "{name}: expected a complete answer with {value} at {pointer}: {answer}");
        Ok(())
    }

    /// The median time of a right answer, in milliseconds.
    pub(super) fn time(&self, server: &mut StdioServer) -> Result<f64> {
        let (answer, milliseconds) = server.time(self.tool, &self.arguments)?;
        self.check(&answer).map(|()| milliseconds)
    }
}

/// Arguments of get_threat_intel: addresses, domains and hashes from all through the feed, every
/// other one listed.
pub(super) fn lookups(indicators: u64, count: u64) -> Vec<Value> {
    let mut rng = Rng::with_seed(5);
    let lookup = |n: u64| {
        let number = rng.u64(..indicators / 4) * LISTED_EVERY + n % 2;
        let ioc = match n % 3 {
            0 => address(number),
            1 => domain(number),
            _ => hash(number),
        };
        json!({"ioc": ioc})
    };
    (0..count).map(lookup).collect()
}

const RARE_MS: f64 = 10.0;
const COMMON_MS: f64 = 150.0;
const TOOL_MS: f64 = 300.0;
const CLASSES: [(&str, &str); 7] = [
    ("search: rare term", "rare"),
    ("search: common term", "common"),
    ("search: mid-word", "mid-word"),
    ("search: address as text", "IP as text"),
    ("search: address as filter", "IP as filter"),
    ("search: term and filters", "filtered"),
    ("count by host", "grouped"),
];

#[rustfmt::skip]
pub(super) fn all(counts: &Counts) -> Vec<Question> {
    let busiest = counts.by_host.get(&0).copied();
    let groups = counts.suricata_groups.len() + counts.wazuh_groups.len();
    let report: Vec<_> = (0..50).flat_map(|n| [address(n * 10), domain(n * 10), hash(n * 10)]).collect();
    let filtered = json!({"query": "powershell", "host": host(0), "min_severity": "MEDIUM", "since": "2025-03-01"});
    let (search, count, triage) = ("search_alerts", "count_alerts", "triage_alerts");
    let rows = [
        ("search: rare term", search, json!({"query": RARE}), "/total", json!(counts.rare), RARE_MS),
        ("search: common term", search, json!({"query": "powershell"}), "/total", json!(counts.powershell), COMMON_MS),
        ("search: mid-word", search, json!({"query": "owershel"}), "/total", json!(counts.powershell), COMMON_MS),
        ("search: phrase", search, json!({"query": "failed password for"}), "/total", json!(counts.failed_passwords), COMMON_MS),
        ("search: address as text", search, json!({"query": WATCHED}), "/total", json!(counts.watched), COMMON_MS),
        ("search: address as filter", search, json!({"ip": WATCHED}), "/total", json!(counts.watched), COMMON_MS),
        ("search: term and filters", search, filtered, "/total", json!(counts.filtered), COMMON_MS),
        ("search: one character, in every alert", search, json!({"query": "0"}), "/total", json!(counts.alerts), TOOL_MS),
        ("count by host", count, json!({"group_by": "host"}), "/groups/0/count", json!(counts.by_host.values().max()), TOOL_MS),
        ("count by source address", count, json!({"group_by": "src_ip"}), "/groups/0/count", json!(counts.by_src_ip.values().max()), TOOL_MS),
        ("count by hour", count, json!({"interval": "hour"}), "/total", json!(counts.alerts), TOOL_MS),
        ("triage: all", triage, json!({}), "/total", json!(groups), TOOL_MS),
        ("triage: Suricata, worst severity common", triage, json!({"source": "eve.json"}), "/total", json!(counts.suricata_groups.len()), TOOL_MS),
        ("get_alert", "get_alert", json!({"id": counts.ids.get(counts.ids.len() / 2)}), "/found", json!(true), TOOL_MS),
        ("investigate_entity: busiest host", "investigate_entity", json!({"entity": host(0)}), "/alert_total", json!(busiest), TOOL_MS),
        ("investigate_entity: address", "investigate_entity", json!({"entity": WATCHED}), "/alert_total", json!(counts.watched), TOOL_MS),
        ("get_threat_intel", "get_threat_intel", json!({"ioc": WATCHED}), "/sightings/count", json!(counts.watched), RARE_MS),
        ("check_indicators: 150 of them", "check_indicators", json!({"text": report.join(" ")}), "/total", json!(report.len()), TOOL_MS),
        ("summarize_incident", "summarize_incident", json!({"id": "INC-4"}), "/totals/timeline", json!(20), TOOL_MS),
        ("list_open_incidents", "list_open_incidents", json!({}), "/total", json!(INCIDENTS / 4), TOOL_MS),
        ("list_sources", "list_sources", json!({}), "/coverage/complete", json!(true), TOOL_MS),
    ];
    let question = |(name, tool, arguments, pointer, value, target_ms)| {
        let class = CLASSES.iter().find(|(of, _)| *of == name).map(|(_, class)| *class);
        Question { name, tool, arguments, expected: (pointer, value), target_ms, class }
    };
    rows.map(question).into()
}
