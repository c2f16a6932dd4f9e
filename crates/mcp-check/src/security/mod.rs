//! `security`: the cases SEC-01 to SEC-05.

mod arguments;
mod consistency;
mod edge;
mod leaks;
mod poison;

use std::path::Path;

use crate::Error;
use crate::pin::Lock;
use crate::report::{Check, Evidence};
use crate::session::Session;

/// A word that only refused input holds, so a reply or a log that has it repeats such input.
struct Marker(String);

impl Marker {
    fn new() -> Self {
        // Short, so that it survives in a message that cuts what it quotes.
        Self(format!("zq{:08x}", fastrand::u32(..)))
    }

    fn is_in(&self, text: &str) -> bool {
        text.to_lowercase().contains(&self.0)
    }
}

pub(crate) fn run(
    session: &mut Session,
    lock: Option<&Path>,
    log_file: Option<&Path>,
    evidence: &mut Evidence,
) -> Result<(), Error> {
    let lock = lock.map(Lock::read).transpose()?;
    session.add_prompts(lock.iter().flat_map(Lock::varying_prompts).collect())?;
    let log = log_file.map(leaks::LogFile::mark).transpose()?;
    let marker = Marker::new();
    let checks = &mut evidence.checks;

    checks.push(match lock {
        Some(lock) => lock.check("SEC-01.pin", &session.manifest, &mut evidence.notes),
        None => Check::skipped("SEC-01.pin", "no --lock was given; make one with the pin check"),
    });
    checks.push(poison::check(&session.manifest));
    // Before any hostile input: a crash would restart the server and undo a rug pull.
    let consistency = consistency::check(session)?;
    checks.push(arguments::check(session, &marker)?);
    checks.extend(consistency);
    checks.extend(edge::check(session)?);
    checks.push(leaks::in_replies(session, &marker)?);
    checks.push(leaks::in_log(session, log, &marker)?);
    Ok(())
}
