//! What `cargo xtask` starts.
//!
//! `cargo run` takes no `--workspace`, so it would build xtask's dependencies with fewer features
//! than the product needs, and every task would then compile them a second time.
//!
//! This is an example target because a build that names an example gets the features of the
//! dev-dependencies too. The tasks and the tests thus share one build of every crate.

use std::env;
use std::io::Result;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

fn main() -> Result<ExitCode> {
    let mut build = command(env::var_os("CARGO").unwrap_or("cargo".into()));
    build.args(["build", "--quiet", "--locked", "--workspace", "--bin", "xtask"]);
    build.args(["--example", "launch"]);
    if !build.status()?.success() {
        return Ok(ExitCode::FAILURE);
    }
    let mut examples = env::current_exe()?;
    examples.pop();
    Err(command(examples.with_file_name("xtask")).args(env::args_os().skip(1)).exec())
}

/// Drops the variables in which `cargo run` describes this package: build scripts that watch them
/// would run again.
fn command(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command.env_remove(&name);
        }
    }
    command
}
