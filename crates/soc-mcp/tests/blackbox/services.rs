//! Sources that are services. The one here is a stand-in on loopback.

mod background;
mod commands;
mod privacy;
mod write_back;

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use soc_poll::stand_in::{Request, Response, Server};

use crate::support::{Ran, Sandbox};

const CONFIG: [&str; 2] = ["--config", "@soc.toml"];
const LIST: &str = "203.0.113.7\n198.51.100.9\n";

/// A feed whose reply can be changed.
struct Feed {
    server: Server,
    reply: Arc<Mutex<Response>>,
}

impl Feed {
    fn new(body: &str) -> Self {
        let reply = Arc::new(Mutex::new(Response::new(200, body)));
        let own = Arc::clone(&reply);
        Self { server: Server::start(move |_| own.lock().unwrap().clone()).unwrap(), reply }
    }

    fn replies(&self, status: u16, body: &str) {
        *self.reply.lock().unwrap() = Response::new(status, body);
    }

    fn sandbox(&self, more: &str) -> Sandbox {
        configured(&feed_at(&self.server, more))
    }
}

fn feed_at(server: &Server, more: &str) -> String {
    format!("[[source]]\nservice = 'feed'\nurl = '{}/bad'\nname = 'bad'\n{more}\n", server.url())
}

fn taxii_at(server: &Server) -> String {
    format!("[[source]]\nservice = 'taxii'\nurl = '{}/root'\ncollection = 'c'\n", server.url())
}

fn asks_for_indicators(request: &Request) -> bool {
    request.parameter("match[type]").is_some_and(|types| types == "indicator")
}

fn configured(config: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("soc.toml", config);
    sandbox.write("own.txt", "192.0.2.1\n192.0.2.2\n");
    sandbox.write("a.json", r#"{"id": "A-1", "title": "words", "severity": "low"}"#);
    sandbox
}

fn run(sandbox: &Sandbox, words: &[&str]) -> Ran {
    sandbox.run(&[words, &CONFIG].concat())
}

#[track_caller]
fn sync(sandbox: &Sandbox) {
    let ran = run(sandbox, &["sync"]);
    assert_eq!(ran.status, 0, "{ran:?}");
}

/// Whether an answer is complete, and the codes of its warnings.
fn coverage(answer: &Value) -> Value {
    let warnings = answer["coverage"]["warnings"].as_array().unwrap_or_else(|| panic!("{answer}"));
    json!([answer["coverage"]["complete"], Vec::from_iter(warnings.iter().map(|it| &it["code"]))])
}

fn look_up(sandbox: &Sandbox) -> Value {
    run(sandbox, &["call", "get_threat_intel", "ioc=203.0.113.7"]).json()
}

#[test]
fn before_its_first_poll_a_service_is_a_gap_and_not_empty() {
    let feed = Feed::new(LIST);
    let alone = configured(&taxii_at(&feed.server));
    let ran = run(&alone, &["call", "get_threat_intel", "ioc=203.0.113.7"]);
    assert_eq!(ran.json()["error"]["code"], "unavailable");
    assert!(ran.stderr.contains("run `soc-mcp sync` to read `taxii`"), "{ran:?}");

    // It gives only intel, so an answer about alerts is whole without it.
    let ran = run(&alone, &["call", "count_alerts", "--data", "@a.json"]);
    assert_eq!(coverage(&ran.json()), json!([true, []]));

    let beside = feed.sandbox("[[source]]\npath = 'own.txt'");
    assert_eq!(coverage(&look_up(&beside)), json!([false, ["not_polled"]]));
    sync(&beside);
    let answer = look_up(&beside);
    assert_eq!(
        json!([answer["matches"][0]["source"], coverage(&answer)]),
        json!(["bad", [true, []]])
    );
}

#[test]
fn a_failing_service_is_a_warning_beside_its_last_good_copy() {
    let feed = Feed::new(LIST);
    let sandbox = feed.sandbox("");
    sync(&sandbox);
    feed.replies(401, "");
    assert_eq!(run(&sandbox, &["sync"]).status, 1);
    let answer = look_up(&sandbox);
    assert_eq!(
        json!([answer["found"], coverage(&answer)]),
        json!([true, [false, ["poll_failed"]]])
    );

    let listed = run(&sandbox, &["call", "list_sources"]).json();
    let (row, service) = (&listed["sources"][0], &listed["sources"][0]["service"]);
    assert_eq!(
        json!([listed["total"], row["name"], row["records"], service["type"], service["cause"]]),
        json!([1, "bad", 2, "feed", "bad_key"])
    );
    assert!(service["last_success"].as_str().unwrap() < service["next_poll"].as_str().unwrap());
    assert!(row["problems"][0]["message"].as_str().unwrap().contains("renew"), "{row}");
}

/// The state of the sandbox's one copy.
fn state_file(sandbox: &Sandbox) -> std::path::PathBuf {
    let mut copies = std::fs::read_dir(sandbox.path("state/services")).unwrap();
    copies.next().unwrap().unwrap().path().join("state.json")
}

fn change_state(sandbox: &Sandbox, key: &str, value: Value) {
    let path = state_file(sandbox);
    let mut state: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    state[key] = value;
    std::fs::write(path, state.to_string()).unwrap();
}

#[test]
fn a_service_that_nobody_polls_is_late() {
    let feed = Feed::new(LIST);
    let sandbox = feed.sandbox("");
    sync(&sandbox);
    change_state(&sandbox, "last_success", json!("2025-03-01T00:00:00Z"));
    let answer = look_up(&sandbox);
    assert_eq!(coverage(&answer), json!([false, ["poll_late"]]));
    let message = answer["coverage"]["warnings"][0]["message"].as_str().unwrap();
    assert!(message.contains("since 2025-03-01") && message.contains("soc-mcp sync"), "{message}");
}

#[test]
fn the_copy_of_a_later_release_is_not_served() {
    let feed = Feed::new(LIST);
    let sandbox = feed.sandbox("[[source]]\npath = 'own.txt'");
    sync(&sandbox);
    change_state(&sandbox, "version", json!(1000));
    let answer = look_up(&sandbox);
    assert_eq!(
        json!([answer["found"], coverage(&answer)]),
        json!([false, [false, ["poll_failed"]]])
    );
}

#[test]
fn a_service_without_records_is_no_fault() {
    let server = Server::start(|_| Response::json(200, &json!({}))).unwrap();
    let sandbox = configured(&taxii_at(&server));
    sync(&sandbox);
    let answer = look_up(&sandbox);
    assert_eq!(json!([answer["found"], coverage(&answer)]), json!([false, [true, []]]));
    let ran = run(&sandbox, &["index"]);
    assert!(ran.status == 0 && !ran.stdout.contains("no record"), "{ran:?}");
}

#[test]
fn its_name_is_a_filter_and_its_ids_outlast_a_rewritten_copy() {
    let alert = |title: &str| {
        let alert = json!({"signature": title, "signature_id": 1, "severity": 1});
        let time = "2025-03-01T00:00:00.000000+0000";
        format!("{}\n", json!({"timestamp": time, "event_type": "alert", "alert": alert}))
    };
    let feed = Feed::new(&[alert("gone"), alert("stays")].concat());
    let sandbox = feed.sandbox("[[source]]\npath = 'a.json'");
    let ids = || {
        sync(&sandbox);
        let answer = run(&sandbox, &["call", "search_alerts", "source=BAD"]).json();
        assert_eq!(json!([answer["total"], coverage(&answer)]), json!([2, [true, []]]));
        let mut alerts = answer["alerts"].as_array().unwrap().iter();
        alerts.find(|alert| alert["title"] == "stays").unwrap()["id"].clone()
    };
    let before = ids();
    feed.replies(200, &[alert("stays"), alert("new")].concat());
    assert_eq!(ids(), before);
}
