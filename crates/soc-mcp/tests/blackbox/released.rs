//! What users stored and configured with a released version still opens.

use std::fs;
use std::path::Path;

use serde_json::json;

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
