//! The operator console: who gets in, decisions, and its first page.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use mcp_handler::Limits;
use serde_json::json;
use soc_core::port::{Caller, Context, Scope};
use soc_core::record::{Alert, Severity, Time};
use soc_core::{Guard, MemoryStore, Service};

use crate::faulty_store::{Fault, FaultyStore};
use crate::fixture::eventually;
use crate::issuer::{Issuer, Key};
use crate::test_console::{HOSTILE, TestConsole, records};

#[test]
fn only_the_approve_scope_gets_in() {
    let console = TestConsole::open("allow_anonymous = true");
    let get = || console.server.request("GET", "/console");
    let refused = [
        (get(), 401),
        (get().header("Cookie", "soc_console=00"), 401),
        (get().bearer(console.reader.secret()), 403),
        (console.post("login", "token=wrong"), 401),
        (console.post("login", &format!("token={}", console.reader.secret())), 403),
        (console.post("approve", "id=act-0000000000"), 401),
    ];
    for (request, status) in refused {
        let reply = request.send();
        assert_eq!((reply.status, reply.header("set-cookie")), (status, None));
        assert!(reply.body.contains("Log in") && !reply.body.contains("wks-1"));
    }
    assert!(get().bearer(console.lead.secret()).send().body.contains("wks-1"));
}

#[test]
fn a_jwt_logs_in_too() {
    let key = Key::load("rsa-first");
    let issuer = Issuer::start(Some(vec![key.public()]));
    let console = TestConsole::open(&issuer.section(""));
    let cookie = console.log_in(&key.sign(json!({"sub": "duty", "scope": "approve"})));
    assert!(console.home(&cookie).body.contains("oauth:duty"));
}

#[test]
fn a_session_is_a_guarded_cookie_that_ends_at_logout() {
    let console = TestConsole::open("");
    let login = console.post("login", &format!("token={}", console.lead.secret()));
    let over_tls = login.header("Origin", &format!("https://{}", console.server.address)).send();
    let set = over_tls.header("set-cookie").unwrap();
    let mut attributes: Vec<_> = set.split("; ").skip(1).collect();
    attributes.sort_unstable();
    assert_eq!(
        attributes,
        ["HttpOnly", "Max-Age=28800", "Path=/console", "SameSite=Strict", "Secure"]
    );
    assert!(!set.contains(console.lead.secret()));
    assert!(
        !console
            .post("login", &format!("token={}", console.lead.secret()))
            .send()
            .header("set-cookie")
            .unwrap()
            .contains("Secure")
    );

    let cookie = console.log_in(console.lead.secret());
    assert_eq!(console.home(&format!("a=b; broken; soc_console=00; {cookie}; c=d")).status, 200);
    assert_eq!(console.server.rpc("ping", json!({})).header("Cookie", &cookie).status(), 401);
    assert_eq!(
        console.post("logout", &console.form(&cookie)).header("Cookie", &cookie).status(),
        303
    );
    assert_eq!(console.home(&cookie).status, 401);
}

#[test]
fn an_approval_runs_once_and_shows_in_the_history() {
    let console = TestConsole::open("");
    let cookie = console.log_in(console.lead.secret());
    let approve = console.post("approve", &console.form(&cookie)).header("Cookie", &cookie);
    let own_page = format!("/console/requests/{}", console.first);
    for reply in [approve.send(), approve.send()] {
        assert_eq!((reply.status, reply.header("location")), (303, Some(own_page.as_str())));
    }
    assert!(console.get(&own_page).body.contains(">verified<") && console.acted() == 1);
    let page = console.home(&cookie).body;
    assert!(page.contains("Nothing waits for you"));
    assert!(console.get("/console/activity").body.contains("action approved"));
}

#[test]
fn the_asker_can_deny_and_cannot_approve() {
    let console = TestConsole::open("");
    let cookie = console.log_in(console.asker.secret());
    let (page, form) = (console.home(&cookie).body, console.form(&cookie));
    assert!(page.contains("someone else must approve it") && page.contains(" disabled"));
    assert_eq!(console.post("approve", &form).header("Cookie", &cookie).status(), 403);
    assert_eq!(console.post("deny", &form).header("Cookie", &cookie).status(), 303);
    assert!(console.page(&format!("requests/{}", console.first)).contains("Denied by asker"));
    assert_eq!(console.acted(), 0);
}

#[test]
fn a_form_from_elsewhere_does_nothing() {
    let console = TestConsole::open("");
    let [cookie, other] = [(); 2].map(|()| console.log_in(console.lead.secret()));
    let form = console.form(&cookie);
    let post = |action, form: &str| console.post(action, form).header("Cookie", &cookie);
    let others = ["isolated", "verdicts/act-0000000000", "verdicts/act-0000000000/acknowledge"];
    for action in ["approve", "deny", "acknowledge", "logout"].into_iter().chain(others) {
        assert_eq!(post(action, form.split_once('&').unwrap().1).status(), 403);
        assert_eq!(post(action, &console.form(&other)).status(), 403);
        assert_eq!(post(action, &form).header("Sec-Fetch-Site", "same-site").status(), 403);
    }
    let by_link = console.server.request("GET", &format!("/console/approve?{form}"));
    assert_eq!(by_link.header("Cookie", &cookie).status(), 405);
    assert_eq!((console.form(&cookie), console.acted()), (form.clone(), 0));
}

#[test]
fn record_text_stays_text_under_a_strict_policy() {
    let console = TestConsole::open("");
    let search = json!({"name": "search_alerts", "arguments": {"query": HOSTILE}});
    console.server.rpc("tools/call", search).bearer(console.reader.secret()).send();
    let cookie = console.log_in(console.lead.secret());
    let home = console.home(&cookie);
    console.approve(&console.first);
    let paths = [&format!("requests/{}", console.first), "history", "records/A-1-HIGH"];
    for reply in
        paths.map(|path| console.get(&format!("/console/{path}"))).into_iter().chain([home])
    {
        assert!(reply.body.contains("alert(1)") && reply.body.contains("⟦U+202E⟧"));
        for markup in ["<script>", "<img src=x", "\"&gt;<", "\u{202e}", " style="] {
            assert!(!reply.body.contains(markup), "{markup}");
        }
        let policy = reply.header("content-security-policy").unwrap_or_default();
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"));
    }
}

#[test]
fn the_page_counts_alerts_by_day_and_notices_a_broken_chain() {
    let console = TestConsole::open("");
    let cookie = console.log_in(console.lead.secret());
    let page = console.home(&cookie).body;
    let bars = |words: &str| page.matches(&format!(": {words} high or critical</title>")).count();
    assert_eq!([bars("2 in all, 1"), bars("1 in all, 0"), bars("0 in all, 0")], [1, 1, 7]);
    eventually("the chain is checked", || console.home(&cookie).body.contains("Intact"));

    let trail = console.state.path().join("audit/current.jsonl");
    let edited = std::fs::read_to_string(&trail).unwrap().replace("asker", "<b>xx");
    std::fs::write(trail, edited).unwrap();
    eventually("the chain shows as broken", || {
        let page = console.home(&cookie).body;
        assert!(!page.contains("<b>xx"));
        page.contains("record 1 was edited")
    });
}

#[test]
fn four_days_are_counted_by_the_hour_with_no_hour_lost_or_doubled() {
    let first: Time = "2025-03-01T00:00:00Z".parse().unwrap();
    let alerts = (0..96).map(|hour| {
        let mut alert = Alert::new(&format!("A-{hour}"));
        alert.timestamp = Some(first.plus(Duration::from_hours(hour)));
        (alert.host, alert.severity) = (Some("wks-1".into()), Severity::High);
        alert
    });
    let console = TestConsole::over(Arc::new(MemoryStore::new(alerts)), Limits::default(), "");
    let page = console.home(&console.log_in(console.lead.secret())).body;
    assert_eq!(page.matches(": 1 in all, 1 high or critical</title>").count(), 96);
}

#[test]
fn viewing_the_page_adds_nothing_to_the_trail() {
    let console = TestConsole::open("");
    let trail =
        || std::fs::read_to_string(console.state.path().join("audit/current.jsonl")).unwrap();
    let before = trail();
    assert!(console.home(&console.log_in(console.lead.secret())).body.contains("id=\"chart\""));
    assert!(before.contains("isolate_host") && trail() == before);
}

#[test]
fn the_dashboard_needs_the_approve_scope() {
    let dashboard = Service::builder().records(records()).build().unwrap().dashboard();
    let refusals = |caller| {
        let cx = Context::new(caller, "read-1", SystemTime::now().into());
        let refusals =
            [dashboard.sources(&cx).err(), dashboard.count_alerts(&json!({}), &cx).err()];
        refusals.map(|refusal| refusal.map(|refusal| refusal.guard()))
    };
    assert_eq!(refusals(Caller::local("model")), [Some(Guard::CallerScope); 2]);
    assert_eq!(refusals(Caller::new("lead", [Scope::Approve])), [None; 2]);
}

#[test]
fn the_chart_says_when_its_coverage_is_incomplete() {
    let store = FaultyStore::new(records());
    let console = TestConsole::over(store.clone(), Limits::default(), "");
    let cookie = console.log_in(console.lead.secret());
    let warns = || console.home(&cookie).body.contains("Not every source could be counted in full");
    assert!(!warns());
    store.set(Fault::SkipsRecords);
    assert!(warns());
}

#[test]
fn a_store_that_panics_or_hangs_costs_only_its_parts_of_the_page() {
    for fault in [Fault::Panics, Fault::Hangs] {
        let (store, mut limits) = (FaultyStore::new(records()), Limits::default());
        // One read runs out of time, and the rest find the queue full.
        (limits.longest_call, limits.admitted_per_tool) = (Duration::from_secs(3), 1);
        let console = TestConsole::over(store.clone(), limits, "");
        let cookie = console.log_in(console.lead.secret());
        store.set(fault);
        let page = console.home(&cookie).body;
        store.set(Fault::None);
        for words in ["The sources cannot be reached", "could not be counted", "wks-1"] {
            assert!(page.contains(words), "{words}");
        }
        assert!(page.contains(">Deny</button>") && page.contains(" disabled>Approve"));
    }
}
