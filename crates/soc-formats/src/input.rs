//! A window on a file's text, which keeps count of offsets and lines.

use std::cell::{Cell, RefCell};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::rc::Rc;

use flate2::read::MultiGzDecoder;
use serde::{Deserialize, Serialize};

use crate::encoding::Utf16;

const CHUNK: usize = 256 << 10;

trait ReadSeek: Read + Seek {}
impl<T: Read + Seek> ReadSeek for T {}

/// The caller's input, cut at its initial length, so that all passes agree.
pub(crate) struct File<'r> {
    bytes: RefCell<Box<dyn ReadSeek + 'r>>,
    pub(crate) len: u64,
}

impl<'r> File<'r> {
    pub(crate) fn new(mut bytes: impl Read + Seek + 'r) -> io::Result<Rc<Self>> {
        let len = bytes.seek(SeekFrom::End(0))?;
        Ok(Rc::new(Self { bytes: RefCell::new(Box::new(bytes)), len }))
    }
}

/// How far one pass has read the stored bytes.
#[derive(Default)]
struct PassState {
    offset: Cell<u64>,
    /// Tells a failing disk from a damaged gzip stream.
    failed: Cell<bool>,
}

struct Pass<'r> {
    file: Rc<File<'r>>,
    state: Rc<PassState>,
}

impl Read for Pass<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (mut bytes, offset) = (self.file.bytes.borrow_mut(), self.state.offset.get());
        let left = self.file.len.saturating_sub(offset);
        let read = bytes.seek(SeekFrom::Start(offset));
        let read = read.and_then(|_| bytes.by_ref().take(left).read(buffer));
        self.state.failed.set(read.is_err());
        read.inspect(|count| self.state.offset.set(offset + *count as u64))
    }
}

/// How a file's text is stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Encoding {
    pub(crate) gzip: bool,
    utf16: Option<Utf16>,
    /// Lines end in a lone carriage return.
    cr_line_ends: bool,
}

impl Encoding {
    pub(crate) fn of(file: &Rc<File<'_>>) -> io::Result<Self> {
        let start = |encoding| Input::new(file, encoding, 0, 1).window(CHUNK).map(<[u8]>::to_vec);
        let mut encoding = Self::default();
        encoding.gzip = start(encoding)?.starts_with(&[0x1f, 0x8b]);
        encoding.utf16 = Utf16::of(&start(encoding)?);
        let text = start(encoding)?;
        encoding.cr_line_ends = !text.contains(&b'\n') && text.trim_ascii_end().contains(&b'\r');
        Ok(encoding)
    }
}

/// The text from some point on. It holds only as much as the widest window asked for.
pub(crate) struct Input<'r> {
    reader: Box<dyn Read + 'r>,
    state: Rc<PassState>,
    buffer: Vec<u8>,
    start: usize,
    ended: bool,
    pub(crate) encoding: Encoding,
    /// Whether the text ended because the gzip stream is cut or corrupt.
    pub(crate) damaged: bool,
    /// The stored offset of the next byte; in a gzip file, its offset once unpacked.
    pub(crate) offset: u64,
    pub(crate) line: u64,
}

impl<'r> Input<'r> {
    pub(crate) fn new(file: &Rc<File<'r>>, encoding: Encoding, offset: u64, line: u64) -> Self {
        let state = Rc::new(PassState { offset: offset.into(), failed: false.into() });
        let pass = Pass { file: Rc::clone(file), state: Rc::clone(&state) };
        let reader: Box<dyn Read> =
            if encoding.gzip { Box::new(MultiGzDecoder::new(pass)) } else { Box::new(pass) };
        let reader = match encoding.utf16 {
            Some(utf16) => Box::new(utf16.to_utf8(reader)),
            None => reader,
        };
        let (buffer, start, ended, damaged) = (Vec::new(), 0, false, false);
        Self { reader, state, buffer, start, ended, encoding, damaged, offset, line }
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
        if self.encoding.gzip { self.state.offset.get() } else { self.offset }
    }

    fn fill(&mut self) -> io::Result<()> {
        self.buffer.drain(..self.start);
        self.start = 0;
        let old = self.buffer.len();
        match self.reader.by_ref().take(CHUNK as u64).read_to_end(&mut self.buffer) {
            Ok(count) => self.ended = count < CHUNK,
            Err(error) if self.state.failed.get() => return Err(error),
            Err(error) if error.kind() == ErrorKind::WouldBlock => self.ended = true,
            Err(_) => (self.ended, self.damaged) = (true, true),
        }
        if self.encoding.cr_line_ends {
            for byte in self.buffer.iter_mut().skip(old).filter(|byte| **byte == b'\r') {
                *byte = b'\n';
            }
        }
        Ok(())
    }
}
