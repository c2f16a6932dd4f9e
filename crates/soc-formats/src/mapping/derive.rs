//! Values that are put together from others, such as a time from a date and a clock.

use super::Condition;
use crate::document::{Document, Name};

/// `{date} {time}`, perhaps followed by ` if ` and conditions.
#[derive(Clone, Debug)]
pub(super) struct Template {
    /// Each a text, and the path whose value follows it.
    parts: Vec<(String, Option<Name>)>,
    conditions: Vec<Condition>,
}

impl Template {
    pub(super) fn parse(text: &str) -> Self {
        let (template, conditions) = text.split_once(" if ").unwrap_or((text, ""));
        let part = |part: &str| match part.split_once('{') {
            Some((text, path)) => (text.to_owned(), Some(Name::new(path))),
            None => (part.to_owned(), None),
        };
        let parts = template.split('}').map(part).collect();
        Self { parts, conditions: Condition::parse_all(conditions) }
    }

    /// None unless the conditions hold and every path has a value.
    pub(super) fn fill(&self, document: &Document) -> Option<String> {
        self.join(document, |path| document.first(path).map(str::to_owned))
    }

    /// The template with the document's spelling of each path, if it can be filled.
    pub(super) fn as_written(&self, document: &Document) -> Option<String> {
        self.join(document, |path| Some(format!("{{{}}}", document.named(path).next()?.name)))
    }

    fn join(&self, document: &Document, part: impl Fn(&Name) -> Option<String>) -> Option<String> {
        self.conditions.iter().all(|condition| condition.holds(document, "")).then_some(())?;
        let mut joined = String::new();
        for (text, path) in &self.parts {
            joined.push_str(text);
            if let Some(path) = path {
                joined.push_str(&part(path)?);
            }
        }
        Some(joined)
    }
}
