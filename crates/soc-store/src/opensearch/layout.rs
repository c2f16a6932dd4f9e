//! How indexes hold their fields, from their mappings.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;
use soc_formats::AlertMapping;

use super::constants::Constants;
use super::oddity::Oddity;
use super::product::Product;
use super::query::Query;

/// Indexes that agree on every field that they share, so that one query is right for them all.
#[derive(Clone, Debug, Default)]
pub(super) struct Layout {
    pub(super) indexes: Vec<String>,
    /// By the path in a document. An object has no views.
    pub(super) fields: BTreeMap<String, MappedField>,
    /// The paths, in the reader's normal form, under which values may be in no index.
    pub(super) unmapped: BTreeSet<String>,
    /// Whether fields past the most that an index may have are left out, and named in `_ignored`.
    pub(super) drops_fields: bool,
    /// Other names for fields, which no document has.
    pub(super) aliases: BTreeSet<String>,
    pub(super) constants: Constants,
    /// The paths in `fields` for each normal form.
    spellings: HashMap<String, Vec<String>>,
}

/// One path of a document, and the ways in which it is indexed.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct MappedField {
    /// The field itself, then its multi-fields.
    pub(super) views: Vec<View>,
    /// The innermost nested object that it is in.
    pub(super) nested: Option<String>,
    /// What its documents were seen to have.
    pub(super) oddities: BTreeSet<Oddity>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct View {
    pub(super) field: String,
    pub(super) kind: Kind,
    /// How many bits a number has, or zero if it is scaled or has no sign.
    pub(super) bits: u32,
    pub(super) is_indexed: bool,
    pub(super) has_doc_values: bool,
    /// `ignore_malformed`: a value of another type is kept in the document, and not indexed.
    pub(super) is_lenient: bool,
    /// A normalizer or `null_value` puts into the index what the document does not say.
    pub(super) is_altered: bool,
    /// A document with a value past the limit has the field's name in `_ignored`.
    pub(super) marks_long: bool,
    /// Each value in a `terms` query counts as a clause.
    pub(super) is_wildcard: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Kind {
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

/// The settings of an index that change what its mapping means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Defaults {
    pub(super) product: Product,
    pub(super) has_own_analyzer: bool,
    pub(super) is_lenient: bool,
    /// `ignore_above`
    pub(super) limit: Option<usize>,
    pub(super) drops_fields: bool,
}

fn is_off(mapping: &Value, key: &str) -> bool {
    mapping.get(key).is_some_and(|value| *value == false || *value == "false")
}

fn members<'m>(
    mapping: &'m Value,
    key: &str,
) -> impl Iterator<Item = (&'m String, &'m Value)> + use<'m> {
    mapping.get(key).and_then(Value::as_object).into_iter().flatten()
}

impl Layout {
    pub(super) fn new(indexes: Vec<String>, mapping: &Value, defaults: Defaults) -> Self {
        let mut layout = Self { indexes, drops_fields: defaults.drops_fields, ..Self::default() };
        layout.add_object("", mapping, None, defaults);
        for (name, own) in members(mapping, "runtime") {
            layout.add_runtime(name);
            members(own, "fields")
                .for_each(|(part, _)| layout.add_runtime(&format!("{name}.{part}")));
        }
        layout
    }

    /// A query for this name gets what a script makes, even if the documents' values are indexed.
    fn add_runtime(&mut self, name: &str) {
        let unindexed = View::new(name.to_owned(), &Value::Null, Defaults::default());
        let mut views = self.fields.values_mut().flat_map(|stored| &mut stored.views);
        match views.find(|view| view.field == name) {
            // guard: cluster_runtime_field_is_unindexed
            Some(shadowed) => *shadowed = unindexed,
            None => self.add(
                name.to_owned(),
                MappedField { views: vec![unindexed], ..MappedField::default() },
            ),
        }
    }

    fn add_object(
        &mut self,
        path: &str,
        mapping: &Value,
        nested: Option<&str>,
        defaults: Defaults,
    ) {
        let dynamic = mapping.get("dynamic").and_then(Value::as_str).unwrap_or_default();
        if is_off(mapping, "enabled") || is_off(mapping, "dynamic") || dynamic.starts_with("false")
        {
            self.unmapped.insert(AlertMapping::normal_path(path));
        }
        for (name, own) in members(mapping, "properties") {
            let path = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
            let mut stored =
                MappedField { nested: nested.map(str::to_owned), ..MappedField::default() };
            match own.get("type").and_then(Value::as_str).unwrap_or("object") {
                "object" | "passthrough" => self.add_object(&path, own, nested, defaults),
                "nested" => self.add_object(&path, own, Some(&path), defaults),
                "flat_object" => _ = self.unmapped.insert(AlertMapping::normal_path(&path)),
                // No document holds these.
                "alias" => _ = self.aliases.insert(path.clone()),
                "derived" => {}
                _ => {
                    self.constants.add(&self.indexes, &path, own, defaults.product);
                    let further =
                        members(own, "fields").map(|(name, it)| (format!("{path}.{name}"), it));
                    let all = [(path.clone(), own)].into_iter().chain(further);
                    stored.views = all.map(|(field, it)| View::new(field, it, defaults)).collect();
                }
            }
            self.add(path, stored);
        }
        // Under `subobjects: false` names hold dots, and the objects above them are not listed.
        for (name, _) in members(mapping, "properties") {
            for above in name.match_indices('.').filter_map(|(dot, _)| name.get(..dot)) {
                let path = if path.is_empty() { above.into() } else { format!("{path}.{above}") };
                let nested = nested.map(str::to_owned);
                self.add(path, MappedField { nested, ..MappedField::default() });
            }
        }
    }

    fn add(&mut self, path: String, stored: MappedField) {
        if !self.fields.contains_key(&path) {
            self.spellings.entry(AlertMapping::normal_path(&path)).or_default().push(path.clone());
            self.fields.insert(path, stored);
        }
    }

    /// Joins the layouts that agree.
    pub(super) fn merged(all: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut merged: Vec<Self> = Vec::new();
        for layout in all {
            match merged.iter_mut().find(|known| known.agrees_with(&layout)) {
                Some(known) => {
                    known.indexes.extend(layout.indexes);
                    known.aliases.retain(|alias| layout.aliases.contains(alias));
                    known.constants.extend(layout.constants);
                    for (path, stored) in layout.fields {
                        known.add(path, stored);
                    }
                }
                None => merged.push(layout),
            }
        }
        merged
    }

    fn agrees_with(&self, other: &Self) -> bool {
        // An index that maps new fields by itself holds no value of a field that it lacks.
        let agree = |one: &Self, other: &Self| {
            one.fields.iter().all(|(path, stored)| match other.fields.get(path) {
                Some(theirs) => theirs == stored,
                None => !other.may_hide(&AlertMapping::normal_path(path)),
            })
        };
        (&self.unmapped, self.drops_fields) == (&other.unmapped, other.drops_fields)
            && agree(self, other)
            && agree(other, self)
    }

    /// The paths that the reader would take for this one, such as `srcIp` for `src_ip`.
    pub(super) fn spelled(
        &self,
        path: &str,
    ) -> impl Iterator<Item = (&str, &MappedField)> + use<'_> {
        let paths = self.spellings.get(&AlertMapping::normal_path(path)).into_iter().flatten();
        paths.filter_map(|path| Some((path.as_str(), self.fields.get(path)?)))
    }

    /// These fields, but with an object in place of its fields where it has no others. Every shard
    /// parses a request, also one that is then skipped, so a short one is much quicker.
    pub(super) fn covering<'f>(&self, fields: &BTreeSet<&'f str>) -> BTreeSet<&'f str> {
        fn above(field: &str) -> impl Iterator<Item = &str> {
            field.match_indices('.').filter_map(|(dot, _)| field.get(..dot))
        }
        let all = self.fields.values().flat_map(|it| &it.views).map(|view| view.field.as_str());
        let all = all.chain(self.aliases.iter().map(String::as_str));
        let mixed = BTreeSet::from_iter(all.filter(|it| !fields.contains(it)).flat_map(above));
        let is_whole = |path: &&str| {
            !mixed.contains(path)
                && self.fields.get(*path).is_some_and(|it| it.views.is_empty())
                && !self.unmapped.iter().any(|it| it.starts_with(&AlertMapping::normal_path(path)))
        };
        fields.iter().map(|field| above(field).find(is_whole).unwrap_or(field)).collect()
    }

    /// Whether a document may have a value at this normal path though the mapping has no field.
    pub(super) fn may_hide(&self, normal: &str) -> bool {
        self.unmapped.iter().any(|above| {
            let rest = normal.strip_prefix(above.as_str());
            above.is_empty() || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        })
    }
}

impl View {
    fn new(field: String, mapping: &Value, defaults: Defaults) -> Self {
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
    pub(super) fn too_long(&self) -> Query {
        Query::terms("_ignored", [&self.field])
    }

    /// The most values that a query on it should list.
    pub(super) fn most_terms(&self) -> usize {
        if self.is_wildcard { 200 } else { usize::MAX }
    }

    /// The length past which it leaves a value out.
    pub(super) fn limit(&self) -> Option<usize> {
        if let Kind::Keyword { limit, .. } = self.kind { limit } else { None }
    }
}

impl MappedField {
    /// The view that holds the most values whole.
    pub(super) fn keyword(&self) -> Option<&View> {
        let all =
            self.views.iter().filter(|it| it.is_indexed && matches!(it.kind, Kind::Keyword { .. }));
        all.max_by_key(|view| (!view.is_altered, view.limit().unwrap_or(usize::MAX)))
    }

    /// That view, if queries on the field can tell which documents have a value too long for it.
    /// `_ignored` is not in nested objects.
    pub(super) fn marked(&self) -> Option<&View> {
        self.keyword().filter(|view| view.marks_long && !view.is_altered && self.nested.is_none())
    }

    pub(super) fn text(&self) -> Option<&View> {
        let all =
            self.views.iter().filter(|it| it.is_indexed && matches!(it.kind, Kind::Text { .. }));
        all.max_by_key(|view| view.kind == Kind::Text { is_standard: true })
    }
}
