//! Parses one JSON value straight into a flat document.
//!
//! serde_json would reformat numbers, refuse text that is not UTF-8, and keep nothing of a value
//! that is cut off. The start of such a value is needed to tell a huge wrapper from a huge record.

use std::borrow::Cow;
use std::fmt::Write;

use super::strings::{plain_length, string};
use crate::document::{Document, Shape, push_normal};

const MAX_DEPTH: usize = 64;
/// Objects and arrays get an item of their own down to this depth, the deepest that wrappers use.
const NOTED_DEPTH: usize = 2;
/// So many bytes are checked to be UTF-8 at a time. A check of each short text costs far more.
const CHECKED: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// The bytes end before the value does.
    Cut,
    Syntax,
    TooDeep,
    TooLarge,
    NoRow,
}

impl Fault {
    pub(crate) fn message(self) -> &'static str {
        match self {
            Self::Cut => "the JSON that starts here is cut short; export or copy it again",
            Self::Syntax => "the entry is not valid JSON; mend or remove it",
            Self::TooDeep => "the record is nested more than 64 levels deep; flatten or remove it",
            Self::TooLarge => crate::container::TOO_LARGE,
            Self::NoRow => {
                "the row is no array of cells, and may tell of an error; export it again"
            }
        }
    }
}

/// Adds the value that `bytes` starts with to `document`, under the name `root`, and gives its
/// length. After a fault the document holds what came before that.
pub(crate) fn flatten(bytes: &[u8], root: &str, document: &mut Document) -> Result<usize, Fault> {
    let (name, normal) = (String::with_capacity(96) + root, String::with_capacity(96));
    let mut parser = Parser { rest: bytes, checked: ("", 0), name, normal, document };
    push_normal(&mut parser.normal, root);
    parser.value(0, false)?;
    Ok(bytes.len() - parser.rest.len())
}

/// Adds each cell of the array that `bytes` starts with under the name of its column. Gives the
/// array's length, and how many cells it has.
pub(super) fn row(
    bytes: &[u8],
    columns: &[String],
    document: &mut Document,
) -> Result<(usize, usize), Fault> {
    if !bytes.starts_with(b"[") {
        return Err(Fault::NoRow);
    }
    let mut parser = Parser {
        rest: bytes,
        checked: ("", 0),
        name: String::new(),
        normal: String::new(),
        document,
    };
    let mut cells = 0;
    parser.sequence(b']', |parser| {
        parser.name.push_str(columns.get(cells).map_or("", String::as_str));
        parser.normal.clear();
        push_normal(&mut parser.normal, &parser.name);
        cells += 1;
        parser.value(1, true)
    })?;
    Ok((bytes.len() - parser.rest.len(), cells))
}

struct Parser<'b, 'd> {
    rest: &'b [u8],
    /// Text that is known to be UTF-8, and how long `rest` was at its start.
    checked: (&'b str, usize),
    name: String,
    normal: String,
    document: &'d mut Document,
}

impl<'b> Parser<'b, '_> {
    fn peek(&mut self) -> Result<u8, Fault> {
        self.rest = self.rest.trim_ascii_start();
        self.rest.first().copied().ok_or(Fault::Cut)
    }

    fn eat(&mut self, byte: u8) -> Result<bool, Fault> {
        let found = self.peek()? == byte;
        self.advance(usize::from(found));
        Ok(found)
    }

    fn advance(&mut self, count: usize) {
        self.rest = self.rest.get(count..).unwrap_or_default();
    }

    /// The next `length` bytes, if they are UTF-8.
    #[inline]
    fn text(&mut self, length: usize) -> Option<&'b str> {
        let (checked, left) = self.checked;
        let start = left.wrapping_sub(self.rest.len());
        checked.get(start..).and_then(|text| text.get(..length)).or_else(|| {
            let next = self.rest.get(..length.max(CHECKED)).unwrap_or(self.rest);
            let text = str::from_utf8(next)
                .or_else(|_| str::from_utf8(next.get(..length).unwrap_or(next)));
            self.checked = (text.ok()?, self.rest.len());
            self.checked.0.get(..length)
        })
    }

    #[inline]
    fn string(&mut self) -> Result<Cow<'b, str>, Fault> {
        let quoted = plain_length(self.rest).and_then(|length| self.text(length + 1));
        let (text, length) = match quoted.and_then(|text| text.get(1..)) {
            Some(text) => (text.into(), text.len() + 2),
            None => string(self.rest)?,
        };
        self.advance(length);
        Ok(text)
    }

    fn push(&mut self, value: &str, shape: Shape) -> Result<(), Fault> {
        self.document.push_item(&self.name, &self.normal, value, shape);
        if self.document.is_full() { Err(Fault::TooLarge) } else { Ok(()) }
    }

    fn value(&mut self, depth: usize, noted: bool) -> Result<(), Fault> {
        match self.peek()? {
            // guard: format_json_depth
            b'{' | b'[' if depth >= MAX_DEPTH => Err(Fault::TooDeep),
            b'{' => self.object(depth + 1, noted),
            b'[' => self.array(depth + 1, noted),
            b'"' => {
                let text = self.string()?;
                self.push(&text, Shape::Text)
            }
            _ => self.literal(),
        }
    }

    fn object(&mut self, depth: usize, noted: bool) -> Result<(), Fault> {
        if noted {
            self.push("", Shape::Object)?;
        }
        let normal_length = self.normal.len();
        self.sequence(b'}', |parser| {
            let name = parser.string()?;
            if !parser.eat(b':')? {
                return Err(Fault::Syntax);
            }
            parser.name.push_str(&name);
            push_normal(&mut parser.normal, &name);
            parser.value(depth, depth <= NOTED_DEPTH)?;
            parser.normal.truncate(normal_length);
            Ok(())
        })
    }

    fn array(&mut self, depth: usize, noted: bool) -> Result<(), Fault> {
        let note = self.document.len();
        if noted {
            self.push("", Shape::List)?;
        }
        let (mut count, mut has_objects) = (0_usize, false);
        self.sequence(b']', |parser| {
            has_objects |= parser.rest.starts_with(b"{");
            let _ = write!(parser.name, "{count}");
            count += 1;
            parser.value(depth, false)
        })?;
        if noted && count > 0 && !has_objects {
            self.document.reshape(note, Shape::Null);
        }
        Ok(())
    }

    /// Reads from an opening bracket to `close`. A comma after the last item does no harm.
    fn sequence(
        &mut self,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.advance(1);
        let name_length = self.name.len();
        while !self.eat(close)? {
            if name_length > 0 {
                self.name.push('.');
            }
            item(self)?;
            self.name.truncate(name_length);
            if !self.eat(b',')? && self.peek()? != close {
                return Err(Fault::Syntax);
            }
        }
        Ok(())
    }

    fn literal(&mut self) -> Result<(), Fault> {
        let ends = |byte: &u8| !byte.is_ascii_alphanumeric() && !matches!(byte, b'+' | b'-' | b'.');
        let length = self.rest.iter().position(ends).ok_or(Fault::Cut)?;
        let word = self.text(length).ok_or(Fault::Syntax)?;
        self.advance(length);
        match word {
            // Python writes these for a missing number.
            "null" | "NaN" | "Infinity" | "-Infinity" => self.push("", Shape::Null),
            word if word == "true" || word == "false" || is_number(word) => {
                self.push(word, Shape::Text)
            }
            _ => Err(Fault::Syntax),
        }
    }
}

fn is_number(word: &str) -> bool {
    word.ends_with(|c: char| c.is_ascii_digit())
        && (word.bytes().all(|byte| byte.is_ascii_digit()) || word.parse::<f64>().is_ok())
}
