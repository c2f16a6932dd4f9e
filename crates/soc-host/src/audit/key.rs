use std::fs::File;
use std::io::Read;
use std::path::Path;

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::AuditError;

/// The HMAC key. It has no `Debug`, so that it cannot reach a log.
#[derive(Clone)]
pub(super) struct Key {
    hmac: Hmac<Sha256>,
    id: String,
}

impl Key {
    pub(super) fn load(path: &Path) -> Result<Self, AuditError> {
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(4_097).read_to_end(&mut bytes))
            .map_err(|cause| AuditError::KeyUnreadable { path: path.into(), cause })?;
        let secret = bytes.trim_ascii_end();
        let hmac = Hmac::new_from_slice(secret)
            .ok()
            .filter(|_| secret.len() >= 32 && bytes.len() <= 4_096)
            .ok_or_else(|| AuditError::KeyLength(path.into()))?;
        let mut key = Self { hmac, id: String::new() };
        key.id = key.sign("key_id").chars().take(16).collect();
        Ok(key)
    }

    /// A fingerprint of the key, from which the key cannot be derived.
    pub(super) fn id(&self) -> &str {
        &self.id
    }

    pub(super) fn sign(&self, hash: &str) -> String {
        hex::encode(self.hmac.clone().chain_update(hash).finalize().into_bytes())
    }

    pub(super) fn verifies(&self, hash: &str, mac: &str) -> bool {
        hex::decode(mac)
            .is_ok_and(|mac| self.hmac.clone().chain_update(hash).verify_slice(&mac).is_ok())
    }
}
