//! The checkout, and running programs in it.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use walkdir::WalkDir;

pub(crate) fn root() -> &'static Path {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().unwrap_or(xtask)
}

pub(crate) fn target_dir() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// The files in a copy of the source, by their relative paths, without what is built.
pub(crate) fn files_below(folder: &Path) -> Result<BTreeSet<PathBuf>> {
    let is_source = |entry: &walkdir::DirEntry| {
        let built =
            ["target", ".git", "node_modules"].iter().any(|name| entry.file_name() == *name);
        entry.depth() == 0 || !(built || entry.path() == target_dir())
    };
    let mut files = BTreeSet::new();
    for entry in WalkDir::new(folder).into_iter().filter_entry(is_source) {
        let entry = entry?;
        if entry.file_type().is_file() {
            files.insert(entry.path().strip_prefix(folder)?.to_owned());
        }
    }
    Ok(files)
}

/// `cargo` with these space-separated arguments, in the checkout.
pub(crate) fn cargo(arguments: &str) -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    command.current_dir(root()).args(arguments.split(' '));
    command
}

/// `cargo` in a copy of the workspace at `folder/source`. It shares the checkout's builds of
/// third-party crates, but its own programs and documents go to `folder/target`.
pub(crate) fn cargo_in_copy(folder: &Path, arguments: &str) -> Result<Command> {
    let mut command = cargo(arguments);
    command.current_dir(folder.join("source")).env("CARGO_TARGET_DIR", folder.join("target"));
    command.env("CARGO_BUILD_BUILD_DIR", target_dir());
    // Cargo hashes the wrapper's path into the file names of the workspace's own crates. Without
    // one, the copy's crates would overwrite the checkout's and be taken for them.
    command.env("RUSTC_WORKSPACE_WRAPPER", script(&folder.join("rustc"), "exec \"$@\"")?);
    Ok(command)
}

/// Writes an executable script of one line. It is for bash, since dash drops variables with a
/// hyphen in their names, such as `CARGO_BIN_EXE_soc-mcp`.
pub(crate) fn script(path: &Path, line: &str) -> Result<PathBuf> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    fs::write(path, format!("#!/usr/bin/env bash\n{line}\n"))?;
    fs::set_permissions(path, Permissions::from_mode(0o755))?;
    Ok(path.to_owned())
}

fn describe(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}

/// Runs a program to its end, and fails unless it succeeds.
pub(crate) fn run(command: &mut Command) -> Result<()> {
    let status =
        command.status().with_context(|| format!("cannot start `{}`", describe(command)))?;
    ensure!(status.success(), "`{}` failed: {status}", describe(command));
    Ok(())
}

/// The same, giving what it printed on stdout.
pub(crate) fn output(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot start `{}`", describe(command)))?;
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    ensure!(
        output.status.success(),
        "`{}` failed: {}\n{printed}",
        describe(command),
        output.status
    );
    Ok(printed)
}

/// Builds the product as the tests do, and gives the path of its binary.
pub(crate) fn build_binary() -> Result<PathBuf> {
    // Naming an example gives the dependencies the features that they have in the tests.
    build("soc-mcp", "--workspace --example launch")
}

/// Builds a package's program as it is shipped: with link-time optimisation, and without the
/// features that only xtask asks for.
pub(crate) fn build_optimised(package: &str) -> Result<PathBuf> {
    build(package, &format!("--profile dist --package {package}"))
}

/// The same with the features that the product's crates have, so that none is compiled again.
pub(crate) fn build_beside_product(package: &str) -> Result<PathBuf> {
    build(package, &format!("--profile dist --package soc-mcp --package {package}"))
}

fn build(program: &str, flags: &str) -> Result<PathBuf> {
    let messages = output(&mut cargo(&format!(
        "build --locked {flags} --bin {program} --message-format json-render-diagnostics"
    )))?;
    executable(&messages, program).map(|(binary, _)| binary)
}

/// The program that cargo's JSON messages name for a target, and the folder of its package.
pub(crate) fn executable(messages: &str, target: &str) -> Result<(PathBuf, PathBuf)> {
    let locate = |line: &str| {
        let message: Value = serde_json::from_str(line).ok()?;
        let path = |name: &str| message.get(name)?.as_str().map(PathBuf::from);
        let found = (path("executable")?, path("manifest_path")?.parent()?.to_owned());
        (message.pointer("/target/name")? == target).then_some(found)
    };
    messages
        .lines()
        .find_map(locate)
        .with_context(|| format!("cargo built no program named {target}"))
}
