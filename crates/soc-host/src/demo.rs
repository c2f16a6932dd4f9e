//! `demo/end` under the state folder: when the demo's records end, for all processes that share it.
//!
//! If each took its own start, a time or a cursor from one call would not fit the next.

use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use soc_core::record::Time;

use crate::audit::Access;
use crate::lock::Lock;
use crate::stored;

/// Longer than a sitting, and short enough to leave most of the last 24 hours filled.
const KEPT: Duration = Duration::from_hours(6);
const LOCK_TIMEOUT: Duration = Duration::from_secs(5);

/// The end that was noted in the last six hours, or else this minute, which is then noted.
///
/// # Errors
/// If the file cannot be read or written.
pub fn shared_end(state: &Path, access: Access) -> io::Result<Time> {
    let file = stored::open(access, &access.create_folder(state, "demo")?, "end")?;
    let lock = Lock::take(file.try_clone()?, LOCK_TIMEOUT, "the lock on the demo's clock")?;
    let _lock = lock.ok_or(ErrorKind::TimedOut)?;
    // Read under the lock, or another process could have noted a later time meanwhile.
    let now = Time::from(SystemTime::now());
    let mut bytes = Vec::new();
    (&file).take(64).read_to_end(&mut bytes)?;
    let noted = String::from_utf8_lossy(&bytes).trim_end().parse().ok();
    if let Some(end) = noted.filter(|end| (now.minus(KEPT)..=now).contains(end)) {
        return Ok(end);
    }
    let end = now.floor(Duration::from_mins(1));
    file.set_len(0)?;
    file.write_all_at(format!("{end}\n").as_bytes(), 0)?;
    Ok(end)
}
