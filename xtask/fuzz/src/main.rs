//! The fuzz targets as one program. `FUZZ_TARGET` names the one to run.
//!
//! `cargo xtask fuzz` builds it with libFuzzer. Built without, it runs the target on the files that
//! it is given, which reproduces a finding.

#![cfg_attr(feature = "libfuzzer", no_main)]
#![expect(clippy::unwrap_used, clippy::indexing_slicing, reason = "a target fails by panicking")]

mod file;
mod findings;
mod growth;
mod lines;
#[path = "../../../crates/soc-store/tests/suite/questions.rs"]
mod questions;
mod seeds;
mod segment;
mod stix;
mod targets;
mod values;

libfuzzer_sys::fuzz_target!(init: findings::start(), |input: &[u8]| -> libfuzzer_sys::Corpus {
    findings::run(input)
});

#[cfg(not(feature = "libfuzzer"))]
fn main() {
    for path in std::env::args_os().skip(1) {
        (targets::chosen().check)(&std::fs::read(path).unwrap());
    }
}
