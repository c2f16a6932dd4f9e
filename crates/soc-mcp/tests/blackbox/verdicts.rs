//! Verdicts through the binary: as stored data, beside an index, and when things go wrong.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox, TRANSPORTS, Transport};

const CONFIG: [&str; 2] = ["--config", "@soc.toml"];
const LOG: &str = "state/verdicts/verdicts.jsonl";

/// Three alerts on each of ten hosts, and no `[response]`.
fn backups() -> Sandbox {
    let sandbox = Sandbox::new();
    let line = |n: u8| {
        let (timestamp, host) = (format!("2025-03-10T01:00:{n:02}Z"), format!("fs-{}", n % 10));
        let user = if n < 20 { "backup" } else { "intruder" };
        format!(
            "{}\n",
            json!({"id": format!("A-{n}"), "timestamp": timestamp, "title": "Mass read", "host": host, "user": user, "severity": "high"})
        )
    };
    sandbox.write("alerts.jsonl", String::from_iter((0..30).map(line)));
    sandbox.write("soc.toml", "[verdicts]\n[[source]]\npath = \"alerts.jsonl\"");
    sandbox
}

fn run(sandbox: &Sandbox, words: &[&str]) -> Ran {
    sandbox.run(&[words, &CONFIG].concat())
}

fn ask(sandbox: &Sandbox, alert: u8) -> String {
    let id = format!("id=A-{alert}");
    let words = [
        "call",
        "record_verdict",
        &id,
        "verdict=benign",
        "reason=Nightly\nbackup",
        "whole_group=true",
    ];
    let ran = run(sandbox, &words);
    ran.json()["action_id"].as_str().unwrap_or_else(|| panic!("{ran:?}")).to_owned()
}

#[track_caller]
fn approve(sandbox: &Sandbox, id: &str) -> Ran {
    let ran = run(sandbox, &["approvals", "approve", id, "--yes", "--note", "Asked the owner"]);
    assert_eq!(ran.status, 0, "{ran:?}");
    ran
}

fn closed(sandbox: &Sandbox) -> Value {
    run(sandbox, &["call", "count_alerts", "status=closed"]).json()["total"].take()
}

fn state(sandbox: &Sandbox, id: &str) -> Value {
    run(sandbox, &["call", "get_action_status", &format!("action_id={id}")]).json()["state"].take()
}

#[test]
fn a_running_server_follows_each_decision_and_the_index_can_go() {
    for transport in TRANSPORTS {
        let sandbox = backups();
        let id = ask(&sandbox, 1);
        let mut session = sandbox.connect(transport, &CONFIG);
        let mut open = || session.ask("triage_alerts", json!({}))["alert_total"].take();
        assert_eq!(open(), 30);
        let shown = approve(&sandbox, &id).stdout;
        for words in
            ["3, from 2025-03-10T01:00:01Z to 2025-03-10T01:00:21Z", "1 | intruder", "| Nightly\n"]
        {
            assert!(shown.contains(words), "{words} in {shown}");
        }
        assert_eq!(open(), 27);
        assert_eq!(
            run(&sandbox, &["verdicts", "withdraw", &id, "--reason", "Too early"]).status,
            0
        );
        assert_eq!(open(), 30);
        let amend = ["verdicts", "amend", &id, "--verdict", "False_Positive", "--reason", "Fine"];
        assert_eq!(run(&sandbox, &amend).status, 0);
        drop(session);

        fs::remove_dir_all(sandbox.path("state/index")).unwrap();
        assert_eq!(closed(&sandbox), 3);
        let listed = run(&sandbox, &["verdicts", "list", "--json"]).json();
        let history = listed["verdicts"][0]["history"].as_array().unwrap().iter();
        assert_eq!(
            json!(Vec::from_iter(history.map(|one| &one["verdict"]))),
            json!(["benign", null, "false_positive"])
        );
        let decisions = run(&sandbox, &["approvals", "list"]).stdout;
        for words in [
            "verified    benign  A-1 and 2 more",
            "| Nightly",
            "Decided   by os:",
            "| Asked the owner",
            "withdrawn by os:",
            "| Too early",
        ] {
            assert!(decisions.contains(words), "{words} in {decisions}");
        }
        assert_eq!(run(&sandbox, &["audit", "verify"]).status, 0);
    }
}

#[test]
fn without_the_section_there_is_no_tool() {
    let sandbox = backups();
    let manifest = sandbox.run(&["manifest", "--data", "@alerts.jsonl"]).stdout;
    assert!(manifest.contains("triage_alerts") && !manifest.contains("record_verdict"));
    sandbox.run(&["verdicts", "list", "--data", "@alerts.jsonl"]).fails_saying("[verdicts]");
}

#[test]
fn an_approver_that_is_killed_leaves_a_verdict_whole_or_not_at_all() {
    let sandbox = backups();
    let (id, started) = (ask(&sandbox, 0), Instant::now());
    approve(&sandbox, &id);
    let (whole_run, mut verified) = (started.elapsed(), 1);
    for alert in 1..8 {
        let id = ask(&sandbox, alert);
        let mut command =
            sandbox.command(&[&["approvals", "approve", &id, "--yes"][..], &CONFIG].concat());
        let mut child = command.stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(whole_run * (13 + u32::from(alert)) / 20);
        child.kill().and(child.wait()).unwrap();
        let state = state(&sandbox, &id);
        assert!(["pending", "failed", "verified"].contains(&state.as_str().unwrap()), "{state}");
        verified += u8::from(state == "verified");
        assert_eq!(closed(&sandbox), 3 * verified);
    }
}

#[test]
fn half_a_line_from_a_crash_is_no_verdict_and_spoils_no_later_one() {
    let sandbox = backups();
    approve(&sandbox, &ask(&sandbox, 1));
    let line = fs::read_to_string(sandbox.path(LOG)).unwrap();
    // Longer than the next line, which would otherwise cover it.
    sandbox.write(LOG, format!("{line}{}{}", line.trim_end(), line.split_at(line.len() / 2).0));
    assert_eq!(closed(&sandbox), 3);
    approve(&sandbox, &ask(&sandbox, 2));
    assert_eq!(closed(&sandbox), 6);
    assert_eq!(fs::read_to_string(sandbox.path(LOG)).unwrap().lines().count(), 2);
}

#[test]
fn on_a_full_disk_the_approval_fails_and_nothing_is_lost() {
    let sandbox = backups();
    approve(&sandbox, &ask(&sandbox, 1));
    let id = ask(&sandbox, 2);
    // No file may pass 512 KB, which leaves this one room for a part of a line.
    let line = fs::read_to_string(sandbox.path(LOG)).unwrap();
    let before = format!("{line}{}\n", " ".repeat(512 * 1_024 - line.len() - 100));
    sandbox.write(LOG, &before);
    let approval =
        sandbox.command(&[&["approvals", "approve", &id, "--yes"][..], &CONFIG].concat());
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"trap '' XFSZ; ulimit -f 1024; exec "$@""#, "sh"]);
    let ran = Ran::of(limited.arg(approval.get_program()).args(approval.get_args()));
    assert!(ran.status == 1 && ran.stdout.contains("could not be stored"), "{ran:?}");
    assert!(fs::read_to_string(sandbox.path(LOG)).unwrap() == before, "the log changed");
    assert_eq!([state(&sandbox, &id), closed(&sandbox)], [json!("failed"), json!(3)]);
    assert!(run(&sandbox, &["approvals", "list"]).stdout.contains("Attention"));
    assert_eq!(run(&sandbox, &["approvals", "acknowledge", &id]).status, 0);
    assert!(!run(&sandbox, &["approvals", "list"]).stdout.contains("Attention"));
}

#[test]
fn a_log_that_is_damaged_newer_or_replaced_is_never_misread() {
    let sandbox = backups();
    let ids = [1, 2].map(|alert| ask(&sandbox, alert));
    ids.iter().for_each(|id| drop(approve(&sandbox, id)));
    let mut session = sandbox.connect(Transport::Stdio, &CONFIG);
    let good = fs::read_to_string(sandbox.path(LOG)).unwrap();
    let (first, second) = good.split_at(good.find('\n').unwrap() + 1);
    for (text, total, is_complete) in [
        (good.clone(), 6, true),
        (format!("{good}{{\"v\":1}}\n"), 0, false),
        (format!("{first}{}", second.replace("\"v\":1", "\"v\":2")), 0, false),
        (good.clone(), 6, true),
        (second.to_owned(), 3, true),
    ] {
        sandbox.write("new", text);
        fs::rename(sandbox.path("new"), sandbox.path(LOG)).unwrap();
        let answer = session.ask("count_alerts", json!({"status": "closed"}));
        assert_eq!(
            json!([answer["total"], answer["coverage"]["complete"]]),
            json!([total, is_complete])
        );
    }
    assert_eq!(ids.map(|id| state(&sandbox, &id)), ["unknown", "verified"]);
    let told = crate::support::eventually("the log", || {
        Some(session.log()).filter(|it| it.contains("upgrade"))
    });
    assert!(told.contains("line 3 is damaged") && told.contains("line 2 has format 2"), "{told}");
}
