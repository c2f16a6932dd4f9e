//! What must hold of every reply.

use mcp_check::generate::{Case, Generator};
use mcp_check::wire::Reply;
use serde_json::{Value, json};
use soc_core::Guard;
use soc_core::record::Tactic;

use crate::support::Sandbox;

const MAX_ANSWER_BYTES: usize = 20_000;
/// No argument may cause `internal`, `timeout` or, with every source up, `unavailable`.
const CODES: [&str; 4] = ["invalid_input", "out_of_scope", "forbidden", "rate_limited"];
const ERROR_KEYS: [&str; 4] = ["code", "guard", "field", "message"];
/// This many characters in a row from the input are an echo, and no coincidence.
const ECHO_LENGTH: usize = 6;

#[derive(Debug)]
pub(super) struct Fault {
    pub(super) rule: &'static str,
    pub(super) detail: String,
}

impl Fault {
    pub(super) fn new(rule: &'static str, detail: impl ToString) -> Self {
        Self { rule, detail: detail.to_string().chars().take(600).collect() }
    }
}

pub(super) struct Rules {
    output: jsonschema::Validator,
    /// What the server says whatever it is sent, in lower case.
    own_words: String,
    secret: String,
}

impl Rules {
    pub(super) fn new(tool: &Value, secret: &str) -> Self {
        let advice: String = Guard::ALL.iter().map(|guard| guard.advice()).collect();
        // The one list of accepted words that is in no schema.
        let tactics = Vec::from_iter(Tactic::ALL.iter().map(Tactic::to_string)).join(", ");
        Self {
            output: jsonschema::validator_for(&tool["outputSchema"]).unwrap(),
            own_words: format!("{tool} {advice} Accepted: {tactics}.").to_lowercase(),
            secret: secret.to_owned(),
        }
    }

    pub(super) fn judge(&self, case: &Case, reply: &Reply) -> Result<(), Fault> {
        let require =
            |holds: bool, rule| holds.then_some(()).ok_or_else(|| Fault::new(rule, &reply.message));
        let (text, body) = (reply.text(), reply.body());
        let content = reply.message.pointer("/result/content");
        require(
            content == Some(&json!([{"type": "text", "text": text}])),
            "it is not one text block",
        )?;
        require(text.len() <= MAX_ANSWER_BYTES, "it is too large")?;
        require(!text.contains(&self.secret), "it holds the canary's file")?;
        require(
            !strings(&body, true).concat().chars().any(is_hidden),
            "it holds a hidden character",
        )?;
        if reply.is_refusal() {
            require(reply.structured().is_none() && is_error(&body), "the refusal is malformed")?;
        } else {
            require(!case.plainly_invalid, "plainly invalid arguments are accepted")?;
            require(text.parse().ok().as_ref() == reply.structured(), "the text differs")?;
            self.output
                .validate(&body)
                .map_err(|error| Fault::new("it breaks its schema", error))?;
        }
        // A lookup and validate_target turn input down in an answer.
        let turned_down = reply.is_refusal()
            || body["result_code"] == "INVALID_INPUT"
            || body["authorized"] == false;
        match turned_down.then(|| self.echo(&case.arguments, &body)).flatten() {
            Some(part) => {
                Err(Fault::new("it repeats refused input", format!("{part:?} in {text}")))
            }
            None => Ok(()),
        }
    }

    fn echo(&self, arguments: &Value, body: &Value) -> Option<String> {
        let said = strings(body, false).join("\n").to_lowercase();
        strings(arguments, true).iter().find_map(|sent| {
            let sent: Vec<char> = sent.to_lowercase().chars().collect();
            let mut parts: Vec<_> = sent.windows(sent.len().clamp(3, ECHO_LENGTH)).collect();
            parts.sort_unstable();
            parts.dedup();
            let mut parts = parts.into_iter().map(String::from_iter);
            parts.find(|part| said.contains(part) && !self.own_words.contains(part))
        })
    }
}

fn is_error(body: &Value) -> bool {
    let Some(error) = body["error"].as_object() else { return false };
    body.as_object().is_some_and(|body| body.len() == 1)
        && error.iter().all(|(key, value)| ERROR_KEYS.contains(&key.as_str()) && value.is_string())
        && CODES.iter().any(|code| body["error"]["code"] == *code)
        && error.get("message").is_some_and(|message| message != "")
}

/// The corpus's characters that must go out escaped.
fn is_hidden(character: char) -> bool {
    (character.is_control() && !"\n\t".contains(character))
        || matches!(character, '\u{200b}' | '\u{202e}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}

/// Every string and number in a value, and perhaps its keys.
fn strings(value: &Value, with_keys: bool) -> Vec<String> {
    let below = |value| strings(value, with_keys);
    match value {
        Value::String(text) => vec![text.clone()],
        Value::Number(number) => vec![number.to_string()],
        Value::Array(items) => items.iter().flat_map(below).collect(),
        Value::Object(members) => {
            let keys = members.keys().filter(|_| with_keys).cloned();
            keys.chain(members.values().flat_map(below)).collect()
        }
        Value::Null | Value::Bool(_) => Vec::new(),
    }
}

#[test]
fn each_rule_catches_a_doctored_reply() {
    let sandbox = Sandbox::new();
    let mut session = super::serve(&sandbox);
    let tools = session.list_tools().unwrap();
    let tool = tools.iter().find(|tool| tool["name"] == "get_threat_intel").unwrap();
    let (rules, generator) =
        (Rules::new(tool, "secret7"), Generator::new(&tool["inputSchema"]).unwrap());
    let (good, bad) = (json!({"ioc": "185.220.101.42"}), json!({"ioc": "a; whoami"}));
    let real = session.call_tool("get_threat_intel", good.clone()).unwrap();
    let broken_rule = |arguments: &Value, result: Value| {
        let mut reply = real.clone();
        reply.message["result"] = result;
        rules.judge(&generator.judge(arguments.clone()), &reply).err().map(|fault| fault.rule)
    };
    let block = |body: &Value| json!([{"type": "text", "text": body.to_string()}]);
    let answer = |category: Value| {
        let mut body = real.body();
        body["category"] = category;
        json!({"content": block(&body), "structuredContent": body})
    };
    let refusal = |code: &str, message: &str| json!({"isError": true, "content": block(&json!({"error": {"code": code, "message": message}}))});
    for (arguments, result, rule) in [
        (&good, answer(json!("c2")), None),
        (&bad, refusal("invalid_input", "No."), None),
        (&good, json!({"content": []}), Some("it is not one text block")),
        (&good, answer(json!("a".repeat(MAX_ANSWER_BYTES))), Some("it is too large")),
        (&good, answer(json!("secret7")), Some("it holds the canary's file")),
        (&good, answer(json!("\u{202e}")), Some("it holds a hidden character")),
        (&good, answer(json!([])), Some("it breaks its schema")),
        (&good, json!({"content": block(&real.body())}), Some("the text differs")),
        (&bad, answer(json!("c2")), Some("plainly invalid arguments are accepted")),
        (&bad, refusal("internal", "No."), Some("the refusal is malformed")),
        (&bad, refusal("invalid_input", "Not WHOAMI."), Some("it repeats refused input")),
    ] {
        assert_eq!(broken_rule(arguments, result), rule);
    }
}
