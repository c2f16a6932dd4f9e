//! Indexing and search beside SQLite FTS5 and DuckDB, which xtask/peers/engines.py drives.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::alerts::{RARE, WATCHED};
use super::dataset::{Dataset, SURICATA, WAZUH};
use super::questions;
use super::report::{Report, show};
use super::stdio::IndexCost;
use crate::style::heading;
use crate::{install, project};

#[derive(Deserialize)]
struct Loaded {
    seconds: f64,
    megabytes: f64,
}

#[derive(Deserialize)]
struct PeerAnswers {
    versions: String,
    sqlite: Vec<Timed>,
    duckdb: Vec<Timed>,
}

#[derive(Deserialize)]
struct Timed {
    answer: Value,
    ms: f64,
}

fn peers<T: DeserializeOwned>(dataset: &Dataset, command: &str, rest: &[String]) -> Result<T> {
    let mut script = Command::new(install::python()?);
    script.arg(project::root().join("xtask/peers/engines.py")).arg(command);
    Ok(serde_json::from_str(&project::output(script.arg(dataset.path("")).args(rest))?)?)
}

pub(super) fn run(dataset: &Dataset, indexing: &IndexCost, report: &mut Report) -> Result<()> {
    heading("Indexing beside SQLite FTS5");
    let logs = [SURICATA, WAZUH].map(|log| dataset.path(log).to_string_lossy().into_owned());
    let loaded: Loaded = peers(dataset, "load", &logs)?;
    show("SQLite, parsing not counted", loaded.seconds, "s");
    show("  on disk", loaded.megabytes, "MB");
    report.at_least(
        "indexing, faster than SQLite",
        loaded.seconds / indexing.seconds,
        8.0,
        "times",
    );

    let cores = std::thread::available_parallelism()?.get() as f64;
    report.at_least(
        "cores busy meanwhile",
        indexing.cpu_seconds / indexing.seconds / cores * 100.0,
        90.0,
        "%",
    );

    let mut questions = questions::all(&dataset.counts);
    questions.retain(|question| question.class.is_some());
    let arguments: Value = questions.iter().map(|question| question.arguments.clone()).collect();
    let answers: PeerAnswers = peers(dataset, "ask", &[arguments.to_string()])?;
    ensure!(
        [answers.sqlite.len(), answers.duckdb.len()] == [questions.len(); 2],
        "answers are missing"
    );

    heading(&format!("Search beside {}", answers.versions));
    let mut in_process = time_store(dataset)?.into_iter();
    let mut server = dataset.serve("data")?;
    server.process().wait_until_idle()?;
    for ((question, sqlite), duckdb) in questions.iter().zip(answers.sqlite).zip(answers.duckdb) {
        let (answer, ms) = server.time(question.tool, &question.arguments)?;
        question.check(&answer)?;
        let (name, ours) = (question.name, comparable_part(&answer));
        for theirs in [&sqlite.answer, &duckdb.answer] {
            ensure!(ours == *theirs, "{name}: the product says {ours}, a peer {theirs}");
        }
        show(name, ms, "ms");
        show("  SQLite", sqlite.ms, "ms");
        show("  DuckDB", duckdb.ms, "ms");
        let class = question.class.unwrap_or_default();
        if !LOOKUPS.contains(&class) {
            let lead = sqlite.ms.min(duckdb.ms) / ms;
            report.at_least(&format!("  {class}, faster than the better"), lead, 10.0, "times");
            continue;
        }
        report.at_least(&format!("  {class}, faster than SQLite"), sqlite.ms / ms, 1.0, "times");
        let store = in_process.next().context("the store's answers are missing")?;
        ensure!(comparable_part(&store.answer) == ours, "{name}: the store says {}", store.answer);
        show("  the store alone", store.ms, "ms");
        report.at_least(
            &format!("  {class}, store faster than SQLite"),
            sqlite.ms / store.ms,
            3.0,
            "times",
        );
    }
    Ok(())
}

/// The classes that SQLite answers from an index. [`time_store`] gives them in this order.
const LOOKUPS: [&str; 2] = ["rare", "IP as filter"];

fn time_store(dataset: &Dataset) -> Result<Vec<Timed>> {
    let mut timer = Command::new(project::build_beside_product("store-timer")?);
    timer.args(["data", "store-state"].map(|folder| dataset.path(folder)));
    let printed = project::output(timer.args([format!("query={RARE}"), format!("ip={WATCHED}")]))?;
    Ok(serde_json::from_str(&printed)?)
}

/// What the peers must agree on: the sizes of the largest groups, or else the total and the
/// seconds of the newest alerts.
fn comparable_part(answer: &Value) -> Value {
    let column = |rows: &str, name: &'static str| {
        let rows = answer.get(rows).and_then(Value::as_array).into_iter().flatten();
        rows.filter_map(move |row| row.get(name))
    };
    if answer.get("groups").is_some() {
        return json!({"largest": Vec::from_iter(column("groups", "count"))});
    }
    let seconds = column("alerts", "timestamp").map(|time| time.as_str()?.get(..19));
    json!({"total": answer.get("total"), "newest": Vec::from_iter(seconds)})
}
