//! Linters and type checkers for all in the checkout that is not Rust.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use super::node::Node;
use crate::install;
use crate::project::{self, root, target_dir};

pub(super) fn run(_binary: &Path) -> Result<()> {
    let outcomes = [python(), javascript(), shell_and_workflows()];
    let failures: Vec<_> =
        outcomes.into_iter().filter_map(Result::err).map(|error| format!("{error:#}")).collect();
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

/// The files with one of these extensions, or whose `#!` line names one of these interpreters.
fn files(extensions: &[&str], interpreters: &[&str]) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for file in project::files_below(root())? {
        let fits = match file.extension() {
            Some(extension) => extensions.iter().any(|one| extension == *one),
            None => {
                let mut start = Vec::new();
                File::open(root().join(&file))?.take(80).read_to_end(&mut start)?;
                let start = String::from_utf8_lossy(&start);
                let line = start.lines().next().filter(|line| line.starts_with("#!"));
                line.unwrap_or_default().split(['/', ' ']).any(|word| interpreters.contains(&word))
            }
        };
        found.extend(fits.then_some(file));
    }
    ensure!(!found.is_empty(), "found no {extensions:?} file to check");
    Ok(found)
}

fn python() -> Result<()> {
    let (python, files) = (install::python()?, files(&["py", "pyi"], &["python", "python3"])?);
    let module = |arguments: &str| {
        let mut command = Command::new(&python);
        command.arg("-m").args(arguments.split(' ')).current_dir(root());
        command
    };
    project::run(module("ruff check --no-cache").args(&files))?;
    project::run(module("ruff format --no-cache --diff").args(&files))?;
    // A folder at a time, since scripts in different folders may share a name.
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    for file in &files {
        folders.entry(file.parent()).or_default().push(file);
    }
    for (folder, scripts) in &folders {
        let mut mypy = module("mypy --strict --cache-dir");
        mypy.arg(target_dir().join("tools/mypy-cache")).args(scripts);
        if *folder == Some(Path::new("xtask/elasticsearch")) {
            mypy.arg("--python-executable").arg(super::elasticsearch::python()?);
        }
        project::run(&mut mypy)?;
    }
    println!("ruff and mypy --strict: {} files", files.len());
    Ok(())
}

fn javascript() -> Result<()> {
    let files = files(&["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"], &[])?;
    let node = Node::install()?;
    let staging = node.stage(&files)?;
    fs::copy(root().join("xtask/node/tsconfig.json"), staging.path().join("tsconfig.json"))?;
    project::run(node.program("tsc").current_dir(&staging))?;
    let mut eslint = node.program("eslint");
    eslint.args(["--max-warnings", "0", "--config", "xtask/node/eslint.config.js"]);
    project::run(eslint.args(&files).current_dir(&staging))?;
    println!("tsc and eslint: {} files", files.len());
    Ok(())
}

fn shell_and_workflows() -> Result<()> {
    let programs =
        install::conda("linters", &["shellcheck=0.11.0", "actionlint=1.7.12"])?.join("bin");
    let scripts = files(&["sh", "bash"], &["sh", "bash"])?;
    project::run(Command::new(programs.join("shellcheck")).args(&scripts).current_dir(root()))?;
    let mut workflows = files(&["yml", "yaml"], &[])?;
    workflows.retain(|file| file.starts_with(".github/workflows"));
    let mut actionlint = Command::new(programs.join("actionlint"));
    actionlint.arg("-shellcheck").arg(programs.join("shellcheck"));
    project::run(actionlint.args(&workflows).current_dir(root()))?;
    println!("shellcheck: {} files; actionlint: {} files", scripts.len(), workflows.len());
    Ok(())
}
