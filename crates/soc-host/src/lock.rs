use std::fs::{File, TryLockError};
use std::io;
use std::thread;
use std::time::{Duration, Instant};

use crate::log::WaitNotice;

/// An exclusive file lock, across threads and processes. It is released if the process dies.
pub(crate) struct Lock(File);

impl Lock {
    /// `None` if someone else still holds it after `timeout`. A long wait logs `what` it is for.
    pub(crate) fn take(
        file: File,
        timeout: Duration,
        what: &'static str,
    ) -> io::Result<Option<Self>> {
        let (started, mut notice) = (Instant::now(), WaitNotice::new(what));
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(Self(file))),
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) if started.elapsed() >= timeout => return Ok(None),
                Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(2)),
            }
            notice.tell_if_due();
        }
    }
}

impl Drop for Lock {
    /// Closing is not enough: a child between fork and exec holds the file open too.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
