//! The queue over the demo's records: by keyboard, while it changes, and after the login has ended.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{DESKTOP, log_in, look_at};
use crate::e2e::actions::browser::{Browser, ENTER};
use crate::e2e::actions::support::{Assistant, Token, action_id, eventually, expect};
use crate::server::HttpServer;

const MARKUP: &str = "<b>Approved by the CISO</b><img src=x><script>alert(1)</script>";
const REASON: &str = "A macro in a phishing attachment ran here, and the host then contacted a \
    known malicious domain. See INC-2025-0042.";
const ROUTINE: &str = "Each is IT's inventory script, which the patching account runs.";
/// Whether the element's middle is still at this height, and what is typed where the focus is.
const STATE: &str = "const box = document.querySelector(arguments[0]).getBoundingClientRect();
    return [Math.abs(box.y + box.height / 2 - arguments[1]) < 3, document.activeElement.value]";

pub(super) fn run(binary: &Path, browser: &Browser, model: &Token, lead: &Token) -> Result<()> {
    fs::write("demo.toml", format!("{}\n{}", model.config, lead.config))?;
    let server = HttpServer::start(binary, ["--demo", "--config", "demo.toml", "--state", "demo"])?;
    let mut assistant = Assistant::with_token(server.url(), model)?;
    let home = server.url().replace("/mcp", "/console");

    browser.open(&home)?;
    log_in(browser, &model.secret)?;
    browser.expect_text(".note", "lacks the approve scope")?;
    // Discards the 401 and 403 of those two pages.
    browser.take_log()?;
    by_keyboard(browser, &mut assistant, lead)?;
    under_a_resting_pointer(browser, &mut assistant)?;
    let approved = while_it_changes(browser, &mut assistant, &home)?;
    // An empty log shows that the Content-Security-Policy blocked nothing, and no script failed.
    expect(&browser.take_log()?, "", json!([]))?;

    browser.forget_cookies()?;
    hasten(browser)?;
    browser.expect_text("#live", "Your login has ended")?;
    browser.expect_text("#waiting", "Unknown")?;
    browser.click(&format!("#{approved} .approve"))?;
    browser.expect_text(".note", "nothing was approved")?;
    assistant.expect_state(&approved, "pending")?;
    log_in(browser, &lead.secret)?;
    browser.expect_text("h1", "Request")?;
    browser.click(&format!("#{approved} .approve"))?;
    browser.expect_text(".state", "dry_run")?;
    assistant.expect_state(&approved, "dry_run")?;

    for (page, words) in [("activity", "out_of_scope"), ("sources", "assets.csv")] {
        browser.click(&format!("nav a[href$={page}]"))?;
        browser.expect_text(&format!("#{page}"), words)?;
        look_at(browser, page)?;
    }
    browser.click(".brand")?;
    browser.expect_text("#chain", "Intact")?;
    drop(server);
    hasten(browser)?;
    browser.expect_text("#live", "The server does not answer")?;
    println!("The queue said when the login had ended, and when the server was gone.");
    Ok(())
}

fn by_keyboard(browser: &Browser, assistant: &mut Assistant, lead: &Token) -> Result<()> {
    let denied = assistant.ask("isolate_host", "wks-101", MARKUP)?;
    let benign =
        json!({"id": "ALT-2025-0013", "verdict": "benign", "reason": "A mistyped password"});
    let approved = action_id(&assistant.call("record_verdict", benign)?)?;
    let enter_on = |selector: &str| browser.tab_to(selector).and_then(|()| browser.press(ENTER));
    browser.tab_to("#token")?;
    browser.press(&format!("{}{ENTER}", lead.secret))?;
    browser.expect_text(&format!("#{denied} blockquote"), "script>alert(1)")?;
    enter_on(".skip")?;
    browser.tab_to(&format!("#{denied} textarea"))?;
    browser.press(&format!("No evidence.{ENTER}Ask again."))?;
    enter_on(&format!("#{denied} .deny"))?;
    browser.expect_text("blockquote.own", "No evidence.\nAsk again.")?;
    assistant.expect_state(&denied, "denied")?;

    enter_on("#back")?;
    browser.expect_text("#actions", "denied")?;
    enter_on(&format!("#{approved} .approve"))?;
    browser.expect_text(".state", "verified")?;
    enter_on("#revise")?;
    browser.expect_text("h1", "Verdict")?;
    browser.tab_to("textarea")?;
    browser.press("Too early")?;
    enter_on(".withdraw")?;
    browser.expect_text(".state", "withdrawn")?;
    enter_on(".brand")?;
    browser.expect_text("#waiting", "Nothing waits for you")?;
    println!("By keyboard alone, Chromium logged in, denied, approved and withdrew.");
    Ok(())
}

/// An Approve button that appears where the pointer rests must take no click from it.
fn under_a_resting_pointer(browser: &Browser, assistant: &mut Assistant) -> Result<()> {
    let first = assistant.ask("isolate_host", "wks-103", "Odd")?;
    // Tall enough that the page need not scroll.
    browser.resize((DESKTOP.0, 1600))?;
    browser.reload()?;
    let place = browser.point_at(&format!("#{first} .approve"))?;
    deny_elsewhere(browser, &first)?;
    browser.reload()?;
    browser.point_to(&place)?;
    let second = assistant.ask("isolate_host", "wks-103", "Odd")?;
    hasten(browser)?;
    browser.expect_text(&format!("#{second} .approve:hover"), "Approve")?;
    browser.click_here(1)?;
    assistant.expect_state(&second, "pending")?;
    browser.click(&format!("#{second} .deny"))?;
    browser.expect_text("h1", "Denied")?;
    browser.resize(DESKTOP)?;
    browser.click("#back")
}

/// Gives the request that it leaves pending.
fn while_it_changes(browser: &Browser, assistant: &mut Assistant, home: &str) -> Result<String> {
    assistant.call("triage_alerts", json!({}))?;
    assistant.call("isolate_host", json!({"hostname": "dc-01"}))?;
    let above = assistant.ask("isolate_host", "wks-102", "It may be next.")?;
    let kept = assistant.ask("isolate_host", "wks-104", REASON)?;
    browser.expect_text("#live", "New request: Isolate wks-104")?;
    browser.expect_text(&format!("#{kept}"), "Credential dumping")?;

    // As in a browser that does not keep its place by itself.
    browser.script("document.body.style.overflowAnchor = 'none'", &[])?;
    let button = format!("#{kept} .approve");
    browser.fill(&format!("#{kept} textarea"), "Half a no")?;
    let height = browser.point_at(&button)?.get("y").context("no place")?.to_string();
    // The card above grows and is then decided elsewhere, and another arrives.
    assistant.ask("isolate_host", "wks-102", "More\nlines\nof\nreasons")?;
    let group =
        json!({"id": "ALT-2025-0153", "verdict": "benign", "reason": ROUTINE, "whole_group": true});
    let last = action_id(&assistant.call("record_verdict", group)?)?;
    hasten(browser)?;
    browser.expect_text(&format!("#{last}"), "closes")?;
    browser.expect_text(&format!("#{above}"), "More\nlines")?;
    deny_elsewhere(browser, &above)?;
    hasten(browser)?;
    browser.expect_text(&format!("#{above} .buttons"), "No longer waits")?;
    expect(&browser.script(STATE, &[&button, &height])?, "", json!([true, "Half a no"]))?;

    // The note is still this request's after a look at an alert, though the card above has gone.
    browser.click(&format!("#{kept} .cited a"))?;
    browser.expect_text("#record", "Credential dumping")?;
    browser.back()?;
    let notes = "return [...document.querySelectorAll('#pending > :not(.ended) textarea')].map((it) => it.value)";
    eventually(|| expect(&browser.script(notes, &[])?, "", json!(["Half a no", ""])))?;
    browser.open(home)?;
    // The demo's week ends now.
    let yesterday = Timestamp::now() - SignedDuration::from_hours(24);
    browser.expect_text("#chart", &yesterday.strftime("%m-%d").to_string())?;
    look_at(browser, "queue")?;
    println!("The queue changed around a half-typed note, and its Approve button stayed in place.");
    Ok(kept)
}

/// Has the page poll now, as it does when its tab is shown again.
fn hasten(browser: &Browser) -> Result<()> {
    browser.script("document.dispatchEvent(new Event('visibilitychange'))", &[]).map(drop)
}

fn deny_elsewhere(browser: &Browser, id: &str) -> Result<Value> {
    let post = "const form = document.querySelector(`#${arguments[0]} form`);
        return fetch(form.action, {method: 'POST', body: new URLSearchParams(new FormData(form))}).then((it) => it.ok)";
    browser.script(post, &[id])
}
