//! The syntax of a mapping's paths.

use super::{Composition, Condition};
use crate::document::{Document, Item, Name, is_array_index};
use crate::formats::{Format, Inner};

/// How many values of one conditional path are checked, since each costs a search.
const MAX_CHECKED_VALUES: usize = 256;

/// One place in a document that a field is taken from: `path`, or `path if conditions`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldPath {
    path: String,
    pub(crate) name: Name,
    conditions: Vec<Condition>,
    pub(super) inner: Option<InnerFormat>,
    /// Of a derived path in a [`Rule`](super::Rule).
    pub(super) templates: Vec<Composition>,
}

/// The format of the inner record that a path leads into.
#[derive(Clone, Copy, Debug)]
pub(super) struct InnerFormat(pub(super) &'static Format);

impl PartialEq for InnerFormat {
    fn eq(&self, other: &Self) -> bool {
        self.0.file == other.0.file
    }
}

impl Eq for InnerFormat {}

// A format holds no state that a panic could leave half changed.
impl std::panic::RefUnwindSafe for InnerFormat {}
impl std::panic::UnwindSafe for InnerFormat {}

impl FieldPath {
    /// Whether it leads into a record of another format, which has its own scale of severity.
    pub fn is_inner(&self) -> bool {
        self.inner.is_some()
    }

    /// The same path, for documents that have no value at `other`.
    pub(super) fn unless(&self, other: &Self) -> Self {
        let absent = Condition::absent(&other.path);
        Self {
            conditions: self.conditions.iter().cloned().chain([absent]).collect(),
            ..self.clone()
        }
    }

    /// The same path, for documents that meet these conditions too.
    pub(super) fn only_if(mut self, conditions: impl IntoIterator<Item = Condition>) -> Self {
        self.conditions.extend(conditions);
        self
    }

    /// The same path of `format`, in a record that stands inside another.
    pub(super) fn within(self, inner: &Inner, format: &'static Format) -> Self {
        let moved = |path: &str| match path.starts_with("derived.") {
            true => path.to_owned(),
            false => format!("{}.{path}", inner.path),
        };
        let own = self.conditions.iter().map(|it| it.at(&moved(it.path())));
        Self {
            conditions: Condition::parse_all(&inner.when).into_iter().chain(own).collect(),
            inner: Some(InnerFormat(format)),
            ..Self::literal(&moved(&self.path))
        }
    }

    /// The dotted path, without array positions.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// What must hold for the path to count. Inside an array they are about the same element.
    pub fn conditions(&self) -> &[Condition] {
        &self.conditions
    }

    pub(crate) fn parse(text: &str) -> Self {
        let (path, conditions) = text.split_once(" if ").unwrap_or((text, ""));
        Self { conditions: Condition::parse_all(conditions), ..Self::literal(path) }
    }

    pub(crate) fn literal(path: &str) -> Self {
        let (conditions, inner, templates) = Default::default();
        Self { path: path.into(), name: Name::new(path), conditions, inner, templates }
    }

    pub(crate) fn items<'d>(&self, document: &'d Document) -> impl Iterator<Item = Item<'d>> {
        let most = if self.conditions.is_empty() { usize::MAX } else { MAX_CHECKED_VALUES };
        document.named(&self.name).take(most).filter(|item| {
            let holds =
                |it: &Condition| it.holds(document, shared_element(item, it.name().as_str()));
            self.conditions.iter().all(holds)
        })
    }
}

/// The start of a name up to its last array position: `a.1.` of `a.1.b`.
pub(super) fn element(name: &str) -> &str {
    let parents = name.rmatch_indices('.').filter_map(|(dot, _)| name.get(..=dot));
    let mut elements =
        parents.filter(|parent| parent.rsplit('.').nth(1).is_some_and(is_array_index));
    elements.next().unwrap_or_default()
}

/// The start of an item's name up to the last position in an array that the other path leads into
/// as well: `a.1.` of `a.1.b` for `a.c`.
fn shared_element<'d>(item: &Item<'d>, other: &str) -> &'d str {
    let (mut name, mut normal) = (item.name, item.normal);
    while let Some((parent, step)) = name.rsplit_once('.') {
        if !is_array_index(step) {
            normal = normal.rsplit_once('.').map_or("", |(parent, _)| parent);
        } else if other.strip_prefix(normal).is_some_and(|rest| rest.starts_with('.'))
            && let Some(start) = item.name.get(..=name.len())
        {
            return start;
        }
        name = parent;
    }
    ""
}
