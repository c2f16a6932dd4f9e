//! What differs where a person sits at a terminal.

use std::fs::File;
use std::io::{Read, Write};

use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};

use crate::support::{Ran, Sandbox};

/// The person's side of a new terminal, and the program's.
fn terminal() -> (File, File) {
    let person = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    pty::grantpt(&person).and_then(|()| pty::unlockpt(&person)).unwrap();
    let (path, flags) = (pty::ptsname(&person, []).unwrap(), OFlags::NOCTTY | OFlags::CLOEXEC);
    let program = rustix::fs::open(path, flags | OFlags::RDWR, Mode::empty()).unwrap();
    (person.into(), program.into())
}

/// Runs a command whose stderr is a terminal.
fn run_watched(sandbox: &Sandbox, words: &[&str]) -> Ran {
    let (mut person, program) = terminal();
    let watcher = std::thread::spawn(move || {
        let mut shown = Vec::new();
        // Linux ends a terminal's output with an error.
        drop(person.read_to_end(&mut shown));
        String::from_utf8(shown).unwrap()
    });
    let ran = Ran::of(sandbox.command(words).stderr(program));
    Ran { stderr: watcher.join().unwrap(), ..ran }
}

#[test]
fn call_leaves_out_its_own_log_line_and_no_other() {
    let (sandbox, words) = (Sandbox::new(), ["call", "count_alerts", "--demo"]);
    let watched = run_watched(&sandbox, &words);
    assert_eq!((watched.status, watched.stderr.as_str()), (0, ""));
    assert!(sandbox.run(&["audit", "tail", "--demo"]).stdout.contains("count_alerts"));
    let logged = sandbox.run(&words);
    assert!(logged.stderr.contains(r#""event":"tool_call""#), "{logged:?}");
    assert_eq!(watched.json(), logged.json());

    let unaudited = Sandbox::new();
    unaudited.write("state/audit", "a file in the folder's place");
    let watched = run_watched(&unaudited, &words);
    assert!(watched.stderr.contains(r#""event":"audit_"#), "{watched:?}");
    assert!(!watched.stderr.contains("tool_call"), "{watched:?}");
}

#[test]
fn stdio_says_what_it_waits_for() {
    let (sandbox, (mut person, program)) = (Sandbox::new(), terminal());
    // Ctrl-D.
    person.write_all(&[4]).unwrap();
    let typed = Ran::of(sandbox.command(&["stdio", "--demo"]).stdin(program));
    assert_eq!((typed.status, typed.stdout.as_str()), (0, ""));
    assert!(typed.stderr.contains("waiting for an MCP client"), "{typed:?}");
    assert_eq!(sandbox.run(&["stdio", "--demo"]).stderr, "");
}
