//! An event of another format that stands inside a shipper's record.

use std::borrow::Cow;
use std::cell::RefCell;

use soc_core::record::Time;

use super::{Condition, Field, FieldPath, Mapping, View};
use crate::document::{Document, Name, Shape};
use crate::formats::{self, Inner};
use crate::kind::Kind;

/// An [`Inner`] of an event format, ready for use.
#[derive(Clone, Debug)]
pub(super) struct InnerEvent {
    pub(super) when: Vec<Condition>,
    roots: Vec<Name>,
    names: Vec<(Name, Vec<FieldPath>)>,
    listed: Option<(Name, Name)>,
    is_escaped: bool,
    pub(super) mapping: Mapping,
}

impl InnerEvent {
    /// None if it is of another kind.
    pub(super) fn new(inner: &Inner) -> Option<Self> {
        let format = formats::of_file(&inner.format).filter(|it| it.kind == Kind::Events)?;
        let paths = |paths: &[String]| paths.iter().map(|path| FieldPath::parse(path)).collect();
        let roots = [&inner.path].into_iter().chain(&inner.more_paths);
        Some(Self {
            when: Condition::parse_all(&inner.when),
            roots: roots.map(|path| Name::new(path)).collect(),
            names: inner.names.iter().map(|(name, own)| (Name::new(name), paths(own))).collect(),
            listed: inner.listed.as_ref().map(|(name, value)| (Name::new(name), Name::new(value))),
            is_escaped: inner.escaped,
            mapping: Mapping::new(format),
        })
    }

    /// Leaves the field to the outer record.
    pub(super) fn forget(&mut self, field: Field) {
        self.mapping.fields.insert(field, Vec::new());
        self.mapping.cases.forget(field);
    }

    /// The inner record as its own format would find it, if there is one.
    pub(super) fn take_out(&self, outer: &Document) -> Option<(&Mapping, Document)> {
        self.when.iter().all(|condition| condition.holds(outer, "")).then_some(())?;
        Some((&self.mapping, self.document(outer))).filter(|(_, inner)| inner.len() > 0)
    }

    /// Where the outer record has what the inner one has at this path, and whether it is escaped there.
    pub(super) fn outer_paths(&self, path: &str) -> Vec<(FieldPath, bool)> {
        if let Some((_, paths)) = self.names.iter().find(|(name, _)| *name == Name::new(path)) {
            return paths.iter().map(|path| (path.clone(), false)).collect();
        }
        let below = |root: &Name| match root.as_str() {
            "" => FieldPath::literal(path),
            root => FieldPath::literal(&format!("{root}.{path}")),
        };
        self.roots.iter().map(|root| (below(root), self.is_escaped)).collect()
    }

    /// The path of the values that stand in a list beside their names, if they do.
    pub(super) fn listed_values(&self) -> Option<&str> {
        self.listed.as_ref().map(|(_, values)| values.as_str())
    }

    pub(super) fn document(&self, outer: &Document) -> Document {
        let mut inner = Document::default();
        for (name, paths) in &self.names {
            let mut items = paths.iter().flat_map(|path| path.items(outer));
            if let Some(item) = items.find(|item| matches!(item.shape, Shape::Text | Shape::Hidden))
            {
                inner.push_item(name.as_str(), name.as_str(), item.value, item.shape);
            }
        }
        let mut listed_name = None;
        for item in outer.items() {
            let is = |path: &Name| path.as_str() == item.normal;
            let normal = match &self.listed {
                Some((name, _)) if is(name) => {
                    listed_name = Some(Name::new(item.value));
                    None
                }
                Some((_, value)) if is(value) => listed_name.as_ref().map(Name::as_str),
                _ => self.roots.iter().find_map(|root| match root.as_str() {
                    "" => Some(item.normal),
                    root => item.normal.strip_prefix(root)?.strip_prefix('.'),
                }),
            };
            let is_replaced = |normal| self.names.iter().any(|(name, _)| name.as_str() == normal);
            if let Some(normal) = normal.filter(|normal| !is_replaced(*normal)) {
                let value = if self.is_escaped { unescaped(item.value) } else { item.value.into() };
                // The whole name keeps the array positions by which conditions find neighbours.
                inner.push_item(item.name, normal, &value, item.shape);
            }
        }
        if inner.len() > 0 {
            self.mapping.unpack(&mut inner);
        }
        inner
    }
}

pub(super) fn unescaped(value: &str) -> Cow<'_, str> {
    if !value.contains(['\\', '&']) {
        return value.into();
    }
    let parts: Vec<_> = value.split(r"\\").map(|part| part.replace("\\\"", "\"")).collect();
    parts.join("\\").replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").into()
}

impl<'v> View<'v> {
    pub(super) fn of_inner(&self, mapping: &'v Mapping, document: &'v Document) -> Self {
        Self { mapping, document, notes: RefCell::default(), ..*self }
    }

    /// The reader learns of the inner record's dates only if they are the ones that count.
    pub(super) fn time_of_inner(&self, inner: &View<'_>) -> Option<Time> {
        let time = inner.time(Field::Time);
        let notes = inner.notes.take();
        if time.is_some() || notes.ambiguous.is_some() {
            self.notes.replace(notes);
        }
        time
    }
}
