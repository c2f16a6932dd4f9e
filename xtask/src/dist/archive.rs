//! The archive: the program, the manual, the examples and shell completions.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::project::{self, root};

const SHIPPED: [&str; 4] = ["README.md", "SECURITY.md", "docs", "examples"];

pub(super) fn pack(binary: &Path, folder: &Path, name: &str) -> Result<PathBuf> {
    let scratch = tempfile::tempdir()?;
    let staged = scratch.path().join(name);
    fs::create_dir_all(staged.join("completions"))?;
    fs::copy(binary, staged.join("soc-mcp"))?;
    project::run(Command::new("cp").arg("-R").args(SHIPPED).arg(&staged).current_dir(root()))?;
    super::licences::copy_all(&staged)?;
    for (shell, file) in [("bash", "soc-mcp"), ("zsh", "_soc-mcp"), ("fish", "soc-mcp.fish")] {
        let script = project::output(Command::new(binary).args(["completions", shell]))?;
        fs::write(staged.join("completions").join(file), script)?;
    }

    let archive = folder.join(format!("{name}.tar.gz"));
    project::run(
        Command::new("tar").arg("-czf").arg(&archive).arg("-C").arg(scratch.path()).arg(name),
    )?;
    Ok(archive)
}
