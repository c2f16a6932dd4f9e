//! `state.json`: how far a copy is, and how its last poll went.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::path::Path;

use serde::{Deserialize, Serialize};
use soc_core::record::Time;

use super::{rename, write_draft};
use crate::{Cause, Failure, Polled};

/// Raise it when an earlier release would misread a copy, and go on reading the earlier ones.
const FORMAT_VERSION: u32 = 1;
const FILE: &str = "state.json";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct State {
    version: u32,
    /// How many polls have ended, well or not.
    pub(crate) polls: u64,
    /// When the last poll ended.
    pub(crate) last_attempt: Option<Time>,
    pub(crate) last_success: Option<Time>,
    /// What the last successful poll did.
    pub(crate) polled: Polled,
    pub(crate) failure: Option<Failure>,
    pub(crate) failures_in_a_row: u32,
    /// The end of a pause that the service asked for.
    pub(crate) not_before: Option<Time>,
    pub(crate) read: Reading,
}

/// What has been read. It changes only when a poll succeeds.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Reading {
    pub(super) last_full_read: Option<Time>,
    /// How far back it reaches. `None` is all the way.
    pub(crate) from: Option<Time>,
    /// The `retention` that it was cut to, in seconds.
    pub(super) retention: Option<u64>,
    pub(super) cursors: BTreeMap<String, Time>,
    /// What a service keeps for its next poll, such as an ETag.
    pub(super) notes: BTreeMap<String, String>,
    /// The parts of records that the service refused.
    pub(crate) lacking: BTreeSet<String>,
    /// For each stream its records, or a download's bytes. Less on disk means that some are lost.
    pub(super) sizes: BTreeMap<String, u64>,
    /// How many records the download has.
    pub(super) downloaded: u64,
    /// The length of all files of records, by which a reader sees that some are lost.
    pub(crate) bytes: u64,
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

impl State {
    /// That of a copy which was never polled, if there is none.
    pub(crate) fn load(folder: &Path) -> Result<Self, Failure> {
        let text = match std::fs::read(folder.join(FILE)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            text => text?,
        };
        let name = folder.file_name().unwrap_or_default().display();
        let refused = |why: String| Failure::new(Cause::Storage, why);
        let damaged = |_| {
            refused(format!(
                "the copy's {FILE} is damaged; delete services/{name}/{FILE} in the state folder, \
                 and the next poll reads the service anew"
            ))
        };
        let Versioned { version } = serde_json::from_slice(&text).map_err(damaged)?;
        // guard: service_copy_version
        if version > FORMAT_VERSION {
            return Err(refused(format!(
                "a newer soc-mcp wrote the copy, in format {version}, and this one reads up to \
                 {FORMAT_VERSION}; upgrade, or move services/{name} out of the state folder"
            )));
        }
        serde_json::from_slice(&text).map_err(damaged)
    }

    pub(crate) fn save(&mut self, folder: &Path) -> io::Result<()> {
        self.version = FORMAT_VERSION;
        let draft = folder.join("state.new");
        write_draft(&draft, &serde_json::to_vec_pretty(self)?)?;
        rename(&draft, &folder.join(FILE))
    }
}
