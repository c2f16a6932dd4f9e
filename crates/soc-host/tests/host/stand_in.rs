//! Shell scripts in place of nmap and responders. They send nothing anywhere.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub(crate) fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/actions").join(name)
}

/// A program in `folder` that runs `script`. It is a link, since a file that was just written
/// cannot be run while another thread forks.
pub(crate) fn program(folder: &Path, script: &str) -> PathBuf {
    let path = folder.join("program");
    fs::write(folder.join("program.sh"), script).unwrap();
    std::os::unix::fs::symlink(fixture("stand-in"), &path).unwrap();
    path
}

/// Whether `holds` comes true within a generous time.
pub(crate) fn eventually(mut holds: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !holds() {
        if started.elapsed() > Duration::from_secs(15) {
            return false;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    true
}
