//! Flags, environment and the configuration file.

use serde_json::json;

use crate::support::{Ran, Sandbox};

const ALERT: &str =
    r#"{"id": "A-1", "title": "words", "timestamp": "2025-03-01T00:00:00Z", "severity": "low"}"#;
const SOURCE: &str = "[[source]]\npath = 'alerts.json'\n";

fn sandbox_with(config: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("etc/soc.toml", config).write("etc/alerts.json", ALERT);
    sandbox
}

#[test]
fn with_nothing_to_serve_no_command_starts() {
    for command in [
        &["stdio"][..],
        &["http", "--port", "0"],
        &["index"],
        &["manifest"],
        &["call", "list_sources"],
    ] {
        Sandbox::new().run(command).fails_saying("--data PATH");
    }
    Sandbox::new().run(&["stdio", "--data", "@typo"]).fails_saying("no such file or folder");
}

#[test]
fn demo_records_are_never_mixed_with_real_ones() {
    let sandbox = sandbox_with(SOURCE);
    sandbox.run(&["stdio", "--demo", "--config", "@etc/soc.toml"]).fails_saying("drop one");
    sandbox.run(&["stdio", "--demo", "--data", "@etc"]).fails_saying("cannot be used with");
}

#[test]
fn a_bad_key_or_value_is_named() {
    for (config, words) in [
        ("free_txt = false", "free_txt"),
        ("triage_window = 'a week'", "triage_window"),
        ("[[source]]\npath = 'alerts.json'\nstale = '1h'", "`stale`"),
        ("[[lookup]]\ntool = 'x'\ncolumn = 1", "`column`"),
        ("[http]\nprot = 1", "`prot`"),
        ("[audit]\nrequierd = true", "`requierd`"),
    ] {
        sandbox_with(config).run(&["index", "--config", "@etc/soc.toml"]).fails_saying(words);
    }
}

#[test]
fn a_mistake_in_a_source_is_reported_with_its_line() {
    for (second, words) in [
        ("path = 'b.json'\nstale = '1h'", "line 3: unknown field `stale`"),
        ("pth = 'b.json'", "line 3: unknown field `pth`"),
        ("name = 'b'", "line 3: a source needs `path`"),
        ("path = 'b.json'\nopensearch = 'http://localhost'", "line 4: unknown field `path`"),
    ] {
        let sandbox = sandbox_with(&format!("{SOURCE}[[source]]\n{second}"));
        sandbox.run(&["manifest", "--config", "@etc/soc.toml"]).fails_saying(words);
    }
    let sandbox = sandbox_with("[source]\npath = 'alerts.json'");
    sandbox.run(&["manifest", "--config", "@etc/soc.toml"]).fails_saying("expected a sequence");
}

#[test]
fn a_secret_in_a_bad_line_is_not_printed() {
    let ran = sandbox_with("\npassword = 'zq7'").run(&["index", "--config", "@etc/soc.toml"]);
    ran.fails_saying("line 2");
    assert!(!ran.stderr.contains("zq7"));
}

#[test]
fn a_flag_beats_the_environment() {
    let sandbox = sandbox_with(&format!("free_text = false\n{SOURCE}"));
    sandbox.write("etc/other.toml", SOURCE);
    let title = |flags: &[&str]| {
        let mut command = sandbox.command(&[&["call", "get_alert", "id=A-1"], flags].concat());
        let answer = Ran::of(command.env("SOC_MCP_CONFIG", sandbox.path("etc/soc.toml"))).json();
        json!([answer["found"], answer["alert"]["title"]])
    };
    assert_eq!(title(&[]), json!([true, null]));
    assert_eq!(title(&["--config", "@etc/other.toml"]), json!([true, "words"]));
}

#[test]
fn the_triage_window_and_staleness_come_from_the_file() {
    let sandbox =
        sandbox_with(&format!("triage_window = '7d'\n{SOURCE}name = 'edr'\nstale_after = '1h'"));
    let old = std::time::SystemTime::now() - std::time::Duration::from_hours(2);
    std::fs::File::open(sandbox.path("etc/alerts.json")).unwrap().set_modified(old).unwrap();
    let answer = sandbox.run(&["call", "triage_alerts", "--config", "@etc/soc.toml"]).json();
    let warnings: Vec<_> = answer["coverage"]["warnings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|one| json!([one["code"], one["source"]]))
        .collect();
    assert_eq!(
        json!(warnings),
        json!([["after_newest", null], ["triage_window", null], ["stale", "edr"]])
    );
}

#[test]
fn a_server_whose_manifest_is_not_the_pinned_one_does_not_start() {
    let sandbox = sandbox_with(SOURCE);
    let hash = sandbox.run(&["manifest", "--sha256", "--config", "@etc/soc.toml"]).stdout;
    sandbox.write("etc/soc.toml", format!("manifest_sha256 = '{}'\n{SOURCE}", hash.trim()));
    assert_eq!(sandbox.run(&["call", "list_sources", "--config", "@etc/soc.toml"]).status, 0);

    sandbox.write("etc/soc.toml", format!("manifest_sha256 = '{}'\n{SOURCE}", "0".repeat(64)));
    sandbox.run(&["stdio", "--config", "@etc/soc.toml"]).fails_saying(hash.trim());
    assert_eq!(sandbox.run(&["manifest", "--sha256", "--config", "@etc/soc.toml"]).stdout, hash);
}

#[test]
fn a_lookup_that_cannot_be_served_stops_the_start() {
    let lookup = |tool: &str, column: &str| {
        format!(
            "[[lookup]]\ntool = '{tool}'\ndescription = 'Owners.'\nfile = 'owners.csv'\nkey = 'host'\npattern = '.+'\ncolumns = ['{column}']"
        )
    };
    for (config, table, words) in [
        (lookup("get_owner", "owner"), "host,owner\na,1\na,2\n", "duplicate key `a`"),
        (lookup("get_owner", "team"), "host,owner\na,1\n", "no column `team`"),
        (lookup("get_owner", "owner"), "name,owner\na,1\n", "host"),
        (lookup("get_alert", "owner"), "host,owner\na,1\n", "`get_alert` is taken"),
    ] {
        sandbox_with(&config)
            .write("etc/owners.csv", table)
            .run(&["stdio", "--config", "@etc/soc.toml"])
            .fails_saying(words);
    }
}
