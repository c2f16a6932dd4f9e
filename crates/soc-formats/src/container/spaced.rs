//! Cells between spaces, under a heading that may change: W3C's extended logs and VPC flow logs.

use super::columns::Columns;
use super::lines::is_comment;
use super::{Entry, Recogniser};
use crate::document::Document;

/// The fields of a flow log for which none were chosen.
const DEFAULT_FLOW: &str = "version account-id interface-id srcaddr dstaddr srcport dstport \
                            protocol packets bytes start end action log-status";

pub(super) fn entry(
    line: &str,
    document: &mut Document,
    columns: &mut Columns,
    _: &dyn Recogniser,
) -> Entry {
    if let Some(names) = line.strip_prefix("#Fields:") {
        columns.rename(names.split_whitespace(), document);
        return Entry::Header;
    } else if is_comment(line) {
        return Entry::Nothing;
    } else if is_flow_header(line) {
        let names = line.split_whitespace().map(|name| name.trim_matches(['$', '{', '}']));
        columns.rename(names, document);
        return Entry::Header;
    }
    let mut row = line;
    // CloudWatch's exports put the time of delivery first.
    let default_flow = [Some(line), line.split_once("Z ").map(|(_, rest)| rest)];
    if let Some(flow) = default_flow.into_iter().flatten().find(|it| is_default_flow(it, columns)) {
        row = flow;
        if columns.all.is_empty() {
            columns.rename(DEFAULT_FLOW.split(' '), &mut Document::default());
        }
    }
    let named = columns.all.len();
    // IIS leaves a client's quotes as they are, while proxies quote the cells that have spaces.
    let Some(quotes) = [false, true].into_iter().find(|it| cells(row, *it).count() == named) else {
        let count = cells(row, false).count();
        return Entry::Broken(format!(
            "the row has {count} cells but the heading names {named}; mend or remove it"
        ));
    };
    document.is_row = true;
    for (column, cell) in columns.all.iter().zip(cells(row, quotes)) {
        column.push(cell, document);
    }
    Entry::Document
}

fn is_flow_header(line: &str) -> bool {
    let is_name = |byte: u8| byte.is_ascii_lowercase() || b" -_${}".contains(&byte);
    line.bytes().all(is_name) && line.contains("srcaddr") && line.trim().contains(' ')
}

fn is_default_flow(row: &str, columns: &Columns) -> bool {
    matches!(columns.all.len(), 0 | 14)
        && row.starts_with("2 ")
        && row.split(' ').nth(2).is_some_and(|interface| interface.starts_with("eni-"))
        && cells(row, false).count() == 14
}

fn cells(row: &str, has_quotes: bool) -> impl Iterator<Item = &str> {
    let mut rest = row;
    std::iter::from_fn(move || {
        rest = rest.trim_ascii_start();
        let quoted =
            rest.strip_prefix('"').filter(|_| has_quotes).and_then(|it| it.split_once('"'));
        let bare = || rest.split_once([' ', '\t']).or((!rest.is_empty()).then_some((rest, "")));
        let (cell, after) = quoted.or_else(bare)?;
        rest = after;
        Some(cell)
    })
}

/// Whether it is a row of a flow log, whatever its fields.
pub(super) fn is_flow_row(line: &str) -> bool {
    let has = |wanted: fn(&str) -> bool| line.split_whitespace().any(wanted);
    has(|cell| cell.starts_with("eni-"))
        && has(|cell| ["ACCEPT", "REJECT", "NODATA", "SKIPDATA"].contains(&cell))
}
