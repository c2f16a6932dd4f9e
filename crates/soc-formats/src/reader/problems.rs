//! What a read says of the entries that give no record, or a doubtful one.

use std::io;

use serde::{Deserialize, Serialize};
use soc_core::port::Problem;

use super::{Reader, emit};
use crate::container::Flow;
use crate::encoding::decode;
use crate::input::{Encoding, Input};
use crate::mapping::{Doubt, Notes, excerpt};
use crate::{Event, MAX_PROBLEMS, polarity};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum OncePerFile {
    Unrecognised,
    AmbiguousDate,
    UnreadableTime,
    UnreadableVerdict,
}

impl Reader<'_, '_> {
    pub(super) fn refuses_list(&mut self, line: u64) -> Flow<bool> {
        if let Some(refused) = self.state.refused_list {
            return Ok(refused);
        }
        let objection = self.objection(self.state.last)?;
        self.state.refused_list = Some(objection.is_some());
        let Some(cause) = objection else { return Ok(false) };
        self.add_problem(Some(line), format!(
            "this is not taken for a list of threats, as {cause}; give its source a \
             `classification` (clean, internal, suspicious or malicious), as `soc-mcp map FILE` shows"
        ))?;
        Ok(true)
    }

    pub(super) fn objection(&self, mapping: Option<usize>) -> io::Result<Option<&'static str>> {
        let mapping = mapping.and_then(|index| self.options.mappings.all.get(index));
        let is_plain_list = mapping.is_some_and(|mapping| mapping.format.name == "list");
        let mut input = Input::new(&self.file, Encoding::of(&self.file)?, 0, 1);
        let head = decode(input.window(polarity::HEAD)?);
        Ok(polarity::objection(&self.options.file_name, &head, is_plain_list))
    }

    pub(super) fn take_notes(&mut self, notes: Notes, line: u64) -> Flow {
        self.state.evidence.merge(notes.evidence);
        if let Some(time) = notes.yearless {
            let (first, last) = self.state.yearless.unwrap_or((time, time));
            self.state.yearless = Some((first.min(time), last.max(time)));
        }
        if let Some(date) = notes.ambiguous {
            let shown = self.prescanned()?.evidence;
            self.state.relied_on = Some(shown);
            if shown.order().is_none() {
                self.add_problem_once(OncePerFile::AmbiguousDate, line, || format!(
                    "the date {date} may have its day or its month first, and the file does not \
                     settle which, so such records have no time; set date_order = \"day_first\" \
                     or \"month_first\" for this source"
                ))?;
            }
        }
        if let Some(text) = notes.unreadable_time {
            self.add_problem_once(OncePerFile::UnreadableTime, line, || {
                format!(
                    "{text} cannot be read as a time, so such records have none; write it as \
                 2025-03-04T10:00:00Z, or check this source's date_order and timezone"
                )
            })?;
        }
        if let Some(word) = notes.unreadable_verdict {
            self.add_problem_once(OncePerFile::UnreadableVerdict, line, || format!(
                "the classification {word} counts as unknown; write malicious, suspicious or clean"
            ))?;
        }
        Ok(())
    }

    pub(super) fn report_unseen_paths(&mut self) -> Flow {
        let mapping = self.state.last.and_then(|last| self.options.mappings.all.get(last));
        let own = mapping.filter(|_| self.report.records > 0).map_or(&[][..], |one| &one.own);
        for (index, path) in own.iter().enumerate() {
            if !self.state.seen_paths.contains(&index) {
                let path = path.path();
                self.add_problem(
                    None,
                    format!("no record has \"{path}\"; check its spelling in `fields`"),
                )?;
            }
        }
        Ok(())
    }

    pub(super) fn unrecognised(&mut self, line: u64, doubt: Doubt) -> Flow {
        if self.state.last.is_some() {
            return self.skip(line, "the entry is no record of a known format; remove it, or give the file with --events".into());
        }
        self.report.skipped += 1;
        let advice = self.advice(doubt);
        self.add_problem_once(OncePerFile::Unrecognised, line, || advice)
    }

    pub(super) fn advice(&self, doubt: Doubt) -> String {
        let settings = self.options.settings();
        match (&settings.format, &settings.kind) {
            (Some(format), _) => format!("this is not {format}; correct or remove `format`"),
            _ if !settings.fields.is_empty() => {
                let names: Vec<_> = settings.fields.values().map(|name| excerpt(name)).collect();
                format!(
                    "too few of the names in `fields` are found here; check the spelling of {}",
                    names.join(", ")
                )
            }
            _ if self.options.mappings.of_any_event().is_some() => {
                "no time is found in it; events are JSON, a table with a header, or lines that \
                 start with a time"
                    .into()
            }
            (_, Some(kind)) if matches!(doubt, Doubt::Names | Doubt::Kind) => format!(
                "these are no {kind} of a known format; correct `kind`, or run `soc-mcp map FILE` \
                 for a `fields` mapping"
            ),
            _ => format!(
                "{}; run `soc-mcp map FILE` for a `fields` mapping to edit, give telemetry with \
                 --events, or take the file out of the source",
                doubt.cause()
            ),
        }
    }

    pub(super) fn ignore(&mut self, line: u64) -> Flow {
        self.report.ignored += 1;
        emit(self.on_event, Event::Ignored { line })
    }

    pub(super) fn skip(&mut self, line: u64, message: String) -> Flow {
        self.report.skipped += 1;
        self.add_problem(Some(line), message)
    }

    fn add_problem_once(
        &mut self,
        what: OncePerFile,
        line: u64,
        message: impl FnOnce() -> String,
    ) -> Flow {
        if self.state.reported.insert(what) {
            self.add_problem(Some(line), message())
        } else {
            Ok(())
        }
    }

    pub(super) fn add_problem(&mut self, line: Option<u64>, message: String) -> Flow {
        // guard: format_problem_cap
        if self.report.problems.len() >= MAX_PROBLEMS {
            return Ok(());
        }
        let problem = Problem::new(line, message);
        self.report.problems.push(problem.clone());
        emit(self.on_event, Event::Problem(problem))
    }
}
