//! A first pass over a file, for what its early entries need from later ones: the order of day
//! and month, and the links between STIX objects.

use std::rc::Rc;

use crate::ReadOptions;
use crate::container::json::{Nesting, Wrapping};
use crate::container::{Entry, Flow, Position, Sink, walk};
use crate::document::Document;
use crate::formats::stix::{Links, STIX};
use crate::input::File;
use crate::kind::Kind;
use crate::mapping::build;
use crate::time::OrderEvidence;

#[derive(Default)]
pub(crate) struct Prescan {
    pub(crate) evidence: OrderEvidence,
    pub(crate) links: Links,
}

struct Scanner<'a> {
    options: &'a ReadOptions,
    last: Option<usize>,
    found: Prescan,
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
    let mut scanner =
        Scanner { options, last: last.flatten(), found: Prescan::default(), on_progress };
    walk(file, position, options.growing, &mut scanner)?;
    scanner.found.links.finish();
    Ok(scanner.found)
}

impl Sink for Scanner<'_> {
    fn is_header(&self, names: &Document) -> bool {
        self.options.mappings.is_header(names)
    }

    fn kind_of(&self, document: &Document) -> Option<Kind> {
        self.options.mappings.kind_of(document)
    }

    fn split_line(&self, line: &str, document: &mut Document) -> bool {
        self.options.mappings.split_line(line, document)
    }

    fn takes_any_event(&self) -> bool {
        self.options.mappings.of_any_event().is_some()
    }

    fn is_of_known_format(&self, entry: &Document) -> bool {
        self.options.mappings.knows(entry)
    }

    fn wrapping(&self, object: &Document, whole: bool, _: &Nesting) -> Option<Wrapping> {
        self.options.mappings.wrapping(object, whole, self.last)
    }

    fn take(&mut self, entry: &Entry, from: &mut Document, _: u64, _: bool) -> Flow<bool> {
        let mappings = &self.options.mappings;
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
