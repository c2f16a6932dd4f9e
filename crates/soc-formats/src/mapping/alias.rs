//! Turns a format's `[aliases]` into paths of `host_alias`, `user_alias` and `other_id`. Their
//! conditions make sure that an alias counts as the first host's or user's only if it is.

use std::collections::BTreeMap;

use super::view::PLACEHOLDERS;
use super::{Condition, Field, FieldPath};
use crate::formats::Format;

type Fields = BTreeMap<Field, Vec<FieldPath>>;

const INVOLVED: [Field; 7] = [
    Field::Host,
    Field::OtherHosts,
    Field::HostAlias,
    Field::User,
    Field::OtherUsers,
    Field::UserAlias,
    Field::OtherId,
];

/// Adds them to the format's own `fields`, or to those of a case, which replace some of the `outer`.
pub(super) fn add(format: &Format, fields: &mut Fields, outer: &Fields) {
    // A case that names none of these has the aliases of the outer fields.
    let has_own = outer.is_empty() || INVOLVED.iter().any(|field| fields.contains_key(field));
    if format.aliases.is_empty() || !has_own {
        return;
    }
    let unset = format.unset.iter().map(String::as_str);
    let blanks = Vec::from_iter(PLACEHOLDERS.into_iter().chain(unset)).join(",");
    let test =
        |path: &FieldPath, test: &str| Condition::parse_all(&format!("{}{test}", path.path()));
    let is_blank = |path: &FieldPath| test(path, &format!("?={blanks}"));
    let has_value = |path: &FieldPath| {
        [test(path, "~"), test(path, &format!("!={blanks}")), path.conditions().to_vec()].concat()
    };
    // Most paths have no alias, and conditions are slow to make.
    let aliases = |owner: &FieldPath, conditions: &dyn Fn() -> Vec<Condition>| {
        let Some(paths) = format.aliases.get(owner.path()) else { return Vec::new() };
        let conditions = [has_value(owner), conditions()].concat();
        Vec::from_iter(paths.iter().map(|path| FieldPath::parse(path).only_if(conditions.clone())))
    };
    let paths = |field| fields.get(&field).or(outer.get(&field)).cloned().unwrap_or_default();

    let mut all = Fields::from([(Field::OtherId, paths(Field::OtherId))]);
    for (field, others, alias) in [
        (Field::Host, Field::OtherHosts, Field::HostAlias),
        (Field::User, Field::OtherUsers, Field::UserAlias),
    ] {
        let (owners, mut own) = (paths(field), paths(alias));
        for (place, owner) in owners.iter().enumerate() {
            // guard: alias_of_first_only
            own.extend(aliases(owner, &|| owners.iter().take(place).flat_map(is_blank).collect()));
        }
        all.insert(alias, own);
        let other_ids = all.entry(Field::OtherId).or_default();
        for other in &paths(others) {
            match owners.iter().position(|owner| owner == other) {
                None => other_ids.extend(aliases(other, &Vec::new)),
                // It is a further one only where a better path has a value.
                Some(place) => other_ids.extend(
                    owners
                        .iter()
                        .take(place)
                        .flat_map(|better| aliases(other, &|| has_value(better))),
                ),
            }
        }
    }
    fields.extend(all);
}
