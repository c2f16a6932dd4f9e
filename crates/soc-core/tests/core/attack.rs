//! ATT&CK's names, revoked ids and tactics.

use serde_json::{Value, json};
use soc_core::record::{Record, Tactic};

use crate::released_store::ReleasedStore;
use crate::support::{Soc, alert, column};

/// Each alert's id is its technique, or the tactic that its source states.
fn records() -> Vec<Record> {
    let techniques = "T1059 T1059.001 T1059.099 T1086 T1027 T1070.001 T1562 T1562.001 T1562.004 \
        T1685 T1685.005 T1686 T1003.001 T1595 T9999";
    let by_technique = techniques.split(' ').map(|id| alert(json!({"id": id, "techniques": id})));
    let by_tactic = ["CredentialAccess", "DefenseEvasion"].map(|name| {
        let mut alert = alert(json!({"id": name}));
        alert.tactics = Tactic::stated([name].into_iter(), &[]);
        alert
    });
    by_technique.chain(by_tactic).map(Record::from).collect()
}

#[track_caller]
fn finds(mut arguments: Value, expected: &str) {
    arguments["limit"] = 50.into();
    for soc in [Soc::of(records()), Soc::over(ReleasedStore::new(records()))] {
        let ids = column(&soc.answer("search_alerts", arguments.clone())["alerts"], "id");
        let mut ids: Vec<String> = serde_json::from_value(ids).unwrap();
        ids.sort();
        assert_eq!(ids.join(" "), expected, "{arguments}");
    }
}

#[test]
fn a_revoked_id_finds_its_successor_and_the_reverse() {
    for (technique, expected) in [
        ("T1086", "T1059.001 T1086"),
        ("T1059.001", "T1059.001 T1086"),
        ("T1059", "T1059 T1059.001 T1059.099 T1086"),
        ("T1070", "T1070.001 T1685.005"),
        ("T1685", "T1070.001 T1562 T1562.001 T1685 T1685.005"),
        ("T1686", "T1562.004 T1686"),
        ("T1562", "T1070.001 T1562 T1562.001 T1562.004 T1685 T1685.005 T1686"),
        ("T9999", "T9999"),
    ] {
        finds(json!({"technique": technique}), expected);
    }
}

#[test]
fn a_tactic_matches_by_technique_and_by_what_the_source_states() {
    for name in ["credential-access", "Credential Access", "CredentialAccess", "ta0006"] {
        finds(json!({"tactic": name}), "CredentialAccess T1003.001");
        finds(
            json!({"where": [{"field": "tactic", "values": [name]}]}),
            "CredentialAccess T1003.001",
        );
    }
    let impairment = "T1070.001 T1562 T1562.001 T1562.004 T1685 T1685.005 T1686";
    finds(json!({"tactic": "stealth"}), "DefenseEvasion T1027");
    finds(json!({"tactic": "defense-impairment"}), &format!("DefenseEvasion {impairment}"));
    finds(json!({"tactic": "defense-evasion"}), &format!("DefenseEvasion T1027 {impairment}"));
    finds(json!({"tactic": "execution"}), "T1059 T1059.001 T1059.099 T1086");
    finds(json!({"tactic": "PreAttack"}), "T1595");
    assert!(Tactic::ALL.iter().all(|tactic| Tactic::named(tactic.as_str()) == [*tactic]));
}

#[test]
fn an_unknown_tactic_is_refused_with_the_names() {
    let refusal = Soc::of(records()).refusal("count_alerts", json!({"tactic": "phishing"}));
    assert_eq!((&refusal["guard"], &refusal["field"]), (&json!("tactic_name"), &json!("tactic")));
    assert!(refusal["message"].as_str().unwrap().contains("initial-access, execution"));
}

#[test]
fn nothing_found_says_how_many_alerts_have_no_tactic() {
    let answer = Soc::of(records()).answer("search_alerts", json!({"tactic": "impact"}));
    let warning = &answer["coverage"]["warnings"][0];
    assert_eq!((&answer["total"], &warning["code"]), (&json!(0), &json!("absent_field")));
    assert!(warning["message"].as_str().unwrap().starts_with("1 alert(s)"));
}

#[test]
fn each_group_of_tactics_is_the_total_of_its_filter() {
    let soc = Soc::of(records());
    let counts = soc.answer("count_alerts", json!({"group_by": "Tactic"}));
    assert_eq!(column(&counts["groups"], "count"), json!([8, 4, 2, 2, 1]));
    for group in counts["groups"].as_array().unwrap() {
        let alone = soc.answer("count_alerts", json!({"tactic": group["key"]}));
        assert_eq!(alone["total"], group["count"]);
    }
}

#[test]
fn a_cursor_is_bound_to_its_tactic() {
    let soc = Soc::of(records());
    let first = soc.answer("search_alerts", json!({"tactic": "execution", "limit": 1}));
    let other = json!({"tactic": "stealth", "cursor": first["next_cursor"]});
    assert_eq!(soc.refusal("search_alerts", other)["guard"], "cursor_binding");
}

#[test]
fn an_alert_shows_names_and_tactics() {
    let soc = Soc::of([alert(json!({"id": "A-1", "techniques": "T1562.001 T9999 T1059.001"}))]);
    let shown = &soc.answer("get_alert", json!({"id": "A-1"}))["alert"];
    assert_eq!(shown["mitre_techniques"], json!(["T1562.001", "T9999", "T1059.001"]));
    assert_eq!(shown["tactics"], json!(["execution", "defense-impairment"]));
    let revoked =
        json!({"id": "T1562.001", "name": "Disable or Modify Tools", "replaced_by": "T1685"});
    let named = json!([revoked, {"id": "T9999"}, {"id": "T1059.001", "name": "PowerShell"}]);
    assert_eq!(shown["techniques"], named);
}

#[test]
fn a_large_released_store_still_answers_and_says_what_it_left_out() {
    let of = |n: usize| {
        let id = ["T1086", "T1059.001", "T1003.001"][n.min(2)];
        alert(json!({"id": format!("A-{n}"), "techniques": id})).into()
    };
    let soc = Soc::over(ReleasedStore::new((0..10_002).map(of).collect()));
    for (technique, total, is_complete) in [("T1059", 1, false), ("T1110", 0, true)] {
        let answer = soc.answer("count_alerts", json!({"technique": technique}));
        assert_eq!(answer["total"], total);
        assert_eq!(answer["coverage"]["complete"], is_complete);
    }
}
