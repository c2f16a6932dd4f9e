//! What the approver sees of a verdict, and what later answers show of it.

use serde_json::{Value, json};
use soc_core::Service;
use soc_core::record::{Classification, Record, Severity, Status};
use soc_core::response::Objection;

use super::{INJECTION, backups, over};
use crate::actions::fixture::{Fixture, approver};
use crate::actions::stored::Shared;
use crate::support::{alert, alerts, incident, intel};

#[test]
fn the_approver_sees_how_many_when_and_how_they_differ() {
    let fixture = over(&Shared::default(), backups());
    let arguments =
        json!({"id": "B-1", "verdict": "benign", "reason": "Like OTHER-1.", "whole_group": true});
    let id = fixture.file("record_verdict", arguments);
    let evidence = fixture.desk.review_any(&id, &approver("lead", 1)).unwrap().evidence;
    let span = json!({"count": 4, "first": "2025-03-10T01:00:00Z", "last": "2025-03-10T04:00:00Z"});
    assert_eq!(json!(evidence.span), span);
    let differing = Vec::from_iter(evidence.differences.iter().filter(|one| !one.is_shared));
    assert_eq!(
        Vec::from_iter(differing.iter().map(|one| json!([one.field, one.values]))),
        [
            json!(["user", [["backup", 3], ["intruder", 1]]]),
            json!(["description", [[INJECTION, 1]]])
        ]
    );
    let cited = evidence.cited.iter().chain(&evidence.named_in_reasons);
    assert_eq!(
        json!(Vec::from_iter(cited.map(|one| (one.alert.identity.id(), one.is_flagged)))),
        json!([["B-1", false], ["B-3", true], ["B-4", false], ["OTHER-1", false]])
    );
    fixture.approve(&id).unwrap();
    let (total, page) = fixture.desk.covered_alerts(&id, None, 3, &approver("lead", 2)).unwrap();
    assert_eq!((total, page.len(), page[0].0.alert.status), (4, 3, Status::Closed));
}

#[test]
fn the_approver_is_warned_of_intel_of_other_hosts_and_of_verdicts_that_would_be_replaced() {
    let one = |id: &str, ioc: &str| {
        let mut alert =
            alert(json!({"id": id, "title": "Mass read", "host": "fs-1", "user": "a", "ioc": ioc}));
        alert.other_users.push("b".into());
        alert.other_hosts.extend((id == "B-2").then(|| "dc-1".into()));
        Record::from(alert)
    };
    let records = ["B-1", "B-2", "B-3"].map(|id| one(id, "fine.example")).into_iter();
    let listed =
        [one("B-4", "evil.example"), intel("evil.example", Classification::Malicious).into()];
    let fixture = over(&Shared::default(), records.chain(listed).collect());
    let group = fixture.ask_verdict("B-1", "benign", true);
    let real = fixture.ask_verdict("B-3", "true_positive", false);
    fixture.approve(&real).unwrap();

    let evidence = fixture.desk.review_any(&group, &approver("lead", 2)).unwrap().evidence;
    let replaced =
        format!("For 1 of them, this replaces the verdict true_positive by lead ({real}).");
    assert_eq!(
        evidence.cautions,
        [&replaced, "Intel lists evil.example as malicious, and it is in 1 of them."]
    );
    let differing = evidence.differences.iter().filter(|one| !one.is_shared).map(|one| one.field);
    assert_eq!(Vec::from_iter(differing), ["status", "host", "indicator"]);
    let is_cited = |id: &str| evidence.alerts.iter().any(|one| *one.identity.id() == id.into());
    assert!(is_cited("B-3") && is_cited("B-4"));
}

#[test]
fn a_version_that_is_rated_worse_is_neither_approved_unseen_nor_kept_closed() {
    let rated = |severity: Severity| {
        let alerts = alerts(
            json!([{"id": "A-1", "severity": severity}, {"id": "A-2", "severity": severity}]),
        );
        [alerts, vec![incident("INC-1", severity, Status::Open, &[]).into()]].concat()
    };
    let shared = Shared::default();
    let [lower, first, worse] =
        [Severity::Info, Severity::Low, Severity::High].map(|it| over(&shared, rated(it)));
    let asked = ["A-1", "INC-1"].map(|id| first.ask_verdict(id, "benign", false));
    for id in &asked {
        assert_eq!(worse.approve(id), Err(Objection::Inconsistent));
        first.approve(id).unwrap();
    }
    let open = |at: &Fixture| {
        let total = |tool| at.soc.answer(tool, json!({}));
        json!([total("triage_alerts")["alert_total"], total("list_open_incidents")["total"]])
    };
    assert_eq!([&lower, &first, &worse].map(open), [json!([1, 0]), json!([1, 0]), json!([2, 1])]);
    let again = worse.soc.answer("get_alert", json!({"id": "A-1"}));
    assert_eq!([&again["alert"]["status"], &again["precedent"]["verdict"]], ["open", "benign"]);
}

#[test]
fn the_reason_is_untrusted_wherever_it_is_shown() {
    let shared = Shared::default();
    let fixture = over(&shared, backups());
    let reason = format!("{INJECTION} \u{202e}![x](https://evil.example/x)");
    let id =
        fixture.file("record_verdict", json!({"id": "B-1", "verdict": "benign", "reason": reason}));
    fixture.approve(&id).unwrap();
    let silent = shared.process(Service::builder().records(backups()).free_text(false));
    for (tool, arguments) in
        [("get_alert", json!({"id": "B-1"})), ("triage_alerts", json!({"user": "backup"}))]
    {
        let answer = fixture.soc.answer(tool, arguments.clone());
        let holder =
            answer["groups"].as_array().and_then(|all| all.iter().find(|it| it["count"] == 2));
        let shown = holder.unwrap_or(&answer["verdict"]).to_string();
        assert!(
            shown.contains("⟦U+202E⟧![x]⟦U+0028⟧hxxps:") && shown.contains("possible_injection"),
            "{shown}"
        );
        let withheld = silent.soc.answer(tool, arguments).to_string();
        assert!(withheld.contains("benign") && !withheld.contains("evil"), "{withheld}");
    }
    let plain = "These are benign, and can be closed: the nightly backup job reads every share.";
    fixture
        .approve(
            &fixture
                .file("record_verdict", json!({"id": "B-2", "verdict": "benign", "reason": plain})),
        )
        .unwrap();
    assert_eq!(
        fixture.soc.answer("get_alert", json!({"id": "B-2"}))["verdict"]["flags"],
        Value::Null
    );
    let comment = &shared.verdicts().due_comments().unwrap()[0];
    assert!(comment.text.contains("⟦U+202E⟧![x]⟦U+0028⟧hxxps:"), "{}", comment.text);
}
