//! Which mappings a source's settings allow.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{BUILT_IN, InvalidSettings, ReadSettings, parse};
use crate::document::Name;
use crate::formats::{self, CUSTOM, Format, GUESSED, NATIVE, keys};
use crate::kind::Kind;
use crate::mapping::{Field, Mapping, Mappings};

pub(super) fn mappings(settings: &ReadSettings) -> Result<Arc<Mappings>, InvalidSettings> {
    let kinds = "alerts, incidents, intel, assets or events";
    let kind = parse("kind", &settings.kind, kinds, Kind::from_word)?;
    let load = |text: &String| formats::load(text).map_err(InvalidSettings);
    let mut formats = settings.definitions.iter().map(load).collect::<Result<Vec<_>, _>>()?;
    formats.sort_by_key(|format| format.order);
    formats.extend(formats::built_in());
    let mut names: Vec<&str> = formats.iter().map(|format| format.name.as_str()).collect();
    names.retain(|name| *name != GUESSED);
    names.sort_unstable();
    names.dedup();
    let find = |word: &str| names.iter().copied().find(|name| name.eq_ignore_ascii_case(word));
    let name = parse("format", &settings.format, &names.join(", "), find)?;
    let (guesses, has_verdict) = (settings.guess != Some(false), settings.classification.is_some());
    if settings.events && kind.is_some_and(|kind| !matches!(kind, Kind::Alerts | Kind::Events)) {
        return Err(InvalidSettings("`events` is for sources of alerts; remove it".into()));
    }
    let keeps_ignored = settings.events && kind != Some(Kind::Events);
    let ignored = keeps_ignored.then(|| {
        let known = of_events(&formats).filter(|format| format.name != GUESSED);
        Box::new(Mappings::new(known.map(Mapping::new).collect(), false, false))
    });
    match kind {
        Some(Kind::Events) => formats = of_events(&formats).collect(),
        _ => formats.retain(|format| !guesses_events(format)),
    }
    let is_plain = guesses && !has_verdict && !keeps_ignored && settings.definitions.is_empty();
    let mut all: Vec<Mapping> = match (name, kind) {
        (None, None) if !settings.fields.is_empty() => {
            return Err(InvalidSettings(format!("`fields` needs `kind`: {kinds}")));
        }
        (None, None) if is_plain => {
            return Ok(Arc::clone(&BUILT_IN));
        }
        (None, Some(kind)) if !settings.fields.is_empty() => vec![custom(kind)?],
        _ => {
            let is_wanted = |format: &&Format| {
                name.map_or(guesses || format.name != GUESSED, |name| format.name == name)
                    && kind.is_none_or(|kind| format.kind == kind)
            };
            formats.iter().copied().filter(is_wanted).map(Mapping::new).collect()
        }
    };
    if all.is_empty() {
        return Err(InvalidSettings("that `format` holds another `kind`; remove `kind`".into()));
    }
    for mapping in &mut all {
        set_fields(mapping, &settings.fields)?;
        let is_users_events = mapping.format.name == CUSTOM && kind == Some(Kind::Events);
        if is_users_events && mapping.paths(Field::Time).is_empty() {
            let guesser = formats.iter().find(|format| guesses && guesses_events(format));
            let lacking = || InvalidSettings("`fields` for events needs `timestamp`".into());
            mapping.guess_time_like(&Mapping::new(guesser.ok_or_else(lacking)?));
        }
    }
    let mut mappings =
        Mappings::new(all, name.is_some() || !settings.fields.is_empty(), has_verdict);
    mappings.ignored = ignored;
    Ok(Arc::new(mappings))
}

/// Whether it is the format that takes whatever has a time, which a source has to ask for.
pub(super) fn guesses_events(format: &Format) -> bool {
    format.kind == Kind::Events && format.name == GUESSED
}

/// The formats of events, and then the vendors' formats of alerts as formats of events.
fn of_events(formats: &[&'static Format]) -> impl Iterator<Item = &'static Format> {
    let of_kind = |kind| formats.iter().copied().filter(move |format| format.kind == kind);
    let vendors = of_kind(Kind::Alerts).filter(|it| ![NATIVE, GUESSED].contains(&it.name.as_str()));
    of_kind(Kind::Events).chain(vendors.map(formats::as_events))
}

/// A mapping with no paths yet.
pub(super) fn custom(kind: Kind) -> Result<Mapping, InvalidSettings> {
    let value = if kind == Kind::Intel { "fields.value = []" } else { "" };
    let empty = format!("name = '{CUSTOM}'\nlabel = ''\nkind = '{kind}'\n{value}");
    formats::load(&empty).map(Mapping::new).map_err(InvalidSettings)
}

fn set_fields(
    mapping: &mut Mapping,
    fields: &BTreeMap<String, String>,
) -> Result<(), InvalidSettings> {
    let kind = mapping.format.kind;
    for (key, path) in fields {
        let usual = match key.as_str() {
            "time" if kind == Kind::Events => "timestamp",
            "title" if kind == Kind::Events => "action",
            key => key,
        };
        let Some((_, field)) = keys(kind).find(|(name, _)| *name == usual) else {
            let names = keys(kind).map(|(name, _)| name).collect::<Vec<_>>().join(", ");
            return Err(InvalidSettings(format!(
                "`fields` has no key {key:?} for {kind}; it takes {names}"
            )));
        };
        if Name::new(path).as_str().is_empty() {
            return Err(InvalidSettings(format!("`fields.{key}` must name a column or a path")));
        }
        mapping.set(field, path);
    }
    if kind == Kind::Intel && mapping.format.name == CUSTOM && !fields.contains_key("value") {
        return Err(InvalidSettings("`fields` for intel needs `value`, the indicator".into()));
    }
    Ok(())
}
