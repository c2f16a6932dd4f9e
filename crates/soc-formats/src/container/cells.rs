//! Splits a row of delimited text into its cells.
//!
//! The `csv` crate cannot read abuse.ch's `", "`, bound a row's size or give up on a stray quote.

use std::borrow::Cow;

use super::lines::trim_line;
use crate::encoding::decode;

pub(super) const MAX_COLUMNS: usize = 4096;

pub(super) struct Row<'b> {
    pub(super) cells: Vec<Cow<'b, str>>,
    pub(super) length: usize,
    pub(super) stop: Stop,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stop {
    LineEnd,
    TextEnd,
    OpenQuote,
    TooWide,
}

/// The row that `bytes` starts with, given up on after `most` cells unless all are empty.
pub(super) fn split(bytes: &[u8], delimiter: u8, most: usize) -> Row<'_> {
    let (mut cells, mut rest, mut is_blank) = (Vec::new(), bytes, true);
    let stop = loop {
        let (cell, after) = match quoted(rest, delimiter) {
            Quoted::Cell(cell, after) => (cell, after),
            Quoted::Open => break Stop::OpenQuote,
            Quoted::No => {
                let end = memchr::memchr2(delimiter, b'\n', rest).unwrap_or(rest.len());
                let (cell, after) = rest.split_at(end);
                (decode(cell), after)
            }
        };
        let cell = match cell {
            Cow::Borrowed(cell) => Cow::Borrowed(trim_line(cell).trim()),
            Cow::Owned(cell) => Cow::Owned(trim_line(&cell).trim().to_owned()),
        };
        is_blank &= cell.is_empty();
        if cells.len() < most {
            cells.push(cell);
        } else if !is_blank {
            break Stop::TooWide;
        }
        rest = after.get(1..).unwrap_or_default();
        match after.first() {
            None => break Stop::TextEnd,
            Some(b'\n') => break Stop::LineEnd,
            Some(_) => {}
        }
    };
    Row { cells, length: bytes.len() - rest.len(), stop }
}

enum Quoted<'b> {
    /// Its text, and the rest from its delimiter on.
    Cell(Cow<'b, str>, &'b [u8]),
    Open,
    /// Any quotes are part of the text, as in `"C:\a b.exe" -x`.
    No,
}

fn quoted(bytes: &[u8], delimiter: u8) -> Quoted<'_> {
    let Some(inner) = after_spaces(bytes).strip_prefix(b"\"") else { return Quoted::No };
    let mut quotes = memchr::memchr_iter(b'"', inner);
    let mut has_pairs = false;
    while let Some(quote) = quotes.next() {
        let (text, after) = inner.split_at(quote);
        let after = after.get(1..).unwrap_or_default();
        if after.starts_with(b"\"") {
            has_pairs = true;
            quotes.next();
            continue;
        }
        let after = after_spaces(after);
        if after.first().is_some_and(|next| ![delimiter, b'\n'].contains(next)) {
            return Quoted::No;
        }
        // A spreadsheet keeps the quotes of abuse.ch's `, "x"` as text, and quotes them again.
        let resaved = text.strip_prefix(b" \"\"").and_then(|text| text.strip_suffix(b"\"\""));
        let mut text = decode(resaved.unwrap_or(text));
        if has_pairs || text.contains('\r') {
            text = text.replace("\"\"", "\"").replace("\r\n", "\n").into();
        }
        return Quoted::Cell(text, after);
    }
    Quoted::Open
}

fn after_spaces(bytes: &[u8]) -> &[u8] {
    let spaces = bytes.iter().take_while(|byte| b" \r".contains(byte)).count();
    bytes.get(spaces..).unwrap_or_default()
}

/// The cells of one line.
pub(crate) fn comma_separated(line: &str) -> Option<Vec<Cow<'_, str>>> {
    let row = split(line.as_bytes(), b',', MAX_COLUMNS);
    matches!(row.stop, Stop::LineEnd | Stop::TextEnd).then_some(row.cells)
}
