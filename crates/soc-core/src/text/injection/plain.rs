//! Undoes the spellings that hide a word from a filter but not from a model.

use std::borrow::Cow;

use unicode_normalization::char::{decompose_compatible, is_combining_mark};
use unicode_security::skeleton;

use crate::text::is_hidden;

/// Stands for a hidden character, which may be inside a word or between two.
pub(super) const SOFT_BREAK: u8 = 0x1F;
/// Unicode's list of confusables lacks most of these.
const SMALL_CAPITALS: &str = "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘǫʀꜱᴛᴜᴠᴡxʏᴢ";

/// The text as ASCII: escapes decoded, look-alikes replaced, and all else a space.
pub(crate) fn plain(text: &str) -> Cow<'_, [u8]> {
    match unescaped(text) {
        Cow::Borrowed(text) if text.is_ascii() => Cow::Borrowed(text.as_bytes()),
        text => Cow::Owned(to_ascii(&text)),
    }
}

pub(super) fn unescaped(text: &str) -> Cow<'_, str> {
    // Twice, as a URL inside a URL is encoded twice.
    decode(text).map_or(text.into(), |once| decode(&once).unwrap_or(once).into())
}

/// The ASCII character that an invisible tag character mirrors.
pub(super) fn untagged(c: char) -> Option<u8> {
    u8::try_from(u32::from(c).checked_sub(0xE0000)?).ok().filter(u8::is_ascii)
}

/// Decodes `%41`, `\x41`, `\u0041`, `&#65;`, `&#x41;` and `&lt;`. `None` if there are none.
fn decode(text: &str) -> Option<String> {
    let bytes = text.as_bytes();
    let (mut decoded, mut copied) = (Vec::new(), 0);
    for at in memchr::memchr3_iter(b'%', b'\\', b'&', bytes) {
        let Some((unit, length)) = escape_at(bytes.get(at..)?) else { continue };
        decoded.extend_from_slice(bytes.get(copied..at)?);
        match unit {
            Unit::Byte(byte) => decoded.push(byte),
            Unit::Char(c) => decoded.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
        copied = at + length;
    }
    (copied > 0).then(|| {
        decoded.extend_from_slice(bytes.get(copied..).unwrap_or_default());
        String::from_utf8_lossy(&decoded).into_owned()
    })
}

enum Unit {
    Byte(u8),
    Char(char),
}

/// What the escape at the start of `bytes` stands for, and its length.
fn escape_at(bytes: &[u8]) -> Option<(Unit, usize)> {
    let number =
        |digits: &[u8], radix| u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok();
    let byte = |digits: &[u8]| u8::try_from(number(digits, 16)?).ok().map(Unit::Byte);
    let code = |digits: &[u8], radix| char::from_u32(number(digits, radix)?).map(Unit::Char);
    match bytes {
        [b'%', rest @ ..] => Some((byte(rest.get(..2)?)?, 3)),
        [b'\\', b'x', rest @ ..] => Some((byte(rest.get(..2)?)?, 4)),
        [b'\\', b'u', rest @ ..] => Some((code(rest.get(..4)?, 16)?, 6)),
        [b'&', rest @ ..] => {
            let name = rest.get(..rest.iter().take(10).position(|byte| *byte == b';')?)?;
            let unit = match name {
                b"lt" => Unit::Byte(b'<'),
                b"gt" => Unit::Byte(b'>'),
                b"quot" => Unit::Byte(b'"'),
                b"nbsp" => Unit::Byte(b' '),
                [b'#', b'x' | b'X', digits @ ..] => code(digits, 16)?,
                [b'#', digits @ ..] => code(digits, 10)?,
                _ => return None,
            };
            Some((unit, name.len() + 2))
        }
        _ => None,
    }
}

pub(super) fn to_ascii(text: &str) -> Vec<u8> {
    let mut ascii = Vec::with_capacity(text.len());
    for c in text.chars() {
        if c.is_ascii() {
            ascii.push(c as u8);
            continue;
        }
        decompose_compatible(c, |c| match untagged(c) {
            _ if c.is_ascii() => ascii.push(c as u8),
            Some(byte) => ascii.push(byte),
            None if is_combining_mark(c) => {}
            None if is_hidden(c) => ascii.push(SOFT_BREAK),
            None => ascii.push(look_alike(c).unwrap_or(b' ')),
        });
    }
    ascii
}

fn look_alike(c: char) -> Option<u8> {
    let confusable = |c: char| {
        let mut buffer = [0; 4];
        let mut prototype = skeleton(c.encode_utf8(&mut buffer)).filter(|c| !is_combining_mark(*c));
        match (prototype.next()?, prototype.next()) {
            // In Unicode's list, `l` stands for `I` too, and `rn` for `m`.
            ('l', None) if c.is_uppercase() => Some(b'I'),
            ('r', Some('n')) => Some(b'm'),
            (only, None) => u8::try_from(only).ok().filter(u8::is_ascii),
            _ => None,
        }
    };
    let small_capital = || SMALL_CAPITALS.chars().zip(b'a'..).find(|(small, _)| *small == c);
    small_capital()
        .map(|(_, letter)| letter)
        .or_else(|| confusable(c))
        .or_else(|| Some(confusable(c.to_uppercase().next()?)?.to_ascii_lowercase()))
}
