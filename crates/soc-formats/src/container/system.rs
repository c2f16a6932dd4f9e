//! A system's own syslog, such as auth.log, in which each line is an event.

use super::columns::Columns;
use super::escapes::{unescape_with, unescaped};
use super::event_log::{other_record, stray_line};
use super::syslog::{Syslog, after_element};
use super::{Entry, Recogniser, access, log};
use crate::document::Document;

pub(super) const SYSLOG: &str = "syslog";

const NO_HEADER: &str = "the line has no syslog header; join it to the line before, or remove it";
const FACILITIES: &str = "kern user mail daemon auth syslog lpr news uucp cron authpriv ftp ntp \
                          audit alert clock local0 local1 local2 local3 local4 local5 local6 local7";
const SEVERITIES: [&str; 8] =
    ["emerg", "alert", "crit", "err", "warning", "notice", "info", "debug"];
/// What a program's own log has where syslog has the host.
const LEVELS: [&str; 8] = ["TRACE", "DEBUG", "INFO", "NOTICE", "WARN", "WARNING", "ERROR", "FATAL"];

/// An alert that comes among the events is still an alert.
pub(super) fn entry(
    line: &str,
    document: &mut Document,
    columns: &mut Columns,
    formats: &dyn Recogniser,
) -> Entry {
    other_record(line, document, columns, formats).unwrap_or_else(|| event(line, document))
}

/// Reads a plain line in a log of alerts.
pub(super) fn among_alerts(
    line: &str,
    document: &mut Document,
    _: &mut Columns,
    formats: &dyn Recogniser,
) -> Entry {
    match formats.keeps_events() {
        true => plain_entry(line, document, formats),
        false => Entry::Broken(log::NO_RECORD.into()),
    }
}

/// Reads only the lines that speak for a system's log. A device that sends nothing but key=value
/// or JSON may be sending alerts, which must not pass for events unnoticed.
pub(super) fn plain_entry(line: &str, document: &mut Document, formats: &dyn Recogniser) -> Entry {
    let syslog = Syslog::outermost(line);
    let is_sure = syslog.priority.is_some()
        || syslog.time.starts_with(char::is_alphabetic)
        || syslog.is_closed && !LEVELS.iter().any(|level| level.eq_ignore_ascii_case(syslog.host));
    let is_plain = log::entry(line, document, &mut Columns::default(), formats).is_none();
    document.clear();
    if is_sure && is_plain { event(line, document) } else { without_header(line) }
}

fn without_header(line: &str) -> Entry {
    // journalctl marks each boot so.
    if line.starts_with("-- ") { Entry::Nothing } else { stray_line(line, NO_HEADER) }
}

pub(super) fn event(line: &str, document: &mut Document) -> Entry {
    // guard: syslog_forged_header
    let syslog = Syslog::outermost(line);
    if syslog.time.is_empty() {
        return without_header(line);
    }
    let is_web_server = ["nginx", "httpd", "apache"].iter().any(|it| syslog.tagged.starts_with(it));
    if is_web_server && access::read(syslog.message, document).is_some() {
        document.push("host", syslog.host);
        return Entry::Document;
    }
    document.format = Some(SYSLOG);
    document.push("timestamp", syslog.time);
    document.push("host", syslog.host);
    if let Some(priority) = syslog.priority.map(usize::from) {
        document.push("facility", FACILITIES.split(' ').nth(priority / 8).unwrap_or_default());
        document.push("severity", SEVERITIES.get(priority % 8).unwrap_or(&""));
    }
    let message = match (syslog.is_closed, syslog.is_rfc_5424) {
        (false, _) => syslog.tagged,
        (true, false) => push_tag(syslog.tagged, document),
        (true, true) => {
            push_rfc_5424(syslog.tagged, document);
            syslog.message
        }
    };
    document.push("message", message.trim());
    Entry::Document
}

/// Adds the parts of `sshd[12]:`, and gives what follows.
fn push_tag<'l>(text: &'l str, document: &mut Document) -> &'l str {
    let (tag, message) = text.split_once([':', ' ']).unwrap_or((text, ""));
    let (program, pid) = tag.split_once('[').unwrap_or((tag, ""));
    // PAM once added its module's name.
    document.push("program", program.strip_suffix("(pam_unix)").unwrap_or(program));
    document.push("pid", pid.trim_end_matches(']'));
    message
}

fn push_rfc_5424(mut text: &str, document: &mut Document) {
    for name in ["program", "pid", "msgid"] {
        let (word, rest) = text.split_once(' ').unwrap_or((text, ""));
        document.push(name, if word == "-" { "" } else { word });
        text = rest.trim_start();
    }
    while let Some(rest) = after_element(text) {
        let element = text.strip_suffix(rest).unwrap_or_default().trim_start_matches('[');
        let (id, mut pairs) = element.split_once(' ').unwrap_or_default();
        // RFC 5424 allows no longer id, and each of the element's names repeats it.
        let id = id.get(..id.floor_char_boundary(32)).unwrap_or_default();
        while let Some((key, quoted)) = pairs.split_once("=\"")
            && let Some((value, after)) =
                unescaped(quoted, b'"').next().and_then(|end| quoted.split_at_checked(end))
        {
            let value = unescape_with(value, &['"', '\\', ']'], |_| false);
            document.push(&format!("{id}.{}", key.trim_start_matches(['"', ' '])), &value);
            pairs = after;
        }
        text = rest;
    }
}
