//! What the operator is told of one file.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;
use soc_core::port::Problem;
use soc_core::record::RecordKind;
use soc_formats::Report;

use super::FoundFile;

/// What one file held, as `soc-mcp index --json` prints it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FileReport {
    /// Where it is. This is for the operator, never for a tool's answer.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    /// The name of its format, if it was recognised.
    pub format: Option<String>,
    /// If it was read by its column names: each native field, and the column taken for it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub guessed: BTreeMap<String, String>,
    /// What it holds.
    pub kind: Option<RecordKind>,
    /// How many records it holds, counting those that other files hold too.
    pub records: u64,
    /// How many of those are events.
    #[serde(skip)]
    pub events: u64,
    /// How many entries are by design no record.
    pub ignored: u64,
    /// How many entries could not be read.
    pub skipped: u64,
    /// The first few problems. A file that could not be read at all has one.
    pub problems: Vec<Problem>,
}

fn lossy<S: serde::Serializer>(path: &std::path::Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

impl FileReport {
    pub(crate) fn new(found: &FoundFile, report: Option<&Report>) -> Self {
        let report = report.cloned().unwrap_or_default();
        let missed = found.stamp.as_ref().err().map(|problem| Problem::new(None, problem.as_str()));
        Self {
            path: found.path.clone(),
            format: report.format(),
            guessed: report.guessed,
            kind: report.kind,
            records: report.records,
            events: report.events,
            ignored: report.ignored,
            skipped: report.skipped,
            problems: missed.into_iter().chain(report.problems).collect(),
        }
    }
}
