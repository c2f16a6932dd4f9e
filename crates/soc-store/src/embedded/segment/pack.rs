//! One file that holds all the sections of a segment.
//!
//! A segment thus appears, is checked and goes as a whole, and a process that has mapped it keeps
//! it after the writer has removed it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufWriter, Write};
use std::ops::Range;
use std::path::Path;

use bytes::Bytes;
use flate2::CrcWriter;
use memmap2::Mmap;
use serde::{Deserialize, Serialize};

use crate::embedded::{checksum, damaged};

/// A smaller file is checked whenever it is opened, so it need not be forced to disk: that keeps
/// following a log cheap, and a power cut still cannot make it answer wrongly.
const CHECKED_ON_OPEN: u64 = 1 << 20;

/// The length and checksum of a file as it was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::embedded) struct Digest {
    pub(in crate::embedded) bytes: u64,
    crc: u32,
}

impl Digest {
    pub(in crate::embedded) fn check(self, content: impl BufRead) -> io::Result<()> {
        // guard: index_checksum
        if checksum(content)? != self.crc {
            return Err(damaged("a segment has the wrong checksum"));
        }
        Ok(())
    }
}

/// What opening a segment reads. It lies in one place, so that opening touches few pages.
#[derive(Default, Serialize, Deserialize)]
struct Footer {
    sections: BTreeMap<String, Range<usize>>,
    /// The least and the greatest value of each column.
    bounds: BTreeMap<String, [u64; 2]>,
}

/// Writes the sections, then the footer, then the footer's length.
pub(super) struct PackWriter {
    out: BufWriter<CrcWriter<File>>,
    footer: Footer,
    written: usize,
}

impl PackWriter {
    pub(super) fn create(path: &Path) -> io::Result<Self> {
        let out = BufWriter::with_capacity(1 << 18, CrcWriter::new(File::create_new(path)?));
        Ok(Self { out, footer: Footer::default(), written: 0 })
    }

    pub(super) fn section<B: AsRef<[u8]>>(
        &mut self,
        name: &str,
        pieces: impl IntoIterator<Item = B>,
    ) -> io::Result<()> {
        let start = self.written;
        for piece in pieces {
            self.out.write_all(piece.as_ref())?;
            self.written += piece.as_ref().len();
        }
        self.footer.sections.insert(name.to_owned(), start..self.written);
        Ok(())
    }

    pub(super) fn set_bounds(&mut self, column: &str, bounds: [u64; 2]) {
        self.footer.bounds.insert(column.to_owned(), bounds);
    }

    pub(super) fn numbers(&mut self, name: &str, numbers: &[u32]) -> io::Result<()> {
        let bytes = |run: &[u32]| run.iter().flat_map(|n| n.to_le_bytes()).collect::<Vec<_>>();
        self.section(name, numbers.chunks(4096).map(bytes))
    }

    pub(super) fn finish(mut self) -> io::Result<Digest> {
        let footer = postcard::to_stdvec(&self.footer).map_err(io::Error::other)?;
        self.section("", [footer.as_slice(), &(footer.len() as u32).to_le_bytes()])?;
        let out = self.out.into_inner().map_err(io::IntoInnerError::into_error)?;
        let (digest, file) =
            (Digest { bytes: self.written as u64, crc: out.crc().sum() }, out.into_inner());
        if digest.bytes >= CHECKED_ON_OPEN {
            file.sync_data()?;
        }
        Ok(digest)
    }
}

/// A mapped file.
pub(super) struct Pack {
    bytes: Bytes,
    footer: Footer,
}

impl Pack {
    pub(super) fn open(path: &Path, digest: Digest) -> io::Result<Self> {
        let file = File::open(path).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => damaged("a segment is missing"),
            _ => error,
        })?;
        let bytes = map(&file)?;
        let footer = bytes.split_last_chunk().and_then(|(rest, length)| {
            rest.get(rest.len().checked_sub(u32::from_le_bytes(*length) as usize)?..)
        });
        let footer = footer.filter(|_| bytes.len() as u64 == digest.bytes);
        let footer = postcard::from_bytes(footer.unwrap_or_default()).map_err(damaged)?;
        if digest.bytes < CHECKED_ON_OPEN {
            digest.check(&bytes[..])?;
        }
        Ok(Self { bytes, footer })
    }

    pub(super) fn bounds(&self, column: &str) -> io::Result<[u64; 2]> {
        self.footer.bounds.get(column).copied().ok_or_else(|| damaged("a segment lacks a column"))
    }

    pub(super) fn section(&self, name: &str) -> io::Result<Bytes> {
        let range = self.footer.sections.get(name);
        let range = range.filter(|range| self.bytes.get((*range).clone()).is_some());
        let range = range.ok_or_else(|| damaged("a segment lacks a section"))?;
        Ok(self.bytes.slice(range.clone()))
    }
}

#[expect(unsafe_code, reason = "a file can be mapped in no other way")]
fn map(file: &File) -> io::Result<Bytes> {
    // SAFETY: the file must not change while it is mapped. A segment is written once, under a new
    // name, in a folder that only its owner can enter. After that it is only ever unlinked, which
    // leaves a map as it is.
    unsafe { Mmap::map(file) }.map(Bytes::from_owner)
}

/// The `index`-th number of a section that [`PackWriter::numbers`] wrote.
#[inline]
pub(super) fn number(section: &[u8], index: usize) -> Option<usize> {
    section.as_chunks().0.get(index).map(|bytes| u32::from_le_bytes(*bytes) as usize)
}
