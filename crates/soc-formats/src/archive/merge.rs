//! Reads each member of an archive as a file, into one report.

use std::collections::HashMap;
use std::io;
use std::ops::ControlFlow;
use std::rc::Rc;

use soc_core::port::Problem;
use soc_core::record::{Key, Record};

use super::{Member, Visitor, in_member, visit};
use crate::container::{Flow, Halt};
use crate::reader::Reader;
use crate::storage::File;
use crate::{Event, MAX_PROBLEMS, ReadOptions, Report, is_versioned};

type OnEvent<'a> = &'a mut dyn FnMut(Event) -> ControlFlow<()>;

pub(crate) fn read_archive(
    file: &Rc<File<'_>>,
    options: &ReadOptions,
    on_event: OnEvent<'_>,
) -> io::Result<Report> {
    let mut merger = Merger {
        options,
        on_event,
        report: Report::default(),
        bytes: 0,
        member: 0,
        seen: HashMap::new(),
    };
    match visit(file, options.growing, &mut merger) {
        Ok(is_whole) => Ok(Report { unfinished: !is_whole, ..merger.report }),
        Err(Halt::Io(error)) => Err(error),
        Err(Halt::Stopped | Halt::Void) => Ok(Report { stopped: true, ..merger.report }),
    }
}

struct Merger<'a> {
    options: &'a ReadOptions,
    on_event: OnEvent<'a>,
    report: Report,
    bytes: u64,
    /// The number of the member that is being read.
    member: u32,
    seen: HashMap<Key, Occurrences>,
}

/// How often an alert or event has been given, and how often it has stood in the last member that had it.
#[derive(Default)]
struct Occurrences {
    given: u32,
    member: u32,
    in_member: u32,
}

impl Merger<'_> {
    /// Equal records in one file are separate ones, and in two files copies. The caller sees one
    /// file, so it gets each as often as the member that has it most often.
    fn is_copy(&mut self, record: &Record) -> bool {
        let key = match record {
            Record::Alert(alert) if !is_versioned(alert) => alert.identity.key(),
            Record::Event(event) => event.identity.key(),
            _ => return false,
        };
        let seen = self.seen.entry(key).or_default();
        seen.in_member = if seen.member == self.member { seen.in_member + 1 } else { 1 };
        seen.member = self.member;
        let is_copy = seen.in_member <= seen.given;
        seen.given = seen.given.max(seen.in_member);
        is_copy
    }

    fn pass_on(&mut self, event: Event, member: &Member<'_>) -> ControlFlow<()> {
        match event {
            Event::Record { ref record, .. } if !member.is_alone && self.is_copy(record) => {
                ControlFlow::Continue(())
            }
            Event::Record { ref record, .. } => {
                self.report.count(record);
                (self.on_event)(event)
            }
            Event::Ignored { .. } => (self.on_event)(event),
            Event::Problem(problem) => {
                self.add_problem(problem.line, &member.place.name, problem.message.raw())
            }
            Event::Progress { bytes, .. } => {
                self.advance(member.place.start + member.place.share(bytes, member.file.len))
            }
        }
    }

    fn add_problem(&mut self, line: Option<u64>, name: &str, message: &str) -> ControlFlow<()> {
        // guard: format_member_problem_cap
        if self.report.problems.len() >= MAX_PROBLEMS {
            return ControlFlow::Continue(());
        }
        let problem = Problem::new(line, in_member(name, message));
        self.report.problems.push(problem.clone());
        (self.on_event)(Event::Problem(problem))
    }

    fn advance(&mut self, bytes: u64) -> ControlFlow<()> {
        self.bytes = self.bytes.max(bytes);
        (self.on_event)(Event::Progress { bytes: self.bytes, checkpoint: None })
    }

    /// Adds all but the records and problems, which were counted as they came.
    fn merge(&mut self, own: Report) {
        let all = &mut self.report;
        let is_unread = own.records + own.ignored == 0 && !own.problems.is_empty();
        all.skipped += own.skipped.max(is_unread.into());
        all.ignored += own.ignored;
        all.kind = all.kind.or(own.kind);
        for (field, column) in own.guessed {
            all.guessed.entry(field).or_insert(column);
        }
        for format in own.formats {
            if !all.formats.contains(&format) {
                all.formats.push(format);
            }
        }
    }
}

fn flow(control: ControlFlow<()>) -> Flow {
    if control.is_break() { Err(Halt::Stopped) } else { Ok(()) }
}

impl Visitor for Merger<'_> {
    fn read(&mut self, member: &Member<'_>) -> Flow {
        self.member += 1;
        // `allowlist.txt` is no list of threats, and neither is a sheet of `allowlist.xlsx`.
        let name = format!("{} {}", self.options.file_name, member.place.name);
        let options = self.options.clone().growing(false).named(&name);
        let options = member.place.modified.into_iter().fold(options, ReadOptions::modified);
        let mut on_event = |event| self.pass_on(event, member);
        let report = Reader::new(Rc::clone(&member.file), &options, None, &mut on_event).run()?;
        let report = report.ok_or(Halt::Void)?;
        let stopped = report.stopped;
        self.merge(report);
        if stopped { Err(Halt::Stopped) } else { Ok(()) }
    }

    fn refuse(&mut self, name: &str, message: &str) -> Flow {
        self.report.skipped += u64::from(!name.is_empty());
        flow(self.add_problem(None, name, message))
    }

    fn progress(&mut self, bytes: u64) -> Flow {
        flow(self.advance(bytes))
    }
}
