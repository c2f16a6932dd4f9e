//! The values at one path of the documents, and which documents have one that passes a test.

use serde_json::Value as Json;
use soc_core::port::Test;
use soc_core::record::Value;
use soc_core::text::Untrusted;
use soc_formats::Form;

use super::Planner;
use super::column::Column;
use super::needle::Needle;
use super::pattern::length;
use super::wanted::{Reader, Wanted};
use super::{keyword, typed};
use crate::opensearch::bounds::{Bounds, Doubt};
use crate::opensearch::layout::{Kind, View};
use crate::opensearch::oddity::Oddity;
use crate::opensearch::query::Query;
use crate::opensearch::reply::time_at;

/// The words of a command line that may have an encoded part: the switch, or the call.
const ENCODED_WORD: &str = "e(c|a|n(c(o(d(e(d[a-z]*)?)?)?)?)?)?|.*(e6|e64|64s.*)";
/// With more texts than this, the words of long values are not looked for.
const MAX_NEEDLES: usize = 8;

/// One path that gives a field values.
#[derive(Clone)]
pub(in crate::opensearch) struct PathValues<'p> {
    /// Its queries are about the nested objects, if it is in any.
    pub(in crate::opensearch) column: Column<'p>,
    pub(in crate::opensearch) nested: Option<&'p str>,
    pub(in crate::opensearch) reader: Reader<'p>,
    /// The documents for which it counts.
    pub(in crate::opensearch) counts: Bounds,
    /// Whether its texts can well be longer than any `ignore_above`.
    pub(super) may_be_long: bool,
}

/// What can be said of a test on one path without asking the cluster.
pub(in crate::opensearch) struct Estimate {
    /// By the values that the view holds. Listing those settles it.
    pub(in crate::opensearch) shown: Bounds,
    /// By the values that it does not hold.
    pub(in crate::opensearch) hidden: Bounds,
    /// The documents that may have a value that is too long beside one that is not.
    pub(in crate::opensearch) beside: Query,
}

impl PathValues<'_> {
    /// The same path, with the command lines themselves as its values.
    pub(in crate::opensearch) fn undecoded(&self) -> Self {
        match self.reader {
            Reader::Decoded(reading) => Self { reader: Reader::Common(reading), ..self.clone() },
            _ => self.clone(),
        }
    }

    /// Whether a value that the record has already is not added again.
    pub(in crate::opensearch) fn drops_repeats(&self) -> bool {
        !matches!(self.reader, Reader::Original { .. })
    }

    /// The view, if it can list the values just as they are written.
    pub(in crate::opensearch) fn listed(&self) -> Option<&View> {
        let is_rounded =
            |view: &View| matches!(view.kind, Kind::Number { is_whole: false } | Kind::Date { .. });
        self.column.counted().filter(|view| !view.is_altered && !is_rounded(view))
    }

    /// The same question about whole documents.
    pub(in crate::opensearch) fn of_documents(&self, query: Query) -> Query {
        match self.nested {
            Some(path) => query.inside(path),
            None => query,
        }
    }

    /// The text for a key of an aggregation.
    pub(in crate::opensearch) fn text_of(&self, key: &Json) -> String {
        let typed = match self.column.view.map(|view| (&view.kind, view.bits)) {
            Some((Kind::Date { .. }, _)) => key.as_i64().and_then(time_at).map(|it| it.to_string()),
            Some((Kind::Number { is_whole: false }, 16 | 32)) => {
                key.as_f64().map(|wide| (wide as f32).to_string())
            }
            _ => None,
        };
        typed.unwrap_or_else(|| key.as_str().map_or_else(|| key.to_string(), str::to_owned))
    }

    /// Whether the values are the whole numbers of the view, so that the cluster can add them up.
    pub(in crate::opensearch) fn is_summable(&self) -> bool {
        let is_whole = self.listed().is_some_and(|it| it.kind == Kind::Number { is_whole: true });
        is_whole && self.nested.is_none() && typed::is_read_as_it_is(&self.reader)
    }
}

impl Planner<'_> {
    pub(in crate::opensearch) fn estimate(
        &self,
        values: &PathValues<'_>,
        wanted: &Wanted,
    ) -> Estimate {
        let PathValues { column, reader, .. } = values;
        let mut shown = match column.view {
            None => Query::Nothing.into(),
            Some(view) if matches!(view.kind, Kind::Keyword { .. }) => {
                keyword::passing(self, &view.field, reader, reader.form(), wanted)
            }
            Some(view) => typed::passing(view, column, reader, wanted),
        };
        if column.view.is_some_and(|view| view.is_altered) {
            shown = Bounds::unknown(shown.maybe, Doubt::Unindexed).guessing(shown.likely);
        }
        let is_of_spelling =
            matches!(wanted.test, Test::Contains(_) | Test::StartsWith(_) | Test::EndsWith(_));
        // guard: cluster_spellings_are_doubted
        if is_of_spelling && reader.form() == Some(Form::Text) && column.has(Oddity::Respelled) {
            let hidden =
                Bounds::unknown(column.present.clone(), Doubt::NotText).guessing(shown.likely);
            return Estimate { shown: Query::Nothing.into(), hidden, beside: Query::Nothing };
        }
        let (hidden, beside) = self.too_long(values, wanted).unwrap_or_else(|| {
            let is_text = column.view.is_none_or(|it| matches!(it.kind, Kind::Keyword { .. }));
            let hidden = Query::all_if(is_text || reader.form().is_some()).into();
            (column.hidden.clone() & hidden, Query::Nothing)
        });
        Estimate { shown, hidden, beside }
    }

    /// [`Estimate::hidden`] and [`Estimate::beside`], if all that is hidden is text too long for a
    /// keyword, and more can be said than that it may be there.
    fn too_long(&self, values: &PathValues<'_>, wanted: &Wanted) -> Option<(Bounds, Query)> {
        let PathValues { column, reader, .. } = values;
        let (words, form) = (column.stored?.text(), reader.form());
        let limit = match column.view {
            Some(view) => view.limit().filter(|_| !view.is_altered)?,
            None => words.and(Some(0))?,
        };
        let shown = column.view.map_or(Query::Nothing, |view| Query::exists(&view.field));
        let is_plain =
            matches!(form, Some(Form::Text | Form::HostName | Form::Guid | Form::Number));
        let is_short = wanted.texts().iter().all(|text| length(text.raw()) <= limit);
        let is_common = matches!(reader, Reader::Common(_));
        let candidates = match (&wanted.test, words) {
            (Test::Is(_), _) if is_plain && is_short && is_common => Query::Nothing.into(),
            (_, Some(words)) if matches!(reader, Reader::Decoded(_)) => {
                let is_standard = words.kind == Kind::Text { is_standard: true };
                let maybe = match is_standard && !self.is_cheap_only {
                    true => Query::regexp(&words.field, ENCODED_WORD),
                    false => Query::exists(&words.field),
                };
                Bounds::unknown(maybe, Doubt::Long)
            }
            (Test::Exists, _) if is_plain && column.view.is_some() => {
                let hidden = match words {
                    Some(_) => column.hidden.maybe.clone().into(),
                    None => column.hidden.clone(),
                };
                return Some((hidden, Query::Nothing));
            }
            (Test::Exists, Some(words)) if is_plain && !self.is_cheap_only => {
                let blanks = reader.blanks().into_iter().map(str::to_lowercase);
                let blanks = blanks.flat_map(|it| {
                    Vec::from_iter(it.split(|c: char| !c.is_alphanumeric()).map(str::to_owned))
                });
                let sure = Query::regexp(&words.field, ".+") & !Query::terms(&words.field, blanks);
                let bounds = Bounds::between(sure, Query::exists(&words.field), Doubt::Analyzed);
                return Some((bounds, Query::Nothing));
            }
            (_, Some(words)) if is_plain => self.in_words(words, reader, wanted)?,
            (Test::Is(_), None) if is_plain && is_short => return None,
            (Test::InNetwork(_) | Test::Compare(..), None) if is_plain => return None,
            (_, None) if values.may_be_long => Bounds::unknown(Query::All, Doubt::Long),
            _ => return None,
        };
        if column.marks_long() {
            return Some((candidates & column.hidden.maybe.clone().into(), Query::Nothing));
        }
        let beside = match wanted.test {
            Test::Is(_) if is_short && is_plain => Query::Nothing,
            _ => candidates.maybe.clone() & shown.clone(),
        };
        let mut hidden = candidates.clone() & (!shown).into();
        hidden = hidden | candidates.sure.into();
        hidden.doubts.extend((hidden.sure != hidden.maybe).then_some(Doubt::Long));
        Some((hidden, beside))
    }

    /// By the words of analyzed text, if every value that passes holds one of the test's texts.
    fn in_words(&self, words: &View, reader: &Reader<'_>, wanted: &Wanted) -> Option<Bounds> {
        let texts = wanted.texts();
        let has_spellings = |text: &str| Value::typed(text).is_some();
        if !(1..=MAX_NEEDLES).contains(&texts.len())
            || matches!(wanted.test, Test::Is(_)) && texts.iter().any(|it| has_spellings(it.raw()))
        {
            return None;
        }
        let holding = |text: &Untrusted| {
            let text = text.folded();
            let bounds = self.in_tokens(words, &Needle::part(text.raw()));
            let is_proof = matches!(wanted.test, Test::Contains(_))
                && reader.form() == Some(Form::Text)
                && !keyword::is_escaped(reader, wanted)
                && !keyword::is_near_blank(reader, text.raw());
            if is_proof {
                return bounds;
            }
            Bounds::unknown(bounds.maybe, Doubt::Analyzed).guessing(bounds.likely)
        };
        Some(Bounds::any(texts.iter().map(holding)))
    }
}
