//! Lucene regular expressions. The caller's text gets into one only through [`escaped`].
//!
//! `wildcard` queries would be simpler, but their `case_insensitive` knows only ASCII.

use std::collections::HashMap;
use std::sync::LazyLock;

use soc_core::text::fold;

/// What is left of `index.max_regex_length`, 1,000 by default, beside the ends of a pattern.
const ROOM: usize = 880;
/// What the reader trims from a value.
pub(super) const BLANK: &str =
    "[\t-\r \u{85}\u{a0}\u{1680}\u{2000}-\u{200a}\u{2028}\u{2029}\u{202f}\u{205f}\u{3000}]*";
/// `İ` is the one letter that folds to two characters: `i` and this.
const DOT_ABOVE: char = '\u{307}';

/// For each folded character, the others that fold to it.
static UNFOLDED: LazyLock<HashMap<char, String>> = LazyLock::new(|| {
    let mut others: HashMap<char, String> = HashMap::from([('σ', "ς".into())]);
    // No later plane has letter case.
    for letter in ('\0'..'\u{20000}').filter(|letter| !letter.to_lowercase().eq([*letter])) {
        let mut folded = letter.to_lowercase();
        if let (Some(one), None) = (folded.next(), folded.next()) {
            others.entry(one).or_default().push(letter);
        }
    }
    others
});

/// A pattern for this one character.
pub(super) fn escaped(c: char) -> String {
    // guard: cluster_text_is_literal
    if c.is_ascii_punctuation() { format!("\\{c}") } else { c.into() }
}

/// A pattern in pieces, so that it can be cut short.
#[derive(Clone, Default)]
pub(super) struct Pattern(pub(super) Vec<String>);

impl Pattern {
    pub(super) fn exactly(text: &str) -> Self {
        Self(text.chars().map(escaped).collect())
    }

    /// Whatever folds to the same as `text`.
    pub(super) fn any_case(text: &str) -> Self {
        let (folded, mut pieces) = (fold(text), Vec::new());
        let mut chars = folded.chars().peekable();
        while let Some(c) = chars.next() {
            pieces.push(match UNFOLDED.get(&c) {
                _ if c == 'i' && chars.next_if_eq(&DOT_ABOVE).is_some() => {
                    format!("(İ|[iI]{DOT_ABOVE})")
                }
                Some(others) => format!("[{c}{others}]"),
                None => escaped(c),
            });
        }
        Self(pieces)
    }

    /// The same for a part of a value, which may begin or end inside the fold of `İ`.
    pub(super) fn any_case_within(text: &str) -> Self {
        let Self(mut pieces) = Self::any_case(text);
        if let Some(last) = pieces.last_mut().filter(|_| text.ends_with('i')) {
            *last = "[iIİ]".into();
        }
        if let Some(first) = pieces.first_mut().filter(|_| text.starts_with(DOT_ABOVE)) {
            *first = format!("[{DOT_ABOVE}İ]");
        }
        Self(pieces)
    }

    /// All of it, if a cluster takes so much.
    pub(super) fn whole(&self) -> Option<String> {
        Some(self.0.concat()).filter(|text| length(text) <= ROOM)
    }

    /// As much of its start as a cluster takes.
    pub(super) fn start(&self) -> String {
        let mut used = 0;
        let fitting = self.0.iter().take_while(|piece| {
            used += length(piece);
            used <= ROOM
        });
        fitting.map(String::as_str).collect()
    }
}

/// As Java counts.
pub(super) fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

pub(super) fn within(pattern: &str) -> String {
    format!(".*{pattern}.*")
}

/// The pattern with nothing, or one of the characters of `class`, on each side.
pub(super) fn bounded(pattern: &str, class: &str) -> String {
    format!("(.*{class})?{pattern}({class}.*)?")
}

/// Patterns that together match any of `options`, as few as will hold them.
pub(super) fn any_of(options: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut batches: Vec<String> = Vec::new();
    for option in options {
        match batches.last_mut().filter(|batch| length(batch) + length(&option) < ROOM) {
            Some(batch) => *batch += &format!("|{option}"),
            None => batches.push(option),
        }
    }
    batches
}

/// The same between blanks.
pub(super) fn trimmed_any_of(options: impl IntoIterator<Item = String>) -> Vec<String> {
    any_of(options).iter().map(|batch| format!("{BLANK}({batch}){BLANK}")).collect()
}
