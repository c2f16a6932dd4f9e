//! Fills intel records from a view: the indicators of an entry, and the verdict on them.

use soc_core::record::{Classification, Indicator, IndicatorKind, Intel};
use soc_core::text::Untrusted;

use super::build::{Records, is_users_own};
use super::{Field, View, excerpt, scale};
use crate::formats::{Extractor, misp, stix};

/// A URL may hold any of these characters, but no space.
const URL_SEPARATORS: &[&str] = &["\n", "; ", ", ", " | "];
/// Each indicator gets a copy of its entry's other fields, so both must be bounded.
const MAX_LABEL_CHARS: usize = 2000;
const MAX_REFERENCES: usize = 20;

/// What the source's settings say of intel entries that do not say it themselves.
#[derive(Clone, Debug, Default)]
pub(crate) struct Defaults {
    pub(crate) classification: Option<Classification>,
    pub(crate) category: Option<Untrusted>,
}

pub(super) fn intel(view: &View<'_>, defaults: &Defaults) -> Result<Records, String> {
    let format = &view.mapping.format;
    let mut indicators = indicators(view)?.into_iter();
    let Some(first) = indicators.next() else {
        return Ok(Records { first: None, more: Vec::new() });
    };
    let label = |text: &str| text.chars().take(MAX_LABEL_CHARS).collect::<String>().into();
    let read = |raw| scale::word(format.classification.iter(), raw).or(scale::classification(raw));
    let stated = view.written(Field::Classification).filter_map(read).max();
    let verdict = match (stated, view.values(Field::Classification).next()) {
        (None, Some(word)) if is_users_own(view) || view.mapping.is_guessed() => {
            view.notes.borrow_mut().unreadable_verdict = Some(excerpt(word));
            Some(Classification::Unknown)
        }
        (None, None) if view.mapping.is_guessed() => {
            defaults.classification.or(Some(Classification::Unknown))
        }
        (Some(Classification::Unknown), _) if format.verdict.is_some() => {
            Some(Classification::Suspicious)
        }
        _ => stated.or(format.verdict).or(defaults.classification),
    };
    view.notes.borrow_mut().assumed_verdict = verdict.is_none();
    let mut intel = Intel::new(first, verdict.unwrap_or(Classification::Suspicious));
    let own_category =
        view.values(Field::Category).next().or(format.category.as_deref()).map(label);
    let set_category = defaults.category.clone().filter(|_| format.verdict.is_none());
    intel.category = match is_users_own(view) {
        true => own_category.or(set_category),
        false => set_category.or(own_category),
    };
    intel.malware = view.values(Field::Malware).next().map(label);
    intel.confidence = view.values(Field::Confidence).find_map(scale::confidence);
    intel.first_seen = view.time(Field::Time);
    intel.last_seen = view.time(Field::LastSeen);
    intel.valid_from = view.time(Field::ValidFrom);
    intel.valid_until = view.time(Field::ValidUntil);
    intel.revoked = view.values(Field::Revoked).any(is_yes);
    let separators = if view.document.is_row { URL_SEPARATORS } else { &[] };
    let references = view.list(Field::References, separators);
    intel.references = references.iter().take(MAX_REFERENCES).map(|text| label(text)).collect();
    Ok(Records { first: Some(intel.into()), more: indicators.collect() })
}

fn is_yes(word: &str) -> bool {
    ["true", "yes", "1"].iter().any(|yes| yes.eq_ignore_ascii_case(word))
}

fn indicators(view: &View<'_>) -> Result<Vec<Indicator>, String> {
    let values = match view.mapping.format.values {
        Some(Extractor::StixPattern) => stix::indicators(view)?,
        Some(Extractor::MispAttribute) => misp::indicators(view)?,
        None if view.values(Field::Value).next().is_none() => {
            return Err("the entry lists no indicator; give it a value".into());
        }
        None => view.values(Field::Value).map(str::to_owned).collect(),
    };
    // A mutex or a file name can be listed, but an address that is none is a mistake.
    let is_free_form = view.values(Field::Type).next().is_some_and(|said| {
        let said = said.to_ascii_lowercase();
        let known = ["ip", "cidr", "domain", "host", "url", "hash", "md5", "sha", "email"];
        !known.iter().any(|known| said.starts_with(known))
    });
    let parsed = values.iter().flat_map(|value| one_or_several(value));
    let known = parsed.filter(|parsed| is_free_form || parsed.kind() != IndicatorKind::Other);
    let indicators: Vec<Indicator> = known.collect();
    match values.first() {
        Some(value) if indicators.is_empty() => Err(format!(
            "{} is no address, network, domain, URL, mail address or hash; mend or remove it",
            excerpt(value)
        )),
        _ => Ok(indicators),
    }
}

/// People put two names, or all the hashes of a file, into one cell.
fn one_or_several(value: &str) -> Vec<Indicator> {
    let whole = Indicator::parse(value);
    let is_separator = |c: char| c.is_whitespace() || ",;|".contains(c);
    // A URL may hold any separator but a space.
    let parts = match whole.kind() {
        IndicatorKind::Other => value.split(is_separator).collect(),
        _ if value.contains(char::is_whitespace) => value.split_whitespace().collect(),
        _ => Vec::new(),
    };
    let parts = parts.into_iter().map(|part| part.trim_end_matches([',', ';']));
    let parts: Vec<_> = parts.filter(|part| !part.is_empty()).map(Indicator::parse).collect();
    let are_all = parts.len() > 1 && parts.iter().all(|part| part.kind() != IndicatorKind::Other);
    if are_all { parts } else { vec![whole] }
}
