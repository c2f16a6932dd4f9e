//! The settings with which a file would be read, for a user to edit.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read, Seek};
use std::ops::ControlFlow;

use soc_core::port::Problem;
use soc_core::record::{Fields, Record, RecordKind, without_positions};

use crate::document::Document;
use crate::formats::{GUESSED, keys};
use crate::mapping::{Field, Mapping};
use crate::{Event, ReadOptions, Report, read};

/// How many entries are looked at.
const ENTRIES: usize = 1000;
const MAX_NAMES: usize = 200;

/// What [`suggest`] makes of a file. Its names are the file's own text, so they are untrusted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Suggestion {
    /// The formats that were recognised. None if it is read by its names, or not at all.
    pub formats: Vec<String>,
    /// What it holds, or most resembles.
    pub kind: Option<RecordKind>,
    /// For each key of `fields`, the column or path that is taken, or that looks right.
    pub fields: BTreeMap<String, String>,
    /// The other keys that `fields` takes for that kind.
    pub unset: Vec<&'static str>,
    /// The file's other columns or paths.
    pub unused: Vec<String>,
    /// Whether any of `fields` is a guess.
    pub is_guessed: bool,
    /// Whether it gives records as it is.
    pub is_read: bool,
    /// What is wrong with its first entries.
    pub problems: Vec<Problem>,
}

/// Looks at the first entries of `input`.
///
/// # Errors
/// Only if `input` itself fails.
pub fn suggest(mut input: impl Read + Seek, options: &ReadOptions) -> io::Result<Suggestion> {
    let mut names = Names::default();
    let Report { mut formats, kind, guessed, records, problems, .. } =
        read_start(&mut input, options, |record| {
            if let Record::Event(event) = record {
                names.add(&event.fields);
            }
        })?;
    let is_guessed = !guessed.is_empty();
    let is_known = formats.iter().any(|format| format != GUESSED);
    formats.retain(|format| format != GUESSED);
    let names = names.or_those_of(&mut input)?;
    let mappings = &options.mappings;
    let mapping = match kind {
        Some(_) if is_known => mappings.recognise(&names, None).ok(),
        Some(kind) => mappings.guessers().find(|(_, it)| it.format.kind.record_kind() == kind),
        None => mappings.guessers().min_by_key(|(_, it)| std::cmp::Reverse(likeness(it, &names))),
    };
    let mapping = mapping.map(|(_, mapping)| mapping);
    let mut fields = mapping.map(|mapping| mapping.names_in(&names)).unwrap_or_default();
    fields.extend(guessed);
    let all_keys = mapping.into_iter().flat_map(|mapping| keys(mapping.format.kind));
    let is_used = |name: &str| {
        fields.values().any(|used| used == name || used.contains(&format!("{{{name}}}")))
    };
    Ok(Suggestion {
        formats,
        kind: kind.or(mapping.map(|mapping| mapping.format.kind.record_kind())),
        unset: all_keys.map(|(key, _)| key).filter(|key| !fields.contains_key(*key)).collect(),
        unused: names.items().map(|it| it.name).filter(|it| !is_used(it)).map(Into::into).collect(),
        fields,
        is_guessed,
        is_read: records > 0,
        problems,
    })
}

/// An indicator's column counts double, as a list has few others, and a name that tells the kind more.
fn likeness(mapping: &Mapping, names: &Document) -> usize {
    mapping.fields_in(names)
        + usize::from(mapping.has(Field::Value, names))
        + usize::from(mapping.is_named_by(names)) * 4
}

/// Each name that has a value in the first entries, with one of them.
#[derive(Default)]
struct Names {
    document: Document,
    seen: BTreeSet<String>,
}

impl Names {
    fn add(&mut self, fields: &Fields) {
        for field in fields.raw() {
            let name = without_positions(field.name);
            if self.seen.len() < MAX_NAMES && self.seen.insert(name.to_string()) {
                self.document.push(&name, field.value);
            }
        }
    }

    fn or_those_of(mut self, input: &mut (impl Read + Seek)) -> io::Result<Document> {
        // A title above a table may have a comma too, so a wide header is looked for first.
        for least in [3, 2] {
            if !self.seen.is_empty() {
                break;
            }
            read_start(input, &ReadOptions::for_any_entry(least), |record| {
                if let Record::Alert(alert) = record {
                    self.add(&alert.fields);
                }
            })?;
        }
        Ok(self.document)
    }
}

fn read_start(
    input: &mut (impl Read + Seek),
    options: &ReadOptions,
    mut on_record: impl FnMut(Record),
) -> io::Result<Report> {
    let (mut entries, mut problems) = (0, 0);
    read(input, options, |event| {
        match event {
            Event::Record { record, .. } => {
                entries += 1;
                on_record(record);
            }
            Event::Problem(_) => problems += 1,
            // Entries that are skipped give no event, and a workbook none until it is unpacked.
            Event::Progress { .. } if entries + problems > 0 => entries += ENTRIES / 10,
            Event::Ignored { .. } | Event::Progress { .. } => {}
        }
        if entries >= ENTRIES { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })
}
