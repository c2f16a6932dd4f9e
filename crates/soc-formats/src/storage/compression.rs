//! Compressed streams.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

use flate2::read::{DeflateDecoder, MultiGzDecoder};
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};
use serde::{Deserialize, Serialize};

/// The decoder holds a window in memory. The zstd program has the same limit.
const MAX_ZSTD_WINDOW: u64 = 128 << 20;
/// An empty block that ends a frame, and room for a checksum.
const LAST_BLOCK: &[u8] = &[1, 0, 0, 0, 0, 0, 0];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Compression {
    Gzip,
    Zstd,
    /// Only inside a zip archive.
    Deflate,
}

impl Compression {
    pub(crate) fn of(magic: &[u8]) -> Option<Self> {
        match magic {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // The second starts a frame that holds no data.
            [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => Some(Self::Zstd),
            _ => None,
        }
    }

    pub(crate) fn decode<'r>(self, stored: Box<dyn Read + 'r>) -> Box<dyn Read + 'r> {
        match self {
            Self::Gzip => Box::new(MultiGzDecoder::new(stored)),
            Self::Deflate => Box::new(DeflateDecoder::new(stored)),
            Self::Zstd => {
                let mut frame = FrameDecoder::new();
                // guard: format_zstd_window
                frame.set_max_window_size(MAX_ZSTD_WINDOW);
                let stored = BufReader::with_capacity(64 << 10, stored);
                Box::new(Zstd { stored, frame, is_in_frame: false, error: None })
            }
        }
    }

    /// What to tell of an error of its decoder.
    pub(crate) fn damage(self, error: &io::Error) -> &'static str {
        match self {
            Self::Zstd if error.kind() == ErrorKind::OutOfMemory => {
                "the zstd data needs a window above the limit of 128 MiB; compress it without --long"
            }
            Self::Zstd => "the zstd data is cut short or corrupt from here on; copy the file again",
            Self::Gzip => "the gzip data is cut short or corrupt from here on; copy the file again",
            Self::Deflate => "the zip data is cut short or corrupt; copy the file again",
        }
    }
}

/// ruzstd's own reader ends after one frame, checks no checksum, and loses its window at an error.
struct Zstd<R> {
    stored: R,
    frame: FrameDecoder,
    is_in_frame: bool,
    /// It is given once the text before it has been read.
    error: Option<io::Error>,
}

impl<R: BufRead> Zstd<R> {
    fn start_frame(&mut self) -> io::Result<()> {
        match self.frame.reset(&mut self.stored) {
            Ok(()) => self.is_in_frame = true,
            Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame {
                length,
                ..
            })) => {
                let mut frame = self.stored.by_ref().take(length.into());
                if io::copy(&mut frame, &mut io::sink())? < length.into() {
                    return Err(ErrorKind::UnexpectedEof.into());
                }
            }
            Err(FrameDecoderError::WindowSizeTooBig { .. }) => {
                return Err(ErrorKind::OutOfMemory.into());
            }
            Err(error) => return Err(io::Error::other(error)),
        }
        Ok(())
    }

    fn end_frame(&mut self) -> io::Result<()> {
        self.is_in_frame = false;
        let stated = self.frame.get_checksum_from_data();
        let is_wrong = stated.is_some() && stated != self.frame.get_calculated_checksum();
        let error = self.error.take().or_else(|| is_wrong.then(|| ErrorKind::InvalidData.into()));
        error.map_or(Ok(()), Err)
    }
}

impl<R: BufRead> Read for Zstd<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let one = || BlockDecodingStrategy::UptoBlocks(1);
        loop {
            if !self.is_in_frame {
                if self.stored.fill_buf()?.is_empty() {
                    return Ok(0);
                }
                self.start_frame()?;
            } else if self.frame.can_collect() > 0 {
                return self.frame.read(buffer);
            } else if self.frame.is_finished() {
                self.end_frame()?;
            } else if let Err(error) = self.frame.decode_blocks(&mut self.stored, one()) {
                self.error = Some(io::Error::other(error));
                self.frame.decode_blocks(LAST_BLOCK, one()).map_err(io::Error::other)?;
            }
        }
    }
}
