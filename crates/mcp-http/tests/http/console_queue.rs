//! The console's queue: the evidence on a host, what needs attention, and the version that is polled.

use std::fs;

use mcp_handler::Limits;
use serde_json::json;
use soc_core::record::Severity;

use crate::faulty_store::{Fault, FaultyStore};
use crate::test_console::{INJECTION, TestConsole, alert, assert_shows, between, records};

const ALL_DONE: &str = "Nothing waits for you";

fn card(console: &TestConsole, id: &str) -> String {
    between(&console.page(""), &format!("id=\"{id}\""), "</article>").to_owned()
}

#[test]
fn the_worst_alert_comes_first_and_repeats_are_folded() {
    let mut worst = alert("C-1", "Credential dumping", "wks-2", 600);
    worst.severity = Severity::Critical;
    let newer = (1..=4).map(|n| alert(&format!("H-{n}"), "Beaconing", "wks-2", n));
    let console = TestConsole::with(newer.chain([worst]));
    let card = card(&console, &console.ask("isolate_host", json!({"hostname": "wks-2"})));
    assert_shows(&card, &["5 alerts in all", "CRITICAL", "Credential dumping", "Beaconing", "× 4"]);
    assert_eq!(card.matches("Beaconing").count(), 1);
}

#[test]
fn every_reason_shows_with_its_giver_and_each_cited_alert_opens() {
    let console = TestConsole::with([alert("FAR-7", "Lateral movement", "srv-9", 1)]);
    let again = json!({"hostname": "wks-1", "reason": "It reached srv-9:\nsee FAR-7."});
    assert_eq!(console.ask_as(&console.reader, "isolate_host", again), console.first);
    let card = card(&console, &console.first);
    let second = ["Reason from reader", "untrusted", "srv-9:<br>see FAR-7."];
    assert_shows(&card, &[&["Reason from asker", "untrusted"][..], &second].concat());

    let links = card.split("href=\"/console/records/").skip(1);
    let pages = links.map(|rest| console.page(&format!("records/{}", between(rest, "", "\""))));
    let ids =
        Vec::from_iter(pages.map(|page| between(&page, "<code class=\"id\">", "<").to_owned()));
    assert_eq!(ids, ["A-1-HIGH", "FAR-7"]);
}

#[test]
fn an_injection_is_flagged_in_a_reason_and_in_evidence() {
    let mut planted = alert("P-1", "Odd logon", "wks-3", 1);
    planted.description = Some(INJECTION.into());
    let plain = |host| alert(host, "Odd logon", host, 1);
    let console = TestConsole::with([planted, plain("wks-2"), plain("wks-4")]);
    let flags = [("wks-2", INJECTION), ("wks-3", "Odd"), ("wks-4", "Odd")].map(|(host, reason)| {
        let id = console.ask("isolate_host", json!({"hostname": host, "reason": reason}));
        card(&console, &id).matches("possible_injection").count()
    });
    assert_eq!(flags, [1, 1, 0]);
}

#[test]
fn a_stale_source_and_a_host_that_is_isolated_already_are_warned_of() {
    let store = FaultyStore::new(records());
    let console = TestConsole::over(store.clone(), Limits::default(), "");
    let warnings = |id: &str| {
        ["may be out of date", "already isolated"].map(|it| card(&console, id).contains(it))
    };
    assert_eq!(warnings(&console.first), [false, false]);
    console.approve(&console.first);
    let again = console.ask("isolate_host", json!({"hostname": "wks-1"}));
    assert_eq!(warnings(&again), [false, true]);
    store.set(Fault::Describes(|source| {
        source.stale_after = Some(std::time::Duration::from_secs(1));
    }));
    assert_eq!(warnings(&again), [true, true]);
}

#[test]
fn what_went_wrong_stays_at_the_top_until_it_is_acknowledged() {
    for (exits, words) in [
        ((3, 0), [">failed<", "The responder exited with 3", "alert(1)"]),
        ((0, 1), [">contradicted<", "The check exited with 1", "check's<br>words"]),
        ((0, 2), [">unknown<", "The check exited with 2", "check's<br>words"]),
    ] {
        let console = TestConsole::open("");
        *console.programs.act_exit.lock().unwrap() = exits.0;
        *console.programs.check_exit.lock().unwrap() = exits.1;
        console.approve(&console.first);
        let page = console.page("");
        assert_shows(between(&page, "id=\"attention\"", "id=\"pending\""), &words);
        assert!(!page.contains(ALL_DONE) && page.contains("<title>(1) Queue"));

        let fields = format!("id={}&note=Pulled+the+cable", console.first);
        let acknowledge = console.post_as(&console.lead, "acknowledge", &fields);
        assert_eq!([acknowledge.status(), acknowledge.status()], [303; 2]);
        assert!(console.page("").contains(ALL_DONE));
        let own_page = console.page(&format!("requests/{}", console.first));
        assert_shows(&own_page, &["Acknowledged by lead", "Pulled the cable", words[1], words[2]]);
    }
}

#[test]
fn an_action_that_a_crash_left_needs_attention() {
    let console = TestConsole::open("");
    let ledger = console.state.path().join("approvals/requests.json");
    fs::write(&ledger, fs::read_to_string(&ledger).unwrap().replace("\"pending\"", "\"running\""))
        .unwrap();
    let page = console.page("");
    assert_shows(
        &page,
        &["1 gone wrong", ">unknown<", "A human must check the host", "Acknowledge"],
    );
    assert!(!page.contains(ALL_DONE));
}

#[test]
fn what_cannot_be_read_is_never_called_empty() {
    for (file, broken) in
        [("approvals/requests.json", "isolated"), ("verdicts/verdicts.jsonl", "verdicts")]
    {
        let console = TestConsole::open("");
        console.approve(&console.first);
        let file = console.state.path().join(file);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, "damaged\n").unwrap();
        let page = console.page("");
        assert!(!page.contains(ALL_DONE) && page.contains("could not be read"));
        assert_eq!(console.get(&format!("/console/{broken}")).status, 503);
    }
}

#[test]
fn the_version_follows_the_queue_and_reads_no_record() {
    let store = FaultyStore::new(records());
    let console = TestConsole::over(store.clone(), Limits::default(), "");
    let mut seen = Vec::new();
    let mut assert_changed = || {
        store.set(Fault::Panics);
        let version = console.page("version");
        store.set(Fault::None);
        assert_eq!(between(&console.page(""), "data-version=\"", "\""), version);
        assert!(!seen.contains(&version));
        seen.push(version);
    };
    assert_changed();
    console.ask("isolate_host", json!({"hostname": "wks-1", "reason": "Another reason"}));
    assert_changed();
    *console.programs.act_exit.lock().unwrap() = 3;
    console.approve(&console.first);
    assert_changed();
    console.post_as(&console.lead, "acknowledge", &format!("id={}", console.first)).send();
    assert_changed();
}

#[test]
fn no_page_about_requests_or_records_opens_without_the_approve_scope() {
    let console = TestConsole::open("");
    let id = &console.first;
    let (request, covered) = (format!("requests/{id}"), format!("requests/{id}/alerts"));
    let verdict = format!("verdicts/{id}");
    for path in ["version", &request, &covered, &verdict, "records/A-1-HIGH", "records?id=A-1-HIGH"]
    {
        let get = console.server.request("GET", &format!("/console/{path}"));
        assert_eq!(
            (get.status(), get.bearer(console.reader.secret()).status()),
            (401, 403),
            "{path}"
        );
    }
}
