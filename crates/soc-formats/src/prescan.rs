//! A first pass over a file, for what its early entries need from later ones: the order of day
//! and month, the links between STIX objects, and whether it has alerts.

use std::rc::Rc;

use crate::ReadOptions;
use crate::container::json::{Nesting, Wrapping};
use crate::container::{Entry, Flow, Halt, Position, Recogniser, Sink, walk};
use crate::document::Document;
use crate::formats::stix::{Links, STIX};
use crate::input::File;
use crate::mapping::{Recognised, build};
use crate::time::OrderEvidence;

/// A file counts as one without alerts if so many entries at its start have none.
const FIRST_ENTRIES: u64 = 1000;

#[derive(Default)]
pub(crate) struct Prescan {
    pub(crate) evidence: OrderEvidence,
    pub(crate) links: Links,
}

struct Scanner<'a> {
    options: &'a ReadOptions,
    last: Option<usize>,
    found: Prescan,
    /// In a search for an alert, how many entries are left to look at.
    left: Option<u64>,
    on_progress: &'a mut dyn FnMut() -> Flow,
}

/// Goes through the file from its start, or from a position and the mapping last used there.
pub(crate) fn prescan(
    file: &Rc<File<'_>>,
    from: Option<(&Position, Option<usize>)>,
    options: &ReadOptions,
    on_progress: &mut dyn FnMut() -> Flow,
) -> Flow<Prescan> {
    let (position, last) = from.unzip();
    let mut scanner = Scanner {
        options,
        last: last.flatten(),
        found: Prescan::default(),
        left: None,
        on_progress,
    };
    walk(file, position, options.growing, &mut scanner)?;
    scanner.found.links.finish();
    Ok(scanner.found)
}

/// Whether an alert is among the file's first entries.
pub(crate) fn starts_with_alerts(file: &Rc<File<'_>>, options: &ReadOptions) -> Flow<bool> {
    let (found, left, on_progress) = (Prescan::default(), Some(FIRST_ENTRIES), &mut || Ok(()));
    let mut scanner = Scanner { options, last: None, found, left, on_progress };
    match walk(file, None, options.growing, &mut scanner) {
        Err(Halt::Stopped) => Ok(scanner.left != Some(0)),
        other => other.map(|_| false),
    }
}

impl Sink for Scanner<'_> {
    fn recogniser(&self) -> &dyn Recogniser {
        self.options
    }

    fn wrapping(&self, object: &Document, whole: bool, _: &Nesting) -> Option<Wrapping> {
        self.options.mappings.wrapping(object, whole, self.last)
    }

    fn take(&mut self, entry: &Entry, from: &mut Document, _: u64, _: bool) -> Flow<bool> {
        let mappings = &self.options.mappings;
        if let Some(left) = &mut self.left {
            let is_alert = |(_, it): Recognised<'_>| it.is_alert(from);
            if *left == 0
                || matches!(entry, Entry::Document)
                    && mappings.recognise(from, None).is_ok_and(is_alert)
            {
                return Err(Halt::Stopped);
            }
            *left -= u64::from(matches!(entry, Entry::Document | Entry::Broken(_)));
            return Ok(true);
        }
        match entry {
            Entry::Header => {
                self.last = mappings.recognise(from, None).ok().map(|(index, _)| index)
            }
            Entry::Document if let Ok((index, mapping)) = mappings.recognise(from, self.last) => {
                self.last = Some(index);
                if mapping.format.name == STIX {
                    self.found.links.note(from);
                } else {
                    let mapping = mappings.unpack(mapping, from);
                    let view = self.options.view(mapping, from, None);
                    // The main pass reports what is wrong with it.
                    let _ = build(&view, &self.options.defaults);
                    self.found.evidence.merge(view.notes.into_inner().evidence);
                }
            }
            _ => {}
        }
        Ok(true)
    }

    fn progress(&mut self, _: u64, _: Option<Position>) -> Flow {
        (self.on_progress)()
    }
}
