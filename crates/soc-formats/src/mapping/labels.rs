//! The `Label: value` lines in which Windows renders an event's values.

use crate::document::Document;

const MAX_LABEL: usize = 48;

/// Adds each value as `path.Label`, or as `path.Heading.Label` where it is indented under a label
/// that has no value. A line without a label goes on with the value before it.
pub(super) fn push(text: &str, path: &str, document: &mut Document) {
    let start = document.len();
    let (mut heading, mut lines) = ("", text.lines().peekable());
    while let Some(line) = lines.next() {
        let Some((label, value)) = labelled(line) else { continue };
        let name = match line.starts_with(['\t', ' ']) && !heading.is_empty() {
            true => format!("{path}.{heading}.{label}"),
            false => {
                heading = if value.is_empty() { label } else { "" };
                format!("{path}.{label}")
            }
        };
        let mut value = value.to_owned();
        while let Some(more) = lines.next_if(|it| !it.trim().is_empty() && labelled(it).is_none()) {
            value.extend(["\n", more.trim()]);
        }
        if !value.is_empty() {
            document.push(&name, value.trim());
        }
    }
    // The record has these values under no other name.
    document.shown = start..document.len();
}

fn labelled(line: &str) -> Option<(&str, &str)> {
    let (label, value) = line.trim_start().split_once(':')?;
    let is_label = label.len() <= MAX_LABEL
        && label.starts_with(char::is_uppercase)
        && label.chars().all(|c| c.is_alphanumeric() || c == ' ')
        && value.chars().next().is_none_or(char::is_whitespace);
    is_label.then(|| (label, value.trim()))
}
