//! The wheel, which maturin builds from `pyproject.toml`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use toml::{Table, Value};

use super::{DESCRIPTION, Home, licences};
use crate::install;
use crate::project::{self, root, target_dir};

/// maturin then fails if the program needs a symbol that is newer than glibc 2.17, or a library
/// that not every distribution has.
pub(crate) const OLD_GLIBC: [&str; 4] =
    ["--compatibility", "manylinux_2_17", "--auditwheel", "check"];

fn python() -> Result<PathBuf> {
    install::python_with("wheel-tools", "xtask/packaging/build.txt")
}

/// Has maturin build the program with these flags, and puts the wheel into `folder`.
pub(crate) fn build(home: &Home, flags: &[&str], target: &Path, folder: &Path) -> Result<PathBuf> {
    let staged = stage(home)?;
    project::run(&mut maturin(staged.path(), flags, target)?)?;
    let built =
        fs::read_dir(staged.path().join("out"))?.next().context("maturin wrote no wheel")??;
    fs::create_dir_all(folder)?;
    let wheel = folder.join(built.file_name());
    fs::copy(built.path(), &wheel)?;
    Ok(wheel)
}

/// `maturin build` in a [staged](stage) project. Cargo's programs go to `target`.
pub(crate) fn maturin(staged: &Path, flags: &[&str], target: &Path) -> Result<Command> {
    let python = python()?;
    let mut maturin = Command::new(python.with_file_name("maturin"));
    maturin.args(["build", "--out", "out"]).args(flags).current_dir(staged);
    maturin.env("CARGO_TARGET_DIR", target).env("CARGO_BUILD_BUILD_DIR", target_dir());
    maturin.env("CARGO_ZIGBUILD_PYTHON_PATH", python);
    Ok(maturin)
}

/// A copy of `pyproject.toml` that also says where the release is published, with its licences.
pub(crate) fn stage(home: &Home) -> Result<TempDir> {
    // Below the checkout, so that cargo finds the checkout's settings.
    let staged = TempDir::with_prefix_in("wheel", target_dir())?;
    let mut settings: Table = fs::read_to_string(root().join("pyproject.toml"))?.parse()?;

    let manifest = settings
        .get_mut("tool")
        .and_then(|tool| tool.get_mut("maturin")?.get_mut("manifest-path"))
        .context("pyproject.toml names no manifest")?;
    *manifest = root().join(manifest.as_str().unwrap_or_default()).display().to_string().into();

    let project = settings.get_mut("project").and_then(Value::as_table_mut);
    let project = project.context("pyproject.toml has no [project]")?;
    let files = project.get_mut("license-files").and_then(Value::as_array_mut);
    let files = files.context("pyproject.toml names no licence")?;
    for licence in files.iter().filter_map(Value::as_str) {
        let copy = staged.path().join(licence);
        fs::create_dir_all(copy.parent().unwrap_or(staged.path()))?;
        fs::copy(root().join(licence), copy)?;
    }
    fs::write(staged.path().join(licences::OF_CRATES), licences::of_crates()?)?;
    files.push(licences::OF_CRATES.into());
    if let Some(url) = home.url() {
        project.insert("urls".to_owned(), toml::toml!(Repository = url).into());
    }
    project.insert("readme".to_owned(), "README.md".into());
    fs::write(staged.path().join("README.md"), page(home))?;
    fs::write(staged.path().join("pyproject.toml"), toml::to_string(&settings)?)?;
    Ok(staged)
}

/// What PyPI shows. The MCP registry takes the comment as proof of who owns the package.
fn page(home: &Home) -> String {
    let manual = home.url().map(|url| format!("The manual is at <{url}>.\n\n")).unwrap_or_default();
    format!(
        "# soc-mcp\n\n{DESCRIPTION}, through any MCP client.\n\n\
         ```sh\n\
         soc-mcp call triage_alerts --demo\n\
         soc-mcp connect claude-code --data ./exports\n\
         ```\n\n\
         {manual}<!-- mcp-name: {} -->\n",
        home.server_name()
    )
}

/// Unpacks the wheel into `folder`, and gives the path of its program.
pub(crate) fn program(wheel: &Path, folder: &Path) -> Result<PathBuf> {
    project::run(Command::new(python()?).args(["-m", "zipfile", "-e"]).arg(wheel).arg(folder))?;
    let mut files = project::files_below(folder)?;
    files.retain(|file| file.ends_with("scripts/soc-mcp"));
    ensure!(files.len() == 1, "the wheel should hold one program, but holds {files:?}");
    let program = folder.join(PathBuf::from_iter(files));
    fs::set_permissions(&program, Permissions::from_mode(0o755))?;
    Ok(program)
}
