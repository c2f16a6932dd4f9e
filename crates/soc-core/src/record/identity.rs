use std::fmt::Write;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::RecordKind;
use crate::text::Untrusted;

const KEY_PREFIX: &str = "key64:";

/// A fingerprint of the values that identify a record. Two records with one key are copies or versions
/// of one record, and a store serves only one of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key(pub u64);

impl Key {
    /// The key of a sequence of parts. It is the same in every release, as ids are built on it.
    pub fn of<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> Self {
        let mut hasher = Sha256::new();
        for part in parts {
            hasher.update((part.as_ref().len() as u64).to_le_bytes());
            hasher.update(part);
        }
        Self(hasher.finalize().iter().take(8).fold(0, |key, byte| key << 8 | u64::from(*byte)))
    }

    /// The id that fits only the record with this key.
    pub fn to_id(self) -> String {
        format!("{KEY_PREFIX}{:016x}", self.0)
    }

    /// The key that an id from [`Key::to_id`] stands for.
    pub fn from_id(id: &str) -> Option<Self> {
        let (prefix, hex) = id.split_at_checked(KEY_PREFIX.len())?;
        let well_formed = prefix.eq_ignore_ascii_case(KEY_PREFIX)
            && hex.len() == 16
            && hex.bytes().all(|byte| byte.is_ascii_hexdigit());
        u64::from_str_radix(hex, 16).ok().filter(|_| well_formed).map(Self)
    }
}

/// The names of an alert or incident: the id that answers show, the id that its source gave it,
/// and its [`Key`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    key: Key,
    id: Untrusted,
    original: Option<Untrusted>,
    /// Whether `id` holds words that the record's author chose.
    authored: bool,
    /// What a remote store fetches it by. Such a record is never stored here.
    #[serde(skip)]
    locator: Option<Untrusted>,
}

impl Identity {
    /// A native record keeps its own id if the tools for its `kind` accept that.
    pub fn native(kind: RecordKind, own: Option<&str>, key: Key) -> Self {
        let well_formed = match kind {
            RecordKind::Incidents => is_incident_id,
            RecordKind::Alerts | RecordKind::Intel | RecordKind::Assets | RecordKind::Events => {
                is_alert_id
            }
        };
        match own.filter(|own| well_formed(own)) {
            Some(own) => Self {
                key,
                id: own.into(),
                original: None,
                authored: !is_number(own),
                locator: None,
            },
            None => Self::hashed("native", own, key),
        }
    }

    /// `format:number`, as in `thehive:4`, for records that people know by their number.
    pub fn numbered(format: &str, number: &str, key: Key) -> Self {
        let id = format!("{format}:{number}");
        if !is_incident_id(&id) {
            return Self {
                key,
                id: key.to_id().into(),
                original: Some(number.into()),
                authored: false,
                locator: None,
            };
        }
        Self {
            key,
            id: id.into(),
            original: Some(number.into()),
            authored: !is_number(number),
            locator: None,
        }
    }

    /// `format:key`, for records whose own id is missing or need not be unique.
    pub fn hashed(format: &str, original: Option<&str>, key: Key) -> Self {
        let mut id = String::with_capacity(format.len() + 17);
        let _ = write!(id, "{format}:{:016x}", key.0);
        let id = if is_incident_id(&id) { id } else { key.to_id() };
        Self {
            key,
            id: id.into(),
            original: original.map(Untrusted::from),
            authored: false,
            locator: None,
        }
    }

    /// The same record in a remote store, which can fetch it by `locator`: at most 255 characters
    /// of `[A-Za-z0-9._:-]`, with whatever the record's author chose encoded. That becomes its id,
    /// unless it is a native record that keeps its own.
    pub fn located(locator: &str, as_read: &Self) -> Option<Self> {
        is_alert_id(locator).then(|| Self {
            key: Key::of([locator]),
            id: if as_read.is_derived() { locator.into() } else { as_read.id.clone() },
            locator: Some(locator.into()),
            ..as_read.clone()
        })
    }

    /// The record's fingerprint.
    pub fn key(&self) -> Key {
        self.key
    }

    /// The id that answers show.
    pub fn id(&self) -> &Untrusted {
        &self.id
    }

    /// The id that the source gave it, where that is not [`Identity::id`].
    pub fn original(&self) -> Option<&Untrusted> {
        self.original.as_ref()
    }

    /// Whether the server made up [`Identity::id`], which then matches a `query` only whole.
    pub fn is_derived(&self) -> bool {
        let digits = self.id.raw().rsplit_once(':').filter(|(_, digits)| digits.len() == 16);
        self.original.is_some()
            || self.locator.as_ref() == Some(&self.id)
            || digits.is_some_and(|(_, digits)| u64::from_str_radix(digits, 16) == Ok(self.key.0))
    }

    /// Whether `asked` is its id, its original id or the id of its key, in any ASCII letter case.
    pub fn answers_to(&self, asked: &Untrusted) -> bool {
        let same = |own: &Untrusted| own.raw().eq_ignore_ascii_case(asked.raw());
        same(&self.id)
            || self.original.as_ref().is_some_and(same)
            || self.locator.as_ref().is_some_and(same)
            || Key::from_id(asked.raw()) == Some(self.key)
    }

    /// The ids that it [answers to](Self::answers_to), in lower case.
    pub(crate) fn all_ids(&self) -> impl Iterator<Item = String> {
        let own = [Some(&self.id), self.original.as_ref(), self.locator.as_ref()];
        let own = own.into_iter().flatten().map(|id| id.raw().to_ascii_lowercase());
        own.chain([self.key.to_id()])
    }

    /// An id that fits this record alone.
    pub fn sole_id(&self) -> String {
        self.locator.as_ref().map_or_else(|| self.key.to_id(), |locator| locator.raw().to_owned())
    }

    /// An id that holds no text chosen by the record's author.
    pub(crate) fn neutral_id(&self) -> String {
        if self.authored { self.sole_id() } else { self.id.raw().to_owned() }
    }
}

fn is_number(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_alert_id(text: &str) -> bool {
    text.len() <= 255
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | b':' | b'-'))
}

pub(crate) fn is_incident_id(text: &str) -> bool {
    text.len() <= 64 && is_alert_id(text) && text.bytes().any(|byte| byte.is_ascii_digit())
}
