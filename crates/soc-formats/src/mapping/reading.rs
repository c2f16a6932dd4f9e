//! What becomes of a text that is taken under a common name.

use soc_core::record::{Common, CommonValues};

use super::Translation;
use super::inner::unescaped;
use super::tactics::Tactics;
use super::view::{techniques_in, without_repeats};
use super::words::{form_of, null_ids, push_in_common_form, words_of};

/// What the reader makes of the values at one path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reading<'m> {
    pub(super) is_escaped: bool,
    pub(super) name: Common,
    pub(super) tactics: Option<Tactics>,
    pub(super) words: Option<&'m Translation>,
    pub(super) placeholders: &'static [&'static str],
    pub(super) unset: &'m [String],
}

/// How a value under a common name relates to the trimmed text that it was read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Form {
    /// It is that text.
    Text,
    /// It is that text, or a part of it if it has a colon or ends in a dot.
    HostName,
    /// It is that text, unless all its digits are zeroes.
    Guid,
    /// It is that text, or the same number in other digits.
    Number,
    /// It is an address in that text.
    Address,
    /// It is a part of that text, in some letter case.
    Part,
    /// It is that text in some letter case, one of the [words](Reading::words), or a tactic.
    Word,
    /// It is the time that the text gives, in RFC 3339.
    Time,
}

impl<'m> Reading<'m> {
    /// The values that this text gives.
    pub fn values(&self, text: &str) -> Vec<String> {
        let text = if self.is_escaped { unescaped(text) } else { text.into() };
        let text = text.trim();
        if text.is_empty()
            || self.placeholders.iter().any(|word| word.eq_ignore_ascii_case(text))
            || self.unset.iter().any(|mark| mark == text)
        {
            return Vec::new();
        }
        if let Some(tactics) = self.tactics {
            return without_repeats(tactics.in_text(text))
                .iter()
                .map(ToString::to_string)
                .collect();
        }
        if self.name == Common::Technique {
            return techniques_in(text).map(|id| id.as_str().to_owned()).collect();
        }
        let mut values = CommonValues::default();
        let text = self.words.and_then(|words| words.of(text)).unwrap_or(text);
        push_in_common_form(&mut values, self.name, text);
        values.raw().map(|(_, value)| value.to_owned()).collect()
    }

    /// How those relate to the text.
    pub fn form(&self) -> Form {
        if self.words.is_some() { Form::Word } else { form_of(self.name) }
    }

    /// Whether a value may hold this text though what is written does not, or the reverse, as
    /// backslashes, quotes and XML's entities are unescaped first.
    pub fn may_unescape(&self, folded: &str) -> bool {
        self.is_escaped
            && (folded.contains(['\\', '"', '&', '<', '>', ';'])
                || ["amp", "lt", "gt"].iter().any(|entity| entity.contains(folded)))
    }

    /// The texts that stand for no value.
    pub fn blanks(&self) -> impl Iterator<Item = &'m str> + use<'m> {
        let words = self.placeholders.iter().chain(null_ids(self.name));
        words.copied().chain(self.unset.iter().map(String::as_str))
    }

    /// The values that it may give in place of what is written.
    pub fn words(&self) -> impl Iterator<Item = &'m str> + use<'m> {
        let listed = self.words.into_iter().flat_map(Translation::words);
        listed.chain(words_of(self.name).iter().map(|(_, word)| *word))
    }
}
