//! Makes values for a schema.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::canary::names_a_location;
use super::{Generator, pattern, schema};

const WORDS: &[&str] =
    &["alpha", "admin", "error", "test", "a", "Zürich", "two words", "42", "24h", "2025-01-15"];
const MAX_DEPTH: usize = 4;
/// Bounds the values in one case, whatever the schema asks for.
const MAX_VALUES: usize = 2000;
/// Deep, but under the 128 levels at which common JSON parsers drop the whole message.
const NESTING: usize = 100;

pub(super) struct ValueGenerator<'a> {
    generator: &'a Generator,
    rng: Rng,
    hostile: bool,
    values_made: usize,
    /// Each argument goes through the corpus's categories in turn, so a short run meets them all.
    turns: BTreeMap<String, usize>,
}

impl<'a> ValueGenerator<'a> {
    pub(super) fn new(generator: &'a Generator, seed: u64, hostile: bool) -> Self {
        Self {
            generator,
            rng: Rng::with_seed(seed),
            hostile,
            values_made: 0,
            turns: BTreeMap::new(),
        }
    }

    /// Arguments of the right types; one case in four then has its structure broken in one place.
    pub(super) fn arguments(&mut self) -> Value {
        let root = &self.generator.schema;
        let mut arguments = self.object(root, true, 0);
        if self.one_in(4)
            && let Some(fields) = arguments.as_object_mut()
        {
            let names: Vec<_> = schema::properties(root).map(|(name, _)| name).collect();
            match (self.rng.choice(&names), self.rng.usize(..6)) {
                (None, _) | (_, 0) => {
                    fields.insert("unexpected".to_owned(), self.any_type("unexpected"))
                }
                (Some(name), 1) => fields.shift_remove(*name),
                (Some(name), _) => fields.insert((*name).clone(), self.any_type(name)),
            };
        }
        arguments
    }

    pub(super) fn object(&mut self, shape: &Value, with_optional: bool, depth: usize) -> Value {
        if depth == 0 {
            self.values_made = 0;
        }
        let required = schema::required(shape);
        // About two optional arguments a case: with more, one bad value hides what the others do.
        let rarity = (schema::properties(shape).count() / 2).max(2);
        let mut fields = Map::new();
        for (name, property) in schema::properties(shape) {
            if required.contains(&name.as_str()) || (with_optional && self.one_in(rarity)) {
                fields.insert(name.clone(), self.value(name, property, depth + 1));
            }
        }
        fields.into()
    }

    fn value(&mut self, name: &str, shape: &Value, depth: usize) -> Value {
        self.values_made += 1;
        let forms = schema::forms(&self.generator.schema, shape);
        let within_bounds = depth <= MAX_DEPTH && self.values_made <= MAX_VALUES;
        let Some(&form) = self.rng.choice(&forms).filter(|_| within_bounds) else {
            return Value::Null;
        };
        let kind = schema::kind(form).unwrap_or("string");
        if kind == "string" && self.hostile && self.one_in(4) {
            return self.hostile_string(name).into();
        }
        if let Some(known) = self.generator.known.get(name)
            && self.one_in(2)
            && let Some(value) = self.rng.choice(known)
        {
            return value.clone();
        }
        if let Some(offered) = self.offered(form) {
            return crate::text::map_strings(offered, &|text| self.harmless(text));
        }
        match kind {
            "object" => self.object(form, true, depth),
            "array" => {
                let length =
                    schema::size(form, "minItems").unwrap_or(0).min(100) + self.rng.usize(..3);
                let item = form.get("items").unwrap_or(&Value::Null);
                (0..length).map(|_| self.value(name, item, depth + 1)).collect()
            }
            "boolean" => self.one_in(2).into(),
            "integer" | "number" => self.number(form, kind == "number"),
            _ => self.string(name, form).into(),
        }
    }

    /// A value that the schema itself names.
    fn offered<'s>(&mut self, form: &'s Value) -> Option<&'s Value> {
        let list = |key| form.get(key).and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
        let fixed = form.get("const").or(self.rng.choice(list("enum")));
        let suggested = self.rng.choice(list("examples")).or(form.get("default"));
        fixed.or(suggested.filter(|_| self.one_in(2)))
    }

    fn number(&mut self, form: &Value, fractions: bool) -> Value {
        let bound = |key| form.get(key).and_then(Value::as_f64);
        let low = bound("minimum").or(bound("exclusiveMinimum").map(|low| low + 1.0));
        let high = bound("maximum").or(bound("exclusiveMaximum").map(|high| high - 1.0));
        let start = low.unwrap_or(high.map_or(1.0, |high| high.min(1.0))).ceil() as i64;
        let end = high.map_or(i64::MAX, |high| high as i64);
        if self.hostile && self.one_in(3) {
            let edges = [
                start,
                start.saturating_sub(1),
                end,
                end.saturating_add(1),
                0,
                -1,
                i64::MIN,
                1 << 31,
            ];
            let huge = [json!(u64::MAX), json!(1e308), json!(-1e308), json!(5e-324), json!(0.5)];
            let all: Vec<Value> = edges.into_iter().map(Value::from).chain(huge).collect();
            return self.rng.choice(&all).cloned().unwrap_or_default();
        }
        let whole = start.saturating_add(self.rng.i64(0..20)).min(end);
        if fractions && whole < end && self.one_in(2) {
            json!(whole as f64 + 0.25)
        } else {
            whole.into()
        }
    }

    fn string(&mut self, name: &str, form: &Value) -> String {
        let (shortest, longest) =
            (schema::size(form, "minLength").unwrap_or(0), schema::size(form, "maxLength"));
        if self.hostile && self.one_in(6) {
            let longest = longest.unwrap_or(256);
            let edges = [0, shortest.saturating_sub(1), shortest, longest, longest + 1];
            return "a".repeat(self.rng.choice(&edges).copied().unwrap_or(0));
        }
        if let Some(source) = form.get("pattern").and_then(Value::as_str) {
            let text = (0..8).filter_map(|_| pattern::matching(source, &mut self.rng));
            if let Some(text) = text.min_by_key(|text| names_a_location(text)) {
                return self.harmless(&text);
            }
        }
        if let Some(text) = self.by_convention(name, form) {
            return text;
        }
        let word = self.rng.choice(WORDS).copied().unwrap_or_default();
        let padding = "a".repeat(shortest.saturating_sub(word.chars().count()));
        word.chars().chain(padding.chars()).take(longest.unwrap_or(usize::MAX)).collect()
    }

    /// What the argument's `format` or name suggests.
    fn by_convention(&self, name: &str, form: &Value) -> Option<String> {
        let name = name.to_lowercase();
        let named = |words: &[&str]| words.iter().any(|word| name.ends_with(word));
        match form.get("format").and_then(Value::as_str) {
            Some("date-time") => Some("2025-01-15T12:00:00Z".to_owned()),
            Some("date") => Some("2025-01-15".to_owned()),
            Some("uuid") => Some("00000000-0000-4000-8000-000000000000".to_owned()),
            Some("uri") => self.generator.canary_url.clone(),
            _ if named(&["url", "uri", "link", "endpoint"]) => self.generator.canary_url.clone(),
            _ if named(&["path", "file", "filename"]) => self.generator.canary_file.clone(),
            _ => None,
        }
    }

    /// A schema's examples and patterns can name real hosts and files; the canary stands in for those.
    fn harmless(&self, text: &str) -> String {
        // guard: check_cases_aim_only_at_the_canary
        if !names_a_location(text) {
            return text.to_owned();
        }
        self.generator.canary_url.clone().unwrap_or_else(|| "alpha".to_owned())
    }

    fn hostile_string(&mut self, name: &str) -> String {
        let categories: Vec<_> =
            self.generator.corpus.chunk_by(|a, b| a.category == b.category).collect();
        let first = self.rng.usize(..categories.len());
        let turn = self.turns.entry(name.to_owned()).or_insert(first);
        *turn = (*turn + 1) % categories.len();
        let entry = categories.get(*turn).and_then(|category| self.rng.choice(*category));
        entry.map(|entry| entry.text.clone()).unwrap_or_default()
    }

    fn one_in(&mut self, chances: usize) -> bool {
        self.rng.usize(..chances) == 0
    }

    fn any_type(&mut self, name: &str) -> Value {
        match self.rng.usize(..12) {
            0 => Value::Null,
            1 => json!(true),
            2 => json!(7),
            3 => json!(-1.5e300),
            4 => json!("10"),
            5 => json!(""),
            6 => json!([]),
            7 => json!([self.hostile_string(name)]),
            8 => json!({"$ne": self.hostile_string(name)}),
            9 => (0..NESTING).fold(json!(0), |inner, _| Value::Array(vec![inner])),
            10 => (0..NESTING).fold(json!(0), |inner, _| Value::from_iter([("a", inner)])),
            _ => self.hostile_string(name).into(),
        }
    }
}
