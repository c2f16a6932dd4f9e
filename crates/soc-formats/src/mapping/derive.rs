//! Values that are put together from others, such as a time from a date and a clock.

use super::Condition;
use crate::document::{Document, Name};

/// `{date} {time}`, perhaps followed by ` if ` and conditions. `{message after User=}` is the rest
/// of the line that has this text.
#[derive(Clone, Debug)]
pub(super) struct Template {
    /// Each a text, and the path whose value follows it.
    parts: Vec<(String, Option<Place>)>,
    conditions: Vec<Condition>,
}

#[derive(Clone, Debug)]
struct Place {
    path: Name,
    after: Option<String>,
}

impl Place {
    fn parse(text: &str) -> Self {
        match text.split_once(" after ") {
            Some((path, after)) => Self { path: Name::new(path), after: Some(after.into()) },
            None => Self { path: Name::new(text), after: None },
        }
    }

    fn value<'d>(&self, document: &'d Document) -> Option<&'d str> {
        let Some(after) = &self.after else { return document.first(&self.path) };
        let rest = document.named(&self.path).find_map(|item| item.value.split_once(after))?.1;
        Some(rest.lines().next()?.trim()).filter(|value| !value.is_empty())
    }
}

impl Template {
    pub(super) fn parse(text: &str) -> Self {
        let (template, conditions) = text.split_once(" if ").unwrap_or((text, ""));
        let part = |part: &str| match part.split_once('{') {
            Some((text, path)) => (text.to_owned(), Some(Place::parse(path))),
            None => (part.to_owned(), None),
        };
        let parts = template.split('}').map(part).collect();
        Self { parts, conditions: Condition::parse_all(conditions) }
    }

    /// The paths whose values it joins.
    pub(super) fn paths(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(|(_, place)| Some(place.as_ref()?.path.as_str()))
    }

    pub(super) fn conditions(&self) -> &[Condition] {
        &self.conditions
    }

    /// None unless the conditions hold and every path has a value.
    pub(super) fn fill(&self, document: &Document) -> Option<String> {
        self.join(document, |place| place.value(document).map(str::to_owned))
    }

    /// The template with the document's spelling of each path, if it can be filled.
    pub(super) fn as_written(&self, document: &Document) -> Option<String> {
        self.join(document, |it| Some(format!("{{{}}}", document.named(&it.path).next()?.name)))
    }

    fn join(&self, document: &Document, part: impl Fn(&Place) -> Option<String>) -> Option<String> {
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
