//! Tells a saved page of an API's reply from the whole of it.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::markers::Markers;
use super::skip::{Bound, Skipper};
use super::{Nesting, Value, Wrapping};
use crate::container::{Entry, Flow, Walk};

/// The wrapper that is being read, or at the outermost level, the file.
#[derive(Default)]
pub(in crate::container) struct Page {
    pub(super) markers: Markers,
    /// How many arrays it has, empty ones too.
    pub(super) lists: u64,
    pub(super) elements: u64,
    /// A hash of its first element.
    first: Option<u64>,
    /// It is around one object, and is a page only if that holds a list.
    is_single: bool,
    /// The pages among its elements.
    inner: Sequence,
}

/// Pages that follow one another, since the last that left nothing out.
#[derive(Default)]
struct Sequence {
    line: u64,
    pages: u64,
    elements: u64,
    total: u64,
    total_pages: u64,
    is_lower_bound: bool,
    has_next: bool,
    /// The hash of the last page's first element.
    first: Option<u64>,
}

impl Page {
    /// Counts the element that `text` starts with.
    pub(super) fn count(&mut self, text: &[u8]) {
        if self.elements == 0 {
            let end = Skipper::new(Bound::NextElement).feed(text).unwrap_or(text.len());
            let mut hasher = DefaultHasher::new();
            text.get(..end).hash(&mut hasher);
            self.first = Some(hasher.finish());
        }
        self.elements += 1;
    }
}

impl Sequence {
    fn add(&mut self, page: &Page, line: u64) {
        let markers = &page.markers;
        // A page that was saved twice does not make up for a missing one.
        // guard: page_saved_twice
        if page.first.is_none() || page.first != self.first {
            self.pages += 1;
            self.elements += page.elements;
        }
        (self.line, self.first, self.is_lower_bound) = (line, page.first, markers.is_lower_bound);
        self.total = self.total.max(markers.total.unwrap_or(markers.count));
        self.total_pages = self.total_pages.max(markers.pages);
        let is_all = markers.total == Some(self.elements);
        self.has_next = markers.more.unwrap_or(markers.has_cursor && !is_all)
            || markers.is_lower_bound && page.elements > 0;
        if self.gap().is_none() {
            *self = Self::default();
        }
    }

    fn gap(&self) -> Option<String> {
        let (held, total) = (grouped(self.elements), grouped(self.total));
        if self.elements < self.total || self.is_lower_bound && self.has_next {
            let bound = if self.is_lower_bound { " or more" } else { "" };
            Some(format!("holds {held} of {total}{bound} results"))
        } else if self.pages < self.total_pages && self.elements > 0 {
            Some(format!("holds {} of {} pages", grouped(self.pages), grouped(self.total_pages)))
        } else {
            self.has_next.then(|| format!("says that more results follow the {held} that it holds"))
        }
    }
}

/// `4,312`
fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

impl Walk<'_, '_> {
    /// Reads a wrapper's records, and reports what it says that it lacks.
    pub(super) fn wrapper(&mut self, how: &Wrapping, nesting: &Nesting) -> Flow<Value> {
        let is_single = matches!(how, Wrapping::Single(_) | Wrapping::Keyed(_));
        if self.page.is_single {
            // `{"total": 9, "data": {"items": []}}` is one page.
            self.page.is_single = is_single;
            return self.members(how, None, nesting);
        }
        let line = self.input.line;
        let outer = std::mem::replace(&mut self.page, Page { is_single, ..Page::default() });
        let value = self.members(how, None, nesting)?;
        self.report_missing_pages()?;
        let page = std::mem::replace(&mut self.page, outer);
        if page.is_single || value != Value::Read {
            return Ok(value);
        }
        // guard: page_fault
        if let Some(fault) = page.markers.fault {
            let message = format!(
                "the saved reply {fault}, so records may be missing; run the query again and \
                 save the new reply in its place"
            );
            self.take(&Entry::Incomplete(message), line)?;
        }
        if page.markers.fault.is_none() || page.elements > 0 {
            self.page.inner.add(&page, line);
        }
        // An appended page may close the gap, and a checkpoint would keep its problem.
        // guard: page_no_checkpoint
        self.resumable &= self.page.inner.pages == 0;
        Ok(value)
    }

    /// Reports what the last of the pages that were read leaves out.
    pub(super) fn report_missing_pages(&mut self) -> Flow {
        let pages = std::mem::take(&mut self.page.inner);
        // guard: page_gap
        let Some(gap) = (pages.pages > 0).then(|| pages.gap()).flatten() else { return Ok(()) };
        let message = format!(
            "the saved reply {gap}; save all its pages into this file, one after another, or \
             export without paging"
        );
        self.take(&Entry::Incomplete(message), pages.line)
    }
}
