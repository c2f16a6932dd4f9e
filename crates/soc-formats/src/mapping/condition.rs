//! The syntax of a mapping's conditions.

use std::sync::Arc;

use super::scale::code;
use crate::document::{Document, Item, Name, Shape};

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

    /// That there is no value at this path.
    pub(super) fn absent(path: &str) -> Self {
        Self { path: path.into(), name: Name::new(path), test: Test::Absent.into() }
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
