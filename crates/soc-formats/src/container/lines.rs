//! Containers that have one entry a line.

use super::columns::Columns;
use super::event_log::EventLog;
use super::sniff::Layout;
use super::syslog::frame_length;
use super::{End, Entry, Flow, MAX_RECORD, Recogniser, SMALL_WINDOW, TOO_LARGE, Walk, timed};
use crate::document::Document;
use crate::encoding::decode;

/// Reads one line into the document. It may keep the names of columns from line to line.
pub(super) type LineReader = fn(&str, &mut Document, &mut Columns, &dyn Recogniser) -> Entry;

/// Copying and truncating a log leaves NULs where its old lines were.
pub(super) fn trim_line(line: &str) -> &str {
    line.trim_start_matches(['\0', '\u{feff}']).trim_end_matches(['\r', '\n'])
}

/// Comments and Markdown fences, which may stand in any container.
pub(super) fn is_comment(line: &str) -> bool {
    ["#", "//", "```"].iter().any(|start| line.trim_start().starts_with(start))
}

impl Walk<'_, '_> {
    pub(super) fn lines(&mut self, read: LineReader) -> Flow {
        while self.line(read)? {
            self.report_progress(true)?;
        }
        Ok(())
    }

    /// Reads the next line, and says whether there may be another. A log, also one that starts
    /// with JSON, may mix syntaxes, and `read` gets only the lines that are of none of them.
    pub(super) fn line(&mut self, read: LineReader) -> Flow<bool> {
        let is_log = matches!(self.layout, Layout::Log | Layout::Json);
        let has_frames = is_log || self.layout == Layout::Events(EventLog::Syslog);
        let last_byte = |text: &[u8]| {
            let frame = frame_length(text).filter(|_| has_frames);
            frame.map(|length| length - 1).or_else(|| memchr::memchr(b'\n', text))
        };
        let is_short = last_byte(self.input.window(SMALL_WINDOW)?).is_some();
        let window = self.input.window(if is_short { SMALL_WINDOW } else { MAX_RECORD + 2 })?;
        let end = last_byte(window);
        let bytes = end.and_then(|end| window.get(..=end)).unwrap_or(window);
        let (length, text) = (bytes.len(), decode(bytes));
        // guard: format_line_length
        if length > MAX_RECORD + 1 && !bytes.ends_with(b"\r\n") {
            return self.skip_broken_line(TOO_LARGE).map(|()| true);
        }
        let text = trim_line(&text);
        if text.trim().is_empty() {
            self.input.consume(end.map_or(0, |_| length));
            return Ok(end.is_some());
        }
        self.document.clear();
        // Half a line may look like a heading, and must not rename the columns while it waits.
        let earlier_columns = end.is_none().then(|| self.columns.clone());
        let (document, columns) = (&mut self.document, &mut self.columns);
        let entry = match is_log
            .then(|| timed::entry(text, document, columns, self.sink.recogniser()))
            .flatten()
        {
            Some((entry, _)) => entry,
            None => read(text, document, columns, self.sink.recogniser()),
        };
        self.commit(&entry, length, end.is_some())?;
        if let Some(columns) = earlier_columns.filter(|_| self.unfinished) {
            self.columns = columns;
        }
        Ok(end.is_some())
    }

    /// Hands over an entry of `length` bytes. Without a line end it may be half written.
    pub(super) fn commit(&mut self, entry: &Entry, length: usize, has_line_end: bool) -> Flow {
        let line = self.input.line;
        if has_line_end {
            self.take(entry, line)?;
        } else if self.sink.take(entry, &mut self.document, line, true)? {
            self.end = self.end.max(End::OpenLine);
        } else if self.wait_for_more() {
            return Ok(());
        } else {
            self.take(entry, line)?;
        }
        self.input.consume(length);
        Ok(())
    }

    pub(super) fn skip_broken_line(&mut self, message: &str) -> Flow {
        self.broken(self.input.line, message)?;
        self.skip_line()
    }

    /// Moves past a line of any length.
    pub(super) fn skip_line(&mut self) -> Flow {
        loop {
            let window = self.input.window(SMALL_WINDOW)?;
            let (length, end) = (window.len(), memchr::memchr(b'\n', window));
            self.input.consume(end.map_or(length, |end| end + 1));
            if length == 0 {
                self.end = End::Incomplete;
            }
            if end.is_some() || length == 0 {
                return Ok(());
            }
            self.report_progress(false)?;
        }
    }
}
