//! Zip archives and xlsx workbooks, as the files that they hold. Nothing is unpacked to disk.

mod directory;
mod limits;
mod merge;
mod sheet;
mod workbook;

use std::io::{self, Read};
use std::rc::Rc;

use soc_core::record::Time;

use crate::container::{Flow, Halt};
use crate::storage::{Compression, File};
use directory::{Contents, Entry};
use limits::Budget;
pub(crate) use merge::read_archive;

const PROGRESS_STEP: u64 = 4 << 20;
const DAMAGED: &str = "the zip data is cut short or corrupt; copy the file again";

/// A member of an archive, or a sheet as CSV.
pub(crate) struct Member<'r> {
    pub(crate) file: Rc<File<'r>>,
    pub(crate) place: Place,
    /// Whether the outermost file holds no other.
    is_alone: bool,
}

/// Where a member is in the outermost file.
#[derive(Clone)]
pub(crate) struct Place {
    /// Such as `"march.zip", "alerts.xlsx", sheet "Open"`. It is empty for the outermost file.
    pub(crate) name: String,
    /// The stored bytes that stand for it. Inside an inner archive, this is its share of them.
    start: u64,
    stored: u64,
    depth: usize,
    modified: Option<Time>,
}

impl Place {
    fn inner(&self, what: &str, name: &str) -> Self {
        let count = name.chars().count();
        let end: String = name.chars().skip(count.saturating_sub(80)).collect();
        let outer = if self.name.is_empty() { String::new() } else { format!("{}, ", self.name) };
        let cut = if end.len() < name.len() { "..." } else { "" };
        Self { name: format!("{outer}{what}\"{cut}{end}\""), ..self.clone() }
    }

    /// The stored bytes that stand for `part` of its `whole` length.
    fn share(&self, part: u64, whole: u64) -> u64 {
        let share = u128::from(self.stored) * u128::from(part.min(whole));
        (share / u128::from(whole.max(1))) as u64
    }
}

/// Receives the members of an archive.
pub(crate) trait Visitor {
    fn read(&mut self, member: &Member<'_>) -> Flow;

    /// The member of this name, or without one the whole file, cannot be read.
    fn refuse(&mut self, name: &str, message: &str) -> Flow;

    /// Receives a count of the outermost file's bytes.
    fn progress(&mut self, bytes: u64) -> Flow;
}

/// A message about the member of this name, if there is one.
pub(crate) fn in_member(name: &str, message: &str) -> String {
    if name.is_empty() { message.into() } else { format!("in {name}: {message}") }
}

/// Why a member is not read.
enum Fault {
    Refused(String),
    Halt(Halt),
}

impl From<Halt> for Fault {
    fn from(halt: Halt) -> Self {
        Self::Halt(halt)
    }
}

impl From<&str> for Fault {
    fn from(message: &str) -> Self {
        Self::Refused(message.into())
    }
}

/// Tells a failing disk from damaged data.
fn fault(file: &File<'_>, error: impl Into<io::Error>) -> Fault {
    if file.has_failed() { Halt::Io(error.into()).into() } else { DAMAGED.into() }
}

pub(crate) fn is_archive(file: &Rc<File<'_>>) -> io::Result<bool> {
    Ok(matches!(*file.magic()?, [b'P', b'K', 3, 4] | [b'P', b'K', 5, 6]))
}

/// Hands `visitor` each member, and says whether the archive is whole. One that is `growing`
/// lacks its directory, which comes last.
pub(crate) fn visit(file: &Rc<File<'_>>, growing: bool, visitor: &mut dyn Visitor) -> Flow<bool> {
    let place = Place { name: String::new(), start: 0, stored: file.len, depth: 0, modified: None };
    let mut unpacker =
        Unpacker { visitor, budget: Budget::default(), unreported: 0, is_alone: true };
    match unpacker.archive(file, &place) {
        Err(Fault::Refused(message)) if growing && message == DAMAGED => Ok(false),
        outcome => unpacker.settle(&place, outcome).map(|()| true),
    }
}

struct Unpacker<'v> {
    visitor: &'v mut dyn Visitor,
    budget: Budget,
    /// The bytes unpacked since progress was last reported.
    unreported: u64,
    is_alone: bool,
}

impl Unpacker<'_> {
    /// A refusal costs only the member at `place`.
    fn settle(&mut self, place: &Place, outcome: Result<(), Fault>) -> Flow {
        match outcome {
            Ok(()) => Ok(()),
            Err(Fault::Refused(message)) => self.visitor.refuse(&place.name, &message),
            Err(Fault::Halt(halt)) => Err(halt),
        }
    }

    fn archive(&mut self, file: &Rc<File<'_>>, place: &Place) -> Result<(), Fault> {
        let entries = directory::list(file, place, &mut self.budget)?;
        match directory::contents(&entries) {
            Contents::Workbook => return self.workbook(file, place, &entries),
            Contents::Document(message) => return Err(message.into()),
            Contents::Files => limits::check_depth(place.depth)?,
        }
        let files: Vec<_> = entries.iter().filter(|entry| !entry.is_clutter()).collect();
        self.is_alone &= files.len() == 1;
        for entry in files {
            let outcome = self.member(file, entry);
            self.settle(&entry.place, outcome)?;
        }
        Ok(())
    }

    fn member(&mut self, archive: &Rc<File<'_>>, entry: &Entry) -> Result<(), Fault> {
        let (file, place) = (entry.open(archive)?, &entry.place);
        let holds_others = is_archive(&file).map_err(Halt::Io)?;
        if holds_others && !file.can_seek() {
            limits::check_inner_archive(file.len)?;
        }
        self.check(&file, entry)?;
        if holds_others {
            return self.archive(&seekable(file)?, place);
        }
        if let Some(compression) = Compression::of(&file.magic().map_err(Halt::Io)?) {
            // Damage in it is reported by the read, which keeps what came before.
            let most = self.budget.most(place.stored);
            let (size, _) =
                self.measure(compression.decode(file.open(Rc::default())), most, place)?;
            self.budget.spend(size, place.stored)?;
        }
        Ok(self.visitor.read(&Member { file, place: place.clone(), is_alone: self.is_alone })?)
    }

    /// Unpacks an entry once without keeping it, so that no record comes from one that is corrupt
    /// or larger than it declares.
    fn check(&mut self, file: &Rc<File<'_>>, entry: &Entry) -> Result<(), Fault> {
        self.budget.check(entry.size, entry.place.stored)?;
        self.budget.spend(entry.size, entry.place.stored)?;
        let mut content = flate2::CrcReader::new(file.open(Rc::default()));
        let (size, outcome) = self.measure(&mut content, entry.size, &entry.place)?;
        outcome.map_err(|error| fault(file, error))?;
        // guard: format_declared_size
        if size > entry.size {
            return Err("it unpacks to more than the size that it declares; pack it again".into());
        }
        // guard: format_member_checksum
        if size < entry.size || content.crc().sum() != entry.crc {
            return Err("it is corrupt, as its checksum shows; copy the file again".into());
        }
        Ok(())
    }

    /// Reads until the end, an error, or one byte more than `most`.
    fn measure(
        &mut self,
        content: impl Read,
        most: u64,
        place: &Place,
    ) -> Flow<(u64, io::Result<()>)> {
        let mut content = content.take(most + 1);
        loop {
            let outcome = io::copy(&mut content.by_ref().take(PROGRESS_STEP), &mut io::sink());
            // Opening a member is work too, however small it is.
            self.note_work(outcome.as_ref().map_or(0, |count| *count).max(16 << 10), place)?;
            if !matches!(outcome, Ok(PROGRESS_STEP)) {
                return Ok((most + 1 - content.limit(), outcome.map(drop)));
            }
        }
    }

    /// Reports progress if that is due, which also lets the caller stop.
    fn note_work(&mut self, bytes: u64, place: &Place) -> Flow {
        self.unreported += bytes;
        if self.unreported < PROGRESS_STEP {
            return Ok(());
        }
        self.unreported = 0;
        self.visitor.progress(place.start)
    }
}

/// An archive is read from its end, so one that is itself compressed is held in memory.
fn seekable(file: Rc<File<'_>>) -> Result<Rc<File<'_>>, Fault> {
    if file.can_seek() {
        return Ok(file);
    }
    let mut bytes = Vec::with_capacity(file.len as usize);
    let read = file.open(Rc::default()).take(file.len).read_to_end(&mut bytes);
    read.and_then(|_| File::new(io::Cursor::new(bytes))).map_err(|error| fault(&file, error))
}
