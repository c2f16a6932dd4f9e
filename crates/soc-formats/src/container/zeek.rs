//! Zeek's tab-separated logs.

use super::Entry;
use super::lines::is_comment;
use crate::document::Document;
use crate::encoding::decode;

/// Whether the line is one of a Zeek log's heading, or a row that fits `columns`.
pub(super) fn is_line(line: &str, columns: &[String]) -> bool {
    let words =
        ["separator", "set_separator", "empty_field", "unset_field", "path", "open", "close"];
    match line.strip_prefix('#').and_then(|rest| rest.split_once([' ', '\t'])) {
        Some((word, _)) => words.contains(&word) || ["fields", "types"].contains(&word),
        None => columns.len() > 1 && line.split('\t').count() == columns.len(),
    }
}

pub(super) fn entry(line: &str, document: &mut Document, columns: &mut Vec<String>) -> Entry {
    if let Some(names) = line.strip_prefix("#fields\t") {
        *columns = names.trim_end().split('\t').map(str::to_owned).collect();
        for name in columns {
            document.push(name, "");
        }
        return Entry::Header;
    }
    let count = line.split('\t').count();
    let is_padded = count == columns.len() + 1 && line.ends_with('\t');
    if count != columns.len() && is_comment(line) || line.starts_with("#types\t") {
        return Entry::Nothing;
    } else if count != columns.len() && !is_padded {
        let named = columns.len();
        return Entry::Broken(format!(
            "the row has {count} cells but #fields names {named}; mend or remove it"
        ));
    }
    document.is_row = true;
    for (name, cell) in columns.iter().zip(line.split('\t')) {
        match cell.trim() {
            "-" | "(empty)" => document.push(name, ""),
            cell if cell.contains('\\') => document.push(name, &unescape(cell)),
            cell => document.push(name, cell),
        }
    }
    Entry::Document
}

/// Undoes `\xNN` and `\\`.
fn unescape(cell: &str) -> String {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let (mut bytes, mut rest) = (Vec::new(), cell.as_bytes());
    loop {
        rest = match rest {
            [b'\\', b'x', high, low, after @ ..]
                if let Some((high, low)) = digit(high).zip(digit(low)) =>
            {
                bytes.push((high * 16 + low) as u8);
                after
            }
            [b'\\', byte @ b'\\', after @ ..] | [byte, after @ ..] => {
                bytes.push(*byte);
                after
            }
            [] => return decode(&bytes).into_owned(),
        };
    }
}
