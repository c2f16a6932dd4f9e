//! How `get_alert` spreads a record over pages.
//!
//! A small record comes whole. A large one starts with a brief page: its entities, its highlights
//! and the closest alerts. The cursor then gives what that left out, and the fields in their order.

use schemars::JsonSchema;
use serde::Serialize;

use super::nearby::Nearby;
use crate::answer::{
    FieldPart, FieldValues, MAX_ANSWER_BYTES, Renderer, embedded_bytes, fit_within, size,
};
use crate::argument::Pager;
use crate::guard::Refusal;
use crate::record::Fields;
use crate::view::{EntityRow, first, window};

/// What a brief page aims at. Only its entities and the least of each other part take it further.
const BRIEF_BYTES: usize = 4_900;
/// A record is small if its fields take no more than this, and the JSON in its strings than that.
const SMALL_BYTES: usize = 6_000;
const SMALL_EMBEDDED_BYTES: usize = 500;
/// The most that entities and the leading fields take of a brief page.
const ENTITY_BYTES: usize = 8_000;
const LEADING_BYTES: usize = 100;
const FEWEST_HIGHLIGHTS: usize = 3;
/// For each nearby alert, a brief page shows so many highlights.
const HIGHLIGHTS_PER_ALERT: usize = 3;
/// More entities than this do not fit a page.
const MOST_ENTITIES: usize = 500;

/// Where a page starts.
#[derive(Clone, Copy)]
pub(super) struct Start {
    /// A field, and a byte of its value.
    field: [usize; 2],
    entity: usize,
    /// The page before this one left out nearby alerts.
    pub(super) owes_nearby: bool,
}

/// The lists of one page.
#[derive(Serialize, JsonSchema)]
pub(super) struct Page {
    entities: Vec<EntityRow>,
    entities_total: usize,
    /// On the first page of a large record: telling values of the fields that follow.
    #[serde(skip_serializing_if = "Option::is_none")]
    highlights: Option<FieldValues>,
    #[serde(skip_serializing_if = "Option::is_none")]
    nearby: Option<Vec<Nearby>>,
    fields: Vec<FieldPart>,
    fields_total: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
}

/// All that is paged.
pub(super) struct Lists<'l> {
    pub(super) entities: Vec<EntityRow>,
    pub(super) nearby: Option<Vec<Nearby>>,
    pub(super) fields: &'l Fields,
    pub(super) fields_total: usize,
}

impl Start {
    pub(super) fn of(pager: &Pager) -> Result<Self, Refusal> {
        let [field, byte, entity, owes_nearby] = pager.offsets()?;
        Ok(Self { field: [field, byte], entity, owes_nearby: owes_nearby > 0 })
    }
}

impl Lists<'_> {
    /// The page from `start` on, in the answer that `answer` makes of it.
    pub(super) fn page<A: Serialize>(
        &self,
        start: Start,
        pager: &Pager,
        text: Renderer,
        answer: impl Fn(Page) -> A,
    ) -> A {
        let entities = window(&self.entities, start.entity, MOST_ENTITIES);
        let (parts, ends): (Vec<_>, Vec<_>) =
            text.field_parts(self.fields, start.field).into_iter().unzip();
        let page = |entity_count: usize, part_count: usize, owes_nearby: bool| {
            let next_field = match part_count.checked_sub(1) {
                Some(last) => ends.get(last).copied().flatten(),
                None => (!parts.is_empty()).then_some(start.field),
            };
            let entity = start.entity + entity_count;
            let has_more = next_field.is_some() || entity < self.entities.len() || owes_nearby;
            let [field, byte] = next_field.unwrap_or([self.fields.len(), 0]);
            Page {
                entities: first(&entities, entity_count),
                entities_total: self.entities.len(),
                highlights: None,
                nearby: self.nearby.clone(),
                fields: first(&parts, part_count),
                fields_total: self.fields_total,
                next_cursor: has_more
                    .then(|| pager.cursor_at_offsets(&[field, byte, entity, owes_nearby.into()])),
            }
        };
        // A page with nearby alerts moves on without a row; any other needs one.
        let rows = entities.len() + parts.len();
        let fewest = rows.min(self.nearby.is_none().into());
        let full = fit_within(MAX_ANSWER_BYTES, fewest..=rows, |rows| {
            answer(page(rows.min(entities.len()), rows.saturating_sub(entities.len()), false))
        });
        let is_small =
            || size(&parts) <= SMALL_BYTES && embedded_bytes(self.fields) <= SMALL_EMBEDDED_BYTES;
        if pager.position().is_some() || size(&full) <= BRIEF_BYTES || is_small() {
            return full;
        }

        let nearby = self.nearby.as_deref().unwrap_or_default();
        let leading = fit_within(LEADING_BYTES, 0..=parts.len().min(5), |n| first(&parts, n)).len();
        let brief = |entity_count, alerts, highlights| {
            let closest = Nearby::each_once(nearby, alerts);
            let page = page(entity_count, leading, size(&closest) < size(&nearby));
            answer(Page { highlights, nearby: Some(closest), ..page })
        };
        let short = entities.iter().take_while(|one| !one.is_long_command()).count();
        let named = fit_within(ENTITY_BYTES, 0..=short, |n| first(&entities, n)).len();
        let shown = serde_json::to_value(brief(named, 0, None)).unwrap_or_default();
        let highlights = text.highlights(self.fields, &shown);
        let most = highlights.len().max(HIGHLIGHTS_PER_ALERT * Nearby::count(nearby));
        let briefed = fit_within(BRIEF_BYTES, FEWEST_HIGHLIGHTS.min(most)..=most, |count| {
            brief(named, count.div_ceil(HIGHLIGHTS_PER_ALERT), highlights.first(count))
        });
        if size(&briefed) <= MAX_ANSWER_BYTES { briefed } else { full }
    }
}
