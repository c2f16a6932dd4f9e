//! The combinations of raw values in a slice, and the groups that the reader makes of them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use serde_json::{Map, Value as Json};
use soc_core::port::{Count, PortError};
use soc_core::record::{Time, Value};
use soc_core::text::Untrusted;

use super::combinations::{LARGEST_PAGE, Listing};
use super::shares::Share;
use super::slice::Slice;
use crate::opensearch::failure::Failure;
use crate::opensearch::query::Query;
use crate::opensearch::reply::{Combination, sort_time, time_at};

/// The most combinations that are listed for one slice.
const MAX_ROWS: usize = 200_000;
const TIME_LIMIT: Duration = Duration::from_secs(15);
/// For rows whose first and last times take a `top_hits` each.
const SMALL_PAGE: usize = 2_000;

/// A bucket, and a value of each key.
pub(super) type GroupId = (Option<Time>, Vec<Value>);

/// One combination, as the reader takes it.
pub(super) struct Row<'r> {
    pub(super) found: &'r Combination,
    /// Its groups, each with the spellings of its keys.
    pub(super) groups: Vec<(GroupId, Vec<Untrusted>)>,
    /// Its values in the further field.
    pub(super) further: Vec<String>,
    /// The time of all its documents, where that is held as text and buckets are asked for.
    pub(super) time: Option<Time>,
}

/// A listing by a slice's keys and bucket, or by neither, and then by a further field.
pub(super) struct Rows<'s> {
    pub(super) listing: Listing,
    keys: &'s [&'s Share<'s>],
    further: Option<&'s Share<'s>>,
    interval: Option<Duration>,
}

impl<'s> Slice<'s> {
    pub(super) fn rows(
        &self,
        is_grouped: bool,
        further: Option<&'s Share<'s>>,
        details: Map<String, Json>,
    ) -> Result<Rows<'s>, Failure> {
        let keys = if is_grouped { self.keys } else { &[] };
        let (mut listing, interval) =
            (Listing::default(), self.count.interval.filter(|_| is_grouped));
        for values in keys.iter().copied().chain(further).flat_map(|share| &share.paths) {
            listing.nested = values.nested.map(Into::into);
            values.column.view.iter().for_each(|view| listing.add_column(values.column.path, view));
        }
        let is_text = self.set.field.is_some_and(|field| field.is_text());
        let page = if is_text && details.contains_key("first") { SMALL_PAGE } else { LARGEST_PAGE };
        (listing.details, listing.time_limit) = (details, Some(TIME_LIMIT));
        if let Some((field, step)) = self.set.field.zip(interval) {
            listing.add(field.steps(step).unwrap_or_else(|| field.each_text()));
        }
        if listing.is_blank() {
            listing.found = self.group.each_filter(&self.query, &[Query::All], &listing.details)?;
            listing.found.retain(|found| found.doc_count > 0);
            listing.is_whole = true;
        }
        self.group.list(&self.query, std::slice::from_mut(&mut listing), page, MAX_ROWS)?;
        Ok(Rows { listing, keys, further, interval })
    }
}

impl Rows<'_> {
    pub(super) fn whole(self) -> Result<Self, Failure> {
        // guard: cluster_rows_are_whole
        if self.listing.is_whole { Ok(self) } else { Err(Failure::Refusal(PortError::TooLarge)) }
    }

    pub(super) fn read(&self) -> impl Iterator<Item = Result<Row<'_>, Failure>> {
        self.listing.found.iter().map(|found| self.row(found))
    }

    fn row<'r>(&self, found: &'r Combination) -> Result<Row<'r>, Failure> {
        let mut sources = 0..;
        let mut values_of = |share: &Share<'_>| {
            let mut values = Vec::from_iter(share.word.clone());
            for (path, at) in share.paths.iter().zip(&mut sources) {
                let read = found.value(at).map(|key| path.reader.values(&path.text_of(key)));
                let is_new = |value: &String| !path.drops_repeats() || !values.contains(value);
                values.extend(Vec::from_iter(read.into_iter().flatten().filter(is_new)));
            }
            values
        };
        let keys = Vec::from_iter(self.keys.iter().map(|share| different(values_of(share))));
        let further = self.further.map(values_of).unwrap_or_default();
        let key = self.interval.and_then(|_| found.value(self.listing.columns.len()));
        let time = key.and_then(|it| time_at(sort_time(it).or_else(|| Some(it.as_f64()? as i64))?));
        let bucket = time.zip(self.interval).map(|(time, step)| time.floor(step));

        let size = keys.iter().fold(1_usize, |all, own| all.saturating_mul(own.len()));
        if size > Count::MAX_GROUPS_OF_A_RECORD {
            return Err(Failure::Refusal(PortError::TooLarge));
        }
        let has_bucket = bucket.is_some() == self.interval.is_some();
        let mut groups = Vec::from_iter(has_bucket.then_some(((bucket, Vec::new()), Vec::new())));
        for own in &keys {
            let extended = groups.iter().flat_map(|group| {
                own.iter().map(|(value, text)| {
                    let ((bucket, mut values), mut texts) = group.clone();
                    values.push(value.clone());
                    texts.push(text.clone());
                    ((bucket, values), texts)
                })
            });
            groups = extended.collect();
        }
        Ok(Row { found, groups, further, time: time.filter(|_| key.is_some_and(Json::is_string)) })
    }

    /// For each key: the documents that have any value, and those that have each.
    pub(super) fn holders(&self) -> Vec<Holders<'_>> {
        let mut sources = 0..;
        let of_key = |share: &&'_ Share<'_>| {
            let mut holders = Holders {
                any: Query::all_if(share.word.is_some()),
                word: share.word.as_deref().map(Value::of),
                keys: HashMap::new(),
            };
            for (path, at) in share.paths.iter().zip(&mut sources) {
                let Some((_, field)) = self.listing.columns.get(at) else { continue };
                let keys = self.listing.found.iter().filter_map(|found| found.value(at));
                let (mut blank, mut filled) = (Vec::new(), Vec::new());
                for key in keys.collect::<HashSet<_>>() {
                    let values = path.reader.values(&path.text_of(key));
                    (if values.is_empty() { &mut blank } else { &mut filled }).push(key);
                    for value in values {
                        let own = holders.keys.entry(Value::of(&value)).or_default();
                        own.entry(field.as_str()).or_default().push(key);
                    }
                }
                filled.retain(|_| !blank.is_empty());
                let any = Query::exists(field) & !Query::terms(field, blank)
                    | Query::terms(field, filled);
                holders.any = holders.any | path.of_documents(any);
            }
            holders
        };
        self.keys.iter().map(of_key).collect()
    }
}

/// The documents of a slice that have values in one field.
pub(super) struct Holders<'r> {
    pub(super) any: Query,
    word: Option<Value>,
    /// For each value, the raw values that give it in each field of the index.
    keys: HashMap<Value, BTreeMap<&'r str, Vec<&'r Json>>>,
}

impl Holders<'_> {
    pub(super) fn of(&self, value: &Value) -> Query {
        let fields = self.keys.get(value).into_iter().flatten();
        Query::any(fields.map(|(field, keys)| Query::terms(field, keys)))
            | Query::all_if(self.word.as_ref() == Some(value))
    }
}

/// Each value once, in the spelling that sorts first.
fn different(mut texts: Vec<String>) -> BTreeMap<Value, Untrusted> {
    texts.sort_unstable_by(|a, b| b.cmp(a));
    let mut first = BTreeMap::new();
    first.extend(texts.into_iter().map(|text| (Value::of(&text), text.into())));
    first
}
