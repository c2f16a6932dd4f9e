//! One event, put together both as JSON and as a row for the databases.

use std::fmt::{Display, Write as _};
use std::io::{Result, Write};

use super::Time;

/// It stands before and after each value in a row's last column.
const SEPARATOR: char = '\x1f';

/// The column that a field fills, as the product's common names do. A row is the time, these
/// columns and all values; xtask/peers/events/*.sql name them.
fn column_of(field: &str) -> Option<usize> {
    Some(match field {
        "Hostname" => 0,
        "User" | "SubjectUserName" | "userName" => 1,
        "Category" | "eventName" | "conn_state" | "method" => 2,
        "id.orig_h" | "SourceIp" | "SourceAddress" | "IpAddress" | "sourceIPAddress" => 3,
        "id.resp_h" | "DestinationIp" | "DestAddress" => 4,
        "id.resp_p" | "DestinationPort" | "DestPort" => 5,
        "orig_bytes" => 6,
        "query" | "host" | "server_name" | "QueryName" => 7,
        "CommandLine" | "ScriptBlockText" => 8,
        "ProcessId" => 9,
        "ProcessGuid" => 10,
        "ParentProcessGuid" => 11,
        _ => return None,
    })
}

#[derive(Default)]
pub(super) struct Record {
    json: String,
    columns: [String; 12],
    values: String,
}

impl Record {
    pub(super) fn text(&mut self, name: &str, value: impl Display) -> &mut Self {
        self.add(name, column_of(name), &value, true)
    }

    /// A text whose name means something else here than [`column_of`] takes it for.
    pub(super) fn other(&mut self, name: &str, value: impl Display) -> &mut Self {
        self.add(name, None, &value, true)
    }

    /// A number or a Boolean.
    pub(super) fn bare(&mut self, name: &str, value: impl Display) -> &mut Self {
        self.add(name, column_of(name), &value, false)
    }

    pub(super) fn null(&mut self, name: &str) -> &mut Self {
        self.key(name);
        self.json.push_str("null");
        self
    }

    pub(super) fn object(&mut self, name: &str, fill: impl FnOnce(&mut Self)) -> &mut Self {
        self.nest(name, ['{', '}'], fill)
    }

    /// Its elements are added with the empty name.
    pub(super) fn array(&mut self, name: &str, fill: impl FnOnce(&mut Self)) -> &mut Self {
        self.nest(name, ['[', ']'], fill)
    }

    /// The JSON without its outer braces.
    pub(super) fn members(&self) -> &str {
        &self.json
    }

    /// In lower case, since no question heeds case, and with spaces for tabs and line ends.
    pub(super) fn write_row(&self, time: Time, out: &mut impl Write) -> Result<()> {
        let mut row = time.epoch_micros().to_string().into_bytes();
        for column in self.columns.iter().chain([&self.values]) {
            row.push(b'\t');
            row.extend(column.bytes().map(|byte| match byte {
                b'\t' | b'\r' | b'\n' => b' ',
                _ => byte.to_ascii_lowercase(),
            }));
        }
        row.extend([SEPARATOR as u8, b'\n']);
        out.write_all(&row)
    }

    pub(super) fn clear(&mut self) {
        self.columns.iter_mut().chain([&mut self.json, &mut self.values]).for_each(String::clear);
    }

    fn nest(&mut self, name: &str, marks: [char; 2], fill: impl FnOnce(&mut Self)) -> &mut Self {
        let [open, close] = marks;
        self.key(name);
        self.json.push(open);
        fill(self);
        self.json.push(close);
        self
    }

    fn key(&mut self, name: &str) {
        if !(self.json.is_empty() || self.json.ends_with(['{', '['])) {
            self.json.push(',');
        }
        if !name.is_empty() {
            self.json.extend(["\"", name, "\":"]);
        }
    }

    fn add(
        &mut self,
        name: &str,
        column: Option<usize>,
        value: &dyn Display,
        is_text: bool,
    ) -> &mut Self {
        self.key(name);
        self.values.push(SEPARATOR);
        let start = self.values.len();
        // Writing to a string cannot fail.
        let _ = write!(self.values, "{value}");
        let value = self.values.get(start..).unwrap_or_default();
        if let Some(column) = column.and_then(|column| self.columns.get_mut(column)) {
            value.clone_into(column);
        }
        if is_text {
            quote(value, &mut self.json);
        } else {
            self.json.push_str(value);
        }
        self
    }
}

fn quote(text: &str, json: &mut String) {
    json.push('"');
    let mut copied = 0;
    for (at, byte) in text.bytes().enumerate() {
        let escape = match byte {
            b'"' => "\\\"",
            b'\\' => "\\\\",
            b'\t' => "\\t",
            b'\r' => "\\r",
            b'\n' => "\\n",
            _ => continue,
        };
        json.extend([text.get(copied..at).unwrap_or_default(), escape]);
        copied = at + 1;
    }
    json.extend([text.get(copied..).unwrap_or_default(), "\""]);
}
