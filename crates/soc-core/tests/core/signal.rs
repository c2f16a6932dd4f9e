//! Warnings that say much in little room, and tools that do what they can with what is loaded.

use serde_json::{Value, json};
use soc_core::MemoryStore;
use soc_core::port::{Gap, GapKind, PortError, Problem, SourceState, SourceStatus};
use soc_core::record::{Classification, Record, RecordKind, Severity, Status};

use crate::coverage::source;
use crate::support::{Soc, Watched, alert, asset, column, incident, intel, small_soc, time};

fn with(sources: impl IntoIterator<Item = SourceStatus>) -> Soc {
    Soc::over(MemoryStore::new(small_soc()).with_sources(sources))
}

fn warnings(soc: &Soc, arguments: Value) -> Value {
    soc.answer("search_alerts", arguments)["coverage"]["warnings"].take()
}

fn guessed(name: &str) -> SourceStatus {
    source(name, Some(RecordKind::Alerts), |status| {
        status.guessed = [("title".to_owned(), "Rule\u{202e}".into())].into();
    })
}

#[test]
fn any_number_of_unknown_files_give_one_warning_and_crowd_out_no_other() {
    for count in [8, 800] {
        let unknown = (0..count).map(|n| {
            source(&format!("a{n:03}.txt"), None, |status| status.state = SourceState::Down)
        });
        let alerts = Some(RecordKind::Alerts);
        let soc = with(unknown.chain([
            source("page.json", alerts, |it| it.problems = vec![Problem::new(None, "one page")]),
            source("torn.json", alerts, |it| it.skipped = 4),
            source("large.json", alerts, |it| it.state = SourceState::Indexing),
            guessed("edr"),
        ]));
        let arguments = json!({"query": "a OR b", "since": "30d"});
        let coverage = &soc.answer("search_alerts", arguments)["coverage"];
        assert_eq!(coverage["complete"], false);
        assert_eq!(
            column(&coverage["warnings"], "code"),
            json!([
                "before_oldest",
                "literal_query",
                "indexing",
                "unreadable",
                "skipped_records",
                "guessed"
            ])
        );
        let message = format!(
            "{} sources could not be read, or not fully, such as page.json, a000.txt, a001.txt. \
             list_sources shows each one's problems.",
            count + 1
        );
        assert_eq!(
            coverage["warnings"][3],
            json!({"code": "unreadable", "source": null, "message": message})
        );
    }
}

#[test]
fn folded_gaps_keep_their_causes_which_list_sources_does_not_have() {
    let soc = Soc::over(Watched::new(|_, cx| {
        for (name, detail) in [("east", "Timed out."), ("west", "Timed out."), ("west", "Closed.")]
        {
            cx.report_gap(Gap::new(GapKind::Partial, name.into(), detail));
        }
        Ok(())
    }));
    assert_eq!(
        column(&warnings(&soc, json!({"host": "dc-1"})), "message"),
        json!(["2 sources answered only in part: east, west. Timed out. Closed."])
    );
}

#[test]
fn a_guessed_mapping_is_shown_and_warned_of() {
    for soc in [with([guessed("edr")]), with([guessed("edr"), guessed("IDS")])] {
        let coverage = &soc.answer("count_alerts", json!({}))["coverage"];
        assert_eq!(column(&coverage["warnings"], "code"), json!(["guessed"]));
        assert_eq!(coverage["complete"], true);
        assert!(coverage["warnings"][0]["message"].as_str().unwrap().contains("soc-mcp map FILE"));
        assert_eq!(soc.answer("list_open_incidents", json!({}))["coverage"]["warnings"], json!([]));
    }
    let rows = &with([guessed("IDS")]).answer("list_sources", json!({}))["sources"];
    assert_eq!(
        json!([rows[0]["mapping"], rows[1]["mapping"]]),
        json!([{"title": "Rule⟦U+202E⟧"}, null])
    );
}

#[test]
fn kinds_are_counted_apart_and_a_feed_does_not_date_the_alerts() {
    let mut old = intel("old.example", Classification::Malicious);
    old.last_seen = Some(time("2011-01-01T00:00:00Z"));
    let coverage = |records: Vec<Record>| {
        Soc::of(records).answer("get_threat_intel", json!({"ioc": "x.example"}))["coverage"].take()
    };
    let both = coverage([small_soc(), vec![old.clone().into()]].concat());
    assert_eq!(
        json!([both["records"], both["by_kind"], both["oldest"]]),
        json!([8, {"alerts": 5, "intel": 3}, "2025-03-09T08:00:00Z"])
    );
    assert_eq!(coverage(vec![old.into()])["oldest"], Value::Null);
}

#[test]
fn an_empty_answer_to_search_syntax_says_that_it_was_literal() {
    let soc = Soc::of(small_soc());
    let syntax = r#"NOT zq ; (NOT zq) ; zq AND zr ; zq OR zr ; zq && zr ; host:zq ; host: zq ; -user:zq
        ; rule.level:12 ; EventID:4625 ; src_ip:2001:db8::9 ; colour:green ; zq process.name:"a b"
        ; action=zq ; Account == 'zq' ; level>=7 ; zq* ; *.zq ; mimi?atz ; "zq zr" ; ^zq ; zq.+zr
        ; zq\d+ ; [a-f]{4} ; zq\.example ; zq | stats count ; zq|zr"#;
    for query in syntax.split(" ; ") {
        for tool in ["search_alerts", "count_alerts", "triage_alerts"] {
            let coverage = &soc.answer(tool, json!({"query": query.trim()}))["coverage"];
            assert_eq!(column(&coverage["warnings"], "code"), json!(["literal_query"]), "{query}");
            assert_eq!(coverage["complete"], true);
            assert!(!coverage.to_string().contains("zq"));
        }
    }
    let plain = r"mimikatz ; not found or denied ; Error: access denied ; https://zq.example/a?b=1&c=2
        ; zq.example/a?b=1 ; hxxp://zq[.]example ; fe80::1 ; abcd:ef01::9 ; [2001:db8::9]:443 ; 10.9.9.9:443
        ; zq.example:8443 ; localhost:8080 ; suricata:00d2cfadb8c2464b ; thehive:4 ; arn:aws:iam::1:root
        ; C:\Users\zq\.ssh\id ; \\zq\ADMIN$ ; HKLM:\Software ; %TEMP%\zq ; Trojan:Win32/Zq ; WS01$
        ; aa:bb:cc:dd:ee:ff ; 10:30:15 ; -enc enE= ; enF6cQ== ; ann@zq.example ; ANDROID ORACLE NOTE";
    for query in plain.split(" ; ") {
        assert_eq!(warnings(&soc, json!({"query": query.trim()})), json!([]), "{query}");
    }
    assert_eq!(warnings(&soc, json!({"query": "a.sh *"})), json!([]), "it found an alert");
}

#[test]
fn check_indicators_gives_sightings_without_intel() {
    let soc = Soc::of([alert(json!({"id": "A-1", "src_ip": "198.51.100.4"}))]);
    let answer = soc.answer("check_indicators", json!({"text": "198.51.100[.]4"}));
    let row = &answer["indicators"][0];
    assert_eq!(
        json!([row["classification"], row["sightings"]["count"], answer["coverage"]["not_loaded"]]),
        json!(["unknown", 1, ["intel"]])
    );
    assert!(answer["message"].as_str().unwrap().starts_with("No threat intel"));
    let whole = Soc::of(small_soc()).answer("check_indicators", json!({"text": "198.51.100.4"}));
    assert_eq!(whole["message"], Value::Null);
}

#[test]
fn an_entity_is_looked_up_in_whatever_is_loaded() {
    let mut case = incident("INC-7", Severity::High, Status::Open, &["A-1"]);
    case.hosts = vec!["10.0.0.7".into()];
    let each: [(Record, _, _); 3] = [
        (asset("nas", "10.0.0.7", Severity::High).into(), "/asset/hostname", "nas"),
        (intel("10.0.0.7", Classification::Malicious).into(), "/intel/classification", "malicious"),
        (case.into(), "/incidents/0/id", "INC-7"),
    ];
    for (record, pointer, expected) in each {
        let arguments = json!({"entity": "10.0.0.7", "since": "1d"});
        let answer = Soc::of([record]).answer("investigate_entity", arguments);
        assert_eq!(answer.pointer(pointer), Some(&json!(expected)));
        assert_eq!(answer["coverage"]["not_loaded"][0], "alerts");
        assert!(answer["message"].as_str().unwrap().starts_with("No alerts are loaded"));
    }
}

#[test]
fn with_nothing_to_search_they_are_still_refused() {
    let text = json!({"text": "198.51.100.4"});
    let assets_alone = Soc::of([asset("nas", "10.0.0.7", Severity::High)]);
    assert_eq!(assets_alone.refusal("check_indicators", text.clone())["guard"], "no_source");
    let failing = Soc::over(Watched::new(|request, _| {
        if request == "sources" { Ok(()) } else { Err(PortError::Unavailable) }
    }));
    assert_eq!(failing.refusal("check_indicators", text)["guard"], "source_failed");
    let empty = Soc::of(Vec::<Record>::new());
    assert_eq!(empty.refusal("investigate_entity", json!({"entity": "nas"}))["guard"], "no_source");
}
