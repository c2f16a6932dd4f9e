//! Splits a file into entries, whatever they mean, and hands each to a [`Sink`].

mod access;
mod audit;
mod cef;
mod cells;
mod columns;
mod delimited;
mod escapes;
mod event_log;
mod evtx;
pub(crate) mod json;
mod leef;
mod lines;
mod list;
mod log;
mod pairs;
mod position;
mod sink;
mod sniff;
mod spaced;
mod syslog;
mod system;
mod timed;
pub(crate) mod windows_event;
mod xml;
pub(crate) mod zeek;

use std::rc::Rc;

use crate::document::Document;
use crate::encoding::BOM;
use crate::input::{Encoding, File, Input};
pub(crate) use cells::comma_separated;
use columns::Columns;
pub(crate) use evtx::is_evtx;
use position::End;
pub(crate) use position::Position;
pub(crate) use sink::{Entry, Flow, Halt, Recogniser, Sink};
use sniff::Layout;

/// The formats that a line's syntax decides, whatever its names.
pub(crate) const BY_SYNTAX: [&str; 5] =
    ["cef", "leef", access::ACCESS_LOG, audit::AUDITD, system::SYSLOG];
/// The most text that one record may take.
pub(crate) const MAX_RECORD: usize = 4 << 20;
pub(crate) const TOO_LARGE: &str = "the record is larger than 4 MiB; shorten or remove it";
/// The window that nearly all entries fit in.
const SMALL_WINDOW: usize = 64 << 10;
const PROGRESS_STEP: u64 = 1 << 20;

/// How a walk ended.
pub(crate) struct Ending {
    pub(crate) position: Option<Position>,
    pub(crate) unfinished: bool,
}

struct Walk<'s, 'r> {
    input: Input<'r>,
    sink: &'s mut dyn Sink,
    document: Document,
    growing: bool,
    layout: Layout,
    provisional: bool,
    columns: Columns,
    open_elements: u32,
    open_events: audit::OpenEvents,
    end: End,
    resumable: bool,
    page: json::Page,
    /// A half-written entry is next.
    unfinished: bool,
    reported_at: u64,
    /// Where progress last came with a position.
    checkpointed_at: u64,
}

/// Hands `sink` the entries of `file`, from its start or from a position.
pub(crate) fn walk(
    file: &Rc<File<'_>>,
    from: Option<&Position>,
    growing: bool,
    sink: &mut dyn Sink,
) -> Flow<Ending> {
    let encoding = match from {
        Some(from) if !from.provisional => from.encoding,
        _ => Encoding::of(file)?,
    };
    let mut walk = Walk {
        input: Input::new(file, encoding, 0, 1),
        sink,
        document: Document::default(),
        growing,
        layout: from.map_or(Layout::Empty, |from| from.layout.clone()),
        provisional: false,
        columns: Columns::default(),
        open_elements: 0,
        open_events: audit::OpenEvents::default(),
        end: End::Closed,
        resumable: encoding.compression.is_none(),
        page: json::Page::default(),
        unfinished: false,
        reported_at: 0,
        checkpointed_at: 0,
    };
    if from.is_none_or(|from| from.provisional) {
        walk.detect_layout()?;
    }
    match from.filter(|from| from.layout != Layout::Empty) {
        Some(from) => walk.go_to(file, from)?,
        None if from.is_some() && !walk.resumable => return Err(Halt::Void),
        None => walk.preamble()?,
    }
    walk.entries()?;
    match walk.input.damage {
        Some(_) if growing => walk.unfinished = true,
        Some(message) => walk.broken(walk.input.line, message)?,
        None => {}
    }
    Ok(Ending { position: walk.position(), unfinished: walk.unfinished })
}

impl Walk<'_, '_> {
    fn entries(&mut self) -> Flow {
        match self.layout.clone() {
            Layout::Empty => Ok(()),
            Layout::Json => self.json(),
            Layout::Delimited(table) => self.rows(&table),
            Layout::Zeek => self.lines(zeek::entry),
            Layout::Log => self.lines(system::among_alerts),
            Layout::Events(log) => self.event_log(log),
            Layout::List => self.lines(|line, document, _, _| list::entry(line, document)),
            Layout::Xml => self.xml(),
            Layout::Evtx => self.evtx(),
            Layout::Unknown => self.unknown_layout(),
        }
    }

    /// Reports progress if that is due, which also lets the caller stop an endless entry.
    fn report_progress(&mut self, between_entries: bool) -> Flow {
        let last = if between_entries { self.checkpointed_at } else { self.reported_at };
        if self.input.offset - last < PROGRESS_STEP {
            return Ok(());
        }
        self.reported_at = self.input.offset;
        if between_entries {
            self.checkpointed_at = self.input.offset;
        }
        let position = self.position().filter(|_| between_entries && self.end == End::Closed);
        self.sink.progress(self.input.progress(), position)
    }

    fn take(&mut self, entry: &Entry, line: u64) -> Flow {
        self.sink.take(entry, &mut self.document, line, false).map(drop)
    }

    fn broken(&mut self, line: u64, message: &str) -> Flow {
        self.take(&Entry::Broken(message.into()), line)
    }

    /// For a faulty entry at the end of the file: whether to wait for more rather than report it.
    fn wait_for_more(&mut self) -> bool {
        // guard: format_half_line
        self.unfinished = self.growing;
        if !self.unfinished {
            self.end = End::Incomplete;
        }
        self.unfinished
    }

    /// Moves past the bytes, and the byte-order marks, that `is_blank` accepts.
    fn skip_blanks(&mut self, is_blank: impl Fn(u8) -> bool) -> Flow {
        loop {
            let window = self.input.window(SMALL_WINDOW)?;
            let blanks = window.iter().take_while(|byte| is_blank(**byte)).count();
            let count = if window.starts_with(BOM) { BOM.len() } else { blanks };
            if count == 0 {
                return Ok(());
            }
            self.input.consume(count);
            self.report_progress(false)?;
        }
    }
}
