//! Which alerts or events are asked for, and how to group them.
//!
//! These enums are exhaustive on purpose. Match them without a wildcard, so that a store which has
//! not heard of a condition fails to compile instead of ignoring it.

use std::ops::Not;

use super::{Condition, Dimension};
use crate::record::{Searchable, Time};
use crate::text::{Untrusted, fold};

/// Which alerts or events are asked for, as a tree of conditions. The default asks for all of them.
///
/// [`Question::matches`] is the definition: an index must select exactly the same alerts.
///
/// ```
/// use soc_core::port::{Condition, Question};
/// use soc_core::record::{Alert, Status};
///
/// let on = |host: &str| Question::from(Condition::Host(host.into()));
/// let closed = Question::from(Condition::Status(Status::Closed));
/// let question = Question::Any(vec![on("dc-1"), on("dc-2")]).and(!closed);
///
/// let mut alert = Alert::new("A-1");
/// alert.host = Some("DC-2".into());
/// assert!(question.matches(&alert));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Question {
    /// Every part holds. With no parts, every alert matches.
    All(Vec<Question>),
    /// At least one part holds. With no parts, no alert matches.
    Any(Vec<Question>),
    /// The part does not hold, which includes alerts that lack its field.
    Not(Box<Question>),
    /// One condition holds.
    Condition(Condition),
}

/// How the alerts that match a [`Question`] are counted, besides their total.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Grouping {
    /// In no groups.
    None,
    /// By each dimension on its own.
    Each {
        /// The dimensions, in the order of the answer's groups.
        dimensions: Vec<Dimension>,
        /// How many of the largest groups of each are kept.
        limit: usize,
    },
}

impl Grouping {
    /// By each of these dimensions, keeping the `limit` largest groups.
    pub fn by(dimensions: &[Dimension], limit: usize) -> Self {
        Self::Each { dimensions: dimensions.to_vec(), limit }
    }
}

impl Question {
    /// The alerts without a time, which every time filter leaves out.
    ///
    /// Every call with a time filter also counts these, so a store should make that cheap.
    pub fn undated() -> Self {
        !Self::from(Condition::Time { since: Some(Time::clamped(i64::MIN)), until: None })
    }

    /// The alerts that match both.
    #[must_use]
    pub fn and(self, other: impl Into<Self>) -> Self {
        match self {
            Self::All(mut parts) => {
                parts.push(other.into());
                Self::All(parts)
            }
            one => Self::All(vec![one, other.into()]),
        }
    }

    /// Whether the alert or event is among those asked for.
    pub fn matches<'r>(&self, record: impl Into<Searchable<'r>>) -> bool {
        let record = record.into();
        self.holds_if(&|condition| condition.matches(record))
    }

    /// Whether it holds, given which of its conditions do.
    pub fn holds_if(&self, holds: &impl Fn(&Condition) -> bool) -> bool {
        match self {
            Self::All(parts) => parts.iter().all(|part| part.holds_if(holds)),
            Self::Any(parts) => parts.iter().any(|part| part.holds_if(holds)),
            Self::Not(part) => !part.holds_if(holds),
            Self::Condition(condition) => holds(condition),
        }
    }

    /// The parts that must all hold, with nested [`Question::All`]s flattened.
    pub fn conjuncts(&self) -> Vec<&Self> {
        match self {
            Self::All(parts) => parts.iter().flat_map(Self::conjuncts).collect(),
            Self::Any(_) | Self::Not(_) | Self::Condition(_) => vec![self],
        }
    }

    /// The conditions that every matching alert meets. They serve to skip work, and may be only a
    /// part of the question.
    pub fn required(&self) -> impl Iterator<Item = &Condition> {
        self.conjuncts().into_iter().filter_map(|part| match part {
            Self::Condition(condition) => Some(condition),
            Self::All(_) | Self::Any(_) | Self::Not(_) => None,
        })
    }

    /// The narrowest `since` and `until` among the [required](Self::required) conditions.
    pub fn window(&self) -> (Option<Time>, Option<Time>) {
        let (mut start, mut end) = (None, None);
        for condition in self.required() {
            if let Condition::Time { since, until } = *condition {
                start = start.max(since);
                end = end.into_iter().chain(until).min();
            }
        }
        (start, end)
    }

    /// False if the [required](Self::required) conditions rule out the source of this name.
    pub fn allows_source(&self, name: &Untrusted) -> bool {
        self.required().all(|condition| match condition {
            Condition::Source(wanted) => fold(name.raw()) == wanted.raw(),
            _ => true,
        })
    }

    /// The same question with `new` in place of the required condition `old`.
    pub(crate) fn replacing(&self, old: &Condition, new: impl Into<Self>) -> Self {
        let is_old = |part: &&Self| matches!(part, Self::Condition(own) if own == old);
        let kept = self.conjuncts().into_iter().filter(|part| !is_old(part));
        Self::All(kept.cloned().collect()).and(new)
    }
}

impl Default for Question {
    fn default() -> Self {
        Self::All(Vec::new())
    }
}

impl From<Condition> for Question {
    fn from(condition: Condition) -> Self {
        Self::Condition(condition)
    }
}

impl Not for Question {
    type Output = Self;

    fn not(self) -> Self {
        Self::Not(Box::new(self))
    }
}
