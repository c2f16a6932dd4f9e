use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::escape::swap_scheme_letters;
use crate::pattern::fixed;

static BRACKETED: LazyLock<Regex> =
    LazyLock::new(|| fixed(r"(?i-u) ?[\[({](\.|dot|@|at)[\])}] ?|\[(://|:|/)\]"));
static SCHEME: LazyLock<Regex> = LazyLock::new(|| fixed(r"(?i-u)hxxps?(?::|$)|fxps?://"));

/// Undoes the usual ways of defanging an indicator: `hxxp`, `[.]`, `(dot)`, `[:]`, `[at]`.
pub fn refang(text: &str) -> Cow<'_, str> {
    // Most text has nothing that either pattern needs.
    // It has no branch, so that the compiler vectorises it.
    let is_suspect = |(one, next): (u8, u8)| {
        (one == b'(') | (one | 0x20 == b'{') | ((one | 0x20 == b'x') & (next | 0x20 == b'p'))
    };
    let (bytes, later) = (text.as_bytes(), text.as_bytes().get(1..).unwrap_or_default());
    if !bytes.iter().zip(later).fold(false, |any, (one, next)| any | is_suspect((*one, *next))) {
        return text.into();
    }
    let unbracketed = BRACKETED.replace_all(text, |found: &Captures<'_>| {
        let inner = found.get(1).or_else(|| found.get(2)).map_or("", |inner| inner.as_str());
        match inner.to_ascii_lowercase().as_str() {
            "dot" => ".".to_owned(),
            "at" => "@".to_owned(),
            _ => inner.to_owned(),
        }
    });
    if !SCHEME.is_match(&unbracketed) {
        return unbracketed;
    }
    let restore = |found: &Captures<'_>| swap_scheme_letters(found.get_match().as_str());
    Cow::Owned(SCHEME.replace_all(&unbracketed, restore).into_owned())
}
