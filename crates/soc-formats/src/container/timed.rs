//! Lines of any text that start with a time. They are events where a source is said to hold those.

use std::sync::LazyLock;

use regex::Regex;

use super::columns::Columns;
use super::json::flatten;
use super::log::{self, Syntax};
use super::syslog::Syslog;
use super::{Entry, Recogniser, pairs};
use crate::document::Document;
use crate::time::{is_time, is_year};

/// What an application writes after the time, where syslog has the host.
const LEVELS: [&str; 10] =
    ["trace", "debug", "info", "notice", "warn", "warning", "error", "fatal", "critical", "audit"];

/// A date and a time of day with what may belong to them, or epoch seconds or milliseconds.
static START: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let pattern = r#"(?x)^ (?:<[0-9]{1,3}>(?:1\ )?)? [\ \t\["]* (?:
        ( [^\[\]|;="]{3,40}? [0-9]:[0-9]{2} (?:(?::[0-9]{2}){1,2} (?:\.[0-9]+|,[0-9]{3}[\ \t\]])?)? (?:Z|[+-][0-9:]{2,5})? )
        ( \ ?[AaPp][Mm](?-u:\b) )? ( \ ?(?:[A-Z]{1,4}(?-u:\b))?(?:[+-][0-9]{2}:?[0-9]{2})? )? ( \ ?(?:19|20)[0-9]{2}(?-u:\b) )?
        | ( 1[0-9]{9} (?:[0-9]{3}|\.[0-9]+)? ) (?-u:\b) )"#;
    Regex::new(pattern).ok()
});

/// Reads a line of a log, or gives None if it is plain text that is no record.
pub(super) fn entry(
    line: &str,
    document: &mut Document,
    zeek_columns: &mut Columns,
    formats: &dyn Recogniser,
) -> Option<(Entry, Syntax)> {
    let read = log::entry(line, document, zeek_columns, formats);
    let is_settled = match &read {
        _ if !formats.takes_any_event() => true,
        Some((Entry::Nothing, _) | (_, Syntax::Known)) => true,
        Some((Entry::Document, _)) => formats.is_of_known_format(document),
        _ => false,
    };
    let Some((time, rest)) = (!is_settled).then(|| split_time(line)).flatten() else { return read };
    document.clear();
    document.push("line.time", time);
    push_message(rest.trim_start_matches([' ', '\t', ']', '"', ':', '|', ',', ';']), document);
    document.start_derived();
    let Syslog { host, is_closed, .. } = Syslog::parse(line);
    if is_closed && !LEVELS.iter().any(|level| level.eq_ignore_ascii_case(host)) {
        document.push("syslog.host", host);
    }
    Some((Entry::Document, Syntax::Known))
}

/// The longest start of the line that is a time, and the rest.
fn split_time(line: &str) -> Option<(&str, &str)> {
    let parts = START.as_ref()?.captures(line)?;
    let start = parts.get(1).or(parts.get(5))?.start();
    let has_year =
        parts.get(1).is_some_and(|date| date.as_str().as_bytes().windows(4).any(is_year));
    let ends = (1..=5).rev().filter(|part| *part != 4 || !has_year);
    ends.filter_map(|part| parts.get(part)).find_map(|last| {
        let time = line.get(start..last.end())?.trim_end_matches([' ', '\t', ']', ':']);
        is_time(time).then_some((time, line.get(last.end()..)?))
    })
}

/// Adds the text, and the JSON or the `key=value` pairs that it ends in.
fn push_message(text: &str, document: &mut Document) {
    let is_whole =
        |json: &str| flatten(json.as_bytes(), "", &mut Document::default()) == Ok(json.len());
    let json = text.find("{\"").and_then(|start| text.trim_end().split_at_checked(start));
    if let Some((before, json)) = json.filter(|(_, json)| is_whole(json)) {
        let _ = flatten(json.as_bytes(), "", document);
        return document.push("message", before.trim_end());
    }
    document.push("message", text);
    let starts = std::iter::once(0).chain(text.match_indices([' ', '\t']).map(|(at, _)| at + 1));
    let mut rests = starts.filter_map(|start| text.get(start..));
    if let Some(rest) = rests.find(|rest| pairs::split_key(rest).is_some()) {
        // After a quote that is never closed, the message still has all the text.
        pairs::push_all(rest, document);
    }
}
