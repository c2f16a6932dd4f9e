//! `cargo install --git` of the last commit, on the tests' builds of the third-party crates.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::User;
use crate::project::{self, root, target_dir};

/// One of cargo's JSON messages.
#[derive(Deserialize)]
struct Built {
    package_id: String,
    filenames: Vec<PathBuf>,
    fresh: bool,
}

pub(in crate::e2e) fn run(_binary: &Path) -> Result<()> {
    let user = User::new()?;
    let home = user.home.path();
    fs::create_dir(home.join("source"))?;
    let mut install = project::cargo_in_copy(home, "install --locked --debug soc-mcp")?;
    install.arg("--git").arg(format!("file://{}", root().display())).arg("--root").arg(home);
    install.args(["--message-format", "json-render-diagnostics"]).env("CARGO_INCREMENTAL", "0");
    // `cargo install` reads no settings of a checkout, and the dependencies were built under these.
    let settings = root().join("target/ci.toml");
    if settings.exists() {
        install.arg("--config").arg(settings);
        for own in ["soc-core", "soc-formats", "soc-store"] {
            install.arg("--config").arg(format!("profile.dev.package.{own}.opt-level=0"));
        }
    }
    let output = install.output()?;

    let messages = String::from_utf8_lossy(&output.stdout);
    let built = messages.lines().filter_map(|line| serde_json::from_str::<Built>(line).ok());
    let (others, own): (Vec<_>, Vec<_>) =
        built.filter(|it| !it.fresh).partition(|it| it.package_id.starts_with("registry+"));
    // No later build can use these, and they are large.
    for file in own.iter().flat_map(|it| &it.filenames) {
        if file.starts_with(target_dir()) {
            fs::remove_file(file)?;
        }
    }
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let program = home.join("bin/soc-mcp");
    remove_original(&program)?;
    user.asks_program(&program)?;
    println!(
        "`cargo install --git` gave a program that found the alert. Third-party crates compiled again: {:?}",
        others.iter().filter_map(|it| it.package_id.rsplit('#').next()).collect::<Vec<_>>()
    );
    Ok(())
}

/// Cargo's messages do not name the file of which the installed program is a copy.
fn remove_original(program: &Path) -> Result<()> {
    let bytes = fs::read(program)?;
    for entry in fs::read_dir(target_dir().join("debug/deps"))? {
        let file = entry?.path();
        let is_as_long = file.metadata().is_ok_and(|it| it.len() == bytes.len() as u64);
        if is_as_long && fs::read(&file)? == bytes {
            fs::remove_file(file)?;
        }
    }
    Ok(())
}
