//! The log belongs to a process, so each test runs a copy of itself and reads that one's stderr.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use mcp_handler::log;
use serde_json::{Value, json};
use soc_core::port::Caller;
use soc_core::record::Time;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

use crate::fixture::{CANARY, Fixture, eventually, tank};

const IS_COPY: &str = "SOC_MCP_TEST_COPY";

/// In the test itself, starts the copy. In the copy, runs `work` and exits.
fn copy(test: &str, work: impl Future<Output = ()>) -> Child {
    if std::env::var_os(IS_COPY).is_some() {
        // The first line fixes the output as stderr, before a fixture can silence it.
        log::event("start", []);
        tokio::runtime::Runtime::new().unwrap().block_on(work);
        log::flush();
        std::process::exit(0);
    }
    Command::new(std::env::current_exe().unwrap())
        .args(["--exact", test, "--nocapture"])
        .envs([(IS_COPY, "1"), ("RUST_BACKTRACE", "1")])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

/// Logs more than a pipe and the log's own buffer hold together, and then makes a call.
async fn flood() {
    for _ in 1..3_000 {
        log::event("filler", [("text", "x".repeat(1_000).into())]);
    }
    let (_, handler) = Fixture::open(|_| {});
    assert_eq!(handler.call(Caller::local("ann"), "quick", tank()).await.event().result_code, "OK");
}

#[test]
fn each_call_and_panic_is_one_json_line_that_quotes_no_input() {
    let calls = async {
        log::install_panic_hook();
        let (_, handler) = Fixture::open(|_| {});
        let hostile = json!({"ioc": format!("{CANARY};")});
        for (tool, arguments) in
            [("quick", tank()), ("get_threat_intel", hostile), (CANARY, tank()), ("broken", tank())]
        {
            handler.call(Caller::local("ann"), tool, arguments).await;
        }
    };
    let copy = copy("log::each_call_and_panic_is_one_json_line_that_quotes_no_input", calls);
    let stderr = String::from_utf8(copy.wait_with_output().unwrap().stderr).unwrap();
    assert!(!stderr.contains(CANARY), "{stderr}");
    let lines: Vec<Value> =
        stderr.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let summary = |line: &Value| json!([line["event"], line["tool"], line["result_code"]]);
    assert_eq!(
        json!(lines.iter().map(summary).collect::<Vec<_>>()),
        json!([
            ["start", null, null],
            ["tool_call", "quick", "OK"],
            ["tool_call", "get_threat_intel", "invalid_input"],
            ["tool_call", null, "unknown_tool"],
            ["panic", null, null],
            ["tool_call", "broken", "internal"],
        ])
    );
    assert!(lines[4]["at"].as_str().unwrap().starts_with("fixture.rs line "));
}

/// Each line of the copy's stderr, with `TS` in place of its time.
fn lines_of(copy: Child) -> Vec<String> {
    let stderr = String::from_utf8(copy.wait_with_output().unwrap().stderr).unwrap();
    let without_time = |line: &str| {
        let time = line.split('"').nth(3).filter(|text| text.parse::<Time>().is_ok());
        time.map_or(line.to_owned(), |time| line.replacen(time, "TS", 1))
    };
    stderr.lines().map(without_time).collect()
}

const START: &str = r#"{"ts":"TS","event":"start"}"#;

#[test]
fn the_events_of_other_crates_are_not_logged() {
    let work = async {
        soc_log::install().unwrap();
        tracing::error!(target: "rmcp::service", "{CANARY}");
        tracing::info!(target: "hyper::proto", header = CANARY);
        log::event("own", [("z", json!(["a\n"])), ("a", Value::Null)]);
    };
    let lines = lines_of(copy("log::the_events_of_other_crates_are_not_logged", work));
    assert_eq!(lines, [START, r#"{"ts":"TS","event":"own","z":["a\n"],"a":null}"#]);
}

static RECEIVED: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// An embedding program's subscriber, which takes every event or none.
struct Embedder {
    takes_events: bool,
}

impl Subscriber for Embedder {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        self.takes_events
    }

    fn event(&self, event: &Event<'_>) {
        RECEIVED.lock().unwrap().push(format!("{event:?}"));
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}

#[test]
fn a_programs_subscriber_gets_the_lines_that_it_enables_and_no_line_is_lost() {
    let work = async {
        tracing::subscriber::with_default(Embedder { takes_events: false }, || {
            log::event("declined", []);
        });
        tracing::subscriber::set_global_default(Embedder { takes_events: true }).unwrap();
        log::event("taken", []);
        log::write_to(std::io::stderr());
        log::event("redirected", []);
        let received = RECEIVED.lock().unwrap();
        assert!(matches!(&received[..], [line] if line.contains("taken")), "{received:?}");
    };
    let test = "log::a_programs_subscriber_gets_the_lines_that_it_enables_and_no_line_is_lost";
    assert_eq!(
        lines_of(copy(test, work)),
        [START, r#"{"ts":"TS","event":"declined"}"#, r#"{"ts":"TS","event":"redirected"}"#]
    );
}

#[test]
fn a_closed_stderr_stops_no_call() {
    let mut copy = copy("log::a_closed_stderr_stops_no_call", flood());
    drop(copy.stderr.take());
    eventually("the copy ended", || copy.try_wait().unwrap().is_some());
    assert!(copy.wait().unwrap().success());
}

#[test]
fn a_full_stderr_stops_no_call_and_the_loss_is_counted() {
    let work = async {
        flood().await;
        println!("answered");
        std::io::stdin().read_line(&mut String::new()).unwrap();
    };
    let mut copy = copy("log::a_full_stderr_stops_no_call_and_the_loss_is_counted", work);
    // Nobody reads stderr until the call has been answered.
    let mut stdout = BufReader::new(copy.stdout.take().unwrap()).lines();
    assert!(stdout.any(|line| line.unwrap().ends_with("answered")));
    let (mut written, mut dropped) = (0, 0);
    let mut stderr = BufReader::new(copy.stderr.take().unwrap()).lines();
    while written + dropped < 3_001 {
        let line: Value = serde_json::from_str(&stderr.next().unwrap().unwrap()).unwrap();
        match line["lines"].as_u64() {
            Some(lines) => dropped += lines,
            None => written += 1,
        }
    }
    assert!(copy.wait().unwrap().success());
    assert!(dropped > 0 && written + dropped == 3_001, "{written} and {dropped}");
}
