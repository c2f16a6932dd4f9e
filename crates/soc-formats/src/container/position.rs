//! The point at which a walk can resume after an append.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::columns::Columns;
use super::sniff::Layout;
use super::{Flow, Halt, Walk, audit};
use crate::input::{Encoding, File, Input};

/// How the file ended at a position, which decides whether a read can resume there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum End {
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
    pub(super) encoding: Encoding,
    pub(super) layout: Layout,
    /// The layout was judged from a file so short that an append could change it.
    pub(super) provisional: bool,
    columns: Columns,
    /// How many XML elements are open around the events.
    open_elements: u32,
    open_events: audit::OpenEvents,
    end: End,
}

impl<'r> Walk<'_, 'r> {
    pub(super) fn go_to(&mut self, file: &Rc<File<'r>>, from: &Position) -> Flow {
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

    pub(super) fn position(&self) -> Option<Position> {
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
}
