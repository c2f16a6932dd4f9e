//! Node.js, with the packages of the lock files under `xtask/node`.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use crate::install;
use crate::project::root;

/// The scripts in this folder have packages of their own, beside the shared ones.
const PROVIDER: &str = "xtask/node/signin";

pub(super) struct Node {
    packages: PathBuf,
    provider: PathBuf,
    search_path: OsString,
}

impl Node {
    pub(super) fn install() -> Result<Self> {
        let search_path = install::node_search_path()?;
        let packages = install::node_packages("node-packages", "xtask/node")?;
        let provider = install::node_packages("node-provider", PROVIDER)?;
        Ok(Self { packages, provider, search_path })
    }

    /// `node`, running this script.
    pub(super) fn script(&self, script: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new("node");
        command.env("PATH", &self.search_path).arg(script);
        command
    }

    /// A program that one of the packages brings.
    pub(super) fn program(&self, name: &str) -> Command {
        self.script(self.packages.join("node_modules/.bin").join(name))
    }

    /// Copies files of the checkout to a folder from which their imports find the packages.
    pub(super) fn stage(&self, files: &[impl AsRef<Path>]) -> Result<TempDir> {
        let staging = TempDir::with_prefix_in("staging", &self.packages)?;
        for file in files {
            let copy = staging.path().join(file);
            fs::create_dir_all(copy.parent().unwrap_or(staging.path()))?;
            fs::copy(root().join(file), copy)?;
        }
        let own = staging.path().join(PROVIDER);
        fs::create_dir_all(&own)?;
        std::os::unix::fs::symlink(self.provider.join("node_modules"), own.join("node_modules"))?;
        Ok(staging)
    }
}
