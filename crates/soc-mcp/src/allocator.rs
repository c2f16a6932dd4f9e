//! The process's memory allocator.

use std::hint::black_box;
use std::thread;
use std::time::Duration;

/// A call's memory is allocated on one thread and freed on another, which the system's allocator
/// does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Makes an idle server give back what indexing or a large call took.
///
/// mimalloc returns memory that has been free for a second, but looks for it only when it frees a
/// page. A large block has a page of its own, and costs nothing while it is not written to.
pub(crate) fn keep_trimmed() {
    let trim = || {
        loop {
            thread::sleep(Duration::from_millis(500));
            drop(black_box(Vec::<u8>::with_capacity(1 << 20)));
        }
    };
    // Without the thread, the memory only goes back later.
    drop(thread::Builder::new().name("trim".into()).spawn(trim));
}
