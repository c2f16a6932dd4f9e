//! Shows any field of an alert or event: its name, its values, and what matched.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use memchr::{memchr2, memrchr2};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Serialize, Serializer};

use super::{Renderer, Shown, cut, escape_where};
use crate::answer::MAX_ANSWER_BYTES;
use crate::argument::{FieldArgument, Selection};
use crate::port::Test;
use crate::record::{Collection, Common, Event, FieldName, Incident, Searchable, Value};
use crate::text::{CUT_END, Layout, Untrusted, find_folded};

/// The most values of one field that a row shows.
const MOST_VALUES: usize = 10;
/// A longer value is text to read, not one to copy into a filter, so it keeps its line breaks.
const LONG_BYTES: usize = 200;
/// What an event's summary tells, in this order.
const TELLING: [Common; 11] = [
    Common::EventCode,
    Common::Outcome,
    Common::SrcIp,
    Common::DestIp,
    Common::DestPort,
    Common::Protocol,
    Common::Domain,
    Common::Url,
    Common::Process,
    Common::File,
    Common::CommandLine,
];

/// The fields that a call asked for, under the names that it gave them.
#[derive(Clone)]
pub(crate) struct FieldValues(pub(super) Vec<(Shown, Vec<Shown>)>);

impl FieldValues {
    pub(crate) fn values(&self) -> impl Iterator<Item = &Shown> {
        self.0.iter().flat_map(|(_, values)| values)
    }
}

impl Serialize for FieldValues {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        #[serde(untagged)]
        enum Values<'v> {
            AtMostOne(Option<&'v Shown>),
            Several(&'v [Shown]),
        }
        serializer.collect_map(self.0.iter().map(|(name, values)| match values.as_slice() {
            [] | [_] => (name, Values::AtMostOne(values.first())),
            several => (name, Values::Several(several)),
        }))
    }
}

impl JsonSchema for FieldValues {
    fn schema_name() -> Cow<'static, str> {
        "FieldValues".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "object"})
    }
}

impl Renderer {
    /// A field's name in a form that every argument takes back. A record's author chose a path.
    pub(crate) fn field_name(self, field: &FieldName, of: Collection) -> Option<Shown> {
        // guard: field_names_are_free_text
        let is_withheld = !self.free_text && matches!(field, FieldName::Original(_));
        (!is_withheld).then(|| self.asked_field(&FieldArgument::of(field, of)))
    }

    /// A field's name as the caller gave it. What a list of names would split on or trim is escaped.
    fn asked_field(self, name: &FieldArgument) -> Shown {
        let shown = cut(name.text().raw(), 0, Layout::OneLine, Self::LINE_BYTES).0;
        let listed =
            escape_where(&shown, |c, is_at_an_end| c == ',' || (is_at_an_end && c.is_whitespace()));
        // Escapes may not stretch a name without bound.
        let is_bounded = listed.len() <= Self::LINE_BYTES + 64;
        Shown(if is_bounded {
            listed
        } else {
            shown.trim_end_matches(CUT_END).to_owned() + CUT_END
        })
    }

    /// One value of a field. The server's own words, numbers and times are no free text.
    pub(crate) fn value(self, field: &FieldName, value: &Untrusted, bytes: usize) -> Option<Shown> {
        let is_word = matches!(field, FieldName::Common(name) if name.is_of_alerts());
        let free_text = self.free_text || is_word || Value::typed(value.raw()).is_some();
        Self { free_text }.short_line(value, bytes)
    }

    /// The values of the named fields, in about `bytes` for each field.
    pub(crate) fn field_values(
        self,
        record: Searchable<'_>,
        names: &[FieldArgument],
        selection: &Selection,
        bytes: usize,
    ) -> FieldValues {
        let of_one = |name: &FieldArgument| {
            let (field, mut seen) = (selection.field(name), BTreeSet::new());
            let (values, mut shown, mut left) = (record.values(&field), Vec::new(), bytes);
            for value in values.iter().filter(|value| seen.insert(*value)) {
                if shown.len() == MOST_VALUES || left == 0 {
                    shown.push(Shown(CUT_END.to_owned()));
                    break;
                }
                let one = match value.raw().len() > LONG_BYTES && value.raw().contains('\n') {
                    true => self.passage(value, 0, left).0,
                    false => self.value(&field, value, left),
                };
                if let Some(value) = one {
                    let taken = serde_json::to_string(&value).map_or(left, |json| json.len());
                    left = left.saturating_sub(taken);
                    shown.push(value);
                }
            }
            (self.asked_field(name), shown)
        };
        FieldValues(names.iter().map(of_one).collect())
    }

    /// The field that holds the call's `query`, or else a text that one of its conditions looks
    /// for, and the text around that.
    pub(crate) fn matched(
        self,
        record: Searchable<'_>,
        selection: &Selection,
        margin: usize,
    ) -> Option<(Option<Shown>, Option<Shown>)> {
        let needles = &selection.filter.needles;
        if !needles.is_empty() {
            let (original, id) = (record.original(), record.identity().id().raw());
            let fields = original.raw().filter(|field| field.searched);
            let mut texts = fields.map(|field| (field.name, field.value)).chain([("id", id)]);
            let found = texts.find_map(|(name, value)| self.around(name, value, needles, margin));
            if found.is_some() {
                return found;
            }
        }
        let mut found = None;
        let mut look = |name: &str, value: &str, needles: &[Untrusted]| {
            if found.is_none() {
                found = self.around(name, value, needles, margin);
            }
        };
        if !needles.is_empty() {
            record.for_each_common(|name, value| look(name.as_str(), value, needles));
        }
        for clause in selection.clauses.iter().filter(|clause| !clause.not) {
            let field = selection.field(&clause.field);
            let texts = match (clause.tests.first(), &field) {
                (Some(Test::Contains(texts)), _)
                | (
                    Some(Test::Is(texts) | Test::StartsWith(texts) | Test::EndsWith(texts)),
                    FieldName::Any,
                ) => Vec::from_iter(texts.iter().map(Untrusted::folded)),
                _ => continue,
            };
            let mut look = |name: &str, value: &str| {
                if clause.tests.iter().any(|test| test.passes(value)) {
                    look(name, value, &texts);
                }
            };
            if field == FieldName::Any {
                record.for_each_original(&mut look);
                record.for_each_common(|name, value| look(name.as_str(), value));
            } else {
                record.for_each_value(&field, |value| look(clause.field.text().raw(), value));
            }
        }
        found
    }

    /// The same for the first of an incident's texts that holds one of the needles.
    pub(crate) fn matched_in(
        self,
        incident: &Incident,
        needles: &[Untrusted],
        margin: usize,
    ) -> Option<(Option<Shown>, Option<Shown>)> {
        incident.texts().find_map(|(name, value)| self.around(name, value, needles, margin))
    }

    fn around(
        self,
        name: &str,
        value: &str,
        needles: &[Untrusted],
        margin: usize,
    ) -> Option<(Option<Shown>, Option<Shown>)> {
        let (Range { start, end }, needle) =
            needles.iter().find_map(|one| Some((find_folded(value, one.raw())?, one)))?;
        // An escaped line end takes 24 bytes, so an excerpt keeps to the lines that matched.
        let line_start =
            memrchr2(b'\r', b'\n', value.get(..start)?.as_bytes()).map_or(0, |at| at + 1);
        let indent = value.get(line_start..start)?.bytes().take_while(|b| *b == b'\t').count();
        let line_end =
            memchr2(b'\r', b'\n', value.get(end..)?.as_bytes()).map_or(value.len(), |at| end + at);
        let from = value.floor_char_boundary(start.saturating_sub(margin)).max(line_start + indent);
        let bytes = needle.escaped().len().min(Self::LINE_BYTES) + 3 * margin;
        let name = self.part(name, 0, Layout::OneLine, 96).0;
        let (mut excerpt, rest) = self.part(value.get(..line_end)?, from, Layout::OneLine, bytes);
        if let Some(Shown(text)) = &mut excerpt
            && rest.is_none()
            && line_end < value.len()
        {
            text.push_str(CUT_END);
        }
        Some((name, excerpt))
    }

    /// What an event is about, as `name=value` pairs: under common names, or else as it came.
    pub(crate) fn summary(self, event: &Event, bytes: usize) -> Option<Shown> {
        let pair = |name: &str, value: &str| {
            [name, "=", value.split_at(value.floor_char_boundary(MAX_ANSWER_BYTES)).0].concat()
        };
        let first = |name: &Common| Some(pair(name.as_str(), event.common.raw_of(*name).next()?));
        let mut pairs = Vec::from_iter(TELLING.iter().filter_map(first));
        if pairs.len() < 2 {
            let fields = event.fields.raw().filter(|field| field.searched).take(20);
            pairs = fields.map(|field| pair(field.name, field.value)).collect();
        }
        let lines = pairs.iter().flat_map(|pair| pair.split(['\r', '\n', '\t']));
        let text = Vec::from_iter(lines.filter(|line| !line.is_empty())).join(" ");
        let text = Some(text).filter(|text| !text.is_empty())?;
        self.part(&text, 0, Layout::OneLine, bytes).0
    }
}
