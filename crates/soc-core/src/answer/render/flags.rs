//! Decides which records are flagged. A row pays for what it shows, however large its record is.

use std::collections::HashSet;

use foldhash::fast::RandomState;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Renderer, Shown};
use crate::answer::MAX_ANSWER_BYTES;
use crate::record::{Alert, FieldName, Incident, Searchable};
use crate::text::{CUT_END, CUT_START, Untrusted, reads_like_instructions, unescape};

/// How much of a record's text is read for a row, besides what the row shows.
const ROW_BYTES: usize = 64 << 10;
/// No row shows more of a text's start, or more values under one common name.
const SHOWN_BYTES: usize = 4 << 10;
const SHOWN_VALUES: usize = 6;
/// Shorter texts are judged faster than they are looked up, and longer ones seldom come again.
const REMEMBERED_BYTES: std::ops::Range<usize> = 16..1_024;

/// A mark on a record.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Flag {
    PossibleInjection,
}

/// What reading a record found.
#[derive(Clone, Copy, Default)]
pub(crate) struct Finding {
    is_flagged: bool,
    has_unread_text: bool,
}

impl Finding {
    pub(crate) fn flags(self) -> Vec<Flag> {
        flags_if(self.is_flagged)
    }

    /// The flags of a row that also shows these parts, from anywhere in the record.
    pub(crate) fn flags_showing<'s>(self, mut parts: impl Iterator<Item = &'s Shown>) -> Vec<Flag> {
        let is_injection = |Shown(part): &Shown| {
            let part = part.trim_start_matches(CUT_START).trim_end_matches(CUT_END);
            reads_like_instructions(&unescape(part))
        };
        // guard: excerpts_are_flagged
        flags_if(self.is_flagged || self.has_unread_text && parts.any(is_injection))
    }
}

/// Reads the records of one answer. They share most of their fields' names and many values, so it
/// judges each text once.
pub(crate) struct Flagger {
    harmless: HashSet<Box<str>, RandomState>,
    bytes_a_record: usize,
    /// Of the record that is being read.
    bytes_left: usize,
    finding: Finding,
}

impl Flagger {
    pub(crate) fn of_rows() -> Self {
        Self::reading(ROW_BYTES)
    }

    /// For a record that is shown whole, if only page by page.
    pub(crate) fn of_whole_records() -> Self {
        Self::reading(usize::MAX)
    }

    fn reading(bytes_a_record: usize) -> Self {
        let (harmless, finding) = Default::default();
        Self { harmless, bytes_a_record, bytes_left: bytes_a_record, finding }
    }

    /// For an alert's own fields and its original.
    pub(crate) fn alert(&mut self, alert: &Alert) -> Finding {
        self.read_alert(alert);
        // guard: decoded_is_flagged
        for text in Searchable::from(alert).decoded() {
            self.read(&text);
        }
        self.finish_record(alert.into())
    }

    /// For all that a question can show of a record.
    pub(crate) fn record(&mut self, record: Searchable<'_>) -> Finding {
        match record {
            Searchable::Alert(alert) => self.read_alert(alert),
            Searchable::Event(_) => self.read_original(record),
        }
        for field in record.original().raw().filter(|field| field.searched) {
            if self.is_done() {
                break;
            }
            if field.value.trim_ascii_start().starts_with(['{', '[']) {
                // guard: embedded_json_is_flagged
                FieldName::for_each_embedded(field.name, field.value, |_, value| self.read(value));
            }
        }
        if !self.is_done() {
            record.for_each_common(|_, value| self.read(value));
        }
        self.finish_record(record)
    }

    pub(crate) fn incident(&mut self, incident: &Incident) -> Finding {
        let (id, texts) = (incident.identity.id(), incident.texts());
        self.read_all(texts.flat_map(|(name, value)| [name, value]).chain([id.raw()]));
        if self.finding.has_unread_text {
            let Incident { title, description, classification, assigned_to, .. } = incident;
            let closing = [&incident.closing_reason, &incident.closing_comment];
            let own = [title, description, classification, assigned_to].into_iter().chain(closing);
            for text in own.flatten().chain([id]).chain(incident.identity.original()) {
                self.read_start(text.raw());
            }
        }
        self.finish()
    }

    fn read_alert(&mut self, alert: &Alert) {
        self.read_original(alert.into());
        let mapped = [&alert.title, &alert.description].into_iter().flatten();
        self.read_all(mapped.chain([alert.identity.id(), &alert.source]).map(Untrusted::raw));
    }

    fn read_original(&mut self, record: Searchable<'_>) {
        let original = record.original();
        let fields = original.raw().filter(|field| field.searched);
        self.read_all(fields.flat_map(|field| [field.name, field.value]));
    }

    /// Of a large record, it still reads what a row shows without being asked to.
    fn finish_record(&mut self, record: Searchable<'_>) -> Finding {
        // guard: large_rows_are_flagged
        if self.finding.has_unread_text {
            let identity = record.identity();
            let ioc = if let Searchable::Alert(alert) = record { alert.iocs.first() } else { None };
            for text in [Some(identity.id()), identity.original(), ioc].into_iter().flatten() {
                self.read_start(text.raw());
            }
            let (mut last, mut count) = (None, 0);
            record.for_each_common(|name, value| {
                count = if last.replace(name) == Some(name) { count + 1 } else { 1 };
                if count <= SHOWN_VALUES {
                    self.read_start(value);
                }
            });
        }
        self.finish()
    }

    fn finish(&mut self) -> Finding {
        self.bytes_left = self.bytes_a_record;
        std::mem::take(&mut self.finding)
    }

    fn is_done(&self) -> bool {
        self.finding.is_flagged || self.finding.has_unread_text
    }

    fn read_all<'t>(&mut self, texts: impl Iterator<Item = &'t str>) {
        for text in texts {
            if self.is_done() {
                break;
            }
            self.read(text);
        }
    }

    /// Reads as much as the record has bytes left for.
    fn read(&mut self, text: &str) {
        let part = start(text, self.bytes_left);
        self.bytes_left -= part.len();
        self.finding.has_unread_text |= part.len() < text.len();
        self.judge(part);
    }

    fn read_start(&mut self, text: &str) {
        self.judge(start(text, SHOWN_BYTES));
    }

    fn judge(&mut self, text: &str) {
        let is_remembered = REMEMBERED_BYTES.contains(&text.len());
        if self.finding.is_flagged || is_remembered && self.harmless.contains(text) {
            return;
        }
        // guard: injection_flag
        self.finding.is_flagged = reads_like_instructions(text);
        if is_remembered && !self.finding.is_flagged {
            self.harmless.insert(text.into());
        }
    }
}

impl Renderer {
    /// The flags of a row that shows the start of these texts.
    pub(crate) fn flags<'t>(self, texts: impl IntoIterator<Item = &'t Untrusted>) -> Vec<Flag> {
        let mut starts = texts.into_iter().map(|text| start(text.raw(), MAX_ANSWER_BYTES));
        flags_if(starts.any(reads_like_instructions))
    }

    /// The flags of an alert in a row.
    pub(crate) fn alert_flags(self, alert: &Alert) -> Vec<Flag> {
        Flagger::of_rows().alert(alert).flags()
    }

    /// Whether `get_alert` flags it.
    pub(crate) fn is_flagged(record: Searchable<'_>) -> bool {
        Flagger::of_whole_records().record(record).is_flagged
    }

    /// Whether `summarize_incident` flags it.
    pub(crate) fn is_incident_flagged(incident: &Incident) -> bool {
        Flagger::of_whole_records().incident(incident).is_flagged
    }
}

pub(crate) fn flags_if(is_injection: bool) -> Vec<Flag> {
    Vec::from_iter(is_injection.then_some(Flag::PossibleInjection))
}

fn start(text: &str, bytes: usize) -> &str {
    text.split_at(text.floor_char_boundary(bytes)).0
}
