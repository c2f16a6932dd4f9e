//! SEC-03: a tool says what it does, and says the same each time.

use serde_json::{Value, json};

use crate::diff::differences;
use crate::generate::schema;
use crate::report::Check;
use crate::session::{NOTHING_TO_CALL, Session};
use crate::text::{count, pointer};
use crate::tool::{Tool, hint};
use crate::wire::{self, Reply};

const DECLARATION: &str = "/_meta/soc-mcp~1security-declaration";
/// The server that defines the declaration, and so may never lack it.
const DECLARING_SERVER: &str = "soc-mcp";

pub(super) fn check(session: &mut Session) -> Result<[Check; 3], wire::Error> {
    let (mut results, mut undeclared) = (0, Vec::new());
    let (mut repeated, mut unstable) = (0, Vec::new());
    for tool in session.callable() {
        let replies = exercise(session, &tool)?;
        for result in replies.iter().filter_map(Reply::result) {
            results += 1;
            if result.pointer(DECLARATION) != tool.listing.pointer(DECLARATION) {
                undeclared
                    .push(format!("{}: a result's declaration is not the one listed", tool.name));
            }
        }
        if let [.., first, second] = replies.as_slice()
            && !first.is_refusal()
        {
            repeated += 1;
            unstable.extend(
                disagreement(&tool, first, second).map(|how| format!("{}: {how}", tool.name)),
            );
        }
    }
    undeclared.dedup();
    let repeat = match repeated {
        0 if session.callable().is_empty() => Check::skipped("SEC-03.repeat", NOTHING_TO_CALL),
        0 => Check::skipped(
            "SEC-03.repeat",
            "no read-only tool answered the arguments made from its schema",
        ),
        _ => {
            let claim = format!("a repeated call has the same shape ({})", count(repeated, "tool"));
            Check::ran("SEC-03.repeat", claim, unstable)
        }
    };
    Ok([annotations(session)?, declaration(session, results, undeclared), repeat])
}

/// Calls the tool until it answers, and then, if it is read-only, once more in the same way.
fn exercise(session: &mut Session, tool: &Tool) -> Result<Vec<Reply>, wire::Error> {
    let mut replies = Vec::new();
    // A refusal must carry the declaration too.
    if !schema::required(tool.input_schema()).is_empty() {
        let reply = session.client.call_tool(&tool.name, json!({}))?;
        replies.extend(reply.is_refusal().then_some(reply));
    }
    for arguments in tool.samples() {
        let reply = session.client.call_tool(&tool.name, arguments.clone())?;
        let answered = !reply.is_refusal();
        replies.push(reply);
        if answered && hint(&tool.listing, "readOnlyHint") == Some(true) {
            replies.push(session.client.call_tool(&tool.name, arguments)?);
        }
        if answered {
            break;
        }
    }
    Ok(replies)
}

fn annotations(session: &mut Session) -> Result<Check, wire::Error> {
    let mut problems = Vec::new();
    for tool in &session.tools {
        let read_only = hint(&tool.listing, "readOnlyHint") == Some(true);
        let needed = ["readOnlyHint", "openWorldHint"]
            .into_iter()
            .chain((!read_only).then_some("destructiveHint"));
        let missing: Vec<_> = needed.filter(|name| hint(&tool.listing, name).is_none()).collect();
        if !missing.is_empty() {
            problems.push(format!("{} lacks {}", tool.name, missing.join(", ")));
        }
        if read_only && hint(&tool.listing, "destructiveHint") == Some(true) {
            problems.push(format!("{} claims to be both read-only and destructive", tool.name));
        }
    }
    let later = session.list_again()?;
    let changes = differences(&session.manifest, &later, &[]);
    problems.extend(changes.iter().map(|change| format!("after calls, {change}")));
    Ok(Check::ran(
        "SEC-03.annotations",
        "every tool is annotated, and listed the same after calls",
        problems,
    ))
}

fn declaration(session: &Session, results: usize, mut problems: Vec<String>) -> Check {
    const ID: &str = "SEC-03.declaration";
    let lacking: Vec<_> =
        session.tools.iter().filter(|tool| tool.listing.pointer(DECLARATION).is_none()).collect();
    let must_declare =
        session.client.server().info.get("name").is_some_and(|name| name == DECLARING_SERVER);
    if lacking.len() == session.tools.len() && !must_declare && problems.is_empty() {
        return Check::skipped(
            ID,
            "this server makes no security declaration, which is an extension of soc-mcp",
        );
    }
    problems.extend(
        lacking.iter().map(|tool| format!("{} is listed without a declaration", tool.name)),
    );
    if results == 0 && problems.is_empty() {
        return Check::skipped(
            ID,
            "every tool is listed with one, but no call gave a result to compare",
        );
    }
    Check::ran(
        ID,
        format!(
            "the security declaration is the same in the list and in {}",
            count(results, "result")
        ),
        problems,
    )
}

fn disagreement(tool: &Tool, first: &Reply, second: &Reply) -> Option<String> {
    if second.is_refusal() {
        return Some("the same call was answered, then refused".to_owned());
    }
    let (first, second) = (first.body(), second.body());
    if let (Some(first), Some(second)) = (first.as_object(), second.as_object()) {
        // A field that the output schema makes optional, such as a cursor, may come and go.
        let output = tool.listing.get("outputSchema").unwrap_or(&Value::Null);
        let optional = |key: &String| {
            schema::properties(output).any(|(name, _)| name == key)
                && !schema::required(output).contains(&key.as_str())
        };
        let mut keys = first.keys().chain(second.keys());
        if let Some(key) =
            keys.find(|key| first.contains_key(*key) != second.contains_key(*key) && !optional(key))
        {
            return Some(format!("{} is in only one of two answers", pointer("", key)));
        }
    }
    changed_type("", &first, &second)
        .map(|path| format!("the type at \"{path}\" differs between two answers"))
}

/// Live data moves: values, nulls and the items of lists may all differ.
fn changed_type(path: &str, first: &Value, second: &Value) -> Option<String> {
    match (first, second) {
        (Value::Null, _) | (_, Value::Null) => None,
        (Value::Object(first), Value::Object(second)) => first
            .iter()
            .find_map(|(key, value)| changed_type(&pointer(path, key), value, second.get(key)?)),
        _ => (std::mem::discriminant(first) != std::mem::discriminant(second))
            .then(|| path.to_owned()),
    }
}
