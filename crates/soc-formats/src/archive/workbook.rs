//! The sheets of an xlsx workbook.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::rc::Rc;

use calamine::{Reader, SheetType, Xlsx, XlsxError};

use super::directory::Entry;
use super::sheet::Sheet;
use super::{Fault, Member, Place, Unpacker, fault, limits};
use crate::container::Halt;
use crate::storage::{Cursor, File};

/// About what a cell takes as XML.
const CELL_BYTES: u64 = 32;

/// What calamine may read. It follows the workbook's own references, and has no limits.
#[derive(Default)]
struct Access {
    /// By where a part starts, why it must not be read.
    refused: BTreeMap<u64, String>,
    /// How many more bytes may be read, once the workbook is open.
    left: Cell<Option<u64>>,
    /// Why a read was last denied.
    denial: RefCell<Option<String>>,
}

struct Guarded<'a, 'r>(Cursor<'r>, &'a Access);

impl Read for Guarded<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self(cursor, access) = self;
        // guard: format_refused_part
        let mut denial = access.refused.get(&cursor.stream_position()?).cloned();
        // guard: format_shared_sheet
        if access.left.get() == Some(0) {
            denial =
                Some("it overlaps another sheet, as in a zip bomb; save the workbook again".into());
        }
        if denial.is_some() {
            access.denial.replace(denial);
            return Err(ErrorKind::PermissionDenied.into());
        }
        let count = cursor.read(buffer)?;
        access.left.set(access.left.get().map(|left| left.saturating_sub(count as u64)));
        Ok(count)
    }
}

impl Seek for Guarded<'_, '_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

impl Access {
    fn fault(&self, file: &File<'_>, error: XlsxError) -> Fault {
        match self.denial.take() {
            Some(message) => Fault::Refused(message),
            None if file.has_failed() => Halt::Io(io::Error::other(error.to_string())).into(),
            None => "the workbook is damaged; save it again, or save it as CSV".into(),
        }
    }
}

impl Unpacker<'_> {
    pub(super) fn workbook(
        &mut self,
        file: &Rc<File<'_>>,
        place: &Place,
        parts: &[Entry],
    ) -> Result<(), Fault> {
        let access = self.check_parts(file, place, parts)?;
        let mut workbook = Xlsx::new(Guarded(file.cursor(), &access))
            .map_err(|error| access.fault(file, error))?;
        let all = workbook.sheets_metadata().iter();
        let sheets = all.filter(|sheet| sheet.typ == SheetType::WorkSheet);
        let names: Vec<String> = sheets.map(|sheet| sheet.name.clone()).collect();
        self.budget.add_members(names.len())?;
        self.is_alone &= names.len() == 1;
        // No sheet is read twice, so together they take no more than the file.
        access.left.set(Some(file.len));
        let (mut seen, mut stored) = (BTreeSet::new(), place.stored);
        for name in &names {
            // The damage of a part that calamine can do without was no fault.
            access.denial.take();
            let place = place.inner("sheet ", name);
            let outcome = match seen.insert(name) {
                true => self.sheet(&mut workbook, name, &place, &mut stored, |error| {
                    access.fault(file, error)
                }),
                false => Err("another sheet has the same name; rename it".into()),
            };
            self.settle(&place, outcome)?;
        }
        Ok(())
    }

    /// A part that is refused matters only if a sheet needs it.
    fn check_parts(
        &mut self,
        file: &Rc<File<'_>>,
        place: &Place,
        parts: &[Entry],
    ) -> Result<Access, Fault> {
        let mut access = Access::default();
        for part in parts {
            let name = part.place.name.strip_prefix(&place.name).unwrap_or_default();
            let about = |message| {
                format!("the part {} is not read: {message}", name.trim_start_matches(", "))
            };
            match self.check_part(file, part) {
                Ok(()) => {}
                Err(Fault::Refused(message)) => {
                    _ = access.refused.insert(part.header_start, about(message))
                }
                Err(halt) => return Err(halt),
            }
        }
        Ok(access)
    }

    fn check_part(&mut self, file: &Rc<File<'_>>, part: &Entry) -> Result<(), Fault> {
        limits::check_part(&part.path, part.size)?;
        let content = part.open(file)?;
        self.check(&content, part)?;
        if part.path.ends_with("styles.xml") {
            let mut xml = Vec::new();
            content
                .open(Rc::default())
                .read_to_end(&mut xml)
                .map_err(|error| fault(file, error))?;
            limits::check_styles(&xml)?;
        }
        Ok(())
    }

    fn sheet(
        &mut self,
        workbook: &mut Xlsx<Guarded<'_, '_>>,
        name: &str,
        place: &Place,
        stored: &mut u64,
        fault: impl Fn(XlsxError) -> Fault,
    ) -> Result<(), Fault> {
        let mut cells = workbook.worksheet_cells_reader(name).map_err(&fault)?;
        let (mut sheet, most) = (Sheet::default(), self.budget.most(*stored).min(limits::MAX_HELD));
        loop {
            self.note_work(CELL_BYTES, place)?;
            match cells.next_cell().map_err(&fault)? {
                Some(cell) => sheet.add(cell.get_position(), cell.get_value()),
                None => break,
            }
            // Any number of cells can share one long text.
            if sheet.size() > most {
                break;
            }
        }
        let (left, outcome) = self.budget.spend_on_sheet(sheet.size(), *stored);
        *stored = left;
        outcome?;
        let file = File::new(io::Cursor::new(sheet.into_csv())).map_err(Halt::Io)?;
        Ok(self.visitor.read(&Member { file, place: place.clone(), is_alone: self.is_alone })?)
    }
}
