//! Counts many sets of documents in few requests.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Map, Value, json};

use super::lookup::Lookup;
use super::several::{count_values, has_several_in};
use crate::opensearch::clauses;
use crate::opensearch::failure::Failure;
use crate::opensearch::query::Query;

const MAX_CHECKS: usize = 200;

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

impl Lookup<'_> {
    /// A check that is too large to ask gets the answer that decides least.
    pub(super) fn check(&self, checks: &[Check]) -> Result<Vec<Checked>, Failure> {
        let room =
            self.group.plan.room(clauses::OF_TESTS.saturating_sub(self.among.clauses()).max(100));
        let is_asked = |it: &Check| {
            self.among != Query::Nothing
                && it.query() != Query::Nothing
                && it.query().clauses() <= room
        };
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
            let is_open = self.among != Query::Nothing && check.query() != Query::Nothing;
            let has_several = is_open && !check.fields.is_empty();
            answers.get(&at).copied().unwrap_or(Checked { documents: is_open.into(), has_several })
        };
        Ok(checks.iter().enumerate().map(answer).collect())
    }
}
