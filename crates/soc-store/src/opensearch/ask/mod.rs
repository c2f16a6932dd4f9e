//! Asking the indexes of one layout, for one call.

mod aggregate;
mod alike;
mod any_field;
mod cases;
mod check;
mod combinations;
mod count;
mod describe;
mod differences;
mod entity;
mod examine;
mod field;
mod findings;
mod lookup;
mod mentions;
mod resolve;
mod rows;
mod search;
mod select;
mod several;
mod shares;
mod slice;
mod times;
mod triage;

use serde_json::{Map, Value, json};
use soc_core::port::{Context, Gap, GapKind, Span};
use soc_formats::Field;

pub(super) use self::aggregate::Tally;
pub(super) use self::differences::is_out_of_order;
pub(super) use self::findings::Findings;
pub(super) use self::triage::triage;
use super::clauses;
use super::client::{Client, REQUEST_TIME, Read};
use super::contents::Contents;
use super::failure::Failure;
use super::plan::{Planner, Sample};
use super::query::Query;
use super::regexp::Regexps;
use super::reply::{Buckets, Reply, Term};

/// How many documents of each shard a sample looks at.
const SAMPLED: u64 = 20_000;

/// The indexes of a source that share one layout.
#[derive(Clone, Copy)]
pub(super) struct IndexGroup<'p> {
    pub(super) plan: Planner<'p>,
    pub(super) client: &'p Client,
    pub(super) cx: &'p Context,
    pub(super) findings: &'p Findings,
    /// Whether other indexes of the source have another layout.
    pub(super) has_siblings: bool,
    /// If not all its indexes are asked, those that are.
    pub(super) only: Option<&'p [String]>,
    pub(super) contents: Option<&'p Contents>,
    pub(super) regexps: &'p Regexps,
}

impl IndexGroup<'_> {
    pub(super) fn gap(&self, kind: GapKind, detail: impl Into<String>) {
        self.cx.report_gap(Gap::new(kind, self.plan.source.name.as_str().into(), detail.into()));
    }

    /// Searches, and declares it if the reply is not whole.
    fn ask(&self, query: &Query, rest: Value) -> Result<Reply, Failure> {
        let reply = self.send(query, rest)?;
        if let Some(shortfall) = reply.shortfall() {
            self.gap(GapKind::Partial, shortfall);
        }
        Ok(reply)
    }

    /// The same documents, by as few patterns as the contents allow.
    fn simpler(&self, query: &Query) -> Query {
        query.replacing(&|leaf| self.contents?.without_pattern(leaf, self.regexps))
    }

    fn send(&self, query: &Query, rest: Value) -> Result<Reply, Failure> {
        let mut filters = vec![query.json()];
        let skip_shards = self.has_siblings || self.only.is_some();
        if skip_shards {
            // The shards of other layouts would fail on these aggregations, so the `_index` filter
            // makes the cluster skip them. But if it skips every shard, it asks one anyway, perhaps
            // of another layout. A clause that it cannot rule out keeps our own from being skipped.
            let no_document = Query::terms("_seq_no", [i64::MIN]);
            let own = Query::terms("_index", self.only.unwrap_or(&self.plan.layout.indexes));
            filters = vec![own.json(), Query::Or(vec![query.clone(), no_document]).json()];
        }
        let mut body =
            json!({"size": 0, "track_total_hits": true, "query": {"bool": {"filter": filters}}});
        if let (Value::Object(body), Value::Object(rest)) = (&mut body, rest) {
            body.extend(rest);
        }
        let simpler =
            |leaf: &Value| Some(self.contents?.without_pattern(leaf, self.regexps)?.json());
        let mut largest = 0;
        clauses::for_each_query(&mut body, &mut |query| {
            largest = clauses::rewrite(query, &simpler).max(largest);
        });
        // guard: cluster_clause_limit
        if largest > clauses::LIMIT {
            return Err(Failure::TooManyClauses);
        }
        let read = Read::Search { body: &body, skip_shards };
        Reply::read(&self.client.send(self.cx, read, REQUEST_TIME)?)
    }

    pub(super) fn sample(&self) -> Result<Sample, Failure> {
        let word_fields = self.plan.to_sample();
        let mut aggregations = Map::new();
        for (at, field) in word_fields.iter().enumerate() {
            aggregations
                .insert(format!("words{at}"), json!({"terms": {"field": field, "size": 200}}));
        }
        let reply =
            self.send(&Query::All, json!({"terminate_after": SAMPLED, "aggs": aggregations}))?;
        let versions = Some(self.versions()?);
        let mut sample = Sample { versions, shards: reply.shards(), ..Sample::default() };
        for (at, field) in word_fields.into_iter().enumerate() {
            let terms: Buckets<Vec<Term>> = reply.aggregation(&format!("words{at}"))?;
            let words = terms.buckets.iter().filter_map(|term| term.key.as_str());
            sample.spellings.insert(field.into(), words.map(Into::into).collect());
        }
        Ok(sample)
    }

    /// The count and time span of all its records, how many documents are events but for a time,
    /// and what the reply left out.
    pub(super) fn whole_span(&self) -> Result<(Span, u64, Option<String>), Failure> {
        // Only cheap queries are used here, as it is not yet known whether expensive ones are allowed.
        let plan = Planner { is_cheap_only: true, ..self.plan };
        let alerts = plan.meets(plan.source.mapping.conditions());
        let (dated, starts) = (plan.dated_by(true), plan.ends(Field::FirstSeen));
        let (count, with_starts) = (dated.len(), dated.len() + starts.len());
        let sets = [dated, starts, plan.ends(Field::LastSeen)].concat();
        let reply = self.send(&alerts.likely, json!({"aggs": times::span_of_each(&sets)}))?;
        let (each, _) = times::spans(&reply, &sets)?;
        let first = each.iter().take(with_starts).filter_map(|span| span.first).min();
        let ends = each.iter().take(count).chain(each.iter().skip(with_starts));
        let last = ends.filter_map(|span| span.last).max();
        let undated = each.get(count - 1).filter(|_| plan.holds_events()).map_or(0, |it| it.count);
        let count = reply.total().saturating_sub(undated);
        Ok((Span { count, first, last }, undated, reply.shortfall()))
    }
}
