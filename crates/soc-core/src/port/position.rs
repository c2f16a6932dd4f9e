use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use super::PortError;
use crate::record::{Alert, Key, Searchable, Time};

/// An alert's place in the order of a local store: newest first, then by falling key, and alerts
/// without a time last. An alert keeps its place however many others arrive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// The alert's time.
    pub time: Option<Time>,
    /// The alert's key.
    pub key: Key,
}

impl Position {
    /// The position of this alert.
    pub fn of(alert: &Alert) -> Self {
        Searchable::from(alert).into()
    }
}

impl From<Searchable<'_>> for Position {
    fn from(record: Searchable<'_>) -> Self {
        Self { time: record.timestamp(), key: record.identity().key() }
    }
}

impl Ord for Position {
    fn cmp(&self, other: &Self) -> Ordering {
        (other.time, other.key).cmp(&(self.time, self.key))
    }
}

impl PartialOrd for Position {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(time) = self.time {
            write!(f, "{}", time.as_micros())?;
        }
        write!(f, "/{:x}", self.key.0)
    }
}

impl FromStr for Position {
    type Err = PortError;

    fn from_str(text: &str) -> Result<Self, PortError> {
        let parse = || {
            let (micros, key) = text.split_once('/')?;
            let time = match micros {
                "" => None,
                _ => Some(Time::from_micros(micros.parse().ok()?)?),
            };
            Some(Self { time, key: Key(u64::from_str_radix(key, 16).ok()?) })
        };
        parse().ok_or(PortError::BadPosition)
    }
}
