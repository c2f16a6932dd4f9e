use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// An alert's original record, flattened to its scalar values in their order.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Fields {
    // One buffer, as an alert has dozens of fields and a store reads millions of alerts.
    text: String,
    spans: Vec<Span>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Span {
    start: usize,
    name_end: usize,
    value_end: usize,
    searched: bool,
}

/// One value of an original record. Both strings are raw, for storing and matching only.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Field<'f> {
    /// Its path in the record, such as `http.hostname` or `rule.groups.0`.
    pub name: &'f str,
    /// Its value as text.
    pub value: &'f str,
    /// Whether `query` looks in it. Base64 packet dumps would match almost anything short.
    pub searched: bool,
}

impl Fields {
    /// With room for so many values, whose names and texts take so many bytes.
    pub fn with_capacity(values: usize, bytes: usize) -> Self {
        Self { text: String::with_capacity(bytes), spans: Vec::with_capacity(values) }
    }

    /// Adds a value.
    #[inline]
    pub fn push(&mut self, name: &str, value: &str, searched: bool) {
        let start = self.text.len();
        self.text.push_str(name);
        let name_end = self.text.len();
        self.text.push_str(value);
        self.spans.push(Span { start, name_end, value_end: self.text.len(), searched });
    }

    /// The values, unescaped. Never show them to anyone.
    pub fn raw(&self) -> impl ExactSizeIterator<Item = Field<'_>> + Clone {
        self.spans.iter().map(|span| Field {
            name: self.text.get(span.start..span.name_end).unwrap_or_default(),
            value: self.text.get(span.name_end..span.value_end).unwrap_or_default(),
            searched: span.searched,
        })
    }

    /// How many values there are.
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }
}

impl std::fmt::Debug for Fields {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_map().entries(self.raw().map(|field| (field.name, field.value))).finish()
    }
}

impl Serialize for Fields {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.raw().map(|field| (field.name, field.value, field.searched)))
    }
}

impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Stored<'f>(#[serde(borrow)] Cow<'f, str>, #[serde(borrow)] Cow<'f, str>, bool);

        let stored = Vec::<Stored<'de>>::deserialize(deserializer)?;
        let bytes = stored.iter().map(|Stored(name, value, _)| name.len() + value.len()).sum();
        let mut fields = Self::with_capacity(stored.len(), bytes);
        for Stored(name, value, searched) in stored {
            fields.push(&name, &value, searched);
        }
        Ok(fields)
    }
}
