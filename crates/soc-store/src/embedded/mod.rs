//! The embedded index.
//!
//! An index is a folder of immutable [segments](segment) and one [manifest], which names them and
//! says how far each file has been read. Replacing the manifest is the only commit, so a crash or a
//! full disk leaves the last one in force. The process that holds the folder's lock runs the
//! [writer]; every process answers from a [snapshot] of the manifest, and [compares](view) it with
//! the files to say how complete that is.

mod background;
mod backlog;
mod bitset;
mod folder;
mod manifest;
mod query;
mod segment;
mod shared;
mod snapshot;
mod store;
mod version;
mod view;
mod wait;
mod writer;

use std::io::{self, BufRead};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use soc_core::record::Time;

pub use self::store::EmbeddedStore;
pub use self::wait::{IndexError, Progress};

/// Randomly seeded like the standard map, and several times faster on short keys.
type FastMap<K, V> = std::collections::HashMap<K, V, foldhash::fast::RandomState>;

/// The error for an index that cannot be used and must be built anew.
fn damaged(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause)
}

fn is_damage(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::InvalidData
}

fn checksum(content: impl BufRead) -> io::Result<u32> {
    checksum_after(0, content)
}

/// The checksum of bytes that have the checksum `before`, and then this content.
fn checksum_after(before: u32, mut content: impl BufRead) -> io::Result<u32> {
    let mut crc = crc32fast::Hasher::new_with_initial(before);
    loop {
        let bytes = content.fill_buf()?;
        let read = bytes.len();
        if read == 0 {
            return Ok(crc.finalize());
        }
        crc.update(bytes);
        content.consume(read);
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn now() -> Time {
    SystemTime::now().into()
}
