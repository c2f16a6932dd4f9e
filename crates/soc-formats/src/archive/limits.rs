//! The limits of an archive or workbook, which count all that is nested in it.

use quick_xml::events::Event;

use super::Fault;

const MAX_UNPACKED: u64 = 4 << 30;
const MAX_RATIO: u64 = 200;
/// What may be unpacked beyond the ratio, since small files can be very regular.
const ALLOWANCE: u64 = 32 << 20;
const MAX_MEMBERS: usize = 10_000;
const MAX_DEPTH: usize = 3;
/// For each thing that is held in memory: an inner archive, shared strings, styles, a sheet's text.
pub(super) const MAX_HELD: u64 = 256 << 20;
const MAX_SHEET_XML: u64 = 1 << 30;
/// For the parts of a workbook that describe it.
const MAX_OTHER_XML: u64 = 16 << 20;

/// What has been used so far.
#[derive(Default)]
pub(super) struct Budget {
    unpacked: u64,
    beyond_ratio: u64,
    members: usize,
}

impl Budget {
    /// The most that `stored` bytes of the outermost file may unpack to.
    pub(super) fn most(&self, stored: u64) -> u64 {
        self.most_by_ratio(stored).min(MAX_UNPACKED.saturating_sub(self.unpacked))
    }

    fn most_by_ratio(&self, stored: u64) -> u64 {
        stored.saturating_mul(MAX_RATIO).saturating_add(ALLOWANCE.saturating_sub(self.beyond_ratio))
    }

    pub(super) fn check(&self, size: u64, stored: u64) -> Result<(), Fault> {
        // guard: format_unpacked_size
        if size > MAX_UNPACKED.saturating_sub(self.unpacked) {
            return Err(
                "it takes the file past the limit of 4 GiB unpacked; unpack or split the file"
                    .into(),
            );
        }
        // guard: format_unpacked_ratio
        if size > self.most_by_ratio(stored) {
            return Err("it unpacks past the ratio limit, 200 times its stored size; if you trust it, unpack it or save it as CSV".into());
        }
        Ok(())
    }

    /// Counts `size` even if it is too much, since the work has been done.
    pub(super) fn spend(&mut self, size: u64, stored: u64) -> Result<(), Fault> {
        let outcome = self.check(size, stored);
        self.unpacked = self.unpacked.saturating_add(size);
        let beyond = size.saturating_sub(stored.saturating_mul(MAX_RATIO));
        self.beyond_ratio = self.beyond_ratio.saturating_add(beyond);
        outcome
    }

    /// The sheets of a workbook share its `stored` bytes. Gives those that are left for the others.
    pub(super) fn spend_on_sheet(&mut self, size: u64, stored: u64) -> (u64, Result<(), Fault>) {
        let mut outcome = self.spend(size, stored);
        // guard: format_sheet_size
        if size > MAX_HELD {
            outcome = Err("its cells are past the size limit of 256 MiB; save it as CSV".into());
        }
        (stored.saturating_sub(size / MAX_RATIO), outcome)
    }

    pub(super) fn add_members(&mut self, count: usize) -> Result<(), Fault> {
        // guard: format_member_count
        if count > MAX_MEMBERS.saturating_sub(self.members) {
            return Err(
                "the file is past the limit of 10,000 members and sheets; unpack or split it"
                    .into(),
            );
        }
        self.members += count;
        Ok(())
    }
}

/// `depth` is the count of archives around an archive.
pub(super) fn check_depth(depth: usize) -> Result<(), Fault> {
    // guard: format_archive_depth
    if depth >= MAX_DEPTH {
        return Err("it is past the nesting limit of 3 archives; unpack the outer ones".into());
    }
    Ok(())
}

pub(super) fn check_inner_archive(size: u64) -> Result<(), Fault> {
    // guard: format_inner_archive_size
    if size > MAX_HELD {
        return Err("it is past the limit of 256 MiB for an archive or workbook inside another; unpack the outer one".into());
    }
    Ok(())
}

/// For a part of a workbook, by its path in lower case.
pub(super) fn check_part(path: &str, size: u64) -> Result<(), Fault> {
    let most = match path {
        _ if path.ends_with("sharedstrings.xml") => MAX_HELD,
        _ if path.contains("sheet") && path.ends_with(".xml") && !path.ends_with("styles.xml") => {
            MAX_SHEET_XML
        }
        _ => MAX_OTHER_XML,
    };
    // guard: format_workbook_part_size
    if size > most {
        let most = most >> 20;
        return Err(Fault::Refused(format!(
            "it is past its size limit of {most} MiB; save the sheets as CSV"
        )));
    }
    Ok(())
}

/// calamine gives each style its own copy of a font's name and a number format.
pub(super) fn check_styles(xml: &[u8]) -> Result<(), Fault> {
    let (mut reader, mut count, mut longest) = (quick_xml::Reader::from_reader(xml), 0, 0);
    reader.config_mut().check_end_names = false;
    reader.config_mut().allow_unmatched_ends = true;
    loop {
        match reader.read_event() {
            Ok(Event::Start(tag) | Event::Empty(tag)) => {
                count += 1;
                // Only the root is long in a real workbook, with its namespaces.
                let is_root = tag.local_name().as_ref() == "styleSheet";
                longest = longest.max(if is_root { 0 } else { tag.len() as u64 });
            }
            Ok(Event::Eof) => break,
            Ok(_) => {}
            Err(_) => return Err(super::DAMAGED.into()),
        }
    }
    // guard: format_workbook_styles
    if count * (longest + 256) > MAX_HELD {
        return Err("it is past the limit of 256 MiB in memory; save the sheets as CSV".into());
    }
    Ok(())
}
