//! The process's memory allocator.

use std::hint::black_box;
use std::thread;
use std::time::Duration;

/// A call's memory is allocated on one thread and freed on another, which the system's allocator
/// does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// `mi_option_purge_delay` in mimalloc.h, for which the crate has no constant.
const PURGE_DELAY: libmimalloc_sys::mi_option_t = 15;
/// With mimalloc's own second, large calls in a row take half as much again as they need.
const PURGE_DELAY_MS: std::ffi::c_long = 100;

/// Makes the server give back what indexing or a large call took. Call it before any thread starts.
///
/// mimalloc returns memory that has been free for a while, but looks for it only when it frees a
/// page. A large block has a page of its own, and costs nothing while it is not written to.
pub(crate) fn keep_trimmed() {
    #[expect(unsafe_code, reason = "mimalloc's options have no safe wrapper")]
    // SAFETY: it stores one number, and no other thread runs yet.
    unsafe {
        libmimalloc_sys::mi_option_set_default(PURGE_DELAY, PURGE_DELAY_MS);
    }
    let trim = || {
        loop {
            thread::sleep(Duration::from_millis(500));
            drop(black_box(Vec::<u8>::with_capacity(1 << 20)));
        }
    };
    // Without the thread, the memory only goes back later.
    drop(thread::Builder::new().name("trim".into()).spawn(trim));
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_option_is_the_one_whose_default_is_a_second() {
        #[expect(unsafe_code, reason = "mimalloc's options have no safe wrapper")]
        // SAFETY: it reads one number, which no test sets.
        let default = unsafe { libmimalloc_sys::mi_option_get(super::PURGE_DELAY) };
        assert_eq!(default, 1000, "this mimalloc numbers its options differently");
    }
}
