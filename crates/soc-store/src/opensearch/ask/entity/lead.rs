//! Asks which of an entity's conditions and doubts matter to any document, and drops the others.

use crate::opensearch::ask::check::{Check, Checked};
use crate::opensearch::ask::lookup::Lookup;
use crate::opensearch::bounds::{Bounds, Doubt};
use crate::opensearch::failure::Failure;
use crate::opensearch::query::Query;

/// One way in which documents may have an entity.
#[derive(PartialEq)]
pub(super) struct Lead {
    /// The documents with the right values.
    pub(super) holding: Bounds,
    /// Those in which these count.
    pub(super) counts: Bounds,
}

impl Lead {
    fn always_counts(&self) -> bool {
        self.counts.sure == Query::All && self.counts.single_valued.is_empty()
    }

    /// Of the documents that are not `found` already: all with the right values, those that it may
    /// add, and those that it does not surely add.
    fn checks(&self, found: &Query) -> [Check; 3] {
        let Self { holding, counts } = self;
        let fields = counts.single_valued.clone();
        let is_asked = Query::all_if(!fields.is_empty());
        let check =
            |only| Check { only: only & !found.clone(), ..Check::of(holding.maybe.clone()) };
        let unsure = !(holding.sure.clone() & counts.sure.clone());
        [Check { fields, ..check(is_asked) }, check(counts.maybe.clone()), check(unsure)]
    }

    /// What it adds.
    fn bounds(self, [new, possible, unsure]: [Checked; 3]) -> Bounds {
        let Self { holding, mut counts } = self;
        counts.single_valued.clear();
        // With several values, a condition may hold of one object and not of the document.
        // guard: cluster_entity_among_several
        if new.has_several {
            let likely = holding.likely & counts.likely;
            Bounds::unknown(holding.maybe, Doubt::Several).guessing(likely)
        } else if possible.documents == 0 {
            Query::Nothing.into()
        } else if unsure.documents == 0 {
            holding.sure.into()
        } else {
            holding & counts
        }
    }
}

impl Lookup<'_> {
    /// For each entity, the documents that its leads give.
    pub(super) fn checked(&self, entities: Vec<Vec<Lead>>) -> Result<Vec<Bounds>, Failure> {
        let (mut checks, mut open) = (Vec::new(), Vec::new());
        for leads in entities {
            let certain = leads.iter().filter(|lead| lead.always_counts());
            let mut parts = Vec::from_iter(certain.map(|lead| lead.holding.sure.clone()));
            let found = Query::any(parts.iter().cloned()).merged();
            parts.push(Query::Nothing);
            let mut own: Vec<Lead> = Vec::new();
            for lead in leads {
                if !parts.contains(&lead.holding.maybe) && !own.contains(&lead) {
                    checks.extend(lead.checks(&found));
                    own.push(lead);
                }
            }
            open.push((found, own));
        }
        let answers = self.check(&checks)?;
        let mut answers = answers.as_chunks().0.iter();
        let bounds = |(found, leads): (Query, Vec<Lead>)| {
            let added = leads.into_iter().zip(&mut answers).map(|(lead, it)| lead.bounds(*it));
            (Bounds::from(found) | Bounds::any(added)).map(Query::merged)
        };
        Ok(open.into_iter().map(bounds).collect())
    }
}
