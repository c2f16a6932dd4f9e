//! A document's objects, so that the values of one are never mixed with another's.

use std::cell::Cell;

use foldhash::fast::RandomState;

use crate::document::{Document, Item, Shape, is_array_index};

/// Any number of steps down, or none.
pub(super) const ANY_DEPTH: &str = "**";
/// How many bytes one rule reads through `$ref`s. Many may lead to one large object.
const REFERENCED_BYTES: usize = 1 << 20;
/// No JSON is read that is nested deeper, but a name may have any number of dots.
const MAX_STEPS: usize = 256;

type HashMap<K, V> = std::collections::HashMap<K, V, RandomState>;

/// The index of an object. The record itself is 0.
pub(super) type Id = usize;

#[derive(Default)]
struct Object<'d> {
    /// Names are in their normal form, and an array's elements share one.
    values: Vec<(&'d str, &'d str)>,
    children: Vec<(&'d str, Id)>,
    /// The `$id` of the object that it stands for.
    reference: Option<&'d str>,
    bytes: usize,
}

pub(super) struct Objects<'d> {
    all: Vec<Object<'d>>,
    by_id: HashMap<&'d str, Id>,
    referenced_bytes: Cell<usize>,
}

impl<'d> Objects<'d> {
    /// It may lack the objects that are under none of these paths.
    pub(super) fn of(document: &'d Document, paths: &[&str]) -> Self {
        // A reference may lead anywhere.
        let needs_all = paths.iter().any(|path| path.contains(ANY_DEPTH))
            || document.items().any(|item| item.normal.ends_with("$ref"));
        let is_needed = |item: &Item<'_>| {
            let is_under = |path: &&str| item.normal.starts_with(path);
            item.shape == Shape::Text
                && !item.value.is_empty()
                && (needs_all || paths.iter().any(is_under))
        };
        let (by_id, referenced_bytes) = Default::default();
        let mut objects = Self { all: vec![Object::default()], by_id, referenced_bytes };
        let mut known = HashMap::default();
        // The way to the item before, most of which the next one shares.
        let mut way: Vec<(&str, Id)> = Vec::new();
        for item in document.items().filter(is_needed) {
            let (mut steps, mut parent, mut depth) = (steps(item).peekable(), 0, 0);
            while let Some((written, name)) = steps.next().filter(|_| depth < MAX_STEPS) {
                if steps.peek().is_none() {
                    objects.add_value(parent, name, item.value.trim());
                    break;
                }
                if way.get(depth).is_none_or(|(step, _)| *step != written) {
                    let add = || objects.add_child(parent, name);
                    way.truncate(depth);
                    way.push((written, *known.entry((parent, written)).or_insert_with(add)));
                }
                parent = way.get(depth).map_or(parent, |(_, id)| *id);
                depth += 1;
            }
        }
        objects
    }

    fn add_child(&mut self, parent: Id, name: &'d str) -> Id {
        let id = self.all.len();
        self.all.push(Object::default());
        if let Some(parent) = self.all.get_mut(parent) {
            parent.children.push((name, id));
            parent.bytes += size_of::<Object<'_>>();
        }
        id
    }

    fn add_value(&mut self, id: Id, name: &'d str, value: &'d str) {
        let Some(object) = self.all.get_mut(id) else { return };
        object.bytes += name.len() + value.len();
        match name {
            "$id" => _ = self.by_id.entry(value).or_insert(id),
            "$ref" => object.reference = Some(value),
            _ => object.values.push((name, value)),
        }
    }

    pub(super) fn start_rule(&self) {
        self.referenced_bytes.set(0);
    }

    /// The object that this one refers to, or else itself.
    fn resolved(&self, id: Id) -> Id {
        let target = self.all.get(id).and_then(|it| self.by_id.get(it.reference?).copied());
        // guard: entity_reference_budget
        let is_affordable = self.referenced_bytes.get() < REFERENCED_BYTES;
        let Some(target) = target.filter(|_| is_affordable) else { return id };
        let bytes = self.all.get(target).map_or(0, |it| it.bytes);
        self.referenced_bytes.update(|so_far| so_far + bytes);
        target
    }

    fn children(&self, id: Id) -> impl Iterator<Item = (&'d str, Id)> {
        self.all.get(id).into_iter().flat_map(|object| object.children.iter().copied())
    }

    /// The objects at a path in its normal form, in the record's order.
    pub(super) fn at(&self, from: Id, path: &str) -> Vec<Id> {
        let mut found = vec![from];
        for step in path.split('.').filter(|step| !step.is_empty()) {
            if step == ANY_DEPTH {
                let mut next = 0;
                while let Some(&id) = found.get(next) {
                    found.extend(self.children(id).map(|(_, child)| child));
                    next += 1;
                }
            } else {
                let children = found.iter().flat_map(|id| self.children(*id));
                let named = children.filter(|(name, _)| *name == step);
                found = named.map(|(_, child)| self.resolved(child)).collect();
            }
            found.sort_unstable();
            found.dedup();
        }
        found
    }

    /// The values at such a path.
    pub(super) fn values(&self, from: Id, path: &str) -> Vec<&'d str> {
        let of = |id: Id, wanted: &str| {
            let all = self.all.get(id).into_iter().flat_map(|object| &object.values);
            Vec::from_iter(all.filter(|(name, _)| *name == wanted).map(|(_, value)| *value))
        };
        match path.rsplit_once('.') {
            None => of(from, path),
            Some((way, name)) => {
                self.at(from, way).into_iter().flat_map(|id| of(id, name)).collect()
            }
        }
    }
}

/// `split('.')`, which is slow to start on such short texts.
fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.split(['.'])
}

/// Each step of an item's name: as written with its array positions, and in its normal form.
fn steps(item: Item<'_>) -> impl Iterator<Item = (&str, &str)> {
    let mut rest = item.name;
    parts(item.normal).filter(|name| !is_array_index(name)).map(move |name| {
        let mut parts = parts(rest);
        let first = parts.next().map_or(0, str::len);
        let positions = parts.take_while(|part| is_array_index(part)).map(|part| part.len() + 1);
        let (step, after) =
            rest.split_at_checked(first + positions.sum::<usize>()).unwrap_or_default();
        rest = after.get(1..).unwrap_or_default();
        (step, name)
    })
}
