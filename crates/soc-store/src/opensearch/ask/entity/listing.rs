//! Lists the values of columns that match some patterns, in the way that costs the cluster least.
//!
//! Each shard compiles each pattern. The price of a query is therefore the length of its patterns
//! times the shards, and 50,000 of that take two cores about a second.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::values::Values;
use crate::opensearch::ask::lookup::Lookup;
use crate::opensearch::clauses;
use crate::opensearch::failure::Failure;
use crate::opensearch::query::Query;
use crate::opensearch::reply::Term;

/// The most matching values that the cluster lists of one column, and the most columns of a request.
const MAX_VALUES: usize = 500;
const MAX_COLUMNS: usize = 100;
/// Patterns up to this price are sent without more ado.
const CHEAP: usize = 20_000;
/// What the other patterns of one listing may cost together.
const BUDGET: usize = 200_000;
/// A column with fewer values is fetched whole and matched here, if no more than so many match.
const MAX_FETCHED: usize = 15_000;
const MAX_MATCHED: usize = 5_000;
/// So many such columns fit into a reply's buckets.
const FETCHED_TOGETHER: usize = 3;

#[derive(Clone)]
pub(super) struct Wanted<'c, 'f> {
    pub(super) path: &'c str,
    /// Its field, if that can list its values.
    pub(super) field: Option<&'f str>,
    /// The documents to list them of.
    pub(super) candidates: Query,
    /// More of them, by shorter patterns.
    pub(super) rough: Query,
}

#[derive(Deserialize)]
struct Filtered {
    doc_count: u64,
    values: Option<Terms>,
}

#[derive(Deserialize)]
struct Terms {
    sum_other_doc_count: u64,
    buckets: Vec<Term>,
}

#[derive(Deserialize)]
struct Estimate {
    value: usize,
}

impl Terms {
    fn texts(self) -> impl Iterator<Item = String> {
        self.buckets.into_iter().map(|term| match term.key {
            Value::String(text) => text,
            number => number.to_string(),
        })
    }
}

impl Lookup<'_> {
    pub(super) fn list<'c>(
        &self,
        mut columns: Vec<Wanted<'c, '_>>,
        all: &mut Values<'c>,
    ) -> Result<(), Failure> {
        if !self.group.plan.sample.has_many_shards() {
            return self.list_matching(&columns, all);
        }
        let is_cheap = |it: &Wanted<'_, '_>| self.price(&it.candidates) <= CHEAP;
        let is_open = |it: &Wanted<'_, '_>, all: &Values<'_>| {
            all.0.get(it.path).is_some_and(|listed| !listed.is_whole)
        };
        self.list_matching(
            &Vec::from_iter(columns.iter().filter(|it| is_cheap(it)).cloned()),
            all,
        )?;
        columns.retain(|it| is_open(it, all));
        self.match_here(&columns, all)?;
        columns.retain(|it| is_open(it, all) && !is_cheap(it));

        columns.sort_by_key(|it| self.price(&it.rough));
        let mut spent = 0;
        let affordable = columns.iter().take_while(|it| {
            spent += self.price(&it.rough);
            spent <= BUDGET
        });
        let rough = affordable.map(|it| Wanted { candidates: it.rough.clone(), ..it.clone() });
        self.list_matching(&Vec::from_iter(rough), all)?;
        for column in &columns {
            all.0.entry(column.path).and_modify(|it| it.is_too_costly = !it.is_whole);
        }
        Ok(())
    }

    fn price(&self, query: &Query) -> usize {
        let (all, asked) = (self.group.plan.layout.indexes.len(), self.group.only);
        let shards = self.group.plan.sample.shards as usize;
        let shards = asked.map_or(shards, |asked| (shards * asked.len()).div_ceil(all.max(1)));
        shards * query.patterns().iter().map(|it| it.len()).sum::<usize>()
    }

    fn match_here<'c>(
        &self,
        columns: &[Wanted<'c, '_>],
        all: &mut Values<'c>,
    ) -> Result<(), Failure> {
        let with_regexps = |column: &Wanted<'c, '_>| {
            let patterns = column.candidates.patterns().into_iter();
            let regexps: Vec<_> =
                patterns.map(|it| self.group.regexps.get(it)).collect::<Option<_>>()?;
            let field = column.field.filter(|_| !regexps.is_empty())?;
            Some((column.path, field.to_owned(), regexps))
        };
        let columns = Vec::from_iter(columns.iter().filter_map(with_regexps));
        if columns.is_empty() {
            return Ok(());
        }
        let estimate = |(at, (_, field, _)): (usize, &(_, String, _))| {
            (format!("different{at}"), json!({"cardinality": {"field": field}}))
        };
        let estimates = Map::from_iter(columns.iter().enumerate().map(estimate));
        let reply = self.group.ask(&self.among, json!({"aggs": estimates}))?;
        let mut few = Vec::new();
        for (at, column) in columns.iter().enumerate() {
            let Estimate { value } = reply.aggregation(&format!("different{at}"))?;
            few.extend((value < MAX_FETCHED).then_some(column));
        }
        for batch in few.chunks(FETCHED_TOGETHER) {
            // With room for an estimate that is too low.
            let size = MAX_FETCHED / 3 * 4;
            let listing = |(at, (_, field, _)): (usize, &&(_, String, _))| {
                let terms = json!({"field": field, "size": size, "shard_size": size});
                (format!("all{at}"), json!({"terms": terms}))
            };
            let listings = Map::from_iter(batch.iter().enumerate().map(listing));
            let reply = match self.group.ask(&self.among, json!({"aggs": listings})) {
                Err(Failure::TooLarge(_)) => continue,
                reply => reply?,
            };
            for (at, (path, _, regexps)) in batch.iter().enumerate() {
                let found: Terms = reply.aggregation(&format!("all{at}"))?;
                let is_all = found.sum_other_doc_count == 0;
                let matches = |value: &String| regexps.iter().any(|it| it.matches(value));
                let values = Vec::from_iter(found.texts().filter(matches));
                if is_all && values.len() <= MAX_MATCHED {
                    let listed = all.0.entry(path).or_default();
                    (listed.values, listed.is_whole) = (values, true);
                }
            }
        }
        Ok(())
    }

    fn list_matching<'c>(
        &self,
        columns: &[Wanted<'c, '_>],
        all: &mut Values<'c>,
    ) -> Result<(), Failure> {
        let (mut wanted, room) =
            (columns.iter().peekable(), self.group.plan.room(clauses::OF_TESTS));
        while wanted.peek().is_some() {
            let (mut batch, mut used) = (Vec::new(), self.among.clauses());
            while let Some(next) = wanted.next_if(|it| {
                batch.is_empty()
                    || batch.len() < MAX_COLUMNS && used + it.candidates.clauses() <= room
            }) {
                used += next.candidates.clauses();
                batch.push(next);
            }
            match self.list_batch(&batch, all) {
                Ok(()) | Err(Failure::TooLarge(_)) => {}
                Err(failure) => return Err(failure),
            }
        }
        Ok(())
    }

    fn list_batch<'c>(
        &self,
        columns: &[&Wanted<'c, '_>],
        all: &mut Values<'c>,
    ) -> Result<(), Failure> {
        let mut aggregations = Map::new();
        for (at, Wanted { field, candidates, .. }) in columns.iter().enumerate() {
            // Ordinals would be built for all the values of the field, of which few are wanted.
            let terms =
                |field| json!({"field": field, "size": MAX_VALUES, "execution_hint": "map"});
            let values = field.map(|field| ("values".to_owned(), json!({"terms": terms(field)})));
            let own = json!({"filter": candidates.json(), "aggs": Map::from_iter(values)});
            aggregations.insert(format!("column{at}"), own);
        }
        // It spares the cluster documents, at the price of compiling each pattern twice.
        let any = Query::any(columns.iter().map(|it| it.candidates.clone()));
        let any = Query::all_if(self.group.plan.sample.has_many_shards()) | any;
        let reply = self.group.ask(&(self.among.clone() & any), json!({"aggs": aggregations}))?;
        for (at, column) in columns.iter().enumerate() {
            let Filtered { doc_count, values } = reply.aggregation(&format!("column{at}"))?;
            let listed = all.0.entry(column.path).or_default();
            listed.is_whole =
                doc_count == 0 || values.as_ref().is_some_and(|it| it.sum_other_doc_count == 0);
            listed.values = values.into_iter().flat_map(Terms::texts).collect();
        }
        Ok(())
    }
}
