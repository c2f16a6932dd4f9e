//! All that a server tells a model before any call: its instructions, its tools and its prompts.

use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use crate::wire::{Client, Error, Server};

/// What each required argument of a prompt is filled with.
const ARGUMENT: &str = "alpha";

pub(crate) fn build(server: &Server, listed: &[Value]) -> Value {
    json!({"instructions": server.instructions, "tools": by_name(listed)})
}

/// Each prompt as it is listed, and under `text` what it says, unless it is one of `varying`.
pub(crate) fn prompts(client: &mut Client, varying: &[String]) -> Result<Value, Error> {
    let mut listed = client.list_prompts()?;
    for prompt in listed.iter_mut().filter_map(Value::as_object_mut) {
        let name = prompt.get("name").and_then(Value::as_str).unwrap_or_default();
        if varying.iter().any(|one| one == name) {
            prompt.remove("text");
            continue;
        }
        let declared = prompt.get("arguments").and_then(Value::as_array).into_iter().flatten();
        let required = declared.filter(|one| one.get("required") == Some(&Value::Bool(true)));
        let arguments = required
            .filter_map(|one| Some((one.get("name")?.as_str()?.to_owned(), ARGUMENT.into())));
        let params = json!({"name": name, "arguments": Map::from_iter(arguments)});
        let reply = client.request("prompts/get", params)?.message;
        let text = match reply.get("result") {
            Some(it) => {
                json!({"description": it.get("description"), "messages": it.get("messages")})
            }
            None => json!({"refused": reply.pointer("/error/code")}),
        };
        prompt.insert("text".to_owned(), text);
    }
    Ok(by_name(&listed).into())
}

/// Under their names, so that their order does not matter and a difference has a readable path.
fn by_name(listed: &[Value]) -> Map<String, Value> {
    let mut all = Map::new();
    for (position, one) in listed.iter().enumerate() {
        let mut key = one.get("name").and_then(Value::as_str).unwrap_or_default().to_owned();
        // A second one of a name must not hide the first.
        while all.contains_key(&key) {
            key = format!("{key}#{position}");
        }
        all.insert(key, one.clone());
    }
    all.sort_keys();
    all
}

/// SHA-256 of the RFC 8785 form.
pub(crate) fn sha256(manifest: &Value) -> Result<String, serde_json::Error> {
    Ok(hex::encode(Sha256::digest(serde_json_canonicalizer::to_vec(manifest)?)))
}
