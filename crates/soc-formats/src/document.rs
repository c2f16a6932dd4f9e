//! One entry of any container, flattened to named values.

use std::ops::Range;

use soc_core::record::Key;

use crate::kind::Kind;

/// Long names over many values can make a small record flatten to terabytes.
const MAX_FLAT_BYTES: usize = 64 << 20;

/// What stands under a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    Text,
    /// A null, an empty cell, or a column of a header.
    Null,
    Object,
    /// An array that is empty or holds objects.
    List,
}

/// A path in the form in which it is compared: see [`push_normal`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Name {
    normal: String,
    hash: u32,
}

impl Name {
    pub(crate) fn new(path: &str) -> Self {
        let mut normal = String::new();
        push_normal(&mut normal, path);
        Self { hash: short_hash(&normal), normal }
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.normal
    }
}

/// A bit for the hash of each of some names. Most lookups are for a name that is absent.
#[derive(Clone, Copy, Debug)]
struct NameSet([u64; 64]);

impl Default for NameSet {
    fn default() -> Self {
        Self([0; 64])
    }
}

impl NameSet {
    fn insert(&mut self, hash: u32) {
        if let Some(word) = self.0.get_mut(hash as usize / 64 % 64) {
            *word |= 1 << (hash % 64);
        }
    }

    fn contains(&self, hash: u32) -> bool {
        self.0.get(hash as usize / 64 % 64).is_some_and(|word| word & (1 << (hash % 64)) != 0)
    }
}

/// Adds `name` to a path without its letter case, spaces, hyphens, inner underscores and array
/// positions, so that `Src IP`, `srcIp` and `src_ip` are one name, and `a.0.b` is `a.b`. A name
/// that is all numbers is an id rather than a position, and becomes `0`.
pub(crate) fn push_normal(path: &mut String, name: &str) {
    // A fast path: nearly every name in a log is lower-case ASCII.
    let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte == b'_';
    if name.starts_with(|c: char| c.is_ascii_lowercase()) && name.bytes().all(is_plain) {
        if !path.is_empty() {
            path.push('.');
        }
        for byte in name.bytes().filter(|byte| *byte != b'_') {
            path.push(byte.into());
        }
        return;
    }
    let is_id = !name.is_empty() && name.split('.').all(is_array_index);
    for part in name.split('.').filter(|part| !is_array_index(part)).chain(is_id.then_some("0")) {
        if !path.is_empty() {
            path.push('.');
        }
        let start = path.len();
        for c in part.chars() {
            match c {
                'a'..='z' | '0'..='9' => path.push(c),
                '_' if path.len() == start => path.push(c),
                '_' | '-' | '\u{feff}' => {}
                _ if c.is_whitespace() => {}
                _ => path.extend(c.to_lowercase()),
            }
        }
    }
}

pub(crate) fn is_array_index(part: &str) -> bool {
    part.bytes().all(|byte| byte.is_ascii_digit())
}

/// `a.b` of `a.0.b`.
pub(crate) fn without_positions(name: &str) -> String {
    name.split('.')
        .filter(|part| part.is_empty() || !is_array_index(part))
        .collect::<Vec<_>>()
        .join(".")
}

/// It must never change, as the keys of events take their values in its order.
fn short_hash(normal: &str) -> u32 {
    let mix =
        |hash: u64, word: u64| (hash.rotate_left(29) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let (words, rest) = normal.as_bytes().as_chunks::<8>();
    let last = match normal.as_bytes().last_chunk() {
        Some(word) => u64::from_le_bytes(*word),
        None => rest.iter().fold(0, |word, byte| word << 8 | u64::from(*byte)),
    };
    let words = words.iter().map(|word| u64::from_le_bytes(*word));
    (mix(words.fold(normal.len() as u64, mix), last) >> 32) as u32
}

#[derive(Clone, Copy)]
struct Span {
    start: usize,
    name_end: usize,
    normal_end: usize,
    end: usize,
    hash: u32,
    shape: Shape,
}

/// One named value.
#[derive(Clone, Copy)]
pub(crate) struct Item<'d> {
    pub(crate) index: usize,
    pub(crate) name: &'d str,
    pub(crate) normal: &'d str,
    pub(crate) value: &'d str,
    pub(crate) shape: Shape,
}

/// The items of one entry. One document is reused for all entries of a file.
#[derive(Default)]
pub(crate) struct Document {
    text: String,
    spans: Vec<Span>,
    names: NameSet,
    /// The values that count towards the key in place of those of the items at these indexes.
    key_values: Vec<(usize, String)>,
    /// Where the items start that were worked out from the entry, rather than written in it.
    derived_from: Option<usize>,
    /// The derived items that count among the record's fields all the same.
    pub(crate) shown: Range<usize>,
    /// The format, where the container implies it.
    pub(crate) format: Option<&'static str>,
    /// The index of the mapping whose `line` took it apart.
    pub(crate) mapping: Option<usize>,
    /// The kind that the name of the list around it suggests.
    pub(crate) listed_as: Option<Kind>,
    /// Whether it is a table's row, whose cells have to hold lists as text.
    pub(crate) is_row: bool,
    /// Whether the values that hold further values have been unpacked.
    pub(crate) unpacked: bool,
}

impl Document {
    pub(crate) fn clear(&mut self) {
        let Self { mut text, mut spans, .. } = std::mem::take(self);
        text.clear();
        spans.clear();
        *self = Self { text, spans, ..Self::default() };
    }

    /// Adds a text, or a null if it is empty.
    pub(crate) fn push(&mut self, name: &str, value: &str) {
        let shape = if value.is_empty() { Shape::Null } else { Shape::Text };
        self.push_item(name, Name::new(name).as_str(), value, shape);
    }

    /// Adds a text that an earlier release read as `value_for_key`. Ids are built on that.
    pub(crate) fn push_corrected(&mut self, name: &str, value: &str, value_for_key: &str) {
        if value != value_for_key {
            self.key_values.push((self.spans.len(), value_for_key.to_owned()));
        }
        self.push(name, value);
    }

    /// Adds an item, unless the document [is full](Self::is_full).
    pub(crate) fn push_item(&mut self, name: &str, normal: &str, value: &str, shape: Shape) {
        if self.is_full() {
            return;
        }
        let (start, hash) = (self.text.len(), short_hash(normal));
        let (name_end, normal_end) = (start + name.len(), start + name.len() + normal.len());
        self.text.push_str(name);
        self.text.push_str(normal);
        self.text.push_str(value);
        self.spans.push(Span { start, name_end, normal_end, end: self.text.len(), hash, shape });
        self.names.insert(hash);
    }

    pub(crate) fn is_full(&self) -> bool {
        // guard: format_flattened_size
        self.text.len() + self.spans.len() * size_of::<Span>() > MAX_FLAT_BYTES
    }

    pub(crate) fn len(&self) -> usize {
        self.spans.len()
    }

    pub(crate) fn reshape(&mut self, index: usize, shape: Shape) {
        if let Some(span) = self.spans.get_mut(index) {
            span.shape = shape;
        }
    }

    /// From here on, items are no part of the original.
    pub(crate) fn start_derived(&mut self) {
        self.derived_from.get_or_insert(self.spans.len());
    }

    pub(crate) fn is_derived(&self, item: &Item<'_>) -> bool {
        self.derived_from.is_some_and(|first| item.index >= first)
    }

    pub(crate) fn item(&self, index: usize) -> Option<Item<'_>> {
        let span = self.spans.get(index)?;
        Some(Item {
            index,
            name: self.text.get(span.start..span.name_end)?,
            normal: self.text.get(span.name_end..span.normal_end)?,
            value: self.text.get(span.normal_end..span.end)?,
            shape: span.shape,
        })
    }

    pub(crate) fn items(&self) -> impl Iterator<Item = Item<'_>> {
        (0..self.len()).filter_map(|index| self.item(index))
    }

    pub(crate) fn named<'d>(&'d self, name: &Name) -> impl Iterator<Item = Item<'d>> {
        let spans = if self.may_be_named(name) { self.spans.as_slice() } else { &[] };
        let same_hash = spans.iter().enumerate().filter(|(_, span)| span.hash == name.hash);
        same_hash
            .filter_map(|(index, _)| self.item(index))
            .filter(|item| item.normal == name.normal)
    }

    /// Whether it has only names, as a table's header does.
    pub(crate) fn is_header(&self) -> bool {
        !self.is_row && self.spans.iter().all(|span| span.shape == Shape::Null)
    }

    /// False if it lacks the name.
    #[inline]
    pub(crate) fn may_be_named(&self, name: &Name) -> bool {
        self.names.contains(name.hash)
    }

    pub(crate) fn has(&self, name: &Name) -> bool {
        self.named(name).next().is_some()
    }

    /// The first value under `name` that is not blank, trimmed.
    pub(crate) fn first(&self, name: &Name) -> Option<&str> {
        self.named(name).map(|item| item.value.trim()).find(|value| !value.is_empty())
    }

    /// A key over the original values, whatever their order, layout and empty neighbours.
    /// The items at `left_out` do not count.
    pub(crate) fn content_key(&self, format: &str, left_out: &[usize]) -> Key {
        let mut values = Vec::with_capacity(self.len());
        let original = self.items().take_while(|item| !self.is_derived(item));
        let original = original.filter(|item| !left_out.contains(&item.index));
        values.extend(original.map(|item| {
            let at = self.key_values.binary_search_by_key(&item.index, |(index, _)| *index);
            let for_key = at.ok().and_then(|at| self.key_values.get(at));
            (item.normal, for_key.map_or(item.value, |(_, value)| value).trim())
        }));
        values.retain(|(_, value)| !value.is_empty());
        values.sort_by_key(|(name, _)| (name.len(), *name));
        let mut content = Vec::with_capacity(self.text.len());
        for part in values.iter().flat_map(|(name, value)| [name, value]) {
            content.extend_from_slice(part.as_bytes());
            // No UTF-8 text holds this byte.
            content.push(0xff);
        }
        Key::of([format.as_bytes(), &content])
    }

    /// Likewise, and over `context`. It is quicker to work out, as it sorts numbers, not names.
    pub(crate) fn event_key(&self, format: &str, context: [&[u8]; 2], left_out: &[usize]) -> Key {
        let original = self.spans.iter().take(self.derived_from.unwrap_or(usize::MAX)).enumerate();
        let mut order = Vec::with_capacity(self.len());
        order.extend(
            original
                .filter(|(index, _)| !left_out.contains(index))
                .map(|(index, span)| u64::from(span.hash) << 32 | index as u64),
        );
        order.sort_unstable();
        let mut content = Vec::with_capacity(self.text.len());
        for item in order.into_iter().filter_map(|place| self.item(place as u32 as usize)) {
            let value = item.value.trim_ascii();
            for part in [item.normal, value].into_iter().filter(|_| !value.is_empty()) {
                content.extend_from_slice(part.as_bytes());
                content.push(0xff);
            }
        }
        Key::of([format.as_bytes(), &content].into_iter().chain(context))
    }
}
