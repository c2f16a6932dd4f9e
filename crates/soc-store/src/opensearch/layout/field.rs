//! The ways in which one path of a document is indexed.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Defaults, is_off};
use crate::opensearch::oddity::Oddity;
use crate::opensearch::product::Product;
use crate::opensearch::query::Query;

/// One path of a document, and the ways in which it is indexed.
#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::opensearch) struct MappedField {
    /// The field itself, then its multi-fields.
    pub(in crate::opensearch) views: Vec<View>,
    /// The innermost nested object that it is in.
    pub(in crate::opensearch) nested: Option<String>,
    /// What its documents were seen to have.
    pub(in crate::opensearch) oddities: BTreeSet<Oddity>,
}

#[derive(Clone, Debug, PartialEq)]
pub(in crate::opensearch) struct View {
    pub(in crate::opensearch) field: String,
    pub(in crate::opensearch) kind: Kind,
    /// How many bits a number has, or zero if it is scaled or has no sign.
    pub(in crate::opensearch) bits: u32,
    pub(in crate::opensearch) is_indexed: bool,
    pub(in crate::opensearch) has_doc_values: bool,
    /// `ignore_malformed`: a value of another type is kept in the document, and not indexed.
    pub(in crate::opensearch) is_lenient: bool,
    /// A normalizer or `null_value` puts into the index what the document does not say.
    pub(in crate::opensearch) is_altered: bool,
    /// A document with a value past the limit has the field's name in `_ignored`.
    pub(in crate::opensearch) marks_long: bool,
    /// Each value in a `terms` query counts as a clause.
    pub(in crate::opensearch) is_wildcard: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(in crate::opensearch) enum Kind {
    /// Whole values, up to `ignore_above`.
    Keyword {
        limit: Option<usize>,
        is_only_lowered: bool,
    },
    Text {
        is_standard: bool,
    },
    Number {
        is_whole: bool,
    },
    Date {
        is_nanos: bool,
        format: String,
    },
    Address,
    Boolean,
    Point,
    Constant(String),
    /// An object whose values are all keywords, which take no patterns.
    Flattened {
        has_limit: bool,
    },
    Other,
}

impl View {
    pub(super) fn new(field: String, mapping: &Value, defaults: Defaults) -> Self {
        let text = |key| mapping.get(key).and_then(Value::as_str);
        let name = text("type").unwrap_or_default();
        let has_null = mapping.get("null_value").is_some();
        let normalizer = text("normalizer").filter(|name| *name != "default");
        let is_elastic = defaults.product == Product::Elasticsearch;
        let limit = mapping.get("ignore_above").and_then(Value::as_u64).map(|it| it as usize);
        let limit = limit.or(defaults.limit);
        let kind = match name {
            "keyword" | "wildcard" => Kind::Keyword {
                limit,
                is_only_lowered: normalizer == Some("lowercase") && !has_null,
            },
            "text" | "match_only_text" => Kind::Text {
                is_standard: match text("analyzer") {
                    None | Some("default") => !defaults.has_own_analyzer,
                    Some(analyzer) => analyzer == "standard",
                },
            },
            "long" | "integer" | "short" | "byte" => Kind::Number { is_whole: true },
            "double" | "float" | "half_float" | "scaled_float" | "unsigned_long" => {
                Kind::Number { is_whole: false }
            }
            "date" | "date_nanos" => Kind::Date {
                is_nanos: name == "date_nanos",
                format: text("format").unwrap_or_default().to_owned(),
            },
            "ip" => Kind::Address,
            "boolean" => Kind::Boolean,
            "geo_point" => Kind::Point,
            "flattened" => Kind::Flattened { has_limit: limit.is_some() },
            "constant_keyword" if is_elastic => {
                Kind::Keyword { limit: None, is_only_lowered: false }
            }
            "constant_keyword" => text("value").map_or(Kind::Other, |it| Kind::Constant(it.into())),
            _ => Kind::Other,
        };
        let is_parsed =
            matches!(kind, Kind::Number { .. } | Kind::Date { .. } | Kind::Address | Kind::Point);
        let flag = |key| mapping.get(key).and_then(Value::as_bool);
        Self {
            field,
            bits: match name {
                "byte" => 8,
                "short" | "half_float" => 16,
                "integer" | "float" => 32,
                "long" | "double" => 64,
                _ => 0,
            },
            is_indexed: !is_off(mapping, "index") && kind != Kind::Other,
            has_doc_values: flag("doc_values").unwrap_or(name != "wildcard" || is_elastic),
            is_wildcard: name == "wildcard",
            marks_long: is_elastic && matches!(kind, Kind::Keyword { limit: Some(_), .. }),
            is_lenient: is_parsed && flag("ignore_malformed").unwrap_or(defaults.is_lenient),
            is_altered: normalizer.is_some() || has_null,
            kind,
        }
    }

    /// The documents with a value past the limit, if it [marks](Self::marks_long) them.
    pub(in crate::opensearch) fn too_long(&self) -> Query {
        Query::terms("_ignored", [&self.field])
    }

    /// The most values that a query on it should list.
    pub(in crate::opensearch) fn most_terms(&self) -> usize {
        if self.is_wildcard { 200 } else { usize::MAX }
    }

    /// The length past which it leaves a value out.
    pub(in crate::opensearch) fn limit(&self) -> Option<usize> {
        if let Kind::Keyword { limit, .. } = self.kind { limit } else { None }
    }
}

impl MappedField {
    /// The view that holds the most values whole.
    pub(in crate::opensearch) fn keyword(&self) -> Option<&View> {
        let all =
            self.views.iter().filter(|it| it.is_indexed && matches!(it.kind, Kind::Keyword { .. }));
        all.max_by_key(|view| (!view.is_altered, view.limit().unwrap_or(usize::MAX)))
    }

    /// That view, if queries on the field can tell which documents have a value too long for it.
    /// `_ignored` is not in nested objects.
    pub(in crate::opensearch) fn marked(&self) -> Option<&View> {
        self.keyword().filter(|view| view.marks_long && !view.is_altered && self.nested.is_none())
    }

    pub(in crate::opensearch) fn text(&self) -> Option<&View> {
        let all =
            self.views.iter().filter(|it| it.is_indexed && matches!(it.kind, Kind::Text { .. }));
        all.max_by_key(|view| view.kind == Kind::Text { is_standard: true })
    }
}
