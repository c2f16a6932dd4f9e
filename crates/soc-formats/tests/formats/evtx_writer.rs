//! Writes small Windows event logs, as [MS-EVEN6] describes their binary XML.

use ::evtx::checksum_ieee;

pub(crate) const FILE_HEADER: usize = 4096;
pub(crate) const CHUNK: usize = 64 << 10;
pub(crate) const CHUNK_HEADER: usize = 512;
/// 2025-03-04T10:00:00Z.
const FILETIME: u64 = 133_855_560_000_000_000;
const FRAGMENT: [u8; 4] = [0x0f, 1, 1, 0];
const STRING: u8 = 0x01;
const UINT16: u8 = 0x06;
const TIME: u8 = 0x11;

/// A chunk of logons, which share one template.
pub(crate) struct Chunk {
    bytes: Vec<u8>,
    template: Option<usize>,
    /// How often the template repeats the user's name.
    repeats: usize,
    ids: std::ops::Range<u64>,
    /// Where each record starts.
    pub(crate) starts: Vec<usize>,
}

impl Chunk {
    pub(crate) fn new(first_id: u64, repeats: usize) -> Self {
        let mut bytes = b"ElfChnk\0".to_vec();
        bytes.resize(CHUNK_HEADER, 0);
        Self { bytes, template: None, repeats, ids: first_id..first_id, starts: Vec::new() }
    }

    pub(crate) fn of(first_id: u64, users: &[&str]) -> Self {
        let mut chunk = Self::new(first_id, 1);
        users.iter().for_each(|user| chunk.logon(user));
        chunk.write_header();
        chunk
    }

    pub(crate) fn logon(&mut self, user: &str) {
        let start = self.bytes.len();
        self.starts.push(start);
        self.put(b"**\0\0\0\0\0\0");
        self.put(&self.ids.end.to_le_bytes());
        self.put(&FILETIME.to_le_bytes());
        self.ids.end += 1;
        self.put(&FRAGMENT);
        self.put(&[0x0c, 1, 0, 0, 0, 0]);
        let (is_first, here) = (self.template.is_none(), self.bytes.len() + 4);
        let template = *self.template.get_or_insert(here);
        self.put_u32(template);
        if is_first {
            self.put(&[0; 20]);
            self.sized(Self::write_template);
        }
        let values = [
            (UINT16, 4624_u16.to_le_bytes().to_vec()),
            (TIME, FILETIME.to_le_bytes().to_vec()),
            (STRING, utf16(user)),
        ];
        self.put_u32(values.len());
        for (sort, value) in &values {
            self.put(&(value.len() as u16).to_le_bytes());
            self.put(&[*sort, 0]);
        }
        values.iter().for_each(|(_, value)| self.put(value));
        self.put(&[0]);
        let size = self.bytes.len() + 4 - start;
        self.put_u32(size);
        self.set_u32(start + 4, size);
    }

    /// Makes the header count the records so far.
    pub(crate) fn write_header(&mut self) {
        let (first, last) = (self.ids.start, self.ids.end.wrapping_sub(1));
        self.bytes[8..40]
            .copy_from_slice(&[first, last, first, last].map(u64::to_le_bytes).concat());
        self.set_u32(40, 128);
        self.set_u32(44, self.starts.last().copied().unwrap_or(0));
        self.set_u32(48, self.bytes.len());
        self.set_u32(52, checksum_ieee(&self.bytes[CHUNK_HEADER..]) as usize);
        let header = [&self.bytes[..120], &self.bytes[128..CHUNK_HEADER]].concat();
        self.set_u32(124, checksum_ieee(&header) as usize);
    }

    fn write_template(&mut self) {
        self.put(&FRAGMENT);
        self.element("Event", None, |it| {
            it.element("System", None, |it| {
                it.element("EventID", None, |it| it.put(&[0x0d, 0, 0, UINT16]));
                it.element("TimeCreated", None, |it| it.put(&[0x0d, 1, 0, TIME]));
                it.element("Channel", None, |it| it.put(&text("Security")));
                it.element("Computer", None, |it| it.put(&text("ws-14")));
            });
            it.element("EventData", None, |it| {
                it.element("Data", Some(("Name", &text("TargetUserName"))), |it| {
                    it.put(&[0x0d, 2, 0, STRING].repeat(it.repeats));
                });
            });
        });
        self.put(&[0]);
    }

    fn element(&mut self, name: &str, attribute: Option<(&str, &[u8])>, fill: impl Fn(&mut Self)) {
        self.put(&[if attribute.is_some() { 0x41 } else { 0x01 }, 0xff, 0xff]);
        self.sized(|it| {
            it.name(name);
            if let Some((name, value)) = attribute {
                it.sized(|it| {
                    it.put(&[0x06]);
                    it.name(name);
                    it.put(value);
                });
            }
            it.put(&[0x02]);
            fill(it);
            it.put(&[0x04]);
        });
    }

    fn name(&mut self, name: &str) {
        self.put_u32(self.bytes.len() + 4);
        self.put(&[0; 6]);
        self.put(&(name.len() as u16).to_le_bytes());
        self.put(&utf16(name));
        self.put(&[0, 0]);
    }

    /// Writes something after its size.
    fn sized(&mut self, write: impl FnOnce(&mut Self)) {
        let at = self.bytes.len();
        self.put_u32(0);
        write(self);
        self.set_u32(at, self.bytes.len() - at - 4);
    }

    fn put(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
    }

    fn put_u32(&mut self, number: usize) {
        self.put(&(number as u32).to_le_bytes());
    }

    fn set_u32(&mut self, at: usize, number: usize) {
        self.bytes[at..at + 4].copy_from_slice(&(number as u32).to_le_bytes());
    }
}

fn utf16(text: &str) -> Vec<u8> {
    crate::support::utf16(text, u16::to_le_bytes)
}

fn text(text: &str) -> Vec<u8> {
    [vec![0x05, STRING, text.len() as u8, 0], utf16(text)].concat()
}

/// A log whose header counts `counted` chunks.
pub(crate) fn log(counted: u8, chunks: &[Chunk]) -> Vec<u8> {
    let mut bytes = b"ElfFile\0".to_vec();
    bytes.resize(FILE_HEADER, 0);
    bytes[32..43].copy_from_slice(&[128, 0, 0, 0, 1, 0, 3, 0, 0, 16, counted]);
    for chunk in chunks {
        assert!(chunk.bytes.len() <= CHUNK);
        bytes.extend(&chunk.bytes);
        bytes.resize(bytes.len() + CHUNK - chunk.bytes.len(), 0);
    }
    bytes
}
