//! Lists, for each column, the values that may do for any clue on it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::opensearch::ask::check::Check;
use crate::opensearch::ask::lookup::Lookup;
use crate::opensearch::bounds::{Bounds, Doubt};
use crate::opensearch::failure::Failure;
use crate::opensearch::layout::Kind;
use crate::opensearch::oddity::Oddity;
use crate::opensearch::plan::{Clue, Planner, Verdict};
use crate::opensearch::query::Query;
use crate::opensearch::reply::Term;

/// The most values that are listed of one column, and the most columns of one request.
const MAX_VALUES: usize = 500;
const MAX_COLUMNS: usize = 100;
const MAX_CLAUSES: usize = 600;
/// The most that the values of one clue may weigh. Each later query of the call carries them.
const MAX_BYTES: usize = 64 << 10;
/// In so few documents, a long value is looked for though none is seen to have several.
const FEW_DOCUMENTS: u64 = 500;

/// What the cluster has said of each column, by its path.
#[derive(Default)]
pub(super) struct Values<'p>(BTreeMap<&'p str, Listed>);

#[derive(Default)]
struct Listed {
    values: Vec<String>,
    /// Whether no other value can do for a clue.
    is_whole: bool,
    /// Whether no document has only values past `ignore_above`.
    lacks_long: bool,
    /// Whether a document may have such a value beside a shorter one.
    has_long_beside: bool,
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

impl Values<'_> {
    /// The documents with a value that does for the clue.
    pub(super) fn of(&self, plan: &Planner<'_>, clue: &Clue<'_>) -> Bounds {
        let Some(listed) = self.0.get(clue.column.path) else { return plan.unshown(clue, false) };
        let unshown = match listed.lacks_long && !listed.has_long_beside {
            true => Query::Nothing.into(),
            false => plan.unshown(clue, listed.has_long_beside),
        };
        let Some(view) = clue.column.view else { return unshown };
        let (mut sure, mut perhaps, mut bytes) = (Vec::new(), Vec::new(), 0);
        for value in &listed.values {
            let verdict = clue.judge(value);
            bytes += if verdict == Verdict::No { 0 } else { value.len() };
            match verdict {
                Verdict::Yes if bytes <= MAX_BYTES => sure.push(value),
                Verdict::Perhaps if bytes <= MAX_BYTES => perhaps.push(value),
                _ => {}
            }
        }
        let rest = match listed.is_whole && bytes <= MAX_BYTES {
            true => {
                let perhaps = Query::terms(&view.field, perhaps);
                Bounds::unknown(perhaps.clone(), Doubt::Spelling).guessing(perhaps)
            }
            // guard: cluster_unlisted_entities
            false => plan.unlisted(clue),
        };
        Bounds::from(Query::terms(&view.field, sure)) | rest | unshown
    }
}

impl Lookup<'_> {
    pub(super) fn values_for<'c>(
        &self,
        clues: impl Iterator<Item = &'c Clue<'c>>,
    ) -> Result<Values<'c>, Failure> {
        let mut by_column: BTreeMap<&str, Vec<&Clue<'_>>> = BTreeMap::new();
        for clue in clues.filter(|clue| clue.column.view.is_some()) {
            by_column.entry(clue.column.path).or_default().push(clue);
        }
        let (mut all, mut wanted, mut limited) = (Values::default(), Vec::new(), Vec::new());
        for (path, clues) in by_column {
            let Some(column) = clues.first().map(|clue| &clue.column) else { continue };
            let candidates = self.group.plan.candidates(&clues);
            let is_whole = candidates == Query::Nothing;
            all.0.insert(path, Listed { is_whole, ..Listed::default() });
            let view = column.counted().filter(|view| !view.is_altered);
            let view = view.filter(|view| view.kind != Kind::Number { is_whole: false });
            let field = view.map(|view| view.field.as_str());
            wanted.extend((!is_whole).then_some((path, field, candidates)));
            if clues.iter().any(|it| it.may_be_past_limit())
                && (column.hides_only_long_values() || column.has(Oddity::LongBeside))
            {
                // guard: cluster_entity_in_long_beside
                let beside = self.group.plan.long_candidates(&clues);
                limited.push((path, field, column, beside));
            }
        }

        let (mut wanted, room) = (wanted.into_iter().peekable(), self.group.plan.room(MAX_CLAUSES));
        while wanted.peek().is_some() {
            let (mut batch, mut used) = (Vec::new(), self.among.clauses());
            while let Some(next) = wanted.next_if(|(.., query)| {
                batch.is_empty() || batch.len() < MAX_COLUMNS && used + query.clauses() <= room
            }) {
                used += next.2.clauses();
                batch.push(next);
            }
            match self.list_values(&batch, &mut all) {
                Ok(()) | Err(Failure::TooLarge(_)) => {}
                Err(failure) => return Err(failure),
            }
        }

        let checks = limited.iter().flat_map(|(_, field, column, beside)| {
            let fields = field.iter().map(|field| (*field).to_owned()).collect();
            [
                Check::of(column.hidden.maybe.clone()),
                Check { fields, ..Check::of(column.present.clone()) },
                Check::of(beside.clone()),
            ]
        });
        let found = self.check(&Vec::from_iter(checks))?;
        for ((path, _, column, _), [long, present, beside]) in
            limited.iter().zip(found.as_chunks().0)
        {
            let listed = all.0.entry(path).or_default();
            listed.lacks_long = long.documents == 0;
            listed.has_long_beside = !column.marks_long()
                && (present.has_several
                    || beside.documents > 0
                    || (1..=FEW_DOCUMENTS).contains(&present.documents));
        }
        Ok(all)
    }

    /// Each is a path, its field if that can list its values, and the documents to list them of.
    fn list_values<'c>(
        &self,
        columns: &[(&'c str, Option<&str>, Query)],
        all: &mut Values<'c>,
    ) -> Result<(), Failure> {
        let mut aggregations = Map::new();
        for (at, (_, field, candidates)) in columns.iter().enumerate() {
            // Ordinals would be built for all the values of the field, of which few are wanted.
            let terms =
                |field| json!({"field": field, "size": MAX_VALUES, "execution_hint": "map"});
            let values = field.map(|field| ("values".to_owned(), json!({"terms": terms(field)})));
            let own = json!({"filter": candidates.json(), "aggs": Map::from_iter(values)});
            aggregations.insert(format!("column{at}"), own);
        }
        let any = Query::any(columns.iter().map(|(.., candidates)| candidates.clone()));
        let reply = self.group.ask(&(self.among.clone() & any), json!({"aggs": aggregations}))?;
        for (at, (path, ..)) in columns.iter().enumerate() {
            let Filtered { doc_count, values } = reply.aggregation(&format!("column{at}"))?;
            let listed = all.0.entry(path).or_default();
            listed.is_whole =
                doc_count == 0 || values.as_ref().is_some_and(|it| it.sum_other_doc_count == 0);
            let text = |term: Term| match term.key {
                Value::String(text) => text,
                number => number.to_string(),
            };
            listed.values = values.into_iter().flat_map(|it| it.buckets).map(text).collect();
        }
        Ok(())
    }
}
