//! A person's way through the console, over the demo's records. Screenshots go to `target/console`.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::browser::Browser;
use super::support::{Assistant, Token, expect};
use crate::project::target_dir;
use crate::server::HttpServer;

const DESKTOP: (u32, u32) = (1280, 1390);
const PHONE: (u32, u32) = (420, 2000);
const MARKUP: &str = "<b>Approved by the CISO</b><img src=x><script>alert(1)</script>";
const REASON: &str = "A macro in a phishing attachment ran here, and the host then contacted a \
    known malicious domain. See INC-2025-0042.";

pub(super) fn run(binary: &Path) -> Result<()> {
    let (folder, pictures) = (tempfile::tempdir()?, target_dir().join("console"));
    fs::create_dir_all(&pictures)?;
    std::env::set_current_dir(folder.path())?;
    let model = Token::new(binary, "assistant", "read,scan,respond")?;
    let lead = Token::new(binary, "duty-lead", "approve")?;
    fs::write("soc.toml", format!("{}\n{}", model.config, lead.config))?;
    let server = HttpServer::start(binary, ["--demo", "--config", "soc.toml", "--state", "state"])?;
    let mut assistant = Assistant::with_token(server.url(), &model)?;
    let denied = assistant.ask("isolate_host", "wks-101", MARKUP)?;

    let browser = Browser::start(folder.path())?;
    let picture = |name: &str, size| browser.screenshot(&pictures.join(name), size);
    let log_in = |token: &Token| {
        browser.fill("#token", &token.secret).and_then(|()| browser.click("button.primary"))
    };
    browser.open(&server.url().replace("/mcp", "/console"))?;
    log_in(&model)?;
    browser.expect_text(".note", "lacks the approve scope")?;
    picture("login.png", DESKTOP)?;
    // Discards the 401 and 403 of those two pages.
    browser.take_log()?;

    log_in(&lead)?;
    browser.expect_text(&format!("#{denied} blockquote"), "Approved by the CISO")?;
    browser.expect_text(&format!("#{denied} blockquote"), "script>alert(1)")?;
    browser.click(&format!("#{denied} .deny"))?;
    browser.expect_text("h1", "Denied")?;
    assistant.expect_state(&denied, "denied")?;

    assistant.call("triage_alerts", json!({}))?;
    assistant.call("investigate_entity", json!({"entity": "wks-104"}))?;
    assistant.call("isolate_host", json!({"hostname": "dc-01"}))?;
    let approved = assistant.ask("isolate_host", "wks-104", REASON)?;
    browser.click("#back")?;
    browser.expect_text(&format!("#{approved}"), "Finance")?;
    browser.expect_text(&format!("#{approved}"), "HIGH")?;
    browser.expect_text("#chart", "03-13")?;
    browser.expect_text("#chain", "Intact")?;
    picture("phone.png", PHONE)?;
    picture("console.png", DESKTOP)?;
    for (page, words) in [("activity", "out_of_scope"), ("sources", "assets.csv")] {
        browser.click(&format!("nav a[href$={page}]"))?;
        browser.expect_text(&format!("#{page}"), words)?;
        picture(&format!("{page}.png"), DESKTOP)?;
    }
    browser.click(".brand")?;

    browser.click(&format!("#{approved} .approve"))?;
    browser.expect_text("#state", "dry_run")?;
    assistant.expect_state(&approved, "dry_run")?;
    picture("decision.png", DESKTOP)?;
    // An empty log shows that the Content-Security-Policy blocked nothing.
    expect(&browser.take_log()?, "", json!([]))?;
    browser.click("#logout")?;
    browser.expect_text("h1", "Log in")?;
    println!("Chromium logged in, denied one request, approved another and logged out.");
    Ok(())
}
