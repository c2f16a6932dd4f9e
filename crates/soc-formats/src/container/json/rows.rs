//! Replies that name their columns once and give each record as an array: Log Analytics and
//! Kusto, Splunk's `json_rows`, and the SQL of Elasticsearch and OpenSearch.

use std::sync::LazyLock;

use super::flatten::{self, Fault};
use super::markers::ERROR;
use super::skip::Bound;
use super::{Value, Wrapping};
use crate::container::columns::short_name;
use crate::container::{Entry, Flow, MAX_RECORD, SMALL_WINDOW, Walk};
use crate::document::{Document, Name, Shape};

static ROWS: LazyLock<[Name; 3]> = LazyLock::new(|| ["rows", "values", "datarows"].map(Name::new));
static COLUMNS: LazyLock<[Name; 6]> = LazyLock::new(|| {
    ["columns.name", "columns.ColumnName", "columns", "fields.name", "fields", "schema.name"]
        .map(Name::new)
});
static KUSTO: LazyLock<[Name; 3]> =
    LazyLock::new(|| ["FrameType", "TableKind", "TableName"].map(Name::new));

#[derive(Clone, Debug)]
pub(crate) struct Table {
    /// The member that holds the rows.
    pub(super) rows: &'static Name,
    columns: Vec<String>,
    /// Kusto adds tables that describe the query.
    is_about_query: bool,
    has_failed: bool,
}

impl Table {
    /// The table that this object is. Unless it is `whole`, the columns must come first.
    pub(super) fn of(object: &Document, whole: bool) -> Option<Self> {
        let (rows, at) = ROWS.iter().find_map(|name| {
            let member = object.named(name).next().filter(|item| !item.name.contains('.'))?;
            let next =
                object.item(member.index + 1).and_then(|it| it.name.strip_prefix(member.name));
            let holds_arrays = match next.filter(|rest| rest.starts_with('.')) {
                Some(rest) => rest.starts_with(".0.0"),
                None => member.shape == Shape::List,
            };
            holds_arrays.then_some((name, member.index))
        })?;
        let columns = COLUMNS.iter().find_map(|name| {
            let names = object.named(name).filter(|it| it.shape == Shape::Text);
            let names = names.filter(|it| it.name.contains('.') && (whole || it.index < at));
            let names = names.map(|it| short_name(it.value.trim()).to_owned());
            Some(names.collect::<Vec<String>>()).filter(|names| !names.is_empty())
        })?;
        let [_, kind, name] = KUSTO.each_ref().map(|name| object.first(name));
        let has = |names: &[&str]| names.iter().all(|name| columns.iter().any(|it| it == name));
        let is_status = has(&["SeverityName", "StatusCode", "StatusDescription"]);
        let is_about_query = kind.is_some_and(|kind| kind != "PrimaryResult")
            || name.is_some()
                && (is_status || has(&["Ordinal", "PrettyName"]) || columns == ["Value"]);
        let has_failed = is_about_query && object.named(rows).any(|cell| cell.value == "Error");
        Some(Self { rows, columns, is_about_query, has_failed })
    }
}

/// Kusto's second protocol puts these around its tables.
pub(super) fn frame(object: &Document) -> Option<Wrapping> {
    let [frame, ..] = &*KUSTO;
    matches!(object.first(frame)?, "DataSetHeader" | "DataSetCompletion")
        .then_some(Wrapping::AnyList)
}

impl Walk<'_, '_> {
    pub(super) fn table_rows(&mut self, table: &Table) -> Flow<Value> {
        self.resumable = false;
        if table.is_about_query {
            self.page.markers.fault = self.page.markers.fault.or(table.has_failed.then_some(ERROR));
            return self.skip_value(Bound::NextElement).map(|()| Value::Read);
        }
        self.document.clear();
        for name in &table.columns {
            self.document.push(name, "");
        }
        self.take(&Entry::Header, self.input.line)?;
        self.input.consume(1);
        loop {
            self.report_progress(false)?;
            match self.next_byte()? {
                None => return Ok(Value::Unclosed),
                Some(b']') => break,
                Some(b',') => self.input.consume(1),
                Some(_) => self.table_row(&table.columns)?,
            }
        }
        self.input.consume(1);
        Ok(Value::Read)
    }

    fn table_row(&mut self, columns: &[String]) -> Flow {
        let line = self.input.line;
        self.page.count(self.input.window(SMALL_WINDOW)?);
        let mut parsed = self.parse_row(columns, SMALL_WINDOW)?;
        if parsed == Err(Fault::TooLarge) {
            parsed = self.parse_row(columns, MAX_RECORD)?;
        }
        let (length, cells) = match parsed {
            Ok(parsed) => parsed,
            Err(fault) => {
                self.skip_value(Bound::NextElement)?;
                // The end of the file is reported for the whole table.
                let is_cut = self.next_byte()?.is_none();
                return if is_cut { Ok(()) } else { self.broken(line, fault.message()) };
            }
        };
        self.input.consume(length);
        // guard: json_ragged_row
        if cells != columns.len() {
            let named = columns.len();
            let message =
                format!("the row has {cells} cells but {named} columns are named; export it again");
            return self.broken(line, &message);
        }
        self.document.is_row = true;
        self.take(&Entry::Document, line)
    }

    fn parse_row(
        &mut self,
        columns: &[String],
        size: usize,
    ) -> Flow<Result<(usize, usize), Fault>> {
        let window = self.input.window(size)?;
        self.document.clear();
        Ok(match flatten::row(window, columns, &mut self.document) {
            Err(Fault::Cut) if window.len() == size => Err(Fault::TooLarge),
            parsed => parsed,
        })
    }
}
