//! The licences that go with the program: its own, MITRE's, and those of the crates in it.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

use crate::project::{self, cargo, root};

pub(super) const OF_CRATES: &str = "LICENSE-CRATES";

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    version: String,
    license: Option<String>,
    /// `None` for the workspace's own.
    source: Option<String>,
    manifest_path: PathBuf,
}

pub(super) fn copy_all(folder: &Path) -> Result<()> {
    fs::copy(root().join("LICENSE"), folder.join("LICENSE"))?;
    fs::copy(root().join("crates/soc-core/attack/LICENSE"), folder.join("LICENSE-ATTACK"))?;
    Ok(fs::write(folder.join(OF_CRATES), of_crates()?)?)
}

/// Each different text once, after the crates that it is for.
pub(super) fn of_crates() -> Result<String> {
    let tree = "tree --locked --package soc-mcp --edges normal,no-proc-macro --prefix none";
    let tree = project::output(&mut cargo(tree))?;
    let linked: HashSet<_> = tree.lines().map(|line| line.trim_end_matches(" (*)")).collect();
    let metadata =
        format!("metadata --locked --format-version 1 --filter-platform {}", super::host()?);
    let Metadata { packages } = serde_json::from_str(&project::output(&mut cargo(&metadata))?)?;

    let mut crates_by_text: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for package in packages.iter().filter(|package| package.source.is_some()) {
        let name = format!("{} v{}", package.name, package.version);
        if linked.contains(&*name) {
            let entry = format!("{name}: {}", package.license.as_deref().unwrap_or("see below"));
            crates_by_text.entry(texts_of(package)?).or_default().push(entry);
        }
    }
    let section = |(text, crates): (String, Vec<String>)| {
        format!("{}\n{}\n\n{text}\n", "=".repeat(78), crates.join("\n"))
    };
    Ok(crates_by_text.into_iter().map(section).collect())
}

fn texts_of(package: &Package) -> Result<String> {
    let is_licence = |file: &&PathBuf| {
        let name = file.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
        ["LICENSE", "LICENCE", "COPYING", "NOTICE"].iter().any(|start| name.starts_with(start))
    };
    // Those in subfolders are for C code that the crate builds.
    let folder = package.manifest_path.with_file_name("");
    let mut texts = String::new();
    for file in project::files_below(&folder)?.iter().filter(is_licence) {
        texts += &String::from_utf8_lossy(&fs::read(folder.join(file))?);
        texts.push('\n');
    }
    Ok(if texts.is_empty() { "Published without the licence's text.\n".into() } else { texts })
}
