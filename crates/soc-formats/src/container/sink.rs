//! What a walk hands its entries to, and what it asks about them.

use std::io;

use super::Position;
use super::json::{Nesting, Wrapping};
use crate::document::Document;
use crate::kind::Kind;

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

/// Knows the formats that a file may hold, and so helps to find its entries.
pub(crate) trait Recogniser {
    /// Whether these names head a table that it can read.
    fn is_header(&self, names: &Document) -> bool;

    /// The kind of record that it would take this entry or header for.
    fn kind_of(&self, _document: &Document) -> Option<Kind> {
        None
    }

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
}

/// Receives the entries of a file.
pub(crate) trait Sink {
    fn recogniser(&self) -> &dyn Recogniser;

    /// How to find the records inside an object that is not one itself. The document holds only
    /// the object's start unless it is `whole`.
    fn wrapping(&self, object: &Document, whole: bool, nesting: &Nesting) -> Option<Wrapping>;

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
