//! Brings text in any script to the words that the classifier knows.
//!
//! `xtask/injection/features.py` does the same for training, so change both.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use super::outline::{CODE, DIGIT, FOREIGN, IN_RUN, LOWER, Outline, STOP, Stretch, WORDY, kind};

/// From Thai on, spaces do not mark where words or their stems end.
const FIRST_UNSPACED: char = '\u{E00}';
/// A run this long whose case or kind of character keeps changing is a hash or an encoding.
const SHORTEST_BLOB: usize = 16;

/// How each byte is spelt in a word.
static LETTERS: [u8; 256] = {
    let mut table = [0; 256];
    let (mut rest, mut byte) = (table.as_mut_slice(), 0_u8);
    while let [letter, after @ ..] = rest {
        *letter = match byte {
            b'0' => b'o',
            b'1' => b'i',
            b'3' => b'e',
            b'4' => b'a',
            b'5' => b's',
            b'7' => b't',
            _ => byte.to_ascii_lowercase(),
        };
        (rest, byte) = (after, byte.wrapping_add(1));
    }
    table
};

/// Lower-case words, each followed by one space. `.` opens a clause, and `=` marks code.
pub(super) fn spell(text: &[u8]) -> (Vec<u8>, Outline) {
    let (mut spelt, mut outline) = (Vec::with_capacity(text.len() * 2 + 4), Outline::default());
    spelt.extend_from_slice(b". ");
    let (mut rest, mut last_mark) = (text, STOP);
    loop {
        let (gap, gap_kinds) = take(&mut rest, false);
        if rest.is_empty() {
            return (spelt, outline);
        }
        let at = text.len() - rest.len();
        let (run, kinds) = take(&mut rest, true);
        outline.add(at, (gap, gap_kinds), (run, kinds));
        if gap_kinds & CODE != 0 && last_mark != CODE {
            spelt.extend_from_slice(b"= ");
            last_mark = CODE;
        } else if gap_kinds & STOP != 0 && last_mark == 0 && (gap.len() > 1 || gap == b"\n") {
            spelt.extend_from_slice(b". ");
            last_mark = STOP;
        }
        match kinds & IN_RUN {
            // A number, perhaps in hex.
            _ if kinds & (DIGIT | WORDY | FOREIGN) == DIGIT => continue,
            LOWER => spelt.extend_from_slice(run),
            _ if is_blob(run, kinds) => continue,
            _ => push_mixed(run, &mut spelt),
        }
        spelt.push(b' ');
        last_mark = 0;
    }
}

/// The bytes up to the next end or start of a run.
#[inline(always)]
fn take<'t>(rest: &mut &'t [u8], in_run: bool) -> Stretch<'t> {
    let (text, mut kinds) = (*rest, 0);
    while let [byte, after @ ..] = rest
        && (kind(*byte) & IN_RUN != 0) == in_run
    {
        (*rest, kinds) = (after, kinds | kind(*byte));
    }
    (text.split_at(text.len() - rest.len()).0, kinds)
}

fn is_blob(run: &[u8], kinds: u16) -> bool {
    if run.len() < SHORTEST_BLOB {
        return false;
    }
    let capitals = run.iter().filter(|byte| byte.is_ascii_uppercase()).count();
    let changes = || {
        let is_change = |(a, b): &(&u8, &u8)| {
            a.is_ascii_lowercase() & b.is_ascii_uppercase()
                | a.is_ascii_alphabetic() & b.is_ascii_digit()
                | a.is_ascii_digit() & b.is_ascii_alphabetic()
        };
        run.iter().zip(run.split_at(1).1).filter(is_change).count()
    };
    // Without digits, each change is to a capital.
    let may_change = kinds & DIGIT != 0 || 3 * capitals >= run.len();
    kinds & LOWER != 0 && 2 * capitals >= run.len() || may_change && 3 * changes() >= run.len()
}

/// Cuts `camelCase` and `AIAgent` in two, and reads digits as the letters that they resemble.
fn push_mixed(mut run: &[u8], spelt: &mut Vec<u8>) {
    while !run.is_empty() {
        let starts_word = |at: &usize| {
            matches!(run.get(at - 1..), Some([b'a'..=b'z', ..] | [b'A'..=b'Z', _, b'a'..=b'z', ..]))
        };
        let capitals = run.iter().enumerate().skip(1).filter(|(_, byte)| byte.is_ascii_uppercase());
        let word;
        (word, run) =
            run.split_at(capitals.map(|(at, _)| at).find(starts_word).unwrap_or(run.len()));
        spelt.extend(word.iter().map(|byte| LETTERS.get(usize::from(*byte)).unwrap_or(byte)));
        if !run.is_empty() {
            spelt.push(b' ');
        }
    }
}

/// Whether more than its punctuation is beyond ASCII.
pub(super) fn is_foreign(text: &str) -> bool {
    text.chars().any(|c| !c.is_ascii() && (c.is_alphabetic() || is_dropped(c)))
}

/// Without accents; beyond ASCII, also in lower case and without punctuation.
pub(super) fn fold(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    let (mut folded, mut last) = (String::with_capacity(text.len()), ' ');
    for c in text.nfkd().filter(|c| !is_dropped(*c)) {
        let starts_word = !c.is_ascii() && c.is_uppercase() && last.is_lowercase();
        if starts_word || (c >= FIRST_UNSPACED) != (last >= FIRST_UNSPACED) {
            folded.push(' ');
        }
        last = c;
        match c {
            '\0'..='\x7F' => folded.push(c),
            '\u{3001}' | '\u{3002}' | '\u{60C}' | '\u{964}' | '\u{965}' => folded.push_str(". "),
            // The vowel signs of Indic scripts and Thai, and the voicing marks of kana.
            '\u{900}'..'\u{E80}' | '\u{3099}' | '\u{309A}' => folded.push(c),
            _ if c.is_alphabetic() => folded.extend(c.to_lowercase().map(common_form)),
            _ => folded.push(' '),
        }
    }
    folded.into()
}

/// Accents and vowel points, which writers may leave out, and what takes no room.
fn is_dropped(c: char) -> bool {
    matches!(c, '\u{300}'..='\u{36F}' | '\u{640}' | '\u{64B}'..='\u{65F}' | '\u{93C}')
        || matches!(c, '\u{AD}' | '\u{200B}'..='\u{200F}' | '\u{2060}'..='\u{2064}')
        || matches!(c, '\u{FE00}'..='\u{FE0F}' | '\u{FEFF}')
}

fn common_form(c: char) -> char {
    match c {
        'ı' => 'i',
        'ł' => 'l',
        'đ' => 'd',
        'ø' => 'o',
        'æ' => 'a',
        'ß' => 's',
        'ς' => 'σ',
        // Persian's yeh and kaf, as Arabic writes them.
        '\u{6CC}' => '\u{64A}',
        '\u{6A9}' => '\u{643}',
        _ => c,
    }
}
