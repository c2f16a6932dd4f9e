//! The stand-in for Elasticsearch, which no registry that we use has.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::install;
use crate::project::root;

/// An interpreter with the official client.
pub(super) fn python() -> Result<PathBuf> {
    install::python_with("elasticsearch", "xtask/elasticsearch/requirements.txt")
}

/// It stops when this is dropped.
pub(super) struct StandIn {
    child: Child,
    pub(super) url: String,
}

impl StandIn {
    /// In front of the OpenSearch at this URL.
    pub(super) fn start(opensearch: &str) -> Result<Self> {
        let mut command = Command::new(python()?);
        command.arg("-B").arg(root().join("xtask/elasticsearch/stand_in.py")).arg(opensearch);
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let mut stand_in = Self { child, url: String::new() };
        let output = stand_in.child.stdout.take().context("the stand-in has no output")?;
        stand_in.url = BufReader::new(output).lines().next().transpose()?.unwrap_or_default();
        ensure!(!stand_in.url.is_empty(), "the stand-in for Elasticsearch did not start");
        println!("the official client accepts the stand-in for Elasticsearch");
        Ok(stand_in)
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.child.wait();
    }
}
