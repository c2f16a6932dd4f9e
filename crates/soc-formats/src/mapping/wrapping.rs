//! Whether a JSON object is a record, or stands around records.

use super::{Field, Mappings};
use crate::container::json::Wrapping;
use crate::document::{Document, Shape};
use crate::formats::CUSTOM;

impl Mappings {
    /// `data`, `value` and `indicators` are ordinary fields too, so a record is never unwrapped.
    pub(crate) fn wrapping(
        &self,
        object: &Document,
        whole: bool,
        last: Option<usize>,
    ) -> Option<Wrapping> {
        let is_custom = self.at(0).is_some_and(|(_, mapping)| mapping.format.name == CUSTOM);
        if let Some((index, _)) = self.exact_match(object).filter(|_| self.takes_any.is_none()) {
            object.claimed.set(Some((index, object.len())));
            return None;
        }
        let single = || Wrapping::single(object).filter(|_| whole);
        if let Some(events) = self.of_any_event() {
            return events.wrapping_of_events(object, self.wrappers.lists(object), single());
        }
        let wrapping = self.wrappers.lists(object).or_else(single);
        let has_list = || object.items().any(|item| item.shape == Shape::List);
        if wrapping.is_none() && !has_list() {
            return None;
        } else if self.takes_any.is_some() {
            let lists = wrapping.or(Wrapping::is_envelope(object).then_some(Wrapping::AnyList));
            return lists.filter(|_| !looks_like_a_record(object, true));
        }
        let closest = self.closest_match(object, last);
        let found = closest.map_or(0, |(_, mapping)| mapping.fields_in(object));
        let may_be_parts = wrapping.is_none() || Wrapping::lists_parts(object);
        match wrapping {
            Some(Wrapping::Single(_)) if found >= 2 || self.guess(object).is_ok() => None,
            _ if is_custom => wrapping.or(Some(Wrapping::AnyList)),
            // guard: record_is_no_wrapper
            _ if found >= 3 || looks_like_a_record(object, may_be_parts) => None,
            Some(wrapping) => Some(wrapping),
            None => (found < 2 && Wrapping::is_envelope(object)).then_some(Wrapping::AnyList),
        }
    }
}

/// A vendor's alert may list the indicators, URLs or hosts that it is about. Read by themselves they
/// would pass for intel or assets, and the alert would be lost. Around other lists it takes more
/// evidence, as an event bus's envelope has an id, a time and an account too.
fn looks_like_a_record(object: &Document, may_be_parts: bool) -> bool {
    let Some(names) = crate::options::vocabulary() else { return false };
    let has = |field| names.has(field, object);
    let has_subject =
        [Field::Severity, Field::Host, Field::User, Field::SrcIp].into_iter().any(has);
    has(Field::Id) && has(Field::Title) && (has(Field::Status) || has(Field::Severity))
        || may_be_parts
            && (names.is_named_by(object) || has_subject && names.fields_in(object) >= 3)
}
