//! Keys over what an entry says.

use std::ops::Range;

use soc_core::record::Key;

use super::Document;

impl Document {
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
        let part = |range| self.text.as_bytes().get::<Range<usize>>(range).unwrap_or_default();
        for span in order.into_iter().filter_map(|place| self.spans.get(place as u32 as usize)) {
            let value = part(span.normal_end..span.end).trim_ascii();
            if !value.is_empty() {
                content.extend_from_slice(part(span.name_end..span.normal_end));
                content.push(0xff);
                content.extend_from_slice(value);
                content.push(0xff);
            }
        }
        Key::of([format.as_bytes(), &content].into_iter().chain(context))
    }
}
