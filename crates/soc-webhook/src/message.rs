//! What is said, in each receiver's shape.

use std::time::Duration;

use serde_json::{Value, json};
use soc_core::record::Time;
use soc_core::response::ActionId;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Format {
    Slack,
    /// An Adaptive Card, for the Workflows trigger "When a Teams webhook request is received".
    Teams,
    Json,
}

/// All that leaves the server of a request. No field can hold a record's or a caller's text.
#[derive(Clone)]
pub(crate) struct Notice {
    pub(crate) id: ActionId,
    /// Such as `isolate`.
    pub(crate) action: &'static str,
    /// Goes on from "a request to".
    pub(crate) purpose: &'static str,
    pub(crate) expires: Time,
}

impl Notice {
    pub(crate) fn body(&self, format: Format, link: &str) -> Value {
        const LABEL: &str = "Review it in the console";
        let Self { id, action, purpose, expires } = self;
        let expires = expires.floor(Duration::from_secs(1));
        let text = format!(
            "soc-mcp: a request to {purpose} waits for a decision ({id}, expires {expires})."
        );
        match format {
            Format::Slack => {
                // A URL has no `<` or `>`, and these two also mean something in Slack's links.
                let link = link.replace('&', "&amp;").replace('|', "%7C");
                json!({"text": format!("{text} <{link}|{LABEL}>"), "unfurl_links": false})
            }
            Format::Teams => json!({
                "type": "message",
                "attachments": [{
                    "contentType": "application/vnd.microsoft.card.adaptive",
                    "contentUrl": null,
                    "content": {
                        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
                        "type": "AdaptiveCard",
                        "version": "1.2",
                        "body": [{"type": "TextBlock", "text": text, "wrap": true}],
                        "actions": [{"type": "Action.OpenUrl", "title": LABEL, "url": link}],
                    },
                }],
            }),
            Format::Json => json!({
                "event": "request_filed",
                "action": action,
                "action_id": id,
                "expires": expires,
                "url": link,
                "text": text,
            }),
        }
    }
}
