//! Linux audit logs. The lines of one event share a stamp, and may stand among those of others.

mod event;
mod record;
mod syscalls;

use serde::{Deserialize, Serialize};

use super::event_log::stray_line;
use super::lines::trim_line;
use super::{Entry, Flow, MAX_RECORD, SMALL_WINDOW, TOO_LARGE, Walk, system};
use crate::document::Document;
use crate::encoding::decode;
use record::Record;

pub(super) const AUDITD: &str = "auditd";

/// An event that has no closing line ends once so many lines of others have followed.
const MAX_GAP: u64 = 256;
const NO_RECORD: &str = "the line is no audit record; remove it";
const SPLIT: &str = "the audit events that are open here take more than 4 MiB, so this one is \
                     split in two; search for its serial to see both";

/// The events that may get more lines. They are saved in a checkpoint.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct OpenEvents {
    events: Vec<OpenEvent>,
    bytes: usize,
    /// ausearch puts `----` between events, and their lines in any order.
    has_separators: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct OpenEvent {
    node: String,
    stamp: String,
    first_line: u64,
    last_line: u64,
    lines: Vec<String>,
}

/// Reads a line as if it were a whole event.
pub(super) fn lone_entry(line: &str, document: &mut Document) -> Entry {
    match Record::parse(line) {
        Some(record) => event::entry(vec![record], document),
        None if is_ausearch_heading(line) => Entry::Nothing,
        None => stray_line(line, NO_RECORD),
    }
}

fn is_ausearch_heading(line: &str) -> bool {
    line == "----" || line.starts_with("time->")
}

impl Walk<'_, '_> {
    pub(super) fn audit_events(&mut self) -> Flow {
        loop {
            self.report_progress(true)?;
            let is_short = self.input.window(SMALL_WINDOW)?.contains(&b'\n');
            let window = self.input.window(if is_short { SMALL_WINDOW } else { MAX_RECORD })?;
            let end = memchr::memchr(b'\n', window);
            let bytes = end.and_then(|end| window.get(..=end)).unwrap_or(window);
            let (length, text) = (bytes.len(), trim_line(&decode(bytes)).trim().to_owned());
            if end.is_none() && length == MAX_RECORD {
                self.skip_broken_line(TOO_LARGE)?;
                continue;
            } else if end.is_none() && (text.is_empty() || self.wait_for_more()) {
                break;
            }
            self.audit_line(text)?;
            self.input.consume(length);
        }
        // guard: audit_event_waits
        if !self.open_events.events.is_empty() && !self.wait_for_more() {
            self.close_events(|_| true)?;
        }
        Ok(())
    }

    fn audit_line(&mut self, text: String) -> Flow {
        let line = self.input.line;
        // guard: audit_open_events_end
        self.close_events(|event| event.last_line + MAX_GAP < line)?;
        let Some(record) = Record::parse(&text) else { return self.other_line(&text) };
        let open = &mut self.open_events;
        let is_own = |event: &OpenEvent| event.stamp == record.stamp && event.node == record.node;
        let index = open.events.iter().rposition(is_own);
        if record.kind == "EOE" {
            return index.map_or(Ok(()), |index| self.close_event(index));
        }
        let index = index.unwrap_or_else(|| {
            let (node, stamp) = (record.node.into(), record.stamp.into());
            open.events.push(OpenEvent { node, stamp, first_line: line, ..OpenEvent::default() });
            open.events.len() - 1
        });
        let Some(event) = open.events.get_mut(index) else { return Ok(()) };
        // The kernel writes the title last. One that comes first is from ausearch.
        let is_last = record.kind == "PROCTITLE" && !event.lines.is_empty();
        let is_whole = !open.has_separators && (is_last || record.stands_alone());
        open.bytes += text.len();
        event.last_line = line;
        event.lines.push(text);
        if is_whole {
            self.close_event(index)?;
        }
        // guard: audit_open_events_size
        while self.open_events.bytes > MAX_RECORD
            && let Some(oldest) = self.open_events.events.first()
        {
            self.take(&Entry::Incomplete(SPLIT.into()), oldest.first_line)?;
            self.close_event(0)?;
        }
        Ok(())
    }

    fn other_line(&mut self, text: &str) -> Flow {
        if text.is_empty() {
            return Ok(());
        } else if is_ausearch_heading(text) {
            self.open_events.has_separators = true;
            return self.close_events(|_| true);
        }
        self.document.clear();
        // Audit records that were sent to syslog stand among its other lines.
        let entry = match system::entry(
            text,
            &mut self.document,
            &mut self.columns,
            self.sink.recogniser(),
        ) {
            Entry::Broken(_) => Entry::Broken(NO_RECORD.into()),
            entry => entry,
        };
        self.take(&entry, self.input.line)
    }

    fn close_events(&mut self, is_over: impl Fn(&OpenEvent) -> bool) -> Flow {
        while let Some(index) = self.open_events.events.iter().position(&is_over) {
            self.close_event(index)?;
        }
        Ok(())
    }

    fn close_event(&mut self, index: usize) -> Flow {
        let event = self.open_events.events.remove(index);
        self.open_events.bytes -= event.lines.iter().map(String::len).sum::<usize>();
        self.document.clear();
        let records = event.lines.iter().filter_map(|line| Record::parse(line)).collect();
        let entry = event::entry(records, &mut self.document);
        self.take(&entry, event.first_line)
    }
}
