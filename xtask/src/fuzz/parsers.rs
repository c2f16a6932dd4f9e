//! Runs the targets of xtask/fuzz under libFuzzer, one after another.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::project::{self, cargo, target_dir};

/// What cargo-fuzz passes, less the sanitizer, so that stable Rust will do. Only the product's own
/// crates get it: that builds sooner, and leaves the fuzzer no other code to explore.
const INSTRUMENT: &str = "case $CARGO_CRATE_NAME in soc_*) set -- \"$@\" -Cpasses=sancov-module \
    -Cllvm-args=-sanitizer-coverage-level=4 -Cllvm-args=-sanitizer-coverage-inline-8bit-counters \
    -Cllvm-args=-sanitizer-coverage-pc-table -Cllvm-args=-sanitizer-coverage-trace-compares;; \
    esac; exec \"$@\"";
const LIBFUZZER: &str = "corpus seeds -dict=dictionary -artifact_prefix=findings/ -max_len=2048 \
    -timeout=60 -report_slow_units=60 -print_final_stats=1";

/// Runs these targets, or all, for so many seconds each.
pub(super) fn run(chosen: &[String], seconds: u32) -> Result<()> {
    let folder = target_dir().join("fuzzing");
    let program = build(&folder)?;
    let names =
        String::from_utf8(Command::new(&program).env_remove("FUZZ_TARGET").output()?.stdout)?;
    ensure!(!names.is_empty(), "{} lists no target", program.display());
    let names = Vec::from_iter(names.lines());
    for name in chosen {
        ensure!(names.contains(&&**name), "no target `{name}`; there are {}", names.join(", "));
    }
    println!("{:14}{:>12}{:>8}", "Target", "Executions", "Edges");
    let mut findings = Vec::new();
    for name in names.iter().filter(|name| chosen.is_empty() || chosen.iter().any(|it| it == *name))
    {
        findings.extend(fuzz(&program, name, &folder.join(name), seconds)?);
    }
    ensure!(
        findings.is_empty(),
        "these inputs fail; a panic's message is beside its input, and all else is in `log`:\n{}\n\
         Run one again with: FUZZ_TARGET=NAME cargo run -p fuzz-targets -- FILE",
        findings.join("\n")
    );
    Ok(())
}

fn build(folder: &Path) -> Result<PathBuf> {
    let mut build = cargo(
        "build --locked --profile fuzz --package fuzz-targets --features libfuzzer \
         --message-format json-render-diagnostics",
    );
    let wrapper = folder.join("rustc");
    build.env("RUSTC_WORKSPACE_WRAPPER", project::script(&wrapper, INSTRUMENT)?);
    let messages = project::output(&mut build)
        .context("cannot build the fuzz targets, which need a C++ compiler")?;
    Ok(project::executable(&messages, "fuzz-targets")?.0)
}

/// Gives the paths of the inputs that fail. The corpus stays in the folder for the next run.
fn fuzz(program: &Path, name: &str, folder: &Path, seconds: u32) -> Result<Vec<String>> {
    let (findings, log) = (folder.join("findings"), folder.join("log"));
    for made in [&findings, &folder.join("seeds")] {
        fs::create_dir_all(made)?;
    }
    // An earlier finding is tried first, and so is reported until it is mended.
    for path in inputs(&findings)? {
        fs::rename(&path, folder.join("seeds").join(path.file_name().unwrap_or_default()))?;
    }
    fs::remove_dir_all(&findings)?;
    for made in [&findings, &folder.join("corpus")] {
        fs::create_dir_all(made)?;
    }
    let mut fuzzer = Command::new(program);
    fuzzer.args(LIBFUZZER.split(' ')).arg(format!("-max_total_time={seconds}"));
    fuzzer.current_dir(folder).env("FUZZ_TARGET", name).stderr(File::create(&log)?);
    let status = fuzzer.status()?;

    let printed = String::from_utf8_lossy(&fs::read(&log)?).into_owned();
    let last = |label| printed.rsplit_once(label).and_then(|it| it.1.split_whitespace().next());
    let [runs, edges] = ["number_of_executed_units:", " cov:"].map(|it| last(it).unwrap_or("?"));
    println!("{name:14}{runs:>12}{edges:>8}");
    let found = Vec::from_iter(inputs(&findings)?.iter().map(|path| path.display().to_string()));
    ensure!(status.success() || !found.is_empty(), "{name} failed: see {}", log.display());
    Ok(found)
}

fn inputs(findings: &Path) -> Result<Vec<PathBuf>> {
    let files = project::files_below(findings)?.into_iter();
    Ok(files.filter(|file| file.extension().is_none()).map(|file| findings.join(file)).collect())
}
