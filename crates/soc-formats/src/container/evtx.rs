//! A Windows event log: a header, and then chunks of 64 KiB that can each be read alone.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use evtx::{EvtxChunkData, EvtxFileHeader, EvtxRecordHeader, ParserSettings};

use super::{Entry, Flow, Walk, windows_event};
use crate::encoding::decode;

const FILE_HEADER: usize = 4096;
const CHUNK: usize = 64 << 10;
const CHUNK_MAGIC: &[u8] = b"ElfChnk\0";
const CHUNK_HEADER: u32 = 512;
/// They only make finding names faster, but the parser gives up on a chunk for one wrong entry.
const LOOKUP_TABLES: Range<usize> = 128..512;
/// Records share templates, so a crafted chunk can stand for any amount of XML. A real one gives
/// about 150 KiB.
const MAX_CHUNK_XML: usize = 4 << 20;
const ADVICE: &str = "export the log again with `wevtutil epl`";

pub(crate) fn is_evtx(head: &[u8]) -> bool {
    head.starts_with(b"ElfFile\0")
}

#[derive(Default)]
struct Chunk {
    /// Each record's XML.
    events: Vec<Vec<u8>>,
    /// Whether any of its records may be missing.
    has_losses: bool,
    /// Whether it differs from what Windows wrote.
    is_altered: bool,
}

impl Chunk {
    fn read(bytes: &[u8], settings: &Arc<ParserSettings>) -> Self {
        let mut chunk = Self::default();
        // The parser indexes freely. What it gave before a panic is sound.
        let read = catch_unwind(AssertUnwindSafe(|| chunk.fill(bytes, settings)));
        chunk.has_losses |= !matches!(read, Ok(Some(())));
        chunk
    }

    fn fill(&mut self, bytes: &[u8], settings: &Arc<ParserSettings>) -> Option<()> {
        // The records do not depend on the chunk's first bytes.
        let data = [CHUNK_MAGIC, bytes.get(CHUNK_MAGIC.len()..)?].concat();
        let mut data = EvtxChunkData::new(data, false).ok()?;
        // guard: format_evtx_checksum
        self.is_altered = !bytes.starts_with(CHUNK_MAGIC) || !data.validate_checksum();
        if self.is_altered {
            data.data.get_mut(LOOKUP_TABLES)?.fill(0);
            data = EvtxChunkData::new(data.data, false).ok()?;
        }
        while include_next_record(&mut data).is_some() {}
        let header = &data.header;
        let numbers = header.first_event_record_number..=header.last_event_record_number;
        let expected =
            if header.free_space_offset == CHUNK_HEADER { 0 } else { numbers.size_hint().0 };
        let mut size = 0;
        for record in data.parse(Arc::clone(settings)).ok()?.iter() {
            match record.and_then(|record| record.into_xml_bytes()) {
                Ok(xml) => {
                    size += xml.data.len();
                    // guard: format_evtx_expansion
                    (size <= MAX_CHUNK_XML).then_some(())?;
                    self.events.push(xml.data);
                }
                Err(_) => self.has_losses = true,
            }
        }
        // guard: format_evtx_count
        (self.events.len() >= expected).then_some(())
    }
}

/// In a copy of a log in use, a chunk's header may not count its latest records yet.
fn include_next_record(chunk: &mut EvtxChunkData) -> Option<()> {
    let (start, header) = (chunk.header.free_space_offset, &mut chunk.header);
    let record = EvtxRecordHeader::from_bytes_at(&chunk.data, start as usize).ok()?;
    let end = start.checked_add(record.data_size).filter(|_| record.record_data_size().is_ok())?;
    let is_whole = chunk.data.get(..end as usize)?.ends_with(&record.data_size.to_le_bytes());
    // What is left of the log's last pass over this chunk has lower numbers.
    (is_whole && header.last_event_record_id.checked_add(1)? == record.event_record_id).then(|| {
        header.last_event_record_id = record.event_record_id;
        header.last_event_record_number = header.last_event_record_number.saturating_add(1);
        (header.last_event_record_data_offset, header.free_space_offset) = (start, end);
    })
}

impl Walk<'_, '_> {
    /// An event's line is its place among the file's events.
    pub(super) fn evtx(&mut self) -> Flow {
        // Windows writes over its oldest chunks.
        self.resumable = false;
        let head = self.input.window(FILE_HEADER)?;
        let (header, length) = (EvtxFileHeader::from_bytes(head), head.len());
        // A log that was not closed has more chunks than this, so all of the file is read.
        let least_chunks = header.map_or(1, |header| u64::from(header.chunk_count));
        self.input.consume(length);
        let settings = Arc::new(ParserSettings::new().indent(false));
        let (mut number, mut line) = (0, 1);
        loop {
            self.report_progress(true)?;
            let bytes = self.input.window(CHUNK)?;
            let (length, is_blank) = (bytes.len(), bytes.iter().all(|byte| *byte == 0));
            if length == 0 {
                break;
            }
            number += 1;
            let chunk = match is_blank {
                true => Chunk { has_losses: number <= least_chunks, ..Chunk::default() },
                false => Chunk::read(bytes, &settings),
            };
            self.input.consume(length);
            if length < CHUNK && chunk.has_losses && self.wait_for_more() {
                return Ok(());
            }
            self.report_damage(&chunk, number, line)?;
            for xml in &chunk.events {
                let entry = windows_event::entry(&decode(xml), &mut self.document);
                self.take(&entry, line)?;
                line += 1;
            }
        }
        // guard: format_evtx_cut
        if number < least_chunks && !self.wait_for_more() {
            let cut = format!("the log ends after {number} of its {least_chunks} chunks; {ADVICE}");
            self.broken(line, &cut)?;
        }
        Ok(())
    }

    fn report_damage(&mut self, chunk: &Chunk, number: u64, line: u64) -> Flow {
        if chunk.has_losses {
            let count = chunk.events.len();
            self.broken(line, &format!(
                "chunk {number} of the log is damaged, and only {count} of its events can be read; {ADVICE}"
            ))
        } else if chunk.is_altered {
            self.take(&Entry::Incomplete(format!(
                "chunk {number} of the log fails its checksum, so its events may have been changed; {ADVICE}"
            )), line)
        } else {
            Ok(())
        }
    }
}
