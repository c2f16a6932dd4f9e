//! Files of no built-in format: guessed, mapped with `soc-mcp map`, or read by a user's format.

use serde_json::json;

use crate::support::Sandbox;

const TABLE: &str = "Date;Time;Threat Name;Sev;Computer\n2025-03-04;10:00:00;Dropper;High;ws-14\n";

#[test]
fn a_guess_is_shown_and_map_pins_it() {
    let sandbox = Sandbox::new();
    sandbox.write("edr.csv", TABLE);
    let file = &sandbox.run(&["index", "--json", "--data", "@edr.csv"]).json()["files"][0];
    assert_eq!([&file["format"], &file["guessed"]["host"]], ["guessed", "Computer"]);
    assert!(sandbox.run(&["index", "--data", "@edr.csv"]).stdout.contains("title = Threat Name"));
    let search =
        |flag, path| sandbox.run(&["call", "search_alerts", "host=ws-14", flag, path]).json();
    let guessed = search("--data", "@edr.csv");
    assert_eq!(guessed["coverage"]["warnings"][0]["code"], "guessed");
    assert_eq!(guessed["coverage"]["complete"], true);

    let mapped = sandbox.run(&["map", "@edr.csv"]);
    assert_eq!(mapped.status, 0, "{mapped:?}");
    sandbox.write("soc.toml", mapped.stdout);
    let pinned = search("--config", "@soc.toml");
    assert_eq!(pinned["coverage"]["warnings"], json!([]));
    for answer in [guessed, pinned] {
        let alert = &answer["alerts"][0];
        assert_eq!([&alert["timestamp"], &alert["title"]], ["2025-03-04T10:00:00Z", "Dropper"]);
    }
}

#[test]
fn map_never_makes_a_doubtful_list_a_threat() {
    for (name, text) in
        [("allowlist.txt", "sso.example.com\n"), ("a.csv", "Domain,Rank\nsso.example.com,a\n")]
    {
        let sandbox = Sandbox::new();
        let mapped = sandbox.write(name, text).run(&["map", &format!("@{name}")]);
        assert!(mapped.status == 1 && mapped.stdout.contains("# Not read: "), "{mapped:?}");
        sandbox.write("soc.toml", mapped.stdout);
        let words = ["call", "get_threat_intel", "ioc=sso.example.com", "--config", "@soc.toml"];
        let answer = sandbox.run(&words).json();
        assert_eq!(answer["matches"][0]["classification"], "unknown", "{answer}");
    }
}

#[test]
fn a_columns_name_cannot_add_a_key_to_the_configuration() {
    let sandbox = Sandbox::new();
    let entry =
        json!({"time": "2025-03-04", "alert": "a", "host": "b", "x\n[scan]\u{1b}[2J\u{202e}\"": 1});
    let mapped = sandbox.write("a.json", entry.to_string()).run(&["map", "@a.json"]).stdout;
    let keys: toml::Table = mapped.parse().unwrap();
    assert!(keys.keys().eq(["source"]) && mapped.is_ascii(), "{mapped}");
}

#[test]
fn map_names_what_it_cannot_open() {
    let sandbox = Sandbox::new();
    sandbox.run(&["map", "@none.csv"]).fails_saying("cannot read");
    sandbox.write("folder/a", "").run(&["map", "@folder"]).fails_saying("name one file");
}

#[test]
fn a_users_format_serves_every_file_and_an_edit_takes_effect() {
    let sandbox = Sandbox::new();
    let format = |title| {
        format!(
            "name = 'acme'\nlabel = 'Acme'\nkind = 'alerts'\nrecognise = ['hit']\nfields.title = ['{title}']"
        )
    };
    sandbox
        .write("a.json", r#"{"hit": "Dropper", "why": "Macro"}"#)
        .write("b.json", r#"{"hit": "Miner"}"#);
    sandbox.write("soc.toml", "formats = 'own'\n[[source]]\npath = 'a.json'\nformat = 'acme'");
    let words =
        ["call", "count_alerts", "group_by=title", "--config", "@soc.toml", "--data", "@b.json"];
    sandbox.run(&words).fails_saying("cannot read `formats`");
    for (path, title) in [("hit", "Dropper"), ("why", "Macro")] {
        let answer = sandbox.write("own/acme.toml", format(path)).run(&words).json();
        assert_eq!([&answer["total"], &answer["groups"][0]["key"]], [&json!(2), &json!(title)]);
    }
    sandbox
        .write("own/broken.toml", "name = 'b'\nlable = 'B'")
        .run(&words)
        .fails_saying("broken.toml: line 2");
}

#[test]
fn a_file_without_a_record_is_declared_and_one_of_copies_is_not() {
    let flow = r#"{"timestamp": "2025-03-04T10:00:00Z", "flow_id": 1, "event_type": "flow"}"#;
    let alert = r#"{"id": "A-1", "timestamp": "2025-03-04T10:00:00Z", "title": "Scan"}"#;
    for (text, codes) in
        [(flow, 1), (r#"{"value": []}"#, 1), ("id,title,timestamp\n", 1), (alert, 0)]
    {
        let sandbox = Sandbox::new();
        sandbox.write("in/a.json", alert).write("in/b", text);
        let coverage =
            sandbox.run(&["call", "count_alerts", "--data", "@in"]).json()["coverage"].take();
        let warnings = coverage["warnings"].as_array().unwrap();
        assert_eq!((warnings.len(), &coverage["complete"]), (codes, &json!(true)), "{text}");
        assert!(warnings.iter().all(|one| one["code"] == "no_records" && one["source"] == "b"));
        let report = sandbox.run(&["index", "--data", "@in"]).stdout;
        assert_eq!(report.matches("it holds no record").count(), codes, "{report}");
    }
}
