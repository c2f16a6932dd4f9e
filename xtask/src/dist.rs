//! `cargo xtask dist`: the release archive for this machine.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use crate::project::{self, root, target_dir};

const SHIPPED: [&str; 5] = ["LICENSE", "README.md", "SECURITY.md", "docs", "examples"];

pub(crate) fn run() -> Result<()> {
    let archive = pack(&project::build_optimised("soc-mcp")?, &target_dir().join("dist"))?;
    println!("{}", archive.display());
    Ok(())
}

/// Writes the archive and its checksum into `folder`.
pub(crate) fn pack(binary: &Path, folder: &Path) -> Result<PathBuf> {
    let about = project::output(Command::new("rustc").arg("-vV"))?;
    let host = about
        .lines()
        .find_map(|line| line.strip_prefix("host: "))
        .context("rustc names no host")?;
    let name = format!("soc-mcp-{}-{host}", env!("CARGO_PKG_VERSION"));

    let scratch = tempfile::tempdir()?;
    let staged = scratch.path().join(&name);
    fs::create_dir_all(staged.join("completions"))?;
    fs::copy(binary, staged.join("soc-mcp"))?;
    project::run(Command::new("cp").arg("-R").args(SHIPPED).arg(&staged).current_dir(root()))?;
    fs::copy(root().join("crates/soc-core/attack/LICENSE"), staged.join("LICENSE-ATTACK"))?;
    for (shell, file) in [("bash", "soc-mcp"), ("zsh", "_soc-mcp"), ("fish", "soc-mcp.fish")] {
        let script = project::output(Command::new(binary).args(["completions", shell]))?;
        fs::write(staged.join("completions").join(file), script)?;
    }

    fs::create_dir_all(folder)?;
    let file = format!("{name}.tar.gz");
    let archive = folder.join(&file);
    project::run(
        Command::new("tar").arg("-czf").arg(&archive).arg("-C").arg(scratch.path()).arg(&name),
    )?;
    let checksum = hex::encode(Sha256::digest(fs::read(&archive)?));
    fs::write(folder.join(format!("{file}.sha256")), format!("{checksum}  {file}\n"))?;
    Ok(archive)
}
