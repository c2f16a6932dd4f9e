//! The columns that a log's heading named last.

use serde::{Deserialize, Serialize};

use crate::document::{Document, Name, Shape};

const MAX_NAME_CHARS: usize = 256;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Columns {
    pub(super) all: Vec<Column>,
    /// Zeek's name for the log, such as `conn`.
    pub(super) log: String,
    /// Whether the rows are events.
    pub(super) are_events: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Column {
    pub(super) name: String,
    /// The name in the form in which it is compared, worked out once for all rows.
    pub(super) normal: String,
    /// Whether its cells hold several values.
    pub(super) is_list: bool,
}

/// Every row gets a copy of its heading's names, so a long one is cut.
pub(super) fn short_name(name: &str) -> &str {
    // guard: format_column_name
    let end = name.char_indices().nth(MAX_NAME_CHARS);
    end.and_then(|(end, _)| name.get(..end)).unwrap_or(name)
}

impl Columns {
    /// Takes new names, and puts them into the document as a header.
    pub(super) fn rename<'n>(
        &mut self,
        names: impl Iterator<Item = &'n str>,
        header: &mut Document,
    ) {
        let column = |name: &str| Column {
            name: name.into(),
            normal: Name::new(name).as_str().into(),
            is_list: false,
        };
        self.all = names.map(short_name).map(column).collect();
        self.all.iter().for_each(|column| column.push("", header));
    }
}

impl Column {
    pub(super) fn push(&self, value: &str, document: &mut Document) {
        let shape = if value.is_empty() { Shape::Null } else { Shape::Text };
        document.push_item(&self.name, &self.normal, value, shape);
    }
}
