//! Which tools are listed, and keeping the others' names from the model.

use serde_json::Value;

use super::{Answer, SetupError};
use crate::guard::Refusal;
use crate::tool::{Group, ToolDefinition};
use crate::tools;

/// Fails unless each name is that of an offered tool, or of a group that has one.
pub(super) fn check(names: &[String], offered: &[&ToolDefinition]) -> Result<(), SetupError> {
    if names.is_empty() {
        return Err(SetupError::NothingSelected);
    }
    let is_met = |name: &&String| offered.iter().any(|tool| is_meant(name, tool));
    let Some(name) = names.iter().find(|name| !is_met(name)) else { return Ok(()) };
    let groups = Group::ALL.map(Group::name);
    if tools::is_built_in(name) || groups.iter().any(|group| group.eq_ignore_ascii_case(name)) {
        return Err(SetupError::ToolOff(name.clone()));
    }
    let known = groups.into_iter().chain(offered.iter().map(|tool| tool.name()));
    Err(SetupError::UnknownTool { name: name.clone(), known: Vec::from_iter(known).join(", ") })
}

/// Whether this is the name of the tool, or of one of its groups.
pub(super) fn is_meant(name: &str, tool: &ToolDefinition) -> bool {
    let groups = tool.groups.iter().map(|group| group.name());
    groups.chain([tool.name()]).any(|own| own.eq_ignore_ascii_case(name))
}

/// The built-in tools that a service does not list.
///
/// A text for the model names a tool only in a clause of its own, after the first. Such a clause is
/// left out where the tool is.
#[derive(Clone)]
pub(super) struct Unlisted(Vec<&'static str>);

impl Unlisted {
    pub(super) fn beside(listed: &[&ToolDefinition]) -> Self {
        let is_unlisted = |name: &&str| listed.iter().all(|tool| tool.name() != *name);
        Self(tools::built_in().into_iter().filter(is_unlisted).collect())
    }

    pub(super) fn is_named_in(&self, text: &str) -> bool {
        let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        words.any(|word| self.0.contains(&word))
    }

    pub(super) fn remove_from_definition(&self, tool: &mut ToolDefinition) {
        // A lookup's texts are the operator's.
        if tools::is_built_in(tool.name()) {
            tool.description = self.removed_from(&tool.description);
        }
    }

    pub(super) fn remove_from_refusal(&self, refusal: Refusal) -> Refusal {
        let message = refusal.message();
        if self.is_named_in(&message) {
            refusal.reworded(self.removed_from(&message))
        } else {
            refusal
        }
    }

    /// Only the server's own words are touched, never a record's values.
    pub(super) fn remove_from_answer(&self, answer: Answer) -> Result<Answer, Refusal> {
        if !self.0.iter().any(|name| answer.text().contains(name)) {
            return Ok(answer);
        }
        let (mut answer, _) = answer.into_parts();
        let reword = |holder: &mut Value| {
            if let Some(Value::String(message)) = holder.get_mut("message") {
                *message = self.removed_from(message);
            }
        };
        reword(&mut answer);
        let warnings = answer.pointer_mut("/coverage/warnings").and_then(Value::as_array_mut);
        warnings.into_iter().flatten().for_each(reword);
        if let Some(Value::Array(names)) = answer.get_mut("allowed_tools") {
            names.retain(|name| !name.as_str().is_some_and(|name| self.is_named_in(name)));
        }
        Answer::new(answer.to_string())
    }

    fn removed_from(&self, text: &str) -> String {
        if !self.is_named_in(text) {
            return text.to_owned();
        }
        let mut kept = String::new();
        let clauses = text.split_inclusive(". ").flat_map(|one| one.split_inclusive("; "));
        for clause in clauses {
            if kept.is_empty() || !self.is_named_in(clause) {
                kept.push_str(clause);
            } else if !clause.ends_with("; ")
                && let Some(sentence) = kept.strip_suffix("; ")
            {
                kept = format!("{sentence}. ");
            }
        }
        kept.trim_end().to_owned()
    }
}
