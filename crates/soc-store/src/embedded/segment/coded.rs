//! Strings that are each compressed alone with FSST, so that reading one unpacks no other.
//!
//! FSST replaces frequent runs of up to eight bytes by one byte. Each group of similar strings has
//! its own table of those runs.

use std::io;
use std::ops::Range;

use fsst::{Compressor, ESCAPE_CODE};
use rayon::prelude::*;

use super::blocks::Section;
use super::column::{self, Column};
use super::pack::{Pack, PackWriter};
use super::strings::{self, Strings};

/// Strings of fewer bytes than this share a table with their small neighbours.
const OWN_TABLE: usize = 32 << 10;
/// Below this, a table would take more than it saves.
const LEAST_CODED: usize = 8 << 10;

/// For each code its bytes, and then how many of them count.
type Table = [[u8; 9]; 256];

/// Writes the texts. `kinds` has the length of each run of similar ones.
pub(super) fn write(
    pack: &mut PackWriter,
    name: &str,
    texts: &[&str],
    kinds: impl Iterator<Item = usize>,
) -> io::Result<()> {
    let groups = groups(texts, kinds);
    let code = |group: &Range<usize>| Coded::new(texts.get(group.clone()).unwrap_or_default());
    let coded: Vec<_> = groups.par_iter().map(code).collect();
    let mut starts = vec![0];
    starts.extend(coded.iter().flat_map(|it| &it.lengths).scan(0u32, |end, len| {
        *end += len;
        Some(*end)
    }));
    column::write(pack, &format!("{name}.starts"), &starts)?;
    pack.section(name, coded.iter().map(|it| &it.bytes))?;
    let ends = Vec::from_iter(groups.iter().map(|group| group.end as u32));
    pack.numbers(&format!("{name}.groups"), &ends)?;
    strings::write(pack, &format!("{name}.tables"), coded.iter().map(|it| it.table.as_slice()))
}

fn groups(texts: &[&str], kinds: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
    let (mut groups, mut end, mut held) = (Vec::<Range<usize>>::new(), 0, OWN_TABLE);
    for len in kinds {
        let own = end..end + len;
        let bytes: usize = texts.get(own.clone()).into_iter().flatten().map(|it| it.len()).sum();
        end = own.end;
        match groups.last_mut() {
            Some(last) if held.max(bytes) < OWN_TABLE => (last.end, held) = (end, held + bytes),
            _ => {
                groups.push(own);
                held = bytes;
            }
        }
    }
    groups
}

#[derive(Default)]
struct Coded {
    /// Empty if the strings are as they came.
    table: Vec<u8>,
    bytes: Vec<u8>,
    lengths: Vec<u32>,
}

impl Coded {
    fn new(texts: &[&str]) -> Self {
        let texts = Vec::from_iter(texts.iter().map(|text| text.as_bytes()));
        if texts.iter().map(|text| text.len()).sum::<usize>() < LEAST_CODED {
            let lengths = texts.iter().map(|text| text.len() as u32).collect();
            return Self { table: Vec::new(), bytes: texts.concat(), lengths };
        }
        let (compressor, mut coded) = (Compressor::train(&texts), Self::default());
        for (symbol, len) in compressor.symbol_table().iter().zip(compressor.symbol_lengths()) {
            coded.table.extend(symbol.to_u64().to_le_bytes().into_iter().chain([*len]));
        }
        coded.table.resize(size_of::<Table>(), 0);
        for text in texts {
            let codes = compressor.compress(text);
            coded.bytes.extend_from_slice(&codes);
            coded.lengths.push(codes.len() as u32);
        }
        coded
    }
}

pub(super) struct CodedStrings {
    starts: Column,
    bytes: Section,
    /// The first string after each group.
    group_ends: Section,
    tables: Strings,
}

impl CodedStrings {
    pub(super) fn open(pack: &Pack, name: &str) -> io::Result<Self> {
        Ok(Self {
            starts: Column::open(pack, &format!("{name}.starts"))?,
            bytes: pack.section(name)?,
            group_ends: pack.section(&format!("{name}.groups"))?,
            tables: Strings::open(pack, &format!("{name}.tables"))?,
        })
    }

    pub(super) fn len(&self) -> usize {
        self.starts.len().saturating_sub(1)
    }

    /// A damaged string reads as empty, and its checksum has then made the segment unsound.
    #[inline]
    pub(super) fn get<'s>(&'s self, index: usize, buffer: &'s mut Vec<u8>) -> &'s str {
        let codes = self.bytes.get(self.starts.between(index..index + 1));
        let bytes = match self.group_of(index).0 {
            Some(table) => {
                let end = decode(table, codes, buffer, 0);
                buffer.get(..end).unwrap_or_default()
            }
            None => codes,
        };
        str::from_utf8(bytes).unwrap_or_default()
    }

    /// These strings with a byte after each. `starts` gets where each starts, and where one more would.
    pub(super) fn get_all<'b>(
        &self,
        range: Range<usize>,
        buffer: &'b mut Vec<u8>,
        starts: &mut Vec<u32>,
    ) -> &'b str {
        let Range { start: base, end } = self.starts.between(range.clone());
        let (all, mut from) = (self.bytes.get(base..end), 0);
        let (mut group, mut end) = (self.group_of(range.start), 0);
        starts.clear();
        starts.push(0);
        for (index, next) in range.clone().zip(self.starts.run(range.start + 1..range.end + 1)) {
            if index >= group.1 {
                group = self.group_of(index);
            }
            let next = (next as usize).saturating_sub(base);
            let codes = all.get(std::mem::replace(&mut from, next)..next).unwrap_or_default();
            end = match group.0 {
                Some(table) => decode(table, codes, buffer, end),
                None => put(codes, buffer, end),
            };
            end = put(b"\0", buffer, end);
            starts.push(end as u32);
        }
        str::from_utf8(buffer.get(..end).unwrap_or_default()).unwrap_or_default()
    }

    /// The table of a string's group, if it has one, and the first string after that group.
    #[inline]
    fn group_of(&self, index: usize) -> (Option<&Table>, usize) {
        let ends = self.group_ends.whole().as_chunks().0;
        let end = |end: &[u8; 4]| u32::from_le_bytes(*end) as usize;
        let group = ends.partition_point(|it| end(it) <= index);
        (self.tables.reader()(group).as_chunks().0.try_into().ok(), ends.get(group).map_or(0, end))
    }
}

/// So many bytes of the buffer, from `start` on.
#[inline]
fn room(buffer: &mut Vec<u8>, start: usize, len: usize) -> &mut [u8] {
    if buffer.len() < start + len {
        buffer.resize((start + len).max(256).next_power_of_two(), 0);
    }
    buffer.get_mut(start..start + len).unwrap_or_default()
}

/// Writes bytes at `start`, and gives their end.
#[inline]
fn put(bytes: &[u8], buffer: &mut Vec<u8>, start: usize) -> usize {
    room(buffer, start, bytes.len()).copy_from_slice(bytes);
    start + bytes.len()
}

/// Likewise for what the codes stand for. The crate's decoder needs a copy of the table, and is
/// unsafe code that trusts its input.
#[expect(clippy::indexing_slicing, reason = "a byte is a place in the table, and there is room")]
#[inline]
fn decode(table: &Table, codes: &[u8], buffer: &mut Vec<u8>, start: usize) -> usize {
    let (room, mut codes, mut end) = (room(buffer, start, codes.len() * 8), codes.iter(), 0);
    while let Some(code) = codes.next() {
        if *code == ESCAPE_CODE {
            room[end] = codes.next().copied().unwrap_or_default();
            end += 1;
        } else {
            let [symbol @ .., len] = &table[usize::from(*code)];
            room[end..end + 8].copy_from_slice(symbol);
            end += usize::from(*len).min(8);
        }
    }
    start + end
}
