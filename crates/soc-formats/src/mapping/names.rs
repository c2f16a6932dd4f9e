//! Takes apart the lists of hosts and users that exports write as one string.

use soc_core::text::Untrusted;

use super::view::{elements, is_meaningful, without_repeats};
use super::{Field, View};

impl View<'_> {
    /// An alert's hosts, the one that counts go by first.
    pub(super) fn hosts(&self) -> impl Iterator<Item = Untrusted> + use<> {
        let mut hosts = self.with_others(Field::Host, Field::OtherHosts);
        // Records that have only the short name must fall into the same group.
        let short = hosts.first().and_then(|host| Some(host.raw().split_once('.')?.0));
        let is_short =
            |host: &Untrusted| short.is_some_and(|it| it.eq_ignore_ascii_case(host.raw()));
        if !self.mapping.paths(Field::OtherHosts).is_empty()
            && let Some(short) = hosts.iter().position(is_short)
        {
            hosts.swap(0, short);
        }
        hosts.into_iter()
    }

    pub(super) fn users(&self) -> impl Iterator<Item = Untrusted> + use<> {
        self.with_others(Field::User, Field::OtherUsers).into_iter()
    }

    fn with_others(&self, field: Field, others: Field) -> Vec<Untrusted> {
        let mut names = self.names(field);
        let count = names.len();
        let is_first =
            |other: &&str| names.first().is_some_and(|it| it.raw().eq_ignore_ascii_case(other));
        let others: Vec<_> = self.values(others).filter(|other| !is_first(other)).collect();
        names.extend(others.into_iter().map(Untrusted::from));
        if names.len() > count { without_repeats(names) } else { names }
    }

    fn names(&self, field: Field) -> Vec<Untrusted> {
        let (is_row, format) = (self.document.is_row, self.mapping.format);
        let own = format.split_names_at.or(format.split_cells_at.filter(|_| is_row));
        // A comma can be part of one user's name (`Doe, Ann`), so it splits users only in a format
        // that is known to join them with one.
        let is_separator = move |c: char| {
            own == Some(c) || is_row && (c == ';' || c == ',' && field == Field::Host)
        };
        self.first_path_values(field, move |value| {
            let array = is_row.then(|| elements(value.trim())).flatten();
            let text = if array.is_some() { "" } else { value };
            let lines = text.splitn(if is_row { usize::MAX } else { 1 }, '\n');
            let parts = lines.flat_map(move |line| split_list(line, is_separator));
            array.into_iter().flatten().filter_map(|one| name(&one)).chain(parts.filter_map(name))
        })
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
