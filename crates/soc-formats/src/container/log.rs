//! Logs of lines, each with or without a syslog header. Every line is judged by itself.

use super::columns::Columns;
use super::json::flatten;
use super::lines::is_comment;
use super::syslog::Syslog;
use super::{Entry, Recogniser, cef, leef, pairs, zeek};
use crate::document::{Document, Name};

pub(super) const NO_RECORD: &str = "the line is not CEF, LEEF, JSON, key=value or of a known format; log it elsewhere, or start it with a time and give the file with --events";
/// The most words that a header of no known form may have.
const MAX_ODD_WORDS: usize = 12;

/// What a line was read as.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Syntax {
    /// One that only security products write.
    Known,
    /// JSON or key=value, which any program may log.
    General,
}

/// Reads a line into the document, or gives None if it is plain text.
pub(super) fn entry(
    line: &str,
    document: &mut Document,
    zeek_columns: &mut Columns,
    formats: &dyn Recogniser,
) -> Option<(Entry, Syntax)> {
    if is_comment(line) {
        return Some((Entry::Nothing, Syntax::General));
    }
    let syslog = Syslog::parse(line);
    let header = |message: &str| line.strip_suffix(message).unwrap_or_default().trim();
    let marked = |message: &str, document: &mut Document| {
        let entry = cef::entry(header(message), message, document);
        entry.or_else(|| leef::entry(header(message), message, document))
    };
    let read = if let Some(entry) = syslog.messages().find_map(|text| marked(text, document)) {
        (entry, Syntax::Known)
    } else if let Some(entry) = json(syslog.message, document) {
        (entry, Syntax::General)
    } else if let Some(message) = syslog.messages().find(|text| {
        document.clear();
        formats.split_line(text, document) && !follows_other_text(document, &syslog)
    }) {
        // Alerts that differ only in their header's time are no copies of each other.
        if !has_clock(message) && syslog.has_header() {
            document.push("syslog", header(message));
        }
        (Entry::Document, Syntax::Known)
    } else if syslog.has_header() && zeek::is_line(syslog.message, zeek_columns) {
        document.clear();
        return Some((zeek::entry(syslog.message, document, zeek_columns, formats), Syntax::Known));
    } else if let Some(entry) = pairs::entry(syslog.message, document) {
        (entry, Syntax::General)
    } else {
        document.clear();
        let message = after_odd_header(&syslog)?;
        let entry = marked(message, document)?;
        if syslog.time.is_empty() {
            document.start_derived();
            document.push("syslog.time", &odd_time(header(message)));
        }
        (entry, Syntax::Known)
    };
    document.start_derived();
    for (name, value) in [("syslog.time", syslog.time), ("syslog.host", syslog.host)] {
        if !value.is_empty() {
            document.push(name, value);
        }
    }
    Some(read)
}

/// Whether the line is surely a log's, and so no title above a table. A value with a line break in
/// it could otherwise add a header, and hide the records above.
pub(super) fn is_logged(line: &str, formats: &dyn Recogniser) -> bool {
    let (Syslog { priority, is_closed, time, .. }, mut document) =
        (Syslog::parse(line), Document::default());
    // A title may read `2025-03-04 10:00:00 Exported by: ann`.
    let may_be_title = time.starts_with(|c: char| c.is_ascii_digit()) && time.contains(' ');
    match entry(line, &mut document, &mut Columns::default(), formats) {
        Some((_, Syntax::Known)) => true,
        Some((Entry::Document, _)) if formats.is_of_known_format(&document) => true,
        _ => priority.is_some() || is_closed && !may_be_title,
    }
}

fn json(message: &str, document: &mut Document) -> Option<Entry> {
    let text = message.strip_prefix("@cee:").unwrap_or(message).trim_start();
    if !text.strip_prefix('{')?.trim_start().starts_with('"') {
        return None;
    }
    let after = flatten(text.as_bytes(), "", document).map(|length| text.get(length..));
    Some(match after.map(|after| after.unwrap_or_default().trim_matches([' ', '\t', '\0', ','])) {
        // rsyslog writes a sender's line end so.
        Ok("" | "#015" | "#012" | "#015#012" | "#000") => Entry::Document,
        Ok(_) => {
            Entry::Broken("text follows the JSON; put each record on a line of its own".into())
        }
        Err(fault) => Entry::Broken(fault.message().into()),
    })
}

/// Whether it holds `09:15:00`, other than inside a MAC or IPv6 address.
fn has_clock(text: &str) -> bool {
    let mut runs = text.split(|c: char| !c.is_ascii_hexdigit() && c != ':');
    runs.any(|run| matches!(run.as_bytes(), [_, _, b':', _, _, b':', _, _]))
}

/// The CEF or LEEF behind a header of no known form. What stands before it must not look like the
/// start of another record or a sentence, into which an attacker may have put it.
fn after_odd_header<'l>(syslog: &Syslog<'l>) -> Option<&'l str> {
    let mark = ["CEF:", "LEEF:"].iter().filter_map(|mark| syslog.message.find(mark)).min()?;
    let (before, message) = syslog.message.split_at(mark);
    // A spreadsheet quotes the whole line.
    let before = before.strip_prefix('"').filter(|_| !syslog.has_header()).unwrap_or(before);
    let words: Vec<&str> = before.split_whitespace().take(MAX_ODD_WORDS + 1).collect();
    let is_sentence = syslog.is_closed
        && words.len() > 1
        && words.iter().any(|word| word.trim_end_matches(':').chars().all(char::is_lowercase));
    let is_header = words.len() <= MAX_ODD_WORDS && words.iter().all(is_plain) && !is_sentence;
    // guard: format_forged_record
    is_header.then_some(message)
}

/// Whether a header of no known form may have this word.
fn is_plain(word: &&str) -> bool {
    let is_number = !word.contains(char::is_alphabetic);
    let allowed = |c: char| c.is_alphanumeric() || "._-:+/@#%*<>[]()\u{feff}".contains(c);
    word.chars().all(|c| allowed(c) || c == ',' && is_number)
        && !word.starts_with('/')
        && !word.contains("://")
}

/// A first column without a name takes in whatever stands before the cells. That may be a header of
/// no known form, but not another program's text, into which an attacker may have put them.
fn follows_other_text(cells: &Document, syslog: &Syslog<'_>) -> bool {
    let Some(first) = cells.first(&Name::new("column_1")) else { return false };
    let most = if syslog.is_closed { 1 } else { MAX_ODD_WORDS };
    let words: Vec<&str> = first.split_whitespace().take(most + 1).collect();
    // guard: format_forged_cells
    words.len() > most || !words.iter().all(is_plain)
}

/// The time at the start of a header of no known form.
fn odd_time(header: &str) -> String {
    let after_priority = header.strip_prefix('<').and_then(|rest| rest.split_once('>'));
    let words = after_priority.map_or(header, |(_, rest)| rest).split_whitespace();
    let words: Vec<&str> = words.take(5).collect();
    let is_clock = |word: &&str| {
        word.starts_with(|c: char| c.is_ascii_digit()) && word.matches(':').count() >= 2
    };
    let Some(clock) = words.iter().position(is_clock) else { return String::new() };
    let is_part =
        |word: &&str| ["AM", "PM"].contains(word) || word.len() == 4 && word.starts_with("20");
    let end = clock + usize::from(words.get(clock + 1).is_some_and(is_part));
    words.get(..=end).unwrap_or_default().join(" ").trim_end_matches(':').to_owned()
}
