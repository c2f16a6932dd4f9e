//! The samples in a format's file, which are its tests.

use std::collections::BTreeMap;
use std::io::Cursor;
use std::ops::ControlFlow;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use soc_core::record::{Common, Entity, FieldName, Record, Searchable, Time};

use super::{CUSTOM, FILES, Format, GUESSED, NATIVE};
use crate::container::BY_SYNTAX;
use crate::kind::Kind;
use crate::{Event, InvalidSettings, ReadOptions, ReadSettings};

/// When a sample's file counts as written, which dates times without a year.
const WRITTEN: &str = "2025-06-01T00:00:00Z";

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Sample {
    text: String,
    /// For each record, some of its fields.
    records: Vec<BTreeMap<String, Value>>,
    #[serde(default)]
    ignored: u64,
}

/// Checks the text of a format's file, and that its samples read as it says.
///
/// # Errors
/// With the first fault, and where it can, its line.
pub fn check_format(text: &str) -> Result<(), InvalidSettings> {
    check(text).map_err(InvalidSettings)
}

fn check(text: &str) -> Result<(), String> {
    let format = super::load(text)?;
    let is_built_in = FILES.iter().any(|(_, own)| *own == text);
    if !is_built_in && [NATIVE, CUSTOM, GUESSED].contains(&format.name.as_str()) {
        return Err(format!("the name `{}` is reserved; choose another", format.name));
    }
    // A built-in format must also win against those that are tried before it.
    let mut settings = ReadSettings::default();
    settings.definitions.extend((!is_built_in).then(|| text.to_owned()));
    if format.is_only_chosen() {
        settings.format = Some(format.name.clone());
    }
    if format.kind == Kind::Events && format.name == GUESSED {
        settings.kind = Some(format.kind.to_string());
    }
    // A format of events may read what one of alerts claims and ignores.
    settings.events = format.kind == Kind::Events;
    let options = ReadOptions::new(settings).map_err(|error| error.to_string())?;
    let options = WRITTEN.parse::<Time>().into_iter().fold(options, ReadOptions::modified);
    format.sample.iter().zip(1..).try_for_each(|(sample, number)| {
        sample.check(format, &options).map_err(|fault| format!("sample {number}: {fault}"))
    })
}

impl Format {
    /// Whether it is read only inside another format, or where a source names it.
    fn is_only_chosen(&self) -> bool {
        self.recognise.is_empty()
            && self.recognise_if_plain.is_empty()
            && self.line.is_none()
            && !BY_SYNTAX.contains(&self.name.as_str())
            && self.name != GUESSED
    }
}

impl Sample {
    fn check(&self, format: &Format, options: &ReadOptions) -> Result<(), String> {
        let mut records = Vec::new();
        let read = crate::read(Cursor::new(&self.text), options, |event| {
            if let Event::Record { record, .. } = event {
                records.push(summary(&record));
            }
            ControlFlow::Continue(())
        });
        let report = read.map_err(|error| error.to_string())?;
        if let Some(problem) = report.problems.first() {
            return Err(problem.message.raw().to_owned());
        } else if report.formats.last() != Some(&format.name)
            || report.formats.len() > 1 + usize::from(format.kind == Kind::Events)
        {
            return Err(format!("it is read as {:?}", report.formats));
        } else if (records.len(), report.ignored) != (self.records.len(), self.ignored) {
            let (records, ignored) = (records.len(), report.ignored);
            return Err(format!("it gives {records} records, and {ignored} entries are ignored"));
        }
        for ((expected, record), number) in self.records.iter().zip(&records).zip(1..) {
            for (key, expected) in expected {
                match record.get(key) {
                    None if key.starts_with("raw.") && expected == "" => {}
                    None => return Err(format!("a record has no field `{key}`")),
                    Some(found) if found == expected || found.is_null() && expected == "" => {}
                    Some(found) => {
                        return Err(format!("record {number}: {key} is {found}, not {expected}"));
                    }
                }
            }
        }
        Ok(())
    }
}

/// Adds each common name that is no field yet: its value, a list of several, or null. An event's
/// original values go by `raw.` and their path.
fn add_common(fields: &mut Map<String, Value>, record: &Record) {
    let searchable = match record {
        Record::Alert(alert) => Searchable::from(alert),
        Record::Event(event) => Searchable::from(event),
        _ => return,
    };
    fields.insert("entities".into(), json!(things(&searchable.entities())));
    let mut names =
        Vec::from_iter(Common::ALL.iter().map(|name| (name.to_string(), FieldName::Common(*name))));
    searchable.for_each_original(|path, _| {
        names.push((format!("raw.{path}"), FieldName::original(path)))
    });
    for (key, name) in names {
        fields.entry(key).or_insert_with(|| match searchable.values(&name).as_slice() {
            [] => Value::Null,
            [one] => json!(one),
            several => json!(several),
        });
    }
}

/// A line for each thing, such as `actor: user kim, user CORP\kim`.
fn things(entities: &[Entity]) -> Vec<String> {
    let mut lines: Vec<(Option<u32>, String)> = Vec::new();
    for Entity { kind, value, role, thing, .. } in entities {
        match lines.iter_mut().find(|(own, _)| own.is_some() && own == thing) {
            Some((_, line)) => line.extend([", ", kind.as_str(), " ", value.raw()]),
            None => lines.push((*thing, format!("{role}: {kind} {}", value.raw()))),
        }
    }
    lines.into_iter().map(|(_, line)| line).collect()
}

/// A record's fields by name. Its `id` is the one that the source gave it.
fn summary(record: &Record) -> Value {
    let (mut value, identity) = match record {
        Record::Alert(alert) => (json!(alert), Some(&alert.identity)),
        Record::Incident(incident) => (json!(incident), Some(&incident.identity)),
        Record::Intel(intel) => (json!(intel), None),
        Record::Asset(asset) => (json!(asset), None),
        Record::Event(event) => {
            let (time, first, last) = (event.timestamp, event.first_seen, event.last_seen);
            (json!({"timestamp": time, "first_seen": first, "last_seen": last}), None)
        }
        _ => (Value::Null, None),
    };
    if let Some(fields) = value.as_object_mut() {
        add_common(fields, record);
    }
    if let Some((fields, identity)) = value.as_object_mut().zip(identity) {
        let own = identity.original().or((!identity.is_derived()).then(|| identity.id()));
        fields.insert("id".into(), json!(own));
    }
    value
}
