//! The warnings in an answer's coverage.

use std::collections::{BTreeMap, HashSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::remark::{CHECK_MAPPING, Remark};
use super::{Renderer, Shown};
use crate::text::Untrusted;

/// How many sources a folded warning names, and how many details it gives.
const EXAMPLES: usize = 3;
/// The bytes that the details of all warnings share, and the most that one detail takes.
const ALL_DETAIL_BYTES: usize = 1_600;
const DETAIL_BYTES: usize = 320;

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
