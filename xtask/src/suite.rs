//! `cargo xtask test` and `cargo xtask snapshots`.

use std::time::Instant;

use anyhow::Result;

use crate::project::{cargo, run};
use crate::{guards, style};

type Step = fn() -> Result<()>;

const STEPS: [(&str, Step); 5] = [
    ("Format", || run(&mut cargo("fmt --all --check"))),
    ("Clippy", || run(&mut cargo("clippy --locked --workspace --all-targets -- -D warnings"))),
    ("Building the tests", || run(&mut cargo("test --locked --workspace --no-run"))),
    ("Tests, doc tests and snapshots", all_tests),
    ("Break a guard", || guards::run(&[])),
];

pub(crate) fn test() -> Result<()> {
    let mut times = Vec::new();
    for (name, step) in STEPS {
        style::heading(name);
        let started = Instant::now();
        step()?;
        times.push(format!("{:5} s  {name}", started.elapsed().as_secs()));
    }
    style::heading("Times");
    println!("{}", times.join("\n"));
    Ok(())
}

fn all_tests() -> Result<()> {
    // Many tests wait for a time limit or another process.
    let threads = 2 * std::thread::available_parallelism()?.get();
    let mut tests = cargo("test --locked --workspace --no-fail-fast");
    run(tests.env("INSTA_UPDATE", "no").env("RUST_TEST_THREADS", threads.to_string()))
}

pub(crate) fn snapshots(accept: bool) -> Result<()> {
    let mut test = cargo("test --locked --workspace --test blackbox -- snapshots::");
    run(test.env("INSTA_UPDATE", if accept { "always" } else { "no" }))
}
