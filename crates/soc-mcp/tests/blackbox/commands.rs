//! `call`, `index` and `manifest`.

use serde_json::json;

use crate::support::{Ran, Sandbox};

const ALERT: &str = "{\"id\":\"A-1\",\"title\":\"a=b\",\"severity\":\"low\"}\n";

#[test]
fn call_prints_the_answer_or_the_refusal() {
    let sandbox = Sandbox::new();
    sandbox.write("alerts", ALERT);
    let answered = sandbox.run(&[
        "call",
        "search_alerts",
        "query=a=b",
        "--args",
        r#"{"limit": 1}"#,
        "--data",
        "@alerts",
    ]);
    assert_eq!((answered.status, &answered.json()["alerts"][0]["id"]), (0, &json!("A-1")));
    let refused = sandbox.run(&["call", "search_alerts", "since=zq7", "--data", "@alerts"]);
    assert_eq!((refused.status, &refused.json()["error"]["guard"]), (1, &json!("time_format")));
    assert!(!format!("{refused:?}").contains("zq7"));
}

#[test]
fn call_says_how_to_call() {
    let sandbox = Sandbox::new();
    sandbox.run(&["call", "nope", "--demo"]).fails_saying("search_alerts");
    sandbox.run(&["call", "search_alerts", "powershell", "--demo"]).fails_saying("KEY=VALUE");
    sandbox
        .run(&["call", "search_alerts", "query=a", "query=b", "--demo"])
        .fails_saying("given before");
    sandbox.run(&["call", "search_alerts", "--args", "[]", "--demo"]).fails_saying("JSON object");
}

#[test]
fn call_without_a_tool_lists_those_that_are_offered() {
    let sandbox = Sandbox::new();
    let listed = sandbox.run(&["call", "--demo", "--tools", "get_alert,list_sources"]);
    assert_eq!(listed.status, 0, "{listed:?}");
    insta::assert_snapshot!(listed.stdout, @r"
    get_alert id [cursor]
        Examine an alert
    list_sources [cursor]
        List the sources

    Call one with `soc-mcp call TOOL KEY=VALUE`. Arguments in brackets are optional, and `soc-mcp manifest` describes each.
    ");
    sandbox.run(&["call"]).fails_saying("nothing to serve");
    sandbox.run(&["call", "--args", "{}", "--demo"]).fails_saying("<TOOL>");
}

#[test]
fn index_takes_bare_paths_and_shows_them_from_the_working_folder() {
    let sandbox = Sandbox::new();
    sandbox
        .write("soc/alerts", ALERT)
        .write("undated.csv", "Rule Name,Priority,Computer\nScan,low,dc-1\n");
    let here = sandbox.path("").canonicalize().unwrap();
    let index = |words: &[&str]| Ran::of(sandbox.command(words).current_dir(&here));
    let bare = index(&["index", "soc", "undated.csv"]);
    assert_eq!(bare.stdout, index(&["index", "--data", "soc", "--data", "undated.csv"]).stdout);
    insta::assert_snapshot!(bare.stdout, @r"
       records   ignored  skipped  kind       format          file
             1         0        0  alerts     native          soc/alerts
             0         0        1  -          -               undated.csv
                                   ! line 2: the format is not recognised, and no column or field is named like a time; run `soc-mcp map FILE` for a `fields` mapping to edit, give telemetry with --events, or take the file out of the source

    Not fully read: 1 of 2 sources, so answers will be marked incomplete.
    ");
    index(&["index", "soc", "--demo"]).fails_saying("cannot be used with");
}

#[test]
fn input_that_was_not_fully_read_is_exit_status_one() {
    let sandbox = Sandbox::new();
    sandbox.write("soc/alerts", ALERT);
    assert_eq!(sandbox.run(&["index", "--data", "@soc"]).status, 0);

    sandbox
        .write("soc/alerts", format!("{ALERT}{{broken\n{ALERT}"))
        .write("soc/notes.md", "# Notes");
    let indexed = sandbox.run(&["index", "--json", "--data", "@soc"]);
    let mut report = indexed.json();
    assert!(report["files"][0]["problems"][0]["message"].take().is_string());
    let file = json!({"path": sandbox.path("soc/alerts"), "format": "native", "kind": "alerts", "records": 2, "ignored": 0, "skipped": 1, "problems": [{"line": 2, "message": null}]});
    assert_eq!((indexed.status, report), (1, json!({"files": [file]})));
    let called = sandbox.run(&["call", "count_alerts", "--data", "@soc"]);
    assert_eq!((called.status, &called.json()["total"]), (1, &json!(2)));
}

#[test]
fn the_demo_is_read_whole_and_holds_every_file_of_its_folder() {
    let sandbox = Sandbox::new();
    let records = crate::support::repository().join("data/records");
    let counts = |flags: &[&str]| {
        let ran = sandbox.run(&[&["index", "--json"], flags].concat());
        assert_eq!(ran.status, 0, "{ran:?}");
        ran.json()["files"]
            .as_array()
            .unwrap()
            .iter()
            .map(|file| json!([file["format"], file["records"]]))
            .collect::<Vec<_>>()
    };
    assert_eq!(counts(&["--demo"]), counts(&["--data", records.to_str().unwrap()]));
}

#[test]
fn nothing_that_is_printed_can_steer_a_terminal() {
    let sandbox = Sandbox::new();
    sandbox
        .write("soc/a\u{1b}[2J\u{202e}\nb", "?\u{1b}]0;x\u{7}")
        .write("soc.toml", "\"\\u001b[2J\" = 1");
    let printed = [
        sandbox.run(&["index", "--data", "@soc"]),
        sandbox.run(&["stdio", "--config", "@soc.toml"]),
    ];
    assert!(printed[0].stdout.contains("a⟦U+001B⟧[2J⟦U+202E⟧⟦U+000A⟧b"), "{printed:?}");
    assert!(printed[1].stderr.contains("⟦U+001B⟧[2J"), "{printed:?}");
    assert!(printed.iter().all(|ran| {
        !format!("{}{}", ran.stdout, ran.stderr).contains(['\u{1b}', '\u{202e}', '\u{7}'])
    }));
}

#[test]
fn the_manifests_hash_is_the_hash_of_what_is_printed() {
    use sha2::Digest;
    let sandbox = Sandbox::new();
    let printed = sandbox.run(&["manifest", "--demo"]).stdout;
    assert_eq!(
        sandbox.run(&["manifest", "--sha256", "--demo"]).stdout.trim(),
        hex::encode(sha2::Sha256::digest(printed))
    );
}
