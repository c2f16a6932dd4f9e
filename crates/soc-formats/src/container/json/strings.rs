//! JSON's strings.

use std::borrow::Cow;

use super::Fault;
use crate::encoding::decode;

/// The text of the string that `bytes` starts with, and its length with the quotes.
pub(super) fn string(bytes: &[u8]) -> Result<(Cow<'_, str>, usize), Fault> {
    let inner = bytes.strip_prefix(b"\"").ok_or(Fault::Syntax)?;
    let (mut end, mut has_escapes) = (0, false);
    loop {
        end += next_special(inner.get(end..).ok_or(Fault::Cut)?).ok_or(Fault::Cut)?;
        match inner.get(end..) {
            Some([b'"', ..]) => break,
            Some([b'\n', ..] | [b'\\', b'\n', ..]) => return Err(Fault::Syntax),
            _ => (end, has_escapes) = (end + 2, true),
        }
    }
    let text = decode(inner.get(..end).unwrap_or_default());
    let text = if has_escapes { unescape(&text).ok_or(Fault::Syntax)?.into() } else { text };
    Ok((text, end + 2))
}

/// The length of the text of the string that `bytes` starts with, if it is whole and has no escape.
#[inline]
pub(super) fn plain_length(bytes: &[u8]) -> Option<usize> {
    let inner = bytes.strip_prefix(b"\"")?;
    next_special(inner).filter(|end| inner.get(*end) == Some(&b'"'))
}

/// The place of the first quote, backslash or line end.
#[inline]
fn next_special(bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    // Most strings are too short for a call of memchr to pay, so their bytes are tested by the word.
    let mut start = 0;
    for word in bytes.as_chunks().0.iter().take(4).map(|word| u64::from_le_bytes(*word)) {
        let places = |byte: u8| {
            let others = word ^ (ONES * u64::from(byte));
            others.wrapping_sub(ONES) & !others & ONES << 7
        };
        match places(b'"') | places(b'\\') | places(b'\n') {
            0 => start += 8,
            found => return Some(start + found.trailing_zeros() as usize / 8),
        }
    }
    Some(start + memchr::memchr3(b'"', b'\\', b'\n', bytes.get(start..)?)?)
}

fn unescape(mut rest: &str) -> Option<String> {
    let (mut text, mut units) = (String::with_capacity(rest.len()), Vec::new());
    while let Some(backslash) = memchr::memchr(b'\\', rest.as_bytes()) {
        let (plain, escape) = rest.split_at_checked(backslash)?;
        text.push_str(plain);
        rest = escape;
        while let Some(after) = rest.strip_prefix("\\u") {
            let (digits, after) = after.split_at_checked(4)?;
            units.push(u16::from_str_radix(digits, 16).ok()?);
            rest = after;
        }
        if !units.is_empty() {
            // Windows names can hold half a surrogate pair, which must not cost the record.
            text.extend(char::decode_utf16(units.drain(..)).map(|c| c.unwrap_or('\u{fffd}')));
            continue;
        }
        text.push(match rest.as_bytes().get(1)? {
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            b'b' => '\u{8}',
            b'f' => '\u{c}',
            same @ (b'"' | b'\\' | b'/') => char::from(*same),
            _ => return None,
        });
        rest = rest.get(2..)?;
    }
    Some(text + rest)
}
