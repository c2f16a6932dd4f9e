//! Deciding in the console: a request's page, the history, and the hosts that are isolated.

use serde_json::json;

use crate::fixture::eventually;
use crate::server::Reply;
use crate::test_console::{TestConsole, alert, assert_shows, between, plain};

fn own_page(console: &TestConsole) -> String {
    console.page(&format!("requests/{}", console.first))
}

#[test]
fn a_second_click_while_the_responder_runs_leads_to_the_result() {
    let console = TestConsole::open("");
    let fields = format!("{}&note=Ann+agrees%0D%0Aby+phone", console.fields_of(&console.first));
    let approve = console.post_as(&console.lead, "approve", &fields);
    let running = console.programs.act_exit.lock().unwrap();
    let first = approve.begin();
    eventually("the responder runs", || console.acted() == 1);
    let second = approve.send();
    let meanwhile = console.get(second.header("location").unwrap());
    assert!(meanwhile.body.contains(">running<") && meanwhile.header("refresh").is_some());
    drop(running);

    assert_eq!(Reply::read(first).header("location"), second.header("location"));
    let page = own_page(&console);
    let decided = [">verified<", "Approved by lead", "Ann agrees<br>by phone"];
    assert_shows(
        &page,
        &[&decided[..], &["The responder exited with 0", "The check exited with 0"]].concat(),
    );
    assert!(!page.contains("Nothing was") && !page.contains("note bad") && console.acted() == 1);
}

#[test]
fn a_decision_that_comes_second_is_told_who_was_first() {
    for (first, second, words) in [
        (
            "deny",
            "approve",
            "lead denied this before your approval arrived, so your approval had no effect",
        ),
        (
            "approve",
            "deny",
            "lead approved this before your denial arrived, so your denial had no effect",
        ),
        (
            "approve",
            "approve",
            "lead approved this before your approval arrived, so yours was not needed",
        ),
    ] {
        let console = TestConsole::with([alert("B-1", "Beaconing", "wks-2", 1)]);
        let id = console.ask_as(&console.reader, "isolate_host", json!({"hostname": "wks-2"}));
        let fields = console.fields_of(&id);
        assert_eq!(console.post_as(&console.lead, first, &fields).status(), 303);
        // One may also be second to oneself, in another tab.
        for who in
            [&console.asker, &console.lead].into_iter().take(if first == second { 1 } else { 2 })
        {
            let late = console.post_as(who, second, &format!("{fields}&note=My+view")).send();
            assert_eq!(late.status, 409);
            assert_shows(&plain(&late.body), &[words, "not stored", "My view"]);
        }
        assert_eq!(console.acted(), usize::from(first == "approve"));
    }
}

#[test]
fn an_objection_keeps_the_note_and_the_request() {
    let console = TestConsole::open("");
    let (fields, long) = (console.fields_of(&console.first), "n".repeat(1_001));
    for (who, fields, note, status, words) in [
        (&console.asker, &fields, "</textarea>", 403, "someone else must approve it"),
        (
            &console.lead,
            &format!("id={}&seal=0", console.first),
            "Mine",
            409,
            "changed after it was shown",
        ),
        (&console.lead, &fields, &long, 422, "at most 1,000 characters"),
    ] {
        let reply = console.post_as(who, "approve", &format!("{fields}&note={note}")).send();
        let kept = format!(">{}</textarea>", note.replace('<', "&lt;").replace('>', "&gt;"));
        assert_shows(&reply.body, &["Nothing was approved.", words, &kept]);
        assert_eq!((reply.status, console.acted()), (status, 0));
    }
    for id in ["act-0000000000", "nonsense", "%FF"] {
        assert_eq!(console.get(&format!("/console/requests/{id}")).status, 404);
        assert_eq!(console.post_as(&console.lead, "deny", &format!("id={id}")).status(), 404);
    }
}

#[test]
fn the_history_has_every_decision_in_the_order_of_deciding() {
    let console = TestConsole::with([alert("B-1", "Beaconing", "wks-2", 1)]);
    for number in 1..=26 {
        let id = console.ask(
            "isolate_host",
            json!({"hostname": "wks-2", "reason": format!("Reason {number}.")}),
        );
        console.post_as(&console.lead, "deny", &format!("id={id}&note=Note+{number}.")).send();
    }
    // Filed first, decided last.
    console.approve(&console.first);
    let newest = [
        "27 decisions",
        "Isolate wks-1",
        "Approved by lead",
        "Denied by lead",
        "Note 26.",
        "Reason 26.",
    ];
    assert_shows(
        &console.page("history"),
        &[&newest[..], &["Reason 3.", "history?page=2"]].concat(),
    );
    let rest = console.page("history?page=2");
    assert_shows(&rest, &["Note 2.", "Note 1."]);
    assert_eq!(rest.matches("<li>").count(), 2);
    assert_shows(between(&console.page(""), "id=\"actions\"", "</table>"), &["wks-1", "wks-2"]);
    let status = |page: &str| console.get(&format!("/console/history?page={page}")).status;
    assert_eq!([status("0"), status("x"), status(&usize::MAX.to_string())], [400, 400, 200]);
}

#[test]
fn an_isolated_host_is_checked_again_and_released_by_two_people() {
    let console = TestConsole::open("");
    assert!(console.page("isolated").contains("0 hosts"));
    console.approve(&console.first);
    let page = console.page("isolated");
    assert_shows(
        &page,
        &[
            "wks-1",
            ">verified<",
            "Since",
            "lead",
            "Last verified",
            "<time",
            "Someone else must approve",
        ],
    );

    let step = |step: &str| {
        let fields = format!("isolation={}&step={step}&reason=Reimaged", console.first);
        console.post_as(&console.lead, "isolated", &fields).send()
    };
    *console.programs.check_exit.lock().unwrap() = 1;
    assert_eq!(step("check").status, 303);
    assert_shows(&console.page("isolated"), &[">contradicted<", "The check exited with 1"]);
    assert!(console.page("").contains("1 gone wrong"));

    let [asked, again] = [step("release"), step("release")];
    assert_eq!(asked.header("location"), again.header("location"));
    let release = asked.header("location").unwrap().rsplit('/').next().unwrap();
    let page = console.page("isolated");
    assert!(page.contains("lead asked to release it") && !page.contains(">Release<"));
    let fields = console.fields_of(release);
    assert_eq!(
        (console.post_as(&console.lead, "approve", &fields).status(), console.acted()),
        (403, 1)
    );
    assert_eq!(console.post_as(&console.asker, "approve", &fields).status(), 303);
    assert!(console.page("isolated").contains("0 hosts"));

    let late = step("release");
    assert_shows(&late.body, &["No release was asked for", "Reimaged"]);
    assert_eq!((late.status, console.acted()), (409, 2));
}
