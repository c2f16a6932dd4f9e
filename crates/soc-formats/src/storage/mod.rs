//! The stored bytes of a file, or of a member of an archive, which any number of passes can read.

mod compression;

use std::cell::{Cell, RefCell};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::rc::Rc;

pub(crate) use compression::Compression;

trait ReadSeek: Read + Seek {}
impl<T: Read + Seek> ReadSeek for T {}

/// The caller's input or a part of it, cut at its initial length, so that all passes agree.
pub(crate) struct File<'r> {
    source: Source<'r>,
    pub(crate) len: u64,
}

enum Source<'r> {
    /// `failed` tells a failing disk from damaged data.
    Input {
        bytes: RefCell<Box<dyn ReadSeek + 'r>>,
        failed: Cell<bool>,
    },
    Member {
        archive: Rc<File<'r>>,
        range: Range<u64>,
        compression: Option<Compression>,
    },
}

impl<'r> File<'r> {
    pub(crate) fn new(mut bytes: impl Read + Seek + 'r) -> io::Result<Rc<Self>> {
        let len = bytes.seek(SeekFrom::End(0))?;
        let source = Source::Input { bytes: RefCell::new(Box::new(bytes)), failed: false.into() };
        Ok(Rc::new(Self { source, len }))
    }

    /// The file of `len` bytes that is packed in `range`.
    pub(crate) fn member(
        self: &Rc<Self>,
        range: Range<u64>,
        compression: Option<Compression>,
        len: u64,
    ) -> Rc<Self> {
        Rc::new(Self {
            source: Source::Member { archive: Rc::clone(self), range, compression },
            len,
        })
    }

    /// Reads from `offset`, and keeps that up to date. A compressed member is read from its start.
    pub(crate) fn open(self: &Rc<Self>, offset: Rc<Cell<u64>>) -> Box<dyn Read + 'r> {
        match &self.source {
            Source::Member { archive, range, compression: Some(compression) } => {
                let packed = archive.member(range.clone(), None, range.end - range.start);
                Box::new(Counted(compression.decode(Box::new(packed.cursor())), offset))
            }
            _ => Box::new(Cursor { file: Rc::clone(self), offset }),
        }
    }

    /// Reads and seeks in a file that [can seek](Self::can_seek).
    pub(crate) fn cursor(self: &Rc<Self>) -> Cursor<'r> {
        Cursor { file: Rc::clone(self), offset: Rc::default() }
    }

    pub(crate) fn can_seek(&self) -> bool {
        !matches!(self.source, Source::Member { compression: Some(_), .. })
    }

    /// The first four bytes.
    pub(crate) fn magic(self: &Rc<Self>) -> io::Result<Vec<u8>> {
        let mut start = Vec::new();
        match self.open(Rc::default()).take(4).read_to_end(&mut start) {
            Err(error) if self.has_failed() => Err(error),
            _ => Ok(start),
        }
    }

    /// Whether the caller's input failed at its last read.
    pub(crate) fn has_failed(&self) -> bool {
        match &self.source {
            Source::Input { failed, .. } => failed.get(),
            Source::Member { archive, .. } => archive.has_failed(),
        }
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let left = usize::try_from(self.len.saturating_sub(offset)).unwrap_or(usize::MAX);
        let (buffer, _) = buffer.split_at_mut(left.min(buffer.len()));
        match &self.source {
            _ if buffer.is_empty() => Ok(0),
            Source::Input { bytes, failed } => {
                let mut bytes = bytes.borrow_mut();
                let read = bytes.seek(SeekFrom::Start(offset)).and_then(|_| bytes.read(buffer));
                failed.set(read.is_err());
                read
            }
            Source::Member { archive, range, compression: None } => {
                archive.read_at(range.start + offset, buffer)
            }
            Source::Member { .. } => Err(ErrorKind::NotSeekable.into()),
        }
    }
}

/// One pass over a file.
pub(crate) struct Cursor<'r> {
    file: Rc<File<'r>>,
    offset: Rc<Cell<u64>>,
}

impl Read for Cursor<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let offset = self.offset.get();
        self.file.read_at(offset, buffer).inspect(|count| self.offset.set(offset + *count as u64))
    }
}

impl Seek for Cursor<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let offset = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(step) => self.file.len.checked_add_signed(step),
            SeekFrom::Current(step) => self.offset.get().checked_add_signed(step),
        };
        offset.inspect(|offset| self.offset.set(*offset)).ok_or(ErrorKind::InvalidInput.into())
    }
}

struct Counted<R>(R, Rc<Cell<u64>>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|count| self.1.set(self.1.get() + *count as u64))
    }
}
