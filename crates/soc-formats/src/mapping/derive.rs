//! Values that are put together from others, such as a time from a date and a clock.

use std::borrow::Cow;

use soc_core::text::fold;

use super::scale::code;
use super::{Condition, Part};
use crate::document::{Document, Name};

/// `{date} {time}`, perhaps followed by ` if ` and conditions. `{message after User=}` is the rest
/// of the line that has this text, and `{args joined}` all of a list's values between spaces.
/// `{code as number}` is `7` for `7.0`, and `{folder unless name}` is none if it ends with that file's name.
#[derive(Clone, Debug)]
pub(super) struct Template {
    /// Each a text, and the path whose value follows it.
    parts: Vec<(String, Option<Place>)>,
    conditions: Vec<Condition>,
}

#[derive(Clone, Debug)]
struct Place {
    path: Name,
    taken: Taken,
}

/// What a template takes of the values at a path.
#[derive(Clone, Debug)]
enum Taken {
    First,
    After(String),
    Joined,
    Number,
    Folder(Name),
}

impl Place {
    fn parse(text: &str) -> Self {
        let (path, taken) = if let Some((path, after)) = text.split_once(" after ") {
            (path, Taken::After(after.into()))
        } else if let Some((path, name)) = text.split_once(" unless ") {
            (path, Taken::Folder(Name::new(name)))
        } else if let Some(path) = text.strip_suffix(" joined") {
            (path, Taken::Joined)
        } else if let Some(path) = text.strip_suffix(" as number") {
            (path, Taken::Number)
        } else {
            (text, Taken::First)
        };
        Self { path: Name::new(path), taken }
    }

    fn value<'d>(&self, document: &'d Document) -> Option<Cow<'d, str>> {
        let mut values = document.named(&self.path).map(|item| item.value);
        let value: Cow<'_, str> = match &self.taken {
            Taken::First => document.first(&self.path)?.into(),
            Taken::Number => code(document.first(&self.path)?),
            Taken::Folder(name) => {
                let (path, name) = (document.first(&self.path)?, document.first(name)?);
                let last = path.rsplit(['\\', '/']).next().unwrap_or(path);
                (fold(last) != fold(name)).then(|| path.trim_end_matches(['\\', '/']))?.into()
            }
            Taken::After(text) => {
                values.find_map(|value| value.split_once(text))?.1.lines().next()?.trim().into()
            }
            Taken::Joined => {
                let filled = Vec::from_iter(values.filter(|value| !value.is_empty()));
                match filled[..] {
                    // Kibana's CSV export writes a list as `a, b`.
                    [cell] if document.is_row => cell.replace(", ", " ").into(),
                    _ => filled.join(" ").into(),
                }
            }
        };
        Some(value).filter(|value| !value.is_empty())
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

    /// Its parts, with the paths that `written` gives for each of its own.
    pub(super) fn parts(&self, written: impl Fn(&str) -> Vec<String>) -> Vec<Part> {
        let filled = self.parts.iter().filter(|(text, place)| !text.is_empty() || place.is_some());
        let part = |(text, place): &(String, Option<Place>)| Part {
            before: text.clone(),
            paths: place.iter().flat_map(|place| written(place.path.as_str())).collect(),
            is_cut: place
                .as_ref()
                .is_some_and(|it| !matches!(it.taken, Taken::First | Taken::Number)),
        };
        filled.map(part).collect()
    }

    pub(super) fn conditions(&self) -> &[Condition] {
        &self.conditions
    }

    /// None unless the conditions hold and every path has a value.
    pub(super) fn fill(&self, document: &Document) -> Option<String> {
        self.join(document, |place| place.value(document).map(Cow::into_owned))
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
