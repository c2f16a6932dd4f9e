//! Where entities stand, for a store that queries documents where they are.

use soc_core::record::EntityKind;

use super::identifier::Identifier;
use super::objects::ANY_DEPTH;
use super::{Rule, join};
use crate::document::Name;
use crate::mapping::view::{is_meaningful, without_repeats};
use crate::mapping::{Composition, Condition, Mapping};

/// One identifier of a format's rules for entities.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EntityPath {
    /// The entity's kind.
    pub kind: EntityKind,
    /// What its text is made of. The paths are in their normal form.
    pub composition: Composition,
    identifier: Identifier,
}

impl EntityPath {
    /// What it takes of a written value, if it is made of one.
    pub fn cut<'t>(&self, value: &'t str) -> Option<&'t str> {
        self.identifier.cut(value.trim())
    }

    /// The entities' values that its text gives, once that is cut and put together.
    pub fn values(&self, text: &str) -> Vec<String> {
        let text = Some(text.trim()).filter(is_meaningful);
        self.identifier.accepted(text.into_iter().map(str::to_owned).collect())
    }
}

impl Rule {
    /// The paths of its objects, of those on the way to the known ones.
    fn places(&self, known: &[Name]) -> Vec<String> {
        let Some((above, below)) = self.at.as_str().split_once(ANY_DEPTH) else {
            return vec![self.at.as_str().to_owned()];
        };
        let ways = known
            .iter()
            .map(Name::as_str)
            .flat_map(|path| path.match_indices('.').filter_map(|(dot, _)| path.get(..dot)));
        let fitting = ways.filter(|way| way.starts_with(above) && way.ends_with(below));
        let nearest = join(above.trim_end_matches('.'), below.trim_start_matches('.'));
        without_repeats([nearest.as_str()].into_iter().chain(fitting).map(Into::into).collect())
    }

    fn path(&self, identifier: &Identifier, at: &str) -> EntityPath {
        let inside = |it: &Condition| it.at(join(at, it.name().as_str()).as_str());
        let own = self.when.iter().chain(&identifier.conditions).map(inside);
        let composition = Composition {
            parts: identifier.parts(at),
            conditions: self.only.iter().cloned().chain(own).collect(),
            is_in_object: !at.is_empty(),
            is_certain: true,
        };
        EntityPath { kind: identifier.kind, composition, identifier: identifier.clone() }
    }
}

impl Mapping {
    pub(crate) fn entity_paths(&self, known: &[Name]) -> Vec<EntityPath> {
        let mut all = Vec::new();
        for rule in &self.entities {
            for at in rule.places(known) {
                all.extend(rule.identifiers.iter().map(|identifier| rule.path(identifier, &at)));
            }
        }
        all
    }
}
