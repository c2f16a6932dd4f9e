//! The console's page of one record.

use std::time::SystemTime;

use mcp_handler::Limits;
use soc_core::port::SourceState;
use soc_core::record::{Alert, Comment, Common, Event, Identity, Incident, Key, Record};
use url::form_urlencoded::byte_serialize;

use crate::faulty_store::{Fault, FaultyStore};
use crate::test_console::{INJECTION, TestConsole, alert, assert_shows, between, records};

fn known_as(original: &str, key: u64) -> Alert {
    let mut alert = Alert::with_identity(Identity::hashed("eve", Some(original), Key(key)));
    alert.title = Some(format!("Rule {key}.").into());
    alert
}

#[test]
fn an_alert_an_event_and_an_incident_show_whole() {
    let mut one = alert("E-1", "Encoded command", "wks-2", 1);
    one.process = Some("powershell -enc dwBoAG8AYQBtAGkAIAAvAGEAbABsAA==".into());
    let long = format!("{}the end", "word ".repeat(20_000));
    for (name, value) in [("proc.long", long.as_str()), ("agent", INJECTION)] {
        one.fields.push(name, value, true);
    }
    let mut event = Event::new("7", SystemTime::now().into());
    event.common.push(Common::Host, "wks-7");
    event.fields.push("IntegrityLevel", "High", true);
    let event_id = event.identity.id().raw().to_owned();
    let mut incident = Incident::new("INC-1");
    (incident.related_alerts, incident.comments) =
        (vec!["E-1".into()], vec![Comment::new("Seen\nbefore")]);
    let console = TestConsole::with([Record::from(one), event.into(), incident.into()]);

    let shown = [
        "possible_injection",
        "Decoded command",
        "whoami /all",
        "proc.long",
        &long,
        INJECTION,
        "possible_injection",
    ];
    assert_shows(&console.page("records/e-1"), &shown);
    assert_shows(
        &console.page(&format!("records/{event_id}")),
        &["Event", "wks-7", "IntegrityLevel", "High"],
    );
    assert_shows(
        &console.page("records/INC-1"),
        &["Incident", "/console/records/E-1", "Seen<br>before"],
    );
}

#[test]
fn an_id_may_hold_any_character() {
    let ids = ["a/b/../c", "?x=1#y&z", "100% é\\", "<i>\"'", "..", "."];
    let mut incident = Incident::new("INC-1");
    incident.related_alerts = ids.map(Into::into).into();
    let alerts = ids.iter().zip(0..).map(|(id, key)| Record::from(known_as(id, key)));
    let console = TestConsole::with(alerts.chain([incident.into()]));
    let page = console.page("records/INC-1");
    let links = Vec::from_iter(
        page.split("href=\"/console/records").skip(1).map(|rest| between(rest, "", "\"")),
    );
    assert_eq!(links.len(), ids.len());
    for (key, (link, id)) in links.into_iter().zip(ids).enumerate() {
        // As a browser resolves it.
        let url = url::Url::parse(&format!("http://localhost/console/records{link}")).unwrap();
        let by_query =
            format!("/console/records?id={}", String::from_iter(byte_serialize(id.as_bytes())));
        for path in [&url[url::Position::BeforePath..], &by_query] {
            assert!(console.get(path).body.contains(&format!("Rule {key}.")), "{path}");
        }
    }
    assert_eq!(console.get("/console/records/%FF").status, 400);
}

#[test]
fn records_that_share_an_id_are_offered_each_by_its_own() {
    let console = TestConsole::with([known_as("7", 1), known_as("7", 2)]);
    let page = console.page("records/7");
    assert!(page.contains("Several records fit"));
    for key in [1, 2] {
        let own = format!("records/key64%3A{key:016x}");
        assert!(page.contains(&own));
        assert_shows(&console.page(&own), &["id=\"record\"", &format!("Rule {key}.")]);
    }
}

#[test]
fn a_record_is_not_found_only_where_every_source_was_searched() {
    let store = FaultyStore::new(records());
    let console = TestConsole::over(store.clone(), Limits::default(), "");
    assert_eq!(console.get("/console/records/A-2").status, 404);
    for fault in [Fault::Panics, Fault::Describes(|source| source.state = SourceState::Down)] {
        store.set(fault);
        let reply = console.get("/console/records/A-2");
        assert_eq!(reply.status, 503);
        assert!(reply.body.contains("may well exist") && !reply.body.contains("Not found"));
    }
    assert!(console.page("records/A-1-HIGH").contains("other records may have this id"));
}
