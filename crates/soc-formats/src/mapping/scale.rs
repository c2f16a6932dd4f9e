//! Words and numbers for severity, status, confidence and verdicts.

use std::borrow::Cow;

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

/// How a format writes severities, besides the common words.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scale {
    /// In ascending order, the lowest number of each band.
    pub(crate) bands: &'static [(f64, Severity)],
    pub(crate) own_words: &'static [(&'static str, Severity)],
}

impl Scale {
    pub(crate) const WORDS: Self = Self::bands(&[]);

    pub(crate) const fn bands(bands: &'static [(f64, Severity)]) -> Self {
        Self { bands, own_words: &[] }
    }

    pub(crate) fn words(self) -> impl Iterator<Item = (&'static str, Severity)> {
        self.own_words.iter().chain(SEVERITY_WORDS).copied()
    }

    /// Reads a number, a word, or both, as in `1 - Critical`.
    pub(super) fn read(self, raw: &str) -> Option<Severity> {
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
pub(super) fn word<T>(mut words: impl Iterator<Item = (&'static str, T)>, raw: &str) -> Option<T> {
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
