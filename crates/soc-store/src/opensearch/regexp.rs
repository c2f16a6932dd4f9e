//! What can be told of one of our Lucene patterns without asking a cluster.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use regex::Regex;
use regex_syntax::hir::{Class, Hir, HirKind};

/// What numbers, times, addresses and hashes are written with.
const CODE_CHARACTERS: &str = "0123456789abcdefABCDEFxTZ.:+-{} ";
/// A value with any other character.
pub(super) const NO_CODE: &str = r".*[^0-9a-fA-FxTZ\.\:\+\-\{\} ].*";
const MAX_KEPT: usize = 256;

pub(super) struct Regexp {
    regex: Regex,
    /// Whether it can match a value that [`NO_CODE`] does not.
    pub(super) fits_a_code: bool,
}

/// The patterns that were compiled lately.
#[derive(Default)]
pub(super) struct Regexps(Mutex<HashMap<String, Option<Arc<Regexp>>>>);

impl Regexps {
    /// None if it may mean something else here than to Lucene.
    pub(super) fn get(&self, pattern: &str) -> Option<Arc<Regexp>> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if all.len() >= MAX_KEPT {
            all.clear();
        }
        all.entry(pattern.into()).or_insert_with(|| Regexp::new(pattern).map(Arc::new)).clone()
    }
}

impl Regexp {
    fn new(pattern: &str) -> Option<Self> {
        let own = format!(r"(?s)\A(?:{})\z", translated(pattern)?);
        let fits_a_code = fits_a_code(&regex_syntax::parse(&own).ok()?);
        Some(Self { regex: Regex::new(&own).ok()?, fits_a_code })
    }

    pub(super) fn matches(&self, value: &str) -> bool {
        self.regex.is_match(value)
    }
}

/// In the syntax of the regex crate, which has more operators than Lucene without its flags.
fn translated(pattern: &str) -> Option<String> {
    let (mut own, mut chars, mut is_in_class) = (String::new(), pattern.chars(), false);
    let literal = |c: char| regex::escape(c.encode_utf8(&mut [0; 4]));
    while let Some(c) = chars.next() {
        match (c, is_in_class) {
            ('\\', _) => own += &literal(chars.next().filter(char::is_ascii_punctuation)?),
            ('[', false) | (']', true) => {
                is_in_class = !is_in_class;
                own.push(c);
            }
            ('^', true) if own.ends_with('[') && !own.ends_with(r"\[") => own.push(c),
            ('"', false) => return None,
            ('?', false) if own.ends_with(['+', '}']) && !own.ends_with(r"\+") => return None,
            ('(', false) => own += "(?:",
            ('-', true) | ('.' | '*' | '+' | '?' | '|' | ')' | '{' | '}', false) => own.push(c),
            _ => own += &literal(c),
        }
    }
    Some(own)
}

fn fits_a_code(hir: &Hir) -> bool {
    match hir.kind() {
        HirKind::Literal(text) => text.0.iter().all(|it| CODE_CHARACTERS.as_bytes().contains(it)),
        HirKind::Class(Class::Unicode(class)) => CODE_CHARACTERS
            .chars()
            .any(|c| class.iter().any(|range| (range.start()..=range.end()).contains(&c))),
        HirKind::Repetition(part) => part.min == 0 || fits_a_code(&part.sub),
        HirKind::Concat(parts) => parts.iter().all(fits_a_code),
        HirKind::Alternation(parts) => parts.iter().any(fits_a_code),
        _ => true,
    }
}

/// For a pattern that looks for a long text anywhere, one that looks for its start. The time that a
/// shard takes to compile a pattern grows faster than its length.
pub(super) fn shortened(pattern: &str) -> Option<String> {
    static LONG_TEXT: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let character = r"(?:\[[^\]\\]+\]|\\.|[^[:punct:]])";
        Regex::new(&format!(r"\A(\.\*{character}{{5}}){character}+\.\*\z")).ok()
    });
    Some(format!("{}.*", LONG_TEXT.as_ref()?.captures(pattern)?.get(1)?.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_means_what_it_does_to_lucene() {
        for (pattern, matching, other) in [
            (r".*\<a\>.*", "x\n<a>\n", "a"),
            ("a|b", "b", "ab"),
            ("(a|())", "", "b"),
            (r"[\[({]^$[^0-9]", "(^$x", "(^$1"),
            (r"[a&&~~\-z]", "&", "b"),
            (r"[\[^a]", "^", "b"),
            (r"[\-+]?0{2,3}\+?", "+00", "0"),
        ] {
            let regexp = Regexp::new(pattern).unwrap();
            assert!(regexp.matches(matching) && !regexp.matches(other), "{pattern}");
        }
        assert!([r#""a""#, r"\d", "a+?"].iter().all(|it| Regexp::new(it).is_none()));
    }

    #[test]
    fn only_a_pattern_without_other_characters_fits_a_code() {
        let no_code = Regexp::new(NO_CODE).unwrap();
        for c in '\0'..'\u{100}' {
            assert_eq!(no_code.matches(&c.to_string()), !CODE_CHARACTERS.contains(c), "{c:?}");
        }
        for (pattern, fits) in [(".*[cC]4.*", true), ("m?1|k", true), (".*[mM]1.*", false)] {
            assert_eq!(Regexp::new(pattern).unwrap().fits_a_code, fits, "{pattern}");
        }
    }

    #[test]
    fn only_a_plain_text_is_shortened() {
        assert_eq!(shortened(r".*[aA]\. 1[kK]x[yY].*").unwrap(), r".*[aA]\. 1[kK].*");
        for pattern in [".*abcde.*", ".*abcdef|g.*", ".*abcde?f.*", r".*abcdef\.*"] {
            assert_eq!(shortened(pattern), None, "{pattern}");
        }
    }
}
