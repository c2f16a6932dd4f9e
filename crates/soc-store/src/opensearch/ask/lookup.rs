//! Settles a test on one path by listing the values in doubt, and judging each of them here.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use serde_json::{Value, json};

use super::IndexGroup;
use super::combinations::Listing;
use crate::opensearch::bounds::{Bounds, Doubt};
use crate::opensearch::failure::Failure;
use crate::opensearch::layout::View;
use crate::opensearch::oddity::Oddity;
use crate::opensearch::plan::{Estimate, PathValues, Wanted};
use crate::opensearch::query::Query;
use crate::opensearch::reply::Metric;

/// `index.max_terms_count` is 65,536 by default.
const MAX_VALUES: usize = 60_000;
const PAGE: usize = 5_000;
/// The most that the values in one query may weigh.
const MAX_BYTES: usize = 2 << 20;
/// After this much of a call's time, values are left in doubt.
const TIME_LIMIT: Duration = Duration::from_secs(10);
/// So many documents are fetched rather than assumed to hold no long value beside a short one.
const FEW_DOCUMENTS: u64 = 500;

pub(super) struct Lookup<'p> {
    pub(super) group: IndexGroup<'p>,
    /// The bounds that it gives are right for these documents.
    pub(super) among: Query,
    /// If not, it gives estimates, without a request for each path.
    pub(super) settles: bool,
    /// By the sorting paths.
    pub(super) sorts: RefCell<HashMap<Vec<String>, Option<Rc<Listing>>>>,
    listed: RefCell<HashMap<String, Option<Rc<[Value]>>>>,
}

impl<'p> Lookup<'p> {
    pub(super) fn new(group: IndexGroup<'p>, among: Query) -> Self {
        Self { group, among, settles: true, sorts: RefCell::default(), listed: RefCell::default() }
    }

    /// The documents that have a value at this path that passes, whether or not the path counts.
    pub(super) fn passing(
        &self,
        values: &PathValues<'_>,
        wanted: &Wanted,
    ) -> Result<Bounds, Failure> {
        let Estimate { mut shown, mut hidden, beside } = self.group.plan.estimate(values, wanted);
        let view = values.listed().filter(|_| self.settles);
        let doubtful = values.of_documents(shown.undecided().maybe);
        if let Some(view) = view.filter(|_| doubtful != Query::Nothing) {
            let listed = self.values(view, values.nested, &doubtful)?;
            match listed.and_then(|listed| settled(values, view, &listed, wanted)) {
                Some(found) => shown = Bounds::from(shown.sure) | found,
                None => _ = shown.doubts.insert(Doubt::TooManyValues),
            }
        }
        let beside = beside & !shown.sure.clone();
        if let Some(view) = view.filter(|_| beside != Query::Nothing) {
            let (documents, _, has_several) =
                self.probe(view, &values.of_documents(beside.clone()))?;
            let is_seen = values.column.has(Oddity::LongBeside);
            if documents > 0 && (documents <= FEW_DOCUMENTS || has_several || is_seen) {
                hidden = hidden | Bounds::unknown(beside, Doubt::Long);
            }
        }
        Ok((shown | hidden).map(|query| values.of_documents(query)))
    }

    /// How many of the documents there are, about how many different values they have in the
    /// view, and whether they have more values than one each.
    fn probe(&self, view: &View, documents: &Query) -> Result<(u64, f64, bool), Failure> {
        let query = self.among.clone() & self.group.simpler(documents);
        if query == Query::Nothing {
            return Ok((0, 0.0, false));
        }
        let field = json!({"field": view.field});
        let aggregations =
            json!({"different": {"cardinality": field}, "all": {"value_count": field}});
        let reply = self.group.ask(&query, json!({"aggs": aggregations}))?;
        let value = |name| Ok(reply.aggregation::<Metric>(name)?.value.unwrap_or(0.0));
        Ok((reply.total(), value("different")?, value("all")? as u64 > reply.total()))
    }

    /// All values that these documents have in the view, unless they are too many.
    fn values(
        &self,
        view: &View,
        nested: Option<&str>,
        documents: &Query,
    ) -> Result<Option<Rc<[Value]>>, Failure> {
        let name = json!([view.field, documents.json()]).to_string();
        if let Some(known) = self.listed.borrow().get(&name) {
            return Ok(known.clone());
        }
        let (count, different, _) = self.probe(view, documents)?;
        let mut listing = Listing::default();
        listing.add_column("", view);
        (listing.nested, listing.time_limit) = (nested.map(Into::into), Some(TIME_LIMIT));
        listing.is_whole = count == 0;
        if different < MAX_VALUES as f64 {
            let query = self.among.clone() & documents.clone();
            match self.group.list(&query, std::slice::from_mut(&mut listing), PAGE, MAX_VALUES) {
                Ok(()) | Err(Failure::TooLarge(_)) => {}
                Err(failure) => return Err(failure),
            }
        }
        let keys = listing.found.iter().filter_map(|found| found.value(0).cloned());
        let values = listing.is_whole.then(|| keys.collect());
        self.listed.borrow_mut().insert(name, values.clone());
        Ok(values)
    }
}

/// The documents that have one of the keys that pass, unless those are too long for a query.
fn settled(
    values: &PathValues<'_>,
    view: &View,
    keys: &[Value],
    wanted: &Wanted,
) -> Option<Bounds> {
    let (mut sure, mut perhaps, mut bytes) = (Vec::new(), Vec::new(), 0);
    for key in keys {
        let text = values.text_of(key);
        if values.reader.passes(&text, wanted) {
            sure.push(key);
        } else if values.reader.may_pass(&text, wanted) {
            perhaps.push(key);
        } else {
            continue;
        }
        bytes += text.len();
    }
    if sure.len() + perhaps.len() > view.most_terms() {
        return None;
    }
    let (sure, perhaps) = (Query::terms(&view.field, sure), Query::terms(&view.field, perhaps));
    let perhaps = Bounds::unknown(perhaps.clone(), Doubt::Spelling).guessing(perhaps);
    (bytes <= MAX_BYTES).then(|| Bounds::from(sure) | perhaps)
}
