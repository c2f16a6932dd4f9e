//! The approvals store and the responder, with a script in the responder's place.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use soc_core::port::{Caller, Context, PortError, Scope};
use soc_core::record::Asset;
use soc_core::response::{
    ActionId, ActionState, Desk, Ending, Exit, Ledger, Objection, ResponsePolicy,
};
use soc_core::{Reply, Service};
use soc_host::approvals::FileLedger;
use soc_host::approver;
use soc_host::audit::{Access, AuditSettings, AuditTrail};
use soc_host::responder::Programs;

use crate::stand_in::program;

fn ledger(state: &Path) -> FileLedger {
    FileLedger::new(state, Access::new(&AuditSettings::default()).unwrap())
}

/// What one process has of a state folder.
struct Process(Service, Desk);

impl Process {
    fn new(state: &Path, settings: &Value) -> Self {
        let policy =
            ResponsePolicy::new(serde_json::from_value(settings.clone()).unwrap()).unwrap();
        let trail = Arc::new(AuditTrail::open(state, &AuditSettings::default()).unwrap());
        let assets = "wks-1 wks-2 wks-9 shared h0 h1 h2 h3 h4 h5".split(' ').map(|name| {
            let mut asset = Asset::default();
            asset.hostname = Some(name.into());
            asset
        });
        let builder = Service::builder().records(assets).actions(policy, Arc::new(ledger(state)));
        let service = builder.audit(trail, true).build().unwrap();
        let desk = service.desk(Arc::new(Programs)).unwrap();
        Self(service, desk)
    }

    fn ask(&self, host: &str) -> Option<ActionId> {
        let cx = Context::new(Caller::local("model"), host, SystemTime::now().into());
        let outcome = self.0.call("isolate_host", &json!({ "hostname": host }), &cx);
        let Reply::Answer(answer) = outcome.reply() else { return None };
        ActionId::parse(answer.value()["action_id"].as_str()?)
    }

    fn approve(&self, id: &ActionId) -> Result<Ending, Objection> {
        let cx = approver::context(&approver::account());
        self.1.approve(id, &self.1.review(id, &cx)?.request.seal(), &cx)
    }
}

const FORMAT_ONE: &str =
    include_str!("../../../../fixtures/released/v1/state/approvals/requests.json");

fn dry_run() -> Value {
    json!({"isolate": ["/q", "add", "{host}"], "dry_run": true})
}

fn with_store(text: &str) -> tempfile::TempDir {
    let state = tempfile::tempdir().unwrap();
    fs::create_dir(state.path().join("approvals")).unwrap();
    fs::write(state.path().join("approvals/requests.json"), text).unwrap();
    state
}

#[test]
fn a_store_of_format_one_opens_and_its_pending_request_can_be_approved() {
    let state = with_store(FORMAT_ONE);
    fs::write(state.path().join("approvals/requests.new"), "left by a crash").unwrap();
    let Process(_, desk) = Process::new(state.path(), &dry_run());
    let then = "2026-01-05T09:05:00Z".parse().unwrap();
    let cx = Context::new(Caller::new("lead", [Scope::Approve]), "op", then);
    let requests = desk.list(&cx).unwrap();
    let states: Vec<_> = requests.iter().map(|request| request.state.as_str()).collect();
    assert_eq!(states, ["verified", "unknown", "pending"]);
    let seal = "06141fbf6811dfc7b77a42e5d2c4832109c831ffdbb119a62428b57641e1486f";
    assert_eq!(requests[2].seal(), seal);
    let ending = desk.approve(&requests[2].id, seal, &cx).unwrap();
    assert_eq!((ending.state, ending.recorded), (ActionState::DryRun, true));
    let stored = fs::metadata(state.path().join("approvals/requests.json")).unwrap();
    assert_eq!(stored.permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_store_of_format_one_becomes_one_of_format_two_and_loses_nothing() {
    let state = with_store(FORMAT_ONE);
    let Process(_, desk) = Process::new(state.path(), &dry_run());
    desk.list_any(&approver::context(&approver::account())).unwrap();
    let expected = FORMAT_ONE.replace("running", "unknown").replace("pending", "expired");
    let expected = expected.replace("\"v\": 1", "\"v\": 2");
    let expected = expected.replace("  ]\n}", "  ],\n  \"verdict_requests\": []\n}");
    assert_eq!(fs::read_to_string(state.path().join("approvals/requests.json")).unwrap(), expected);
}

#[test]
fn decisions_that_no_longer_fit_are_retired_and_still_found() {
    let mut stored: Value = serde_json::from_str(FORMAT_ONE).unwrap();
    let numbered = |n| {
        let mut request = stored["requests"][0].clone();
        (request["id"], request["state"]) = (json!(format!("act-{n:010x}")), json!("denied"));
        request
    };
    stored["requests"] = (0..503).map(numbered).collect();
    let state = with_store(&stored.to_string());
    fs::write(state.path().join("approvals/retired.jsonl"), "{\"left by a cra").unwrap();
    let Process(_, desk) = Process::new(state.path(), &dry_run());
    let cx = approver::context(&approver::account());
    assert_eq!([desk.history(&cx).unwrap().len(), desk.list_any(&cx).unwrap().len()], [503, 500]);
    let oldest = ActionId::parse("act-0000000000").unwrap();
    assert_eq!(desk.find(&oldest, &cx).map(|one| one.id), Ok(oldest));
}

#[test]
fn the_approver_is_named_after_the_account() {
    let id = |option| {
        String::from_utf8(Command::new("id").arg(option).output().unwrap().stdout).unwrap()
    };
    // For an account without a name, `id` prints the number or nothing.
    let name = Some(id("-run")).filter(|name| !name.is_empty()).unwrap_or_else(|| id("-ru"));
    assert_eq!(approver::account().name(), format!("os:{}", name.trim()));
}

#[test]
fn a_store_that_cannot_be_read_is_left_as_it_is() {
    let good = FORMAT_ONE;
    let newer = good.replace("\"v\": 1", "\"v\": 3");
    for text in [newer, good.replace("wks-2", "-rf /"), good.replace(']', ""), String::new()] {
        let state = with_store(&text);
        assert_eq!(Process::new(state.path(), &dry_run()).ask("wks-9"), None);
        assert_eq!(fs::read_to_string(state.path().join("approvals/requests.json")).unwrap(), text);
    }
}

#[test]
fn a_transaction_and_the_turn_each_have_one_holder() {
    let state = tempfile::tempdir().unwrap();
    let (one, other) = (ledger(state.path()), ledger(state.path()));
    let is_locked =
        || fs::File::open(state.path().join("approvals/lock")).map(|file| file.try_lock().is_err());
    one.transact(&mut |book| assert!(is_locked().unwrap() && !book.turn_is_taken)).unwrap();
    let turn = one.take_turn(Duration::ZERO).unwrap();
    other.transact(&mut |book| assert!(book.turn_is_taken)).unwrap();
    assert_eq!(other.take_turn(Duration::ZERO).err(), Some(PortError::Stopped));
    drop(turn);
    assert!(other.take_turn(Duration::ZERO).is_ok());
}

#[test]
fn racing_writers_lose_nothing_and_racing_approvers_act_once() {
    let state = tempfile::tempdir().unwrap();
    let responder = program(state.path(), r#"echo "$1" >>"$0.log""#);
    let settings = json!({ "isolate": [responder, "{host}"] });
    let process = || Process::new(state.path(), &settings);
    let shared = process().ask("shared").unwrap();
    std::thread::scope(|threads| {
        for number in 0..6 {
            let (process, shared) = (process(), &shared);
            threads.spawn(move || {
                (process.ask(&format!("h{number}")).unwrap(), process.approve(shared))
            });
        }
    });
    assert_eq!(fs::read_to_string(responder.with_extension("log")).unwrap(), "shared\n");
    assert_eq!(process().1.list(&approver::context(&approver::account())).unwrap().len(), 7);
}

#[test]
fn a_responder_gets_its_words_as_they_are_and_ends_in_time() {
    let ending = |script: &str, seconds: u64| {
        let state = tempfile::tempdir().unwrap();
        let isolate = json!([program(state.path(), script), "a b; $HOME", "--host={host}"]);
        let process =
            Process::new(state.path(), &json!({"isolate": isolate, "timeout_seconds": seconds}));
        let ending = process.approve(&process.ask("WKS-1").unwrap()).unwrap();
        ending.action.map(|run| (ending.state, run.exit, run.output.escaped())).unwrap()
    };
    let echo = r#"echo "$1|$2|$SOC_MCP_HOST|${CARGO_MANIFEST_DIR-}"; echo no >&2; exit 3"#;
    assert_eq!(
        ending(echo, 60),
        (ActionState::Failed, Exit::Code(3), "a b; $HOME|--host=wks-1|wks-1| no".into())
    );
    assert_eq!(ending("sleep 10", 1), (ActionState::Unknown, Exit::Killed, String::new()));
    let (state, _, output) = ending("head -c 9000000 /dev/zero | tr '\\0' x", 60);
    assert_eq!((state, output.len()), (ActionState::Unverified, 2_048));
}

/// Makes `kill` fail for this thread and its children, as it does towards a program that `sudo`
/// has made root. Unlike a second account, this needs no privileges.
#[cfg(target_os = "linux")]
fn deny_kill_in_this_thread() {
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

    let calls = [libc::SYS_kill, libc::SYS_pidfd_send_signal].map(|call| (call, Vec::new()));
    let denied = SeccompAction::Errno(libc::EPERM.unsigned_abs());
    let machine = std::env::consts::ARCH.try_into().unwrap();
    let filter = SeccompFilter::new(calls.into(), SeccompAction::Allow, denied, machine).unwrap();
    seccompiler::apply_filter(&BpfProgram::try_from(filter).unwrap()).unwrap();
}

#[cfg(target_os = "linux")]
#[test]
fn a_responder_that_cannot_be_killed_is_not_waited_for() {
    use rustix::process::{Pid, WaitOptions, waitpid};

    // It exits with 7 when it is told to stop, and with 0 if it never is.
    let script = r#"
        echo $$ >"$0.new"; mv "$0.new" "$0.pid"
        for _ in $(seq 150); do test -e "$0.stop" && exit 7; sleep 0.1; done"#;
    let state = tempfile::tempdir().unwrap();
    let responder = program(state.path(), script);
    let process =
        Process::new(state.path(), &json!({"isolate": [responder], "timeout_seconds": 1}));
    let id = process.ask("wks-1").unwrap();

    let approver = std::thread::spawn(move || {
        deny_kill_in_this_thread();
        process.approve(&id)
    });
    let ending = approver.join();

    fs::write(responder.with_extension("stop"), "").unwrap();
    assert!(crate::stand_in::eventually(|| responder.with_extension("pid").exists()));
    let pid = fs::read_to_string(responder.with_extension("pid")).unwrap().trim().parse().unwrap();
    let (_, status) = waitpid(Some(Pid::from_raw(pid).unwrap()), WaitOptions::empty())
        .expect("the approver waited for the responder")
        .unwrap();
    assert_eq!(status.exit_status(), Some(7), "the responder did not outlive the approval");
    let ending = ending.unwrap().unwrap();
    assert_eq!((ending.state, ending.recorded), (ActionState::Unknown, true));
}
