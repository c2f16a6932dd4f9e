//! The names that mean the same in every vendor's records.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Common;

impl Common {
    /// Whether only alerts have it. In an event, such a name is a path in the original record.
    pub fn is_of_alerts(self) -> bool {
        matches!(self, Self::Severity | Self::Status | Self::Technique | Self::Tactic)
    }

    /// Whether it is worked out from the rest of the record, and so cannot be given.
    pub fn is_derived(self) -> bool {
        matches!(self, Self::Decoded | Self::Source) || self.is_of_alerts()
    }
}

/// A record's values under [`Common`] names, in the order in which they were added.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct CommonValues {
    // One buffer, as a store reads millions of events.
    text: String,
    ends: Vec<(Common, usize)>,
    /// A bit for each name that has a value. Most have none.
    names: u64,
}

impl CommonValues {
    /// With room for so many values, of so many bytes in all.
    pub fn with_capacity(values: usize, bytes: usize) -> Self {
        Self { text: String::with_capacity(bytes), ends: Vec::with_capacity(values), names: 0 }
    }

    /// Adds a value, unless it is empty or the name is [derived](Common::is_derived).
    pub fn push(&mut self, name: Common, value: &str) {
        if !value.is_empty() && !name.is_derived() {
            self.text.push_str(value);
            self.ends.push((name, self.text.len()));
            self.names |= bit(name);
        }
    }

    /// All values, unescaped. Never show them to anyone.
    pub fn raw(&self) -> impl Iterator<Item = (Common, &str)> + Clone {
        self.ends.iter().scan(0, |start, (name, end)| {
            Some((*name, self.text.get(std::mem::replace(start, *end)..*end)?))
        })
    }

    /// The values under one name, likewise.
    pub fn raw_of(&self, name: Common) -> impl Iterator<Item = &str> + Clone {
        let most = if self.names & bit(name) == 0 { 0 } else { self.ends.len() };
        self.raw().take(most).filter(move |(own, _)| *own == name).map(|(_, value)| value)
    }
}

fn bit(name: Common) -> u64 {
    const { assert!(Common::ALL.len() <= 64) };
    1 << name as u32
}

impl std::fmt::Debug for CommonValues {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_map().entries(self.raw()).finish()
    }
}

impl Serialize for CommonValues {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Vec::from_iter(self.raw()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for CommonValues {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut values = Self::default();
        for (name, value) in Vec::<(Common, String)>::deserialize(deserializer)? {
            values.push(name, &value);
        }
        Ok(values)
    }
}
