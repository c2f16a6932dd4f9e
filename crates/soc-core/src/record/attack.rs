//! What MITRE's table of Enterprise techniques says of an id.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use super::{Tactic, Technique};

struct Row {
    name: &'static str,
    tactics: Vec<Tactic>,
    /// Never revoked itself.
    successor: Option<Technique>,
}

static TABLE: LazyLock<BTreeMap<Technique, Row>> =
    LazyLock::new(|| include_str!("../../attack/techniques.tsv").lines().filter_map(row).collect());

fn row(line: &'static str) -> Option<(Technique, Row)> {
    let mut cells = line.split('\t');
    let (id, name) = (Technique::parse(cells.next()?)?, cells.next()?);
    let tactics = cells.next()?.split(',').filter_map(Tactic::from_word).collect();
    Some((id, Row { name, tactics, successor: cells.next().and_then(Technique::parse) }))
}

impl Technique {
    /// MITRE's licence for the names and tactics, which must go with every copy of them.
    pub const LICENSE: &'static str = include_str!("../../attack/LICENSE");

    /// Its name, without its parent's. None for an id that the table lacks.
    pub fn name(&self) -> Option<&'static str> {
        TABLE.get(self).map(|row| row.name)
    }

    /// The id that replaces it, if it is revoked.
    pub fn successor(&self) -> Option<&'static Self> {
        TABLE.get(self)?.successor.as_ref()
    }

    /// Its tactics, in matrix order. A revoked id has its successor's, and a sub-technique that
    /// the table lacks has its parent's.
    pub fn tactics(&self) -> &'static [Tactic] {
        let parent = || TABLE.get(&Self::parse(self.as_str().split('.').next()?)?);
        let Some(own) = TABLE.get(self).or_else(parent) else { return &[] };
        &own.successor.as_ref().and_then(|id| TABLE.get(id)).unwrap_or(own).tactics
    }

    /// What else it goes by: the successors of the ids that it covers, and the revoked ids that it
    /// or one of those successors took over.
    pub(crate) fn equivalents(&self) -> (Vec<&'static Self>, Vec<&'static Self>) {
        let revoked = || TABLE.iter().filter_map(|(id, row)| Some((id, row.successor.as_ref()?)));
        let moved = revoked().filter(|(old, new)| self.covers(old) && !self.covers(new));
        let mut successors = Vec::from_iter(BTreeSet::from_iter(moved.map(|(_, new)| new)));
        successors.dedup_by(|later, earlier| earlier.covers(later));
        let is_meant = |id| self.covers(id) || successors.iter().any(|own| own.covers(id));
        let taken_over = revoked().filter(|(old, new)| is_meant(*new) && !is_meant(*old));
        let predecessors = taken_over.map(|(old, _)| old).collect();
        (successors, predecessors)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_read_whole() {
        let lines = include_str!("../../attack/techniques.tsv").lines().skip(1);
        for cells in lines.map(|line| Vec::from_iter(line.split('\t'))) {
            let row = &TABLE[&Technique::parse(cells[0]).unwrap()];
            let tactics = Vec::from_iter(row.tactics.iter().map(|tactic| tactic.as_str()));
            assert_eq!(tactics.join(","), cells[2]);
            assert!(row.tactics.is_sorted());
            assert_eq!(row.successor.as_ref().map_or("", Technique::as_str), cells[3]);
            assert!(row.successor.iter().all(|id| TABLE[id].successor.is_none()));
        }
    }
}
