//! What users stored and configured with a released version still opens.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use soc_poll::stand_in::{Response, Server};

use crate::support::{Ran, Sandbox, repository};

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy(&entry.path(), &target);
        } else {
            fs::copy(entry.path(), target).unwrap();
        }
    }
}

fn first_release() -> Sandbox {
    let sandbox = Sandbox::new();
    copy(&repository().join("fixtures/released/v1"), &sandbox.path(""));
    sandbox
}

#[track_caller]
fn run(sandbox: &Sandbox, words: &str) -> Ran {
    let words: Vec<_> = words.split(' ').chain(["--config", "@soc.toml"]).collect();
    let ran = sandbox.run(&words);
    assert_eq!(ran.status, 0, "{ran:?}");
    ran
}

#[test]
fn the_first_configuration_means_what_it_did() {
    let sandbox = first_release();
    let call = |words: &str| run(&sandbox, &format!("call {words}")).json();
    let alert = &call("search_alerts source=edr")["alerts"][0];
    assert_eq!([&alert["timestamp"], &alert["severity"]], ["2025-04-03T10:00:00Z", "HIGH"]);
    let intel = call("get_threat_intel ioc=198.51.100.7");
    assert_eq!([&intel["classification"], &intel["category"]], ["clean", "partner"]);
    assert_eq!(call("get_owner device=WKS-1")["team"], "Sales");
    assert_eq!(call("show_scope_policy")["ports"], json!([22, 443]));
}

#[test]
fn the_first_state_folder_opens_whole_and_goes_on() {
    let sandbox = first_release();
    let verify = || run(&sandbox, "audit verify --checkpoint @checkpoint.json").stdout;
    assert!(verify().contains("OK: 6 record"), "{}", verify());
    for (id, state) in [("a1", "verified"), ("a2", "unknown"), ("a3", "expired")] {
        let status = run(&sandbox, &format!("call get_action_status action_id=act-00000000{id}"));
        assert_eq!(status.json()["state"], state);
    }
    assert_eq!(run(&sandbox, "call isolate_host hostname=wks-1").json()["state"], "pending");
    assert!(verify().contains("OK: 10 record"), "{}", verify());
}

#[test]
fn the_first_configuration_of_a_cluster_is_taken() {
    // `manifest` connects to nothing.
    let manifest = first_release().run(&["manifest", "--config", "@cluster.toml"]);
    assert!(manifest.stdout.contains(r#""network_egress":true"#), "{manifest:?}");
}

#[test]
fn the_first_copies_of_services_are_found_and_served() {
    let sandbox = Sandbox::new();
    copy(&repository().join("fixtures/released/services-v1"), &sandbox.path(""));
    for (ioc, class) in
        [("listed.example.net", "suspicious"), ("shared-2.example.net", "malicious")]
    {
        // Their next poll is long overdue, so the call exits with 1.
        let ioc = format!("ioc={ioc}");
        let intel =
            sandbox.run(&["call", "get_threat_intel", &ioc, "--config", "@soc.toml"]).json();
        assert_eq!(
            json!([intel["classification"], intel["coverage"]["records"]]),
            json!([class, 4])
        );
    }
}

fn with_verdicts() -> Sandbox {
    let sandbox = Sandbox::new();
    copy(&repository().join("fixtures/released/verdicts-v1"), &sandbox.path(""));
    sandbox
}

/// Whatever its exit status, which is 1 once the services' next poll is overdue.
fn call(sandbox: &Sandbox, words: &str) -> Value {
    sandbox.run(&Vec::from_iter(format!("call {words} --config @soc.toml").split(' '))).json()
}

fn column(rows: &Value, name: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[name].clone()).collect()
}

#[test]
fn the_first_verdicts_open_whole_and_hold_on_files_and_copies() {
    let sandbox = with_verdicts();
    let listed = run(&sandbox, "verdicts list --json").json();
    let told = listed["verdicts"].as_array().unwrap().iter().map(|it| {
        let history = &it["history"];
        json!([it["title"], it["records"], column(history, "verdict"), history[0]["write_back"]])
    });
    assert_eq!(
        Value::from_iter(told),
        json!([
            ["Nightly backup", 1, ["false_positive"], "pending"],
            ["Odd logon", 1, ["true_positive"], "retrying"],
            ["Lost laptop", 1, ["benign"], "sent"],
            ["New service", 1, ["false_positive", null], null],
            ["Macro ran", 1, ["benign", "true_positive"], null],
            ["Mass read", 3, ["benign"], null],
        ])
    );
    for (status, titles) in [
        ("closed", json!(["Nightly backup", "Mass read", "Mass read", "Mass read"])),
        ("in_progress", json!(["Odd logon", "Macro ran"])),
        ("open", json!(["Port scan", "Weak cipher", "New service"])),
    ] {
        let found = call(&sandbox, &format!("search_alerts status={status}"));
        assert_eq!(column(&found["alerts"], "title"), titles, "{status}");
    }
    assert_eq!(call(&sandbox, "summarize_incident id=thehive:7")["status"], "closed");
    let intel = call(&sandbox, "get_threat_intel ioc=listed.example.net");
    assert_eq!(json!([intel["found"], intel["coverage"]["by_kind"]["intel"]]), json!([true, 2]));
}

#[test]
fn the_second_format_of_approvals_opens_whole_and_goes_on() {
    let sandbox = with_verdicts();
    let verify = || run(&sandbox, "audit verify --checkpoint @checkpoint.json").stdout;
    assert!(verify().contains("OK: 29 record"), "{}", verify());
    let state =
        |id| call(&sandbox, &format!("get_action_status action_id=act-{id}"))["state"].take();
    let decided = [
        // These two are retired.
        ("c9f3c1dec6", "verified"),
        ("873d286ffe", "denied"),
        ("9cddb9babd", "verified"),
        ("8b87721be1", "failed"),
        ("9f37768da6", "verified"),
        ("497b35fff6", "verified"),
        ("7459ccda09", "denied"),
        ("e3cbab12b7", "verified"),
        ("492dade3bb", "verified"),
        ("96a5415931", "verified"),
    ];
    assert_eq!(decided.map(|(id, _)| state(id)), decided.map(|(_, state)| state));
    // Which of the two depends on the clock.
    assert!(["pending", "expired"].contains(&state("78fbc04668").as_str().unwrap()));

    let request = call(&sandbox, "record_verdict id=A-5 verdict=benign reason=Ours");
    run(&sandbox, &format!("approvals approve {} --yes", request["action_id"].as_str().unwrap()));
    assert_eq!(call(&sandbox, "search_alerts status=closed")["total"], 5);
    let listed = run(&sandbox, "approvals list").stdout;
    assert!(decided.iter().all(|(id, _)| listed.contains(id)), "{listed}");
    assert!(listed.contains("Isolated now: wks-1") && !listed.contains("Attention"), "{listed}");
    assert!(verify().starts_with("OK"), "{}", verify());
}

#[test]
fn the_first_receipts_keep_a_comment_from_being_sent_twice() {
    // It shows no comments, so only a receipt says that one was sent.
    let hive = Server::start(|request| match request.path.ends_with("/comment") {
        true => Response::json(201, &json!({})),
        false => Response::json(200, &json!([])),
    })
    .unwrap();
    let sandbox = with_verdicts();
    let config = fs::read_to_string(sandbox.path("soc.toml")).unwrap();
    sandbox.write("soc.toml", config.replace("http://127.0.0.1:19299", &hive.url()));
    sandbox.run(&["sync", "--config", "@soc.toml"]);
    let paths = hive.take_requests().into_iter().map(|request| request.path);
    let comments = Vec::from_iter(paths.filter(|path| path.ends_with("/comment")));
    assert_eq!(comments, ["/api/v1/alert/~2/comment"]);
    for id in ["96a5415931", "492dade3bb", "e3cbab12b7"] {
        let status = call(&sandbox, &format!("get_action_status action_id=act-{id}"));
        assert_eq!(status["write_back"], "sent", "{id}");
    }
}
