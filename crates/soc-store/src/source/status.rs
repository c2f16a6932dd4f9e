//! From what was read of each file to what is said of each source.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::time::Duration;

use soc_core::port::{Problem, SourceState, SourceStatus};
use soc_core::record::{RecordKind, Time};
use soc_formats::{MAX_PROBLEMS, Report};

use super::{FileSource, FoundFile, Location, Retention};

/// Says why a file cannot be read, without its path.
pub(crate) fn unreadable(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => "no such file or folder: check the source's path".into(),
        io::ErrorKind::PermissionDenied => {
            "permission denied: let the server's user read it".into()
        }
        kind => format!("it cannot be read ({kind}): check the file and its disk"),
    }
}

/// What is known of one file.
pub(crate) struct FileState<'f> {
    pub(crate) location: &'f Location,
    label: &'f str,
    modified: Option<Time>,
    report: Option<&'f Report>,
    kinds: BTreeSet<RecordKind>,
    /// How many of its records of each kind have expired.
    pub(crate) expired: BTreeMap<RecordKind, u64>,
    /// Whether the index has yet to catch up with it.
    pub(crate) pending: bool,
    /// What is wrong, besides its content.
    pub(crate) problem: Option<&'f str>,
}

impl<'f> FileState<'f> {
    pub(crate) fn new(location: &'f Location, label: &'f str) -> Self {
        let (kinds, expired) = Default::default();
        Self {
            location,
            label,
            modified: None,
            report: None,
            kinds,
            expired,
            pending: false,
            problem: None,
        }
    }

    pub(crate) fn of(found: &'f FoundFile) -> Self {
        Self {
            modified: found.stamp.as_ref().ok().map(|stamp| stamp.modified),
            problem: found.stamp.as_ref().err().map(String::as_str),
            ..Self::new(&found.location, &found.label)
        }
    }

    /// Adds what reading showed, and the kinds of its records.
    pub(crate) fn read(self, report: &'f Report, kinds: &BTreeSet<RecordKind>) -> Self {
        let kinds = kinds.iter().copied().chain(report.kind).collect();
        Self { report: Some(report), kinds, ..self }
    }

    fn problems(&self) -> impl Iterator<Item = Problem> {
        let own = self.problem.map(|problem| Problem::new(None, problem));
        let read = self.report.into_iter().flat_map(|report| report.problems.iter().cloned());
        own.into_iter().chain(read).map(|problem| {
            if self.location.name.ends_with(self.label) {
                return problem;
            }
            Problem::new(problem.line, format!("{}: {}", self.label, problem.message.raw()))
        })
    }
}

/// A status for each name and kind, in their order, with all but the counts and spans of records.
pub(crate) fn statuses(sources: &[FileSource], files: &[FileState<'_>]) -> Vec<SourceStatus> {
    let mut by_name: BTreeMap<&str, Vec<&FileState<'_>>> = BTreeMap::new();
    for file in files {
        if file.kinds.is_empty() || file.kinds.iter().any(|kind| file.location.takes(*kind)) {
            by_name.entry(&file.location.name).or_default().push(file);
        }
    }
    let mut statuses = Vec::new();
    // A source whose `retention` has nothing to apply to must not seem to be bounded by it.
    let may_expire = |file: &&FileState<'_>| {
        file.kinds.is_empty() || file.kinds.iter().copied().any(Retention::applies_to)
    };
    let bounded: BTreeSet<_> =
        files.iter().filter(may_expire).map(|it| it.location.source).collect();
    let is_unbounded = |file: &&FileState<'_>| {
        retention_of(sources, file).is_some() && !bounded.contains(&file.location.source)
    };
    for (name, files) in by_name {
        let kinds: BTreeSet<_> = files.iter().flat_map(|file| &file.kinds).copied().collect();
        let unknown = kinds.is_empty().then_some(None);
        for kind in kinds.into_iter().map(Some).chain(unknown) {
            let mut status = status_of(sources, kind, &files);
            status.name = name.into();
            if files.iter().any(is_unbounded) {
                let message =
                    "`retention` is for alerts and events, and this source has none; remove it";
                status.problems.push(Problem::new(None, message));
            }
            statuses.push(status);
        }
        // A file that is still to be read may hold a kind that its namesakes do not.
        if unknown.is_none()
            && files
                .iter()
                .any(|file| file.pending && file.kinds.is_empty() && file.is_separate_log())
        {
            let mut status = SourceStatus::default();
            (status.name, status.state) = (name.into(), SourceState::Indexing);
            statuses.push(status);
        }
    }
    statuses
}

impl FileState<'_> {
    /// Whether it shares its name only because its folder or glob was given one.
    fn is_separate_log(&self) -> bool {
        !self.location.sibling && !self.label.starts_with(&self.location.name)
    }
}

fn retention_of(sources: &[FileSource], file: &FileState<'_>) -> Option<Duration> {
    Some(sources.get(file.location.source)?.retention()?.age)
}

/// A file of no known kind counts towards every kind that its name has.
fn status_of(
    sources: &[FileSource],
    kind: Option<RecordKind>,
    files: &[&FileState<'_>],
) -> SourceStatus {
    let mut status = SourceStatus::default();
    let (mut formats, mut pending, mut stuck) = (BTreeSet::new(), false, false);
    let has_kind = |file: &&&FileState<'_>| {
        file.kinds.is_empty() || kind.is_some_and(|kind| file.kinds.contains(&kind))
    };
    for file in files.iter().filter(has_kind) {
        if let Some(report) = file.report {
            formats.extend(report.formats.iter().map(String::as_str));
            if report.kind.is_none() || report.kind == kind {
                status.ignored += report.ignored;
                status.skipped += report.skipped;
            }
            // Events are guessed only in a file that holds nothing else.
            let others = || file.kinds.iter().copied().filter(|own| *own != RecordKind::Events);
            let first = report.kind.filter(|own| *own != RecordKind::Events).or(others().next());
            if first.is_none() || first == kind {
                // Of files that share a name and differ in a column, the first is shown.
                for (field, column) in &report.guessed {
                    status.guessed.entry(field.clone()).or_insert_with(|| column.as_str().into());
                }
            }
            // A report counts only events apart.
            if kind == Some(RecordKind::Events) && !file.kinds.is_empty() {
                *status.held.get_or_insert(0) += report.events;
            } else if others().count() == 1 {
                *status.held.get_or_insert(0) += report.records - report.events;
            }
        }
        if let Some(kind) = kind.filter(|kind| Retention::applies_to(*kind)) {
            // Sources that share a name may differ. The shortest is the first to lack records.
            status.retention =
                status.retention.into_iter().chain(retention_of(sources, file)).min();
            status.expired += file.expired.get(&kind).unwrap_or(&0);
        }
        pending |= file.pending;
        stuck |= file.pending && file.problem.is_some();
        status.modified = status.modified.max(file.modified);
        let stale_after = sources.get(file.location.source).and_then(|source| source.stale_after);
        status.stale_after = status.stale_after.or(stale_after);
        status.problems.extend(file.problems().take(MAX_PROBLEMS - status.problems.len()));
    }
    status.kind = kind;
    status.format = (!formats.is_empty()).then(|| Vec::from_iter(formats).join(", ").into());
    status.state = if kind.is_none() && !status.problems.is_empty() && (stuck || !pending) {
        SourceState::Down
    } else if pending {
        SourceState::Indexing
    } else {
        SourceState::Ready
    };
    status
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::{FileReport, scan};

    #[test]
    fn a_guessed_mapping_shows_in_the_status_and_the_report() {
        let sources = [FileSource::new("no such export.csv")];
        let found = scan(&sources, &[]).remove(0);
        let mut report = Report::default();
        report.kind = Some(RecordKind::Alerts);
        let printed = |report: &Report| serde_json::json!(FileReport::new(&found, Some(report)));
        assert_eq!(printed(&report).get("guessed"), None);

        report.guessed.insert("host".into(), "Device".into());
        assert_eq!(printed(&report)["guessed"], serde_json::json!({"host": "Device"}));
        let state = FileState::of(&found).read(&report, &BTreeSet::new());
        let guessed = statuses(&sources, &[state]).remove(0).guessed;
        assert_eq!(guessed, [("host".into(), "Device".into())].into());
    }
}
