//! Takes apart the lists of hosts and users that exports write as one string.

use soc_core::text::Untrusted;

use super::view::{elements, is_meaningful};
use super::{Field, View};

/// What a format puts between several hosts or users, besides the separators of any table.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Joined {
    /// In any container. A cluster's query cannot split values, so its formats must not use this.
    Anywhere(char),
    /// Only in the cells of a table.
    InCells(char),
}

impl View<'_> {
    /// An alert's hosts or users, without repeats.
    pub(super) fn names(&self, field: Field) -> impl Iterator<Item = Untrusted> + use<> {
        let is_row = self.document.is_row;
        let own = match self.mapping.format.joined {
            Some(Joined::Anywhere(separator)) => Some(separator),
            Some(Joined::InCells(separator)) => is_row.then_some(separator),
            None => None,
        };
        // A comma can be part of one user's name (`Doe, Ann`), so it splits users only in a format
        // that is known to join them with one.
        let is_separator = move |c: char| {
            own == Some(c) || is_row && (c == ';' || c == ',' && field == Field::Host)
        };
        let names = self.first_path_values(field, move |value| {
            let array = is_row.then(|| elements(value.trim())).flatten();
            let text = if array.is_some() { "" } else { value };
            let lines = text.splitn(if is_row { usize::MAX } else { 1 }, '\n');
            let parts = lines.flat_map(move |line| split_list(line, is_separator));
            array.into_iter().flatten().filter_map(|one| name(&one)).chain(parts.filter_map(name))
        });
        names.into_iter()
    }
}

fn name(text: &str) -> Option<Untrusted> {
    Some(text.trim()).filter(is_meaningful).map(Untrusted::from)
}

/// The parts of `line` if each looks like a name, and otherwise the whole of it: a distinguished
/// name or a description has separators too.
fn split_list(
    line: &str,
    is_separator: impl Fn(char) -> bool + Copy,
) -> impl Iterator<Item = &str> {
    let is_name =
        |part: &str| part.trim().chars().all(|c| c.is_alphanumeric() || r".-_@\$:".contains(c));
    let is_list = line.contains(is_separator) && line.split(is_separator).all(is_name);
    line.splitn(if is_list { usize::MAX } else { 1 }, is_separator)
}
