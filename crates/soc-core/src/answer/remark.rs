//! What there is to say of one source.

use super::WarningCode;
use super::reach::Reach;
use crate::port::{Gap, GapKind, PollState, SourceState, SourceStatus};
use crate::record::{RecordKind, Time};
use crate::text::Untrusted;

pub(super) const CHECK_MAPPING: &str =
    "Check the mapping, and pin it with `soc-mcp map FILE`. list_sources shows it.";

/// One thing to say of one source, before those with the same code are folded.
pub(super) struct Remark<'s> {
    pub(super) code: WarningCode,
    pub(super) source: &'s Untrusted,
    pub(super) message: String,
    pub(super) detail: Option<&'s Untrusted>,
}

impl<'s> Remark<'s> {
    pub(super) fn of_gap(gap: &'s Gap) -> Self {
        let (code, message) = match gap.kind {
            GapKind::Unreachable => (WarningCode::Unreachable, "This source did not answer."),
            GapKind::Partial => (WarningCode::Partial, "This source answered only in part."),
            GapKind::Narrowed => (WarningCode::Narrowed, "Only part of this source was searched."),
            GapKind::Inexact => (WarningCode::Inexact, "This source may have missed matches."),
        };
        Self { code, source: &gap.source, message: message.to_owned(), detail: Some(&gap.detail) }
    }

    /// What a question with this reach cannot find in a source that has a retention.
    pub(super) fn of_retention(source: &'s SourceStatus, reach: Reach) -> Option<Self> {
        let age = crate::age::written(source.retention?);
        // Records that have left a service's copy are not counted.
        if source.poll.is_some() && reach != Reach::Kept {
            let code =
                if reach == Reach::Beyond { WarningCode::Expired } else { WarningCode::Retention };
            let message = format!("Only the last {age} are kept.");
            return Some(Self { code, source: &source.name, message, detail: None });
        }
        let code = match (reach, source.expired) {
            (Reach::Kept, _) | (Reach::Open, 0) => return None,
            (Reach::Beyond, 1..) => WarningCode::Expired,
            (Reach::Open | Reach::Beyond, _) => WarningCode::Retention,
        };
        let message = format!(
            "Only the last {age} are kept. Older records that its files hold, and that were not \
             searched: {}.",
            source.expired
        );
        Some(Self { code, source: &source.name, message, detail: None })
    }

    /// What may be missing from the copy of a service.
    pub(super) fn of_poll(source: &'s SourceStatus) -> Option<Self> {
        let poll = source.poll.as_ref()?;
        let code = match poll.state {
            PollState::Current => return None,
            PollState::NotPolled => WarningCode::NotPolled,
            PollState::Late => WarningCode::PollLate,
            PollState::Failing => WarningCode::PollFailed,
        };
        let message = match poll.last_success {
            Some(time) => format!("What this service got or changed since {time} may be missing."),
            None => "This service has never been read in full, so records may be missing.".into(),
        };
        Some(Self { code, source: &source.name, message, detail: poll.problem.as_ref() })
    }

    pub(super) fn of_source(source: &'s SourceStatus, now: Time) -> Vec<Self> {
        let problem = source.problems.first();
        let at_line = problem.and_then(|problem| problem.line).map(|line| format!(" Line {line}:"));
        let at_line = at_line.unwrap_or_default();
        let mut found = Vec::new();
        let mut warn = |code, message, detail| {
            found.push(Self { code, source: &source.name, message, detail });
        };
        let detail = problem.map(|problem| &problem.message);
        if source.state == SourceState::Indexing {
            let message = "Still being indexed, so results may be missing. Call again shortly.";
            warn(WarningCode::Indexing, message.to_owned(), None);
        }
        // A service without a copy has a warning of its own.
        let awaits_copy = source.lags_its_service() && problem.is_none();
        if source.state == SourceState::Down && !awaits_copy {
            warn(WarningCode::Unreadable, format!("Could not be read.{at_line}"), detail);
        } else if source.skipped > 0 {
            let message = format!("Entries that could not be read: {}.{at_line}", source.skipped);
            warn(WarningCode::SkippedRecords, message, detail);
        } else if problem.is_some() {
            warn(WarningCode::Unreadable, format!("Not fully read.{at_line}"), detail);
        }
        // A source with only copies holds records, and a cluster counts none before it is asked.
        // A service that has nothing is no failed export.
        let holds_none = (source.held == Some(0) || source.kind.is_none())
            && (source.poll.is_none() || source.ignored > 0);
        // guard: no_record_is_declared
        if holds_none
            && source.records + source.skipped == 0
            && source.state == SourceState::Ready
            && problem.is_none()
        {
            let message = match source.ignored {
                0 => "Holds no record. Check that the export worked.".to_owned(),
                ignored => {
                    // Only a format of alerts ignores what could be events.
                    let is_alerts = source.kind == Some(RecordKind::Alerts);
                    let advice = if is_alerts { " --events reads telemetry." } else { "" };
                    format!(
                        "Holds no record, only entries that are ignored by design: {ignored}.{advice}"
                    )
                }
            };
            warn(WarningCode::NoRecords, message, None);
        }
        if let Some(changed) = source.last_change().filter(|_| source.is_stale(now)) {
            warn(WarningCode::Stale, format!("Nothing new since {changed}."), None);
        }
        // guard: guess_is_declared
        if !source.guessed.is_empty() {
            let message = format!("Read by a guess from its column names. {CHECK_MAPPING}");
            warn(WarningCode::Guessed, message, None);
        }
        found
    }
}
