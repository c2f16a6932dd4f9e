//! A person's way through the console, in Chromium. Screenshots go to `target/console`.

mod gateway;
mod queue;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::json;

use super::browser::Browser;
use super::support::{Token, expect};
use crate::project::target_dir;

const DESKTOP: (u32, u32) = (1280, 800);
const PHONE: (u32, u32) = (390, 800);
/// Gives the elements that reach past the window's sides, or that must be scrolled sideways.
const OFF_SCREEN: &str = "return [...document.querySelectorAll('body *')].filter((it) => {
    if (!it.checkVisibility() || it.closest('thead, .unseen')) return false;
    const box = it.getBoundingClientRect();
    const scrolls = getComputedStyle(it).overflowX === 'auto' && it.scrollWidth > it.clientWidth;
    return box.left < 0 || box.right > innerWidth + 0.5 || scrolls;
}).map((it) => it.outerHTML.slice(0, 120)).slice(0, 3)";

pub(super) fn run(binary: &Path) -> Result<()> {
    let folder = tempfile::tempdir()?;
    fs::create_dir_all(target_dir().join("console"))?;
    std::env::set_current_dir(folder.path())?;
    let model = Token::new(binary, "assistant", "read,scan,respond")?;
    let lead = Token::new(binary, "duty-lead", "approve")?;
    let browser = Browser::start(folder.path())?;
    browser.resize(DESKTOP)?;
    queue::run(binary, &browser, &model, &lead)?;
    gateway::run(binary, &browser, &model, &lead)
}

/// Requires that the page fits a phone and a desktop, and saves a picture of it on the desktop.
fn look_at(browser: &Browser, name: &str) -> Result<()> {
    for size in [PHONE, DESKTOP] {
        browser.resize(size)?;
        let off_screen = browser.script(OFF_SCREEN, &[])?;
        expect(&off_screen, "", json!([]))
            .with_context(|| format!("{name} does not fit {size:?}"))?;
    }
    picture(browser, name)
}

fn picture(browser: &Browser, name: &str) -> Result<()> {
    browser.screenshot(&target_dir().join(format!("console/{name}.png")))
}

fn log_in(browser: &Browser, token: &str) -> Result<()> {
    browser.expect_text("h1", "Log in")?;
    browser.fill("#token", token)?;
    browser.click("button.primary")
}
