//! What to look for in any field: a text, or an indicator that stands whole.

use std::net::IpAddr;

use soc_core::record::{Indicator, IndicatorKind};

use super::address::{DOT, dotted, fixed_groups, in_hex};
use super::pattern::{Pattern, bounded, within};

/// How many of a text's words are looked for. Each costs a pass over a field's terms.
const WORDS: usize = 3;
/// The standard analyzer cuts a token after 255 UTF-16 units, wherever that is.
const CUT_TOKEN: &str = ".{128}.*";

pub(super) struct Needle {
    /// Folded.
    pub(super) text: String,
    pub(super) shape: Shape,
    /// A whole value that matches this holds it.
    pub(super) sure: Option<String>,
    /// A whole value that holds it matches this.
    pub(super) maybe: String,
    /// What `maybe` asks for, without what may stand around it.
    pub(super) core: String,
    /// Text with a token that matches this holds it.
    pub(super) sure_token: Option<String>,
    /// Text that holds it has tokens for all the patterns of one of these, most often the first.
    pub(super) tokens: Vec<Vec<String>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    /// Any part of any value.
    Part,
    Address(IpAddr),
    /// A domain or a hash.
    Name,
}

impl Needle {
    pub(super) fn part(text: &str) -> Self {
        let (pattern, words) = (Pattern::any_case_within(text), words(text, true));
        let sure = pattern.whole().map(|whole| within(&whole));
        Self {
            text: text.to_owned(),
            shape: Shape::Part,
            sure_token: sure.clone().filter(|_| words == [text]),
            sure,
            maybe: within(&pattern.start()),
            core: pattern.start(),
            tokens: tokens(words),
        }
    }

    /// A pattern for the longest part of the text that stays inside one token.
    pub(super) fn longest_word(text: &str) -> Option<String> {
        let word = words(text, true).into_iter().max_by_key(|word| word.len())?;
        Some(Pattern::any_case_within(word).start())
    }

    /// What an alert that mentions the indicator holds, and whether that is proof.
    pub(super) fn mention(indicator: &Indicator) -> (Vec<Self>, bool) {
        let key = indicator.key();
        match (indicator.address(), indicator.kind(), indicator.host()) {
            (Some(address), ..) => (vec![Self::address(address)], true),
            (_, IndicatorKind::Domain | IndicatorKind::Hash, _) => (vec![Self::name(key)], true),
            (.., Some(host)) => {
                let rest = key.split_once('/').map(|(_, path)| path);
                let rest =
                    rest.or(key.split_once('@').map(|(mailbox, _)| mailbox)).unwrap_or_default();
                // The digits of `%20` may not be in the alert.
                let plain =
                    rest.split('%').enumerate().filter_map(|(at, it)| it.get(2 * at.min(1)..));
                let words = plain.flat_map(|it| it.split(|c: char| !c.is_ascii_alphanumeric()));
                let word = words.max_by_key(|word| word.len()).filter(|word| !word.is_empty());
                let word = word.map(|word| Self::part(&word.to_ascii_lowercase()));
                (Self::mention(host).0.into_iter().chain(word).collect(), false)
            }
            (_, IndicatorKind::Cidr, _) => {
                (vec![Self::part(key.find('/').and_then(|at| key.get(at..)).unwrap_or(key))], false)
            }
            _ => (vec![Self::part(key)], false),
        }
    }

    pub(super) fn address(address: IpAddr) -> Self {
        let text = address.to_string();
        let plain = Pattern::any_case(&text).start();
        let (sure, core, sure_token, tokens) = match address {
            IpAddr::V4(address) => {
                // Defanged, it falls apart at a dot.
                let halves = text
                    .match_indices('.')
                    .filter_map(|(at, _)| text.get(..at).zip(text.get(at + 1..)));
                let pattern = |half| Pattern::exactly(half).start();
                let (starts, ends): (Vec<_>, Vec<_>) =
                    halves.map(|(a, b)| (pattern(a), pattern(b))).unzip();
                let apart = vec![
                    format!("(.*[^0-9.]\\.*)?({})", starts.join("|")),
                    format!("({})([^0-9.].*)?", ends.join("|")),
                ];
                // As IPv6 it may be written in hex, as in `::ffff:a00:1`.
                let [.., high, low] = address.to_ipv6_mapped().segments();
                let hex = |group: u16| Pattern::any_case(&format!("{group:x}")).start();
                let (high, low) = (hex(high), hex(low));
                let in_hex = vec![within("ffff"), within(&high), within(&low)];
                let tokens = vec![vec![bounded(&plain, "[^0-9]")], apart, in_hex];
                let spelled =
                    format!("({}|[fF]{{4}}:0*{high}:0*{low})", dotted(address.into(), DOT));
                (bounded(&plain, r#"[ "'=,/:\\]"#), spelled, Some(plain), tokens)
            }
            IpAddr::V6(address) => {
                let tokens =
                    tokens(fixed_groups(address.into()).iter().map(String::as_str).collect());
                (bounded(&plain, r#"[ "'=,]"#), in_hex(address.into()), None, tokens)
            }
        };
        let maybe = if address.is_ipv4() { bounded(&core, "[^0-9]") } else { within(&core) };
        let (shape, sure) = (Shape::Address(address), Some(sure));
        Self { text, shape, sure, maybe, core, sure_token, tokens }
    }

    fn name(key: &str) -> Self {
        // An alert may have a label in its own script where the key has Punycode.
        let runs = key.split('.').collect::<Vec<_>>();
        let runs = runs.split(|label| label.starts_with("xn--")).map(|run| run.join("."));
        let certain = runs.max_by_key(String::len).unwrap_or_default();
        let Pattern(pieces) = Pattern::any_case(&certain);
        let defanged =
            pieces.into_iter().map(|piece| if piece == r"\." { DOT.into() } else { piece });
        let (whole, core) = (Pattern::any_case(key).whole(), Pattern(defanged.collect()).start());
        Self {
            text: key.to_owned(),
            shape: Shape::Name,
            sure: whole.as_ref().map(|whole| bounded(whole, r#"[ "'=,/:\\]"#)),
            maybe: within(&core),
            core,
            // The token `evil.example` may come from `not-evil.example`.
            sure_token: whole.filter(|_| !key.contains('.')),
            tokens: tokens(words(&certain, false)),
        }
    }
}

fn tokens(mut words: Vec<&str>) -> Vec<Vec<String>> {
    words.sort_by_key(|word| std::cmp::Reverse(word.len()));
    words.dedup();
    let holding = |word: &str| Pattern::any_case_within(word).start();
    let whole = words.iter().take(WORDS).map(|word| within(&holding(word))).collect();
    // If the analyzer cut a token inside the word, one half of the word is still whole.
    let halves = words.first().and_then(|word| {
        let chars: Vec<char> = word.chars().take(64).collect();
        let (start, end) =
            chars.split_at_checked(chars.len() / 2).filter(|(start, _)| !start.is_empty())?;
        let [start, end] = [start, end].map(|half| holding(&String::from_iter(half)));
        Some(vec![CUT_TOKEN.to_owned(), within(&format!("({start}|{end})"))])
    });
    [whole].into_iter().chain(halves).collect()
}

/// The parts of a text that the standard analyzer keeps inside one token, wherever the text
/// stands. It breaks neither `mimikatz.exe` nor `10.0.0.1` (Unicode Standard Annex 29).
fn words(text: &str, across_dots: bool) -> Vec<&str> {
    let is_letter =
        |c: char| c.is_alphabetic() && matches!(c, '\0'..'\u{2b0}' | 'ά'..='ώ' | 'а'..='џ');
    let is_inner = |c: char| is_letter(c) || c.is_ascii_digit();
    let stands_alone = |c: char| matches!(c, 'ぁ'..='ゖ' | 'ァ'..='ヺ' | '一'..='龥' | '가'..='힣');
    let joins = |before: char, c: char, after: char| match c {
        '.' if before.is_ascii_digit() => across_dots && after.is_ascii_digit(),
        '.' => across_dots && is_letter(before) && is_letter(after),
        _ => c == '_' && is_inner(before) && is_inner(after),
    };
    let (mut words, mut start, mut before) = (Vec::new(), 0, ' ');
    let mut chars = text.char_indices().chain([(text.len(), ' ')]).peekable();
    while let Some((at, c)) = chars.next() {
        if !is_inner(c) && !chars.peek().is_some_and(|(_, after)| joins(before, c, *after)) {
            words.extend(text.get(start..at).filter(|word| !word.is_empty()));
            start = at + c.len_utf8();
            words.extend(text.get(at..start).filter(|_| stands_alone(c)));
        }
        before = c;
    }
    words
}
