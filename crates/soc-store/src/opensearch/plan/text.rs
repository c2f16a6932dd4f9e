//! Looking for text in a field, in the way that is right for its type.

use serde_json::json;
use soc_core::text::fold;
use soc_formats::Field;

use super::Planner;
use super::address::holds_text;
use super::needle::{Needle, Shape};
use crate::opensearch::bounds::{Bounds, Doubt};
use crate::opensearch::layout::{Kind, MappedField, View};
use crate::opensearch::query::Query;

impl<'p> Planner<'p> {
    /// The fields that hold values, without packet dumps.
    pub(in crate::opensearch) fn searchable(&self) -> Vec<(&'p str, &'p MappedField)> {
        let dumps = self.source.mapping.paths(Field::Dumps).iter();
        let dumps: Vec<_> =
            dumps.flat_map(|dump| self.layout.spelled(dump.path())).map(|it| it.0).collect();
        let all = self.layout.fields.iter().map(|(path, stored)| (path.as_str(), stored));
        all.filter(|(path, stored)| !stored.views.is_empty() && !dumps.contains(path)).collect()
    }

    /// The documents that may have a value which no field of the index holds, of these or any other.
    pub(in crate::opensearch) fn with_unmapped_values(
        &self,
        fields: &[(&str, &MappedField)],
    ) -> Query {
        let is_lenient = self.layout.drops_fields
            || fields.iter().flat_map(|it| &it.1.views).any(|view| view.is_lenient);
        Query::all_if(!self.layout.unmapped.is_empty() && !self.source.has_search_fields())
            | (Query::all_if(is_lenient) & Query::exists("_ignored"))
    }

    /// For each field that may hold one of these, the documents in which it does.
    pub(super) fn in_each_field(&self, any_of: &[Needle]) -> Vec<Bounds> {
        let mut fields = self.searchable();
        fields.retain(|(path, _)| self.source.searches(path));
        let unseen = self.with_unmapped_values(&fields);
        let holds = |(_, stored): (_, &MappedField)| {
            Bounds::any(any_of.iter().map(|it| self.holds(stored, it)))
        };
        let all = fields.into_iter().map(holds).chain([Bounds::unknown(unseen, Doubt::Unindexed)]);
        all.filter(|bounds| bounds.maybe != Query::Nothing).collect()
    }

    pub(super) fn holds(&self, stored: &MappedField, needle: &Needle) -> Bounds {
        let rest = || match (stored.text(), stored.views.first()) {
            (Some(view), _) => self.in_tokens(view, needle),
            (None, Some(view)) => in_typed(view, needle),
            (None, None) => Query::Nothing.into(),
        };
        let of_documents = |bounds: Bounds| match &stored.nested {
            Some(_) if self.is_cheap_only => {
                Bounds::unknown(Query::all_if(bounds.maybe != Query::Nothing), Doubt::Expensive)
            }
            Some(path) => bounds.map(|query| query.inside(path)),
            None => bounds,
        };
        of_documents(match stored.keyword() {
            Some(view) if view.marks_long => {
                let long = Bounds::from(view.too_long()) & of_documents(rest());
                return of_documents(self.in_whole_values(view, needle)) | long;
            }
            Some(view) if view.limit().is_none() => self.in_whole_values(view, needle),
            Some(view) => {
                let mut long = rest();
                long.likely = long.sure.clone() | (long.likely & !Query::exists(&view.field));
                long.doubts.insert(Doubt::Long);
                self.in_whole_values(view, needle) | long
            }
            None => rest(),
        })
    }

    fn in_whole_values(&self, view: &View, needle: &Needle) -> Bounds {
        let field = view.field.as_str();
        let bounds = if self.is_cheap_only {
            Bounds::between(
                equal_in_any_case(field, &needle.text),
                Query::exists(field),
                Doubt::Expensive,
            )
        } else {
            let sure = Query::any(needle.sure.iter().map(|pattern| Query::regexp(field, pattern)));
            Bounds::between(sure, Query::regexp(field, &needle.maybe), Doubt::Spelling)
        };
        let is_lowered = matches!(view.kind, Kind::Keyword { is_only_lowered: true, .. });
        if view.is_altered && !(is_lowered && needle.text.is_ascii()) {
            return Bounds::unknown(Query::exists(field), Doubt::Unindexed).guessing(bounds.likely);
        }
        bounds
    }

    pub(super) fn in_tokens(&self, view: &View, needle: &Needle) -> Bounds {
        let field = view.field.as_str();
        let words =
            Query::Leaf(json!({"match": {field: {"query": needle.text, "operator": "and"}}}));
        if self.is_cheap_only {
            return Bounds::unknown(Query::exists(field), Doubt::Expensive).guessing(words);
        }
        let matching = |pattern: &String| Query::regexp(field, pattern);
        let every = |patterns: &Vec<String>| match &patterns[..] {
            [] => Query::exists(field),
            _ => Query::every(patterns.iter().map(matching)),
        };
        let sure = Query::any(needle.sure_token.iter().map(matching));
        let usual = Query::any(needle.tokens.first().filter(|it| !it.is_empty()).map(every));
        if view.kind != (Kind::Text { is_standard: true }) {
            return Bounds::unknown(Query::exists(field), Doubt::Analyzed).guessing(usual | words);
        }
        let maybe = Query::any(needle.tokens.iter().map(every));
        let likely = if sure == Query::Nothing { usual } else { sure.clone() };
        Bounds::between(sure, maybe, Doubt::Analyzed).guessing(likely)
    }
}

/// In ASCII letter case, and allowed where expensive queries are not.
pub(super) fn equal_in_any_case(field: &str, text: &str) -> Query {
    Query::Leaf(json!({"term": {field: {"value": text, "case_insensitive": true}}}))
}

/// A field that keeps the meaning of a value and not its spelling.
pub(super) fn in_typed(view: &View, needle: &Needle) -> Bounds {
    let (field, text) = (view.field.as_str(), needle.text.as_str());
    let is_made_of = |others: &str, dots: usize| {
        needle.shape == Shape::Part
            && text.chars().all(|c| c.is_ascii_digit() || c == '.' || others.contains(c))
            && text.matches('.').count() <= dots
    };
    let possible = |is_possible| {
        Bounds::unknown(Query::all_if(is_possible) & Query::exists(field), Doubt::NotText)
    };
    let bounds = match (&view.kind, needle.shape) {
        (Kind::Address, Shape::Address(address)) => Query::terms(field, [address]).into(),
        (Kind::Address, Shape::Part) => holds_text(field, text),
        (Kind::Boolean, Shape::Part) => {
            Query::terms(field, ["true", "false"].into_iter().filter(|it| it.contains(text))).into()
        }
        (Kind::Address | Kind::Boolean, _) => Query::Nothing.into(),
        (Kind::Number { .. }, _) => {
            let equal = text.parse::<i32>().ok().filter(|_| needle.shape == Shape::Part);
            let equal = equal.map(|it| Query::range(field, json!({"gte": it, "lte": it})));
            let is_number = is_made_of("+-e", 1) && text.matches('e').count() <= 1;
            possible(is_number).guessing(Query::any(equal))
        }
        (Kind::Date { format, .. }, _) => {
            let has_words =
                needle.shape == Shape::Part && ["MMM", "E"].iter().any(|it| format.contains(it));
            possible(has_words || is_made_of("+-:/, tz", format.matches('.').count().max(1)))
        }
        (Kind::Point, _) => possible(is_made_of("+-, ", 2)),
        (Kind::Constant(value), _) => possible(fold(value).contains(text)),
        (Kind::Flattened { has_limit }, _) => {
            Bounds::unknown(Query::all_if(*has_limit) | Query::exists(field), Doubt::Flattened)
        }
        (Kind::Keyword { .. }, _) if view.is_indexed => Bounds::unknown(Query::All, Doubt::Long),
        _ => Bounds::unknown(Query::All, Doubt::Unindexed),
    };
    if bounds.maybe == Query::Nothing || (view.is_indexed && !view.is_altered) {
        return bounds;
    }
    Bounds::unknown(Query::All, Doubt::Unindexed)
}
