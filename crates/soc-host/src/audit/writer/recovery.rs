//! Finds the end of the chain again, and records what a crash or another hand has left there.

use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::SystemTime;

use serde_json::json;
use soc_core::port::AuditEvent;

use super::LockedWriter;
use crate::audit::access::open_to_read;
use crate::audit::folder::closed_files;
use crate::audit::key::Key;
use crate::audit::lines::ReverseLines;
use crate::audit::record::{ChainFields, Link, MAX_LINE_BYTES, encode};

/// The longest torn line that fits in a record once it is escaped.
const MAX_FRAGMENT_BYTES: usize = MAX_LINE_BYTES / 8;
const OTHER_KEY: &str = "the trail is written under a key that this process does not have; give \
    it the same `key_file`, or set `keyed_from` to the next record's number to change the key";

impl LockedWriter<'_> {
    /// Finds the end of the chain after someone else has changed the file.
    pub(super) fn find_head(&mut self) -> io::Result<()> {
        // guard: audit_trailing_zeros
        self.trim_zeros()?;
        let mut lines = ReverseLines::new(&self.current.file, self.length);
        let fragment = lines.next_line()?.unwrap_or_default();
        let unterminated = ChainFields::of(&fragment).map(ChainFields::into_link);
        let is_torn = unterminated.is_none() && fragment.len() <= MAX_FRAGMENT_BYTES;
        let found = match unterminated {
            Some(link) => link,
            None => newest_link(lines, &self.writer.folder)?,
        };
        let writer = &mut *self.writer;
        let own_key = writer.key.as_ref().map(Key::id);
        let has_other_key = found.key_id.is_some() && found.key_id.as_deref() != own_key;
        // guard: audit_key_agreement
        if has_other_key && found.seq >= writer.keyed_from {
            return Err(io::Error::other(OTHER_KEY));
        }
        // Linking to records that have since vanished lets `verify` find the gap.
        // guard: audit_remembers_head
        let vanished = found.seq <= writer.head.seq && found != writer.head;
        if !vanished {
            writer.head = found.clone();
        }
        match fragment.as_slice() {
            [] => {}
            // guard: audit_torn_line
            fragment if is_torn => self.record_torn_line(fragment)?,
            _ => self.extend(b"\n")?,
        }
        if vanished {
            self.note("records_missing", &json!({ "last_found": found.seq }))?;
        }
        Ok(())
    }

    /// A power cut can leave more zeros at the end than a `torn_line` record can hold. This cuts
    /// them down to a few, which are then recorded like any torn line.
    fn trim_zeros(&mut self) -> io::Result<()> {
        let (mut end, mut block) = (self.length, [0; 256]);
        while let Some(start) = end.checked_sub(block.len() as u64) {
            self.current.file.read_exact_at(&mut block, start)?;
            if block != [0; 256] {
                break;
            }
            end = start;
        }
        if end < self.length {
            self.current.file.set_len(end + 1)?;
            self.length = end + 1;
        }
        Ok(())
    }

    /// Turns the start of a line that a killed process left into a record that holds it.
    fn record_torn_line(&mut self, fragment: &[u8]) -> io::Result<()> {
        let start = self.length - fragment.len() as u64;
        let event = AuditEvent::new("torn_line", SystemTime::now().into());
        let detail = json!({ "fragment": fragment.escape_ascii().to_string() });
        let (line, link) =
            encode(&event, Some(&detail), &self.writer.head, self.writer.key.as_ref())?;
        // Reserve the space first: on a full disk, the fragment must not be half overwritten.
        self.extend(&vec![b' '; line.len() - fragment.len()])?;
        self.current.file.write_all_at(&line, start)?;
        self.writer.head = link;
        Ok(())
    }
}

/// The last record in `current`, or else in the newest closed file that has one.
fn newest_link(current: ReverseLines<'_>, folder: &Path) -> io::Result<Link> {
    if let Some(link) = last_link(current)? {
        return Ok(link);
    }
    for path in closed_files(folder)?.iter().rev() {
        let file = open_to_read(path)?;
        if let Some(link) = last_link(ReverseLines::new(&file, file.metadata()?.len()))? {
            return Ok(link);
        }
    }
    Ok(Link::origin())
}

fn last_link(mut lines: ReverseLines<'_>) -> io::Result<Option<Link>> {
    while let Some(line) = lines.next_line()? {
        if let Some(fields) = ChainFields::of(&line) {
            return Ok(Some(fields.into_link()));
        }
    }
    Ok(None)
}
