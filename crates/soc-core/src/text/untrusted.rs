use std::fmt;

use serde::{Deserialize, Serialize};

use super::{CUT_END, Layout, escape, fold};

/// Text that a record's author chose.
///
/// It has no `Display` and no JSON schema, so it can be neither printed nor put in a tool's answer
/// without going through the escaper. It serializes as it is, for stores.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Untrusted(Box<str>);

impl Untrusted {
    /// The text as its author wrote it, for storing and matching. Never show this to anyone.
    pub fn raw(&self) -> &str {
        &self.0
    }

    /// The text on one line, safe for a terminal: nothing hidden, no markup, URLs defanged.
    pub fn escaped(&self) -> String {
        self.shortened(usize::MAX)
    }

    /// [`Untrusted::escaped`], cut after about `bytes` with a mark that says so.
    pub fn shortened(&self, bytes: usize) -> String {
        let escaped = escape(&self.0, Layout::OneLine, bytes);
        escaped.text + if escaped.consumed < self.0.len() { CUT_END } else { "" }
    }

    /// The form in which two spellings that differ only in letter case are equal.
    pub fn folded(&self) -> Self {
        fold(&self.0).as_ref().into()
    }

    /// Whether answers would flag it as `possible_injection`.
    pub fn is_possible_injection(&self) -> bool {
        super::reads_like_instructions(&self.0)
    }

    /// The same for a reason or a note, which may call an alert harmless without being flagged.
    pub fn is_possible_injection_as_reason(&self) -> bool {
        super::injection::holds_phrase(&self.0)
    }

    /// Whether there is no text.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl From<&str> for Untrusted {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl From<String> for Untrusted {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

impl fmt::Debug for Untrusted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Untrusted({:?})", self.escaped())
    }
}
