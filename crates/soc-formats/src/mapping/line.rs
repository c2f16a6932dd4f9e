//! Formats whose records are lines of text without names: by a pattern, or by columns.

use std::sync::OnceLock;

use regex::Regex;
use serde::Deserialize;

use crate::container::comma_separated;
use crate::document::Document;

/// A regular expression whose named groups become items. It is compiled when first needed.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "String")]
pub(crate) struct Pattern {
    text: String,
    compiled: OnceLock<Result<Regex, regex::Error>>,
}

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        Self { text, compiled: OnceLock::new() }
    }
}

impl Pattern {
    fn regex(&self) -> Result<&Regex, &regex::Error> {
        self.compiled.get_or_init(|| Regex::new(&self.text)).as_ref()
    }

    pub(super) fn check(&self) -> Result<(), String> {
        match self
            .regex()
            .map_err(|error| format!("`pattern`: {error}"))?
            .capture_names()
            .flatten()
            .next()
        {
            Some(_) => Ok(()),
            None => Err("`pattern` has no named group, such as (?<title>.+)".into()),
        }
    }

    /// Calls `found` with each group's name and text, and says whether the pattern matches.
    pub(super) fn groups(&self, text: &str, mut found: impl FnMut(&str, &str)) -> bool {
        let Ok(regex) = self.regex() else { return false };
        let Some(groups) = regex.captures(text) else { return false };
        for (name, group) in regex.capture_names().zip(groups.iter()) {
            if let Some((name, group)) = name.zip(group) {
                found(name, group.as_str().trim());
            }
        }
        true
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Line {
    /// Texts of which each line holds one, so that other lines cost next to nothing.
    contains: Vec<String>,
    pattern: Option<Pattern>,
    /// The names of comma-separated cells.
    #[serde(default)]
    columns: Vec<String>,
}

impl Line {
    pub(crate) fn check(&self) -> Result<(), String> {
        if self.contains.is_empty() || self.pattern.is_some() != self.columns.is_empty() {
            return Err("`line` needs `contains`, and either `pattern` or `columns`".into());
        }
        self.pattern.iter().try_for_each(Pattern::check)
    }

    /// Adds the parts of `line` to the document, if it may be of this format.
    pub(super) fn split(&self, line: &str, document: &mut Document) -> bool {
        if !self.contains.iter().any(|text| line.contains(text)) {
            return false;
        }
        if let Some(pattern) = &self.pattern {
            // `query` must find whatever the pattern leaves out, too.
            document.push("line", line.trim());
            return pattern.groups(line, |name, text| document.push(name, text));
        }
        let Some(cells) = comma_separated(line) else { return false };
        for (index, cell) in cells.iter().enumerate() {
            match self.columns.get(index).filter(|name| !name.is_empty()) {
                Some(name) => document.push(name, cell),
                None => document.push(&format!("column_{}", index + 1), cell),
            }
        }
        true
    }
}
