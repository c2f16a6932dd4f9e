//! Headless Chromium, driven over WebDriver.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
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

    /// Saves what a window of this size shows.
    pub(super) fn screenshot(&self, path: &Path, (width, height): (u32, u32)) -> Result<()> {
        let size =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        let resize = json!({"cmd": "Emulation.setDeviceMetricsOverride", "params": size});
        self.post("goog/cdp/execute", resize)?;
        let picture = self.send("screenshot", None)?;
        Ok(std::fs::write(path, BASE64_STANDARD.decode(string(Some(&picture))?)?)?)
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
