//! A memory map that outlives damage to its file.
//!
//! Reading a page that has been cut off, or that the disk cannot deliver, raises SIGBUS. A handler
//! then marks the map as failed and puts zeros in its place, and the read goes on. Whoever read it
//! must ask [`Map::has_failed`] before relying on the result.

#![expect(unsafe_code, reason = "there is no safe way to map a file, or to survive its fault")]

use std::fs::File;
use std::io;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use memmap2::Mmap;

/// A map's entry in a list that a signal handler can walk: it only grows, and entries are reused.
#[derive(Default)]
struct Slot {
    is_taken: AtomicBool,
    /// 0 while no map is here. It is set after `len`.
    start: AtomicUsize,
    len: AtomicUsize,
    has_failed: AtomicBool,
    next: OnceLock<Box<Slot>>,
}

static SLOTS: OnceLock<Box<Slot>> = OnceLock::new();

pub(super) struct Map {
    bytes: Mmap,
    slot: &'static Slot,
}

impl Map {
    pub(super) fn new(file: &File) -> io::Result<Self> {
        #[cfg(unix)]
        fault::handle();
        // SAFETY: the file must not change while it is mapped. A segment is written once, under a
        // new name, in a folder that only its owner can enter. Should it be damaged all the same,
        // the map keeps its place and length, and its readers check every offset that they read.
        let bytes = unsafe { Mmap::map(file) }?;
        let mut slot: &Slot = SLOTS.get_or_init(Box::default);
        while slot.is_taken.swap(true, SeqCst) {
            slot = slot.next.get_or_init(Box::default);
        }
        slot.has_failed.store(false, SeqCst);
        slot.len.store(bytes.len(), SeqCst);
        slot.start.store(bytes.as_ptr().addr(), SeqCst);
        Ok(Self { bytes, slot })
    }

    #[inline]
    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(super) fn has_failed(&self) -> bool {
        self.slot.has_failed.load(SeqCst)
    }

    pub(super) fn fail(&self) {
        self.slot.has_failed.store(true, SeqCst);
    }
}

impl Drop for Map {
    /// The bytes are unmapped after this, so the list never names memory that is another's.
    fn drop(&mut self) {
        self.slot.start.store(0, SeqCst);
        self.slot.is_taken.store(false, SeqCst);
    }
}

#[cfg(unix)]
mod fault {
    use std::sync::Once;
    use std::{mem, ptr};

    use libc::{c_int, c_void, siginfo_t};

    use super::{OnceLock, SLOTS, SeqCst};

    static PREVIOUS: OnceLock<libc::sigaction> = OnceLock::new();

    /// signal-hook cannot do this: it runs the standard library's handler first, and that removes
    /// whichever handler is installed.
    pub(super) fn handle() {
        static INSTALLED: Once = Once::new();
        // SAFETY: all zeros are a valid `sigaction`, and `on_fault` fits `SA_SIGINFO`.
        INSTALLED.call_once(|| unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(libc::SIGBUS, ptr::null(), &raw mut action);
            PREVIOUS.get_or_init(|| action);
            action.sa_sigaction = on_fault as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
            // guard: cut_segment_is_survived
            libc::sigaction(libc::SIGBUS, &raw const action, ptr::null_mut());
        });
    }

    /// Only atomics and system calls may be used from here on.
    extern "C" fn on_fault(signal: c_int, info: *mut siginfo_t, _: *mut c_void) {
        // SAFETY: the system passes a valid `info`.
        let address = unsafe { (*info).si_addr() }.addr();
        if !replace_map_at(address)
            && let Some(previous) = PREVIOUS.get()
        {
            // SAFETY: the action is one that the system gave. It gets the signal after this returns.
            unsafe {
                libc::sigaction(signal, previous, ptr::null_mut());
                libc::raise(signal);
            }
        }
    }

    fn replace_map_at(address: usize) -> bool {
        for slot in std::iter::successors(SLOTS.get(), |slot| slot.next.get()) {
            let (start, len) = (slot.start.load(SeqCst), slot.len.load(SeqCst));
            // Another thread may have given the slot to a new map between the two loads.
            if start != 0 && address.wrapping_sub(start) < len && slot.start.load(SeqCst) == start {
                slot.has_failed.store(true, SeqCst);
                let start = ptr::without_provenance_mut(start);
                let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED;
                // SAFETY: the range is that of a map which this thread is reading, and so keeps.
                return unsafe { libc::mmap(start, len, libc::PROT_READ, flags, -1, 0) } == start;
            }
        }
        false
    }
}
