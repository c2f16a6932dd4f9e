//! The audit trail: hash-chained JSON Lines in `audit/` under the state folder.
//!
//! [`AuditTrail`] writes it, from any number of threads and processes. [`AuditReader`] reads and
//! verifies it, and changes nothing. [`AuditIndex`] keeps a long one quick to search.
//! The format is described in `docs/audit.md`.

mod access;
mod block;
mod filter;
mod folder;
mod index;
mod key;
mod lines;
mod losses;
mod outage;
mod reader;
mod recheck;
mod record;
mod report;
mod settings;
mod trail;
mod verify;
mod view;
mod writer;

use std::io;
use std::path::PathBuf;

pub use access::Access;
pub use filter::AuditFilter;
pub use index::AuditIndex;
pub use outage::AuditHealth;
pub use reader::{AuditReader, Newest};
pub use report::{Checkpoint, Fault, FaultKind, Place, Verification};
pub use settings::AuditSettings;
pub use trail::AuditTrail;
pub use view::AuditView;

/// Why the trail cannot be opened or read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AuditError {
    /// `key_file` cannot be read.
    #[error(
        "cannot read the audit `key_file` {path:?}: {cause}; check its path and who may read it"
    )]
    KeyUnreadable {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// `key_file` holds too little or too much to be a key.
    #[error(
        "the audit `key_file` {0:?} must hold 32 to 4,096 bytes; make one with `openssl rand -hex 32`"
    )]
    KeyLength(PathBuf),
    /// `group` names no group.
    #[error(
        "the audit `group` {0:?} is not known to this system; check its name, or give its number"
    )]
    UnknownGroup(String),
    /// The trail is `required`, and cannot be written.
    #[error("the audit trail is `required`, but {path:?} cannot be written: {cause}")]
    Unwritable {
        /// The trail's folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The trail cannot be read.
    #[error("cannot read the audit trail in {path:?}: {cause}")]
    Unreadable {
        /// The trail's folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The text is not a checkpoint.
    #[error("this is not a checkpoint; give the line that `soc-mcp audit checkpoint` printed")]
    NotACheckpoint,
}
