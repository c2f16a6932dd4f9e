//! The columns that decide a field, and the documents in which the index shows them all.

use std::collections::HashSet;

use soc_formats::Field;

use super::Planner;
use super::column::{Column, LONG_CHAIN, Link};
use crate::opensearch::bounds::{Bounds, Doubt};
use crate::opensearch::query::Query;

impl<'p> Planner<'p> {
    /// The columns that add further names to a field. One of them may take the first's place.
    pub(super) fn further(&self, field: Field) -> Vec<Link<'p>> {
        match field {
            Field::Host => self.chain(Field::OtherHosts),
            Field::User => self.chain(Field::OtherUsers),
            _ => Vec::new(),
        }
    }

    /// A link's column, and then those of its conditions.
    fn inputs_of(&self, (column, path): &Link<'p>) -> Vec<Column<'p>> {
        let asked = path.conditions().iter().flat_map(|condition| self.columns(condition.path()));
        [column.clone()].into_iter().chain(asked).collect()
    }

    /// The columns whose values decide a field.
    pub(in crate::opensearch) fn inputs(&self, field: Field) -> Vec<Column<'p>> {
        let links = self.chain(field).into_iter().chain(self.further(field));
        let mut inputs: Vec<_> = links.flat_map(|link| self.inputs_of(&link)).collect();
        if field == Field::Iocs {
            let unpacked = self.source.mapping.all_unpacked_paths();
            inputs.extend(unpacked.flat_map(|path| self.columns(path)));
        }
        let mut seen = HashSet::new();
        inputs.retain(|column| seen.insert(column.path));
        inputs
    }

    /// For each column of techniques that can be counted: it and the columns of its conditions,
    /// and the documents for which it counts.
    pub(in crate::opensearch) fn technique_inputs(&self) -> Vec<(Vec<Column<'p>>, Query)> {
        let chain = self.chain(Field::Techniques);
        let counted = chain.iter().filter(|(column, _)| column.counted().is_some());
        counted.map(|link| (self.inputs_of(link), self.meets(link.1.conditions()).likely)).collect()
    }

    /// Those of the inputs that must have one value for the index to tell what the reader does.
    pub(super) fn single_valued(&self, field: Field) -> Vec<String> {
        let takes_all = matches!(field, Field::Iocs | Field::Techniques);
        let own: Vec<_> = self.source.mapping.paths(field).iter().filter(|_| takes_all).collect();
        let conditions = own.iter().flat_map(|path| path.conditions());
        let columns = match takes_all {
            true => conditions.flat_map(|condition| self.columns(condition.path())).collect(),
            false => self.inputs(field),
        };
        columns.iter().filter_map(|column| Some(column.counted()?.field.clone())).collect()
    }

    /// All documents. The sure ones are those whose time and `fields` can be read from the index.
    pub(in crate::opensearch) fn shows(&self, fields: &[Field]) -> Bounds {
        let unseen = |column: &Column<'_>| match column.counted() {
            Some(_) => column.hidden.clone(),
            None => {
                column.hidden.clone() | Bounds::unknown(column.present.clone(), Doubt::Unindexed)
            }
        };
        let mut hidden = self.undecided_time();
        let mut seen = HashSet::new();
        for &field in fields {
            hidden.single_valued.extend(self.single_valued(field));
            let inputs = self.inputs(field);
            // Asking which column of a long chain decides would take too many clauses.
            let is_long = self.chain(field).len() > LONG_CHAIN;
            if is_long || matches!(field, Field::Iocs | Field::Techniques) {
                let new = inputs.iter().filter(|column| seen.insert(column.path));
                hidden = hidden | Bounds::any(new.map(unseen));
                continue;
            }
            let of_link = |link: &Link<'p>| Bounds::any(self.inputs_of(link).iter().map(unseen));
            let chains = match field {
                Field::Severity => self.severity_chains().into(),
                _ => vec![self.chain(field)],
            };
            for chain in chains {
                let case = |link: &Link<'p>| {
                    let decides = self.meets(link.1.conditions()) & self.is_usable(field, link);
                    (of_link(link), decides.sure.into())
                };
                let cases: Vec<_> = chain.iter().map(case).collect();
                hidden = hidden | Bounds::first_of(&cases, Query::Nothing.into());
            }
            hidden = hidden | Bounds::any(self.further(field).iter().map(of_link));
        }
        !hidden
    }
}
