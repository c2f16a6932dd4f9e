//! The files of approvals and verdicts, which the server and the approvers all write.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt, fchown};
use std::path::Path;

use crate::audit::Access;

/// Opens a file of the folder to read and write, and makes it if it is missing.
pub(crate) fn open(access: Access, folder: &Path, name: &str) -> io::Result<File> {
    let file = access.open_file(&folder.join(name))?;
    let found = file.metadata()?;
    // A file made under `sudo` goes to the folder's owner, or the server could not open it.
    if rustix::process::geteuid().is_root()
        && (found.uid(), found.len(), found.nlink()) == (0, 0, 1)
    {
        fchown(&file, Some(fs::metadata(folder)?.uid()), None)?;
    }
    Ok(file)
}

/// Adds whole lines durably, or none. The caller holds the file's lock.
pub(crate) fn append_lines(file: &File, folder: &Path, lines: &[u8]) -> io::Result<()> {
    let end = end_of_last_line(file)?;
    // What follows it was left by a crash, and nobody was told that it is stored.
    // guard: torn_line_is_dropped
    file.set_len(end)?;
    let written = file.write_all_at(lines, end).and_then(|()| file.sync_data());
    // guard: failed_append_is_undone
    written.inspect_err(|_| drop(file.set_len(end)))?;
    if end == 0 { File::open(folder)?.sync_all() } else { Ok(()) }
}

/// Passes on each whole line from `offset` on, with its line break.
pub(crate) fn read_lines(
    mut file: &File,
    offset: u64,
    mut found: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    let (mut reader, mut line) = (BufReader::with_capacity(1 << 16, file), Vec::new());
    while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        found(&line)?;
        line.clear();
    }
    Ok(())
}

fn end_of_last_line(file: &File) -> io::Result<u64> {
    let (mut end, mut block) = (file.metadata()?.len(), [0; 4_096]);
    while end > 0 {
        let start = end.saturating_sub(block.len() as u64);
        let (block, _) = block.split_at_mut((end - start) as usize);
        file.read_exact_at(block, start)?;
        if let Some(at) = block.iter().rposition(|byte| *byte == b'\n') {
            return Ok(start + at as u64 + 1);
        }
        end = start;
    }
    Ok(0)
}
