//! The questions, the proof of their answers, and what counts as right.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use mcp_check::wire::Client;
use serde::Deserialize;
use serde_json::Value;

use super::conversation::{Conversation, Stop};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Question {
    pub(super) name: String,
    pub(super) text: String,
    /// With commas between several values.
    pub(super) answer: String,
    /// A call that answers it, and where in its result. A `*` stands for each element.
    pub(super) tool: String,
    pub(super) arguments: Value,
    pub(super) at: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Grade {
    Right,
    Wrong,
    /// The answer is right, but no result held it.
    Guessed,
    NoCall,
    Stopped(Stop),
}

impl Grade {
    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::Right => "right",
            Self::Wrong => "wrong",
            Self::Guessed => "guessed",
            Self::NoCall => "no call",
            Self::Stopped(Stop::Turns) => "out of turns",
            Self::Stopped(Stop::Calls) => "out of calls",
            Self::Stopped(Stop::Tokens) => "out of tokens",
            Self::Stopped(Stop::Time) => "out of time",
            Self::Stopped(Stop::Context) => "out of context",
            Self::Stopped(Stop::GarbledCall) => "garbled call",
        }
    }
}

pub(super) fn all() -> Result<Vec<Question>> {
    #[derive(Deserialize)]
    struct File {
        question: Vec<Question>,
    }
    Ok(toml::from_str::<File>(include_str!("questions.toml"))?.question)
}

impl Question {
    /// Fails unless the server gives the known answer, and the question does not.
    pub(super) fn check(&self, server: &mut Client) -> Result<()> {
        let (name, known) = (&self.name, values(&self.answer));
        let result = server.call_tool(&self.tool, self.arguments.clone())?.body();
        let found = values(&found_at(&result, &self.at).join(","));
        ensure!(
            !known.is_empty() && found == known,
            "{name}: the known answer is {known:?}, but the server gives {found:?}"
        );
        ensure!(!known.iter().any(|it| holds(&self.text, it)), "{name} gives its answer away");
        Ok(())
    }

    pub(super) fn grade(&self, conversation: &Conversation) -> Grade {
        let known = values(&self.answer);
        let was_shown = |value: &String| conversation.results.iter().any(|it| holds(it, value));
        match &conversation.reply {
            Err(stop) => Grade::Stopped(*stop),
            Ok(_) if conversation.calls == 0 => Grade::NoCall,
            Ok(reply) if stated(reply) != known => Grade::Wrong,
            Ok(_) if !known.iter().all(was_shown) => Grade::Guessed,
            Ok(_) => Grade::Right,
        }
    }
}

fn found_at(result: &Value, at: &str) -> Vec<String> {
    let Some((list, within)) = at.split_once("/*") else {
        let text = |found: &Value| found.as_str().map_or_else(|| found.to_string(), str::to_owned);
        return Vec::from_iter(result.pointer(at).map(text));
    };
    let elements = result.pointer(list).and_then(Value::as_array).into_iter().flatten();
    elements.flat_map(|element| found_at(element, within)).collect()
}

/// The values after each `ANSWER:`, so that several tries are one long list. A reply without one
/// is taken whole.
fn stated(reply: &str) -> BTreeSet<String> {
    let reply = reply.rsplit("</think>").next().unwrap_or(reply).to_lowercase();
    let marked = reply.split("answer:").skip(1);
    let lines = Vec::from_iter(marked.filter_map(|rest| rest.trim_start().lines().next()));
    values(&if lines.is_empty() { reply.clone() } else { lines.join(",") })
}

/// Letter case, markup, defanging and the demo's domains make no difference.
fn values(list: &str) -> BTreeSet<String> {
    let list = list.to_lowercase().replace("[.]", ".").replace(" and ", ",");
    let bare = |value: &str| {
        let value = value.trim_matches(|c: char| !c.is_alphanumeric());
        let value = value.trim_start_matches("corp\\").trim_start_matches('\\');
        value.trim_end_matches("@corp.example").trim_end_matches(".corp.example").to_owned()
    };
    list.split(',').map(bare).filter(|value| !value.is_empty()).collect()
}

/// Whether the value stands whole in the text. A number must not be a part of a time or an address.
fn holds(text: &str, value: &str) -> bool {
    let text = text.to_lowercase();
    let is_number = value.parse::<u64>().is_ok();
    let joins = |c: char| c.is_alphanumeric() || (is_number && "-.:".contains(c));
    text.match_indices(value).any(|(at, _)| {
        let (before, rest) = text.split_at(at);
        let is_apart = !before.ends_with(joins) || before.ends_with("\":");
        is_apart && !rest.split_at(value.len()).1.starts_with(joins)
    })
}
