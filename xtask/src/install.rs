//! Installs what a task lacks, or fails saying what to install.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::project::{cargo, root, run, target_dir};

const PYTHON: [&str; 2] = ["python=3.12", "uv=0.12"];

fn find(program: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).chain(["/usr/sbin".into(), "/sbin".into()]);
    folders.map(|folder| folder.join(program)).find(|path| path.is_file())
}

/// The path of a program, installed from this Debian package if it is missing.
pub(crate) fn debian(program: &str, package: &str) -> Result<PathBuf> {
    if let Some(path) = find(program) {
        return Ok(path);
    }
    let apt = |arguments: &[&str]| {
        run(Command::new("apt-get")
            .arg("-qq")
            .args(arguments)
            .env("DEBIAN_FRONTEND", "noninteractive"))
    };
    let advice =
        || format!("{program} is missing; install the package {package} and run this again");
    apt(&["update"])
        .and_then(|()| apt(&["install", "-y", "--no-install-recommends", package]))
        .with_context(advice)?;
    find(program).with_context(advice)
}

/// A folder under `target/tools` that is [`filled`] for this `recipe`.
pub(crate) fn tool_folder(
    name: &str,
    recipe: &str,
    fill: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let folder = target_dir().join("tools").join(name);
    filled(&folder, recipe, fill).with_context(|| format!("cannot install {name}"))?;
    Ok(folder)
}

/// Has `fill` make the folder, unless it did so for this `recipe` before and did not break off.
/// Says whether it ran.
pub(crate) fn filled(
    folder: &Path,
    recipe: &str,
    fill: impl FnOnce(&Path) -> Result<()>,
) -> Result<bool> {
    std::fs::create_dir_all(folder.parent().unwrap_or(folder))?;
    // `cargo xtask prefetch` may be at work on it.
    let lock = std::fs::File::create(folder.with_added_extension("lock"))?;
    lock.lock()?;
    let stamp = folder.with_added_extension("recipe");
    if folder.exists() && std::fs::read_to_string(&stamp).ok().as_deref() == Some(recipe) {
        return Ok(false);
    }
    std::fs::write(&stamp, "")?;
    if folder.exists() {
        std::fs::remove_dir_all(folder)?;
    }
    fill(folder)?;
    std::fs::write(&stamp, recipe)?;
    Ok(true)
}

/// The prefix of an environment that holds these conda-forge packages.
pub(crate) fn conda(name: &str, packages: &[&str]) -> Result<PathBuf> {
    tool_folder(name, &packages.join(" "), |prefix| {
        let micromamba =
            find("micromamba").context("micromamba is missing; install it from conda-forge")?;
        let mut create = Command::new(micromamba);
        create.args([
            "create",
            "--yes",
            "--quiet",
            "--override-channels",
            "--channel",
            "conda-forge",
            "--prefix",
        ]);
        run(create.arg(prefix).args(packages))
    })
}

/// The path of a crate's program, compiled if the machine lacks it. It is not optimised, as that
/// would take far longer than it saves.
pub(crate) fn from_crates_io(name: &str, version: &str) -> Result<PathBuf> {
    if let Some(path) = find(name) {
        return Ok(path);
    }
    let folder = tool_folder(name, version, |folder| {
        let mut install =
            cargo("install --quiet --locked --debug --config profile.dev.debug=false");
        install.args(["--config", "profile.dev.package.'*'.opt-level=0"]);
        install.args([name, "--version", version, "--root"]).arg(folder);
        run(install.env("CARGO_INCREMENTAL", "0"))
    })?;
    Ok(folder.join("bin").join(name))
}

/// The folder of the programs `python`, `uv` and `uvx`.
pub(crate) fn python_programs() -> Result<PathBuf> {
    Ok(conda("python", &PYTHON)?.join("bin"))
}

/// The interpreter of an environment that holds `xtask/python/requirements.txt`: the MCP SDK,
/// FastMCP, DuckDB, chdb, ruff and mypy.
pub(crate) fn python() -> Result<PathBuf> {
    python_with("python-packages", "xtask/python/requirements.txt")
}

/// The interpreter of an environment of this name that holds just these requirements.
pub(crate) fn python_with(name: &str, requirements: &str) -> Result<PathBuf> {
    let base = python_programs()?;
    let requirements = root().join(requirements);
    let recipe = format!("{PYTHON:?}\n{}", std::fs::read_to_string(&requirements)?);
    let environment = tool_folder(name, &recipe, |folder| {
        let uv = |arguments: &[&str]| {
            let mut uv = Command::new(base.join("uv"));
            uv.arg("--quiet").args(arguments).arg("--python");
            uv
        };
        run(uv(&["venv"]).arg(base.join("python")).arg(folder))?;
        run(uv(&["pip", "sync"]).arg(folder.join("bin/python")).arg(&requirements))
    })?;
    Ok(environment.join("bin/python"))
}

/// A `PATH` that begins with Node.js.
pub(crate) fn node_search_path() -> Result<OsString> {
    let programs = conda("node", &["nodejs=22.22"])?.join("bin");
    let system = std::env::var_os("PATH").unwrap_or_default();
    Ok(std::env::join_paths([programs].into_iter().chain(std::env::split_paths(&system)))?)
}

/// A tool folder with the npm packages that a folder of the checkout pins.
pub(crate) fn node_packages(name: &str, pins: &str) -> Result<PathBuf> {
    let (pins, search_path) = (root().join(pins), node_search_path()?);
    let recipe = std::fs::read_to_string(pins.join("package-lock.json"))?;
    tool_folder(name, &recipe, |folder| {
        std::fs::create_dir_all(folder)?;
        for name in ["package.json", "package-lock.json"] {
            std::fs::copy(pins.join(name), folder.join(name))?;
        }
        let mut npm = Command::new("npm");
        npm.args(["ci", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]);
        run(npm.env("PATH", search_path).current_dir(folder))
    })
}
