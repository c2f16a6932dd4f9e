//! DuckDB and ClickHouse, which xtask/peers/events drives.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;
use tempfile::TempDir;

use super::data::{Data, at_once, digest_of};
use super::questions::Question;
use crate::bench::dataset::megabytes;
use crate::bench::report::show;
use crate::install::{self, filled};
use crate::project::{self, root};
use crate::style::heading;

const SCRIPTS: &str = "xtask/peers/events";
const PEERS: [&str; 2] = ["DuckDB", "ClickHouse"];

#[derive(Deserialize)]
pub(super) struct Peer {
    #[serde(skip)]
    pub(super) name: &'static str,
    version: String,
    pub(super) questions: BTreeMap<String, Asked>,
}

#[derive(Deserialize)]
pub(super) struct Asked {
    /// One for each call.
    pub(super) answers: Vec<Value>,
    /// Absent if the answer was only wanted as a check.
    pub(super) ms: Option<f64>,
}

/// Loads and asks the peers, unless the folder has that from a run with the same inputs.
pub(super) fn ask(data: &Data, questions: &[Question]) -> Result<Vec<Peer>> {
    heading("Loading and asking DuckDB and ClickHouse");
    let (python, databases) = (install::python()?, data.path("peers"));
    let script = |action: &str, peer: &str| {
        let mut command = Command::new(&python);
        command.arg("-B").arg(root().join(SCRIPTS).join("main.py"));
        command.args([action, &peer.to_lowercase()]).arg(databases.join(peer));
        command
    };

    let versions = digest_of("xtask/python", "in")?;
    let recipe = format!("{} {versions} {}", data.recipe, digest_of(SCRIPTS, "sql")?);
    let began = Instant::now();
    let load = |folder: &Path| {
        PEERS.iter().try_for_each(|peer| fs::create_dir_all(folder.join(peer)))?;
        let rows = TempDir::new_in(folder)?;
        let files = data.write_rows(rows.path())?;
        at_once(PEERS, |peer| project::run(script("load", peer).args(&files))).map(drop)
    };
    if filled(&databases, &recipe, load)? {
        show("loading both at once, from parsed rows", began.elapsed().as_secs_f64(), "s");
    } else {
        println!("Their databases are reused from an earlier run.");
    }

    let calls = questions.iter().map(|question| (question.name, question.calls_for_peers()));
    let calls = BTreeMap::from_iter(calls.filter(|(_, calls)| !calls.is_empty()));
    let (calls, answers) = (serde_json::to_string(&calls)?, data.path("answers"));
    let recipe = format!("{recipe} {} {calls}", digest_of(SCRIPTS, "py")?);
    let is_new = filled(&answers, &recipe, |folder| {
        let file = folder.join("questions.json");
        fs::create_dir_all(folder).and_then(|()| fs::write(&file, &calls))?;
        PEERS.iter().try_for_each(|peer| {
            Ok(fs::write(folder.join(peer), project::output(script("ask", peer).arg(&file))?)?)
        })
    })?;
    if !is_new {
        println!("Their answers and times are reused from an earlier run.");
    }
    let read = |name| {
        let peer = Peer { name, ..serde_json::from_slice(&fs::read(answers.join(name))?)? };
        show(&format!("{name} {} on disk", peer.version), megabytes(&databases.join(name)), "MB");
        Ok(peer)
    };
    PEERS.into_iter().map(read).collect()
}
