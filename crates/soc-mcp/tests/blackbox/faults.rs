//! The binary with a damaged index, behind a stopped process, and under a limit on file size.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use serde_json::json;

use crate::support::{BINARY, HttpServer, Ran, Sandbox, eventually, signal};

const SEARCH: [&str; 5] = ["call", "search_alerts", "query=needle", "--data", "@a.json"];

fn alerts(count: u32) -> String {
    let alert =
        |n| json!({"id": format!("A-{n}"), "severity": "LOW", "title": format!("needle {n}")});
    (0..count).map(|n| format!("{}\n", alert(n))).collect()
}

fn segments(sandbox: &Sandbox) -> Vec<PathBuf> {
    let listing = |folder| fs::read_dir(folder).into_iter().flatten().map(|it| it.unwrap().path());
    let files = listing(sandbox.path("state/index")).flat_map(listing);
    files.filter(|path| path.extension().is_some_and(|ending| ending == "segment")).collect()
}

#[track_caller]
fn assert_finds(ran: &Ran, total: u32, complete: bool) {
    let answer = ran.json();
    let found = (&answer["total"], &answer["coverage"]["complete"], ran.status);
    assert_eq!(found, (&json!(total), &json!(complete), i32::from(!complete)), "{ran:?}");
}

#[test]
fn a_call_that_meets_damage_in_a_large_index_still_ends_with_the_right_answer() {
    let sandbox = Sandbox::new();
    // More than a server's call waits for.
    sandbox.write("a.json", alerts(50) + &format!("{:4095}\n", "").repeat(2200));
    assert_finds(&sandbox.run(&SEARCH), 50, true);
    let segment = segments(&sandbox).remove(0);
    let mut bytes = fs::read(&segment).unwrap();
    let at = bytes.windows(6).position(|text| text == b"needle").unwrap();
    bytes[at] ^= 1;
    fs::write(&segment, bytes).unwrap();
    assert_finds(&sandbox.run(&SEARCH), 50, true);
    assert!(!segment.exists());
}

#[cfg(target_os = "linux")]
#[test]
fn a_call_behind_a_stopped_writer_names_it_and_declares_the_gap() {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", alerts(5));
    let server = sandbox.http(&["--data", "@a.json"]);
    eventually("the server to write", || segments(&sandbox).pop());
    assert_finds(&sandbox.run(&SEARCH), 5, true);
    signal(server.child.id(), "STOP");
    // Its other threads run on until one of them has taken the signal.
    let state = || fs::read_to_string(format!("/proc/{}/stat", server.child.id())).unwrap();
    eventually("the server to stop", || state().contains(") T ").then_some(()));
    sandbox.write("a.json", alerts(6));
    let ran = sandbox.run(&SEARCH);
    assert_finds(&ran, 5, false);
    let waiting = format!("waiting for process {}", server.child.id());
    assert!(ran.stderr.contains(&waiting) && ran.stderr.contains("not advancing"), "{ran:?}");
}

#[test]
fn a_wait_for_the_audit_trail_is_told() {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", alerts(5));
    assert_finds(&sandbox.run(&SEARCH), 5, true);
    let trail = File::open(sandbox.path("state/audit/current.jsonl")).unwrap();
    trail.lock().unwrap();
    let log = sandbox.path("log");
    let mut command = sandbox.command(&SEARCH);
    command.stdout(File::create(sandbox.path("answer")).unwrap());
    let mut call = command.stderr(File::create(&log).unwrap()).spawn().unwrap();
    let is_told = || fs::read_to_string(&log).unwrap().contains("waiting for another process");
    eventually("the wait to be told", || is_told().then_some(()));
    trail.unlock().unwrap();
    assert!(call.wait().unwrap().success());
}

#[test]
fn a_limit_on_file_size_is_treated_as_a_full_disk() {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", alerts(500));
    let limited = |words: &[&str]| {
        let mut command = Command::new("sh");
        command.args(["-c", "ulimit -f 16; exec \"$@\"", "sh", BINARY]);
        command.args(sandbox.command(words).get_args()).env_remove("SOC_MCP_CONFIG");
        command
    };
    Ran::of(&mut limited(&SEARCH)).fails_saying("cannot write the index");

    let server = HttpServer::start(&mut limited(&["http", "--port", "0", "--data", "@a.json"]));
    let mut client = mcp_check::wire::Target::http(&server.url).connect().unwrap();
    let sources = client.call_tool("list_sources", json!({})).unwrap().body().to_string();
    assert!(sources.contains("file too large"), "{sources}");
    assert_finds(&sandbox.run(&SEARCH), 500, true);
}

#[test]
fn a_pipe_as_a_lookup_table_is_refused_not_waited_for() {
    let sandbox = Sandbox::new();
    assert!(Command::new("mkfifo").arg(sandbox.path("table.csv")).status().unwrap().success());
    let lookup = r#"[[lookup]]
        tool = "owner_of"
        description = "Look up the owner of a tank."
        file = "table.csv"
        key = "tank"
        pattern = "[0-9]{3}"
        columns = ["owner"]"#;
    sandbox.write("soc.toml", lookup);
    sandbox.run(&["call", "owner_of", "--config", "@soc.toml"]).fails_saying("not a regular file");
}
