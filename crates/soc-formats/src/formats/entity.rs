//! What a format's file says of entities. docs/formats.md describes each key.

use std::collections::BTreeMap;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use soc_core::record::{EntityKind, EntityRole};

use super::Format;
use crate::document::Name;
use crate::kind::Kind;
use crate::mapping::{Field, FieldPath};

/// One `[[entity]]`: where things of one sort stand, and what identifies each.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct EntityRule {
    /// The paths of its objects. Without any, the record is the one object.
    #[serde(default)]
    pub(crate) at: Vec<String>,
    /// The file of a built-in format, whose rules apply to each object.
    pub(crate) like: Option<String>,
    #[serde(default)]
    pub(crate) when: String,
    pub(crate) role: Option<EntityRole>,
    /// Its values do not identify one thing.
    #[serde(default)]
    pub(crate) separate: bool,
    /// For each kind, paths and templates.
    #[serde(flatten)]
    pub(crate) kinds: BTreeMap<EntityKind, Vec<String>>,
}

impl EntityRule {
    pub(super) fn check(&self) -> Result<(), String> {
        let mut texts = self.kinds.values().flatten();
        let is_plain = self.kinds.is_empty() && self.when.is_empty() && self.role.is_none();
        let is_broken = |text: &&String| {
            Name::new(text).as_str().is_empty()
                || text.contains("{}")
                || text.matches('{').count() != text.matches('}').count()
        };
        if self.like.is_some() && (!is_plain || self.separate) {
            Err("an `entity` with `like` takes only `at`".into())
        } else if self.like.is_none() && texts.clone().next().is_none() {
            Err("an `entity` needs a kind with its paths, such as user = [\"name\"]".into())
        } else if let Some(text) = texts.find(is_broken) {
            Err(format!("{text:?} is neither a path nor a template"))
        } else {
            Ok(())
        }
    }
}

impl Format {
    pub(super) fn check_aliases(&self) -> Result<(), String> {
        use Field::{Host, OtherHosts, OtherUsers, User};
        let is_named = |owner: &&String| {
            let tables = self.case.iter().map(|case| &case.fields).chain([&self.fields]);
            let lists = tables
                .flat_map(|it| [Host, OtherHosts, User, OtherUsers].map(|field| it.get(&field)));
            lists.flatten().flatten().any(|path| FieldPath::parse(path).path() == *owner)
        };
        if self.kind != Kind::Events && !self.aliases.is_empty() {
            Err("`aliases` is only for events; alerts have `entity`".into())
        } else if let Some(owner) = self.aliases.keys().find(|owner| !is_named(owner)) {
            Err(format!("`aliases` has {owner:?}, which is no path of a host or user"))
        } else {
            Ok(())
        }
    }
}

/// Reads `ROLE if CONDITIONS`.
pub(super) fn roles<'de, D: Deserializer<'de>>(
    list: D,
) -> Result<Vec<(EntityRole, String)>, D::Error> {
    let read = |text: String| {
        let (word, when) = text.split_once(" if ").unwrap_or((&text, ""));
        let role = EntityRole::from_word(word).ok_or_else(|| format!("{word:?} is no role"));
        Ok((role.map_err(D::Error::custom)?, when.to_owned()))
    };
    Vec::deserialize(list)?.into_iter().map(read).collect()
}
