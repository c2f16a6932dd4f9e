//! The console's pages on the audit trail.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};
use soc_core::port::{AuditEvent, AuditSink};
use soc_core::record::Time;
use soc_host::audit::AuditTrail;

use crate::fixture::eventually;
use crate::server::Reply;
use crate::test_console::{HOSTILE, TestConsole};

/// A writer of the console's trail, as another process has it.
fn writer(console: &TestConsole, settings: Value) -> AuditTrail {
    AuditTrail::open(console.state.path(), &serde_json::from_value(settings).unwrap()).unwrap()
}

fn current(console: &TestConsole) -> PathBuf {
    console.state.path().join("audit/current.jsonl")
}

fn call(minute: u64) -> AuditEvent {
    let first: Time = "2025-03-01T00:00:00Z".parse().unwrap();
    let mut event = AuditEvent::new("tool_call", first.plus(Duration::from_mins(minute)));
    event.principal = Some(if minute % 2 == 1 { "odd & co" } else { "even" }.into());
    event.tool = Some(if minute == 7 { "get_alert" } else { "search_alerts" }.into());
    if minute.is_multiple_of(40) {
        (event.authorized, event.result_code) = (false, "busy");
    }
    event
}

/// A console with 120 more calls, one a minute, and the number of the first.
fn with_calls() -> (TestConsole, u64) {
    let console = TestConsole::open("");
    let first = fs::read_to_string(current(&console)).unwrap().lines().count() as u64 + 1;
    let trail = writer(&console, json!({}));
    (0..120).for_each(|minute| trail.append(&call(minute)).unwrap());
    (console, first)
}

fn numbers(page: &str) -> Vec<u64> {
    let links = page.split("href=\"/console/activity/").skip(1);
    links.map(|rest| rest.split('"').next().unwrap().parse().unwrap()).collect()
}

/// The address of the link with these words.
fn link(page: &str, words: &str) -> Option<String> {
    let (before, _) = page.split_once(&format!("\">{words}</a>"))?;
    Some(before.rsplit('"').next()?.replace("&amp;", "&"))
}

fn download(console: &TestConsole, path: &str) -> String {
    let request = ureq::get(format!("http://{}{path}", console.server.address));
    let bearer = format!("Bearer {}", console.lead.secret());
    let mut reply = request.header("Authorization", bearer).call().unwrap();
    assert!(reply.headers()["content-disposition"].to_str().unwrap().starts_with("attachment"));
    reply.body_mut().read_to_string().unwrap()
}

#[test]
fn calls_are_filtered_by_time_caller_tool_and_outcome() {
    let (console, first) = with_calls();
    for (query, minutes) in [
        ("tool=get_alert&since=&until=&caller=&outcome=", vec![7]),
        ("outcome=turned+down", vec![80, 40, 0]),
        ("outcome=busy&since=2025-03-01T00:40", vec![80, 40]),
        ("since=2025-03-01&until=2025-03-01T00:06:00&caller=odd+%26+co", vec![5, 3, 1]),
        ("until=2025-03-01T01:02:00%2B01:00", vec![1, 0]),
        ("tool=get_alert&caller=even", vec![]),
    ] {
        let page = console.get(&format!("/console/activity?{query}")).body;
        assert_eq!(numbers(&page), Vec::from_iter(minutes.iter().map(|it| first + it)), "{query}");
        assert_eq!(page.contains("No call matches"), minutes.is_empty());
    }
}

#[test]
fn a_bad_filter_is_an_error_and_not_an_empty_list() {
    let console = TestConsole::open("");
    for path in ["activity", "activity.csv", "activity.jsonl"] {
        for query in ["since=soon", "since=2025-03-02&until=2025-03-01", "tol=x", "page=0"] {
            let reply = console.get(&format!("/console/{path}?{query}"));
            assert_eq!((reply.status, reply.body.contains("No call")), (400, false), "{query}");
        }
    }
    assert_eq!(console.get(&format!("/console/activity?page={}", u64::MAX)).status, 200);
    for number in ["99", "-1", "x", "%FF"] {
        assert_eq!(console.get(&format!("/console/activity/{number}")).status, 404);
    }
    for path in ["activity.csv", "activity.jsonl", "activity/1"] {
        let request = console.server.request("GET", &format!("/console/{path}"));
        assert_eq!(
            (request.status(), request.bearer(console.reader.secret()).status()),
            (401, 403)
        );
    }
}

#[test]
fn pages_hold_each_call_once_while_new_ones_arrive() {
    let (console, first) = with_calls();
    let trail = writer(&console, json!({}));
    let (mut next, mut seen) = (Some("/console/activity?until=2025-03-02".to_owned()), Vec::new());
    while let Some(address) = next {
        let page = console.get(&address).body;
        seen.extend(numbers(&page));
        next = link(&page, "Next");
        trail.append(&call(200)).unwrap();
    }
    assert_eq!(seen, Vec::from_iter((first..first + 120).rev()));
}

#[test]
fn a_call_shows_its_arguments_and_links_to_what_it_returned() {
    let console = TestConsole::open("");
    let search = json!({"name": "search_alerts", "arguments": {"host": "wks-1", "limit": 2}});
    console.server.rpc("tools/call", search).bearer(console.reader.secret()).send();
    let newest = |tool: &str| {
        let number = numbers(&console.get(&format!("/console/activity?tool={tool}")).body)[0];
        console.get(&format!("/console/activity/{number}")).body
    };
    let page = newest("search_alerts");
    assert!(page.contains("<code>limit</code></dt><dd><bdi class=\"lines\">2<"));
    assert_eq!(page.matches("href=\"/console/records/A-1-").count(), 2);
    assert!(newest("isolate_host").contains("href=\"/console/requests/act-"));

    // As if someone had written to the file.
    let mut event = call(7);
    event.result_ids = vec!["a/b?c#d:e f".into(), HOSTILE.into()];
    event.arguments = json!({HOSTILE: [HOSTILE], "reason": "one⟦U+000A⟧two"}).as_object().cloned();
    let hostile = || Some(HOSTILE.to_owned());
    (event.principal, event.target, event.action_id) = (hostile(), hostile(), hostile());
    writer(&console, json!({})).append(&event).unwrap();
    let page = newest("get_alert");
    assert!(page.contains("/console/records/a%2Fb%3Fc%23d%3Ae%20f\"") && page.contains("one\ntwo"));
    for page in [page, console.get("/console/activity").body] {
        assert!(
            page.contains("alert(1)") && !page.contains("<script") && !page.contains('\u{202e}')
        );
    }
}

#[test]
fn an_export_has_every_matching_call_and_no_formula() {
    let (console, _) = with_calls();
    let stored = fs::read_to_string(current(&console)).unwrap();
    assert_eq!(download(&console, "/console/activity.jsonl"), stored);
    let page = console.get("/console/activity?caller=odd+%26+co&page=2").body;
    let odd: String =
        stored.split_inclusive('\n').filter(|line| line.contains("odd & co")).collect();
    assert_eq!(download(&console, &link(&page, "JSON Lines").unwrap()), odd);
    assert_eq!(download(&console, &link(&page, "CSV").unwrap()).lines().count(), 61);

    let trail = writer(&console, json!({}));
    let cells = [("=1+1", "'=1+1"), (" @x", "' @x"), ("a;-1", "a;'-1"), ("a,\"b", "\"a,\"\"b\"")];
    for (target, _) in cells {
        let mut event = call(7);
        event.target = Some(target.into());
        trail.append(&event).unwrap();
    }
    let file = download(&console, "/console/activity.csv?tool=get_alert");
    assert!(file.starts_with("\u{feff}seq,ts,event,"));
    for (_, cell) in cells {
        assert!(file.contains(&format!(",get_alert,{cell},")), "{cell}");
    }
}

#[test]
fn what_is_not_read_is_not_called_none() {
    eventually("a page runs out of time", || {
        let console = TestConsole::open("");
        fs::rename(current(&console), console.state.path().join("audit/000000000001.jsonl"))
            .unwrap();
        // The page spends its time waiting for this lock.
        let lock = File::create(current(&console)).unwrap();
        lock.lock().unwrap();
        let request = console.server.request("GET", "/console/activity?tool=isolate_host");
        let waiting = request.bearer(console.lead.secret()).begin();
        std::thread::sleep(Duration::from_millis(800));
        lock.unlock().unwrap();
        let page = Reply::read(waiting).body;
        assert!(!page.contains("No call matches"));
        page.contains("Older calls are still being read")
    });
}

#[test]
fn lines_that_are_no_records_are_counted_and_break_the_chain() {
    let console = TestConsole::open("");
    let lines = fs::read_to_string(current(&console)).unwrap();
    fs::write(current(&console), format!("junk\n{lines}")).unwrap();
    eventually("the chain shows as broken", || {
        let page = console.get("/console/activity").body;
        assert!(page.contains("in no list or export: 1."));
        page.contains("a line was inserted where record 1 belongs")
    });
}

#[test]
fn a_trail_that_loses_calls_is_not_shown_as_intact() {
    let console = TestConsole::open("");
    eventually("the chain is checked", || console.get("/console").body.contains("Intact"));
    assert!(console.get("/console").body.contains("With no key, this cannot show a rewrite"));
    let says = |words: &str| {
        for page in ["/console", "/console/activity"].map(|path| console.get(path).body) {
            assert!(page.contains(words) && !page.contains("Intact"), "{words}");
        }
    };

    // Once the trail has a key, no process without it can write.
    let key = console.state.path().join("key");
    fs::write(&key, "k".repeat(32)).unwrap();
    writer(&console, json!({"key_file": key})).append(&call(1)).unwrap();
    assert!(writer(&console, json!({})).append(&call(2)).is_err());
    says("Calls lost");

    let search = json!({"name": "search_alerts", "arguments": {"query": "x"}});
    console.server.rpc("tools/call", search).bearer(console.reader.secret()).send();
    says("Not recording");
    says("Events lost so far: 1.");
}
