//! Whether a file still starts with the bytes that were read from it.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use soc_core::record::RecordKind;

use crate::embedded::manifest::{Part, Reading, Stage};
use crate::embedded::{checksum, checksum_after};
use crate::source::{Location, Stamp};

/// Up to this length every byte is checked. A longer file is sampled, as each append checks it.
const WHOLE: u64 = 16 << 20;
const SAMPLES: u64 = 256;
const SAMPLE_BYTES: u64 = 4096;

/// A checksum of the file's first `len` bytes.
pub(super) fn fingerprint(mut file: &File, len: u64) -> io::Result<u32> {
    if len <= WHOLE {
        return checksum_between(file, 0, len, 0);
    }
    let mut samples = Vec::new();
    for sample in 0..=SAMPLES {
        file.seek(SeekFrom::Start((len - SAMPLE_BYTES) * sample / SAMPLES))?;
        file.take(SAMPLE_BYTES).read_to_end(&mut samples)?;
    }
    checksum(samples.as_slice())
}

/// Brings [`Reading::checksum`] up to the stamp's length, if the file is to have one. A feed is often
/// written over by a longer version, and samples would miss a changed indicator.
pub(super) fn extend_checksum(mut file: &File, reading: &mut Reading) -> io::Result<()> {
    let len = reading.stamp.len;
    if len > WHOLE && reading.kinds.iter().any(|kind| *kind != RecordKind::Alerts) {
        let (from, crc) = reading.checksum.unwrap_or_default();
        // The parser may be in the middle of the file.
        let position = file.stream_position()?;
        reading.checksum = Some((len, checksum_between(file, from, len, crc)?));
        file.seek(SeekFrom::Start(position))?;
    }
    Ok(())
}

fn checksum_between(mut file: &File, from: u64, to: u64, crc: u32) -> io::Result<u32> {
    file.seek(SeekFrom::Start(from))?;
    checksum_after(crc, BufReader::with_capacity(1 << 16, file.take(to.saturating_sub(from))))
}

/// Whether the part's records are also the first records of this file in this location.
pub(super) fn continues(part: &Part, file: &File, location: &Location, stamp: &Stamp) -> bool {
    let (reading, old) = (&part.reading, &part.reading.stamp);
    let kinds = reading.kinds.iter().chain(&reading.report.kind);
    let reads_alike = part.location.source == location.source
        && kinds.into_iter().all(|kind| part.location.takes(*kind) == location.takes(*kind));
    let has_grown = stamp.len > old.len && reading.resume.is_some();
    // Samples would miss a small edit, so they are trusted only for a log that has grown, or a
    // file whose time has not changed.
    let is_checkable = old.len <= WHOLE
        || (stamp.id == old.id
            && if has_grown { part.is_log() } else { stamp.modified == old.modified });
    let has_same_checksum = || {
        let whole = reading.checksum.filter(|(len, _)| *len == old.len);
        // guard: edited_list_is_read_anew
        whole.is_some_and(|(len, crc)| checksum_between(file, 0, len, 0).ok() == Some(crc))
    };
    reading.stage != Stage::Failed
        && reads_alike
        && (has_grown || stamp.len == old.len)
        // guard: rewritten_file_is_read_anew
        && fingerprint(file, old.len).is_ok_and(|fingerprint| fingerprint == reading.fingerprint)
        && (is_checkable || has_same_checksum())
}
