//! What all of the console's pages share: the login, the navigation, and how text is shown.

use std::sync::Arc;

use mcp_handler::Limits;
use serde_json::json;
use soc_core::MemoryStore;
use soc_core::record::Alert;

use crate::test_console::{TestConsole, assert_shows};

#[test]
fn a_login_leads_to_the_page_asked_for_and_never_out_of_the_console() {
    let console = TestConsole::open("");
    let asked = console.server.request("GET", "/console/activity?tool=x").send();
    assert!(asked.body.contains("name=\"next\" value=\"/console/activity?tool=x\""));
    let retry = console.post("login", "token=wrong&next=/console/sources").send();
    assert!(retry.body.contains("name=\"next\" value=\"/console/sources\""));

    for (next, landing) in [
        ("/console/activity%3Ftool%3Dx", "/console/activity?tool=x"),
        ("/console/a%0D%0Ab%20é", "/console/ab%20%C3%A9"),
        ("https://elsewhere.example/console/sources", "/console/sources"),
        ("//elsewhere.example", "/console"),
        ("/%5Celsewhere.example", "/console"),
        ("/console/..//elsewhere.example", "/console"),
        ("/console/%252e%252e/mcp", "/console"),
        ("/consoles", "/console"),
        ("javascript:alert(1)", "/console"),
    ] {
        let token = console.lead.secret();
        let login = console.post("login", &format!("token={token}&next={next}")).send();
        for reply in
            [login, console.get(&format!("/console/login?next={}", next.replace('é', "%C3%A9")))]
        {
            assert_eq!((reply.status, reply.header("location")), (303, Some(landing)), "{next}");
        }
    }
}

#[test]
fn a_link_from_another_site_takes_one_step_that_brings_the_cookie() {
    let console = TestConsole::open("");
    let get = |path| console.server.request("GET", path).header("Sec-Fetch-Site", "cross-site");
    let onward = "/console/login?next=%2Fconsole%2Fsources";
    let arrival = get("/console/sources").send();
    assert_eq!(arrival.header("refresh"), Some(format!("0; url={onward}").as_str()));

    let cookie = console.log_in(console.lead.secret());
    let known = get(onward).header("Cookie", &cookie).send();
    assert_eq!(known.header("location"), Some("/console/sources"));
    let stranger = get(onward).send();
    assert_eq!((stranger.status, stranger.header("refresh")), (401, None));
    assert!(stranger.body.contains("name=\"next\" value=\"/console/sources\""));
}

#[test]
fn a_form_after_the_login_has_ended_says_that_nothing_was_approved() {
    let console = TestConsole::open("");
    let cookie = console.log_in(console.lead.secret());
    let form = console.form(&cookie);
    console.post("logout", &form).header("Cookie", &cookie).send();
    let from = format!("http://{}/console/isolated", console.server.address);
    for (action, form, back) in [
        ("approve", format!("{form}&note=Ann+agrees"), format!("requests/{}", console.first)),
        ("isolated", "reason=Ann+agrees".into(), "isolated".into()),
    ] {
        let late =
            console.post(action, &form).header("Cookie", &cookie).header("Referer", &from).send();
        let back = format!("name=\"next\" value=\"/console/{back}\"");
        assert_shows(&late.body, &["nothing was approved", "Ann agrees", &back]);
        assert_eq!((late.status, console.acted()), (401, 0));
    }
}

#[test]
fn each_page_marks_itself_in_the_navigation_and_needs_a_login() {
    let console = TestConsole::open("");
    for tab in ["", "/isolated", "/verdicts", "/history", "/activity", "/sources"] {
        let path = &format!("/console{tab}");
        let page = console.get(path).body;
        assert!(page.contains(&format!("href=\"{path}\" aria-current=\"page\"")), "{path}");
        assert!(page.contains("href=\"#main\"") && page.contains("<main id=\"main\""));
        assert_eq!(console.server.request("GET", path).status(), 401);
    }
}

#[test]
fn line_breaks_show_as_such_and_long_ids_stay_apart() {
    let ids = ['a', 'b'].map(|end| format!("{}{end}", "7".repeat(254)));
    let alerts = ids.iter().enumerate().map(|(index, id)| {
        let mut alert = Alert::new(id);
        (alert.host, alert.title) = (Some("wks-2".into()), Some(format!("Rule {index}").into()));
        alert
    });
    let alerts: Vec<_> = alerts.map(Into::into).chain(crate::test_console::records()).collect();
    let console = TestConsole::over(Arc::new(MemoryStore::new(alerts)), Limits::default(), "");
    let arguments = json!({"hostname": "wks-2", "reason": "one\r\ntwo\n\n\n\nthree"});
    let call = json!({"name": "isolate_host", "arguments": arguments});
    console.server.rpc("tools/call", call).bearer(console.asker.secret()).send();

    let page = console.get("/console").body.replace("<bdi>", "").replace("</bdi>", "");
    assert!(page.contains("one<br>two<br><br>three"));
    assert!(page.contains(&ids[0]) && page.contains(&ids[1]));
}
