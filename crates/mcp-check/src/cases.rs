//! The cases file of `smoke`: calls, and what each must answer.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::text::cut;
use crate::wire::Reply;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Cases {
    /// The fields that the server's `serverInfo` must have for these cases to fit it.
    #[serde(default)]
    server: Map<String, Value>,
    #[serde(default)]
    pub(crate) varies: Vec<String>,
    pub(crate) cases: Vec<Case>,
}

impl Cases {
    /// Why these cases are not for this server.
    pub(crate) fn mismatch(&self, info: &Value) -> Option<String> {
        let (key, wanted) =
            self.server.iter().find(|(key, wanted)| info.get(key) != Some(wanted))?;
        let found = info.get(key).map_or("none".to_owned(), |found| cut(&found.to_string(), 80));
        Some(format!("are for a server with the {key} {wanted}, and this one has {found}"))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Case {
    pub(crate) name: String,
    pub(crate) tool: String,
    #[serde(default)]
    pub(crate) arguments: Map<String, Value>,
    #[serde(default)]
    refused: bool,
    /// JSON pointers into the reply's body, and their values.
    #[serde(default)]
    expect: Map<String, Value>,
    #[serde(default)]
    contains: Vec<String>,
    #[serde(default)]
    lacks: Vec<String>,
}

impl Case {
    pub(crate) fn problems(&self, reply: &Reply) -> Vec<String> {
        let body = reply.body();
        let brief = |value: &Value| cut(&value.to_string(), 200);
        match (self.refused, reply.is_refusal()) {
            (true, false) => return vec![format!("expected a refusal, but got {}", brief(&body))],
            (true, true) if reply.is_internal_error() => {
                return vec![format!("expected a refusal, but it failed: {}", brief(&body))];
            }
            (false, true) => return vec![format!("refused: {}", brief(&body))],
            _ => {}
        }
        let mut problems = Vec::new();
        for (path, expected) in &self.expect {
            match body.pointer(path) {
                Some(found) if crate::diff::differences(expected, found, &[]).is_empty() => {}
                Some(found) => {
                    problems.push(format!("{path}: expected {expected}, found {}", brief(found)))
                }
                None if path.starts_with('/') => {
                    problems.push(format!("{path}: expected {expected}, found nothing"))
                }
                None => {
                    problems.push(format!("{path}: a path must start with a slash, as in /{path}"))
                }
            }
        }
        let texts = crate::text::strings(&body);
        let holds = |part: &String| {
            reply.text().contains(part) || texts.iter().any(|(_, text)| text.contains(part))
        };
        let missing = self.contains.iter().filter(|part| !holds(part));
        problems.extend(missing.map(|part| format!("the reply does not contain {part:?}")));
        let unwanted = self.lacks.iter().filter(|part| holds(part));
        problems.extend(unwanted.map(|part| format!("the reply contains {part:?}")));
        problems
    }
}
