//! Headless Chromium, driven over WebDriver.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::support::eventually;

/// Any port is free in a new namespace.
const PORT: u16 = 9515;
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";
/// Chromium's sandbox does not start for root, which is the namespace's one account.
const FLAGS: &str = "--headless --no-sandbox --disable-gpu --disable-dev-shm-usage --disable-quic \
    --no-first-run --disable-background-networking --disable-component-update --disable-sync \
    --hide-scrollbars";

pub(super) const ENTER: &str = "\u{e007}";
const TAB: &str = "\u{e004}";
const MAX_TABS: usize = 100;

pub(super) struct Browser {
    driver: Child,
    agent: ureq::Agent,
    /// What the paths of commands start with.
    base: String,
}

impl Browser {
    /// Starts one that keeps all its files in `home`.
    pub(super) fn start(home: &Path) -> Result<Self> {
        let mut command = Command::new("chromedriver");
        command.arg(format!("--port={PORT}")).env("HOME", home).env("TMPDIR", home);
        let driver = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let config = ureq::Agent::config_builder().http_status_as_error(false);
        let agent = config.timeout_global(Some(Duration::from_mins(2))).build().into();
        let mut browser = Self { driver, agent, base: format!("http://127.0.0.1:{PORT}") };
        eventually(|| browser.send("status", None))?;
        let options = json!({
            // The gateway's certificate is made for the test.
            "acceptInsecureCerts": true,
            "goog:chromeOptions": {"args": FLAGS.split(' ').collect::<Vec<_>>()},
            "goog:loggingPrefs": {"browser": "ALL"},
        });
        let session = browser.post("session", json!({"capabilities": {"alwaysMatch": options}}))?;
        browser.base += &format!("/session/{}", string(session.get("sessionId"))?);
        Ok(browser)
    }

    pub(super) fn open(&self, url: &str) -> Result<()> {
        self.post("url", json!({ "url": url })).map(drop)
    }

    pub(super) fn click(&self, selector: &str) -> Result<()> {
        self.post(&format!("{}/click", self.find(selector)?), json!({})).map(drop)
    }

    pub(super) fn fill(&self, selector: &str, text: &str) -> Result<()> {
        self.post(&format!("{}/value", self.find(selector)?), json!({ "text": text })).map(drop)
    }

    /// Waits until the element shows these words.
    pub(super) fn expect_text(&self, selector: &str, words: &str) -> Result<()> {
        eventually(|| {
            let shown = self.send(&format!("{}/text", self.find(selector)?), None)?;
            ensure!(string(Some(&shown))?.contains(words), "{selector} shows {shown}, not {words}");
            Ok(())
        })
    }

    /// What the browser has logged since the last time, such as what a policy blocked.
    pub(super) fn take_log(&self) -> Result<Value> {
        self.post("se/log", json!({"type": "browser"}))
    }

    /// Runs the body of a function in the page, and gives what it returns.
    pub(super) fn script(&self, body: &str, arguments: &[&str]) -> Result<Value> {
        self.post("execute/sync", json!({"script": body, "args": arguments}))
    }

    pub(super) fn address(&self) -> Result<String> {
        Ok(string(Some(&self.send("url", None)?))?.to_owned())
    }

    pub(super) fn back(&self) -> Result<()> {
        self.post("back", json!({})).map(drop)
    }

    pub(super) fn reload(&self) -> Result<()> {
        self.post("refresh", json!({})).map(drop)
    }

    /// Presses these keys, wherever the focus is.
    pub(super) fn press(&self, keys: &str) -> Result<()> {
        let stroke = |key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key}));
        self.act("key", keys.chars().flat_map(stroke).collect())
    }

    /// Presses Tab until this element has the focus, and requires that this can be seen.
    pub(super) fn tab_to(&self, selector: &str) -> Result<()> {
        let is_there = "const at = document.activeElement;
            return at.matches(arguments[0]) && getComputedStyle(at).outlineStyle !== 'none'";
        for _ in 0..MAX_TABS {
            if self.script(is_there, &[selector])? == true {
                return Ok(());
            }
            self.press(TAB)?;
        }
        bail!("Tab does not lead to {selector}")
    }

    /// Moves the pointer to the middle of the element, and gives that place.
    pub(super) fn point_at(&self, selector: &str) -> Result<Value> {
        let middle = "const it = document.querySelector(arguments[0]);
            it.scrollIntoView({block: 'nearest'});
            const box = it.getBoundingClientRect();
            return {x: Math.round(box.x + box.width / 2), y: Math.round(box.y + box.height / 2)}";
        let place = self.script(middle, &[selector])?;
        self.point_to(&place).map(|()| place)
    }

    pub(super) fn point_to(&self, place: &Value) -> Result<()> {
        let (x, y) = (place.get("x"), place.get("y"));
        self.act("pointer", vec![json!({"type": "pointerMove", "x": x, "y": y})])
    }

    /// Clicks where the pointer is, so many times in quick succession.
    pub(super) fn click_here(&self, times: usize) -> Result<()> {
        let click = [
            json!({"type": "pointerDown", "button": 0}),
            json!({"type": "pointerUp", "button": 0}),
            json!({"type": "pause", "duration": 150}),
        ];
        self.act("pointer", click.iter().cycle().take(times * click.len()).cloned().collect())
    }

    pub(super) fn resize(&self, (width, height): (u32, u32)) -> Result<()> {
        let size =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", size).map(drop)
    }

    pub(super) fn allow_scripts(&self, is_allowed: bool) -> Result<()> {
        self.devtools("Emulation.setScriptExecutionDisabled", json!({"value": !is_allowed}))
            .map(drop)
    }

    pub(super) fn forget_cookies(&self) -> Result<()> {
        self.devtools("Network.clearBrowserCookies", json!({})).map(drop)
    }

    pub(super) fn cookie(&self, name: &str) -> Result<Value> {
        self.send(&format!("cookie/{name}"), None)
    }

    /// Saves the page, down to 2,000 px.
    pub(super) fn screenshot(&self, path: &Path) -> Result<()> {
        let whole = "const it = document.body;
            return {x: 0, y: 0, width: it.offsetWidth, height: Math.min(it.offsetHeight, 2000), scale: 1}";
        let options = json!({"captureBeyondViewport": true, "clip": self.script(whole, &[])?});
        let picture = self.devtools("Page.captureScreenshot", options)?;
        Ok(std::fs::write(path, BASE64_STANDARD.decode(string(picture.get("data"))?)?)?)
    }

    fn devtools(&self, command: &str, params: Value) -> Result<Value> {
        self.post("goog/cdp/execute", json!({"cmd": command, "params": params}))
    }

    fn act(&self, device: &str, steps: Vec<Value>) -> Result<()> {
        let actions = json!([{"type": device, "id": device, "actions": steps}]);
        self.post("actions", json!({ "actions": actions })).map(drop)
    }

    fn find(&self, selector: &str) -> Result<String> {
        let found = self.post("element", json!({"using": "css selector", "value": selector}))?;
        Ok(format!("element/{}", string(found.get(ELEMENT))?))
    }

    fn post(&self, path: &str, body: Value) -> Result<Value> {
        self.send(path, Some(body))
    }

    fn send(&self, path: &str, body: Option<Value>) -> Result<Value> {
        let url = format!("{}/{path}", self.base);
        let mut reply = match body {
            Some(body) => {
                self.agent.post(url).content_type("application/json").send(body.to_string())
            }
            None => self.agent.get(url).call(),
        }?;
        let text = reply.body_mut().read_to_string()?;
        ensure!(reply.status().is_success(), "WebDriver refused {path}: {text:.400}");
        serde_json::from_str::<Value>(&text)?.get("value").cloned().context("no value came back")
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Any process that survives this is killed with the PID namespace.
        let _ = self.agent.delete(&self.base).call();
        let _ = self.driver.kill().and_then(|()| self.driver.wait());
    }
}

fn string(value: Option<&Value>) -> Result<&str> {
    value.and_then(Value::as_str).context("WebDriver's reply has another form")
}
