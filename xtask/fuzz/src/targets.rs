//! The list of targets.

use std::sync::LazyLock;

use crate::seeds::{lines_with, samples, samples_of, values_of};
use crate::{file, growth, lines, segment, stix, values};

pub(crate) struct Target {
    name: &'static str,
    /// Panics if the product is at fault on this input.
    pub(crate) check: fn(&[u8]),
    pub(crate) seeds: fn() -> Vec<Vec<u8>>,
    /// Files or folders below `crates/`, whose string literals make the dictionary.
    pub(crate) sources: &'static [&'static str],
    /// The processor time that one input may take.
    pub(crate) seconds: u64,
}

const fn target(
    name: &'static str,
    check: fn(&[u8]),
    seeds: fn() -> Vec<Vec<u8>>,
    sources: &'static [&'static str],
) -> Target {
    Target { name, check, seeds, sources, seconds: 2 }
}

const CONTAINERS: &[&str] = &["soc-formats/src/container"];

static TARGETS: [Target; 16] = [
    target("cef", lines::cef, || lines_with(&["CEF:"]), CONTAINERS),
    target("leef", lines::leef, || lines_with(&["LEEF:"]), CONTAINERS),
    target("key-value", lines::pairs, || lines_with(&["logid="]), CONTAINERS),
    target("syslog", lines::syslog, || samples_of(&["syslog", "fast-log", "panos."]), CONTAINERS),
    target("zeek", lines::zeek, || samples_of(&["zeek"]), CONTAINERS),
    target("stix-pattern", stix::check, || values_of("pattern"), &["soc-formats/src/formats"]),
    target("auditd", file::check, || samples_of(&["auditd"]), CONTAINERS),
    target("web-log", file::check, || samples_of(&["access-log", "w3c", "vpc-flow"]), CONTAINERS),
    target("list", file::check, || samples_of(&["list.", ".txt"]), CONTAINERS),
    target("csv", file::check, || samples_of(&[".csv", "table", "export"]), CONTAINERS),
    target("json", file::check, || samples(|_, text| text.starts_with(['{', '['])), CONTAINERS),
    target("xml", file::check, || samples(|_, text| text.contains("<Event")), CONTAINERS),
    target(
        "time",
        values::time,
        || values_of("[a-zA-Z]*([Tt]ime|date)[a-z]*"),
        &["soc-formats/src/time"],
    ),
    target(
        "text",
        values::text,
        || values_of("url|ioc|indicator|process|[Cc]ommand_?[Ll]ine"),
        &["soc-core/src/indicator", "soc-core/src/text/decode", "soc-core/src/text/refang.rs"],
    ),
    Target { seconds: 20, ..target("growth", growth::check, || samples(|_, _| true), CONTAINERS) },
    target("segment", segment::check, segment::seeds, &[]),
];

/// The one that `FUZZ_TARGET` names.
pub(crate) fn named() -> Option<&'static Target> {
    static NAME: LazyLock<String> =
        LazyLock::new(|| std::env::var("FUZZ_TARGET").unwrap_or_default());
    TARGETS.iter().find(|target| target.name == *NAME)
}

#[expect(clippy::expect_used, reason = "there is nothing else to do")]
pub(crate) fn chosen() -> &'static Target {
    named().expect("FUZZ_TARGET must name a target")
}

#[expect(clippy::print_stdout, reason = "xtask reads the names")]
pub(crate) fn list_and_exit() {
    TARGETS.iter().for_each(|target| println!("{}", target.name));
    std::process::exit(0);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_target_passes_on_a_spread_of_its_seeds() {
        for target in &TARGETS {
            let seeds = (target.seeds)();
            assert!(!seeds.is_empty(), "{} has no seeds", target.name);
            seeds.iter().step_by(seeds.len().div_ceil(5)).for_each(|seed| (target.check)(seed));
            assert!(target.sources.iter().all(|path| crate::seeds::source(path).exists()));
        }
    }
}
