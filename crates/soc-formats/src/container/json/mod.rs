//! JSON in any arrangement: lines, values one after another, arrays and wrappers.
//!
//! Only one record is parsed at a time. The arrays and wrappers around records are streamed.

mod flatten;
mod markers;
mod members;
mod pages;
mod rows;
mod skip;
mod strings;
mod wrappers;

pub(crate) use flatten::{Fault, flatten};
pub(super) use pages::Page;
pub(crate) use wrappers::{Nesting, Wrappers, Wrapping};

use std::sync::LazyLock;

use super::lines::is_comment;
use super::{End, Entry, Flow, MAX_RECORD, Recogniser, SMALL_WINDOW, Walk, list};
use crate::document::Name;
use crate::formats::misp;
use markers::tells_of_error;
use rows::Table;
use skip::{Bound, Skipper};

/// How much of an object is parsed before asking whether it is a wrapper.
const PROBE: usize = 1 << 20;
const MAX_WRAPPERS: usize = 8;
const MAX_RESYNC_ATTEMPTS: usize = 64;

static ERROR: LazyLock<Name> = LazyLock::new(|| Name::new("error"));

/// Whether this starts an array of records, rather than a line such as `[12:00] started`.
pub(super) fn opens_list(text: &[u8]) -> bool {
    let inner = text.strip_prefix(b"[").map(<[u8]>::trim_ascii_start);
    inner.is_some_and(|inner| matches!(inner, [] | [b'{' | b'"' | b']', ..]))
}

/// How reading a value ended.
#[derive(PartialEq, Eq)]
enum Value {
    Read,
    /// It could not be parsed, and the input is still at its start.
    Faulty(Fault),
    /// It was entered, and broke off.
    Unclosed,
}

impl Walk<'_, '_> {
    pub(super) fn json(&mut self) -> Flow {
        while !self.unfinished {
            self.report_progress(true)?;
            let Some(first) = self.next_byte()? else { break };
            let line = self.input.line;
            let value = match first {
                b'{' => self.object(&Nesting::default())?,
                b'[' if opens_list(self.input.window(SMALL_WINDOW)?) => {
                    self.array(&Nesting::default())?
                }
                b',' => {
                    self.input.consume(1);
                    continue;
                }
                _ => {
                    let stray =
                        |line: &str, _: &mut _, _: &mut _, _: &dyn Recogniser| match is_comment(
                            line,
                        ) {
                            true => Entry::Nothing,
                            false => Entry::Broken(Fault::Syntax.message().into()),
                        };
                    if self.line(stray)? {
                        continue;
                    }
                    break;
                }
            };
            match value {
                Value::Read => {}
                Value::Faulty(fault) => self.skip_faulty_value(fault)?,
                Value::Unclosed => {
                    self.resumable = false;
                    if self.next_byte()?.is_some() || !self.wait_for_more() {
                        self.broken(line, Fault::Cut.message())?;
                    }
                }
            }
        }
        self.report_missing_pages()
    }

    fn next_byte(&mut self) -> Flow<Option<u8>> {
        self.skip_blanks(|byte| byte.is_ascii_whitespace() || byte == 0)?;
        Ok(self.input.window(1)?.first().copied())
    }

    fn skip_faulty_value(&mut self, fault: Fault) -> Flow {
        let window = self.input.window(SMALL_WINDOW)?;
        let first_line = memchr::memchr(b'\n', window).and_then(|end| window.get(..end));
        let is_last_line = first_line.is_none() && window.len() < SMALL_WINDOW;
        let is_indented = first_line.is_some_and(|line| line.trim_ascii() == b"{");
        if (fault == Fault::Cut || is_last_line) && self.wait_for_more() {
            return Ok(());
        }
        self.broken(self.input.line, fault.message())?;
        if is_indented {
            return self.skip_value(Bound::NextUnindented);
        }
        if fault == Fault::Syntax
            && let Some(start) = self.record_after_torn_write()?
        {
            self.input.consume(start);
            return Ok(());
        }
        self.skip_value(Bound::LineEnd)?;
        if self.input.window(1)? == b"{" { Ok(()) } else { self.skip_line() }
    }

    /// Where a whole record starts that ends this line. A writer that died in mid-line puts its
    /// next record right after the torn one. Text in a string cannot pass for one, as its quotes
    /// are escaped.
    fn record_after_torn_write(&mut self) -> Flow<Option<usize>> {
        let window = self.input.window(SMALL_WINDOW)?;
        let line = window.split(|byte| *byte == b'\n').next().unwrap_or_default().trim_ascii_end();
        let starts = memchr::memmem::find_iter(line, b"{\"").filter(|start| *start > 0);
        Ok(starts.take(MAX_RESYNC_ATTEMPTS).find(|start| {
            let rest = line.get(*start..).unwrap_or_default();
            self.document.clear();
            flatten(rest, "", &mut self.document) == Ok(rest.len())
                && self.sink.recogniser().is_header(&self.document)
        }))
    }

    /// Moves past one value, and at least one byte.
    fn skip_value(&mut self, bound: Bound) -> Flow {
        let (mut skipper, start) = (Skipper::new(bound), self.input.offset);
        loop {
            let is_first = self.input.offset == start;
            let window = self.input.window(SMALL_WINDOW)?;
            let (length, end) = (window.len(), skipper.feed(window));
            self.input.consume(end.map_or(length, |end| end.max(usize::from(is_first))));
            if length == 0 {
                self.end = End::Incomplete;
            }
            if end.is_some() || length == 0 {
                return Ok(());
            }
            self.report_progress(false)?;
        }
    }

    /// Parses as much of the next object as `size` allows.
    fn parse(&mut self, size: usize) -> Flow<Result<usize, Fault>> {
        let window = self.input.window(size)?;
        self.document.clear();
        Ok(match flatten(window, "", &mut self.document) {
            Err(Fault::Cut) if window.len() == size => Err(Fault::TooLarge),
            parsed => parsed,
        })
    }

    fn object(&mut self, nesting: &Nesting) -> Flow<Value> {
        let mut parsed = self.parse(SMALL_WINDOW)?;
        if parsed == Err(Fault::TooLarge) {
            parsed = self.parse(PROBE)?;
        }
        let mut wrapping = self.wrapping(parsed, nesting);
        if parsed == Err(Fault::TooLarge) && wrapping.is_none() {
            // guard: format_record_size
            parsed = self.parse(MAX_RECORD)?;
            wrapping = self.wrapping(parsed, nesting);
        }
        if let Some(wrapping) = wrapping {
            let mut inner = Nesting { depth: nesting.depth + 1, ..nesting.clone() };
            if let Some(event) = misp::event_context(&self.document) {
                inner.inherited = event;
            } else if let Wrapping::KnownLists(known) = &wrapping {
                // The nearest wrapper's values come first.
                inner.inherited.splice(..0, known.inherited(&self.document));
            }
            return self.wrapper(&wrapping, &inner);
        }
        let length = match parsed {
            Ok(length) => length,
            Err(fault) => return Ok(Value::Faulty(fault)),
        };
        self.document.start_derived();
        self.document.listed_as = nesting.kind;
        for (name, value) in &nesting.inherited {
            self.document.push(name, value);
        }
        self.take(&Entry::Document, self.input.line)?;
        self.input.consume(length);
        Ok(Value::Read)
    }

    fn wrapping(&self, parsed: Result<usize, Fault>, nesting: &Nesting) -> Option<Wrapping> {
        let is_half_written = parsed == Err(Fault::Cut) && self.growing && nesting.depth == 0;
        // guard: format_wrapper_depth
        if nesting.depth >= MAX_WRAPPERS || is_half_written {
            return None;
        }
        let (object, whole) = (&self.document, parsed.is_ok());
        let table = Table::of(object, whole).map(Wrapping::Rows).or_else(|| rows::frame(object));
        if table.is_some() && !self.sink.recogniser().is_header(object) {
            return table;
        }
        self.sink.wrapping(object, whole, nesting).or_else(|| {
            let is_reply =
                || Wrapping::is_envelope(object) && !self.sink.recogniser().is_header(object);
            match parsed {
                // GraphQL's lists lie too deep to be seen from here.
                Err(Fault::TooLarge) => Wrapping::single(object).filter(|_| is_reply()),
                Ok(_) if nesting.depth == 0 && object.has(&ERROR) => {
                    (tells_of_error(object) && is_reply()).then_some(Wrapping::AnyList)
                }
                _ => None,
            }
        })
    }

    /// Reads an object inside an array or a wrapper.
    fn inner_object(&mut self, nesting: &Nesting) -> Flow<Value> {
        let line = self.input.line;
        let fault = match self.object(nesting)? {
            Value::Faulty(fault) => fault,
            value => return Ok(value),
        };
        self.skip_value(Bound::NextElement)?;
        if fault == Fault::Cut && self.next_byte()?.is_none() {
            return Ok(Value::Unclosed);
        }
        self.broken(line, fault.message())?;
        Ok(Value::Faulty(fault))
    }

    fn array(&mut self, outer: &Nesting) -> Flow<Value> {
        self.resumable = false;
        self.input.consume(1);
        let nesting = Nesting { depth: outer.depth.max(1), ..outer.clone() };
        let mut after_fault = false;
        loop {
            self.report_progress(false)?;
            let next = self.next_byte()?;
            if next.is_some_and(|byte| !b"],".contains(&byte)) {
                self.page.count(self.input.window(SMALL_WINDOW)?);
            }
            match next {
                None => return Ok(Value::Unclosed),
                Some(b']') => break,
                Some(b',') => self.input.consume(1),
                Some(b'{') => match self.inner_object(&nesting)? {
                    Value::Unclosed => return Ok(Value::Unclosed),
                    value => after_fault = value != Value::Read,
                },
                // The remains of a broken element are not counted again.
                Some(_) if after_fault => self.skip_value(Bound::NextElement)?,
                Some(_) => self.other_element(outer.depth == 0)?,
            }
        }
        self.input.consume(1);
        Ok(Value::Read)
    }

    fn other_element(&mut self, may_be_indicator: bool) -> Flow {
        let line = self.input.line;
        let entry = match strings::string(self.input.window(SMALL_WINDOW)?) {
            Ok((text, _)) if may_be_indicator => list::element(&text, &mut self.document),
            _ => Entry::Broken("the element is not a JSON object; mend or remove it".into()),
        };
        self.skip_value(Bound::NextElement)?;
        if self.next_byte()?.is_some() { self.take(&entry, line) } else { Ok(()) }
    }
}
