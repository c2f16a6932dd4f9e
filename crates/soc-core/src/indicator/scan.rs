//! Finds the indicators that occur whole in a text.

use std::borrow::Cow;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::LazyLock;

use regex::Regex;

use super::{Indicator, IndicatorKind, parse};
use crate::pattern::fixed;
use crate::text::refang;

/// Calls `found` for everything that could be an indicator, file names included. Sightings are
/// based on this, where a false match is harmless and a missed one is not.
pub(crate) fn for_each_in(text: &str, mut found: impl FnMut(Indicator)) {
    // Every indicator but a hash has one of these marks, or a bracket from defanging.
    if text.len() < 32
        && !text.bytes().any(|b| matches!(b, b'.' | b':' | b'@' | b'[' | b'(' | b'{'))
    {
        return;
    }
    let text = prepared(text);
    for (written, url) in urls(&text).filter_map(|written| Some((written, parse::url(written)?))) {
        // A host in disguise, as in `http://3405803785/`, is not found in the text below.
        let is_hidden = |host: &&Indicator| {
            host.kind() != IndicatorKind::Other && !written.contains(host.key())
        };
        url.host().filter(is_hidden).cloned().into_iter().for_each(&mut found);
        found(url);
    }
    outside_urls(&text, &mut found);
}

pub(super) fn ends_url(c: char) -> bool {
    c.is_whitespace() || c.is_control() || "\"'<>`|".contains(c) || c >= '\u{2000}'
}

/// Without the brackets around it and the punctuation after it.
pub(super) fn trim_url(word: &str) -> &str {
    let url = word.trim_start_matches(['(', '[']);
    let mut depth = 0;
    let end = url.char_indices().find(|(_, c)| {
        depth += i64::from("([{".contains(*c)) - i64::from(")]}".contains(*c));
        depth < 0
    });
    url.get(..end.map_or(url.len(), |(at, _)| at))
        .unwrap_or(url)
        .trim_end_matches(['.', ',', ';', ':', '!', '?'])
}

/// The text refanged, with a space before each URL of a list such as `http://a,http://b`.
pub(super) fn prepared(text: &str) -> Cow<'_, str> {
    static NEXT_URL: LazyLock<Regex> = LazyLock::new(|| fixed(r"[,;(]([A-Za-z]+://)"));
    let text = refang(text);
    if text.contains("://") && NEXT_URL.is_match(&text) {
        return NEXT_URL.replace_all(&text, " $1").into_owned().into();
    }
    text
}

pub(super) fn urls(text: &str) -> impl Iterator<Item = &str> {
    let words = text.contains("://").then(|| text.split(ends_url)).into_iter().flatten();
    words.filter_map(|word| {
        let (before, _) = word.split_once("://")?;
        let start = before.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len();
        word.get(start..).map(trim_url)
    })
}

/// Letters from U+2000 on end a name, since CJK text puts no spaces around one.
fn is_name_char(c: char) -> bool {
    matches!(c, '.' | '-' | '_') || (c.is_alphanumeric() && c < '\u{2000}')
}

/// The runs of a text that may hold an indicator: those with a dot, an `@` or two colons, and those
/// as long as a hash. Every event's text passes through here, so it goes by bytes.
fn marked_runs(text: &str) -> impl Iterator<Item = &str> {
    const ENDS_RUN: u8 = u8::MAX;
    static WEIGHTS: LazyLock<[u8; 256]> = LazyLock::new(|| {
        std::array::from_fn(|byte| match byte as u8 {
            b'.' | b'@' => 2,
            b':' => 1,
            b'-' | b'_' | b'%' | b'+' | 0x80.. => 0,
            byte if byte.is_ascii_alphanumeric() => 0,
            _ => ENDS_RUN,
        })
    });
    let (weights, mut rest) = (&*WEIGHTS, text);
    std::iter::from_fn(move || {
        let (mut start, mut weight) = (0, 0);
        for (at, byte) in rest.bytes().enumerate() {
            match weights.get(usize::from(byte)).copied().unwrap_or(ENDS_RUN) {
                ENDS_RUN if weight >= 2 || at - start >= 32 => {
                    let (before, after) = rest.split_at_checked(at)?;
                    rest = after;
                    return before.get(start..);
                }
                ENDS_RUN => (start, weight) = (at + 1, 0),
                own => weight += usize::from(own),
            }
        }
        let last = std::mem::take(&mut rest).get(start..)?;
        (weight >= 2 || last.len() >= 32).then_some(last)
    })
}

pub(super) fn outside_urls(text: &str, found: &mut impl FnMut(Indicator)) {
    let ends_word = |c: char| !c.is_ascii() && !is_name_char(c);
    for word in marked_runs(text).flat_map(|run| run.split(ends_word)) {
        if word.len() < 3 {
            continue;
        }
        if let Some(address) = ipv6(word) {
            found(address.into());
        }
        for part in word.split(':') {
            let mut names = part;
            if let Some(email) = parse::email(part.trim_matches(['.', '-'])) {
                found(email);
                // The mailbox of `ann.li@corp.example` is no domain.
                names = part.split_once('@').map_or(part, |(_, domain)| domain);
            }
            for name in names.split(['@', '%', '+']) {
                in_name(name, found);
            }
        }
    }
}

fn ipv6(word: &str) -> Option<IpAddr> {
    let word = word.split('%').next()?.trim_end_matches('.');
    if word.bytes().filter(|byte| *byte == b':').count() < 2 {
        return None;
    }
    let parse = |text: &str| text.parse::<Ipv6Addr>().ok();
    let address = parse(word)
        .or_else(|| parse(word.split_once(':')?.1))
        .or_else(|| parse(word.rsplit_once(':')?.0))?;
    // `Add::Face` is valid IPv6, and far more likely to be code.
    word.bytes().any(|byte| byte.is_ascii_digit()).then_some(address.into())
}

fn in_name(name: &str, found: &mut impl FnMut(Indicator)) {
    let name = name.trim_matches(['.', '-']);
    // Markdown's `_name_`. An underscore at the start alone is part of `_dmarc.corp.example`.
    let name = if name.ends_with('_') { name.trim_matches(['_', '.']) } else { name };
    if name.len() >= 32 {
        for hash in name.split(['.', '-', '_']).filter_map(parse::hash) {
            found(hash);
        }
    }
    if !name.contains('.') {
        return;
    }
    for domain in name.split("..").filter_map(parse::domain) {
        found(domain);
    }
    for part in name.split(['-', '_']) {
        if let Ok(address) = part.trim_matches('.').parse::<Ipv4Addr>() {
            found(IpAddr::from(address).into());
        }
    }
}
