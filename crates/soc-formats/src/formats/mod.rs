//! The formats: those compiled in from `formats/*.toml`, and a user's own.

mod entity;
mod file;
mod keys;
pub(crate) mod misp;
mod sample;
pub(crate) mod stix;
mod stix_pattern;

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, PoisonError};

pub(crate) use entity::EntityRule;
pub(crate) use file::{Case, Extractor, Format, Inner};
pub(crate) use keys::keys;
pub use sample::check_format;

use crate::kind::Kind;
use crate::mapping::Field;

pub(crate) const NATIVE: &str = "native";
/// The name of a format that is made of the user's `fields`.
pub(crate) const CUSTOM: &str = "custom";
/// The name of the formats that go by the names of columns alone.
pub(crate) const GUESSED: &str = "guessed";

/// Each file's name without `.toml`, and its text.
pub(crate) const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/formats.rs"));

/// In the order in which they are tried. A test checks that every file parses.
static BUILT_IN: LazyLock<Vec<Format>> = LazyLock::new(|| {
    let parse = |(file, text): &(&'static str, &str)| {
        let (definition, _samples) = text.split_once("\n[[sample]]").unwrap_or((text, ""));
        let mut format = Format::parse(definition).ok()?;
        format.file = file;
        Some(format)
    };
    let mut formats: Vec<Format> = FILES.iter().filter_map(parse).collect();
    let bases = formats.iter().filter(|base| formats.iter().any(|it| it.is_like(base)));
    for base in bases.cloned().collect::<Vec<_>>() {
        for format in formats.iter_mut().filter(|format| format.is_like(&base)) {
            format.inherit(&base);
        }
    }
    formats.sort_by_key(|format| format.order);
    formats
});

pub(crate) fn built_in() -> &'static [Format] {
    &BUILT_IN
}

/// The built-in format in the file of this name.
pub(crate) fn of_file(file: &str) -> Option<&'static Format> {
    built_in().iter().find(|format| format.file == file)
}

/// A format of alerts as one that reads each of its entries as an event. Each is made once.
pub(crate) fn as_events(format: &'static Format) -> &'static Format {
    static MADE: LazyLock<Mutex<HashMap<usize, &'static Format>>> = LazyLock::new(Mutex::default);
    let make = || {
        let mut events = Format { kind: Kind::Events, only: String::new(), ..format.clone() };
        events.recognise_if_plain.clear();
        let spans = [Field::FirstSeen, Field::LastSeen].map(|field| format.fields.get(&field));
        let times = events.fields.entry(Field::Time).or_default();
        times.extend(spans.into_iter().flatten().flatten().cloned());
        &*Box::leak(events.into())
    };
    let mut made = MADE.lock().unwrap_or_else(PoisonError::into_inner);
    made.entry(std::ptr::from_ref(format).addr()).or_insert_with(make)
}

/// A user's format. Mappings borrow it for good, so each text is kept once.
pub(crate) fn load(text: &str) -> Result<&'static Format, String> {
    static LOADED: LazyLock<Mutex<HashMap<String, &'static Format>>> =
        LazyLock::new(Mutex::default);
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(format) = loaded.get(text) {
        return Ok(format);
    }
    let mut format = Format::parse(text)?;
    if let Some(base) = format.like.as_deref().and_then(of_file) {
        format.inherit(base);
    }
    format.check()?;
    Ok(loaded.entry(text.to_owned()).or_insert(Box::leak(format.into())))
}
