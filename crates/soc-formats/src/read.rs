//! The entry points.

use std::io::{self, Read, Seek};
use std::ops::ControlFlow;

use crate::archive::{is_archive, read_archive};
use crate::input::File;
use crate::reader::Reader;
use crate::{Checkpoint, Event, ReadOptions, Report};

/// What came of going on from a checkpoint.
#[derive(Debug)]
pub enum Resumed {
    /// The events before the checkpoint and those of this call are those of a fresh read.
    Read(Report),
    /// What was appended changes how earlier lines read: a last line grew, or a row decided the
    /// date order. Drop all records of the file, those of this call too, and [`read`] it anew.
    Void,
}

/// Reads `input` from its start, and calls `on_event` until that breaks. The members of a zip
/// archive and the sheets of a workbook are each read as a file, into one report.
///
/// # Errors
/// Only if `input` itself fails. Whatever is wrong with its content is a problem in the report.
pub fn read(
    input: impl Read + Seek,
    options: &ReadOptions,
    mut on_event: impl FnMut(Event) -> ControlFlow<()>,
) -> io::Result<Report> {
    let file = File::new(input)?;
    if is_archive(&file)? {
        return read_archive(&file, options, &mut on_event);
    }
    let outcome = Reader::new(file, options, None, &mut on_event).run()?;
    // Only going on from a checkpoint can be void.
    outcome.ok_or_else(|| io::Error::other("the file changed while it was read"))
}

/// Reads what follows `checkpoint`. `input` is the whole file, at any position.
///
/// # Errors
/// Only if `input` itself fails.
pub fn resume(
    input: impl Read + Seek,
    options: &ReadOptions,
    checkpoint: &Checkpoint,
    mut on_event: impl FnMut(Event) -> ControlFlow<()>,
) -> io::Result<Resumed> {
    let file = File::new(input)?;
    // It was still empty at the checkpoint.
    if is_archive(&file)? {
        return Ok(Resumed::Void);
    }
    let outcome = Reader::new(file, options, Some(checkpoint), &mut on_event).run()?;
    Ok(outcome.map_or(Resumed::Void, Resumed::Read))
}
