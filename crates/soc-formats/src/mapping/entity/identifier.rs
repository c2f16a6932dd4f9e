//! One identifier of a thing: a path or a template, and what its kind accepts.

use soc_core::record::EntityKind;

use super::{Scope, join};
use crate::document::Name;
use crate::mapping::view::{addresses_in, is_meaningful};
use crate::mapping::words::digests;
use crate::mapping::{Condition, Part};

/// `Sid`, or `{NTDomain}\{Name}`, perhaps followed by ` if ` and conditions.
#[derive(Clone, Debug)]
pub(super) struct Identifier {
    pub(super) kind: EntityKind,
    /// Each a text, and the place whose value follows it.
    parts: Vec<(&'static str, Option<Place>)>,
    pub(super) conditions: Vec<Condition>,
}

/// `path`, `path after TEXT` or `path after TEXT before TEXT`.
#[derive(Clone, Debug)]
struct Place {
    path: Name,
    after: Option<String>,
    before: Option<&'static str>,
}

impl Place {
    fn parse(text: &'static str) -> Self {
        let (text, before) =
            text.split_once(" before ").map_or((text, None), |(a, b)| (a, Some(b)));
        let (path, after) = text.split_once(" after ").map_or((text, None), |(a, b)| (a, Some(b)));
        Self { path: Name::new(path), after: after.map(str::to_ascii_lowercase), before }
    }

    fn cut<'d>(&self, mut value: &'d str) -> Option<&'d str> {
        if let Some(after) = &self.after {
            value = value.get(value.to_ascii_lowercase().find(after)? + after.len()..)?;
        }
        self.before.map_or(Some(value), |before| value.split(before).next()).filter(is_meaningful)
    }
}

impl Identifier {
    pub(super) fn parse(kind: EntityKind, text: &'static str) -> Self {
        let (text, conditions) = text.split_once(" if ").unwrap_or((text, ""));
        let part = |part: &'static str| match part.split_once('{') {
            Some((text, place)) => (text, Some(Place::parse(place))),
            None => (part, None),
        };
        let parts = match text.contains('{') {
            true => text.split_terminator('}').map(part).collect(),
            false => vec![("", Some(Place::parse(text)))],
        };
        Self { kind, parts, conditions: Condition::parse_all(conditions) }
    }

    /// The paths that it reads.
    pub(super) fn paths(&self) -> impl Iterator<Item = &Name> {
        self.parts.iter().filter_map(|(_, place)| Some(&place.as_ref()?.path))
    }

    /// Its parts, in an object at this path.
    pub(super) fn parts(&self, at: &str) -> Vec<Part> {
        let part = |(text, place): &(&str, Option<Place>)| Part {
            before: (*text).to_owned(),
            paths: place.iter().map(|it| join(at, it.path.as_str()).as_str().to_owned()).collect(),
            is_cut: place.as_ref().is_some_and(|it| it.after.is_some() || it.before.is_some()),
        };
        self.parts.iter().map(part).collect()
    }

    /// What its first place takes of a value.
    pub(super) fn cut<'d>(&self, value: &'d str) -> Option<&'d str> {
        self.parts.first()?.1.as_ref()?.cut(value)
    }

    pub(super) fn values(&self, scope: &Scope<'_, '_>) -> Vec<String> {
        let texts = match &self.parts[..] {
            [("", Some(place))] => {
                let values = scope.listed(&place.path, self.kind).into_iter();
                values.filter_map(|value| Some(place.cut(&value)?.to_owned())).collect()
            }
            _ => Vec::from_iter(self.joined(scope)),
        };
        if texts.is_empty() || !scope.meets(&self.conditions) {
            return Vec::new();
        }
        self.accepted(texts)
    }

    /// What its kind makes of these texts.
    pub(super) fn accepted(&self, mut texts: Vec<String>) -> Vec<String> {
        let all = texts.iter();
        match self.kind {
            EntityKind::Ip => {
                all.flat_map(|it| addresses_in(it)).map(|it| it.to_string()).collect()
            }
            EntityKind::Hash => all.flat_map(|it| digests(it)).map(str::to_owned).collect(),
            kind => {
                texts.retain(|text| {
                    !is_null(text)
                        && !is_local_number(kind, text)
                        && (kind != EntityKind::Email || text.contains('@'))
                });
                texts
            }
        }
    }

    /// None unless each place has exactly one value, as nothing says which go together.
    fn joined(&self, scope: &Scope<'_, '_>) -> Option<String> {
        let is_path = matches!(self.kind, EntityKind::File | EntityKind::Process);
        let mut joined = String::new();
        for (text, place) in &self.parts {
            let Some(place) = place else {
                joined.push_str(text);
                continue;
            };
            let [value] = &scope.listed(&place.path, self.kind)[..] else { return None };
            let value = place.cut(value)?;
            match *text {
                "/" if is_path => add_to_folder(&mut joined, value),
                text => joined.extend([text, value]),
            }
        }
        Some(joined)
    }
}

/// With the folder's own separator. Some products give the whole path as the folder.
fn add_to_folder(path: &mut String, name: &str) {
    let mark = if path.contains('\\') || path.ends_with(':') { '\\' } else { '/' };
    if path.rsplit(mark).next().is_some_and(|last| last.eq_ignore_ascii_case(name)) {
        return;
    } else if !path.ends_with(mark) {
        path.push(mark);
    }
    path.push_str(name);
}

/// Such as a Unix user id, which is another account's on the next machine. Staff numbers are longer.
fn is_local_number(kind: EntityKind, text: &str) -> bool {
    matches!(kind, EntityKind::User | EntityKind::Host)
        && text.parse::<i32>().is_ok_and(|it| it < 100_000)
}

/// The null SID and the null GUID stand for nobody, and must not join two records.
fn is_null(text: &str) -> bool {
    // guard: entity_null_id
    text.eq_ignore_ascii_case("S-1-0-0") || text.chars().all(|c| "{0-}".contains(c))
}
