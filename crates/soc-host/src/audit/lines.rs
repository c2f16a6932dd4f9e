//! Reads a file's lines from its end, in bounded memory.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use super::record::MAX_LINE_BYTES;

/// Yields what follows the last line break (nothing, in a whole file), then each line, last
/// first. A line that is too long to be a record comes in pieces.
pub(super) struct ReverseLines<'f> {
    file: &'f File,
    unread: u64,
    buffer: Option<Vec<u8>>,
}

impl<'f> ReverseLines<'f> {
    pub(super) fn new(file: &'f File, length: u64) -> Self {
        Self { file, unread: length, buffer: Some(Vec::new()) }
    }

    pub(super) fn next_line(&mut self) -> io::Result<Option<Vec<u8>>> {
        while let Some(buffer) = &mut self.buffer {
            if let Some(at) = buffer.iter().rposition(|byte| *byte == b'\n') {
                let line = buffer.split_off(at + 1);
                buffer.pop();
                return Ok(Some(line));
            } else if self.unread == 0 {
                return Ok(self.buffer.take());
            } else if buffer.len() > MAX_LINE_BYTES {
                return Ok(Some(std::mem::take(buffer)));
            }
            let step = self.unread.min(buffer.len().max(2_048) as u64);
            let mut earlier = vec![0; step as usize];
            self.unread -= step;
            self.file.read_exact_at(&mut earlier, self.unread)?;
            earlier.append(buffer);
            *buffer = earlier;
        }
        Ok(None)
    }
}
