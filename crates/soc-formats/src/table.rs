//! Any CSV, JSON or xlsx table, as rows of text.

use std::io::{self, Read, Seek};

use soc_core::port::Problem;

use crate::MAX_PROBLEMS;
use crate::archive::{self, Member, Visitor};
use crate::container::json::{Nesting, Wrapping};
use crate::container::{Entry, Flow, Halt, Position, Recogniser, Sink, walk};
use crate::document::{Document, Name, Shape};
use crate::input::File;

/// The rows of a table, and what could not be read of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Table {
    /// The rows that have a key, in their order.
    pub rows: Vec<Row>,
    /// How many rows could not be read, or have no key.
    pub skipped: u64,
    /// The first [`MAX_PROBLEMS`] problems.
    pub problems: Vec<Problem>,
}

/// One row. Its texts are raw.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Row {
    /// Where it starts.
    pub line: u64,
    /// Each column's name and text, which is empty for a null. Nested JSON has dotted names.
    pub cells: Vec<(String, String)>,
}

impl Row {
    /// The text of a column, whose name may differ in letter case, spaces, `-` and `_`.
    pub fn get(&self, column: &str) -> Option<&str> {
        let wanted = Name::new(column);
        let named = || self.cells.iter().filter(|(name, _)| Name::new(name) == wanted);
        let exact = self.cells.iter().find(|(name, _)| name == column);
        let filled = || named().find(|(_, text)| !text.is_empty());
        exact.or_else(filled).or_else(|| named().next()).map(|(_, text)| text.as_str())
    }
}

/// Reads a whole table into memory, in any encoding and layout that [`read`](crate::read) takes.
///
/// The column `key` tells the header from titles above it, and rows from their wrapper. In a JSON
/// object of objects, the member names are that column.
///
/// # Errors
/// Only if `input` itself fails.
pub fn read_table(input: impl Read + Seek, key: &str) -> io::Result<Table> {
    let mut rows =
        Rows { key, name: Name::new(key), table: Table::default(), member: String::new() };
    let file = File::new(input)?;
    let walked = match archive::is_archive(&file)? {
        true => archive::visit(&file, false, &mut rows).map(drop),
        false => walk(&file, None, false, &mut rows).map(drop),
    };
    match walked {
        Err(Halt::Io(error)) => Err(error),
        _ => Ok(rows.table),
    }
}

struct Rows<'k> {
    key: &'k str,
    name: Name,
    table: Table,
    /// The member or sheet that is being read, if any.
    member: String,
}

impl Visitor for Rows<'_> {
    fn read(&mut self, member: &Member<'_>) -> Flow {
        self.member.clone_from(&member.place.name);
        walk(&member.file, None, false, self).map(drop)
    }

    fn refuse(&mut self, name: &str, message: &str) -> Flow {
        self.member = name.into();
        self.skip(None, message.into());
        Ok(())
    }

    fn progress(&mut self, _: u64) -> Flow {
        Ok(())
    }
}

impl Rows<'_> {
    fn skip(&mut self, line: Option<u64>, message: String) {
        self.table.skipped += u64::from(line.is_some());
        if self.table.problems.len() < MAX_PROBLEMS {
            self.table
                .problems
                .push(Problem::new(line, archive::in_member(&self.member, &message)));
        }
    }
}

impl Recogniser for Rows<'_> {
    fn is_header(&self, names: &Document) -> bool {
        names.has(&self.name)
    }
}

impl Sink for Rows<'_> {
    fn recogniser(&self) -> &dyn Recogniser {
        self
    }

    fn wrapping(&self, object: &Document, _: bool, nesting: &Nesting) -> Option<Wrapping> {
        let outermost = || object.items().filter(|item| !item.name.contains('.'));
        let holds_only_objects =
            object.len() > 0 && outermost().all(|item| item.shape == Shape::Object);
        let holds_keyed_rows = nesting.depth == 0
            && object.items().any(|item| item.shape == Shape::Object && item.name.contains('.'));
        let has_rows = outermost().any(|item| item.shape == Shape::List) && nesting.depth == 0;
        if object.named(&self.name).any(|item| !item.name.contains('.') || self.key.contains('.')) {
            None
        } else if has_rows {
            Some(Wrapping::AnyList)
        } else {
            (holds_only_objects || holds_keyed_rows).then(|| Wrapping::Keyed(self.key.into()))
        }
    }

    fn take(&mut self, entry: &Entry, from: &mut Document, line: u64, _: bool) -> Flow<bool> {
        let key = self.key;
        match entry {
            Entry::Document if from.first(&self.name).is_some() => {
                let values =
                    from.items().filter(|item| matches!(item.shape, Shape::Text | Shape::Null));
                let cells = values.map(|item| (item.name.into(), item.value.into())).collect();
                self.table.rows.push(Row { line, cells });
            }
            Entry::Document => {
                self.skip(Some(line), format!("the row has no \"{key}\"; give it one"))
            }
            Entry::Broken(message) => self.skip(Some(line), message.clone()),
            Entry::Incomplete(message) => self.skip(None, message.clone()),
            Entry::UnknownLayout(Some(what)) => self.skip(None, format!("the file is {what}")),
            Entry::UnknownLayout(None) => self.skip(
                None,
                format!("the file is no CSV or JSON table with a column \"{key}\"; check `key`"),
            ),
            Entry::Header | Entry::Nothing | Entry::Ignored => {}
        }
        Ok(true)
    }

    fn progress(&mut self, _: u64, _: Option<Position>) -> Flow {
        Ok(())
    }
}
