//! What a refused call is told.

use serde_json::{Map, Value, json};

use super::Guard;
use crate::port::PortError;

/// A refused call. Nothing in it comes from the caller or from a record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    guard: Guard,
    field: Option<String>,
    accepted: Option<String>,
    note: Option<String>,
    reworded: Option<String>,
}

impl Refusal {
    /// The check that refused.
    pub fn guard(&self) -> Guard {
        self.guard
    }

    /// The declared name of the argument at fault.
    pub fn field(&self) -> Option<&str> {
        self.field.as_deref()
    }

    /// How to call correctly.
    pub fn message(&self) -> String {
        if let Some(message) = &self.reworded {
            return message.clone();
        }
        let accepted = self.accepted.as_ref().map(|accepted| format!("Accepted: {accepted}."));
        let parts = [Some(self.guard.advice()), accepted.as_deref(), self.note.as_deref()];
        Vec::from_iter(parts.into_iter().flatten()).join(" ")
    }

    /// `{"error": {"code", "guard", "field", "message"}}`.
    pub fn to_json(&self) -> Value {
        let mut error = Map::new();
        error.insert("code".into(), self.guard.code().as_str().into());
        error.insert("guard".into(), self.guard.name().into());
        error.extend(self.field().map(|field| ("field".into(), field.into())));
        error.insert("message".into(), self.message().into());
        json!({ "error": error })
    }

    /// Names the argument at fault, by the name that the tool declares.
    pub(crate) fn at(mut self, declared: &str) -> Self {
        self.field = Some(declared.to_owned());
        self
    }

    /// Adds a sentence of the server's own.
    pub(crate) fn noting(mut self, note: String) -> Self {
        self.note = Some(note);
        self
    }

    /// With a part of its message in place of the whole.
    pub(crate) fn reworded(mut self, message: String) -> Self {
        self.reworded = Some(message);
        self
    }

    /// Lists the names or values that the tool declares.
    pub(crate) fn accepting(mut self, declared: &[&str]) -> Self {
        self.accepted = Some(if declared.is_empty() { "none".into() } else { declared.join(", ") });
        self
    }
}

impl From<Guard> for Refusal {
    fn from(guard: Guard) -> Self {
        Self { guard, field: None, accepted: None, note: None, reworded: None }
    }
}

impl From<PortError> for Refusal {
    fn from(error: PortError) -> Self {
        match error {
            PortError::Unavailable => Guard::SourceFailed.into(),
            PortError::Unsupported => Guard::UnsupportedQuestion.into(),
            PortError::TooLarge => Guard::CountTooLarge.into(),
            PortError::Stopped => Guard::TimeLimit.into(),
            PortError::BadPosition => Self::from(Guard::CursorBinding).at("cursor"),
        }
    }
}

/// Refuses by `guard` unless the condition holds.
pub(crate) fn require(holds: bool, guard: Guard) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(guard.into()) }
}
