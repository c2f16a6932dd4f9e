//! What a condition asks of one value, and how a value is got from what a document says.

use soc_core::port::Test;
use soc_core::record::{Common, Event, FieldName, Indicator, Searchable, Time};
use soc_core::text::{Untrusted, fold};
use soc_formats::{Form, Reading};

/// A [`Test`], perhaps with a stricter one that no query can express.
#[derive(Clone)]
pub(in crate::opensearch) struct Wanted {
    pub(super) test: Test,
    pub(super) strictly: Option<Strictly>,
    /// It is part of a search through all fields, which finds whatever stands in the document.
    pub(in crate::opensearch) is_beside_search: bool,
}

#[derive(Clone)]
pub(super) enum Strictly {
    Exactly(Untrusted),
    Folded(Untrusted),
    Mentions(Indicator),
}

impl From<Test> for Wanted {
    fn from(test: Test) -> Self {
        Self { test, strictly: None, is_beside_search: false }
    }
}

impl From<Strictly> for Wanted {
    fn from(strictly: Strictly) -> Self {
        let test = match &strictly {
            Strictly::Exactly(text) | Strictly::Folded(text) => Test::Is(vec![text.clone()]),
            Strictly::Mentions(_) => Test::Exists,
        };
        Self { strictly: Some(strictly), ..test.into() }
    }
}

impl Wanted {
    pub(in crate::opensearch) fn passes(&self, value: &str) -> bool {
        match &self.strictly {
            None => self.test.passes(value),
            Some(Strictly::Exactly(text)) => value == text.raw(),
            Some(Strictly::Folded(text)) => fold(value) == text.raw(),
            Some(Strictly::Mentions(wanted)) => {
                let mut is_found = false;
                Indicator::for_each_in(value, |found| is_found |= found.key() == wanted.key());
                is_found
            }
        }
    }

    /// The values of which one must be the field's, if that is all that is asked.
    pub(in crate::opensearch) fn whole_values(&self) -> Option<&[Untrusted]> {
        let is_plain = self.strictly.is_none() && !self.is_beside_search;
        (is_plain && matches!(self.test, Test::Is(_))).then(|| self.texts())
    }

    /// The texts that the test names.
    pub(super) fn texts(&self) -> &[Untrusted] {
        match &self.test {
            Test::Is(all) | Test::Contains(all) | Test::StartsWith(all) | Test::EndsWith(all) => {
                all
            }
            Test::InNetwork(_) | Test::Compare(..) | Test::Exists => &[],
        }
    }
}

/// How the texts at one path become the values of a field.
#[derive(Clone)]
pub(in crate::opensearch) enum Reader<'p> {
    /// The field of the original record at `wanted`, or any, of the texts that stand at `path`.
    Original { path: Untrusted, wanted: Option<Untrusted>, unset: &'p [String] },
    /// A common name.
    Common(Reading<'p>),
    /// What such command lines hold in encoded form.
    Decoded(Reading<'p>),
}

impl<'p> Reader<'p> {
    /// The values that a text gives, whatever else its document says.
    pub(in crate::opensearch) fn values(&self, text: &str) -> Vec<String> {
        match self {
            Self::Common(reading) => reading.values(text),
            Self::Decoded(reading) => decoded(reading, text, ""),
            Self::Original { path, wanted, unset } => {
                let mut values = Vec::new();
                let mut found = |path: &str, value: &str| {
                    if wanted.as_ref().is_none_or(|wanted| wanted.raw() == path) {
                        values.push(value.to_owned());
                    }
                };
                if !text.is_empty() && !unset.iter().any(|mark| mark == text) {
                    found(path.raw(), text);
                    FieldName::for_each_embedded(path.raw(), text, found);
                }
                values
            }
        }
    }

    pub(in crate::opensearch) fn passes(&self, text: &str, wanted: &Wanted) -> bool {
        self.values(text).iter().any(|value| wanted.passes(value))
    }

    /// Whether it passes in some document: `-e` is decoded only if the program is PowerShell.
    pub(in crate::opensearch) fn may_pass(&self, text: &str, wanted: &Wanted) -> bool {
        let Self::Decoded(reading) = self else { return false };
        decoded(reading, text, "powershell.exe").iter().any(|value| wanted.passes(value))
    }

    /// None if the values are inside the text, in JSON or base64.
    pub(in crate::opensearch) fn form(&self) -> Option<Form> {
        match self {
            Self::Common(reading) => Some(reading.form()),
            Self::Original { path, wanted, .. } => {
                wanted.as_ref().is_none_or(|wanted| wanted == path).then_some(Form::Text)
            }
            Self::Decoded(_) => None,
        }
    }

    /// The texts, besides the empty one, that give no value.
    pub(super) fn blanks(&self) -> Vec<&'p str> {
        match self {
            Self::Common(reading) | Self::Decoded(reading) => reading.blanks().collect(),
            Self::Original { unset, .. } => unset.iter().map(String::as_str).collect(),
        }
    }
}

pub(super) fn decoded(reading: &Reading<'_>, text: &str, program: &str) -> Vec<String> {
    let mut event = Event::new("", Time::from(std::time::UNIX_EPOCH));
    event.common.push(Common::Process, program);
    reading.values(text).iter().for_each(|line| event.common.push(Common::CommandLine, line));
    Searchable::from(&event).decoded()
}
