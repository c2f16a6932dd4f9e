//! Turns a file's entries into events, and counts them.

mod problems;

use std::collections::BTreeSet;
use std::io;
use std::ops::ControlFlow;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use soc_core::record::{RecordKind, Time};

use crate::container::json::{Nesting, Wrapping};
use crate::container::{Entry, Flow, Halt, Position, Recogniser, Sink, TOO_LARGE, walk, zeek};
use crate::document::Document;
use crate::formats::stix::STIX;
use crate::input::File;
use crate::mapping::{Doubt, Mapping, NO_TIME, Notes, Recognised, Records, build};
use crate::prescan::{Prescan, prescan, starts_with_alerts};
use crate::time::{DateOrder, OrderEvidence};
use crate::{Checkpoint, Event, ReadOptions, Report};
use problems::OncePerFile;

/// How many of a guessed file's records show which names are read.
const NAMED_RECORDS: u64 = 1000;

/// What earlier entries showed that later ones depend on. It is saved in a checkpoint.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ReadState {
    /// The mapping of the last entry.
    last: Option<usize>,
    evidence: OrderEvidence,
    /// The evidence by which an ambiguous date was read.
    relied_on: Option<OrderEvidence>,
    /// The span of the times whose year was taken from the file's.
    yearless: Option<(Time, Time)>,
    /// Whether entries without a verdict were refused, once there was one.
    refused_list: Option<bool>,
    /// Whether its first entries have an alert, once that has mattered.
    has_alerts: Option<bool>,
    /// The problems that were reported already and are not repeated.
    reported: BTreeSet<OncePerFile>,
    /// Which of the user's paths have occurred.
    seen_paths: BTreeSet<usize>,
}

pub(crate) struct Reader<'a, 'r> {
    file: Rc<File<'r>>,
    options: &'a ReadOptions,
    from: Option<&'a Checkpoint>,
    on_event: &'a mut dyn FnMut(Event) -> ControlFlow<()>,
    report: Report,
    state: ReadState,
    /// The result of a first pass over the rest of the file. Most files never need one.
    prescanned: Option<Prescan>,
    bytes: u64,
    /// The Zeek log that the file is named after.
    zeek_log: Option<&'static str>,
}

impl<'a, 'r> Reader<'a, 'r> {
    pub(crate) fn new(
        file: Rc<File<'r>>,
        options: &'a ReadOptions,
        from: Option<&'a Checkpoint>,
        on_event: &'a mut dyn FnMut(Event) -> ControlFlow<()>,
    ) -> Self {
        let report = from.map(|from| from.report.clone()).unwrap_or_default();
        let state = from.map(|from| from.state.clone()).unwrap_or_default();
        let bytes = from.map_or(0, Checkpoint::offset);
        let zeek_log = zeek::log_of_file(&options.file_name);
        Self { file, options, from, on_event, report, state, prescanned: None, bytes, zeek_log }
    }

    /// The report, or None if the checkpoint is void.
    pub(crate) fn run(mut self) -> io::Result<Option<Report>> {
        match self.read() {
            Ok(()) => Ok(Some(self.report)),
            Err(Halt::Stopped) => Ok(Some(Report { stopped: true, ..self.report })),
            Err(Halt::Void) => Ok(None),
            Err(Halt::Io(error)) => Err(error),
        }
    }

    fn read(&mut self) -> Flow {
        if let Some(earlier) = self.state.relied_on {
            // guard: format_changed_order
            if self.prescanned()?.evidence.order() != earlier.order() {
                return Err(Halt::Void);
            }
        }
        if self.state.yearless.is_some_and(|span| !self.options.time_context.gives_same_years(span))
        {
            return Err(Halt::Void);
        }
        // The file may have been renamed, or its first lines may now be outweighed.
        if let Some(earlier) = self.state.refused_list
            && self.objection(self.state.last)?.is_some() != earlier
        {
            return Err(Halt::Void);
        }
        // guard: format_late_alert
        if self.state.has_alerts == Some(false) && starts_with_alerts(&self.file, self.options)? {
            return Err(Halt::Void);
        }
        let (file, from) = (Rc::clone(&self.file), self.from.map(|from| &from.position));
        let ending = walk(&file, from, self.options.growing, self)?;
        let checkpoint = self.checkpoint(ending.position);
        // These problems stay out of the checkpoint, since a later record may have the path.
        self.report_unseen_paths()?;
        (self.report.checkpoint, self.report.unfinished) = (checkpoint, ending.unfinished);
        Ok(())
    }

    fn checkpoint(&self, position: Option<Position>) -> Option<Box<Checkpoint>> {
        // A later STIX object can name an earlier indicator's family, or revoke it.
        let position = position.filter(|_| !self.report.formats.iter().any(|f| f == STIX))?;
        Some(Checkpoint { position, state: self.state.clone(), report: self.report.clone() }.into())
    }

    fn prescanned(&mut self) -> Flow<&Prescan> {
        if self.prescanned.is_none() {
            let (from, bytes) = (self.from, self.bytes);
            let start = from.map(|from| (&from.position, from.state.last));
            let mut on_progress =
                || emit(self.on_event, Event::Progress { bytes, checkpoint: None });
            let mut prescanned = prescan(&self.file, start, self.options, &mut on_progress)?;
            prescanned.evidence.merge(self.state.evidence);
            self.prescanned = Some(prescanned);
        }
        Ok(self.prescanned.get_or_insert_default())
    }

    fn has_alerts(&mut self) -> Flow<bool> {
        if self.state.has_alerts.is_none() {
            self.state.has_alerts = Some(starts_with_alerts(&self.file, self.options)?);
        }
        Ok(self.state.has_alerts == Some(true))
    }

    fn document(&mut self, document: &mut Document, line: u64, tentative: bool) -> Flow<bool> {
        let options = self.options;
        let (index, claimant) = match options.mappings.recognise(document, self.state.last) {
            Ok(found) => found,
            Err(_) if tentative => return Ok(false),
            Err(doubt) => return self.unrecognised(line, doubt).map(|()| true),
        };
        let (index, claimant) = match options.mappings.without_alerts(claimant, document) {
            Some(events) if !self.has_alerts()? => events,
            _ => (index, claimant),
        };
        if let Some(log) = self.zeek_log.filter(|_| claimant.format.name == zeek::EVENTS) {
            zeek::name_log(document, log);
        }
        let mapping = options.mappings.unpack(claimant, document);
        if mapping.format.name == STIX && mapping.is_record(document) {
            self.prescanned()?.links.annotate(document);
        }
        let (mut records, notes) = self.build(mapping, document)?;
        // Where the file's time is missing, another date of the entry must not stand in for it.
        let usual = self.report.guessed.get("timestamp");
        // guard: event_time_is_not_swapped
        if mapping.other_time_name(document).zip(usual).is_some_and(|(own, usual)| own != usual) {
            records = Err(NO_TIME.into());
        }
        if tentative && (records.is_err() || notes.unreadable_time.is_some()) {
            return Ok(false);
        }
        self.recognised((index, claimant), document);
        if !std::ptr::eq(mapping, claimant) {
            self.note_format(mapping);
        }
        if self.report.records < NAMED_RECORDS && records.is_ok() {
            for (key, name) in mapping.guessed_names(document) {
                self.report.guessed.entry(key).or_insert(name);
            }
        }
        // guard: allow_list_is_no_threat
        if notes.assumed_verdict && self.refuses_list(line)? {
            self.report.skipped += 1;
            return Ok(true);
        }
        self.take_notes(notes, line)?;
        match records {
            Err(message) => self.skip(line, message)?,
            Ok(records) if records.is_empty() => self.ignore(line)?,
            Ok(records) => {
                for record in records.into_records() {
                    self.report.count(&record);
                    emit(self.on_event, Event::Record { record, line })?;
                }
            }
        }
        Ok(true)
    }

    fn build(
        &mut self,
        mapping: &Mapping,
        document: &Document,
    ) -> Flow<(Result<Records, String>, Notes)> {
        let options = self.options;
        let with = |order: Option<DateOrder>| {
            let view = options.view(mapping, document, order);
            (build(&view, &options.defaults), view.notes.into_inner())
        };
        let built =
            with(self.prescanned.as_ref().and_then(|prescanned| prescanned.evidence.order()));
        if built.1.ambiguous.is_some() && self.prescanned.is_none() {
            return Ok(with(self.prescanned()?.evidence.order()));
        }
        Ok(built)
    }

    fn recognised(&mut self, (index, mapping): Recognised<'_>, document: &Document) {
        let own = mapping.own.iter().enumerate().filter(|(_, path)| document.has(&path.name));
        self.state.seen_paths.extend(own.map(|(index, _)| index));
        if self.state.last.replace(index) != Some(index) {
            // A file that has other records among its events goes by those.
            let earlier = self.report.kind.filter(|kind| *kind != RecordKind::Events);
            self.report.kind = earlier.or(Some(mapping.format.kind.record_kind()));
            self.note_format(mapping);
        }
    }

    fn note_format(&mut self, mapping: &Mapping) {
        if !self.report.formats.contains(&mapping.format.name) {
            self.report.formats.push(mapping.format.name.clone());
        }
    }
}

fn emit(on_event: &mut dyn FnMut(Event) -> ControlFlow<()>, event: Event) -> Flow {
    if on_event(event).is_break() { Err(Halt::Stopped) } else { Ok(()) }
}

impl Sink for Reader<'_, '_> {
    fn recogniser(&self) -> &dyn Recogniser {
        self.options
    }

    fn wrapping(&self, object: &Document, whole: bool, _: &Nesting) -> Option<Wrapping> {
        self.options.mappings.wrapping(object, whole, self.state.last)
    }

    fn take(
        &mut self,
        entry: &Entry,
        from: &mut Document,
        line: u64,
        tentative: bool,
    ) -> Flow<bool> {
        // guard: format_full_document
        if matches!(entry, Entry::Document) && from.is_full() {
            return self.take(&Entry::Broken(TOO_LARGE.into()), from, line, tentative);
        }
        match entry {
            Entry::Document => return self.document(from, line, tentative),
            Entry::Nothing => {}
            Entry::Ignored => self.ignore(line)?,
            _ if tentative => return Ok(false),
            Entry::Header => match self.options.mappings.recognise(from, None) {
                Ok(found) => self.recognised(found, from),
                Err(_) => self.state.last = None,
            },
            Entry::Broken(message) => self.skip(line, message.clone())?,
            Entry::Incomplete(message) => self.add_problem(Some(line), message.clone())?,
            Entry::UnknownLayout(Some(what)) => {
                self.add_problem(None, format!("the file is {what}"))?
            }
            Entry::UnknownLayout(None) => self.add_problem(None, self.advice(Doubt::Names))?,
        }
        Ok(true)
    }

    fn progress(&mut self, bytes: u64, position: Option<Position>) -> Flow {
        self.bytes = bytes;
        let checkpoint = self.checkpoint(position);
        emit(self.on_event, Event::Progress { bytes, checkpoint })
    }
}
