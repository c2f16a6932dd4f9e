//! Verifies the chain from where the last verification ended.

use std::io;

use super::block::{Block, lines};
use super::index::Part;
use super::verify::{Progress, Rules, verify};
use super::{AuditView, Checkpoint, Place, Verification};

#[derive(Default)]
pub(super) struct Verified {
    /// The digests of the blocks that `progress` stands for.
    digests: Vec<u64>,
    files: usize,
    key_id: Option<String>,
    progress: Progress,
    /// The last record of the last chain that was whole.
    head: Option<Checkpoint>,
}

impl Verified {
    pub(super) fn advance(
        &mut self,
        view: &AuditView,
        rules: Rules<'_>,
    ) -> io::Result<Verification> {
        let digests: Vec<u64> = view.blocks().map(|(_, block)| block.digest).collect();
        let key_id = rules.key.as_ref().map(|key| key.id().to_owned());
        // guard: audit_recheck_prefix
        let is_unchanged = digests.starts_with(&self.digests) && key_id == self.key_id;
        // A fault names its file, and the current one gets a new name when it is closed.
        let names_hold = !self.progress.is_broken() || self.files == view.parts.len();
        let (done, progress) = match is_unchanged && names_hold {
            true => (self.digests.len(), self.progress.clone()),
            false => (0, Progress::default()),
        };
        let mut rest = view.blocks().skip(done).flat_map(|(part, block)| placed_lines(part, block));
        // guard: audit_recheck_head
        let rules = Rules { checkpoint: self.head.as_ref(), ..rules };
        let (mut found, progress) = verify(&mut rest, &rules, progress)?;
        found.torn_end = view.torn_end;
        let head = if found.fault.is_none() { found.head.clone() } else { self.head.take() };
        *self = Self { digests, files: view.parts.len(), key_id, progress, head };
        Ok(found)
    }
}

fn placed_lines(part: &Part, block: &Block) -> Vec<io::Result<(Vec<u8>, Place)>> {
    let name = part.path.file_name().unwrap_or_default().to_string_lossy();
    let place = |line| Place { file: name.as_ref().into(), line };
    match part.read(block) {
        Ok(bytes) => {
            let numbered = lines(&bytes).zip(block.lines_before + 1..);
            numbered.map(|(line, number)| Ok((line.to_vec(), place(number)))).collect()
        }
        Err(error) => vec![Err(error)],
    }
}
