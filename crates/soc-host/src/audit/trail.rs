use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use soc_core::port::{AuditEvent, AuditSink, PortError};

use super::access::open_to_read;
use super::folder::{FOLDER, LOCK_TIMEOUT, closed_files};
use super::losses;
use super::outage::{Outage, log};
use super::writer::{LockedWriter, Writer};
use super::{AuditError, AuditHealth, AuditSettings};

/// How long to wait for the lock once waiting has failed, so that calls still get answers.
const LOCK_TIMEOUT_IN_OUTAGE: Duration = Duration::from_millis(20);

/// Writes the audit trail. Share one in a process; other processes may write at the same time.
///
/// A failure is logged as JSON on stderr, at most once a minute, and shown by
/// [`AuditTrail::health`]. Every append tries again, and the first that works records how many
/// events were lost.
pub struct AuditTrail {
    folder: PathBuf,
    writer: Mutex<Writer>,
    /// Has its own mutex, so that asking for the health never waits for an append.
    outage: Mutex<Outage>,
}

impl AuditTrail {
    /// Opens the trail under the `state` folder, reading only its end.
    ///
    /// A bad `key_file` or `group` is an error. A folder that cannot be written is one only if
    /// the trail is `required`.
    pub fn open(state: &Path, settings: &AuditSettings) -> Result<Self, AuditError> {
        let mut writer = Writer::new(state, settings)?;
        let (folder, mut outage) = (state.join(FOLDER), Outage::default());
        match writer.with_lock(LOCK_TIMEOUT, |_| Ok(())).and_then(|()| writer.share_closed_files())
        {
            Ok(()) => {}
            // guard: audit_required_at_start
            Err(cause) if settings.required => {
                return Err(AuditError::Unwritable { path: folder, cause });
            }
            Err(cause) => log(outage.fail(&cause, &folder)),
        }
        Ok(Self { folder, writer: Mutex::new(writer), outage: Mutex::new(outage) })
    }

    /// Whether the trail can be written. After a failure this tries again, so that a server that
    /// gets no calls while it is unhealthy still recovers.
    pub fn health(&self) -> AuditHealth {
        let failing = self.outage().is_active();
        if failing && let Ok(mut writer) = self.writer.try_lock() {
            let _ = self.write(&mut writer, None, |_| Ok(()));
        }
        self.outage().health()
    }

    fn write<T>(
        &self,
        writer: &mut Writer,
        event: Option<&AuditEvent>,
        then: impl FnOnce(&LockedWriter<'_>) -> io::Result<T>,
    ) -> Result<T, PortError> {
        let timeout = if self.outage().is_active() { LOCK_TIMEOUT_IN_OUTAGE } else { LOCK_TIMEOUT };
        let mut tells_of_loss = false;
        let written = writer.with_lock(timeout, |locked| {
            let unrecorded = self.outage().unrecorded();
            // guard: audit_losses_recorded
            if let Some(detail) = unrecorded {
                locked.note("events_lost", &detail)?;
                self.outage().mark_recorded();
                tells_of_loss = true;
            }
            if let Some(event) = event {
                locked.append(event, None)?;
            }
            then(locked)
        });
        // guard: audit_loss_marked
        if tells_of_loss || (written.is_err() && event.is_some()) {
            // If this fails too, the log still tells.
            let _ = losses::mark(&self.folder, writer.access);
        }
        let mut outage = self.outage();
        if let (Err(_), Some(event)) = (&written, event) {
            outage.count_lost(event.ts);
        }
        let line = match &written {
            Ok(_) => outage.end(&self.folder),
            Err(error) => outage.fail(error, &self.folder),
        };
        drop(outage);
        log(line);
        written.map_err(|_| PortError::Unavailable)
    }

    /// Also syncs the folder and the file before: a record cannot be verified without them.
    fn flush(&self, current: &File) -> io::Result<()> {
        if let Some(previous) = closed_files(&self.folder)?.last() {
            open_to_read(previous)?.sync_data()?;
        }
        current.sync_data()?;
        File::open(&self.folder)?.sync_all()
    }

    fn writer(&self) -> MutexGuard<'_, Writer> {
        self.writer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn outage(&self) -> MutexGuard<'_, Outage> {
        self.outage.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl AuditSink for AuditTrail {
    fn append(&self, event: &AuditEvent) -> Result<(), PortError> {
        self.write(&mut self.writer(), Some(event), |_| Ok(()))
    }

    fn append_durably(&self, event: &AuditEvent) -> Result<(), PortError> {
        let current = self.write(&mut self.writer(), Some(event), |locked| locked.file())?;
        self.flush(&current).map_err(|error| {
            let line = self.outage().fail(&error, &self.folder);
            log(line);
            PortError::Unavailable
        })
    }
}

impl Drop for AuditTrail {
    fn drop(&mut self) {
        self.health();
        if let Some(line) = self.outage().exit_log_line(&self.folder) {
            log(Some(line));
            // The process may end next, and this line is the only trace of the lost records.
            soc_log::flush();
        }
    }
}
