//! How a call ended, for the client, the log and the audit trail.

use std::sync::OnceLock;

use serde::Serialize;
use serde_json::Value;

use super::ids::Reading;
use crate::guard::{Code, Guard, Refusal};
use crate::port::{AuditEvent, Context};
use crate::record::Time;

/// A tool's answer. It matches the tool's output schema, and its JSON is at most 20,000 bytes.
/// A filled-in prompt comes in the same form.
#[derive(Clone, Debug)]
pub struct Answer {
    text: String,
    /// Most calls need only the text.
    value: OnceLock<Value>,
    /// Of the records in it.
    ids: Vec<String>,
}

impl PartialEq for Answer {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Answer {
    pub(super) fn new(text: String) -> Result<Self, Refusal> {
        let reading = Reading::of(&text).map_err(|_| Guard::Fault)?;
        // Clients differ in which of two equal keys they keep.
        // guard: answer_keys_once
        if reading.repeats_a_key {
            return Self::new(parse(&text).to_string());
        }
        Ok(Self { ids: reading.into_ids(), text, value: OnceLock::new() })
    }

    /// The answer.
    pub fn value(&self) -> &Value {
        self.value.get_or_init(|| parse(&self.text))
    }

    /// The same, as JSON text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Both forms.
    pub fn into_parts(self) -> (Value, String) {
        (self.value.into_inner().unwrap_or_else(|| parse(&self.text)), self.text)
    }
}

/// It cannot fail: [`Answer::new`] has read the same text.
fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_default()
}

/// What to tell the client.
#[derive(Clone, Debug, PartialEq)]
pub enum Reply {
    /// The tool answered.
    Answer(Answer),
    /// The call was refused.
    Refusal(Refusal),
    /// There is no such tool. MCP reports this as the JSON-RPC error -32602.
    UnknownTool,
}

/// A finished call.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    reply: Reply,
    event: AuditEvent,
}

impl Outcome {
    pub(super) fn new(
        mut event: AuditEvent,
        tool: Option<&str>,
        reply: Reply,
        cx: &Context,
    ) -> Self {
        event.tool = tool.map(str::to_owned);
        event.duration_ms = u64::try_from(cx.elapsed().as_millis()).unwrap_or(u64::MAX);
        event.result_ids.clear();
        match &reply {
            Reply::Answer(answer) => event.result_ids.clone_from(&answer.ids),
            Reply::Refusal(refusal) => {
                let code = refusal.guard().code();
                event.result_code = code.as_str();
                event.authorized &= !code.turns_down();
                if code == Code::InvalidInput {
                    event.target = None;
                }
            }
            Reply::UnknownTool => (event.result_code, event.authorized) = ("unknown_tool", false),
        }
        // guard: refused_arguments_unrecorded
        if !event.authorized {
            event.arguments = None;
        }
        Self { reply, event }
    }

    /// The outcome for the worker of a call that was ended from outside.
    pub(super) fn late(cx: &Context) -> Self {
        let event = AuditEvent::new("tool_call", cx.now());
        Self::new(event, None, Reply::Refusal(Guard::TimeLimit.into()), cx)
    }

    /// What to tell the client.
    pub fn reply(&self) -> &Reply {
        &self.reply
    }

    /// The same, by value.
    pub fn into_reply(self) -> Reply {
        self.reply
    }

    /// What the audit trail was told.
    pub fn event(&self) -> &AuditEvent {
        &self.event
    }

    /// The call's line for the operator's log, as JSON without a line break.
    pub fn log_line(&self) -> String {
        let event = &self.event;
        let failed = matches!(&self.reply, Reply::Refusal(no) if !no.guard().code().turns_down());
        let target = event.target.as_ref().filter(|_| !failed);
        let line = LogLine {
            ts: event.ts,
            event: event.event,
            tool: event.tool.as_deref(),
            call_id: event.call_id.as_deref(),
            target: target.map(|target| target.chars().take(32).collect()),
            result_code: event.result_code,
            duration_ms: event.duration_ms,
        };
        serde_json::to_string(&line).unwrap_or_default()
    }
}

#[derive(Serialize)]
struct LogLine<'e> {
    ts: Time,
    event: &'e str,
    tool: Option<&'e str>,
    call_id: Option<&'e str>,
    target: Option<String>,
    result_code: &'e str,
    duration_ms: u64,
}
