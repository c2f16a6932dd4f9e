//! Words and numbers for severity, status, confidence and verdicts.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use soc_core::record::Severity::{Critical, High, Info, Low, Medium};
use soc_core::record::Status::{Closed, InProgress, Open};
use soc_core::record::{Classification, Confidence, Severity, Status};

const SEVERITY_WORDS: &[(&str, Severity)] = &[
    ("info", Info),
    ("informational", Info),
    ("information", Info),
    ("lowest", Info),
    ("trivial", Info),
    ("low", Low),
    ("minor", Low),
    ("medium", Medium),
    ("med", Medium),
    ("moderate", Medium),
    ("high", High),
    ("major", High),
    ("critical", Critical),
    ("crit", Critical),
    ("very high", Critical),
    ("highest", Critical),
    ("blocker", Critical),
    ("emergency", Critical),
    ("emer", Critical),
    ("fatal", Critical),
];

pub(super) const STATUS_WORDS: &[(&str, Status)] = &[
    ("open", Open),
    ("new", Open),
    ("in progress", InProgress),
    ("acknowledged", InProgress),
    ("investigating", InProgress),
    ("under investigation", InProgress),
    ("triaged", InProgress),
    ("escalated", InProgress),
    ("contained", InProgress),
    ("pending", InProgress),
    ("on hold", InProgress),
    ("in review", InProgress),
    ("closed", Closed),
    ("resolved", Closed),
    ("done", Closed),
    ("completed", Closed),
    ("dismissed", Closed),
    ("suppressed", Closed),
    ("archived", Closed),
    ("cancelled", Closed),
    ("canceled", Closed),
    ("false positive", Closed),
    ("duplicate", Closed),
];

/// A format's own words and codes, as its file lists them under each meaning.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Words<T>(Vec<(String, T)>);

impl<T> Default for Words<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: DeserializeOwned + Copy> Deserialize<'de> for Words<T> {
    fn deserialize<D: Deserializer<'de>>(table: D) -> Result<Self, D::Error> {
        let lists = by_meaning::<_, T, Vec<String>>(table)?.into_iter();
        Ok(Self(
            lists.flat_map(|(words, it)| words.into_iter().map(move |word| (word, it))).collect(),
        ))
    }
}

impl<T: Copy> Words<T> {
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, T)> {
        self.0.iter().map(|(word, meaning)| (word.as_str(), *meaning))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Reads a table whose keys are severities, statuses or verdicts.
fn by_meaning<'de, D: Deserializer<'de>, T: DeserializeOwned, V: Deserialize<'de>>(
    table: D,
) -> Result<Vec<(V, T)>, D::Error> {
    let meaning = |key: &str| serde_json::from_value(key.into());
    let entry = |(key, value): (String, V)| {
        let meaning = meaning(&key.to_uppercase()).or_else(|_| meaning(&key));
        Ok((value, meaning.map_err(D::Error::custom)?))
    };
    BTreeMap::deserialize(table)?.into_iter().map(entry).collect()
}

fn bands<'de, D: Deserializer<'de>>(table: D) -> Result<Vec<(f64, Severity)>, D::Error> {
    let mut bands = by_meaning::<_, Severity, f64>(table)?;
    bands.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(bands)
}

/// How a format writes severities, besides the common words.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Scale {
    /// In ascending order, the lowest number of each band.
    #[serde(rename = "from", deserialize_with = "bands")]
    pub(crate) bands: Vec<(f64, Severity)>,
    words: Words<Severity>,
}

impl Scale {
    pub(crate) fn words(&self) -> impl Iterator<Item = (&str, Severity)> {
        self.words.iter().chain(SEVERITY_WORDS.iter().copied())
    }

    /// Reads a number, a word, or both, as in `1 - Critical`.
    pub(crate) fn read(&self, raw: &str) -> Option<Severity> {
        let raw: String = raw.chars().map(to_half_width).collect();
        let label = raw.trim_start_matches(|c: char| c.is_ascii_digit() || ".,".contains(c));
        let number =
            raw.strip_suffix(label).and_then(|number| number.replace(',', ".").parse().ok());
        let band = |number: f64| self.bands.iter().rfind(|(lowest, _)| *lowest <= number);
        let banded = number.and_then(band).map(|(_, severity)| *severity);
        banded.or_else(|| word(self.words(), label)).filter(|known| *known != Severity::Unknown)
    }
}

/// Looks up a word, whatever its letter case and punctuation: `InProgress` is `in progress`.
pub(super) fn word<'w, T>(mut words: impl Iterator<Item = (&'w str, T)>, raw: &str) -> Option<T> {
    fn letters(text: &str) -> impl Iterator<Item = char> {
        text.chars().map(to_half_width).filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
    }
    let raw = code(raw);
    words.find(|(word, _)| letters(word).eq(letters(&raw))).map(|(_, meaning)| meaning)
}

/// pandas writes the code 5 as `5.0` once its column has a gap.
pub(super) fn code(raw: &str) -> Cow<'_, str> {
    let is_decimal =
        raw.starts_with(|c: char| c.is_ascii_digit()) && raw.contains(['.', ',', 'e', 'E']);
    let number = is_decimal.then(|| raw.replace(',', ".").parse::<f64>().ok()).flatten();
    number
        .filter(|number| number.fract() == 0.0)
        .map_or(raw.into(), |whole| whole.to_string().into())
}

/// East Asian keyboards type full-width letters and digits.
fn to_half_width(c: char) -> char {
    let narrowed = || char::from_u32(u32::from(c) - 0xfee0);
    if ('\u{ff01}'..='\u{ff5e}').contains(&c) { narrowed().unwrap_or(c) } else { c }
}

/// Numbers follow STIX's scale of 0 to 100; a fraction is a share of that.
pub(super) fn confidence(raw: &str) -> Option<Confidence> {
    let Ok(number) = raw.trim_end_matches('%').parse::<f64>() else {
        return Confidence::from_word(raw);
    };
    match if raw.contains('.') && number <= 1.0 { number * 100.0 } else { number } {
        70.0..=100.0 => Some(Confidence::High),
        30.0..70.0 => Some(Confidence::Medium),
        0.0..30.0 => Some(Confidence::Low),
        _ => None,
    }
}

/// The native words, and STIX's indicator types.
pub(crate) fn classification(raw: &str) -> Option<Classification> {
    use Classification::{Clean, Malicious, Suspicious};
    let words = [
        ("malicious-activity", Malicious),
        ("anomalous-activity", Suspicious),
        ("anonymization", Suspicious),
        ("benign", Clean),
    ];
    Classification::from_word(raw).or_else(|| word(words.into_iter(), raw))
}
