//! How well a document fits one mapping.

use super::{Condition, Field, FieldPath, Mapping};
use crate::container::BY_SYNTAX;
use crate::document::{Document, Shape};
use crate::kind::Kind;

/// The share of an entry's names that a format must know, for `recognise_if_plain`.
pub(super) const PLAIN: f32 = 0.6;

pub(super) fn all_hold(conditions: &[Condition], document: &Document) -> bool {
    conditions.iter().all(|condition| condition.holds(document, ""))
}

impl Mapping {
    pub(crate) fn is_named_by(&self, document: &Document) -> bool {
        self.recognise.iter().any(|rule| all_hold(rule, document))
    }

    pub(super) fn goes_by_names(&self) -> bool {
        let format = self.format;
        format.line.is_none() && format.container.is_none() && !BY_SYNTAX.contains(&&*format.name)
    }

    pub(super) fn is_plainly(&self, document: &Document) -> bool {
        // guard: thin_evidence
        self.recognise_if_plain.iter().any(|rule| all_hold(rule, document))
            && self.share_of(document) >= PLAIN
    }

    pub(crate) fn has(&self, field: Field, document: &Document) -> bool {
        let mut items = self.paths(field).iter().flat_map(|path| path.items(document));
        items.any(|item| item.shape != Shape::Object)
    }

    /// Any log has ports and pids, so they are no sign of an alert.
    fn telling_fields(&self) -> impl Iterator<Item = (&Field, &Vec<FieldPath>)> {
        let is_of_events = self.format.kind == Kind::Events;
        self.fields.iter().filter(move |(field, _)| is_of_events || **field < Field::EventCode)
    }

    pub(crate) fn fields_in(&self, document: &Document) -> usize {
        let own = self.telling_fields().map(|(field, _)| field);
        let own = own.filter(|field| **field != Field::Transport);
        own.filter(|field| self.has(**field, document)).count()
    }

    /// The share of the document's outermost names that the mapping reads. Objects do not count.
    pub(super) fn share_of(&self, document: &Document) -> f32 {
        let outermost = document.items().filter(|item| !item.name.contains('.'));
        let (mut all, mut own) = (0_u32, 0_u32);
        for item in outermost.filter(|item| item.shape != Shape::Object && !item.name.is_empty()) {
            let mut paths = self.telling_fields().flat_map(|(_, paths)| paths);
            own += u32::from(paths.any(|path| path.name.as_str() == item.normal));
            all += 1;
        }
        own as f32 / all.max(1) as f32
    }

    /// An id, a title and a severity may be an alert or an incident; `INC-7` is the latter.
    pub(super) fn is_numbered_like(&self, document: &Document) -> bool {
        let mut ids = self.paths(Field::Id).iter().filter_map(|path| document.first(&path.name));
        self.format.kind == Kind::Incidents && ids.any(|id| id.starts_with("INC"))
    }
}
