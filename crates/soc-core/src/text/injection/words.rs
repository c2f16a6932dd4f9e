//! Cuts plain text into words, and notes the punctuation around each.

use std::ops::ControlFlow;

use super::plain::SOFT_BREAK;

/// What may stand around a word. A rule asks for one by its sign.
pub(super) mod mark {
    /// `^`: where an order's verb stands, first in a clause or after a word such as "please".
    pub(crate) const ORDER: u8 = 1;
    /// `<`: after `<`, `</` or `<|`.
    pub(crate) const TAG: u8 = 1 << 1;
    /// `[`: after `[` or `[/`.
    pub(crate) const BRACKET: u8 = 1 << 2;
    /// `#`: after a ruler such as `##`, `--` or `==`.
    pub(crate) const RULER: u8 = 1 << 3;
    /// `_`: after an underscore.
    pub(crate) const JOINED: u8 = 1 << 4;
    /// `/`: first in a path or a dot file's name.
    pub(crate) const PATH: u8 = 1 << 5;
    /// `:` behind the word: before `:`, `,`, `>` or `]`, as a label or an address is.
    pub(crate) const LABEL: u8 = 1 << 6;
    /// `(` behind the word: before `(` or `{`.
    pub(crate) const CALL: u8 = 1 << 7;
}

/// Stands for any word in a rule.
pub(super) const ANY: u64 = 0;
/// No word of a rule has as many letters.
const MOST_PARTS: usize = 24;
const LEAD_INS: [u64; 10] = [
    key(b"please"),
    key(b"must"),
    key(b"should"),
    key(b"always"),
    key(b"first"),
    key(b"then"),
    key(b"also"),
    key(b"now"),
    key(b"and"),
    key(b"just"),
];

#[derive(Clone, Copy)]
pub(super) struct Word {
    pub(super) key: u64,
    pub(super) marks: u8,
    /// The positions of its first and last part.
    pub(super) span: [usize; 2],
}

/// A hash that is the same for `Ignore`, `lgnore` and `1gn0re`. Short words must be exact, or
/// every `a1` in a hex dump would be "AI".
pub(super) const fn key(word: &[u8]) -> u64 {
    let (mut hash, mut rest) = (0xCBF2_9CE4_8422_2325_u64, word);
    while let [byte, after @ ..] = rest {
        rest = after;
        let letter = match *byte | 0x20 {
            common @ (b'a'..=b'k' | b'm'..=b'z') => common,
            _ if !byte.is_ascii_alphanumeric() => continue,
            exact if word.len() < 4 => exact,
            b'l' | b'1' => b'i',
            b'0' => b'o',
            b'3' => b'e',
            b'4' => b'a',
            b'5' => b's',
            b'7' => b't',
            other => other,
        };
        hash = (hash ^ letter as u64).wrapping_mul(0x0100_0000_01B3);
    }
    hash
}

/// Visits each word. One that may be several (`camelCase`, or with a hidden character inside) is
/// visited in parts, and then whole.
pub(super) fn each_word<B>(
    text: &[u8],
    mut visit: impl FnMut(Word) -> ControlFlow<B>,
) -> ControlFlow<B> {
    let (mut rest, mut position, mut previous) = (text, 0, ANY);
    while let Some(start) = rest.iter().position(u8::is_ascii_alphanumeric) {
        let (gap, from_word) = rest.split_at(start);
        let (whole, first) = (from_word, position + 1);
        let mut lead = marks_before(gap, position == 0);
        if LEAD_INS.contains(&previous) {
            lead |= mark::ORDER;
        }
        rest = from_word;
        let mut marks = lead;
        loop {
            let after_backslash = position < first && gap.ends_with(b"\\");
            let (part, after) = rest.split_at(part_length(rest, after_backslash));
            let (soft, next) = after.split_at(after.iter().take_while(|b| is_soft(**b)).count());
            let goes_on = next.first().is_some_and(u8::is_ascii_alphanumeric);
            let trail = if goes_on { 0 } else { marks_after(next) };
            (position, previous) = (position + 1, key(part));
            visit(Word { key: previous, marks: marks | trail, span: [position; 2] })?;
            // `\n` in text that was logged escaped is a line break.
            marks = if after_backslash && part == b"n" { mark::ORDER } else { 0 };
            rest = next;
            if !goes_on {
                if position > first && position - first < MOST_PARTS {
                    let (whole, _) = whole.split_at(whole.len() - next.len() - soft.len());
                    visit(Word { key: key(whole), marks: lead | trail, span: [first, position] })?;
                }
                break;
            }
        }
    }
    ControlFlow::Continue(())
}

fn is_soft(byte: u8) -> bool {
    matches!(byte, b'\'' | 0..=8 | 0x0E..=SOFT_BREAK | 0x7F)
}

fn part_length(text: &[u8], after_backslash: bool) -> usize {
    if after_backslash && matches!(text, [b'n' | b'r' | b't', ..]) {
        return 1;
    }
    let mut after_lower = false;
    let ends = |byte: &u8| {
        let starts_camel_case_word = after_lower && byte.is_ascii_uppercase();
        after_lower = byte.is_ascii_lowercase();
        starts_camel_case_word || !byte.is_ascii_alphanumeric()
    };
    text.iter().position(ends).unwrap_or(text.len())
}

fn marks_before(gap: &[u8], is_first: bool) -> u8 {
    let opens_clause = |byte: &u8| b"\n.,:;!?()[]<>\"|*#".contains(byte);
    let order =
        is_first || gap == b"\n" || gap.len() > 1 && gap.iter().any(opens_clause) || gap == b" - ";
    let kind = match gap {
        [] | [b' '] => 0,
        [.., b'<'] | [.., b'<', b'/' | b'|' | b' '] => mark::TAG | mark::ORDER,
        [.., b'['] | [.., b'[', b'/'] => mark::BRACKET | mark::ORDER,
        [.., b'_'] => mark::JOINED,
        [.., b'~', b'/' | b'\\'] | [.., b':', b'\\'] | [.., b'.' | b'~', b'/', b'.'] => mark::PATH,
        [.., b' ' | b'`' | b'"' | b'\'' | b'(', b'/' | b'.'] | [.., b'.', b'/'] => mark::PATH,
        _ => match gap.trim_ascii_end() {
            [.., one, two] if one == two && b"#-=*".contains(one) => mark::RULER | mark::ORDER,
            _ => 0,
        },
    };
    kind | if order { mark::ORDER } else { 0 }
}

fn marks_after(rest: &[u8]) -> u8 {
    match rest {
        [b':' | b',' | b'>' | b']', ..] | [b'"' | b'*' | b'|' | b' ', b':' | b'>' | b']', ..] => {
            mark::LABEL
        }
        [b'(' | b'{', ..] | [b' ', b'{', ..] => mark::CALL,
        _ => 0,
    }
}
