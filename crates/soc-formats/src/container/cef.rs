//! ArcSight's Common Event Format.

use std::ops::Range;

use super::Entry;
use super::escapes::{between_quotes, unescape, unescape_with, unescaped};
use crate::document::Document;

const HEADER: [&str; 6] =
    ["deviceVendor", "deviceProduct", "deviceVersion", "deviceEventClassId", "name", "severity"];
/// The keys that say who, where and when.
const STANDARD_KEYS: [&str; 14] = [
    "src",
    "dst",
    "shost",
    "dhost",
    "suser",
    "duser",
    "sproc",
    "dproc",
    "rt",
    "start",
    "end",
    "request",
    "fileHash",
    "externalId",
];
const ESCAPED: [char; 3] = ['\\', '|', '='];

/// None unless `message` starts with `CEF:0|` or the like.
pub(super) fn entry(syslog: &str, message: &str, document: &mut Document) -> Option<Entry> {
    let rest = message.strip_prefix("CEF:")?.trim_start_matches(' ').strip_prefix(['0', '1'])?;
    let mut rest =
        rest.trim_start_matches(|c: char| c == '.' || c.is_ascii_digit()).strip_prefix('|')?;
    document.format = Some("cef");
    document.push("syslog", syslog);
    for name in HEADER {
        let (value, after) = match unescaped(rest, b'|').next() {
            Some(bar) => rest.split_at(bar),
            None if name == "severity" && !rest.is_empty() => (rest, ""),
            None => return Some(Entry::Broken("the CEF header has under 7 parts; mend it".into())),
        };
        document.push(name, unescape_with(value, &ESCAPED, |_| false).trim());
        rest = after.get(1..).unwrap_or_default();
    }
    extension(rest, document);
    Some(Entry::Document)
}

fn extension(text: &str, document: &mut Document) {
    let pairs = split_pairs(text);
    // Where the last quoted value ended.
    let mut covered = 0;
    for (index, (key, range)) in pairs.iter().enumerate() {
        let written = text.get(range.clone()).unwrap_or_default();
        if range.start >= covered && !written.contains(['\\', '"']) {
            document.push(key, written.trim());
            continue;
        }
        let value = if range.start < covered {
            String::new()
        } else if let Some((inner, end)) = quoted(text, pairs.get(index..).unwrap_or_default()) {
            covered = end;
            unescape(key, inner, &['|', '=', '"'])
        } else {
            unescape(key, written, &['|', '='])
        };
        document.push_corrected(key, value.trim(), text_for_id(written).trim());
    }
}

/// Each key, and where its value is. A value may hold spaces, so it runs up to the next ` key=`.
fn split_pairs(text: &str) -> Vec<(&str, Range<usize>)> {
    let is_key_char = |c: char| c.is_ascii_alphanumeric() || "_.-[]".contains(c);
    let (mut pairs, mut key, mut start) = (Vec::with_capacity(32), "extension", 0);
    for equals in unescaped(text, b'=') {
        let before = text.get(..equals).unwrap_or_default();
        let value_end = before.trim_end_matches(is_key_char);
        let starts_word = value_end.is_empty() || value_end.ends_with([' ', '\t']);
        if starts_word && value_end.len() < equals {
            pairs.push((key, start..value_end.len()));
            (key, start) = (before.get(value_end.len()..).unwrap_or_default(), equals + 1);
        }
    }
    pairs.push((key, start..text.len()));
    pairs
}

/// The first pair's value without the quotes around it, and where it ends. What looked like
/// further pairs may be part of it, as in `msg="set a=b"`.
fn quoted<'t>(text: &'t str, pairs: &[(&str, Range<usize>)]) -> Option<(&'t str, usize)> {
    let ((_, first), later) = pairs.split_first()?;
    let own = text.get(first.clone())?.trim();
    if let Some(inner) = between_quotes(own) {
        return Some((inner, first.end));
    }
    // A stray quote in one value must not hide the fields of a sender that escapes each `=`.
    let is_standard = |key: &str| STANDARD_KEYS.contains(&key);
    let has_quote =
        |range: &Range<usize>| text.get(range.clone()).is_some_and(|it| it.contains('"'));
    let mut inside = later.iter().take_while(|(key, _)| own.starts_with('"') && !is_standard(key));
    let (_, last) = inside.find(|(_, range)| has_quote(range))?;
    Some((between_quotes(text.get(first.start..last.end)?.trim())?, last.end))
}

/// The reading of a value that ids are built on. It must never change.
fn text_for_id(written: &str) -> String {
    let is_bare_path = written.contains(":\\") && !written.contains(":\\\\");
    unescape_with(written, &ESCAPED, |_| !is_bare_path)
}
