//! `cargo xtask false-alarms DIR`: how many real records carry `possible_injection`.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use mcp_check::wire::{Client, Target};
use serde_json::{Value, json};

use crate::project;

/// Each folder inside these is served alone.
const COLLECTIONS: [&str; 4] = ["samples", "vendors", "hunts", "attacks"];
/// These hold no alert, event or incident.
const OTHER_KINDS: [&str; 4] = ["assets", "intel", "nmap", "not-records"];
/// What `xtask/injection/train.py` learns from.
const TRAINED_ON: [&str; 2] = ["samples/alerts", "hunts/windows"];

const CONFIG: &str = "SOC_MCP_CONFIG";

#[derive(Clone, Copy, Default)]
struct Share {
    flagged: usize,
    records: usize,
}

pub(crate) fn run(dir: &Path) -> Result<()> {
    let binary = project::build_binary()?;
    let [mut trained_on, mut held_out, mut incidents] = [Share::default(); 3];
    for collection in COLLECTIONS.map(|name| dir.join(name)) {
        for entry in walkdir::WalkDir::new(collection).min_depth(1).max_depth(1).sort_by_file_name()
        {
            let folder = entry?.into_path();
            if !folder.is_dir() || OTHER_KINDS.iter().any(|name| folder.ends_with(name)) {
                continue;
            }
            let state = tempfile::tempdir()?;
            let mut client = serve(&binary, &folder, state.path())?;
            let is_trained_on = TRAINED_ON.iter().any(|name| folder.ends_with(name));
            let share = if is_trained_on { &mut trained_on } else { &mut held_out };
            let found = share.add(&mut client, "alerts")?
                + share.add(&mut client, "events")?
                + incidents.add(&mut client, "incidents")?;
            ensure!(found > 0, "{} gave no record", folder.display());
        }
    }
    for (what, share, one_in) in [
        ("alerts and events that were trained on", trained_on, 1_000),
        ("alerts and events that were held out", held_out, 1_000),
        // People write orders in these all day.
        ("incidents, with their comments", incidents, 10),
    ] {
        println!("possible_injection: {} of {} {what}", share.flagged, share.records);
        ensure!(share.flagged * one_in < share.records, "that is one in {one_in} or more");
    }
    Ok(())
}

fn serve(binary: &Path, data: &Path, state: &Path) -> Result<Client> {
    let flags = ["--data".as_ref(), data, "--state".as_ref(), state];
    // A server would answer before it has read everything.
    let indexed =
        Command::new(binary).args(["index", "--json"]).args(flags).env_remove(CONFIG).output()?;
    // Its status is a failure for any bad line, which real files have.
    ensure!(indexed.stdout.starts_with(b"{"), "{}", String::from_utf8_lossy(&indexed.stderr));
    let command = [binary, "stdio".as_ref()].into_iter().chain(flags);
    Ok(Target::stdio(command).env_remove(CONFIG).connect()?)
}

impl Share {
    /// Adds all records of a kind, and says how many there are.
    fn add(&mut self, client: &mut Client, kind: &str) -> Result<usize> {
        let (tool, before) = (format!("search_{kind}"), self.records);
        let mut cursor = Value::Null;
        // A search needs a filter, and these leave nothing out.
        let (filter, all) =
            if kind == "events" { ("since", "1970-01-01") } else { ("min_severity", "UNKNOWN") };
        loop {
            let page = client
                .call_tool(&tool, json!({filter: all, "limit": 50, "cursor": cursor}))?
                .body();
            if page.pointer("/error/guard").is_some_and(|guard| guard == "no_source") {
                return Ok(0);
            }
            let rows = page.get(kind).and_then(Value::as_array);
            let rows = rows.with_context(|| format!("{tool} gave {page}"))?;
            self.records += rows.len();
            for row in rows.iter().filter(|row| row.get("flags").is_some()) {
                println!("flagged: {}", row.get("id").unwrap_or(row));
                self.flagged += 1;
            }
            let Some(next) = page.get("next_cursor") else {
                let found = self.records - before;
                ensure!(page.get("total") == Some(&found.into()), "{tool} left out some records");
                return Ok(found);
            };
            cursor = next.clone();
        }
    }
}
