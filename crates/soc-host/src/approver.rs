//! Who decides on a request, and when.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant, SystemTime};

use soc_core::port::{Caller, Context, Control, Scope};

/// How long an operator waits for the sources. A responder has a limit of its own.
const SOURCE_TIMEOUT: Duration = Duration::from_secs(30);

struct Stopwatch(Instant);

impl Control for Stopwatch {
    fn should_stop(&self) -> bool {
        self.elapsed() > SOURCE_TIMEOUT
    }

    fn elapsed(&self) -> Duration {
        self.0.elapsed()
    }
}

/// The context for something that `operator` does now.
pub fn context(operator: &Caller) -> Context {
    static COUNT: AtomicU64 = AtomicU64::new(1);
    let id = format!("op-{:x}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
    Context::new(operator.clone(), id, SystemTime::now().into())
        .with_control(Stopwatch(Instant::now()))
}

/// This process's account, as `os:NAME`, or `os:NUMBER` if the system has no name for it. The
/// environment is not asked, since anyone can set it.
pub fn account() -> Caller {
    let name = match uzers::get_current_username() {
        Some(name) => name.to_string_lossy().into_owned(),
        None => uzers::get_current_uid().to_string(),
    };
    Caller::new(format!("os:{name}"), [Scope::Approve])
}

/// Whether the folder is another account's.
pub fn is_guest_in(folder: &Path) -> bool {
    fs::metadata(folder).is_ok_and(|found| found.uid() != rustix::process::geteuid().as_raw())
}
