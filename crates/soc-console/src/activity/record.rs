//! One record of the trail, for showing. Its text was escaped when it was written, unless someone
//! has edited the file, so none of it is trusted.

use maud::{Markup, html};
use serde_json::{Map, Value};
use soc_core::text::visible;

use crate::layout::{Tab, Tone, badge, moment};
use crate::link;

pub(super) struct Record(Map<String, Value>);

impl Record {
    pub(super) fn of(line: &[u8]) -> Self {
        let damaged = || [("event".into(), "unreadable_line".into())].into_iter().collect();
        Self(serde_json::from_slice(line).unwrap_or_else(|_| damaged()))
    }

    /// A field, unless it is null.
    pub(super) fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name).filter(|value| !value.is_null())
    }

    pub(super) fn text(&self, name: &str) -> Option<String> {
        self.get(name).map(text_of)
    }

    pub(super) fn shown(&self, name: &str) -> Option<Markup> {
        self.text(name).map(|text| html! { bdi { (text) } })
    }

    pub(super) fn link(&self) -> Markup {
        html! {
            @if let Some(number) = self.get("seq").and_then(Value::as_u64) {
                a href={ (Tab::Activity.path()) "/" (number) } { (number) }
            }
        }
    }

    pub(super) fn time(&self) -> Option<Markup> {
        Some(moment(self.get("ts")?.as_str()?.parse().ok()?))
    }

    /// The tool, and the event unless that is a plain call.
    pub(super) fn what(&self) -> Markup {
        html! {
            @if let Some(tool) = self.shown("tool") { code { (tool) } " " }
            @if let Some(event) = self.text("event").filter(|event| event != "tool_call") {
                span.muted { (event.replace('_', " ")) }
            }
        }
    }

    pub(super) fn outcome(&self) -> Markup {
        let code = self.text("result_code").unwrap_or_default();
        let tone = match code.as_str() {
            _ if self.get("authorized") == Some(&Value::Bool(false)) => Tone::Bad,
            _ if self.get("detail").is_some() => Tone::Warn,
            "OK" | "verified" => Tone::Good,
            "NOT_FOUND" | "dry_run" => Tone::Plain,
            _ => Tone::Warn,
        };
        badge(tone, &code)
    }

    /// The request that it filed, decided on or asked about.
    pub(super) fn request(&self) -> Option<Markup> {
        let id =
            text_of(self.get("action_id").or_else(|| self.get("arguments")?.get("action_id"))?);
        Some(id_link(&link::request(&id), &id))
    }

    /// A link for each id in the answer.
    pub(super) fn returned(&self) -> Vec<Markup> {
        let ids = self.get("result_ids").and_then(Value::as_array).into_iter().flatten();
        ids.map(text_of).map(|id| id_link(&link::record(&id), &id)).collect()
    }
}

fn id_link(address: &str, id: &str) -> Markup {
    html! { a href=(address) { code.id { bdi { (id) } } } }
}

/// A string as it is, and any other value as JSON, with nothing hidden.
pub(super) fn text_of(value: &Value) -> String {
    // guard: console_trail_text
    visible(&value.as_str().map_or_else(|| value.to_string(), str::to_owned))
}
