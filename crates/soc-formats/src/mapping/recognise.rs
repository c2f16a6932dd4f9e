//! Which mapping a document belongs to.

use super::{Condition, Field, Mapping};
use crate::container::json::Wrapping;
use crate::document::{Document, Shape};
use crate::formats::{CUSTOM, NATIVE};
use crate::kind::Kind;

/// The mappings that a source may hold, in the order in which they are tried.
#[derive(Debug)]
pub(crate) struct Mappings {
    pub(crate) all: Vec<Mapping>,
    /// Whether the user has said what the source holds.
    pub(crate) chosen: bool,
}

/// A mapping, and its index among the source's.
pub(crate) type Recognised<'m> = (usize, &'m Mapping);

impl Mappings {
    /// The first mapping whose `recognised_by` conditions hold.
    pub(crate) fn exact_match(&self, document: &Document) -> Option<Recognised<'_>> {
        self.all.iter().enumerate().find(|(_, mapping)| match document.format {
            _ if mapping.format.name == CUSTOM => {
                mapping.fields_in(document) >= mapping.own.len().min(2)
            }
            Some(name) => mapping.format.name == name,
            None => {
                let all_hold = |rule: &Vec<Condition>| {
                    rule.iter().all(|condition| condition.holds(document, ""))
                };
                mapping.recognised_by.iter().any(all_hold)
            }
        })
    }

    /// The mapping that finds most of its fields in the document, so that a record with a field
    /// missing is still read. `last`, the mapping of the entry before, is favoured.
    pub(crate) fn closest_match(
        &self,
        document: &Document,
        last: Option<usize>,
    ) -> Option<Recognised<'_>> {
        let outermost = document.items().filter(|item| !item.name.contains('.'));
        let size = outermost.filter(|item| item.shape != Shape::Object).count();
        let scored = self.all.iter().enumerate().filter_map(|(index, mapping)| {
            let (found, is_last) = (mapping.fields_in(document), last == Some(index));
            let is_listed = document.listed_as == Some(mapping.format.kind);
            let is_expected = is_last || is_listed || self.chosen;
            let is_named = || {
                let names = [Field::Title, Field::Value, Field::Id, Field::Ips];
                names.iter().any(|field| mapping.has(*field, document))
            };
            let is_likely = match mapping.format.name {
                CUSTOM => found >= 1,
                NATIVE if is_expected => found >= 1 && found * 3 >= size,
                NATIVE => found >= 2 && found * 3 >= size * 2 && is_named(),
                _ => {
                    (is_last || self.chosen)
                        && found >= 2
                        && is_named()
                        && mapping.is_record(document)
                }
            };
            let score = (found, is_listed, is_last, mapping.is_numbered_like(document));
            is_likely.then_some((score, (index, mapping)))
        });
        scored.min_by_key(|(score, _)| std::cmp::Reverse(*score)).map(|(_, found)| found)
    }

    pub(crate) fn recognise(
        &self,
        document: &Document,
        last: Option<usize>,
    ) -> Option<Recognised<'_>> {
        self.exact_match(document).or_else(|| self.closest_match(document, last))
    }

    /// `data` and `value` are ordinary fields too, so a record is never unwrapped.
    pub(crate) fn wrapping(
        &self,
        object: &Document,
        whole: bool,
        last: Option<usize>,
    ) -> Option<Wrapping> {
        let is_custom = self.all.iter().any(|mapping| mapping.format.name == CUSTOM);
        let single = || Wrapping::single(object).filter(|_| whole);
        let wrapping = Wrapping::lists(object, is_custom).or_else(single)?;
        let is_record = match wrapping {
            Wrapping::Single(_) => self.is_clear_match(object, last),
            _ => self.exact_match(object).is_some(),
        };
        (!is_record).then_some(wrapping)
    }

    /// Asks for two fields, since a title above a table or a wrapper may share one with a record.
    pub(crate) fn is_clear_match(&self, document: &Document, last: Option<usize>) -> bool {
        let closest =
            || self.closest_match(document, last).map(|(_, like)| like.fields_in(document));
        self.exact_match(document).is_some() || closest().is_some_and(|found| found >= 2)
    }
}

impl Mapping {
    fn has(&self, field: Field, document: &Document) -> bool {
        let mut items = self.paths(field).iter().flat_map(|path| document.named(&path.name));
        items.any(|item| item.shape != Shape::Object)
    }

    fn fields_in(&self, document: &Document) -> usize {
        let own = self.fields.keys().filter(|field| **field != Field::Transport);
        own.filter(|field| self.has(**field, document)).count()
    }

    /// An id, a title and a severity may be an alert or an incident; `INC-7` is the latter.
    fn is_numbered_like(&self, document: &Document) -> bool {
        let mut ids = self.paths(Field::Id).iter().filter_map(|path| document.first(&path.name));
        self.format.kind == Kind::Incidents && ids.any(|id| id.starts_with("INC"))
    }
}
