//! The built-in formats as a whole: for the manual, and for an index to tell that they changed.

use soc_core::record::Key;

use crate::formats::{FILES, Format, built_in};

/// A table in Markdown of the built-in formats, each with a link from `docs/` to its file.
pub fn mappings_as_markdown() -> String {
    let mut formats: Vec<&Format> = built_in().iter().collect();
    formats.sort_by_key(|format| (format.kind.record_kind(), &format.name, format.file));
    let row = |Format { kind, name, label, file, .. }: &Format| {
        format!("| {kind} | `{name}` | [{label}](../crates/soc-formats/formats/{file}.toml) |\n")
    };
    let rows: String = formats.into_iter().map(row).collect();
    format!("| Kind | `format` | What |\n|---|---|---|\n{rows}")
}

/// A digest of the built-in formats. Records read under another are out of date.
pub fn formats_digest() -> u64 {
    Key::of(FILES.iter().map(|(_, text)| text)).0
}
