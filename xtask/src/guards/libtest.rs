//! Runs one test of a test binary, and reads its outcome from libtest's own line.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::Result;
use tempfile::NamedTempFile;

use super::switch;

const TIME_LIMIT: Duration = Duration::from_mins(3);
/// libtest's exit code when a test has failed.
const FAILURE: i32 = 101;

/// A built integration test binary.
pub(super) struct Suite {
    pub(super) program: PathBuf,
    pub(super) package: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Outcome {
    Passed,
    Failed,
    /// There is no such test, or it is ignored.
    NotRun,
    /// The process ended without a result for the test.
    Aborted,
    Hung,
}

impl Suite {
    /// Gives the outcome, and what the process printed.
    pub(super) fn run(&self, test: &str, switch: Option<usize>) -> Result<(Outcome, String)> {
        // A file, since a process that the test leaves behind would keep a pipe open.
        let log = NamedTempFile::new()?;
        let mut child = Command::new(&self.program)
            // With one thread, libtest prints half of its line before the test's own output.
            .args(["--test-threads=2", "--color=never", "--exact", test])
            .current_dir(&self.package)
            .env("CARGO_MANIFEST_DIR", &self.package)
            .env("INSTA_UPDATE", "no")
            .env("RUST_BACKTRACE", "0")
            .env(switch::VARIABLE, switch.map(|number| number.to_string()).unwrap_or_default())
            .stdin(Stdio::null())
            .stdout(log.as_file().try_clone()?)
            .stderr(Stdio::null())
            .spawn()?;
        let started = Instant::now();
        while started.elapsed() < TIME_LIMIT {
            if let Some(status) = child.try_wait()? {
                let printed = String::from_utf8_lossy(&fs::read(&log)?).into_owned();
                return Ok((outcome(test, &printed, status.code()), printed));
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        child.kill()?;
        child.wait()?;
        Ok((Outcome::Hung, String::new()))
    }
}

fn outcome(test: &str, printed: &str, exit_code: Option<i32>) -> Outcome {
    // The last such line counts: a test may start its own binary, which then prints one too.
    let result = printed.lines().rev().find_map(|line| {
        let (name, result) = line.strip_prefix("test ")?.split_once(" ... ")?;
        (name.trim_end_matches(" - should panic") == test).then_some(result)
    });
    match (result, exit_code) {
        (Some("ok"), Some(0)) => Outcome::Passed,
        (Some("FAILED"), Some(FAILURE)) => Outcome::Failed,
        (_, Some(0)) if printed.contains("test result: ok. 0 passed") => Outcome::NotRun,
        _ => Outcome::Aborted,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project;

    #[test]
    fn only_the_named_tests_own_failure_counts() {
        for (printed, exit_code, expected) in [
            ("test a::b ... FAILED", Some(101), Outcome::Failed),
            ("test a::b - should panic ... FAILED", Some(101), Outcome::Failed),
            ("test a::bc ... FAILED", Some(101), Outcome::Aborted),
            ("test a::b ... ok\ntest a::c ... FAILED", Some(101), Outcome::Aborted),
            ("test a::b ... FAILED", None, Outcome::Aborted),
            ("test a::b ... FAILED\ntest a::b ... ok", Some(0), Outcome::Passed),
        ] {
            assert_eq!(outcome("a::b", printed, exit_code), expected, "{printed}");
        }
    }

    #[test]
    fn the_outcomes_of_a_real_test_binary_are_told_apart() {
        let source = r#"
            #[test] fn switched() { assert_ne!(std::env::var("BREAK_A_GUARD").unwrap(), "4"); }
            #[test] fn aborts() { std::process::abort(); }
            #[test] fn exits_as_a_failure() { std::process::exit(101); }
            #[test] fn exits_as_a_success() { std::process::exit(0); }
            #[test] #[ignore] fn ignored() {}
        "#;
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("suite.rs"), source).unwrap();
        project::run(Command::new("rustc").args(["--test", "suite.rs"]).current_dir(&folder))
            .unwrap();
        let suite = Suite { program: folder.path().join("suite"), package: folder.path().into() };
        for (test, switch, expected) in [
            ("switched", None, Outcome::Passed),
            ("switched", Some(3), Outcome::Passed),
            ("switched", Some(4), Outcome::Failed),
            ("aborts", None, Outcome::Aborted),
            ("exits_as_a_failure", None, Outcome::Aborted),
            ("exits_as_a_success", None, Outcome::Aborted),
            ("ignored", None, Outcome::NotRun),
            ("absent", None, Outcome::NotRun),
        ] {
            assert_eq!(suite.run(test, switch).unwrap().0, expected, "{test} {switch:?}");
        }
    }
}
