use std::collections::{HashMap, HashSet};

use schemars::JsonSchema;
use serde::Serialize;

use crate::answer::{Renderer, Shown, size};
use crate::join::thing::is_path_or_command;
use crate::record::{Entity, EntityKind, EntityRole};

/// How many entities of one kind come before the next kind has its turn.
const RUN: usize = 10;
/// More than so many may not fit the first page.
const MANY: usize = 60;
const LONG_BYTES: usize = 400;

/// Something that a record names, in the form that `entity` takes.
#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct EntityRow {
    kind: EntityKind,
    value: Option<Shown>,
    role: EntityRole,
}

impl EntityRow {
    /// In turns by kind, so that a mail's 500 recipients do not keep its URL off the first page.
    /// Of many, each file's name and first hash come before any path or further hash.
    pub(crate) fn all(entities: &[Entity], text: Renderer) -> Vec<Self> {
        let (mut counts, mut hashed) = (HashMap::new(), HashSet::new());
        let mut rows = Vec::from_iter(entities.iter().map(|one| {
            let is_further_hash =
                one.kind == EntityKind::Hash && one.thing.is_some_and(|it| !hashed.insert(it));
            let can_wait = entities.len() > MANY && (is_further_hash || is_path_or_command(one));
            let earlier = counts.entry((one.kind, can_wait)).and_modify(|count| *count += 1);
            let turn = (can_wait, *earlier.or_insert(0) / RUN);
            (turn, Self { kind: one.kind, value: text.entity(&one.value), role: one.role })
        }));
        rows.sort_by_cached_key(|(turn, row)| (row.is_long_command(), *turn));
        rows.into_iter().map(|(_, row)| row).collect()
    }

    /// Such entities come last: the alert shows how the command starts, and what it decodes to.
    pub(crate) fn is_long_command(&self) -> bool {
        self.kind == EntityKind::Process && size(&self.value) > LONG_BYTES
    }
}
