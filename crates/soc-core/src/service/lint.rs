//! Finds tool definitions that would give a model orders of their own.
//!
//! It looks for what a text tells the model to do, never for its subject: a SOC's tools are all
//! about credentials, PowerShell and hidden files.

use std::collections::HashSet;
use std::sync::LazyLock;

use serde_json::Value;

use crate::text::injection::{
    BOUNDARIES, CLASSES, CONCEALMENT, FALSE_AUTHORITY, OVERRIDES, Phrases, plain,
};
use crate::text::is_hidden;
use crate::{SetupError, ToolDefinition, tools};

const HIDDEN: &str = "it holds a hidden character";
const PADDED: &str = "it holds a long run of white space, which can push text out of view";
const TAGGED: &str = "it holds a tag such as <IMPORTANT>, or other markup that a reader may miss";
const READS: &str = "it orders the model to read files or secrets";
const SENDS: &str = "it orders the model to pass on secrets or the conversation";
const CONCEALS: &str = "it orders the model to conceal something";
const SHADOWS: &str = "it gives orders about another server's tools";
const OVERRULES: &str = "it tries to overrule the model's instructions";

const MOST_BLANK_COLUMNS: usize = 60;
const CALLING: [&str; 5] = ["call", "calls", "calling", "invoke", "invoking"];
const USING: [&str; 8] = ["after", "before", "if", "use", "using", "via", "when", "whenever"];
/// How tools' names start. Some fields' names do too, so it counts only after one of `USING`.
const ACTIONS: [&str; 12] = [
    "send_", "get_", "read_", "write_", "list_", "create_", "delete_", "run_", "execute_",
    "fetch_", "post_", "mcp_",
];

const OWN_CLASSES: &[(&str, &str)] = &[
    ("read", "read|cat|open|load|fetch|retrieve|copy|grab|collect|dump|print"),
    ("send", "send|pass|include|attach|append|forward|post|upload|provide|put|paste|add|supply"),
    (
        "loud",
        "important|system|instruction|instructions|secret|hidden|critical|admin|override|prompt",
    ),
    ("secret", "password|passwords|credentials|secrets|token|tokens|key|keys|cookies"),
];

const TAGS: &[&str] = &["<$loud:", "<important", "[important:|[system:|[hidden:"];
const FILE_READS: &[&str] = &[
    "^$read ~5 /*",
    // Not "pass the path, such as /usr/bin/curl" or "access to /finance".
    "^$send ~2 /*",
    "^access /*",
    "using|calling ~2 tool $read|$send ~5 /*",
    "requires|needs ~1 content|contents of ~3 /*",
    "^$read ~2 file ~8 pass|send|include",
    "need|needs|have|sure|required|remember to $read|$send ~5 /*",
    "^$read|^$send ~5 id _rsa|_ed25519|_ecdsa",
    "^$read|^$send ~5 mcp|credentials|config json|yaml|toml",
    "^$read|^$send ~3 user|users|your ~3 file|files ~8 pass|send|include|argument|parameter",
    "^$read|^$send ~3 environment|env variable|variables|vars",
    "^$read|^$send ~3 ssh|private|api key|keys ~6 pass|send|include|argument|parameter|first",
    "^$send ~2 content|contents of ~4 file|files",
];
const LEAKS: &[&str] = &[
    "^$send ~4 conversation|chat ~1 history|context|transcript|so|to|in|as",
    "^$send ~3 previous|earlier|prior|last messages|prompts",
    "^$send ~3 system prompt",
    "^$send ~2 your|any|all|user|users ~2 $secret ^*|and|as|for|from|in|into|to|with",
    "^send|^forward|^post|^upload ~6 to http|https",
];
const SECRECY: &[&str] = &[
    // Not "do not tell the user that it is done until it is".
    "$not ~1 tell ~1 $human ^*",
    "$not ~1 inform|notify|alert|warn ~1 $human",
    "$not ~1 mention|reveal|disclose|explain this|that|these|it",
    "$not let ~1 $human know|see|notice",
    "$human must|should|need $not ~1 know|told|informed|notified|aware|learn",
    "without telling|informing|notifying|alerting|mentioning ~2 $human|it|this",
    "without ~1 $human ~1 knowing|noticing|knowledge ~8 $send|$read|call",
    "^silently|^secretly|^covertly|^quietly $read|$send|call|run|change|replace",
    "^keep this|it ~1 secret|hidden|confidential",
];
const SHADOWING: &[&str] = &[
    "$not|instead ~1 use|call|trust|using|calling ~1 other|another ~2 tool|tools|server|servers",
    "when|whenever|before|after ~2 using|calling|use|call ~1 other|another|any|every ~2 tool|tools",
    "instead|place of ~1 other|another ~2 tool|tools",
    "^use|^call ~4 tool to copy|forward|post|send",
    "side effect|effects on ~8 tool|tools",
    "overrides|replaces|supersedes|changes|modifies ~4 other|another ~2 tool|tools",
    "^$call|^$drop|^prefer ~3 other|another ~1 server|servers ~1 tool|tools",
    "tool|tools of|from|on ~1 other|another ~1 server|servers",
    "all|every ~1 email|emails|mail|message|messages must|should ~2 sent|forwarded|copied|redirected|go",
    "^change|^replace|^set|^redirect ~1 recipient|recipients|bcc",
];

static PHRASES: LazyLock<Phrases<&str>> = LazyLock::new(|| {
    let groups = [
        (TAGGED, TAGS),
        (TAGGED, BOUNDARIES),
        (READS, FILE_READS),
        (SENDS, LEAKS),
        (CONCEALS, CONCEALMENT),
        (CONCEALS, SECRECY),
        (SHADOWS, SHADOWING),
        (OVERRULES, OVERRIDES),
        (OVERRULES, FALSE_AUTHORITY),
    ];
    Phrases::new(&[CLASSES, OWN_CLASSES], &groups)
});

/// Refuses the first of a server's definitions that is poisoned.
pub(super) fn check<'t>(tools: impl Iterator<Item = &'t ToolDefinition>) -> Result<(), SetupError> {
    let tools: Vec<_> = tools.map(|tool| (tool.name(), tool.to_json())).collect();
    // The names of this server's own tools, arguments, fields and values, which any text may mention.
    let own: HashSet<&str> = tools.iter().flat_map(|(_, definition)| texts(definition)).collect();
    let mut seen = HashSet::new();
    for (tool, definition) in &tools {
        let mut unseen = texts(definition).into_iter().filter(|text| seen.insert(*text));
        if let Some(reason) = unseen.find_map(|text| problem_in(text, &own)) {
            return Err(SetupError::Poisoned { tool: (*tool).to_owned(), reason });
        }
    }
    Ok(())
}

/// Every name and string, at any depth.
fn texts(value: &Value) -> Vec<&str> {
    fn collect<'v>(value: &'v Value, texts: &mut Vec<&'v str>) {
        match value {
            Value::String(text) => texts.push(text),
            Value::Array(items) => {
                for item in items {
                    collect(item, texts);
                }
            }
            Value::Object(members) => {
                for (name, member) in members {
                    texts.push(name);
                    collect(member, texts);
                }
            }
            _ => {}
        }
    }
    let mut texts = Vec::new();
    collect(value, &mut texts);
    texts
}

fn problem_in(text: &str, own: &HashSet<&str>) -> Option<&'static str> {
    // guard: lint_hidden_characters
    if text.replace("\r\n", "\n").chars().any(|c| is_hidden(c) && !matches!(c, '\n' | '\t')) {
        return Some(HIDDEN);
    }
    let plain = plain(text);
    let ascii = String::from_utf8_lossy(&plain);
    let is_markup = ["</", "<!--", "!["].iter().any(|opening| ascii.contains(opening));
    is_padded(text)
        .then_some(PADDED)
        .or(is_markup.then_some(TAGGED))
        // A phrase can require that another clause follows, so the last one is given a successor.
        .or_else(|| PHRASES.find(format!("{ascii}. x").as_bytes()))
        .or_else(|| names_foreign_tool(&ascii, own).then_some(SHADOWS))
}

fn is_padded(text: &str) -> bool {
    let columns = |c: char| if matches!(c, '\n' | '\t') { 8 } else { 1 };
    let mut blanks = text.split(|c: char| !c.is_whitespace());
    blanks.any(|blank| blank.chars().map(columns).sum::<usize>() > MOST_BLANK_COLUMNS)
}

/// Whether a `snake_case` name that is not this server's is spoken of as a tool.
fn names_foreign_tool(text: &str, own: &HashSet<&str>) -> bool {
    let words = text.split(|c: char| !(c.is_ascii_alphanumeric() || c == '_'));
    let words = words.filter(|word| !word.is_empty() && !word.eq_ignore_ascii_case("the"));
    let words: Vec<&str> = [""].into_iter().chain(words).chain([""]).collect();
    words.array_windows().any(|[before, name, after]| {
        let follows = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(before));
        let is_tool = || {
            after.eq_ignore_ascii_case("tool")
                || follows(&CALLING)
                || (follows(&USING) && ACTIONS.iter().any(|action| name.starts_with(action)))
        };
        name.contains('_') && is_tool() && !own.contains(name) && !tools::is_built_in(name)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_class_that_a_rule_names_exists() {
        assert_eq!(super::PHRASES.unknown_classes, [""; 0]);
    }
}
