//! How the reader puts a text together from others, for a store that must find it by those.

use super::{Condition, FieldPath};

/// A text, as the written values and the fixed texts that it is made of.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Composition {
    /// In their order.
    pub parts: Vec<Part>,
    /// What must hold for the text to be made.
    pub conditions: Vec<Condition>,
    /// Whether its paths and conditions are about one object, of which a record may have several.
    pub is_in_object: bool,
    /// If not, more than the conditions decides whether it is made.
    pub is_certain: bool,
}

/// A fixed text, and the value that follows it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Part {
    /// The fixed text.
    pub before: String,
    /// The value stands at one of these. Without any, there is only the fixed text.
    pub paths: Vec<String>,
    /// Whether only a part of the value is taken.
    pub is_cut: bool,
}

impl Composition {
    /// Whether it is more than one value.
    pub fn is_joined(&self) -> bool {
        self.parts.len() > 1 || self.parts.iter().any(|part| !part.before.is_empty())
    }
}

impl FieldPath {
    /// The ways in which its text is made. For a written path, that is the value there.
    pub fn compositions(&self) -> Vec<Composition> {
        if !self.templates.is_empty() {
            return self.templates.clone();
        }
        let part = Part { before: String::new(), paths: vec![self.path().into()], is_cut: false };
        vec![Composition { parts: vec![part], is_certain: true, ..Composition::default() }]
    }
}
