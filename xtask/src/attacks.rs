//! `cargo xtask attacks DIR`: how much of each attack in `DIR` the tools can follow.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::project;
use crate::style::{BAD, GOOD};

const LEAST_PERCENT: usize = 97;
const MEDIAN_BYTES: usize = 5_000;
/// A cursor that leads further than this goes in a circle.
const MAX_PAGES: usize = 200;

/// `NAME.json`, beside the folder `NAME` of its alerts. These go by the ids that their source gave them.
#[derive(Deserialize)]
struct Attack {
    /// In lower case.
    entities: BTreeMap<String, Vec<String>>,
    /// From an alert, by a value, to an alert.
    hops: Vec<(String, String, String)>,
}

#[derive(Default)]
struct Figures {
    entities: usize,
    shown: usize,
    found: usize,
    hops: usize,
    followed: usize,
    /// Of the first page of each `get_alert`.
    bytes: Vec<usize>,
}

pub(crate) fn run(dir: &Path) -> Result<()> {
    let entries = dir.read_dir().with_context(|| format!("cannot read {}", dir.display()))?;
    let paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<BTreeSet<_>>>()?;
    let binary = project::build_binary()?;
    let mut figures = Figures::default();
    for list in paths.iter().filter(|path| path.extension().is_some_and(|it| it == "json")) {
        let state = tempfile::tempdir()?;
        let server = Server { binary: &binary, data: list.with_extension(""), state: state.path() };
        let attack = serde_json::from_str(&std::fs::read_to_string(list)?).map_err(Into::into);
        let added = attack.and_then(|attack| figures.add(&attack, &server));
        added.with_context(|| format!("in {}", list.display()))?;
    }
    ensure!(figures.entities > 0 && figures.hops > 0, "{} has no attack", dir.display());
    figures.report()
}

impl Figures {
    fn add(&mut self, attack: &Attack, server: &Server<'_>) -> Result<()> {
        let mut with_entity = BTreeMap::new();
        for (alert, values) in &attack.entities {
            let (id, bytes) = server.alert(alert)?;
            self.bytes.push(bytes);
            let shown = server.listed("get_alert", json!({"id": alert}), "entities", "value")?;
            for value in values {
                if !with_entity.contains_key(value) {
                    let ids =
                        server.listed("search_alerts", json!({"entity": value}), "alerts", "id");
                    with_entity.insert(value, ids?);
                }
                let is_found = with_entity.get(value).is_some_and(|ids| ids.contains(&id));
                self.entities += 1;
                self.shown += tally(
                    shown.contains(&as_shown(value)),
                    format!("{alert} does not show {value}"),
                );
                self.found += tally(is_found, format!("{alert} is not found by {value}"));
            }
        }
        let mut related = BTreeMap::new();
        for (from, value, to) in &attack.hops {
            if !related.contains_key(from) {
                let ids = server.listed("find_related", json!({"id": from}), "alerts", "id")?;
                related.insert(from, ids);
            }
            let (id, _) = server.alert(to)?;
            let is_listed = related.get(from).is_some_and(|ids| ids.contains(&id));
            self.hops += 1;
            self.followed += tally(is_listed, format!("{from} does not lead by {value} to {to}"));
        }
        Ok(())
    }

    fn report(mut self) -> Result<()> {
        self.bytes.sort_unstable();
        let median = self.bytes.get(self.bytes.len() / 2).copied().unwrap_or_default();
        let Self { entities, shown, found, hops, followed, .. } = self;
        let share = |count: usize, what: &str| {
            let text = format!("{count} of {entities} entities {what} (target: {LEAST_PERCENT}%)");
            (count * 100 >= entities * LEAST_PERCENT, text)
        };
        let lines = [
            share(shown, "shown by get_alert"),
            share(found, "found by `entity`"),
            (
                followed == hops,
                format!("{followed} of {hops} hops listed by find_related (target: all)"),
            ),
            (
                median < MEDIAN_BYTES,
                format!("median get_alert: {median} bytes (target: under {MEDIAN_BYTES})"),
            ),
        ];
        for (is_met, text) in &lines {
            let (style, word) = if *is_met { (GOOD, "ok") } else { (BAD, "FAILED") };
            anstream::println!("{style}{word:6}{style:#} {text}");
        }
        ensure!(lines.iter().all(|(is_met, _)| *is_met), "a target is missed");
        Ok(())
    }
}

/// Answers defang URLs.
fn as_shown(value: &str) -> String {
    value.replace("http://", "hxxp://").replace("https://", "hxxps://")
}

fn tally(holds: bool, otherwise: String) -> usize {
    if !holds {
        println!("       {}", otherwise.escape_debug());
    }
    holds.into()
}

struct Server<'s> {
    binary: &'s Path,
    data: PathBuf,
    state: &'s Path,
}

impl Server<'_> {
    fn call(&self, tool: &str, arguments: &Value) -> Result<Value> {
        let mut call = Command::new(self.binary);
        call.args(["call", tool, "--args", &arguments.to_string()]);
        call.arg("--data").arg(&self.data).arg("--state").arg(self.state);
        let output = call.env_remove("SOC_MCP_CONFIG").output()?;
        let answer: Value = serde_json::from_slice(&output.stdout)
            .with_context(|| format!("no answer: {}", String::from_utf8_lossy(&output.stderr)))?;
        ensure!(answer.get("error").is_none(), "{tool} refused {arguments}: {answer}");
        Ok(answer)
    }

    /// The id that answers show for it, and the size of its first page as a client gets it.
    fn alert(&self, original: &str) -> Result<(String, usize)> {
        let answer = self.call("get_alert", &json!({"id": original}))?;
        let id = answer.pointer("/alert/id").and_then(Value::as_str);
        let id = id.with_context(|| format!("get_alert does not find {original}"))?;
        Ok((id.to_lowercase(), answer.to_string().len()))
    }

    /// One field of the rows in a list, on all pages, in lower case.
    fn listed(
        &self,
        tool: &str,
        mut arguments: Value,
        list: &str,
        field: &str,
    ) -> Result<BTreeSet<String>> {
        let mut all = BTreeSet::new();
        for _ in 0..MAX_PAGES {
            let answer = self.call(tool, &arguments)?;
            let rows = answer.get(list).and_then(Value::as_array).into_iter().flatten();
            all.extend(rows.filter_map(|row| row.get(field)?.as_str()).map(str::to_lowercase));
            let Some(cursor) = answer.get("next_cursor").filter(|it| it.is_string()) else {
                return Ok(all);
            };
            arguments.as_object_mut().map(|all| all.insert("cursor".into(), cursor.clone()));
        }
        anyhow::bail!("{tool} has more than {MAX_PAGES} pages")
    }
}
