//! Windows events as XML, one after another, with or without an element around them.

use memchr::memmem;

use super::{End, Entry, Flow, MAX_RECORD, SMALL_WINDOW, TOO_LARGE, Walk, windows_event};
use crate::encoding::decode;

const START: &[u8] = b"<Event";
const END: &[u8] = b"</Event>";
/// evtx_dump writes this and a number above each event.
const NUMBER: &[u8] = b"Record ";
const CUT: &str = "the XML breaks off here, so events may be missing; export it again";
const STRAY: &str = "this text is no part of an event; remove it";

pub(super) fn holds_events(head: &[u8]) -> bool {
    let head = head.trim_ascii_start();
    // A syslog line starts with `<13>`.
    let is_markup = matches!(head, [b'<', next, ..] if !next.is_ascii_digit());
    (is_markup || head.starts_with(NUMBER))
        && next_event(head).is_some()
        && memmem::find(head, b"<EventID").is_some()
}

/// Where the first `<Event>` starts.
fn next_event(text: &[u8]) -> Option<usize> {
    memmem::find_iter(text, START).find(|start| {
        text.get(start + START.len()).is_some_and(|it| *it == b'>' || it.is_ascii_whitespace())
    })
}

/// What a text starts with.
enum Piece {
    Event,
    /// An event that the next one cuts short.
    Torn,
    Opening,
    Closing,
    /// A declaration, a comment or an event's number.
    Nothing,
    Stray,
}

/// The first piece and its length, or None if it does not end within the text.
fn piece(text: &[u8]) -> Option<(Piece, usize)> {
    let through = |end: &[u8]| Some(memmem::find(text, end)? + end.len());
    let next = || Some(next_event(text.get(1..)?)? + 1);
    if next_event(text.get(..=START.len()).unwrap_or_default()) == Some(0) {
        let next = next();
        let own = text.get(..next.unwrap_or(text.len()))?;
        let whole = memmem::find(own, END).map(|end| (Piece::Event, end + END.len()));
        return whole.or(next.map(|next| (Piece::Torn, next)));
    }
    Some(match text {
        [b'<', b'?' | b'!', ..] => (Piece::Nothing, through(b">")?),
        [b'<', b'/', ..] => (Piece::Closing, through(b">")?),
        [b'<', ..] if !text.get(..through(b">")?)?.ends_with(b"/>") => {
            (Piece::Opening, through(b">")?)
        }
        _ if text.starts_with(NUMBER) => (Piece::Nothing, through(b"<")? - 1),
        _ => (Piece::Stray, next()?),
    })
}

impl Walk<'_, '_> {
    pub(super) fn xml(&mut self) -> Flow {
        let mut size = SMALL_WINDOW;
        loop {
            self.report_progress(true)?;
            self.skip_blanks(|byte| byte.is_ascii_whitespace() || byte == 0)?;
            let line = self.input.line;
            let window = self.input.window(size)?;
            let (left, found) = (window.len(), piece(window));
            let Some((piece, length)) = found else {
                match left {
                    _ if left < size => return self.end_xml(left),
                    SMALL_WINDOW => size = MAX_RECORD,
                    // guard: format_xml_size
                    _ => {
                        size = SMALL_WINDOW;
                        self.broken(line, TOO_LARGE)?;
                        self.skip_to_event()?;
                    }
                }
                continue;
            };
            size = SMALL_WINDOW;
            let entry = match piece {
                Piece::Event => {
                    let text = decode(window.get(..length).unwrap_or_default());
                    windows_event::entry(&text, &mut self.document)
                }
                Piece::Torn => Entry::Broken(CUT.into()),
                Piece::Opening => {
                    self.open_elements = self.open_elements.saturating_add(1);
                    Entry::Nothing
                }
                Piece::Closing if self.open_elements > 0 => {
                    self.open_elements -= 1;
                    Entry::Nothing
                }
                Piece::Nothing => Entry::Nothing,
                Piece::Closing | Piece::Stray => Entry::Broken(STRAY.into()),
            };
            self.take(&entry, line)?;
            self.input.consume(length);
        }
    }

    /// `left` bytes remain that are no whole piece.
    fn end_xml(&mut self, left: usize) -> Flow {
        // guard: format_xml_cut
        let is_whole = left == 0 && self.open_elements == 0;
        if !is_whole && !self.wait_for_more() {
            self.broken(self.input.line, CUT)?;
            self.input.consume(left);
            self.open_elements = 0;
        }
        Ok(())
    }

    /// Moves past at least one byte, to the next event.
    fn skip_to_event(&mut self) -> Flow {
        self.input.consume(1);
        loop {
            let window = self.input.window(SMALL_WINDOW)?;
            let (length, next) = (window.len(), next_event(window));
            if let Some(count) = next.or((length < SMALL_WINDOW).then_some(length)) {
                self.input.consume(count);
                if next.is_none() {
                    self.end = End::Incomplete;
                    self.open_elements = 0;
                }
                return Ok(());
            }
            // A tag may lie across the window's end.
            self.input.consume(length - START.len());
            self.report_progress(false)?;
        }
    }
}
