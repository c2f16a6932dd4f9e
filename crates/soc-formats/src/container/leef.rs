//! QRadar's Log Event Extended Format, 1.0 and 2.0.

use super::escapes::{between_quotes, unescape, unescape_with, unescaped};
use super::{Entry, pairs};
use crate::document::{Document, Name};
use crate::time::read_by_java_pattern;

const HEADER: [&str; 4] = ["deviceVendor", "deviceProduct", "deviceVersion", "eventId"];

/// None unless `message` starts with `LEEF:1.0|` or the like.
pub(super) fn entry(syslog: &str, message: &str, document: &mut Document) -> Option<Entry> {
    let version = message.strip_prefix("LEEF:")?.trim_start_matches(' ');
    let rest = version.strip_prefix(['1', '2'])?;
    let mut rest =
        rest.trim_start_matches(|c: char| c == '.' || c.is_ascii_digit()).strip_prefix('|')?;
    document.format = Some("leef");
    for name in HEADER {
        let (value, after) = match unescaped(rest, b'|').next() {
            Some(bar) => rest.split_at(bar),
            None if name == "eventId" && !rest.is_empty() => (rest, ""),
            None => {
                return Some(Entry::Broken("the LEEF header has under 5 parts; mend it".into()));
            }
        };
        document.push(name, unescape_with(value, &['\\', '|'], |_| false).trim());
        rest = after.get(1..).unwrap_or_default();
    }
    let (delimiter, rest) = split_delimiter(rest).unwrap_or(('\t', rest));
    // rsyslog writes a tab as `#011`.
    let restored = (delimiter == '\t' && !rest.contains('\t')).then(|| rest.replace("#011", "\t"));
    let rest = restored.as_deref().unwrap_or(rest).trim_matches([delimiter, ' ']);
    if rest.contains(delimiter) && delimiter != ' ' {
        attributes(rest, delimiter, document);
    } else if !pairs::push_all(rest, document) {
        return Some(Entry::Broken("a quote is never closed; close it".into()));
    }
    let first = |name| document.first(&Name::new(name));
    let written = first("devTime");
    let time = written.zip(first("devTimeFormat"));
    let time = time.and_then(|(time, pattern)| read_by_java_pattern(time, pattern));
    // Alerts that differ only in their header's time are no copies of each other.
    if written.is_none() && !syslog.is_empty() {
        document.push("syslog", syslog);
    }
    document.start_derived();
    if let Some(time) = time {
        document.push("derived.time", &time);
    }
    Some(Entry::Document)
}

/// The optional last part of the header: a character, or its code as in `x5E` or `0x5E`.
fn split_delimiter(text: &str) -> Option<(char, &str)> {
    if let Some(rest) = text.strip_prefix("||") {
        return Some(('|', rest));
    }
    let (part, rest) = text.split_once('|')?;
    let mut chars = part.chars();
    let delimiter = match (chars.next(), chars.next()) {
        _ if part.is_empty() || part == "\\t" || part == "#011" => '\t',
        (Some(only), None) if !only.is_alphanumeric() => only,
        _ => {
            let code = part.strip_prefix('0').unwrap_or(part).strip_prefix(['x', 'X'])?;
            char::from_u32(u32::from_str_radix(code, 16).ok()?)?
        }
    };
    Some((delimiter, rest))
}

/// A value may hold the delimiter, so it runs up to the one before the next key.
fn attributes(text: &str, delimiter: char, document: &mut Document) {
    let starts = text.match_indices(delimiter).filter_map(|(at, own)| {
        let next = text.get(at + own.len()..)?;
        let next = next.strip_prefix(' ').unwrap_or(next);
        pairs::split_key(next).map(|_| (at, text.len() - next.len()))
    });
    let mut start = 0;
    for (end, next) in starts.chain([(text.len(), text.len())]) {
        let pair = text.get(start..end).unwrap_or_default().trim_end_matches(delimiter);
        match pairs::split_key(pair).unwrap_or(("text", pair)) {
            // Trend Micro goes on after spaces here. No other value is split, as it may be forged.
            ("sev", _) => _ = pairs::push_all(pair, document),
            (key, value) => {
                let value = between_quotes(value.trim()).unwrap_or(value);
                document.push(key, unescape(key, value, &['=', '|', '"', delimiter]).trim());
            }
        }
        start = next;
    }
}
