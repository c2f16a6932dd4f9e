//! How a call ended, for the client, the log and the audit trail.

use serde_json::{Value, json};

use crate::guard::{Code, Guard, Refusal};
use crate::port::{AuditEvent, Context};

/// The members of an answer whose keys are a record's own.
const OF_RECORD: [&str; 2] = ["fields", "highlights"];

/// A tool's answer. It matches the tool's output schema, and its JSON is at most 20,000 bytes.
/// A filled-in prompt comes in the same form.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    value: Value,
    text: String,
}

impl Answer {
    pub(super) fn new(value: Value) -> Self {
        Self { text: value.to_string(), value }
    }

    /// The answer.
    pub fn value(&self) -> &Value {
        &self.value
    }

    /// The same, as JSON text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Both forms.
    pub fn into_parts(self) -> (Value, String) {
        (self.value, self.text)
    }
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
            Reply::Answer(answer) => collect_ids(answer.value(), &mut event.result_ids),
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
        let line = json!({
            "ts": event.ts,
            "event": event.event,
            "tool": event.tool,
            "call_id": event.call_id,
            "target": target.map(|target| target.chars().take(32).collect::<String>()),
            "result_code": event.result_code,
            "duration_ms": event.duration_ms,
        });
        line.to_string()
    }
}

/// Reads the ids off the finished answer, so that the trail has exactly those that the model saw.
fn collect_ids(value: &Value, ids: &mut Vec<String>) {
    match value {
        Value::Array(items) => {
            for item in items {
                collect_ids(item, ids);
            }
        }
        Value::Object(members) => {
            let own =
                members.get("id").or_else(|| members.get("example_id")).and_then(Value::as_str);
            // A lookup that finds nothing repeats its key, which may be called `id`.
            // guard: result_ids_lookup
            let is_record = members.get("result_code").is_none_or(|code| code == "OK");
            if let Some(id) = own.filter(|id| is_record && !ids.iter().any(|seen| seen == id)) {
                ids.push(id.to_owned());
            }
            // A record's own field may be called `id` too.
            // guard: result_ids_fields
            for (_, member) in
                members.iter().filter(|(name, _)| !OF_RECORD.contains(&name.as_str()))
            {
                collect_ids(member, ids);
            }
        }
        _ => {}
    }
}
