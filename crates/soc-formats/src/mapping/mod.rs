//! A format made ready for use: where in a document each field of a record stands.

mod alias;
mod any_event;
mod build;
mod case;
mod comments;
mod composition;
mod condition;
mod derive;
mod embedded;
mod entity;
mod event;
mod field;
mod fit;
mod guess;
mod inner;
mod intel;
mod labels;
mod line;
mod names;
mod path;
mod reading;
mod recognise;
mod rule;
mod scale;
mod sort;
mod tactics;
mod times;
mod view;
mod words;
mod wrapping;

use std::collections::BTreeMap;

use soc_core::record::{Severity, Status};

pub(crate) use build::{Records, alert, build};
pub use composition::{Composition, Part};
pub use condition::{Condition, Test};
use derive::Template;
pub(crate) use embedded::Embedded;
pub use entity::EntityPath;
pub(crate) use event::NO_TIME;
pub use field::Field;
pub(crate) use guess::Doubt;
pub(crate) use intel::Defaults;
pub(crate) use line::Line;
pub use path::FieldPath;
pub use reading::{Form, Reading};
pub(crate) use recognise::{Mappings, Recognised};
pub use rule::Rule;
pub(crate) use scale::{Scale, Words, classification};
pub(crate) use view::{Notes, PLACEHOLDERS, View, excerpt};
pub(crate) use words::Translation;

use crate::document::{Document, Name};
use crate::formats::{self, Format, GUESSED, Inner};
use crate::kind::Kind;

/// A format, ready for use.
#[derive(Clone, Debug)]
pub(crate) struct Mapping {
    pub(crate) format: &'static Format,
    recognise: Vec<Vec<Condition>>,
    recognise_if_plain: Vec<Vec<Condition>>,
    pub(crate) only: Vec<Condition>,
    /// Each value to unpack, and the path of the record that it is in, if that is an inner one.
    pub(crate) embedded: Vec<(Name, &'static Embedded, &'static str)>,
    derived: Vec<(String, Vec<Template>)>,
    fields: BTreeMap<Field, Vec<FieldPath>>,
    cases: case::Cases,
    entities: Vec<entity::Rule>,
    /// Inner events. Records of other kinds add their paths to `fields`.
    inner_events: Vec<inner::InnerEvent>,
    /// Whether it is a native or a user's mapping with guessed names added.
    is_completed: bool,
    /// Whether a value that looks like a time is the entry's, where no name says so.
    guesses_time: bool,
    /// The paths that the user gave.
    pub(crate) own: Vec<FieldPath>,
}

impl Mapping {
    pub(crate) fn new(format: &'static Format) -> Self {
        let paths = |paths: &[String]| paths.iter().map(|path| FieldPath::parse(path)).collect();
        let rules =
            |rules: &[String]| rules.iter().map(|rule| Condition::parse_all(rule)).collect();
        let derived = format.derive.iter().map(|(name, templates)| {
            (format!("derived.{name}"), templates.iter().map(|it| Template::parse(it)).collect())
        });
        let mut mapping = Self {
            format,
            recognise: rules(&format.recognise),
            recognise_if_plain: rules(&format.recognise_if_plain),
            only: Condition::parse_all(&format.only),
            embedded: format.unpack.iter().map(|how| (Name::new(how.path()), how, "")).collect(),
            derived: derived.collect(),
            fields: format.fields.iter().map(|(field, own)| (*field, paths(own))).collect(),
            cases: case::Cases::new(&format.case),
            entities: entity::rules(format, "", &[]),
            inner_events: Vec::new(),
            is_completed: false,
            guesses_time: format.kind == Kind::Events && format.name == GUESSED,
            own: Vec::new(),
        };
        mapping.cases.for_each_table(|fields| alias::add(format, fields, &mapping.fields));
        alias::add(format, &mut mapping.fields, &BTreeMap::new());
        for inner in format.inner.iter().rev() {
            match inner::InnerEvent::new(inner).filter(|_| format.kind == Kind::Events) {
                Some(event) => mapping.inner_events.insert(0, event),
                None => mapping.add_inner(inner),
            }
        }
        mapping
    }

    /// The inner record knows better what happened, and the outer one what identifies the alert
    /// and how it was raised.
    fn add_inner(&mut self, inner: &'static Inner) {
        use Field::{Closed, Description, Guid, Id, Incident, Status, Title, Transport, Updated};
        let Some(format) = formats::of_file(&inner.format) else { return };
        for (field, paths) in &format.fields {
            let paths = paths.iter().map(|path| FieldPath::parse(path).within(inner, format));
            match field {
                Id | Guid | Updated | Transport | Status | Closed | Incident => {}
                Title | Description => self.fields.entry(*field).or_default().extend(paths),
                _ => _ = self.fields.entry(*field).or_default().splice(..0, paths),
            }
        }
        let only = Condition::parse_all(&inner.when);
        self.entities.splice(..0, entity::rules(format, &inner.path, &only));
        let name = |how: &Embedded| Name::new(&format!("{}.{}", inner.path, how.path()));
        self.embedded.extend(format.unpack.iter().map(|how| (name(how), how, inner.path.as_str())));
    }

    /// Takes `field` from the user's path alone, or from several, as in `{Date} {Time}`.
    pub(crate) fn set(&mut self, field: Field, path: &str) {
        let parts = path.split('{').skip(1).filter_map(|part| Some(part.split_once('}')?.0));
        let parts: Vec<_> = parts.filter(|part| !part.is_empty()).map(FieldPath::literal).collect();
        let path = if parts.len() > 1 {
            let name = format!("derived.own{field:?}");
            self.derived.push((name.clone(), vec![Template::parse(path)]));
            self.own.extend(parts);
            FieldPath::literal(&name)
        } else {
            self.own.push(FieldPath::literal(path));
            FieldPath::literal(path)
        };
        self.fields.insert(field, vec![path]);
        self.cases.forget(field);
        self.inner_events.iter_mut().for_each(|inner| inner.forget(field));
        let (others, alias) = match field {
            Field::Host => (Field::OtherHosts, Field::HostAlias),
            Field::User => (Field::OtherUsers, Field::UserAlias),
            _ => return,
        };
        self.fields.remove(&others);
        // The format's aliases are those of the host or user that it would have taken.
        self.fields.entry(alias).and_modify(|paths| paths.retain(|path| self.own.contains(path)));
        self.cases.forget(alias);
        self.inner_events.iter_mut().for_each(|inner| inner.forget(alias));
    }

    pub(crate) fn paths(&self, field: Field) -> &[FieldPath] {
        self.fields.get(&field).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn all_paths(&self) -> impl Iterator<Item = &FieldPath> {
        self.fields.values().flatten()
    }

    pub(crate) fn is_record(&self, document: &Document) -> bool {
        self.only.iter().all(|condition| condition.holds(document, ""))
    }

    pub(crate) fn is_alert(&self, document: &Document) -> bool {
        self.format.kind == Kind::Alerts && self.is_record(document)
    }

    /// The format whose scales and zone apply to the values at `path`.
    pub(crate) fn format_of(&self, path: &FieldPath) -> &'static Format {
        path.inner.map_or(self.format, |inner| inner.0)
    }

    pub(crate) fn severity(&self, raw: &str) -> Option<Severity> {
        self.format.severity.read(raw)
    }

    pub(crate) fn status(&self, raw: &str) -> Option<Status> {
        scale::word(self.status_words(), raw)
    }

    pub(crate) fn status_words(&self) -> impl Iterator<Item = (&'static str, Status)> + use<> {
        self.format.status.iter().chain(scale::STATUS_WORDS.iter().copied())
    }
}
