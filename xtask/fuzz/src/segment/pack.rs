//! A segment's container, as soc-store's `pack.rs` and `blocks.rs` write it, and edits to it.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

const BLOCK_BYTES: usize = 4096;
/// An edit is its kind, two bytes for a section or column, two for a place in it, and a value.
pub(super) const EDIT_BYTES: usize = 6;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Footer {
    sections: BTreeMap<String, Range<usize>>,
    bounds: BTreeMap<String, [u64; 2]>,
}

#[derive(Clone, PartialEq)]
pub(super) struct Pack {
    blocks: Vec<u8>,
    footer: Footer,
}

impl Pack {
    /// The first `len` bytes of the file are its sections.
    pub(super) fn open(file: &[u8], len: usize) -> Self {
        let footer = postcard::from_bytes(&file[len + len.div_ceil(BLOCK_BYTES) * 4..]).unwrap();
        Self { blocks: file[..len].to_vec(), footer }
    }

    /// The number by which an edit names this section.
    #[cfg(test)]
    pub(super) fn number_of(&self, section: &str) -> u8 {
        self.footer.sections.keys().position(|name| name == section).unwrap() as u8
    }

    /// The file with the right checksums, and the checksum of its tail.
    pub(super) fn sealed(&self) -> (Vec<u8>, u32) {
        let blocks = self.blocks.chunks(BLOCK_BYTES);
        let checksums = Vec::from_iter(blocks.flat_map(|it| crc32fast::hash(it).to_le_bytes()));
        let tail = postcard::to_extend(&self.footer, checksums).unwrap();
        ([self.blocks.as_slice(), &tail].concat(), crc32fast::hash(&tail))
    }

    pub(super) fn edit(&mut self, [kind, a, b, c, d, value]: [u8; EDIT_BYTES]) {
        let [which, place] = [[a, b], [c, d]].map(|it| usize::from(u16::from_le_bytes(it)));
        let Footer { sections, bounds } = &mut self.footer;
        let other = nth(sections, place).clone();
        let (section, bounds) = (nth(sections, which), nth(bounds, which));
        let bytes = self.blocks.get_mut(section.clone()).unwrap_or_default();
        let at = place.checked_rem(bytes.len()).unwrap_or(0);
        let rest = bytes[at..].iter_mut();
        let step = isize::from(value.cast_signed());
        // A power of two, or one less.
        let extreme = (1_u64 << (value % 64)).wrapping_sub((value / 64 % 2).into());
        let extreme = if value < 128 { extreme } else { !extreme };
        match kind % 12 {
            0 | 1 => rest.take(1).for_each(|byte| *byte ^= value),
            2 => rest.take(1).for_each(|byte| *byte = byte.wrapping_add(value)),
            3 => rest.take(4).zip(extreme.to_le_bytes()).for_each(|(byte, new)| *byte = new),
            4 => rest.zip(extreme.to_le_bytes()).for_each(|(byte, new)| *byte = new),
            5 => rest.take(value.into()).for_each(|byte| *byte = 0xff),
            6 => rest.for_each(|byte| *byte = value),
            7 => section.start = section.start.saturating_add_signed(step),
            8 if value == 0 => section.end = section.start + at,
            8 => section.end = section.end.saturating_add_signed(step),
            9 => *section = other,
            10 => bounds[place % 2] = extreme,
            _ => bounds[place % 2] = bounds[place % 2].wrapping_add_signed(step as i64),
        }
    }
}

fn nth<T>(map: &mut BTreeMap<String, T>, number: usize) -> &mut T {
    let count = map.len();
    map.values_mut().nth(number % count).unwrap()
}
