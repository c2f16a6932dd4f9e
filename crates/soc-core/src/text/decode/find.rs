//! Finds the base64 in a command line or script.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::payload::{Payload, Place};
use crate::pattern::fixed;

/// A shorter literal is taken only as the call's own argument: short words pass for base64.
const MIN_LITERAL: usize = 16;
/// Wazuh and nested shells put a backslash before a quote.
const QUOTES: &[char] = &['"', '\'', '\\'];

/// A switch that starts with `e`, up to its value. PowerShell takes three dashes besides the hyphen.
static SWITCH: LazyLock<Regex> = LazyLock::new(|| {
    fixed(r#"[-/–—―]["\\]*[eE][acdegmnorstuACDEGMNORSTU"\\]{0,48}['"\\]*[ \t\r\n,]['"\\ \t\r\n,]*"#)
});
static CALL: LazyLock<Regex> =
    LazyLock::new(|| fixed(r#"(?i-u)frombase64string(['"\\]*(\.invoke)?\s*\([\s(]*['"\\]*)?"#));
/// PowerShell's name, or a switch that gives away a renamed copy.
static POWERSHELL: LazyLock<Regex> = LazyLock::new(|| {
    fixed(
        r#"(?i-u)p"*o"*w"*e"*r"*s"*h"*e"*l"*l|pwsh|powers~|\s[-/](nop(rofile)?|noni[a-z]*|w[a-z]* hidden)\s"#,
    )
});

/// Calls `found` for everything that may be an encoded command or a decoded string.
pub(super) fn for_each_payload(text: &str, program: Option<&str>, mut found: impl FnMut(Payload)) {
    // The escapes of cmd and PowerShell, which may stand between any two letters.
    let text: Cow<'_, str> = match memchr::memchr2(b'^', b'`', text.as_bytes()) {
        Some(_) => text.replace(['^', '`'], "").into(),
        None => text.into(),
    };
    after_switches(&text, program, &mut found);
    in_literals(&text, &mut found);
}

fn after_switches(text: &str, program: Option<&str>, found: &mut impl FnMut(Payload)) {
    let (mut from, mut named_at) = (0, None);
    while let Some(switch) = SWITCH.find_at(text, from) {
        from = switch.end();
        let before = text.get(..switch.start()).unwrap_or_default();
        let is_in_word = before.ends_with(|c: char| c.is_ascii_alphanumeric());
        let name = switch.as_str().chars().filter(char::is_ascii_alphabetic);
        let name: String = name.map(|letter| letter.to_ascii_lowercase()).collect();
        let is_known = ["ec", "ea"].contains(&&*name)
            || ["encodedcommand", "encodedarguments"].iter().any(|full| full.starts_with(&name));
        if is_in_word || !is_known {
            continue;
        }
        let named_at = *named_at.get_or_insert_with(|| match program {
            Some(program) if POWERSHELL.is_match(program) => Some(0),
            _ => POWERSHELL.find(text).map(|name| name.start()),
        });
        let is_powershell = named_at.is_some_and(|at| at <= switch.start());
        // guard: other_programs_switch
        if is_powershell || name.starts_with("enc") {
            let digits = digits_at(text, &mut from, false);
            found(Payload { digits, place: Place::Switch });
        }
    }
}

/// The argument is often a variable, so every long literal of a text with the call is tried.
fn in_literals(text: &str, found: &mut impl FnMut(Payload)) {
    let arguments: Vec<usize> = CALL.find_iter(text).map(|call| call.end()).collect();
    if arguments.is_empty() {
        return;
    }
    let mut from = 0;
    while let Some(quote) = text.get(from..).and_then(|rest| rest.find(['"', '\''])) {
        from =
            text.len() - text.get(from + quote..).map_or(0, |r| r.trim_start_matches(QUOTES).len());
        let is_argument = arguments.binary_search(&from).is_ok();
        let digits = digits_at(text, &mut from, true);
        if is_argument || digits.len() >= MIN_LITERAL {
            found(Payload { digits, place: Place::Literal });
        }
    }
}

/// The base64 digits from `at` on, which moves past them. White space counts for nothing inside
/// quotes, and neither do quotes in a program's argument, nor the `'+'` between two literals.
fn digits_at(text: &str, at: &mut usize, is_literal: bool) -> Vec<u8> {
    let (before, mut rest) = text.split_at_checked(*at).unwrap_or_default();
    let mut is_quoted = before.ends_with(QUOTES);
    let mut digits = Vec::new();
    loop {
        let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
        let held = digits.len();
        digits.extend(rest.bytes().take_while(is_digit));
        rest = rest.get(digits.len() - held..).unwrap_or_default();
        let unquoted = rest.trim_start_matches(QUOTES);
        let next = if unquoted.len() == rest.len() {
            Some(rest.trim_ascii_start()).filter(|next| is_quoted && next.len() < rest.len())
        } else {
            let added = unquoted.trim_ascii_start().strip_prefix('+').map(str::trim_ascii_start);
            let joined = added.filter(|added| added.starts_with(QUOTES));
            is_quoted = joined.is_some();
            let joined = joined.map(|joined| joined.trim_start_matches(QUOTES));
            joined.or((!is_literal).then_some(unquoted))
        };
        let Some(next) = next else { break };
        rest = next;
    }
    *at = text.len() - rest.len();
    digits
}
