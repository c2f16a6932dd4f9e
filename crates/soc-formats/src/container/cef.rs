//! ArcSight's Common Event Format.

use super::Entry;
use super::escapes::{unescape_with, unescaped};
use crate::document::Document;

const HEADER: [&str; 6] =
    ["deviceVendor", "deviceProduct", "deviceVersion", "deviceEventClassId", "name", "severity"];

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
        document.push(name, unescape(value, false).trim());
        rest = after.get(1..).unwrap_or_default();
    }
    extension(rest, document);
    Some(Entry::Document)
}

/// A value may hold spaces, so it runs up to the next ` key=`.
fn extension(text: &str, document: &mut Document) {
    let is_key_char = |c: char| c.is_ascii_alphanumeric() || "_.-[]".contains(c);
    let (mut key, mut start) = ("extension", 0);
    for equals in unescaped(text, b'=') {
        let before = text.get(..equals).unwrap_or_default();
        let value_end = before.trim_end_matches(is_key_char);
        let starts_word = value_end.is_empty() || value_end.ends_with([' ', '\t']);
        if starts_word && value_end.len() < equals {
            let value = text.get(start..value_end.len()).unwrap_or_default();
            document.push(key, unescape(value, true).trim());
            (key, start) = (before.get(value_end.len()..).unwrap_or_default(), equals + 1);
        }
    }
    document.push(key, unescape(text.get(start..).unwrap_or_default(), true).trim());
}

fn unescape(text: &str, in_extension: bool) -> String {
    let is_bare_path = text.contains(":\\") && !text.contains(":\\\\");
    unescape_with(text, &['\\', '|', '='], |_| in_extension && !is_bare_path)
}
