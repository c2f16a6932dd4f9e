//! A SOC in which one text stands in every string of every record.

use serde_json::{Value, json};
use soc_core::MemoryStore;
use soc_core::port::{Problem, SourceStatus};
use soc_core::record::{
    Alert, Classification, Comment, Common, Event, Identity, Incident, Key, Record, RecordKind,
    Severity, Tactic, Technique,
};
use soc_core::text::Untrusted;

use crate::support::{asset, intel, time};

/// `copies` records of each kind. The first alert is `A-0` and the first incident `I-0`.
pub(crate) fn store(text: &str, copies: usize) -> MemoryStore {
    let (mut records, mut sources) = (Vec::<Record>::new(), Vec::new());
    let numbered = |n| Untrusted::from(format!("{n}{text}"));
    for n in 0..copies {
        let own = || Some(numbered(n));
        let all = || (0..copies).map(numbered).collect::<Vec<_>>();
        let techniques: Vec<_> =
            (0..copies).map(|n| Technique::parse(&format!("T{n:04}")).unwrap()).collect();
        let key = Key::of([n.to_string()]);

        let mut alert = Alert::with_identity(Identity::hashed("test", Some(text), key));
        if n == 0 {
            alert = Alert::new("A-0");
        }
        (alert.timestamp, alert.severity) = (Some(time("2025-03-10T11:00:00Z")), Severity::High);
        (alert.title, alert.description, alert.process, alert.source) =
            (own(), own(), own(), numbered(n));
        (alert.host, alert.user) = (Some(numbered(n / 8)), Some(numbered(n / 8)));
        (alert.src_ip, alert.iocs, alert.techniques) =
            ("10.0.0.1".parse().ok(), all(), techniques.clone());
        (alert.other_hosts, alert.other_users) = (all(), all());
        alert.tactics = Tactic::ALL.into();
        alert.incident = Some("I-0".into());
        alert.fields.push(text, &format!("{text} needle {text}"), true);
        records.push(alert.into());

        let mut event = Event::new(&n.to_string(), time("2025-03-10T11:00:00Z"));
        event.source = numbered(n);
        for name in [Common::Host, Common::User, Common::Action, Common::Process, Common::File] {
            event.common.push(name, numbered(n).raw());
        }
        event.fields.push(numbered(n).raw(), &format!("{text} needle {text}"), true);
        for value in all() {
            event.fields.push("list", value.raw(), true);
        }
        records.push(event.into());

        let mut case = Incident::with_identity(Identity::numbered("test", "7", key));
        if n == 0 {
            case = Incident::new("I-0");
        }
        (case.title, case.description, case.assigned_to, case.source) =
            (own(), own(), own(), numbered(n));
        (case.hosts, case.users, case.iocs, case.techniques) = (all(), all(), all(), techniques);
        case.related_alerts = all().into_iter().chain(["A-0".into(), text.into()]).collect();
        (case.classification, case.closing_reason, case.closing_comment) = (own(), own(), own());
        let mut comment = Comment::new(text);
        comment.author = own();
        case.comments = vec![comment; copies.min(4)];
        case.fields.push(text, &format!("{text} needle {text}"), true);
        records.push(case.into());

        for value in ["10.0.0.1", numbered(n).raw(), &format!("http://10.0.0.1/{text}")] {
            let mut entry = intel(value, Classification::Malicious);
            (entry.category, entry.malware, entry.references, entry.source) =
                (own(), own(), all(), numbered(n));
            records.push(entry.into());
        }

        let mut machine = asset(numbered(n).raw(), "10.0.0.1", Severity::High);
        (machine.owner, machine.source) = (own(), numbered(n));
        records.push(machine.into());

        let mut status = SourceStatus::default();
        (status.name, status.kind, status.skipped) = (numbered(n), Some(RecordKind::Alerts), 1);
        status.problems = vec![Problem::new(Some(1), text); 20];
        status.guessed = [("title".to_owned(), numbered(n))].into();
        sources.push(status);
    }
    MemoryStore::new(records).with_sources(sources)
}

/// Calls that between them show every string of that store.
pub(crate) fn calls() -> Vec<(&'static str, Value)> {
    let mut calls = vec![
        ("search_alerts", json!({"query": "needle", "limit": 50})),
        ("triage_alerts", json!({"limit": 50})),
        ("get_alert", json!({"id": "A-0"})),
        ("investigate_entity", json!({"entity": "10.0.0.1"})),
        ("get_threat_intel", json!({"ioc": "10.0.0.1"})),
        ("check_indicators", json!({"text": "10.0.0.1"})),
        ("hunt_intel", json!({"limit": 50})),
        ("list_open_incidents", json!({"limit": 50})),
        ("search_incidents", json!({"query": "needle", "limit": 50})),
        ("summarize_incident", json!({"id": "I-0"})),
        ("summarize_incident", json!({"id": "7"})),
        ("list_sources", json!({})),
        ("search_alerts", json!({"query": "needle", "fields": "host,title,process"})),
        ("search_events", json!({"limit": 50})),
        ("search_events", json!({"query": "needle", "limit": 50})),
        ("search_events", json!({"fields": "list,file,source", "limit": 50})),
        ("count_events", json!({"group_by": "host,list,source", "limit": 50})),
        ("describe_fields", json!({"limit": 50})),
    ];
    calls.extend(
        ["title", "host", "user", "source"]
            .map(|by| ("count_alerts", json!({"group_by": by, "limit": 50}))),
    );
    calls
}

/// Every string in a JSON value.
pub(crate) fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(members) => members
            .iter()
            .flat_map(|(name, member)| [vec![name.as_str()], strings(member)].concat())
            .collect(),
        _ => Vec::new(),
    }
}
