//! Whether a file still starts with the bytes that were read from it.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use crate::embedded::checksum;
use crate::embedded::manifest::{Part, Stage};
use crate::source::{Location, Stamp};

/// Up to this length every byte is checked. A longer file is sampled, as each append checks it.
const WHOLE: u64 = 16 << 20;
const SAMPLES: u64 = 256;
const SAMPLE_BYTES: u64 = 4096;

/// A checksum of the file's first `len` bytes.
pub(super) fn fingerprint(mut file: &File, len: u64) -> io::Result<u32> {
    file.rewind()?;
    if len <= WHOLE {
        return checksum(BufReader::with_capacity(1 << 16, file.take(len)));
    }
    let mut samples = Vec::new();
    for sample in 0..=SAMPLES {
        file.seek(SeekFrom::Start((len - SAMPLE_BYTES) * sample / SAMPLES))?;
        file.take(SAMPLE_BYTES).read_to_end(&mut samples)?;
    }
    checksum(samples.as_slice())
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
    reading.stage != Stage::Failed
        && reads_alike
        && (has_grown || stamp.len == old.len)
        && is_checkable
        // guard: rewritten_file_is_read_anew
        && fingerprint(file, old.len).is_ok_and(|fingerprint| fingerprint == reading.fingerprint)
}
