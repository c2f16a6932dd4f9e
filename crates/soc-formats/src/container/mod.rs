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
mod sniff;
mod spaced;
mod syslog;
mod system;
mod timed;
mod windows_event;
mod xml;
mod zeek;

use std::io;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::document::Document;
use crate::encoding::BOM;
use crate::input::{Encoding, File, Input};
use crate::kind::Kind;
pub(crate) use cells::comma_separated;
use columns::Columns;
pub(crate) use evtx::is_evtx;
use json::{Nesting, Wrapping};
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

/// Why a walk ends early.
pub(crate) enum Halt {
    Io(io::Error),
    Stopped,
    /// Resuming would not give what a fresh read gives.
    Void,
}

impl From<io::Error> for Halt {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

pub(crate) type Flow<T = ()> = Result<T, Halt>;

/// What a piece of text turned out to be.
pub(crate) enum Entry {
    /// A record, whose values are in the document.
    Document,
    /// The document holds the names of a table's columns.
    Header,
    /// A comment or a blank.
    Nothing,
    /// It is by design no record.
    Ignored,
    Broken(String),
    /// The file says that it lacks records, though all of it can be read.
    Incomplete(String),
    /// The whole file is of no known layout. The text says what it is, if that is known.
    UnknownLayout(Option<&'static str>),
}

/// Receives the entries of a file, and helps to find them.
pub(crate) trait Sink {
    /// Whether these names head a table that it can read.
    fn is_header(&self, names: &Document) -> bool;

    /// The kind of record that it would take this entry or header for.
    fn kind_of(&self, _document: &Document) -> Option<Kind> {
        None
    }

    /// How to find the records inside an object that is not one itself. The document holds only
    /// the object's start unless it is `whole`.
    fn wrapping(&self, object: &Document, whole: bool, nesting: &Nesting) -> Option<Wrapping>;

    /// Takes apart a line of text, without its syslog header, if a format's `line` describes it.
    fn split_line(&self, _line: &str, _document: &mut Document) -> bool {
        false
    }

    /// Whether it keeps the events that stand among alerts.
    fn keeps_events(&self) -> bool {
        false
    }

    /// Whether it takes whatever has a time for an event.
    fn takes_any_event(&self) -> bool {
        false
    }

    /// Whether a format other than a guess or the user's `fields` claims the entry.
    fn is_of_known_format(&self, _entry: &Document) -> bool {
        false
    }

    /// Takes an entry. A `tentative` one may be half written, and is taken only if it reads cleanly.
    fn take(
        &mut self,
        entry: &Entry,
        from: &mut Document,
        line: u64,
        tentative: bool,
    ) -> Flow<bool>;

    /// Receives the count of bytes read, and a position to resume from.
    fn progress(&mut self, bytes: u64, position: Option<Position>) -> Flow;
}

/// How the file ended at a position, which decides whether a read can resume there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum End {
    Closed,
    /// The last line has no line end. Its record stays valid only if a line end comes next.
    OpenLine,
    /// The last entry was reported as broken, and more text might complete it.
    Incomplete,
}

/// A point between two entries.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Position {
    pub(crate) offset: u64,
    pub(crate) line: u64,
    encoding: Encoding,
    layout: Layout,
    /// The layout was judged from a file so short that an append could change it.
    provisional: bool,
    columns: Columns,
    /// How many XML elements are open around the events.
    open_elements: u32,
    open_events: audit::OpenEvents,
    end: End,
}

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

impl<'r> Walk<'_, 'r> {
    fn go_to(&mut self, file: &Rc<File<'r>>, from: &Position) -> Flow {
        let same_start = self.input.encoding == from.encoding && self.layout == from.layout;
        if !same_start || file.len < from.offset {
            return Err(Halt::Void);
        }
        self.input = Input::new(file, from.encoding, from.offset, from.line);
        self.columns.clone_from(&from.columns);
        self.open_elements = from.open_elements;
        self.open_events.clone_from(&from.open_events);
        (self.reported_at, self.checkpointed_at) = (from.offset, from.offset);
        self.end = match (from.end, self.input.window(2)?) {
            (End::Closed, _) | (End::OpenLine, [b'\n', ..] | b"\r\n") => End::Closed,
            (End::OpenLine, b"" | b"\r") => End::OpenLine,
            (End::Incomplete, b"") if !self.growing => End::Incomplete,
            // guard: format_grown_line
            _grown => return Err(Halt::Void),
        };
        Ok(())
    }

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

    fn position(&self) -> Option<Position> {
        self.resumable.then(|| Position {
            offset: self.input.offset,
            line: self.input.line,
            encoding: self.input.encoding,
            layout: self.layout.clone(),
            provisional: self.provisional,
            columns: self.columns.clone(),
            open_elements: self.open_elements,
            open_events: self.open_events.clone(),
            end: self.end,
        })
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
