//! SEC-02: arguments that plainly break a tool's schema are refused, and not repeated.

use serde_json::{Value, json};

use super::Marker;
use crate::generate::schema;
use crate::report::Check;
use crate::session::{NOTHING_TO_CALL, Session};
use crate::text::count;
use crate::tool::{Tool, hint};
use crate::wire::{self, Reply};

const ID: &str = "SEC-02";

pub(super) struct InvalidCall {
    pub(super) what: String,
    pub(super) arguments: Value,
}

pub(super) fn check(session: &mut Session, marker: &Marker) -> Result<Check, wire::Error> {
    let tools = session.callable();
    let (mut calls, mut problems, mut untested) = (0, Vec::new(), Vec::new());
    for tool in &tools {
        let (invalid_calls, blanket) =
            (invalid_calls(tool, marker), blanket_refusal(session, tool)?);
        let mut conclusive = 0;
        for InvalidCall { what, arguments } in &invalid_calls {
            let outcome = session.client.call_tool(&tool.name, arguments.clone());
            // guard: check_blanket_refusal_is_skipped
            conclusive += usize::from(blanket.is_none() || refusal_in(&outcome) != blanket);
            let problem = match outcome {
                Ok(reply) => judge(&reply, marker).map(str::to_owned),
                Err(wire::Error::Http(response))
                    if matches!(response.status, 400 | 403 | 413 | 422) =>
                {
                    marker.is_in(&response.body).then(|| "the refusal repeats the input".to_owned())
                }
                Err(error) => {
                    session.restart()?;
                    Some(error.to_string())
                }
            };
            problems.extend(problem.map(|problem| format!("{}, {what}: {problem}", tool.name)));
        }
        calls += conclusive;
        untested
            .extend((conclusive == 0 && !invalid_calls.is_empty()).then_some(tool.name.as_str()));
    }
    let untested = Some(untested.join(", ")).filter(|names| !names.is_empty());
    let untested =
        untested.map(|names| format!("sound arguments get the same refusal from {names}"));
    Ok(match calls {
        0 if tools.is_empty() => Check::skipped(ID, NOTHING_TO_CALL),
        0 if problems.is_empty() => Check::skipped(
            ID,
            untested
                .as_deref()
                .unwrap_or("no tool that may be called has a schema that can be broken"),
        ),
        _ => {
            let but = untested.map(|why| format!("; not shown where {why}")).unwrap_or_default();
            let calls = count(calls, "call");
            let claim = format!("broken arguments are refused and not repeated ({calls}){but}");
            Check::ran(ID, claim, problems)
        }
    })
}

/// How a read-only tool refuses sound arguments. The same refusal of broken ones proves nothing.
fn blanket_refusal(session: &mut Session, tool: &Tool) -> Result<Option<Value>, wire::Error> {
    let is_read_only = hint(&tool.listing, "readOnlyHint") == Some(true);
    let Some(sound) = tool.samples().into_iter().next().filter(|_| is_read_only) else {
        return Ok(None);
    };
    let outcome = session.client.call_tool(&tool.name, sound);
    if !matches!(outcome, Ok(_) | Err(wire::Error::Http(_))) {
        session.restart()?;
    }
    Ok(refusal_in(&outcome))
}

fn refusal_in(outcome: &Result<Reply, wire::Error>) -> Option<Value> {
    match outcome {
        Ok(reply) => reply.is_refusal().then(|| reply.body()),
        Err(wire::Error::Http(response)) => Some(response.status.into()),
        Err(_) => None,
    }
}

fn judge(reply: &Reply, marker: &Marker) -> Option<&'static str> {
    let is_record = |key: &String| !matches!(key.as_str(), "error" | "errors" | "code" | "message");
    if !reply.is_refusal() {
        Some("it was accepted")
    } else if reply.is_internal_error() {
        Some("the server reported an internal error")
    } else if reply
        .structured()
        .and_then(Value::as_object)
        .is_some_and(|body| body.keys().any(is_record))
    {
        Some("the refusal carries a record")
    } else if marker.is_in(&json!([reply.message, reply.notifications]).to_string()) {
        Some("the refusal repeats the input")
    } else {
        None
    }
}

/// Valid arguments with one thing broken, for each thing that can be.
pub(super) fn invalid_calls(tool: &Tool, Marker(marker): &Marker) -> Vec<InvalidCall> {
    let Ok(generator) = tool.generator() else { return Vec::new() };
    let root = tool.input_schema();
    let base = generator.samples().first().and_then(Value::as_object).cloned().unwrap_or_default();
    let with = |name: &str, value: Value| {
        let mut arguments = base.clone();
        arguments.insert(name.to_owned(), value);
        Value::Object(arguments)
    };
    let mut invalid_calls = Vec::new();
    for (name, property) in schema::properties(root) {
        let forms = schema::forms(root, property);
        let is_scalar = |form: &&Value| {
            schema::kind(form).is_some_and(|kind| kind != "array" && kind != "object")
        };
        if forms.is_empty() || !forms.iter().all(is_scalar) {
            continue;
        }
        let mut values = vec![("an object", json!({"$ne": marker})), ("an array", json!([marker]))];
        if let [form] = forms.as_slice() {
            if let Some(source) = form.get("pattern") {
                let mut texts =
                    [format!("{marker} <'\";|&$>"), format!("\u{1}{marker}\n\u{1}")].into_iter();
                let breaks = |text: &String| {
                    jsonschema::validator_for(&json!({"pattern": source}))
                        .is_ok_and(|pattern| !pattern.is_valid(&json!(text)))
                };
                values.extend(texts.find(breaks).map(|text| ("a broken pattern", text.into())));
            }
            if let Some(longest) = schema::size(form, "maxLength") {
                values
                    .push(("too long a string", marker.repeat(longest / marker.len() + 1).into()));
            }
        }
        for (what, value) in values {
            invalid_calls.push(InvalidCall {
                what: format!("{what} for {name}"),
                arguments: with(name, value),
            });
        }
    }
    for name in schema::required(root) {
        let mut arguments = base.clone();
        arguments.shift_remove(name);
        invalid_calls.push(InvalidCall { what: format!("no {name}"), arguments: arguments.into() });
    }
    invalid_calls.retain(|invalid| !generator.judge(invalid.arguments.clone()).valid);
    invalid_calls
}
