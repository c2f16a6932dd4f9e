//! Scans and actions through the binary, with scripts in place of nmap and the responder.

use std::fs;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox, TRANSPORTS, eventually, json_lines, repository, signal};

const CONFIG: [&str; 2] = ["--config", "@soc.toml"];
const QUARANTINE: &str = r#"
case $1 in
  add) : >"$0.$2" ;;
  remove) rm "$0.$2" ;;
  status) test -e "$0.$2" ;;
esac"#;

/// A configuration whose nmap prints a fixed report, and whose responder runs `responder`.
fn with_responder(responder: &str) -> Sandbox {
    let (sandbox, fixtures) = (Sandbox::new(), repository().join("fixtures/actions"));
    let nmap = format!(r#": >"$0.ran"; cat '{}'"#, fixtures.join("ports.xml").display());
    for (name, script) in [("nmap", nmap.as_str()), ("quarantine", responder)] {
        sandbox.write(&format!("{name}.sh"), script);
        std::os::unix::fs::symlink(fixtures.join("stand-in"), sandbox.path(name)).unwrap();
    }
    let config = format!(
        r#"
        [scan]
        networks = ["10.10.10.0/24"]
        nmap = {:?}
        [response]
        isolate = ["./quarantine", "add", "{{host}}"]
        release = ["./quarantine", "remove", "{{host}}"]
        verify = ["./quarantine", "status", "{{host}}"]
        protected = ["dc-*"]
        "#,
        sandbox.path("nmap")
    );
    sandbox.write("assets.csv", "hostname,ip,owner,criticality\nwks-1,10.10.10.5,Sales,low\n");
    // `--demo` takes no sources.
    sandbox.write("bare.toml", &config);
    sandbox.write("soc.toml", config + "[[source]]\npath = \"assets.csv\"");
    sandbox
}

fn run(sandbox: &Sandbox, words: &[&str]) -> Ran {
    sandbox.run(&[words, &CONFIG].concat())
}

fn id_of(answer: &Value) -> String {
    answer["action_id"].as_str().unwrap_or_else(|| panic!("{answer}")).to_owned()
}

fn ask(sandbox: &Sandbox) -> String {
    id_of(&run(sandbox, &["call", "isolate_host", "hostname=wks-1"]).json())
}

fn state(sandbox: &Sandbox, id: &str) -> Value {
    run(sandbox, &["call", "get_action_status", &format!("action_id={id}")]).json()["state"].take()
}

#[test]
fn a_host_is_scanned_isolated_and_released_over_each_transport() {
    for transport in TRANSPORTS {
        let sandbox = with_responder(QUARANTINE);
        assert_eq!(run(&sandbox, &["index"]).status, 0);
        let mut session = sandbox.connect(transport, &CONFIG);
        let ports = session.ask("scan_common_ports", json!({"target": "10.10.10.5"}));
        assert_eq!(ports["open_ports"][1]["port"], 445);
        for (tool, is_isolated) in [("isolate_host", true), ("release_host", false)] {
            let id = id_of(&session.ask(tool, json!({"hostname": "WKS-1"})));
            assert_eq!(sandbox.path("quarantine.wks-1").exists(), !is_isolated);
            assert_eq!(run(&sandbox, &["approvals", "approve", &id, "--yes"]).status, 0);
            assert_eq!(sandbox.path("quarantine.wks-1").exists(), is_isolated);
            assert_eq!(
                session.ask("get_action_status", json!({ "action_id": id }))["state"],
                "verified"
            );
            assert_eq!(run(&sandbox, &["approvals", "approve", &id, "--yes"]).status, 1);
        }
        assert_eq!(run(&sandbox, &["audit", "verify"]).status, 0);
    }
}

#[test]
fn a_yes_that_is_piped_in_approves_nothing() {
    let sandbox = with_responder(QUARANTINE);
    let id = ask(&sandbox);
    let typed = || fs::File::open(sandbox.write("typed", "yes\n").path("typed")).unwrap();
    let piped =
        |words: &[&str]| Ran::of(sandbox.command(&[words, &CONFIG].concat()).stdin(typed()));
    let ran = piped(&["approvals", "approve", &id]);
    assert!(ran.status == 1 && ran.stderr.contains("--yes"), "{ran:?}");
    piped(&["approvals", "watch"]).fails_saying("terminal");
    assert_eq!(state(&sandbox, &id), "pending");
    assert_eq!(run(&sandbox, &["approvals", "deny", &id, "--yes"]).status, 0);
    assert_eq!(
        run(&sandbox, &["approvals", "list", "--json"]).json()["requests"][0]["state"],
        "denied"
    );
}

#[test]
fn the_approver_sees_the_evidence_and_the_reason_cannot_pass_for_it() {
    let sandbox = Sandbox::new();
    let long = "x".repeat(200);
    let reason =
        &format!("reason=ok\u{1b}[2J\n  Asset     a test machine, see https://a.example\n{long}");
    let id =
        id_of(&sandbox.run(&["call", "isolate_host", "hostname=wks-104", reason, "--demo"]).json());
    assert!(
        sandbox.run(&["approvals", "list", "--demo"]).stdout.contains(&format!("{id}  pending"))
    );
    let shown = sandbox.run(&["approvals", "approve", &id, "--yes", "--demo"]).stdout;
    let starting =
        |label| shown.lines().filter(|line| line.trim().starts_with(label)).collect::<Vec<_>>();
    assert!(matches!(starting("Asset")[..], [line] if line.contains("owner Finance")), "{shown}");
    assert!(starting("Reason")[0].contains("untrusted") && shown.contains("ALT-2025-"), "{shown}");
    assert!(starting("| ok⟦U+001B⟧").len() == 1 && starting("dry_run").len() == 1, "{shown}");
    assert!(starting("|   Asset")[0].ends_with("hxxps://a.example"), "{shown}");
    assert_eq!(starting("| xxx").iter().map(|line| line.len()).max(), Some(80));
}

#[test]
fn the_approval_is_on_disk_first_and_a_crash_leaves_unknown() {
    let sandbox =
        with_responder(r#"cd "${0%/*}"; cp state/audit/current.jsonl seen; : >began; sleep 20"#);
    let id = ask(&sandbox);
    let mut approve =
        sandbox.command(&[&["approvals", "approve", &id, "--yes"][..], &CONFIG].concat());
    let mut approver = approve.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    eventually("the responder to start", || sandbox.path("began").exists().then_some(()));
    approver.kill().unwrap();
    approver.wait().unwrap();

    let last = json_lines(&fs::read_to_string(sandbox.path("seen")).unwrap()).pop().unwrap();
    assert_eq!(
        json!([last["event"], last["action_id"], last["principal"]]),
        json!(["action_approved", id, "cli"])
    );
    assert!(last["approver"].as_str().unwrap().starts_with("os:"));
    assert_eq!(state(&sandbox, &id), "unknown");
    assert_eq!(run(&sandbox, &["approvals", "approve", &id, "--yes"]).status, 1);
}

#[test]
fn a_signal_lets_a_running_action_end_and_be_recorded() {
    for name in ["INT", "TERM", "HUP"] {
        let sandbox = with_responder(
            r#"cd "${0%/*}"; : >began; until test -e go; do sleep 0.05; test -e began || exit; done"#,
        );
        let id = ask(&sandbox);
        let mut approve =
            sandbox.command(&[&["approvals", "approve", &id, "--yes"][..], &CONFIG].concat());
        let mut approver = approve.stdout(Stdio::null()).spawn().unwrap();
        eventually("the responder to start", || sandbox.path("began").exists().then_some(()));
        signal(approver.id(), name);
        sandbox.write("go", "");
        assert!(approver.wait().unwrap().success(), "{name}");
        assert_eq!(state(&sandbox, &id), "verified");
    }
}

#[test]
fn a_responder_that_does_nothing_is_unverified() {
    let sandbox = with_responder(r#"test "$1" != status"#);
    let id = ask(&sandbox);
    assert_eq!(run(&sandbox, &["approvals", "approve", &id, "--yes"]).status, 1);
    assert_eq!(state(&sandbox, &id), "unverified");
}

#[test]
fn requests_are_listed_with_their_action_and_host() {
    let sandbox = with_responder(QUARANTINE);
    let id = ask(&sandbox);
    let table = run(&sandbox, &["approvals", "list"]).stdout;
    let start = format!(
        "ID              STATE       ACTION   HOST   FILED                 ASKED BY\n{id}  pending     isolate  wks-1  "
    );
    assert!(table.starts_with(&start), "{table}");
    let row = run(&sandbox, &["approvals", "list", "--json"]).json()["requests"][0].take();
    let keys: Vec<_> = row.as_object().unwrap().keys().map(String::as_str).collect();
    let released =
        "action_id action hostname state reason requested_by filed expires decided_by decided";
    assert!(released.split(' ').all(|key| keys.contains(&key)), "{keys:?}");
    assert_eq!([&row["action"], &row["hostname"]], ["isolate", "wks-1"]);
    let shown = run(&sandbox, &["approvals", "deny", &id, "--yes"]).stdout;
    assert!(
        shown.contains("Host      wks-1\n") && shown.contains("isolate wks-1; runs"),
        "{shown}"
    );
}

#[test]
fn approvals_of_a_newer_format_are_refused_and_kept() {
    let (path, newer) = ("state/approvals/requests.json", r#"{"v": 3, "queue": []}"#);
    let sandbox = with_responder(QUARANTINE);
    sandbox.write(path, newer);
    for words in [&["approvals", "list"][..], &["call", "isolate_host", "hostname=wks-1"]] {
        let ran = run(&sandbox, words);
        assert!(ran.status == 1 && ran.stderr.contains("has format 3; upgrade soc-mcp"), "{ran:?}");
    }
    assert_eq!(fs::read_to_string(sandbox.path(path)).unwrap(), newer);
}

#[test]
fn the_demo_runs_nothing_whatever_the_configuration_says() {
    let sandbox = with_responder(QUARANTINE);
    let demo =
        |words: &[&str]| sandbox.run(&[words, &["--demo", "--config", "@bare.toml"]].concat());
    assert_eq!(demo(&["call", "scan_common_ports", "target=10.10.10.5"]).json()["dry_run"], true);
    let id = id_of(&demo(&["call", "isolate_host", "hostname=wks-104"]).json());
    assert_eq!(run(&sandbox, &["approvals", "approve", &id, "--yes"]).status, 1);
    assert_eq!(demo(&["approvals", "approve", &id, "--yes"]).status, 0);
    assert!(!sandbox.path("nmap.ran").exists() && !sandbox.path("quarantine.wks-104").exists());
}

#[test]
fn bad_sections_stop_the_start() {
    let sandbox = Sandbox::new();
    for (config, words) in [
        ("[scan]\nnetworks = [\"192.0.2.0/24\"]", "neither private nor loopback"),
        ("[scan]\nnetworks = [\"10.0.0.0/24\"]\noptions = \"-A\"", "options"),
        ("[response]\nisolate = [\"quarantine\"]", "absolute path"),
    ] {
        run(sandbox.write("soc.toml", config), &["stdio"]).fails_saying(words);
    }
    run(sandbox.write("soc.toml", ""), &["approvals", "list"]).fails_saying("no [response]");
}
