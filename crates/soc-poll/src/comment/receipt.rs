//! What is known here of one comment: `write-back/MARKER` in the state folder, which is also its lock.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use soc_core::record::Time;

use crate::copy::make_folder;
use crate::poll::Lock;
use crate::progress::Reporter;
use crate::{Cause, Failure};

const FOLDER: &str = "write-back";

#[derive(Clone, Copy)]
pub(super) enum Stage {
    Unsent,
    /// It may have arrived, and has until then to show.
    UnsureUntil(Time),
    Sent,
    /// A crash has cut the file.
    Torn,
}

pub(super) struct Receipt(Lock);

impl Receipt {
    /// Waits while another process or thread has it.
    pub(super) fn lock(state: &Path, marker: &str, reporter: &Reporter) -> Result<Self, Failure> {
        let folder = state.join(FOLDER);
        make_folder(&folder).map_err(unusable)?;
        let name = marker.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        // guard: comment_one_sender
        let lock = Lock::wait_for(&folder.join(name), reporter);
        let lock = lock.map_err(|failure| match failure.cause {
            Cause::Storage => unusable(io::ErrorKind::Other.into()),
            _ => failure,
        })?;
        File::open(folder).and_then(|folder| folder.sync_all()).map_err(unusable)?;
        Ok(Self(lock))
    }

    pub(super) fn read(&self) -> Result<Stage, Failure> {
        let (mut file, mut bytes) = (&self.0.0, Vec::new());
        file.rewind().and_then(|()| file.take(64).read_to_end(&mut bytes)).map_err(unusable)?;
        Ok(match String::from_utf8_lossy(&bytes).trim_end() {
            "" => Stage::Unsent,
            "sent" => Stage::Sent,
            time => time.parse().map_or(Stage::Torn, Stage::UnsureUntil),
        })
    }

    /// In place and at one length, so that the file is never empty in between.
    pub(super) fn write(&self, stage: Stage) -> Result<(), Failure> {
        let text = match stage {
            Stage::Unsent => String::new(),
            Stage::UnsureUntil(end) => end.to_string(),
            Stage::Sent => "sent".into(),
            Stage::Torn => "?".into(),
        };
        let (mut file, line) = (&self.0.0, format!("{text:31}\n"));
        let written = file.rewind().and_then(|()| file.write_all(line.as_bytes()));
        written.and_then(|()| file.sync_all()).map_err(unusable)
    }
}

fn unusable(error: io::Error) -> Failure {
    let advice = "check the state folder's permissions and free space";
    let message = format!("`{FOLDER}` cannot be read or written ({}); {advice}", error.kind());
    Failure::new(Cause::Storage, message)
}
