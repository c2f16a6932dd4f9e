//! The table of a declared lookup, from a file that may change.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use soc_core::lookup::{Lookup, LookupError, Rows, Table};
use soc_core::port::{Context, PortError};

use crate::source::Stamp;

/// File times are coarse, so a file this young may change again under the same stamp.
const CLOCK_TICK: Duration = Duration::from_millis(50);

/// Why a table cannot be served. The message is for the operator, and its text is escaped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TableError {
    /// The file cannot be read.
    #[error("cannot read it; check `file` and the file's permissions: {0}")]
    Io(io::Error),
    /// Part of it cannot be read, so a key that it holds might not be found.
    #[error("{0}")]
    Unreadable(String),
    /// Its rows do not fit the declaration.
    #[error(transparent)]
    Rows(#[from] LookupError),
}

impl From<io::Error> for TableError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// Reads a CSV or JSON table whole.
pub fn read_rows(lookup: &Lookup, input: impl Read + Seek) -> Result<Rows, TableError> {
    let table = soc_formats::read_table(input, lookup.key())?;
    if let Some(problem) = table.problems.first() {
        let line = problem.line.map(|line| format!("line {line}: ")).unwrap_or_default();
        return Err(TableError::Unreadable(line + &problem.message.escaped()));
    }
    if table.rows.is_empty() {
        return Err(TableError::Unreadable(format!(
            "it has no row with the column `{}`",
            lookup.key()
        )));
    }
    Ok(lookup.rows(table.rows.iter().map(|row| |column: &str| row.get(column)))?)
}

/// A table that is read again when its file changes. While the file is broken, lookups are
/// refused: the old rows might be wrong by now.
pub struct FileTable {
    lookup: Lookup,
    path: PathBuf,
    on_failure: Box<dyn Fn(&TableError) + Send + Sync>,
    last: Mutex<Reading>,
}

struct Reading {
    /// The file that was read; `None` if it may have changed since without showing it.
    stamp: Option<Stamp>,
    rows: Option<Rows>,
}

fn open(path: &Path) -> Result<File, TableError> {
    // Opening a pipe would wait for ever.
    if !path.metadata()?.is_file() {
        return Err(TableError::Unreadable("it is not a regular file: check `file`".into()));
    }
    Ok(File::open(path)?)
}

fn stamp_of(path: &Path) -> Option<Stamp> {
    Some(Stamp::of(path, &path.metadata().ok()?))
}

/// The stamp, if it is old enough that any later change will show in it.
fn trusted(stamp: Option<Stamp>) -> Option<Stamp> {
    stamp.filter(|stamp| stamp.age(SystemTime::now().into()) > CLOCK_TICK)
}

impl FileTable {
    /// Reads the table now. `on_failure` hears when a table that worked stops working.
    pub fn open(
        lookup: Lookup,
        path: &Path,
        on_failure: impl Fn(&TableError) + Send + Sync + 'static,
    ) -> Result<Self, TableError> {
        let stamp = trusted(stamp_of(path));
        let rows = Some(read_rows(&lookup, open(path)?)?);
        let last = Mutex::new(Reading { stamp, rows });
        Ok(Self { lookup, path: path.to_owned(), on_failure: Box::new(on_failure), last })
    }
}

impl Table for FileTable {
    fn rows(&self, _: &Context) -> Result<Rows, PortError> {
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        let stamp = stamp_of(&self.path);
        if stamp.is_none() || stamp != last.stamp {
            last.stamp = trusted(stamp);
            let read = open(&self.path).and_then(|file| read_rows(&self.lookup, file));
            if let (Err(error), Some(_)) = (&read, &last.rows) {
                (self.on_failure)(error);
            }
            // guard: broken_table_is_no_answer
            last.rows = read.ok();
        }
        last.rows.clone().ok_or(PortError::Unavailable)
    }
}
