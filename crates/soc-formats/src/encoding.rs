//! From stored bytes to UTF-8.

use std::borrow::Cow;
use std::io::{self, BufReader, Cursor, ErrorKind, Read};

use encoding_rs::WINDOWS_1252;
use encoding_rs_io::DecodeReaderBytes;
use serde::{Deserialize, Serialize};

pub(crate) const BOM: &[u8] = "\u{feff}".as_bytes();

/// Reads UTF-8, and each byte that is not UTF-8 as Windows-1252. A log can mix the two, and a line
/// must read the same whatever is appended, so no encoding is guessed for the whole file.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return Cow::Borrowed(text);
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.push_str(&WINDOWS_1252.decode_without_bom_handling(chunk.invalid()).0);
    }
    Cow::Owned(text)
}

/// The byte order of a UTF-16 file, as its byte-order mark.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Utf16([u8; 2]);

impl Utf16 {
    /// A file without a mark is known by the zeros in its first two characters.
    pub(crate) fn of(start: &[u8]) -> Option<Self> {
        match start {
            [0xff, 0xfe, ..] | [1..=255, 0, 1..=255, 0, ..] => Some(Self([0xff, 0xfe])),
            [0xfe, 0xff, ..] | [0, 1..=255, 0, 1..=255, ..] => Some(Self([0xfe, 0xff])),
            _ => None,
        }
    }

    /// Transcodes from any point in the file. The text ends with [`ErrorKind::WouldBlock`].
    ///
    /// The decoder drops the mark that is put in front here, so the file's own is kept and counts
    /// towards offsets.
    pub(crate) fn to_utf8(self, stored: impl Read) -> impl Read {
        let stored = BufReader::with_capacity(256 << 10, stored);
        DecodeReaderBytes::new(Cursor::new(self.0).chain(stored).chain(OpenEnd))
    }

    /// How many bytes of UTF-16 this UTF-8 was decoded from.
    pub(crate) fn stored_len(text: &[u8]) -> u64 {
        let stored = |byte: &u8| match byte {
            0x80..0xc0 => 0,
            0xf0.. => 4,
            _ => 2,
        };
        text.iter().map(stored).sum()
    }
}

/// At a plain end of file, the decoder would turn half a character into U+FFFD. In a growing log
/// the other half is still to come.
struct OpenEnd;

impl Read for OpenEnd {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(ErrorKind::WouldBlock.into())
    }
}
