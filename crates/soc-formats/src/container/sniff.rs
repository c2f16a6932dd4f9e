//! Judges a file's layout from its first lines.

use serde::{Deserialize, Serialize};

use super::columns::Columns;
use super::delimited::Header;
use super::event_log::EventLog;
use super::lines::{is_comment, trim_line};
use super::log::Syntax;
use super::syslog::frame_length;
use super::{Entry, Flow, Recogniser, Walk, is_evtx, json, list, timed, xml};
use crate::document::Document;
use crate::encoding::decode;

const HEAD: usize = 256 << 10;
const SIGNIFICANT_LINES: usize = 200;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Layout {
    /// Nothing but blanks and comments so far.
    Empty,
    Json,
    Delimited(Header),
    Zeek,
    /// Lines of CEF, LEEF, key=value and the like, with or without a syslog header.
    Log,
    Events(EventLog),
    List,
    Unknown,
    /// Windows events as XML.
    Xml,
    Evtx,
}

impl Walk<'_, '_> {
    pub(super) fn detect_layout(&mut self) -> Flow {
        self.skip_blanks(|byte| b"\0\r\n".contains(&byte))?;
        let only_nuls = self.input.line == 1 && self.input.offset > 8;
        let head = self.input.window(HEAD)?;
        self.provisional = head.len() < HEAD;
        self.layout = match layout(head, self.sink.recogniser()) {
            Layout::Empty if head.is_empty() && only_nuls => Layout::Unknown,
            // The entries come after more comments than the head holds.
            Layout::Empty if !self.provisional => Layout::List,
            layout => layout,
        };
        Ok(())
    }

    /// Moves past a table's title and header.
    pub(super) fn preamble(&mut self) -> Flow {
        let Layout::Delimited(header) = &self.layout else { return Ok(()) };
        header.name_columns(&mut self.document);
        // A single full line above the header may only be the names of column groups.
        let has_lost_rows = header.rows_above(self.input.window(HEAD)?) > 1;
        self.input.consume(header.rows_offset);
        self.take(&Entry::Header, self.input.line)?;
        if has_lost_rows {
            self.broken(1, "there are rows above the header; move them below it")?;
        }
        Ok(())
    }

    pub(super) fn unknown_layout(&mut self) -> Flow {
        self.resumable = false;
        let head = self.input.window(HEAD)?;
        let known_as = match head {
            [b'P', b'K', 3, 4, ..] => Some("a compressed archive or workbook; decompress it"),
            [0xfd, b'7', b'z', b'X', b'Z', ..] | [b'B', b'Z', b'h', b'1'..=b'9', b'1', ..] => {
                Some("compressed with xz or bzip2; decompress it, or use gzip or zstd")
            }
            [b'7', b'z', 0xbc, 0xaf, ..] | [b'R', b'a', b'r', b'!', 0x1a, ..] => {
                Some("a 7z or RAR archive; unpack it, or use zip")
            }
            _ if head.get(257..262) == Some(b"ustar") => {
                Some("a tar archive; unpack it, or use zip")
            }
            [0xd0, 0xcf, ..] => Some(
                "an old or encrypted Office document; save it as CSV, or as xlsx without a password",
            ),
            _ if decode(head).lines().next().is_some_and(super::spaced::is_flow_row) => Some(
                "a VPC flow log with fields of its own; add a first line with their names between spaces",
            ),
            _ => None,
        };
        let is_half_a_line = self.provisional && known_as.is_none() && !head.contains(&b'\n');
        if is_half_a_line && self.wait_for_more() {
            return Ok(());
        }
        self.take(&Entry::UnknownLayout(known_as), 1)
    }
}

fn layout(head: &[u8], formats: &dyn Recogniser) -> Layout {
    if is_evtx(head) {
        return Layout::Evtx;
    } else if xml::holds_events(head) {
        return Layout::Xml;
    }
    let text = decode(head);
    let lines = text.lines().map(|line| trim_line(line).trim());
    let significant = lines.filter(|line| !line.is_empty() && !list::is_comment(line));
    let significant: Vec<&str> = significant.take(SIGNIFICANT_LINES).collect();
    let starts_json = |line: &&str| line.starts_with('{') || json::opens_list(line.as_bytes());
    let is_zeek = |line: &str| line.starts_with("#separator ") || line.starts_with("#fields\t");
    if text.lines().take_while(|line| is_comment(line)).any(is_zeek) {
        Layout::Zeek
    } else if significant.first().is_some_and(starts_json) {
        Layout::Json
    // A request that is logged could pass for a table's header.
    } else if let Some(log) = [EventLog::Spaced, EventLog::Access, EventLog::Audit]
        .into_iter()
        .find(|log| log.fits(&text, formats))
    {
        Layout::Events(log)
    } else if let Some(header) = Header::find(head, formats) {
        Layout::Delimited(header)
    } else if EventLog::Syslog.fits(&text, formats) {
        Layout::Events(EventLog::Syslog)
    } else if is_log(&text, formats) {
        Layout::Log
    } else if significant.is_empty() {
        Layout::Empty
    } else if significant.iter().any(|line| line.starts_with("{\"")) {
        Layout::Json
    } else if is_list(&significant) {
        Layout::List
    } else {
        Layout::Unknown
    }
}

/// Plain syslog has some JSON and key=value too. So those must be of a known format, or most lines.
fn is_log(text: &str, formats: &dyn Recogniser) -> bool {
    let (mut document, mut columns) = (Document::default(), Columns::default());
    let (mut general, mut plain) = (0, 0);
    for line in text.lines().map(trim_line).filter(|line| !line.trim().is_empty()) {
        let line = frame_length(line.as_bytes()).and_then(|end| line.get(..end)).unwrap_or(line);
        document.clear();
        match timed::entry(line, &mut document, &mut columns, formats) {
            Some((Entry::Nothing, _)) => {}
            Some((_, Syntax::Known)) => return true,
            // Bare JSON has a layout of its own, which knows wrappers.
            Some(_) if line.starts_with('{') => {}
            Some((Entry::Document, _))
                if general < SIGNIFICANT_LINES && formats.is_header(&document) =>
            {
                return true;
            }
            Some(_) => general += 1,
            None => plain += 1,
        }
    }
    general > plain
}

/// Prose and logs name an address here and there; a list does so on most lines.
fn is_list(lines: &[&str]) -> bool {
    let (mut listed, mut broken) = (0, 0);
    for line in lines {
        match list::entry(line, &mut Document::default()) {
            Entry::Document => listed += 1,
            Entry::Broken(_) => broken += 1,
            _ => {}
        }
    }
    listed > 0 && listed >= broken
}
