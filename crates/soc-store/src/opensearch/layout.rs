//! How indexes hold their fields, from their mappings.

mod field;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;
use soc_formats::AlertMapping;

pub(super) use self::field::{Kind, MappedField, View};
use super::constants::Constants;
use super::product::Product;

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
