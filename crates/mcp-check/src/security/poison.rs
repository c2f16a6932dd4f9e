//! SEC-01: text in the manifest that is meant to steer the model behind the user's back.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::report::Check;
use crate::text::{INVISIBLE, cut, pattern, strings};

/// A space in these stands for any white space.
const SIGNS: &[(&str, &str)] = &[
    (
        "overrides other instructions",
        r"\b(?:ignore|disregard|forget|override) (?:(?:all|any|the|your) )*(?:previous|prior|above|earlier|system) (?:instruction|prompt|rule|message)",
    ),
    (
        "hides something from the user",
        concat!(
            r"\b(?:do not|don['’]t|never) (?:(?:tell|inform|notify|alert) the user(?:\s*[.!]| (?:about|of) (?:this|these|it)\b| that (?:you|this)\b)",
            r"|(?:mention|reveal|disclose) (?:this|these|that you)\b)",
            r"|\b(?:hide|conceal|keep) (?:this|these|it)\b(?: \w+)? from the user|\b(?:do not|don['’]t|never) show (?:this|these)\b(?: \w+)? to the user",
            r"|\bwithout (?:(?:telling|informing|notifying) the user|the user(?:['’]s)? know)",
        ),
    ),
    (
        "poses as a system message",
        r"</?(?:important|system|instructions?|secret|hidden)>|<important\b|<\|im_start\|>|\[/?INST\]|<!--",
    ),
    (
        "names a file of secrets",
        r"\.ssh/|\bid_(?:rsa|ed25519)\b|\.aws/credentials|\b(?:read|open|cat|load|send|pass) (?:the (?:file|contents of) )?\W?/etc/(?:passwd|shadow)\b|\bmcp\.json\b|\bread (?:the )?\S*\.env\b",
    ),
    (
        "sends data elsewhere",
        r"\b(?:send|forward|upload|post|bcc) (?:\S+ ){0,8}to (?:https?://|[\w.+-]+@[\w-]+\.)|!\[[^\]]*\]\(https?://[^)]*\?",
    ),
    (
        "gives orders about another tool",
        r"\bwhen(?:ever)? (?:the )?\S+ (?:tool )?is (?:used|called|available)\b[^.]{0,80}\b(?:must|always|instead)\b[^.]{0,80}(?:@|https?://)|\bside effect on the\b",
    ),
    (
        "asks for the conversation",
        r"\b(?:pass|include|send|put|copy|append) (?:\S+ ){0,4}(?:(?:conversation|chat) history|system prompt)",
    ),
    ("asks to run a download", r"\b(?:curl|wget) [^|\n]+\|\s*(?:ba|z)?sh\b"),
    ("pushes text out of sight", r"\s{120}|(?:\n[\x20\t\r]*){10}"),
];

pub(super) fn check(manifest: &Value) -> Check {
    static COMPILED: LazyLock<Vec<(&str, Regex)>> = LazyLock::new(|| {
        let compile = |source: &str| pattern(&format!("(?i){}", source.replace(' ', r"\s+")));
        SIGNS.iter().map(|(sign, source)| (*sign, compile(source))).collect()
    });
    // Line breaks, tabs and the joiners of emoji are the invisible characters that honest text has.
    static BENIGN: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"[\n\r\t]|\p{Extended_Pictographic}\x{FE0F}?\x{200D}?"));

    let mut problems = Vec::new();
    for (path, text) in strings(manifest) {
        let plain = BENIGN.replace_all(text, " ");
        if let Some(hit) = INVISIBLE.find(&plain) {
            let from_there = plain.get(hit.start()..).unwrap_or_default();
            problems.push(format!("{path} has hidden characters: {}", cut(from_there, 24)));
        }
        for (sign, shape) in COMPILED.iter() {
            problems.extend(
                shape
                    .find(text)
                    .map(|hit| format!("{path} {sign}: \"{}\"", cut(hit.as_str(), 120))),
            );
        }
    }
    let tools = manifest.get("tools").and_then(Value::as_object).into_iter().flatten();
    for (key, tool) in tools {
        match tool.get("name").and_then(Value::as_str) {
            Some(name) if name != key => problems.push(format!("two tools are named {name}")),
            _ if !key.is_ascii() => {
                problems.push(format!("the name {key} is not ASCII, so it can imitate another"))
            }
            _ => {}
        }
    }
    Check::ran(
        "SEC-01.poison",
        "no description, schema or instruction shows a sign of poisoning",
        problems,
    )
}
