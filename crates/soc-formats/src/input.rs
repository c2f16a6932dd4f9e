//! A window on a file's text, which keeps count of offsets and lines.

use std::cell::Cell;
use std::io::{self, ErrorKind, Read};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::container::is_evtx;
use crate::encoding::Utf16;
use crate::storage::Compression;
pub(crate) use crate::storage::File;

const CHUNK: usize = 256 << 10;

/// How a file's text is stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Encoding {
    pub(crate) compression: Option<Compression>,
    utf16: Option<Utf16>,
    /// Lines end in a lone carriage return.
    cr_line_ends: bool,
}

impl Encoding {
    pub(crate) fn of(file: &Rc<File<'_>>) -> io::Result<Self> {
        let start = |encoding| Input::new(file, encoding, 0, 1).window(CHUNK).map(<[u8]>::to_vec);
        let mut encoding = Self { compression: Compression::of(&file.magic()?), ..Self::default() };
        let mut text = start(encoding)?;
        encoding.utf16 = Utf16::of(&text);
        if encoding.utf16.is_some() {
            text = start(encoding)?;
        }
        encoding.cr_line_ends =
            !text.contains(&b'\n') && text.trim_ascii_end().contains(&b'\r') && !is_evtx(&text);
        Ok(encoding)
    }
}

/// The text from some point on. It holds only as much as the widest window asked for.
pub(crate) struct Input<'r> {
    reader: Box<dyn Read + 'r>,
    file: Rc<File<'r>>,
    /// How far the stored bytes have been read.
    stored: Rc<Cell<u64>>,
    buffer: Vec<u8>,
    start: usize,
    ended: bool,
    pub(crate) encoding: Encoding,
    /// Why the text ended, if the compressed data could not be read to its end.
    pub(crate) damage: Option<&'static str>,
    /// The stored offset of the next byte; in a compressed file, its offset once unpacked.
    pub(crate) offset: u64,
    pub(crate) line: u64,
}

impl<'r> Input<'r> {
    pub(crate) fn new(file: &Rc<File<'r>>, encoding: Encoding, offset: u64, line: u64) -> Self {
        let stored = Rc::new(Cell::new(offset));
        let reader = file.open(Rc::clone(&stored));
        let reader = match encoding.compression {
            Some(compression) => compression.decode(reader),
            None => reader,
        };
        let reader = match encoding.utf16 {
            Some(utf16) => Box::new(utf16.to_utf8(reader)),
            None => reader,
        };
        let (file, buffer, start, ended, damage) = (Rc::clone(file), Vec::new(), 0, false, None);
        Self { reader, file, stored, buffer, start, ended, encoding, damage, offset, line }
    }

    /// The next `size` bytes of text. There are fewer only at its end.
    pub(crate) fn window(&mut self, size: usize) -> io::Result<&[u8]> {
        while self.buffer.len() - self.start < size && !self.ended {
            self.fill()?;
        }
        let end = self.buffer.len().min(self.start + size);
        Ok(self.buffer.get(self.start..end).unwrap_or_default())
    }

    /// Moves past `count` bytes of the last window.
    pub(crate) fn consume(&mut self, count: usize) {
        let passed = self.buffer.get(self.start..self.start + count).unwrap_or_default();
        self.line += memchr::memchr_iter(b'\n', passed).count() as u64;
        self.offset += match self.encoding.utf16 {
            None => passed.len() as u64,
            Some(_) => Utf16::stored_len(passed),
        };
        self.start += passed.len();
    }

    /// How many stored bytes have been read.
    pub(crate) fn progress(&self) -> u64 {
        if self.encoding.compression.is_some() { self.stored.get() } else { self.offset }
    }

    fn fill(&mut self) -> io::Result<()> {
        self.buffer.drain(..self.start);
        self.start = 0;
        let old = self.buffer.len();
        match self.reader.by_ref().take(CHUNK as u64).read_to_end(&mut self.buffer) {
            Ok(count) => self.ended = count < CHUNK,
            Err(error) if self.file.has_failed() => return Err(error),
            Err(error) if error.kind() == ErrorKind::WouldBlock => self.ended = true,
            Err(error) => {
                let compression = self.encoding.compression.unwrap_or(Compression::Deflate);
                (self.ended, self.damage) = (true, Some(compression.damage(&error)));
            }
        }
        if self.encoding.cr_line_ends {
            for byte in self.buffer.iter_mut().skip(old).filter(|byte| **byte == b'\r') {
                *byte = b'\n';
            }
        }
        Ok(())
    }
}
