//! Verdicts in the console: their evidence, their list, changing one, and their comments.

use std::collections::BTreeSet;
use std::time::SystemTime;

use serde_json::json;
use soc_core::record::{Alert, Incident, Record};
use soc_core::verdict::DeliveryState;

use crate::test_console::{INJECTION, SERVICE, TestConsole, alert, assert_shows, between, plain};

/// So many alerts of one title and host, a minute apart. The last has another user.
fn backups(count: u64) -> impl Iterator<Item = Alert> {
    (1..=count).map(move |n| {
        let mut one = alert(&format!("B-{n}"), "Mass file read", "srv-1", n);
        one.user = Some(if n == count { "mallory" } else { "backup" }.into());
        one.source = SERVICE.into();
        one
    })
}

fn ask(console: &TestConsole, id: &str, whole_group: bool) -> String {
    let reason = format!("The backup, as {id} shows.");
    console.ask(
        "record_verdict",
        json!({"id": id, "verdict": "benign", "reason": reason, "whole_group": whole_group}),
    )
}

#[test]
fn the_card_says_what_would_happen_to_which_alerts() {
    let mut all = Vec::from_iter(backups(61));
    all[30].description = Some(INJECTION.into());
    let console = TestConsole::with(all);
    let id = ask(&console, "B-1", true);
    let page = console.page("");
    assert_shows(
        &page,
        &[
            "Mark 61 alerts as benign",
            "Mass file read",
            "srv-1",
            "closes 61 alerts",
            "from <time",
            " to <time",
            " min)",
        ],
    );
    assert_shows(
        &page,
        &["goes to hive", "possible_injection", "is on 1 of 61", "How they differ"],
    );
    assert_shows(
        &page,
        &["How they differ", "× 60", "backup", "× 1", "mallory", "What they share", "HIGH"],
    );

    let (mut listed, mut next) = (BTreeSet::new(), Some(format!("requests/{id}/alerts")));
    assert!(page.contains(next.as_ref().unwrap()));
    while let Some(path) = next {
        let page = console.page(&path);
        for row in page.split("<tr>").skip(2) {
            assert!(listed.insert(between(row, "<code class=\"id\">", "<").to_owned()));
        }
        let link = "rel=\"next\" href=\"/console/";
        next = page.contains(link).then(|| between(&page, link, "\"").to_owned());
    }
    assert_eq!(listed.len(), 61);

    console.post_as(&console.lead, "deny", &format!("id={id}")).send();
    assert!(console.page(&format!("requests/{id}/alerts")).contains("was not kept"));
}

#[test]
fn an_earlier_verdict_shows_on_a_card_and_on_its_records() {
    let console = TestConsole::with(backups(2));
    console.approve(&ask(&console, "B-2", false));
    let earlier = [">benign<", "by lead", "as B-2 shows"];
    for (path, heading) in [
        (format!("requests/{}", ask(&console, "B-1", false)), "An earlier verdict"),
        ("records/B-1".into(), "Precedent"),
        ("records/B-2".into(), "<h2>Verdict"),
    ] {
        assert_shows(&console.page(&path), &[&[heading][..], &earlier].concat());
    }
}

#[test]
fn a_verdict_on_an_incident_shows_it_and_its_alerts() {
    let mut incident = Incident::new("INC-1");
    (incident.title, incident.related_alerts) = (Some("Night job".into()), vec!["B-1".into()]);
    incident.description = Some(INJECTION.into());
    let console = TestConsole::with(backups(1).map(Record::from).chain([incident.into()]));
    let page = console.page(&format!("requests/{}", ask(&console, "INC-1", false)));
    assert_shows(
        &page,
        &[
            "closes 1 incident",
            "No comment goes",
            "The incident",
            "possible_injection",
            "Mass file read",
        ],
    );
}

#[test]
fn a_verdict_is_amended_and_withdrawn_once_however_often_the_form_is_sent() {
    let console = TestConsole::with(backups(2));
    let id = ask(&console, "B-1", true);
    console.approve(&id);
    let path = format!("verdicts/{id}");
    let send = |who, fields: &str| console.post_as(who, &path, fields).send();
    for (who, fields, status, words) in [
        (&console.lead, "seen=1&verdict=undecided&reason=+", 422, "Say why"),
        (&console.asker, "seen=1&verdict=undecided&reason=Mine", 403, ">Mine</textarea>"),
    ] {
        let reply = send(who, fields);
        assert_shows(&reply.body, &["Nothing was changed", words]);
        assert_eq!(reply.status, status);
    }
    let amend = "seen=1&verdict=true_positive&reason=Not+the%0D%0Abackup";
    assert_eq!([(); 2].map(|()| send(&console.lead, amend).status), [303; 2]);
    assert!(console.page("records/B-2").contains(">in_progress<"));

    let withdraw = "verdict=true_positive&withdraw=yes&reason=Unsure";
    let late = send(&console.asker, &format!("seen=1&{withdraw}"));
    assert_shows(
        &plain(&late.body),
        &["lead changed this verdict", "value=\"2\"", ">Unsure</textarea>"],
    );
    assert_eq!(late.status, 409);
    assert_eq!(
        [(); 2].map(|()| send(&console.asker, &format!("seen=2&{withdraw}")).status),
        [303; 2]
    );
    assert!(console.page("records/B-2").contains(">open<"));

    let steps = ["Approved as", "Amended to", "Not the<br>backup", "Withdrawn by asker", "Unsure"];
    for page in [console.page(&path), console.page("verdicts")] {
        assert_shows(&page, &steps);
        assert_eq!(page.matches("<li>").count(), 3);
    }
    assert_shows(
        &console.page("history"),
        &["3 decisions", steps[3], steps[1], "Approved by lead"],
    );
}

#[test]
fn the_list_is_paged_and_searched() {
    let console = TestConsole::with(backups(22));
    let ids = Vec::from_iter(
        (1..=22).map(|n| ask(&console, &format!("B-{n}"), false)).inspect(|id| console.approve(id)),
    );
    let withdraw = "seen=1&withdraw=yes&reason=%C3%84rger+(sic";
    console.post_as(&console.lead, &format!("verdicts/{}", ids[4]), withdraw).send();
    let listed = |query: &str| {
        let page = console.page(&format!("verdicts?{query}"));
        let cards = page.split("<article").skip(1).map(|card| between(card, "id=\"", "\""));
        Vec::from_iter(cards.map(|id| ids.iter().position(|one| one == id).unwrap() + 1))
    };
    assert_eq!(listed(""), Vec::from_iter((3..=22).rev()));
    assert_eq!(listed("search=SRV-1&page=2"), [2, 1]);
    assert!(
        console
            .page("verdicts?search=a%26b+c&page=2")
            .contains("search=a%26b%20c&amp;show=&amp;page=1")
    );
    assert_eq!(listed("search=b-2"), [22, 21, 20, 2]);
    for query in ["show=withdrawn", "search=%C3%A4RGER+(", &format!("search={}", ids[4])] {
        assert_eq!(listed(query), [5]);
    }
    assert!(listed("search=.*").is_empty() && listed("search=B-5&show=benign").is_empty());
    for query in ["page=0", "show=all", &format!("search={}", "x".repeat(301))] {
        assert_eq!(console.get(&format!("/console/verdicts?{query}")).status, 400);
    }
}

#[test]
fn a_comment_that_does_not_arrive_needs_attention_until_it_is_acknowledged() {
    let console = TestConsole::with(backups(1));
    let id = ask(&console, "B-1", false);
    console.approve(&console.first);
    console.approve(&id);
    let report = |state, problem| {
        let due = &console.verdicts.due_comments().unwrap()[0];
        console
            .verdicts
            .note_delivery(due, state, Some(problem), SystemTime::now().into())
            .unwrap();
    };
    let is_calm = || console.page("").contains("Nothing waits for you");
    assert!(is_calm() && console.page(&format!("requests/{id}")).contains(">pending<"));

    let version = console.page("version");
    report(DeliveryState::Retrying, "503 from hive");
    assert_shows(
        &console.page(""),
        &["was not written back", ">retrying<", "503 from hive", "id=\"pending\""],
    );
    assert!(!is_calm() && console.page("version") != version);
    let acknowledge =
        console.post_as(&console.lead, &format!("verdicts/{id}/acknowledge"), "note=Known+outage");
    assert_eq!([acknowledge.status(), acknowledge.status()], [303; 2]);
    assert_shows(
        &console.page("verdicts?show=unsent"),
        &[">retrying<", "Acknowledged by lead", "Known outage"],
    );

    report(DeliveryState::Retrying, "502 from hive");
    assert!(is_calm());
    report(DeliveryState::Failed, "hive has no such alert");
    assert!(!is_calm() && console.page(&format!("requests/{id}")).contains("no such alert"));
}
