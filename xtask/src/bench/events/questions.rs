//! The calls that are timed on events. No two calls of a question have the same arguments.

use bench_generator::events::{DAY, PLANTED, Time, rare_domain};
use bench_generator::random::{domain, host_address};
use serde_json::{Value, json};

use super::data::Data;

/// So many calls of a question come before the timed ones.
pub(super) const WARM_UPS: usize = 2;
const MINUTE: u64 = 60_000_000;
/// In command lines, from the rare to the common.
const PIECES: [&str; PLANTED as usize] = [
    "chtasks",
    "MSIEXEC",
    "ERTUTIL.exe",
    "rundll",
    "-noprofile",
    "WINWORD",
    "hoami",
    "script.exe",
    "invoke-bri",
];

/// What a question's answers and time are held against.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Against {
    /// The peers' answers and times. Ours must be this many times faster than the better peer.
    Peers(Option<f64>),
    /// The peers' answers to the first call.
    PeersOnce,
    /// Only what the generator knows.
    Generator,
}

pub(super) struct Question {
    pub(super) name: &'static str,
    pub(super) tool: &'static str,
    pub(super) calls: Vec<Value>,
    pub(super) against: Against,
    /// A JSON pointer into each answer, and what must be there. With `null`, anything above zero.
    pub(super) expected: (&'static str, Value),
}

impl Question {
    pub(super) fn calls_for_peers(&self) -> Vec<&Value> {
        let count = match self.against {
            Against::Peers(_) => self.calls.len(),
            Against::PeersOnce => 1,
            Against::Generator => 0,
        };
        self.calls.iter().take(count).collect()
    }

    /// A grouping with millions of keys may be refused as too large.
    pub(super) fn may_be_refused(&self) -> bool {
        self.name.starts_with("many keys")
    }
}

/// The questions about the first `days` days. `ids` are those of some events among them.
#[rustfmt::skip]
pub(super) fn all(data: &Data, days: u64, ids: &[Value]) -> Vec<Question> {
    let facts = || data.days.iter().take(days as usize);
    let connections: u64 = facts().map(|day| day.connections).sum();
    let trees = Vec::from_iter(facts().flat_map(|day| &day.trees).step_by(days as usize));
    let one = |field, op, value: String| json!({"where": [{"field": field, "op": op, "values": [value]}]});
    // These leave out next to nothing, but make each call a new one.
    let since = |n| Time(n * MINUTE).to_string();
    let until = |n| Time(days * DAY + (n + 1) * MINUTE).to_string();
    let (search, count) = ("search_events", "count_events");
    let (faster, no_slower) = (Against::Peers(Some(3.0)), Against::Peers(Some(1.0)));
    let some = |pointer| (pointer, Value::Null);
    let question = |name, tool, against, expected, call: &dyn Fn(u64) -> Value| {
        Question { name, tool, calls: (0..PLANTED).map(call).collect(), against, expected }
    };
    vec![
        question("a rare value in any field", search, faster, ("/total", json!(days)), &|n| {
            one("*", "is", rare_domain(n).to_uppercase())
        }),
        question("a substring of a command line", search, faster, some("/coverage/records"), &|n| {
            one("command_line", "contains", PIECES.get(n as usize).copied().unwrap_or_default().into())
        }),
        question("a negated list", search, faster, some("/total"), &|n| {
            let ports = [53, 80, 443, 445, 20 + n].map(|port| port.to_string());
            let listed = json!({"field": "dest_port", "values": ports, "not": true});
            json!({"where": [{"field": "dest_port", "op": "exists"}, listed]})
        }),
        question("a network range", search, faster, some("/total"), &|n| {
            one("dest_ip", "in_network", format!("{}.0.0.0/8", 15 + n * 8))
        }),
        question("grouping by two fields", count, no_slower, some("/group_total"), &|n| {
            json!({"group_by": "src_ip,dest_port", "since": since(n)})
        }),
        question("a sum by key", count, no_slower, some("/groups/0/sum"), &|n| {
            json!({"group_by": "dest_ip", "sum": "orig_bytes", "since": since(n)})
        }),
        question("an exact distinct count", count, no_slower, some("/distinct"), &|n| {
            json!({"distinct": "domain", "since": since(n)})
        }),
        question("first-seen values", count, no_slower, some("/group_total"), &|n| {
            let new_since = Time(days * DAY / 10 * 9 + n * MINUTE).to_string();
            json!({"group_by": "domain", "new_since": new_since, "since": since(n)})
        }),
        question("a process tree", "process_tree", Against::Peers(None), ("/descendants/3/depth", json!(3)), &|n| {
            json!(trees.get(n as usize).map(|(host, guid)| json!({"host": host, "process": guid})))
        }),
        question("query: a rare term", search, Against::Generator, ("/total", json!(days)), &|n| {
            json!({"query": rare_domain(n)})
        }),
        question("query: a common term", search, Against::PeersOnce, some("/total"), &|n| {
            json!({"query": "ystem32", "since": since(n)})
        }),
        question("describe_fields", "describe_fields", Against::Generator, some("/fields/0/records"), &|n| {
            json!({"kind": "events", "limit": 20 + n})
        }),
        question("describe_fields, with a filter", "describe_fields", Against::Generator, some("/fields/0/records"), &|n| {
            json!({"kind": "events", "since": since(n + 1)})
        }),
        question("investigate_entity: a host", "investigate_entity", Against::Generator, some("/events/count"), &|n| {
            json!({"entity": trees.get(n as usize).map(|(host, _)| host), "until": until(n)})
        }),
        question("investigate_entity: the busiest address", "investigate_entity", Against::Generator, some("/events/count"), &|n| {
            json!({"entity": host_address(0), "until": until(n)})
        }),
        question("sightings of a rare domain", "get_threat_intel", Against::Generator, ("/event_sightings/count", json!(days)), &|n| {
            json!({"ioc": rare_domain(n)})
        }),
        question("sightings of a common domain", "get_threat_intel", Against::Generator, some("/event_sightings/count"), &|n| {
            json!({"ioc": domain(n)})
        }),
        question("get_alert of an event", "get_alert", Against::Generator, ("/found", json!(true)), &|n| {
            json!({"id": ids.get(n as usize)})
        }),
        question("many keys: three fields", count, Against::PeersOnce, some("/group_total"), &|n| {
            json!({"group_by": "src_ip,dest_ip,dest_port", "since": since(n)})
        }),
        question("many keys: one a connection", count, Against::Generator, ("/group_total", json!(connections)), &|n| {
            json!({"group_by": "uid", "until": until(n)})
        }),
    ]
}
