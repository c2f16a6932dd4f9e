//! A sheet's cells, as the CSV that it would be saved as.

use std::collections::BTreeSet;
use std::fmt::Write;

use calamine::{DataRef, ExcelDateTime};

/// Only the cells that hold something, so that their distance from each other costs little.
#[derive(Default)]
pub(super) struct Sheet {
    text: String,
    cells: Vec<Cell>,
    columns: BTreeSet<u32>,
    last_row: u32,
    /// How many rows have a cell.
    rows: u64,
}

struct Cell {
    row: u32,
    column: u32,
    /// Where its value is in the text.
    start: u32,
    end: u32,
}

impl Sheet {
    pub(super) fn add(&mut self, (row, column): (u32, u32), value: &DataRef<'_>) {
        let start = self.text.len();
        write_value(&mut self.text, value);
        if self.text.len() == start {
            return;
        }
        self.rows += u64::from(self.cells.last().is_none_or(|last| last.row != row));
        self.last_row = self.last_row.max(row);
        self.columns.insert(column);
        self.cells.push(Cell { row, column, start: start as u32, end: self.text.len() as u32 });
    }

    /// The bytes that its cells and their separators take.
    pub(super) fn size(&self) -> u64 {
        let held = self.text.len() + self.cells.len() * size_of::<Cell>();
        held as u64 + self.rows * self.columns.len() as u64 + u64::from(self.last_row)
    }

    /// Empty columns are left out. Empty rows stay, so that a problem's line is its row.
    pub(super) fn into_csv(mut self) -> Vec<u8> {
        self.cells.sort_by_key(|cell| (cell.row, cell.column));
        let columns: Vec<u32> = self.columns.into_iter().collect();
        let (mut csv, mut line) = (Vec::new(), 0);
        for row in self.cells.chunk_by(|a, b| a.row == b.row) {
            let (number, mut written) = (row.first().map_or(0, |cell| cell.row), 0);
            csv.resize(csv.len() + (number - line) as usize, b'\n');
            line = number;
            for cell in row.chunk_by(|a, b| a.column == b.column).filter_map(<[Cell]>::last) {
                let index = columns.partition_point(|column| *column < cell.column);
                csv.resize(csv.len() + index - written, b',');
                written = index;
                let text =
                    self.text.get(cell.start as usize..cell.end as usize).unwrap_or_default();
                // A single column holds a list, or the lines of a log that were pasted into it.
                if columns.len() > 1 && text.contains([',', '"', '\n', '\r']) {
                    csv.extend(format!("\"{}\"", text.replace('"', "\"\"")).bytes());
                } else {
                    csv.extend(text.bytes());
                }
            }
            csv.resize(csv.len() + columns.len() - 1 - written, b',');
        }
        csv.push(b'\n');
        csv
    }
}

fn write_value(text: &mut String, value: &DataRef<'_>) {
    let _ = match value {
        DataRef::SharedString(value) => text.write_str(value),
        DataRef::String(value) | DataRef::DateTimeIso(value) | DataRef::DurationIso(value) => {
            text.write_str(value)
        }
        DataRef::Int(number) => write!(text, "{number}"),
        DataRef::Float(number) => write!(text, "{number}"),
        DataRef::Bool(value) => text.write_str(if *value { "TRUE" } else { "FALSE" }),
        DataRef::DateTime(time) => write_time(text, time),
        // `#N/A` is no host's name.
        DataRef::Error(_) | DataRef::Empty => Ok(()),
    };
}

fn write_time(text: &mut String, time: &ExcelDateTime) -> std::fmt::Result {
    // Beyond the year 9999, it is a number in a column that is formatted for dates.
    if time.is_duration() || !(0.0..2_957_004.0).contains(&time.as_f64()) {
        return write!(text, "{}", time.as_f64());
    }
    let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
    let (has_date, has_clock) =
        (time.as_f64() >= 1.0, (hour, minute, second, milli) != (0, 0, 0, 0));
    if has_date {
        write!(text, "{year:04}-{month:02}-{day:02}{}", if has_clock { " " } else { "" })?;
    }
    if has_clock || !has_date {
        write!(text, "{hour:02}:{minute:02}:{second:02}")?;
    }
    if milli > 0 { write!(text, ".{milli:03}") } else { Ok(()) }
}
