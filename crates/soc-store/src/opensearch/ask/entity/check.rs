//! Asks which of an entity's conditions and doubts matter to any document, and drops the others.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Map, Value, json};

use crate::opensearch::ask::lookup::Lookup;
use crate::opensearch::ask::resolve::{count_values, has_several_in};
use crate::opensearch::bounds::{Bounds, Doubt};
use crate::opensearch::failure::Failure;
use crate::opensearch::query::Query;

/// What one request's checks may have together, and so what one may have at all.
const MAX_CLAUSES: usize = 600;
const MAX_CHECKS: usize = 200;

/// One way in which documents may have an entity.
#[derive(PartialEq)]
pub(super) struct Lead {
    /// The documents with the right values.
    pub(super) holding: Bounds,
    /// Those in which these count.
    pub(super) counts: Bounds,
}

/// Some documents to count.
pub(super) struct Check {
    /// Cheap to find, and holds them all.
    pub(super) among: Query,
    pub(super) only: Query,
    /// It is also asked whether any has several values in one of these.
    pub(super) fields: BTreeSet<String>,
}

#[derive(Clone, Copy)]
pub(super) struct Checked {
    pub(super) documents: u64,
    pub(super) has_several: bool,
}

impl Check {
    pub(super) fn of(among: Query) -> Self {
        Self { among, only: Query::All, fields: BTreeSet::new() }
    }

    fn query(&self) -> Query {
        self.among.clone() & self.only.clone()
    }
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

    /// A check that is too large to ask gets the answer that decides least.
    pub(super) fn check(&self, checks: &[Check]) -> Result<Vec<Checked>, Failure> {
        let room = MAX_CLAUSES.saturating_sub(self.among.clauses()).max(100);
        let is_asked = |it: &Check| it.query() != Query::Nothing && it.query().clauses() <= room;
        let mut asked = checks.iter().enumerate().filter(|(_, it)| is_asked(it)).peekable();
        let mut answers = HashMap::new();
        while asked.peek().is_some() {
            let (mut among, mut used, mut aggregations) = (Vec::new(), 0, Map::new());
            let mut batch = Vec::new();
            while let Some((at, check)) = asked
                .next_if(|(_, it)| batch.len() < MAX_CHECKS && used + it.among.clauses() <= room)
            {
                if !among.contains(&check.among) {
                    used += check.among.clauses();
                    among.push(check.among.clone());
                }
                let own =
                    json!({"filter": check.query().json(), "aggs": count_values(&check.fields)});
                aggregations.insert(format!("check{at}"), own);
                batch.push((at, check));
            }
            let query = self.among.clone() & Query::any(among).merged();
            let reply = self.group.ask(&query, json!({"aggs": aggregations}))?;
            for (at, check) in batch {
                let own: Value = reply.aggregation(&format!("check{at}"))?;
                let documents =
                    own.get("doc_count").and_then(Value::as_u64).ok_or(Failure::Garbled)?;
                let read = |name: &str| own.get(name).cloned().ok_or(Failure::Garbled);
                let has_several = documents > 0 && has_several_in(&check.fields, read)?;
                answers.insert(at, Checked { documents, has_several });
            }
        }
        let answer = |(at, check): (usize, &Check)| {
            let is_open = check.query() != Query::Nothing;
            let has_several = is_open && !check.fields.is_empty();
            answers.get(&at).copied().unwrap_or(Checked { documents: is_open.into(), has_several })
        };
        Ok(checks.iter().enumerate().map(answer).collect())
    }
}
