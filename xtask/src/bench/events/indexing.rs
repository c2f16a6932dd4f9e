//! What it takes to index events, and the size of their index.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use tempfile::TempDir;

use super::data::Data;
use crate::bench::dataset::megabytes;
use crate::bench::product::PEAK_MB;
use crate::bench::report::{Report, show};
use crate::bench::stdio::IndexCost;
use crate::style::heading;
use crate::{install, project};

const MB_A_SECOND: f64 = 40.0;
const SHARE_OF_INPUT: f64 = 0.5;

/// Indexes the first `days` days. A reused index has no cost to give.
pub(super) fn index(
    binary: &Path,
    data: &Data,
    days: u64,
    reuse: bool,
    report: &mut Report,
) -> Result<Option<IndexCost>> {
    let title = format!("Indexing {} events", days * data.events_a_day());
    heading(&title);
    let (logs, state) = (data.logs(days), data.state(days));
    let is_reused = reuse && state.exists();
    if state.exists() && !reuse {
        fs::remove_dir_all(&state)?;
    }
    let cost = data.serve(binary, &logs, &state)?.index(data.records(days))?;
    let (input_mb, index_mb) = (megabytes(&logs), megabytes(&state.join("index")));
    report.about(&title, |report| {
        if is_reused {
            println!("The index is reused from an earlier run.");
        } else {
            report.at_least("input indexed", input_mb / cost.seconds, MB_A_SECOND, "MB/s");
            show("  time", cost.seconds, "s");
            show("  processor time", cost.cpu_seconds, "s");
            report.under("  peak private memory", cost.peak_mb, PEAK_MB, "MB");
        }
        show("  index on disk", index_mb, "MB");
        report.under("  against the input", index_mb / input_mb, SHARE_OF_INPUT, "times");
    });
    Ok((!is_reused).then_some(cost))
}

/// The index of the hunts' Windows events, against their size when unpacked.
pub(super) fn real_events(binary: &Path, data: &Data, report: &mut Report) -> Result<()> {
    heading("Indexing real Windows events");
    let shared = std::env::var_os("SOC_MCP_SHARED").unwrap_or("../shared".into());
    let archives = project::root().join(shared).join("hunts/windows");
    if !archives.is_dir() {
        println!("Not run, as there is no {} (set SOC_MCP_SHARED).", archives.display());
        return Ok(());
    }
    let folder = TempDir::new_in(data.path(""))?;
    let (logs, state) = (folder.path().join("logs"), folder.path().join("state"));
    let mut unzip = Command::new(install::debian("unzip", "unzip")?);
    project::run(unzip.arg("-qq").arg(archives.join("*.zip")).arg("-d").arg(&logs))?;
    let mut events = 0;
    for file in project::files_below(&logs)? {
        events += fs::read_to_string(logs.join(file))?.lines().count() as u64;
    }
    ensure!(events > 0, "{} holds no events", archives.display());
    data.serve(binary, &logs, &state)?.index(events)?;
    let (input_mb, index_mb) = (megabytes(&logs), megabytes(&state.join("index")));
    show(&format!("{events} events"), input_mb, "MB");
    report.under("their index against that", index_mb / input_mb, SHARE_OF_INPUT, "times");
    Ok(())
}
