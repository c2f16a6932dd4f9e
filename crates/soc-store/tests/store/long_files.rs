//! Files that are longer than they look, or too long to read again at each change.

use std::time::Duration;

use soc_core::port::{Control, SourceState, Store};

use crate::sandbox::{Sandbox, alerts, eventually, gzipped, is_listed, statuses, total};
use crate::suite::cx;

/// Past 16 MiB, with one indicator where no sample of the file falls.
fn long_list(unsampled: &str) -> String {
    let comments = |count| format!("# {:1021}\n", "").repeat(count);
    format!("192.0.2.1\n192.0.2.2\n{}{unsampled}\n{}", comments(20), comments(17 << 10))
}

#[test]
fn a_long_list_is_read_on_from_where_it_ended() {
    let sandbox = Sandbox::new(&["feed"]);
    sandbox.write("feed", long_list("198.51.100.1"));
    drop(sandbox.indexed());
    let (segments, store) = (sandbox.segments(), sandbox.open());
    for added in ["203.0.113.1", "# only a comment", "203.0.113.2"] {
        sandbox.append("feed", format!("{added}\n"));
        store.wait_until_indexed(|_| {}).unwrap();
    }
    let status = statuses(&store).remove(0);
    assert_eq!((status.state, status.records), (SourceState::Ready, 5));
    assert!(is_listed(&store, "203.0.113.2") && segments.iter().all(|segment| segment.exists()));
}

#[test]
fn a_long_list_that_is_edited_and_grows_is_read_anew() {
    let sandbox = Sandbox::new(&["feed"]);
    sandbox.write("feed", long_list("198.51.100.1"));
    drop(sandbox.indexed());
    sandbox.write("feed", long_list("198.51.100.2") + "203.0.113.1\n");
    let store = sandbox.indexed();
    let listed = ["198.51.100.1", "198.51.100.2", "203.0.113.1"].map(|it| is_listed(&store, it));
    assert_eq!(listed, [false, true, true]);
}

#[test]
fn a_small_file_that_unpacks_to_much_is_not_waited_for() {
    /// Stops a call that waits.
    struct Impatient;
    impl Control for Impatient {
        fn should_stop(&self) -> bool {
            true
        }
        fn elapsed(&self) -> Duration {
            Duration::ZERO
        }
    }
    let sandbox = Sandbox::new(&["log"]);
    let member = gzipped((alerts([1]) + &format!("{:65535}\n", "").repeat(16)).as_bytes());
    sandbox.write("log", member.repeat((4 << 20) / member.len()));
    let store = sandbox.open();
    // Each alert stands for a megabyte. Asking the index directly does not wait.
    eventually("part of it is served", || total(&store) > 2);
    // A store that has only just begun to wait is far from any limit of time.
    let statuses = sandbox.open().sources(&cx().with_control(Impatient)).unwrap();
    assert_eq!(statuses[0].state, SourceState::Indexing);
}
