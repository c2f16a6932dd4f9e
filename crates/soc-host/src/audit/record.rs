//! One line of the trail. This format is released: a change needs a new [`VERSION`].

use std::io::{self, Write};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use soc_core::port::AuditEvent;

use super::key::Key;

pub(super) const VERSION: u32 = 1;
/// No record is longer, so no reader needs more memory.
pub(super) const MAX_LINE_BYTES: usize = 1 << 20;
const HASH_MEMBER: &str = r#","hash":""#;

/// What the next record needs to know of the one before it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Link {
    pub(super) seq: u64,
    pub(super) hash: String,
    pub(super) key_id: Option<String>,
}

impl Link {
    /// What comes before the first record.
    pub(super) fn origin() -> Self {
        Self { seq: 0, hash: "0".repeat(64), key_id: None }
    }
}

#[derive(Serialize)]
struct Body<'a> {
    v: u32,
    seq: u64,
    #[serde(flatten)]
    event: &'a AuditEvent,
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<&'a Value>,
    key_id: Option<&'a str>,
    prev: &'a str,
}

/// The line, with its line break, that records `event` after `before`.
pub(super) fn encode(
    event: &AuditEvent,
    detail: Option<&Value>,
    before: &Link,
    key: Option<&Key>,
) -> io::Result<(Vec<u8>, Link)> {
    let (seq, key_id) = (before.seq.saturating_add(1), key.map(Key::id));
    let body = Body { v: VERSION, seq, event, detail, key_id, prev: &before.hash };
    let mut line = Vec::with_capacity(1_024);
    serde_json::to_writer(&mut line, &body)?;
    line.pop();
    let hash = hex::encode(Sha256::digest(&line));
    let mac = key.map(|key| key.sign(&hash));
    writeln!(line, "{}", suffix(&hash, mac.as_deref()))?;
    if line.len() > MAX_LINE_BYTES {
        return Err(io::Error::other("the record is longer than 1 MiB"));
    }
    Ok((line, Link { seq, hash, key_id: key_id.map(str::to_owned) }))
}

/// The part of a line that its hash does not cover.
fn suffix(hash: &str, mac: Option<&str>) -> String {
    match mac {
        Some(mac) => format!(r#"{HASH_MEMBER}{hash}","mac":"{mac}"}}"#),
        None => format!(r#"{HASH_MEMBER}{hash}"}}"#),
    }
}

/// The fields that link a line into the chain, not yet verified.
#[derive(Deserialize)]
pub(super) struct ChainFields {
    pub(super) v: u32,
    pub(super) seq: u64,
    pub(super) key_id: Option<String>,
    pub(super) prev: String,
    pub(super) hash: String,
    pub(super) mac: Option<String>,
}

impl ChainFields {
    pub(super) fn of(line: &[u8]) -> Option<Self> {
        let is_hex = |text: &str, length| {
            text.len() == length && text.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'))
        };
        serde_json::from_slice(line).ok().filter(|fields: &Self| {
            is_hex(&fields.hash, 64)
                && fields.mac.as_ref().is_none_or(|mac| is_hex(mac, 64))
                && fields.key_id.as_ref().is_none_or(|id| is_hex(id, 16))
        })
    }

    /// Whether every byte of the line is as it was when it was hashed.
    pub(super) fn hash_matches(&self, line: &[u8]) -> bool {
        let body = line.strip_suffix(suffix(&self.hash, self.mac.as_deref()).as_bytes());
        self.key_id.is_some() == self.mac.is_some()
            // guard: audit_hash
            && body.is_some_and(|body| hex::encode(Sha256::digest(body)) == self.hash)
    }

    pub(super) fn into_link(self) -> Link {
        Link { seq: self.seq, hash: self.hash, key_id: self.key_id }
    }
}
