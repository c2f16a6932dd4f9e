//! The vendors' own clients on the stand-ins that the polling of their services is tested against.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::install;
use crate::project::{self, cargo};

pub(super) fn run(_binary: &Path) -> Result<()> {
    let python = install::python_with("vendor-clients", "xtask/vendors/requirements.txt")?;
    let mut tests = cargo("test --locked --workspace --test poll -- --ignored vendors::clients::");
    let printed = project::output(tests.env("SOC_TEST_VENDORS", python))?;
    print!("{printed}");
    ensure!(printed.contains(" 5 passed"), "not every client was run");
    Ok(())
}
