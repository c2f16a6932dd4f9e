//! Which of a format's rules for a common name applies to which documents.

use std::collections::HashSet;
use std::rc::Rc;

use serde_json::Value;
use soc_core::record::Common;
use soc_formats::Rule;

use super::combinations::Listing;
use super::lookup::Lookup;
use crate::opensearch::bounds::Bounds;
use crate::opensearch::failure::Failure;
use crate::opensearch::layout::Kind;
use crate::opensearch::plan::Column;
use crate::opensearch::query::Query;
use crate::opensearch::reply::Combination;

/// The most combinations of values at a format's sorting paths that are told apart.
const MAX_SORTS: usize = 3_000;

pub(super) struct Cases<'p> {
    /// The different rules that may apply.
    pub(super) rules: Vec<Rule<'p>>,
    /// The sorts of document, if the index tells them.
    sorts: Option<Rc<Listing>>,
    sets: Vec<Set>,
    /// The documents of which the index cannot tell the rule.
    pub(super) undecided: Bounds,
    /// What the sorts leave to ask of the cases.
    pub(super) asked: Vec<Bounds>,
}

/// Sorts of document that have the same cases.
struct Set {
    /// Their places in the listing.
    sorts: Vec<usize>,
    /// What is left to ask of each case, and the index of its rule. The last always applies.
    cases: Vec<(Bounds, usize)>,
}

impl Cases<'_> {
    /// The documents to which one of the chosen rules applies.
    pub(super) fn applying(&self, is_chosen: impl Fn(usize) -> bool) -> Bounds {
        // Sets with the same answer share its clauses.
        let mut answers: Vec<(HashSet<usize>, Bounds)> = Vec::new();
        for Set { sorts, cases } in &self.sets {
            let otherwise = cases.last().is_some_and(|(_, rule)| is_chosen(*rule));
            let last = cases.iter().rposition(|(_, rule)| is_chosen(*rule) != otherwise);
            let case = |(when, rule): &(Bounds, usize)| {
                (when.clone() & Query::all_if(is_chosen(*rule)).into(), when.clone())
            };
            let cases = Vec::from_iter(cases.iter().take(last.map_or(0, |at| at + 1)).map(case));
            let answer = Bounds::first_of(&cases, Query::all_if(otherwise).into());
            match answers.iter_mut().find(|(_, known)| *known == answer) {
                Some((known, _)) => known.extend(sorts),
                None => answers.push((sorts.iter().copied().collect(), answer)),
            }
        }
        answers.retain(|(_, answer)| answer.maybe != Query::Nothing);
        let in_sorts = |(sorts, answer): (HashSet<usize>, Bounds)| {
            let Some(listing) = &self.sorts else { return answer };
            let chosen = |is_in| documents_of(listing, &|at| sorts.contains(&at) == is_in);
            let either = [chosen(true), !chosen(false)].into_iter().min_by_key(Query::clauses);
            answer & Query::any(either).into()
        };
        Bounds::any(answers.into_iter().map(in_sorts))
    }
}

/// The documents of the chosen combinations. Those that differ only in the first column, which is
/// most often an event's number, share a clause.
fn documents_of(listing: &Listing, is_chosen: &dyn Fn(usize) -> bool) -> Query {
    let among = |column: usize, field: &str, values: &[Option<&Value>]| {
        if listing.found.iter().all(|it| values.contains(&it.value(column))) {
            return Query::All;
        }
        let lacking = Query::all_if(values.contains(&None)) & !Query::exists(field);
        Query::terms(field, values.iter().flatten()) | lacking
    };
    let sorts =
        |is_in| listing.found.iter().enumerate().filter(move |(at, _)| is_chosen(*at) == is_in);
    let others: HashSet<_> = sorts(false).map(|(_, found)| found.value(0)).collect();
    let mut groups: Vec<(Option<&Combination>, Vec<Option<&Value>>)> = Vec::new();
    for (_, found) in sorts(true) {
        // The further columns matter only where a combination that is not chosen starts alike.
        let further = Some(found).filter(|_| others.contains(&found.value(0)));
        let is_alike = |own: &Option<&Combination>| match own.zip(further) {
            Some((a, b)) => (1..listing.columns.len()).all(|at| a.value(at) == b.value(at)),
            None => own.is_none() && further.is_none(),
        };
        match groups.iter_mut().find(|(own, _)| is_alike(own)) {
            Some((_, firsts)) => firsts.push(found.value(0)),
            None => groups.push((further, vec![found.value(0)])),
        }
    }
    Query::any(groups.iter().map(|(further, firsts)| {
        Query::every(listing.columns.iter().enumerate().map(|(at, (_, field))| {
            match (at, further) {
                (0, _) => among(0, field, firsts),
                (_, Some(found)) => among(at, field, &[found.value(at)]),
                (_, None) => Query::All,
            }
        }))
    }))
}

impl<'p> Lookup<'p> {
    pub(super) fn cases(&self, name: Common) -> Result<Cases<'p>, Failure> {
        let (plan, mapping) = (self.group.plan, &self.group.plan.source.mapping);
        let sorts = self.sorts(mapping.sorting_paths(name))?;
        let rules_of = |listing: &Listing, found: &Combination| {
            let known = listing.columns.iter().enumerate().filter_map(|(at, (path, _))| {
                let key = found.value(at)?;
                Some((path.as_str(), key.as_str().map_or_else(|| key.to_string(), str::to_owned)))
            });
            mapping.rules(name, Some(&Vec::from_iter(known)))
        };
        let each = match sorts.as_deref() {
            Some(listing) if listing.is_blank() => vec![mapping.rules(name, Some(&[]))],
            Some(listing) => listing.found.iter().map(|found| rules_of(listing, found)).collect(),
            None => vec![mapping.rules(name, None)],
        };
        let mut alike: Vec<(Vec<usize>, _)> = Vec::new();
        for (at, own) in each.into_iter().enumerate() {
            match alike.iter_mut().find(|(_, known)| *known == own) {
                Some((places, _)) => places.push(at),
                None => alike.push((vec![at], own)),
            }
        }

        let (mut rules, mut sets, mut doubts) = (Vec::new(), Vec::new(), Vec::new());
        for (sorts, own) in alike {
            let mut cases = Vec::new();
            for (conditions, rule) in own {
                let when = plan.applies(&conditions);
                if when.maybe == Query::Nothing {
                    continue;
                }
                for doubt in conditions.iter().map(|it| plan.undecided_on(it)) {
                    doubts.extend((!doubts.contains(&doubt)).then_some(doubt));
                }
                let known = rules.iter().position(|known| *known == rule);
                cases.push((when, known.unwrap_or(rules.len())));
                rules.extend(known.is_none().then_some(rule));
            }
            sets.push(Set { sorts, cases });
        }
        let sorts = sorts.filter(|listing| !listing.is_blank());
        let asked = sets.iter().flat_map(|set| &set.cases).map(|(when, _)| when.clone());
        let asked = asked.filter(|when| when.sure != Query::All).collect();
        Ok(Cases { rules, sorts, sets, undecided: Bounds::any(doubts), asked })
    }

    /// The combinations of values at these paths, if they are few and each document has one.
    fn sorts(&self, paths: Vec<String>) -> Result<Option<Rc<Listing>>, Failure> {
        if let Some(known) = self.sorts.borrow().get(&paths) {
            return Ok(known.clone());
        }
        let plan = self.group.plan;
        let columns = Vec::from_iter(paths.iter().flat_map(|path| plan.columns(path)));
        let is_listed = |column: &Column<'_>| {
            column
                .counted()
                .is_some_and(|it| !it.is_altered && it.kind != Kind::Number { is_whole: false })
        };
        let mut listing = Listing::of(&columns);
        let mut is_known = columns.iter().all(is_listed)
            && paths.iter().all(|path| plan.may_work_out(path, true) == Query::Nothing);
        if is_known && !listing.is_blank() {
            self.group.list(
                &self.among,
                std::slice::from_mut(&mut listing),
                MAX_SORTS,
                MAX_SORTS,
            )?;
            let listed: u64 = listing.found.iter().map(|found| found.doc_count).sum();
            is_known = listing.is_whole && listed == listing.total;
        }
        let sorts = is_known.then(|| Rc::new(listing));
        self.sorts.borrow_mut().insert(paths, sorts.clone());
        Ok(sorts)
    }
}
