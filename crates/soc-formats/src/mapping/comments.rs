//! An incident's comments: the elements of an array, repeated columns, or one text that lists them.

use std::collections::HashMap;

use serde::de::IgnoredAny;
use soc_core::record::{Comment, Time};
use soc_core::text::Untrusted;

use super::path::element;
use super::view::is_meaningful;
use super::{Field, View};

/// Oldest first, if each has a time.
pub(super) fn comments(view: &View<'_>) -> Vec<Comment> {
    let by_element = |field| {
        let mut values = HashMap::new();
        for item in view.items(field).filter(|item| is_meaningful(&item.value.trim())) {
            values.entry(element(item.name)).or_insert(item.value.trim());
        }
        values
    };
    let (authors, times) = (by_element(Field::CommentAuthor), by_element(Field::CommentTime));
    let mut comments = Vec::new();
    let mut items = Vec::from_iter(view.items(Field::Comments));
    items.sort_by_key(|item| item.index);
    for item in items {
        let text = item.value.trim();
        // The elements of an array in a cell follow as items of their own.
        let is_unpacked =
            view.mapping.embedded.iter().any(|(name, ..)| name.as_str() == item.normal)
                && serde_json::from_str::<Vec<IgnoredAny>>(text).is_ok();
        if is_unpacked || !is_meaningful(&text) {
            continue;
        }
        match (authors.get(element(item.name)), times.get(element(item.name))) {
            (None, None) => match with_prefix(view, text) {
                Some(comment) => comments.push(comment),
                None => comments.extend(journal(view, text)),
            },
            (author, time) => {
                let mut comment = Comment::new(text);
                comment.author = author.map(|name| (*name).into());
                comment.time = time.and_then(|time| view.time_aside(time).flatten());
                comments.push(comment);
            }
        }
    }
    if comments.iter().all(|comment| comment.time.is_some()) {
        comments.sort_by_key(|comment| comment.time);
    }
    comments
}

/// Jira's `time;author;text`.
fn with_prefix(view: &View<'_>, whole: &str) -> Option<Comment> {
    let (time, rest) = whole.split_once(';')?;
    let (author, text) = rest.split_once(';')?;
    let time = view.time_aside(time)?;
    let mut comment = Comment::new(if time.is_some() { text } else { whole });
    (comment.author, comment.time) = (Some(author).filter(is_meaningful).map(Into::into), time);
    Some(comment)
}

/// ServiceNow's entries, each under a line `time - author (Work notes)`. Other text is one comment.
fn journal(view: &View<'_>, text: &str) -> Vec<Comment> {
    let heading = |line: &str| -> Option<(Untrusted, Option<Time>)> {
        let (time, rest) = line.trim_end().strip_suffix(')')?.split_once(" - ")?;
        Some((rest.rsplit_once(" (")?.0.into(), view.time_aside(time)?))
    };
    let mut entries = vec![(None, None, String::new())];
    for line in text.split_inclusive('\n') {
        if let Some((author, time)) = heading(line) {
            // A date whose day and month cannot be told apart stays in the text.
            let start = if time.is_some() { "" } else { line };
            entries.push((Some(author), time, start.to_owned()));
        } else if let Some((.., text)) = entries.last_mut() {
            text.push_str(line);
        }
    }
    let comment = |(author, time, text): (_, _, String)| {
        let mut comment = Comment::new(Some(text.trim()).filter(|text| !text.is_empty())?);
        (comment.author, comment.time) = (author, time);
        Some(comment)
    };
    entries.into_iter().filter_map(comment).collect()
}
