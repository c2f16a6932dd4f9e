//! The warnings in an answer's coverage.

use std::collections::{BTreeMap, HashSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::{Renderer, Shown};
use crate::port::{Gap, GapKind, PollState, Question, SourceState, SourceStatus};
use crate::record::{RecordKind, Time};
use crate::text::Untrusted;

/// How many sources a folded warning names, and how many details it gives.
const EXAMPLES: usize = 3;
/// The bytes that the details of all warnings share, and the most that one detail takes.
const ALL_DETAIL_BYTES: usize = 1_600;
const DETAIL_BYTES: usize = 320;
const CHECK_MAPPING: &str =
    "Check the mapping, and pin it with `soc-mcp map FILE`. list_sources shows it.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum WarningCode {
    NotPolled,
    PollFailed,
    PollLate,
    Indexing,
    Unreadable,
    SkippedRecords,
    Unreachable,
    Partial,
    Narrowed,
    Inexact,
    Stale,
    Guessed,
    NoRecords,
    Retention,
    /// The question names a time from which records have expired.
    #[serde(rename = "retention")]
    Expired,
    History,
    BeforeOldest,
    AfterNewest,
    Copies,
    UnknownSource,
    UnknownSeverity,
    TriageWindow,
    NamedElsewhere,
    Ambiguous,
    Sampled,
    LiteralQuery,
    Undated,
    Overlapping,
    UnknownField,
    UncheckedField,
    AbsentField,
    OtherKind,
    LiteralValue,
    UnsetValue,
    WrongType,
    NoBaseline,
    NotNumbers,
    Rounded,
}

#[derive(Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub(crate) struct Warning {
    // A plain string, so that a new code changes no schema.
    #[schemars(with = "String")]
    pub(super) code: WarningCode,
    source: Option<Shown>,
    message: String,
}

/// How far back a question reaches, beside what a source keeps.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    Kept,
    /// It has no start.
    Open,
    Beyond,
}

impl Reach {
    pub(super) fn of(question: &Question, source: &SourceStatus, now: Time) -> Self {
        let cutoff = source.retention.filter(|_| question.allows_source(&source.name));
        let Some(cutoff) = cutoff.map(|age| now.minus(age)) else { return Self::Kept };
        match question.window() {
            (Some(time), _) | (None, Some(time)) if time < cutoff => Self::Beyond,
            (Some(_), _) => Self::Kept,
            (None, _) => Self::Open,
        }
    }
}

/// One thing to say of one source, before those with the same code are folded.
pub(super) struct Remark<'s> {
    code: WarningCode,
    source: &'s Untrusted,
    message: String,
    detail: Option<&'s Untrusted>,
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

impl Warning {
    pub(super) fn about_question(code: WarningCode, message: String) -> Self {
        Self { code, source: None, message }
    }

    /// One warning for each code, so that no number of sources crowds another kind of warning out.
    pub(super) fn folded<'s>(
        remarks: impl Iterator<Item = Remark<'s>>,
        text: Renderer,
    ) -> Vec<Self> {
        let mut by_code: BTreeMap<WarningCode, Vec<Remark<'_>>> = BTreeMap::new();
        for remark in remarks {
            by_code.entry(remark.code).or_default().push(remark);
        }
        let bytes = ALL_DETAIL_BYTES / by_code.len().max(1);
        by_code.values().filter_map(|alike| Self::of_alike(alike, bytes, text)).collect()
    }

    fn of_alike(alike: &[Remark<'_>], bytes: usize, text: Renderer) -> Option<Self> {
        let Remark { code, source, message, .. } = alike.first()?;
        let names = distinct(alike.iter().map(|remark| remark.source));
        let mut details = distinct(alike.iter().filter_map(|remark| remark.detail));
        let (source, mut message) = if names.len() == 1 {
            (text.short_line(source, 128), message.clone())
        } else {
            let (what, advice) = code.of_several();
            let shown = names.iter().take(EXAMPLES).filter_map(|name| text.short_line(name, 64));
            let lead = if names.len() > EXAMPLES { ", such as" } else { ":" };
            let listed = Shown::listed(lead, shown);
            if advice.is_some() {
                details.clear();
            }
            let advice = advice.map(|advice| format!(" {advice}")).unwrap_or_default();
            (None, format!("{} sources {what}{listed}.{advice}", names.len()))
        };
        details.truncate(EXAMPLES);
        let bytes = DETAIL_BYTES.min(bytes / details.len().max(1));
        for detail in details.into_iter().filter_map(|detail| text.short_line(detail, bytes)) {
            message = detail.after(&message);
        }
        Some(Self { code: *code, source, message })
    }

    pub(super) fn means_incomplete(&self) -> bool {
        use WarningCode::{
            Indexing, Inexact, Narrowed, Partial, SkippedRecords, Unreachable, Unreadable,
        };
        use WarningCode::{NotPolled, PollFailed, PollLate};
        // guard: lagging_service_is_incomplete
        let lags = matches!(self.code, NotPolled | PollFailed | PollLate);
        lags || self.code == WarningCode::Expired
            || matches!(
                self.code,
                Indexing | Unreadable | SkippedRecords | Unreachable | Partial | Narrowed | Inexact
            )
    }
}

impl WarningCode {
    /// What several sources have in common, and where the details are if `list_sources` has them.
    fn of_several(self) -> (&'static str, Option<&'static str>) {
        let causes = Some("list_sources shows each one's problems.");
        let polls = Some("Their records may be missing. list_sources shows why.");
        match self {
            Self::NotPolled => ("have not been polled yet", polls),
            Self::PollFailed => ("could not be polled", polls),
            Self::PollLate => ("have not been polled for too long", polls),
            Self::Indexing => {
                ("are still being indexed", Some("Results may be missing. Call again shortly."))
            }
            Self::Unreadable => ("could not be read, or not fully", causes),
            Self::SkippedRecords => ("have entries that could not be read", causes),
            Self::Stale => ("have had nothing new for too long", Some("list_sources shows ages.")),
            Self::Guessed => ("were read by a guess from their column names", Some(CHECK_MAPPING)),
            Self::NoRecords => {
                ("hold no record", Some("list_sources shows what each one ignored."))
            }
            Self::Retention | Self::Expired => {
                ("keep no records that far back", Some("list_sources shows each one's retention."))
            }
            Self::Unreachable => ("did not answer", None),
            Self::Narrowed => ("were searched only in part", None),
            Self::Inexact => ("may have missed matches", None),
            _ => ("answered only in part", None),
        }
    }
}

fn distinct<'s>(texts: impl Iterator<Item = &'s Untrusted>) -> Vec<&'s Untrusted> {
    let mut seen = HashSet::new();
    texts.filter(|text| seen.insert(*text)).collect()
}
