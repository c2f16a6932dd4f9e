//! The entries of a zip archive.

use std::collections::BTreeMap;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::rc::Rc;

use jiff::tz::Offset;
use soc_core::record::Time;
use zip::CompressionMethod;
use zip::read::{ArchiveOffset, Config, ZipFileEntry};
use zip::unstable::read::ZipIterable;

use super::limits::Budget;
use super::{DAMAGED, Fault, Place, fault};
use crate::encoding::decode;
use crate::storage::{Compression, File};

/// Where an entry's packed bytes are and how they are packed, or why they cannot be read.
type Data = Result<(Range<u64>, Option<Compression>), &'static str>;

pub(super) struct Entry {
    /// In lower case, with `/` between its parts.
    pub(super) path: String,
    pub(super) place: Place,
    pub(super) header_start: u64,
    data: Data,
    /// As declared.
    pub(super) size: u64,
    pub(super) crc: u32,
}

impl Entry {
    pub(super) fn open<'r>(&self, archive: &Rc<File<'r>>) -> Result<Rc<File<'r>>, Fault> {
        let (range, compression) = self.data.clone()?;
        Ok(archive.member(range, compression, self.size))
    }

    /// Whether it is a folder, or what a file manager or Excel leaves in one.
    pub(super) fn is_clutter(&self) -> bool {
        let name = self.path.rsplit('/').next().unwrap_or_default();
        name.is_empty() && self.size == 0
            || [".ds_store", "thumbs.db", "desktop.ini"].contains(&name)
            || name.starts_with("._")
            || name.starts_with("~$")
            || self.path.split('/').any(|folder| folder == "__macosx")
    }
}

pub(super) enum Contents {
    Files,
    Workbook,
    /// Another kind of file that is stored as a zip archive, and what to tell of it.
    Document(&'static str),
}

pub(super) fn contents(entries: &[Entry]) -> Contents {
    let has = |path: &str| entries.iter().any(|entry| entry.path == path);
    if has("xl/workbook.xml") {
        Contents::Workbook
    } else if has("[content_types].xml") {
        Contents::Document(
            "the file is an Office document but no xlsx workbook; save it as xlsx or CSV",
        )
    } else if has("mimetype") && (has("content.xml") || has("meta-inf/container.xml")) {
        Contents::Document("the file is an OpenDocument file or a book; save it as xlsx or CSV")
    } else if has("index/document.iwa") {
        Contents::Document("the file is a Numbers or Pages document; save it as xlsx or CSV")
    } else if has("meta-inf/manifest.mf") || has("androidmanifest.xml") {
        Contents::Document("the file is a Java or Android program; take it out of the source")
    } else {
        Contents::Files
    }
}

/// All entries, also those that share a name.
pub(super) fn list(
    file: &Rc<File<'_>>,
    place: &Place,
    budget: &mut Budget,
) -> Result<Vec<Entry>, Fault> {
    // Otherwise an archive that is cut short could be taken for one that is stored inside it.
    let config = Config { archive_offset: ArchiveOffset::Known(0) };
    let mut zip = ZipIterable::try_new(BufReader::new(file.cursor()), config)
        .map_err(|error| fault(file, error))?;
    budget.add_members(zip.len())?;
    let (mut entries, mut taken) = (Vec::new(), BTreeMap::new());
    for entry in zip.files().map_err(|error| fault(file, error))? {
        let entry = entry.map_err(|error| fault(file, error))?;
        let name = entry.name().unwrap_or_else(|_| decode(entry.name_raw()));
        let data = data(file, &entry, &mut taken)?;
        let range = data.clone().map(|(range, _)| range).unwrap_or_default();
        let place = Place {
            start: place.start + place.share(range.start, file.len),
            stored: place.share(range.end - range.start, file.len),
            depth: place.depth + 1,
            modified: modified(&entry).or(place.modified),
            ..place.inner("", &name)
        };
        let path = name.to_lowercase().replace('\\', "/");
        let (header_start, size, crc) = (entry.header_start(), entry.size(), entry.crc32());
        entries.push(Entry { path, place, header_start, data, size, crc });
    }
    Ok(entries)
}

/// `taken` has the start and end of each earlier entry.
fn data(
    file: &Rc<File<'_>>,
    entry: &ZipFileEntry<'_>,
    taken: &mut BTreeMap<u64, u64>,
) -> Result<Data, Fault> {
    let (mut cursor, mut header, first) = (file.cursor(), [0; 30], entry.header_start());
    match cursor.seek(SeekFrom::Start(first)).and_then(|_| cursor.read_exact(&mut header)) {
        Err(error) if file.has_failed() => return Err(fault(file, error)),
        Ok(()) if header.starts_with(b"PK\x03\x04") => {}
        _ => return Ok(Err(DAMAGED)),
    }
    let [.., a, b, c, d] = header;
    let name_and_extra =
        u64::from(u16::from_le_bytes([a, b])) + u64::from(u16::from_le_bytes([c, d]));
    let start = first + header.len() as u64 + name_and_extra;
    let Some(end) = start.checked_add(entry.compressed_size()).filter(|end| *end <= file.len)
    else {
        return Ok(Err(DAMAGED));
    };
    // guard: format_overlapping_members
    if taken.range(..end).next_back().is_some_and(|(_, other_end)| *other_end > first) {
        return Ok(Err("it overlaps another member, as in a zip bomb; pack the files again"));
    }
    taken.insert(first, end);
    Ok(match entry.compression() {
        _ if entry.encrypted() => Err("it is encrypted; pack it without a password"),
        CompressionMethod::STORE if entry.size() != end - start => Err(DAMAGED),
        CompressionMethod::STORE => Ok((start..end, None)),
        CompressionMethod::DEFLATE => Ok((start..end, Some(Compression::Deflate))),
        CompressionMethod::ZSTD => Ok((start..end, Some(Compression::Zstd))),
        _ => Err("its compression method is not supported; pack it with Deflate"),
    })
}

/// The end of the day, since a zip archive names no zone. Tools that keep no time write 1980.
fn modified(entry: &ZipFileEntry<'_>) -> Option<Time> {
    let time = entry.last_modified().filter(|time| time.year() > 1980)?;
    let date = jiff::civil::Date::new(time.year() as i16, time.month() as i8, time.day() as i8);
    let time = Offset::UTC.to_timestamp(date.ok()?.at(23, 59, 59, 0)).ok()?;
    Time::from_micros(time.as_microsecond())
}
