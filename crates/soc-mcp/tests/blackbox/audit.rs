//! The audit trail as the running product writes it.

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use mcp_check::wire::{HttpRequest, Target};
use serde_json::{Value, json};

use crate::support::{BINARY, Ran, Sandbox, TRANSPORTS, Transport, eventually, json_lines, signal};

const CANARY: &str = "canary7f3a";

/// The text of each file of the trail.
fn trail_files(sandbox: &Sandbox) -> Vec<String> {
    let files = std::fs::read_dir(sandbox.path("state/audit")).unwrap();
    files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect()
}

#[test]
fn calls_and_refusals_from_every_entry_point_are_in_one_chain() {
    let sandbox = Sandbox::new();
    for transport in TRANSPORTS {
        let mut session = sandbox.connect(transport, &["--demo"]);
        session.ask("summarize_incident", json!({"id": "INC-2025-0042"}));
        session.ask("summarize_incident", json!({"id": "../x"}));
    }
    sandbox.run(&["call", "scan_common_ports", "target=192.0.2.9", "--demo"]);

    let records = json_lines(&sandbox.run(&["audit", "tail"]).stdout);
    let gist = |record: &Value| {
        json!(["principal", "target", "authorized", "result_code"].map(|name| &record[name]))
    };
    let expected = json!([
        ["stdio", "INC-2025-0042", true, "OK"],
        ["stdio", null, false, "invalid_input"],
        ["local", "INC-2025-0042", true, "OK"],
        ["local", null, false, "invalid_input"],
        ["cli", "192.0.2.9", false, "out_of_scope"],
    ]);
    assert_eq!(records.iter().map(gist).collect::<Value>(), expected);
    assert!(sandbox.run(&["audit", "verify"]).stdout.starts_with("OK: 5 record(s)"));
}

#[test]
fn the_commands_name_an_edit_and_with_a_checkpoint_a_cut_tail() {
    let sandbox = Sandbox::new();
    for tank in ["tank_id=TK-101", "tank_id=TK-102", "tank_id=TK-103"] {
        sandbox.run(&["call", "get_tank_status", tank, "--demo"]);
    }
    sandbox.write("checkpoint", sandbox.run(&["audit", "checkpoint"]).stdout);
    let whole = trail_files(&sandbox).concat();
    let verify = |trail: &str| {
        sandbox.write("state/audit/current.jsonl", trail);
        let ran = sandbox.run(&["audit", "verify", "--checkpoint", "@checkpoint"]);
        (ran.status, ran.stdout)
    };
    assert_eq!(verify(&whole).0, 0);
    let (status, said) = verify(&whole.replace("TK-102", "TK-109"));
    assert!(status == 1 && said.contains("record 2") && said.contains("edited"), "{said}");
    let (status, said) = verify(&whole.split_inclusive('\n').take(2).collect::<String>());
    assert!(status == 1 && said.contains("cut"), "{said}");
}

#[test]
fn four_processes_of_which_one_is_killed_leave_a_record_of_every_answer() {
    const BY_EACH_SURVIVOR: usize = 3_000;
    const BEFORE_THE_KILL: usize = 1_000;
    let sandbox = Sandbox::new();
    sandbox.write("key", "k".repeat(32)).write("intel.txt", "192.0.2.1\n");
    sandbox.write(
        "soc.toml",
        "[audit]\nrotate_mb = 1\nkey_file = 'key'\n[[source]]\npath = 'intel.txt'",
    );
    let flags = ["--config", "@soc.toml"];
    let sessions = [(); 4].map(|()| sandbox.connect(Transport::Stdio, &flags));
    let victim = sessions[0].process_id().unwrap();
    let victims_answers = AtomicUsize::new(0);

    let answered: Vec<String> = std::thread::scope(|scope| {
        let victims_answers = &victims_answers;
        let callers = sessions.into_iter().enumerate().map(|(number, mut session)| {
            scope.spawn(move || {
                // Bounded, so that the test ends if the kill never comes.
                let calls = if number == 0 { 100 * BY_EACH_SURVIVOR } else { BY_EACH_SURVIVOR };
                let ask = |ioc: &String| {
                    let reply = session.call_tool("get_threat_intel", json!({"ioc": ioc}));
                    victims_answers.fetch_add(usize::from(number == 0), Ordering::Relaxed);
                    reply.is_ok_and(|reply| reply.structured().is_some())
                };
                let iocs = (0..calls).map(|call| format!("p{number}-{call}.example"));
                iocs.take_while(ask).collect::<Vec<_>>()
            })
        });
        let callers: Vec<_> = callers.collect();
        eventually("the calls to be under way", || {
            (victims_answers.load(Ordering::Relaxed) > BEFORE_THE_KILL).then_some(())
        });
        signal(victim, "KILL");
        callers.into_iter().flat_map(|caller| caller.join().unwrap()).collect()
    });

    assert!(answered.len() >= 3 * BY_EACH_SURVIVOR + BEFORE_THE_KILL, "{}", answered.len());
    let files = trail_files(&sandbox);
    assert!(files.len() > 2, "it did not rotate");
    let records = json_lines(&files.concat());
    let recorded: BTreeSet<_> = records.iter().filter_map(|one| one["target"].as_str()).collect();
    assert_eq!(answered.iter().find(|ioc| !recorded.contains(ioc.as_str())), None);
    let verified = sandbox.run(&[&["audit", "verify"], &flags[..]].concat());
    assert!(verified.status == 0 && verified.stdout.contains("bear the key"), "{verified:?}");
}

#[test]
fn while_the_trail_cannot_be_written_policy_holds_and_the_failure_shows() {
    for required in [false, true] {
        let sandbox = Sandbox::new();
        sandbox.write("soc.toml", format!("[audit]\nrequired = {required}"));
        let server = sandbox.http(&["--demo", "--config", "@soc.toml"]);
        let mut client = Target::http(&server.url).connect().unwrap();
        std::fs::remove_dir_all(sandbox.path("state/audit")).unwrap();
        sandbox.write("state/audit", "a file where the folder was");

        let mut ask = |tool, arguments| client.call_tool(tool, arguments).unwrap().body();
        let tank = ask("get_tank_status", json!({"tank_id": "TK-101"}));
        if required {
            assert_eq!(tank["error"]["guard"], "audit_required");
        } else {
            assert_eq!(tank["status"], "In Service");
        }
        let scan = ask("scan_common_ports", json!({"target": "192.0.2.9"}));
        assert_eq!(scan["error"]["code"], "out_of_scope");
        let health = client.send_http(&HttpRequest::new("GET").path("/healthz")).unwrap();
        assert_eq!(json_lines(&health.body)[0]["checks"]["audit"], "failing");
        eventually("the last call is logged", || server.log().find("scan_common_ports"));
        assert_eq!(
            server.log().matches("audit_failed").count(),
            1,
            "logged, but not for each call"
        );
    }
}

#[test]
fn a_canary_in_tokens_headers_and_refused_arguments_shows_nowhere() {
    let printed = Ran::of(Command::new(BINARY).args(["token", "new", "ann", "--scope", "read"]));
    let secret = printed.stdout.lines().find(|line| line.starts_with("socmcp_")).unwrap();
    let sandbox = Sandbox::new();
    sandbox.write("soc.toml", printed.stdout.split_at(printed.stdout.find("[[").unwrap()).1);
    let flags = ["--demo", "--config", "@soc.toml"];
    let mut server = sandbox.http(&flags);
    let over_http = Target::http(&server.url)
        .header("Authorization", format!("Bearer {secret}"))
        .header("User-Agent", CANARY)
        .header("Cookie", format!("session={CANARY}"));
    let mut clients = [over_http, sandbox.stdio(&flags)].map(|target| target.connect().unwrap());

    let mut seen = Vec::new();
    let spoilt = format!("{CANARY}\0;");
    for client in &mut clients {
        let mut calls = vec![(CANARY.to_owned(), json!({}))];
        for tool in client.list_tools().unwrap() {
            let names = tool["inputSchema"]["properties"].as_object().unwrap().keys();
            let each =
                names.flat_map(|name| [json!({name: [CANARY]}), json!({name: spoilt, CANARY: 1})]);
            let all = each.chain([json!({CANARY: CANARY}), json!(CANARY)]);
            calls.extend(
                all.map(|arguments| (tool["name"].as_str().unwrap().to_owned(), arguments)),
            );
        }
        calls.push(("get_threat_intel".into(), json!({"ioc": spoilt})));
        calls.push(("search_alerts".into(), json!({"host": CANARY, "since": CANARY})));
        calls.push(("search_alerts".into(), json!({"query": CANARY, "cursor": CANARY})));
        calls.push(("isolate_host".into(), json!({"hostname": spoilt, "reason": CANARY})));
        for (tool, arguments) in calls {
            let reply = client.call_tool(&tool, arguments.clone()).unwrap();
            assert!(reply.structured().is_none(), "{tool} took {arguments}");
            seen.push(format!("{reply:?}"));
        }
        seen.push(format!("{:?}", client.request(CANARY, json!({})).unwrap()));
    }
    let [over_http, over_stdio] = &mut clients;
    let list = over_http.message("tools/list", json!({}));
    let request = || over_http.http_request(&list);
    for request in [
        request().header("Authorization", &format!("Bearer {CANARY}")),
        request().header("Authorization", CANARY),
        request().header("Host", &format!("{CANARY}.example")),
        request().header("Origin", &format!("https://{CANARY}.example")),
        request().header("MCP-Protocol-Version", CANARY),
        request().header("Content-Type", CANARY),
        request().path(&format!("/{CANARY}?token={CANARY}")),
        request().body(format!("{{\"{CANARY}")),
    ] {
        let response = over_http.send_http(&request).unwrap();
        assert!(response.status >= 400, "{response:?}");
        seen.push(format!("{response:?}"));
    }
    // The sums of refused requests are written at the end.
    signal(server.child.id(), "TERM");
    server.child.wait().unwrap();

    let trail = trail_files(&sandbox).concat();
    assert!(
        ["invalid_input", "auth_failed", "request_refused"].iter().all(|it| trail.contains(it))
    );
    seen.extend([trail, server.log(), over_stdio.stderr()]);
    assert_eq!(seen.iter().find(|text| text.contains(CANARY) || text.contains(secret)), None);
}
