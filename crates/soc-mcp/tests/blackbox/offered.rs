//! `--tools` and prompts, from outside.

use mcp_check::wire::Protocol;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{Sandbox, TRANSPORTS, json_lines};

fn names(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|one| one["name"].as_str().unwrap()).collect()
}

#[test]
fn every_command_follows_the_selection_and_the_flag_beats_the_file() {
    let sandbox = Sandbox::new();
    sandbox.write("soc.toml", "tools = ['get_tank_status', 'isolate_host']\nprompts = false");
    let run = |words: &[&str]| sandbox.run(&[words, &["--demo", "--config", "@soc.toml"]].concat());
    let manifest = run(&["manifest"]).json();
    assert_eq!(names(&manifest["tools"]), ["isolate_host", "get_tank_status"]);
    assert!(!manifest.to_string().contains("get_action_status"));
    let flagged = run(&["manifest", "--tools", "list_sources, get_alert"]).json();
    assert_eq!(names(&flagged["tools"]), ["get_alert", "list_sources"]);

    run(&["call", "list_sources"]).fails_saying("there are: isolate_host, get_tank_status");
    run(&["stdio", "--tools", "alert"]).fails_saying("\"alert\", which is no tool or group");
    let set_up = run(&["connect", "cursor", "--tools", "small,intel", "--prompts"]).json();
    let words = set_up["mcpServers"]["soc-mcp"]["args"].as_array().unwrap();
    assert!(words.ends_with(&["--tools", "small,intel", "--prompts"].map(Value::from)));
}

#[test]
fn every_revision_gets_the_manifests_prompts() {
    for (transport, protocol) in
        TRANSPORTS.into_iter().flat_map(|one| Protocol::ALL.map(|revision| (one, revision)))
    {
        let sandbox = Sandbox::new();
        let manifest = sandbox.run(&["manifest", "--demo"]).json();
        let mut session = sandbox.connect_as(transport, protocol, &["--demo"]);
        let listed = session.request("prompts/list", json!({})).unwrap();
        assert_eq!(names(&listed.result().unwrap()["prompts"]), names(&manifest["prompts"]));

        let mut get = |name, arguments: Value| {
            session.request("prompts/get", json!({"name": name, "arguments": arguments})).unwrap()
        };
        let filled = get("work_alert", json!({"id": "ALT-1"}));
        let pinned = manifest["prompts"][1]["text"].as_str().unwrap();
        let text = format!("{pinned}\n{{\"id\":\"ALT-1\"}}");
        assert_eq!(
            filled.result().unwrap()["messages"],
            json!([{"role": "user", "content": {"type": "text", "text": text}}])
        );
        for (name, arguments, advice) in [
            ("zq7", json!({}), "Unknown prompt"),
            ("work_alert", json!({"zq7": "1"}), "prompts/list shows"),
            ("hand_over", json!({"since": "zq7"}), "RFC 3339"),
            ("hand_over", json!("zq7"), "Invalid params"),
        ] {
            let refusal = get(name, arguments);
            let said = refusal.message.to_string();
            assert_eq!(refusal.error_code(), Some(-32602), "{said}");
            assert!(said.contains(advice) && !said.contains("zq7"), "{said}");
        }
        let trail = std::fs::read_to_string(sandbox.path("state/audit/current.jsonl")).unwrap();
        assert_eq!(json_lines(&trail)[0]["event"], "prompt");
        assert!(!trail.contains("zq7") && sandbox.run(&["audit", "verify"]).status == 0);
    }
}

#[test]
fn prompts_are_off_until_asked_for_and_then_need_a_new_pin() {
    let sandbox = Sandbox::new();
    sandbox.write("alerts.jsonl", "");
    let pin = sandbox.run(&["manifest", "--sha256", "--data", "@alerts.jsonl"]).stdout;
    sandbox.write("soc.toml", format!("manifest_sha256 = '{}'", pin.trim()));
    let flags = ["--data", "@alerts.jsonl", "--config", "@soc.toml"];
    for transport in TRANSPORTS {
        let mut session = sandbox.connect(transport, &flags);
        assert_eq!(session.request("prompts/list", json!({})).unwrap().error_code(), Some(-32601));
    }
    sandbox.run(&[&["stdio", "--prompts"][..], &flags].concat()).fails_saying("pin the new hash");
}

#[test]
fn a_token_that_may_not_read_sees_no_prompt() {
    let sandbox = Sandbox::new();
    let hash = hex::encode(Sha256::digest("secret"));
    let token = format!("[[http.token]]\nname = 'scanner'\nsha256 = '{hash}'\nscopes = ['scan']");
    sandbox.write("soc.toml", token);
    let server = sandbox.http(&["--demo", "--config", "@soc.toml"]);
    let mut client = mcp_check::wire::Target::http(&server.url)
        .header("Authorization", "Bearer secret")
        .connect()
        .unwrap();
    let listed = client.request("prompts/list", json!({})).unwrap();
    assert_eq!(listed.result().unwrap()["prompts"], json!([]));
    let refused = client.request("prompts/get", json!({"name": "hand_over"})).unwrap();
    assert_eq!(refused.error_code(), Some(-32600));
}
