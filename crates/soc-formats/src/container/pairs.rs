//! Lines of `key=value`, as FortiGate and logfmt write them.

use super::Entry;
use super::escapes::{unescape, unescaped};
use crate::document::Document;

const SEPARATORS: [char; 5] = [' ', '\t', ',', ';', '|'];
const MAX_KEY: usize = 128;

/// None unless the text starts with a pair, and has another.
pub(super) fn entry(text: &str, document: &mut Document) -> Option<Entry> {
    split_key(text)?;
    document.clear();
    let is_whole = push_all(text, document);
    let broken = || Entry::Broken("a quote is never closed; close it".into());
    (document.len() > 1).then(|| if is_whole { Entry::Document } else { broken() })
}

/// The key that `text` starts with, and what follows its `=`.
pub(super) fn split_key(text: &str) -> Option<(&str, &str)> {
    let is_key = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.-@[]".contains(byte);
    let (key, rest) =
        text.split_at_checked(text.bytes().take(MAX_KEY).take_while(is_key).count())?;
    let is_name = key.starts_with(|c: char| c.is_ascii_alphabetic() || "_@".contains(c));
    Some((key, rest.strip_prefix('=').filter(|_| is_name)?))
}

/// Adds the pairs, and says whether each quote was closed.
pub(super) fn push_all(mut text: &str, document: &mut Document) -> bool {
    // The first separator holds for the line, so `url=/a,b=c` stays whole between spaces.
    let mut separator = None;
    while !text.is_empty() {
        let (key, rest) = split_key(text).unwrap_or(("text", text));
        if let Some(quote @ (b'"' | b'\'')) = rest.bytes().next() {
            let Some((value, rest)) = rest.get(1..).and_then(|rest| split_quoted(rest, quote))
            else {
                return false;
            };
            document.push(key, &unescape(key, value, &[quote.into()]));
            separator = separator.or(rest.chars().next());
            text = rest.trim_start_matches(SEPARATORS);
        } else {
            let (value, rest) = split_bare(rest, separator);
            let value = value.trim();
            // The last pair may end in the separator too.
            let last = separator.filter(|_| rest.is_empty()).and_then(|it| value.strip_suffix(it));
            document.push(key, last.unwrap_or(value));
            separator = separator.or(rest.chars().next());
            text = rest.trim_start_matches(SEPARATORS);
        }
    }
    true
}

/// A value without quotes may hold spaces, so it runs up to the separator before the next key.
fn split_bare(text: &str, separator: Option<char>) -> (&str, &str) {
    // Bars are common inside values, so they separate only if the first one does.
    let has_bars = separator.is_none()
        && text.split_once('|').is_some_and(|(_, rest)| split_key(rest).is_some());
    let separates = |c: char| match separator {
        Some(' ' | '\t') => c == ' ' || c == '\t',
        Some(own) => c == own,
        None => SEPARATORS.contains(&c) && (c != '|' || has_bars),
    };
    let mut ends = text.match_indices(separates).map(|(at, _)| text.split_at(at));
    let is_before_key = |(_, rest): &(&str, &str)| {
        let spaces = rest.bytes().skip(1).take(4).take_while(|byte| *byte == b' ').count();
        rest.get(1 + spaces..).and_then(split_key).is_some()
    };
    ends.find(is_before_key).unwrap_or((text, ""))
}

/// The value up to its closing quote, and what follows that.
fn split_quoted(text: &str, quote: u8) -> Option<(&str, &str)> {
    let split = |at: usize| {
        let (value, rest) = (text.get(..at)?, text.get(at + 1..)?);
        (rest.is_empty() || rest.starts_with(SEPARATORS)).then_some((value, rest))
    };
    let mut quotes = unescaped(text, quote);
    let first = quotes.next();
    // A sender that does not escape ends a folder's name in `\"`.
    let after_folder = || {
        let before = text.get(..first.unwrap_or(text.len()))?;
        split(before.rfind(char::from(quote))?)
    };
    first.and_then(split).or_else(after_folder).or_else(|| quotes.find_map(split))
}
