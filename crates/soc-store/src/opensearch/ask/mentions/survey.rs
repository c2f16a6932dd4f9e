//! Lists the different values of every field, and picks out those that mention a listed indicator.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use serde_json::Value;
use soc_core::port::{Mentions, PortError, Watchlist};
use soc_core::record::Indicator;
use soc_formats::{Composition, Field};

use crate::opensearch::ask::IndexGroup;
use crate::opensearch::ask::combinations::Listing;
use crate::opensearch::failure::Failure;
use crate::opensearch::plan::Searched;
use crate::opensearch::query::Query;
use crate::opensearch::reply::Combination;

const PAGE: usize = 10_000;
/// `index.max_terms_count` is 65,536 by default, and a query carries the values of many keys.
const MAX_VALUES_OF_A_KEY: usize = 50_000;
const MAX_BYTES: usize = 16 << 20;
const MAX_CLAUSES: usize = 200;

/// What the values of the documents say.
#[derive(Default)]
pub(super) struct Survey<'p> {
    fields: Vec<Searched<'p>>,
    /// For each key, its values in each of the fields, and the most documents that one of them has.
    held: HashMap<String, (BTreeMap<usize, Vec<Value>>, u64)>,
    bytes: usize,
    /// The documents that may mention a key in a text which the reader works out.
    pub(super) doubtful: Vec<Query>,
    /// The fields with values that cannot be listed, and their documents.
    pub(super) unlisted: Vec<(&'p str, Query)>,
    /// The fields whose values were too many.
    pub(super) unfinished: Vec<String>,
}

/// What one listing is of.
enum Subject {
    Field(usize),
    /// An alert's indicators, which the reader puts into their normal form.
    Indicators,
    Joined(Composition),
}

fn keys_in(text: &str, list: &Watchlist) -> HashSet<String> {
    let mut keys = HashSet::new();
    Indicator::for_each_in(text, |it| keys.extend(list.passes(it.key()).then(|| it.key().into())));
    keys
}

/// All of them, or every document if that takes too many clauses.
pub(super) fn any_of(queries: impl IntoIterator<Item = Query>) -> Query {
    Some(Query::any(queries).merged())
        .filter(|it| it.clauses() <= MAX_CLAUSES)
        .unwrap_or(Query::All)
}

impl Survey<'_> {
    /// Each key, the documents that mention it, and how many those are at least.
    pub(super) fn keys(&self) -> impl Iterator<Item = (&str, Query, u64)> {
        let having = |(at, values): (&usize, &Vec<Value>)| {
            let field = self.fields.get(*at)?;
            Some(field.of_documents(Query::terms(&field.listed.as_ref()?.0.field, values)))
        };
        self.held.iter().map(move |(key, (values, documents))| {
            (key.as_str(), Query::any(values.iter().filter_map(having)), *documents)
        })
    }

    /// False if a value had to be left out.
    fn add_values(&mut self, at: usize, page: &[Combination], list: &Watchlist) -> bool {
        let Some(field) = self.fields.get(at) else { return true };
        let (mut doubtful, mut is_whole) = (Vec::new(), true);
        let most =
            field.listed.iter().fold(MAX_VALUES_OF_A_KEY, |most, it| most.min(it.0.most_terms()));
        for (value, found) in page.iter().filter_map(|found| Some((found.value(0)?, found))) {
            let text = value.as_str().unwrap_or_default();
            let keys = keys_in(text, list);
            let further = field.texts_in(text);
            if further.iter().any(|text| !keys_in(text, list).is_subset(&keys)) {
                doubtful.push(value);
            }
            for key in keys {
                let (values, documents) = self.held.entry(key).or_default();
                let values = values.entry(at).or_default();
                *documents = found.doc_count.max(*documents);
                // The first is always kept, so that no key is lost.
                if values.is_empty() || values.len() < most && self.bytes < MAX_BYTES {
                    self.bytes += text.len();
                    values.push(value.clone());
                } else {
                    is_whole = false;
                }
            }
        }
        let view = field.listed.iter().map(|(view, _)| Query::terms(&view.field, &doubtful));
        self.doubtful.push(field.of_documents(Query::any(view)));
        is_whole
    }
}

impl<'p> IndexGroup<'p> {
    /// Every listing gets a first page before any gets a second, and none is asked for after `end`.
    pub(super) fn survey(
        &self,
        documents: &Query,
        list: &Watchlist,
        end: Duration,
    ) -> Result<Survey<'p>, Failure> {
        let all = self.plan.searched(|text| !keys_in(text, list).is_empty());
        let unlisted = all.iter().map(|it| (it.path, it.unlisted.clone()));
        let unlisted =
            unlisted.chain([("", self.plan.with_unmapped_values(&self.plan.searchable()))]);
        let (always, unlisted): (Vec<_>, Vec<_>) =
            unlisted.filter(|it| it.1 != Query::Nothing).partition(|it| it.1 == Query::All);
        let unlisted =
            [self.with_documents(unlisted, |it| it.1.clone(), documents)?, always].concat();
        let worth = |it: &Searched<'_>| {
            it.of_documents(Query::any(it.listed.iter().map(|(_, worth)| worth.clone())))
        };
        let all = all.into_iter().filter(|it| it.listed.is_some()).collect();
        let fields = self.with_documents(all, |it| worth(it).loosened(), documents)?;

        let mut open = Vec::new();
        for (at, field) in fields.iter().enumerate() {
            let mut listing = Listing::default();
            field.listed.iter().for_each(|(view, _)| listing.add_column(field.path, view));
            listing.nested = field.nested.map(Into::into);
            open.push((Subject::Field(at), listing, worth(field)));
        }
        let indicators = (!self.plan.holds_events()).then(|| self.plan.inputs(Field::Iocs));
        let joined = self.plan.joined_texts().into_iter().map(|made| {
            let paths = made.parts.iter().flat_map(|part| &part.paths);
            let columns = paths.flat_map(|path| self.plan.columns(path)).collect();
            (Subject::Joined(made), columns)
        });
        for (subject, columns) in
            indicators.map(|it| (Subject::Indicators, it)).into_iter().chain(joined)
        {
            let listing = Listing::of(&columns);
            let filled = Query::any(listing.columns.iter().map(|(_, field)| Query::exists(field)));
            open.extend((!listing.is_blank()).then_some((subject, listing, filled)));
        }

        let mut survey = Survey { fields, unlisted, ..Survey::default() };
        while !open.is_empty() {
            for (subject, mut listing, worth) in std::mem::take(&mut open) {
                let query = documents.clone() & worth.clone();
                let is_listed = self.cx.elapsed() < end
                    && match self.list(&query, std::slice::from_mut(&mut listing), PAGE, PAGE) {
                        Err(Failure::TooLarge(_)) => false,
                        outcome => outcome.map(|()| true)?,
                    };
                let page = std::mem::take(&mut listing.found);
                let is_kept = match subject {
                    Subject::Field(at) => survey.add_values(at, &page, list),
                    _ => {
                        let is_new = |it: &&_| self.adds_a_key(&subject, &listing, it, list);
                        let new = Vec::from_iter(page.iter().filter(is_new));
                        survey.doubtful.extend((!new.is_empty()).then(|| listing.around(&new)));
                        true
                    }
                };
                if survey.held.len() > Mentions::MAX {
                    return Err(Failure::Refusal(PortError::TooLarge));
                }
                let paths = listing.columns.iter().map(|(path, _)| path.clone());
                survey.unfinished.extend(paths.filter(|_| !is_listed || !is_kept));
                open.extend((is_listed && !listing.is_whole).then_some((subject, listing, worth)));
            }
        }
        survey.unfinished.sort_unstable();
        survey.unfinished.dedup();
        Ok(survey)
    }

    /// Whether the reader may get a listed key out of these values that stands in none of them.
    fn adds_a_key(
        &self,
        subject: &Subject,
        listing: &Listing,
        found: &Combination,
        list: &Watchlist,
    ) -> bool {
        let value = |at| found.value(at).and_then(Value::as_str);
        let mut keys = match subject {
            Subject::Joined(made) => {
                let at_path = |path: &String| {
                    let own = self.plan.columns(path);
                    let is_own = |(path, _): &(String, _)| own.iter().any(|it| it.path == path);
                    value(listing.columns.iter().position(is_own)?)
                };
                let parts = made.parts.iter().flat_map(|part| {
                    [Some(part.before.as_str()), part.paths.iter().find_map(at_path)]
                });
                keys_in(&parts.flatten().collect::<String>(), list)
            }
            _ => {
                let keys = listing.alert(&self.plan.source.mapping, found).mentions();
                keys.into_iter().filter(|key| list.passes(key)).collect()
            }
        };
        for text in (0..listing.columns.len()).filter_map(value) {
            if !keys.is_empty() {
                keys = &keys - &keys_in(text, list);
            }
        }
        !keys.is_empty()
    }
}
