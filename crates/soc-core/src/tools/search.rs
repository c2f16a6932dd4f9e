//! What `search_alerts` and `search_events` share: all but their rows' first columns.

use schemars::JsonSchema;
use serde::Serialize;

use crate::answer::{Coverage, FieldValues, Flag, Flagger, Notice, Shown, fit, fits};
use crate::argument::{Cursor, FieldList, Limit, Selection, input};
use crate::guard::Refusal;
use crate::port::{Order, Paging};
use crate::record::{Hit, Searchable, Time};
use crate::tool::{Call, Found, SimilarFields};

input! {
    Listing {
        fields: Option<FieldList<20>> = "Comma-separated, to show in each row.";
        order: Option<Order> = "Default newest.";
        limit: Option<Limit> = Limit::DESCRIPTION;
        cursor: Option<Cursor> = Cursor::DESCRIPTION;
    }
}

/// What comes before the rows.
#[derive(Serialize, JsonSchema)]
pub(super) struct Head {
    total: u64,
    count: usize,
}

/// What comes after them.
#[derive(Serialize, JsonSchema)]
pub(super) struct Tail {
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    similar_fields: SimilarFields,
    coverage: Coverage,
    notice: Notice,
}

/// What a row shows besides its first columns: what matched, or the fields that were asked for.
#[derive(Clone, Default, Serialize, JsonSchema)]
pub(super) struct Detail {
    #[serde(skip_serializing_if = "Option::is_none")]
    matched_field: Option<Shown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    excerpt: Option<Shown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fields: Option<FieldValues>,
}

impl Detail {
    fn parts(&self) -> impl Iterator<Item = &Shown> {
        let values = self.fields.iter().flat_map(FieldValues::values);
        self.matched_field.iter().chain(&self.excerpt).chain(values)
    }
}

impl Listing {
    /// The time that ages count from.
    pub(super) fn now(&self, call: &Call<'_>) -> Time {
        Cursor::frozen(self.cursor.as_ref(), call.cx.now())
    }

    /// One page. `row` is told whether room is short.
    pub(super) fn search<R: Clone, A: Serialize>(
        self,
        tool: &str,
        mut selection: Selection,
        call: &Call<'_>,
        row: impl Fn(&Hit, Vec<Flag>, Detail, bool) -> Option<R>,
        answer: impl Fn(Head, Vec<R>, Tail) -> A,
    ) -> Result<A, Refusal> {
        let (now, limit) = (self.now(call), Limit::rows(self.limit));
        let (names, order) = (FieldList::names(&self.fields), self.order.unwrap_or_default());
        let more = Some((order, names)).filter(|_| order != Order::Newest || !names.is_empty());
        let pager = selection.pager(tool, more, self.cursor, now)?;

        let sources = call.open(selection.of.into())?;
        // One more than asked for tells whether there is a next page.
        let paging = Paging { order, after: pager.position(), limit: limit + 1 };
        let (page, similar_fields) = call.ask(&mut selection, &sources, |selection| {
            let page = call.store.list(call.cx, selection.of, &selection.question(), paging)?;
            let is_unseen = |name: &&_| {
                let field = selection.field(name);
                page.hits.iter().all(|(hit, _)| Searchable::from(hit).values(&field).is_empty())
            };
            let unseen = names.iter().filter(is_unseen).cloned().collect();
            Ok(Found { total: page.total, unseen, answer: page })
        })?;
        let coverage = sources.coverage();

        let detail = |hit: &Hit, is_lean: bool| {
            if !names.is_empty() {
                let bytes = if is_lean { (4_000 / names.len()).min(512) } else { 2_000 };
                let fields = call.text.field_values(hit.into(), names, &selection, bytes);
                return Detail { fields: Some(fields), ..Detail::default() };
            }
            let matched = call.text.matched(hit.into(), &selection, if is_lean { 8 } else { 40 });
            let (matched_field, excerpt) = matched.unwrap_or_else(|| match hit {
                Hit::Event(event) => {
                    (None, call.text.summary(event, if is_lean { 160 } else { 400 }))
                }
                Hit::Alert(_) => (None, None),
            });
            Detail { matched_field: matched_field.filter(|_| !is_lean), excerpt, fields: None }
        };
        let (hits, mut flagger) = (page.hits.iter().take(limit), Flagger::of_rows());
        let hits = Vec::from_iter(hits.map(|(hit, _)| (hit, flagger.record(hit.into()))));
        let rows = |is_lean: bool| -> Vec<R> {
            let rows = hits.iter().filter_map(|(hit, found)| {
                let detail = detail(hit, is_lean);
                row(hit, found.flags_showing(detail.parts()), detail, is_lean)
            });
            rows.collect()
        };
        let with_rows = |rows: &[R], count: usize| {
            let last = count.checked_sub(1).and_then(|last| page.hits.get(last));
            let last = last.filter(|_| count < page.hits.len());
            let tail = Tail {
                next_cursor: last.map(|(_, position)| pager.cursor_at(position)),
                similar_fields: similar_fields.clone(),
                coverage: coverage.clone(),
                notice: Notice,
            };
            answer(Head { total: page.total, count }, crate::view::first(rows, count), tail)
        };
        let full = rows(false);
        let whole = with_rows(&full, full.len());
        if fits(&whole) {
            return Ok(whole);
        }
        // Detail gives way before rows do: get_alert has all of it.
        let lean = rows(true);
        Ok(fit(lean.len(), |count| with_rows(&lean, count)))
    }
}
