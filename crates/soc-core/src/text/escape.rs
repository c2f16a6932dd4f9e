//! The reversible escape that record text passes through on its way out.

use std::cell::OnceCell;
use std::fmt::Write;
use std::sync::LazyLock;

use memchr::{memmem, memrchr};
use regex::{Captures, Regex};

use crate::pattern::fixed;

const OPEN: char = '⟦';
/// Marks that text was left out here. A record cannot forge either mark, as `⟦` is escaped.
pub(crate) const CUT_END: &str = "⟦…cut⟧";
pub(crate) const CUT_START: &str = "⟦cut…⟧";

static HIDDEN: LazyLock<Regex> =
    LazyLock::new(|| fixed(r"[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]"));
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| fixed(r"⟦U\+([0-9A-F]{4,6})⟧"));
static DEFANGED: LazyLock<Regex> = LazyLock::new(|| fixed(r"(?i-u)(?:hxxp|fxp)s?://"));

/// Whether line breaks and tabs may stay.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layout {
    OneLine,
    Lines,
}

/// The escaped start of a text.
pub(crate) struct Escaped {
    pub(crate) text: String,
    /// How many bytes of the original it stands for.
    pub(crate) consumed: usize,
}

/// Whether a reader could miss this character, or a terminal act on it.
pub(crate) fn is_hidden(c: char) -> bool {
    if c.is_ascii() { c.is_ascii_control() } else { HIDDEN.is_match(c.encode_utf8(&mut [0; 4])) }
}

/// Escapes as much of `original` as takes at most `max_bytes` inside a JSON string.
pub(crate) fn escape(original: &str, layout: Layout, max_bytes: usize) -> Escaped {
    let markup = Markup::of(original);
    let mut text = String::with_capacity(original.len().min(max_bytes));
    // `only_margin`: the line so far has only indentation and Markdown list or quote marks.
    let (mut consumed, mut json_bytes, mut only_margin) = (0, 0, true);
    while let Some((before, rest)) = original.split_at_checked(consumed)
        && let Some(c) = rest.chars().next()
    {
        let inert = inert_bytes(rest.as_bytes(), max_bytes - json_bytes);
        if let Some(run) = rest.get(..inert).filter(|run| !run.is_empty()) {
            text.push_str(run);
            only_margin = only_margin && run.chars().all(is_of_margin);
            (consumed, json_bytes) = (consumed + inert, json_bytes + inert);
            continue;
        }
        let start = text.len();
        let mut taken = c.len_utf8();
        // guard: url_defang
        if let Some(scheme) = scheme_at(rest, ["http", "ftp"]) {
            text.push_str(&swap_scheme_letters(scheme));
            taken = scheme.len();
        } else if let Some(scheme) = scheme_at(rest, ["hxxp", "fxp"]) {
            // Text that was defanged already must stay apart from text that is defanged here.
            text.push_str(&scheme.replace(':', "⟦U+003A⟧"));
            taken = scheme.len();
        } else if needs_escape(c, rest, layout) || markup.opens_at(before, rest, only_margin) {
            let _ = write!(text, "{OPEN}U+{:04X}⟧", u32::from(c));
        } else {
            text.push(c);
        }
        json_bytes +=
            text.len() - start + usize::from(matches!(c, '"' | '\\' | '\n' | '\r' | '\t'));
        if json_bytes > max_bytes {
            text.truncate(start);
            break;
        }
        only_margin = c == '\n' || (only_margin && is_of_margin(c));
        consumed += taken;
    }
    Escaped { text, consumed }
}

/// How many of the first bytes, up to `most`, start no URL or markup and are themselves in JSON.
fn inert_bytes(text: &[u8], most: usize) -> usize {
    let is_inert = |(at, byte): &(usize, &u8)| match byte {
        b'h' | b'H' | b'f' | b'F' => !matches!(text.get(at + 1), Some(b't' | b'T' | b'x' | b'X')),
        b' ' | b'.' | b'-' | b'_' | b':' | b'/' => true,
        _ => byte.is_ascii_alphanumeric(),
    };
    text.iter().take(most).enumerate().take_while(is_inert).count()
}

fn is_of_margin(c: char) -> bool {
    matches!(c, ' ' | '\t' | '>' | '-' | '+' | '*' | '.' | ')' | '0'..='9')
}

fn needs_escape(c: char, rest: &str, layout: Layout) -> bool {
    let is_layout = matches!(c, '\n' | '\t') || rest.starts_with("\r\n");
    // guard: hidden_characters
    let hidden = is_hidden(c) && !(is_layout && layout == Layout::Lines);
    // guard: forged_escape
    hidden || c == OPEN
}

/// Finds the few characters on which CommonMark's links, images, HTML and entities depend, so
/// that ordinary log text such as `sshd[22]: a < b` stays readable.
struct Markup<'t> {
    text: &'t [u8],
    /// Looked for only on need, as the text may be far longer than what is shown of it.
    last_label_end: OnceCell<Option<usize>>,
    last_at_sign: OnceCell<Option<usize>>,
}

impl<'t> Markup<'t> {
    fn of(text: &'t str) -> Self {
        Self {
            text: text.as_bytes(),
            last_label_end: OnceCell::new(),
            last_at_sign: OnceCell::new(),
        }
    }

    fn has_label_end_after(&self, at: usize) -> bool {
        *self.last_label_end.get_or_init(|| memmem::rfind(self.text, b"]:")) > Some(at)
    }

    fn has_at_sign_after(&self, at: usize) -> bool {
        *self.last_at_sign.get_or_init(|| memrchr(b'@', self.text)) > Some(at)
    }

    fn opens_at(&self, before: &str, rest: &str, only_margin: bool) -> bool {
        match rest.as_bytes() {
            // guard: markdown_link
            [b'(', ..] => before.ends_with(']'),
            // guard: markdown_definition
            [b'[', ..] => only_margin && self.has_label_end_after(before.len()),
            // guard: markdown_html
            [b'<', next, ..] if next.is_ascii_alphabetic() || b"/!?".contains(next) => true,
            [b'<', next, ..] => next.is_ascii_graphic() && self.has_at_sign_after(before.len()),
            // guard: markdown_entity
            [b'&', name @ ..] => is_entity(name),
            _ => false,
        }
    }
}

fn is_entity(after_ampersand: &[u8]) -> bool {
    let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'#';
    let length = after_ampersand.iter().take(32).take_while(in_name).count();
    length > 1 && after_ampersand.get(length) == Some(&b';')
}

/// The `name://` or `names://` that `text` starts with, in its own letter case.
fn scheme_at<'t>(text: &'t str, names: [&str; 2]) -> Option<&'t str> {
    let name = names.into_iter().find(|name| {
        text.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name))
    })?;
    let after_name = text.get(name.len()..)?;
    let after = after_name.strip_prefix(['s', 'S']).unwrap_or(after_name).strip_prefix("://")?;
    text.get(..text.len() - after.len())
}

/// Turns `http` into `hxxp` and back, keeping the letter case.
pub(super) fn swap_scheme_letters(scheme: &str) -> String {
    let swap = |c| match c {
        't' => 'x',
        'T' => 'X',
        'x' => 't',
        'X' => 'T',
        other => other,
    };
    scheme.chars().map(swap).collect()
}

/// Makes hidden characters visible, and leaves all else as it is, line breaks and tabs too. This is for
/// an operator's terminal, where paths and URLs must stay usable.
pub fn visible(text: &str) -> String {
    let show = |c: char| match c {
        '\n' | '\t' => c.to_string(),
        _ if is_hidden(c) => format!("{OPEN}U+{:04X}⟧", u32::from(c)),
        _ => c.to_string(),
    };
    text.chars().map(show).collect()
}

/// Replaces each `⟦U+XXXX⟧` with its character.
pub(crate) fn decode_escapes(shown: &str) -> String {
    let decode = |found: &Captures<'_>| {
        let code = found.get(1).and_then(|hex| u32::from_str_radix(hex.as_str(), 16).ok());
        code.and_then(char::from_u32).map_or(found.get_match().as_str().to_owned(), String::from)
    };
    ESCAPE.replace_all(shown, decode).into_owned()
}

/// The exact inverse of [`escape`].
pub(crate) fn unescape(shown: &str) -> String {
    let restore = |found: &Captures<'_>| swap_scheme_letters(found.get_match().as_str());
    decode_escapes(&DEFANGED.replace_all(shown, restore))
}
