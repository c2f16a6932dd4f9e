//! Text logs that hold only events, and how they are told from other files.

use serde::{Deserialize, Serialize};

use super::columns::Columns;
use super::lines::{LineReader, is_comment, trim_line};
use super::log::{self, Syntax};
use super::syslog::frame_length;
use super::{Entry, Flow, Recogniser, Walk, access, audit, spaced, system};
use crate::document::Document;
use crate::kind::Kind;

const JUDGED_LINES: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum EventLog {
    Access,
    Audit,
    /// W3C's extended logs and VPC flow logs.
    Spaced,
    Syslog,
}

impl EventLog {
    /// Whether `head` starts such a log, and the source would take its lines as events.
    pub(super) fn fits(self, head: &str, formats: &dyn Recogniser) -> bool {
        let (mut document, mut columns) = (Document::default(), Columns::default());
        let (mut fitting, mut other) = (0, 0);
        for line in lines(head).take(JUDGED_LINES) {
            document.clear();
            let entry = match self {
                Self::Access => access::entry(line, &mut document, &mut columns, formats),
                Self::Audit => audit::lone_entry(line, &mut document),
                Self::Spaced => spaced::entry(line, &mut document, &mut columns, formats),
                Self::Syslog => system::plain_entry(line, &mut document, formats),
            };
            let is_events = || formats.kind_of(&document) == Some(Kind::Events);
            match entry {
                Entry::Nothing => {}
                Entry::Header if other == 0 && is_events() => return true,
                Entry::Document if is_events() => fitting += 1,
                _ => other += 1,
            }
        }
        // guard: alerts_in_syslog_stay_alerts
        fitting > 0
            && fitting >= other
            && (formats.takes_any_event() || !has_other_records(head, formats))
    }
}

fn lines(head: &str) -> impl Iterator<Item = &str> {
    let lines = head.lines().map(trim_line).filter(|line| !line.trim().is_empty());
    lines.map(|line| frame_length(line.as_bytes()).and_then(|end| line.get(..end)).unwrap_or(line))
}

fn has_other_records(head: &str, formats: &dyn Recogniser) -> bool {
    let (mut document, mut columns) = (Document::default(), Columns::default());
    lines(head).any(|line| other_record(line, &mut document, &mut columns, formats).is_some())
}

/// Reads the line if it is an alert, or another record that is no event.
pub(super) fn other_record(
    line: &str,
    document: &mut Document,
    columns: &mut Columns,
    formats: &dyn Recogniser,
) -> Option<Entry> {
    let read = log::entry(line, document, columns, formats).filter(|(entry, syntax)| match entry {
        _ if *syntax == Syntax::Known => true,
        Entry::Document => formats.kind_of(document).is_some_and(|kind| kind != Kind::Events),
        _ => false,
    });
    if read.is_none() {
        document.clear();
    }
    read.map(|(entry, _)| entry)
}

/// For a line that is not of the log's own form.
pub(super) fn stray_line(line: &str, message: &str) -> Entry {
    if is_comment(line) { Entry::Nothing } else { Entry::Broken(message.into()) }
}

impl Walk<'_, '_> {
    pub(super) fn event_log(&mut self, log: EventLog) -> Flow {
        let read: LineReader = match log {
            EventLog::Audit => return self.audit_events(),
            EventLog::Access => access::entry,
            EventLog::Spaced => spaced::entry,
            EventLog::Syslog => system::entry,
        };
        self.lines(read)
    }
}
