//! CSV and other delimited text.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::cells::{MAX_COLUMNS, Row, Stop, split};
use super::columns::{Columns, short_name};
use super::lines::trim_line;
use super::syslog::Syslog;
use super::{Entry, Flow, MAX_RECORD, Recogniser, SMALL_WINDOW, TOO_LARGE, Walk, log, timed};
use crate::document::{Document, Name, Shape};
use crate::encoding::decode;
use crate::time::is_time;

const DELIMITERS: [u8; 4] = *b",;\t|";
const MAX_LINES_ABOVE: usize = 100;
const EVENT_VIEWER: [&str; 4] = ["Date and Time", "Source", "Event ID", "Task Category"];

/// A table's header: its delimiter and its columns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Header {
    delimiter: u8,
    /// Up to the last column that has a name.
    columns: Vec<String>,
    /// How many cells a row has, with the empty ones that a spreadsheet adds at its end.
    width: usize,
    has_banner: bool,
    /// Where in the head the rows start.
    pub(super) rows_offset: usize,
}

impl Header {
    /// The first line that `formats` takes for a header. abuse.ch writes it as a comment.
    pub(super) fn find(head: &[u8], formats: &dyn Recogniser) -> Option<Self> {
        let mut names = Document::default();
        let by_names = Self::first(head, formats, |header| {
            header.name_columns(&mut names);
            formats.is_header(&names)
        });
        let by_rows =
            || Self::first(head, formats, |header| header.stands_above_times(head, formats));
        by_names.or_else(|| formats.takes_any_event().then(by_rows).flatten())
    }

    fn first(
        head: &[u8],
        formats: &dyn Recogniser,
        mut fits: impl FnMut(&Self) -> bool,
    ) -> Option<Self> {
        let starts = std::iter::once(0).chain(memchr::memchr_iter(b'\n', head).map(|end| end + 1));
        // guard: format_forged_header
        let may_be_header = |start: &usize| {
            !head.get(*start..).is_some_and(|text| is_other_entry(first_line(text), formats))
        };
        // guard: format_header_below_records
        let starts = starts.take_while(|start| {
            let line = first_line(head.get(*start..).unwrap_or_default());
            !log::is_logged(&decode(line), formats)
        });
        starts.take(MAX_LINES_ABOVE).filter(may_be_header).find_map(|start| {
            let candidates =
                DELIMITERS.iter().filter_map(|each| Self::parse_at(head, start, *each));
            candidates.filter(&mut fits).min_by_key(|it| std::cmp::Reverse(it.columns.len()))
        })
    }

    /// Whether its names are no values, and the next rows fit it and have a time in one column.
    fn stands_above_times(&self, head: &[u8], formats: &dyn Recogniser) -> bool {
        let lines = head.get(self.rows_offset..).unwrap_or_default().split(|byte| *byte == b'\n');
        let rows = lines.map(|line| split(line, self.delimiter, self.width + 1).cells);
        let rows: Vec<_> =
            rows.filter(|cells| cells.iter().any(|cell| !cell.is_empty())).take(3).collect();
        let is_name = |name: &String| name.contains(char::is_alphabetic) && !is_time(name);
        let is_timed = |column: usize| {
            rows.iter().all(|cells| cells.get(column).is_some_and(|cell| is_time(cell)))
        };
        // A log's lines must not be lost as the title of a table.
        let mut above = head.get(..self.rows_offset).unwrap_or_default().split(|it| *it == b'\n');
        // `10:00:00,123 started` is a log's line, with milliseconds.
        self.columns.len() > 1 + usize::from(self.delimiter == b',' && is_timed(0))
            && !rows.is_empty()
            && rows.iter().all(|cells| (self.columns.len()..=self.width).contains(&cells.len()))
            && self.columns.iter().all(is_name)
            && (0..self.columns.len()).any(is_timed)
            && !above.any(|line| is_other_entry(line, formats))
    }

    fn parse_at(head: &[u8], mut start: usize, delimiter: u8) -> Option<Self> {
        start += if head.get(start..)?.starts_with(b"# ") { 2 } else { 0 };
        let names_row = split(head.get(start..)?, delimiter, MAX_COLUMNS);
        if !matches!(names_row.stop, Stop::LineEnd | Stop::TextEnd) {
            return None;
        }
        let named = names_row.cells.iter().rposition(|name| !name.is_empty())? + 1;
        let columns = names_row.cells.iter().take(named).map(|name| column_name(name)).collect();
        let rows_offset = start + names_row.length;
        let has_banner = head.starts_with(b"#") && start > 0;
        let mut header =
            Self { delimiter, columns, width: names_row.cells.len(), has_banner, rows_offset };
        // Some tools end each row, but not the header, with the delimiter.
        let mut rest = head.get(rows_offset..)?;
        let mut rows = std::iter::from_fn(|| {
            let row = split(rest, delimiter, header.width + 2);
            rest = rest.get(row.length..)?;
            (row.stop == Stop::LineEnd).then_some(row.cells)
        });
        let is_padded = |cells: Vec<Cow<'_, str>>| {
            cells.len() == header.width + 1 && cells.last().is_some_and(|last| last.is_empty())
        };
        if rows.next().is_some_and(is_padded) && rows.take(4).all(is_padded) {
            header.width += 1;
        }
        // Event Viewer gives its last column no name.
        let mut lines = head.get(rows_offset..)?.split(|byte| *byte == b'\n').take(8);
        if header.columns.get(1..).is_some_and(|names| names == EVENT_VIEWER)
            && lines.any(|line| line.iter().filter(|byte| **byte == delimiter).count() >= named)
        {
            header.columns.push("Message".into());
            header.width = header.width.max(named + 1);
        }
        Some(header)
    }

    /// Where the file has no banner, `# of logins` with all its cells is a row.
    fn is_comment(&self, text: &[u8]) -> bool {
        let line = first_line(text);
        matches!(line.trim_ascii_end(), [b'#'] | [b'#', b' ' | b'#', ..] | [b'`', b'`', b'`', ..])
            && (self.has_banner || !self.is_full_row(line))
    }

    fn is_full_row(&self, line: &[u8]) -> bool {
        let cells = split(line, self.delimiter, self.width + 1).cells;
        let filled = cells.iter().filter(|cell| !cell.is_empty()).count();
        (self.columns.len()..=self.width).contains(&cells.len()) && filled * 2 > cells.len()
    }

    /// How many lines above the header look like rows, rather than like a title.
    pub(super) fn rows_above(&self, head: &[u8]) -> usize {
        let above = head.get(..self.rows_offset).unwrap_or_default().trim_ascii_end();
        let lines = above.rsplit(|byte| *byte == b'\n').skip(1);
        lines
            .filter(|line| self.width > 3 && !line.starts_with(b"#") && self.is_full_row(line))
            .count()
    }

    pub(super) fn name_columns(&self, document: &mut Document) {
        document.clear();
        for name in &self.columns {
            document.push(name, "");
        }
    }

    fn entry(&self, row: &Row<'_>, names: &[Name], document: &mut Document) -> Entry {
        let mut filled = row.cells.iter().filter(|cell| !cell.is_empty());
        let Some(first) = filled.next() else { return Entry::Nothing };
        let count = row.cells.len();
        let is_header = |(cell, name): (&Cow<'_, str>, &String)| column_name(cell) == name.as_str();
        let is_total = ["total", "totals", "grand total", "sum"].contains(&&*first.to_lowercase());
        // guard: format_ragged_row
        let fits = (self.columns.len()..=self.width).contains(&count)
            && row.cells.iter().skip(self.columns.len()).all(|cell| cell.is_empty());
        if !fits {
            let advice = match count < self.columns.len() {
                true => "keep the separators of empty cells",
                false => "quote each cell that holds the separator",
            };
            return Entry::Broken(format!(
                "the row has {}{count} cells but the header has {}; {advice}, and close each quote",
                if row.stop == Stop::TooWide { "over " } else { "" },
                self.columns.len()
            ));
        } else if row.cells.iter().zip(&self.columns).all(is_header) {
            return Entry::Nothing;
        } else if is_total && filled.all(|cell| !cell.contains(char::is_alphabetic)) {
            return Entry::Ignored;
        }
        document.clear();
        document.is_row = true;
        for ((cell, column), name) in row.cells.iter().zip(&self.columns).zip(names) {
            let shape = if cell.is_empty() { Shape::Null } else { Shape::Text };
            document.push_item(column, name.as_str(), cell, shape);
        }
        Entry::Document
    }
}

fn first_line(text: &[u8]) -> &[u8] {
    memchr::memchr(b'\n', text).and_then(|end| text.get(..end)).unwrap_or(text)
}

/// A line of a log, or one with a URL, is never a header. Otherwise an attacker could
/// request a URL that, once logged, makes the whole log read as a table.
fn is_other_entry(line: &[u8], formats: &dyn Recogniser) -> bool {
    let line = decode(line);
    let entry = || timed::entry(&line, &mut Document::default(), &mut Columns::default(), formats);
    line.contains("://")
        || Syslog::parse(&line).has_header()
        || entry().is_some_and(|(entry, _)| !matches!(entry, Entry::Nothing))
}

/// Kibana's exports put `_source.` before each name.
fn column_name(cell: &str) -> String {
    let name = trim_line(cell);
    short_name(name.strip_prefix("_source.").unwrap_or(name)).to_owned()
}

impl Walk<'_, '_> {
    pub(super) fn rows(&mut self, header: &Header) -> Flow {
        let names: Vec<Name> = header.columns.iter().map(|name| Name::new(name)).collect();
        let mut size = SMALL_WINDOW;
        loop {
            self.report_progress(true)?;
            let window = self.input.window(size)?;
            if header.is_comment(window) {
                if self.line(|_, _, _, _| Entry::Nothing)? {
                    continue;
                }
                return Ok(());
            }
            let row = split(window, header.delimiter, header.width + 1);
            let ran_out = matches!(row.stop, Stop::TextEnd | Stop::OpenQuote);
            if ran_out && window.len() == size {
                if size == SMALL_WINDOW {
                    size = MAX_RECORD + 2;
                } else {
                    size = SMALL_WINDOW;
                    self.skip_broken_line(TOO_LARGE)?;
                }
                continue;
            }
            size = SMALL_WINDOW;
            if ran_out && window.trim_ascii().is_empty() {
                return Ok(());
            }
            let entry = match row.stop {
                Stop::OpenQuote => Entry::Broken("a quote is never closed; close it".into()),
                _ => header.entry(&row, &names, &mut self.document),
            };
            let (length, is_last) = (row.length, !window.contains(&b'\n'));
            match entry {
                Entry::Broken(_) if (ran_out || is_last) && self.wait_for_more() => return Ok(()),
                // Skip one line only: after a stray quote, the next lines are good rows.
                Entry::Broken(message) => self.skip_broken_line(&message)?,
                entry => self.commit(&entry, length, !ran_out)?,
            }
            if self.unfinished {
                return Ok(());
            }
        }
    }
}
