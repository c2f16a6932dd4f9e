//! The two small syntaxes of a mapping: paths and conditions.

use std::sync::Arc;

use super::Composition;
use super::scale::code;
use crate::document::{Document, Item, Name, Shape, is_array_index};
use crate::formats::{Format, Inner};

/// How many values of one conditional path are checked, since each costs a search.
const MAX_CHECKED_VALUES: usize = 256;

/// What a condition asks of the values at its path. Texts are compared in any letter case.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Test {
    /// `path`: it is there and no object, if only as a null or an empty column.
    Present,
    /// `path.*`: there is a value somewhere under it.
    Filled,
    /// `!path`: it has no value.
    Absent,
    /// `path=a,b`: a value is one of these.
    OneOf(Vec<String>),
    /// `path?=a,b`: a value is one of these, or it has none.
    OneOfOrAbsent(Vec<String>),
    /// `path!=a,b`: no value is one of these.
    NoneOf(Vec<String>),
    /// `path~text`: a value holds this text, in this letter case.
    Holds(String),
    /// `path!~text`: no value holds this text.
    Lacks(String),
}

/// A test on a document.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    path: String,
    name: Name,
    /// Shared, as the paths of a format's aliases repeat long lists of values.
    test: Arc<Test>,
}

impl Condition {
    /// The dotted path that it is about.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// What it asks.
    pub fn test(&self) -> &Test {
        &self.test
    }

    /// The same test at another path.
    pub(super) fn at(&self, path: &str) -> Self {
        Self { path: path.into(), name: Name::new(path), test: self.test.clone() }
    }

    /// Reads conditions that are joined by ` & `.
    pub(crate) fn parse_all(text: &str) -> Vec<Self> {
        text.split(" & ").filter(|one| !one.is_empty()).map(Self::parse).collect()
    }

    fn parse(text: &str) -> Self {
        let list = |values: &str| values.split(',').map(str::to_owned).collect();
        let (path, test) = if let Some((path, values)) = text.split_once("?=") {
            (path, Test::OneOfOrAbsent(list(values)))
        } else if let Some((path, values)) = text.split_once("!=") {
            (path, Test::NoneOf(list(values)))
        } else if let Some((path, values)) = text.split_once('=') {
            (path, Test::OneOf(list(values)))
        } else if let Some((path, part)) = text.split_once("!~") {
            (path, Test::Lacks(part.into()))
        } else if let Some((path, part)) = text.split_once('~') {
            (path, Test::Holds(part.into()))
        } else if let Some(path) = text.strip_suffix(".*") {
            (path, Test::Filled)
        } else if let Some(path) = text.strip_prefix('!') {
            (path, Test::Absent)
        } else {
            (text, Test::Present)
        };
        Self { path: path.into(), name: Name::new(path), test: test.into() }
    }

    /// The name without which it cannot hold.
    pub(crate) fn needed_name(&self) -> Option<&Name> {
        matches!(*self.test, Test::Present | Test::OneOf(_) | Test::Holds(_)).then_some(&self.name)
    }

    pub(crate) fn asks_for_something(&self) -> bool {
        !self.name.as_str().is_empty()
            && (self.needed_name().is_some() || *self.test == Test::Filled)
    }

    /// Whether it holds among the items whose names start with `scope`.
    #[inline]
    pub(crate) fn holds(&self, document: &Document, scope: &str) -> bool {
        if document.may_be_named(&self.name) || matches!(*self.test, Test::Filled) {
            return self.holds_of_values(document, scope);
        }
        self.needed_name().is_none()
    }

    fn holds_of_values(&self, document: &Document, scope: &str) -> bool {
        // With AVX-512, comparing with an empty string is slow: it points at no mapped memory.
        let is_in_scope = |item: &Item<'_>| scope.is_empty() || item.name.starts_with(scope);
        let items = || document.named(&self.name).filter(is_in_scope);
        match self.test() {
            Test::Present => items().any(|item| item.shape != Shape::Object),
            Test::Filled => document.is_filled_under(&self.name),
            Test::Absent if items().next().is_some() && document.is_header() => false,
            _ => self.passes(|| items().map(|it| it.value.trim()).filter(|it| !it.is_empty())),
        }
    }

    pub(super) fn name(&self) -> &Name {
        &self.name
    }

    /// Whether it holds if these are the values at its path, none of them blank.
    pub(super) fn holds_of(&self, values: &[&str]) -> bool {
        self.passes(|| values.iter().copied())
    }

    fn passes<'v, I: Iterator<Item = &'v str>>(&self, values: impl Fn() -> I) -> bool {
        let any_of = |wanted: &[String]| {
            values()
                .map(code)
                .any(|value| wanted.iter().any(|one| one.eq_ignore_ascii_case(&value)))
        };
        match self.test() {
            Test::Present | Test::Filled => values().next().is_some(),
            Test::Absent => values().next().is_none(),
            Test::OneOf(wanted) => any_of(wanted),
            Test::OneOfOrAbsent(wanted) => any_of(wanted) || values().next().is_none(),
            Test::NoneOf(unwanted) => !any_of(unwanted),
            Test::Holds(part) => values().any(|value| value.contains(part)),
            Test::Lacks(part) => !values().any(|value| value.contains(part)),
        }
    }
}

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
        let absent = Condition {
            path: other.path.clone(),
            name: other.name.clone(),
            test: Test::Absent.into(),
        };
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
        let own = self.conditions.into_iter().map(|Condition { path, test, .. }| {
            let path = moved(&path);
            Condition { name: Name::new(&path), path, test }
        });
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
            let holds = |it: &Condition| it.holds(document, shared_element(item, it.name.as_str()));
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
