//! Finds the end of a JSON value of any size without keeping it.
//!
//! It is exact on valid JSON. On broken JSON it resynchronises, so that a lost quote or brace
//! costs one element rather than the rest of the file.

const TRACKED_DEPTH: usize = 256;

/// What ends a value, besides its closing bracket.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bound {
    /// A brace where no value can start.
    NextElement,
    /// That, or a brace at the start of a line.
    NextUnindented,
    LineEnd,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Outside,
    InString,
    Escaped,
    /// After a quote that ends the string only if punctuation follows.
    AfterQuote,
}

pub(super) struct Skipper {
    bound: Bound,
    state: State,
    /// The closing brackets that are due.
    open: Vec<u8>,
    /// How many more are due, past the tracked depth.
    untracked: u64,
    /// The last byte outside strings that was not white space.
    previous: u8,
    at_line_start: bool,
}

impl Skipper {
    pub(super) fn new(bound: Bound) -> Self {
        let (state, open) = (State::Outside, Vec::new());
        Self { bound, state, open, untracked: 0, previous: b':', at_line_start: false }
    }

    /// How many of these bytes belong to the value, if it ends among them.
    pub(super) fn feed(&mut self, bytes: &[u8]) -> Option<usize> {
        bytes.iter().enumerate().find_map(|(at, byte)| {
            let end = self.step(*byte);
            self.at_line_start = *byte == b'\n';
            end.map(|is_included| at + usize::from(is_included))
        })
    }

    /// If the value ends here, whether this byte is still part of it.
    fn step(&mut self, byte: u8) -> Option<bool> {
        self.state = match (self.state, byte) {
            (_, b'\n') if self.bound == Bound::LineEnd => return Some(false),
            (_, b'\n') => State::Outside,
            (State::Outside | State::AfterQuote, b' ' | b'\t' | b'\r') => self.state,
            (State::Outside, _) | (State::AfterQuote, b',' | b':' | b'}' | b']') => {
                self.state = State::Outside;
                let end = self.punctuation(byte);
                self.previous = byte;
                return end;
            }
            (State::Escaped, _) => State::InString,
            (_, b'\\') => State::Escaped,
            (_, b'"') => State::AfterQuote,
            _ => State::InString,
        };
        None
    }

    fn punctuation(&mut self, byte: u8) -> Option<bool> {
        match byte {
            b'"' if b"{[,:".contains(&self.previous) => self.state = State::InString,
            b'{' if self.starts_next_value() => return Some(false),
            b'{' | b'[' if self.open.len() == TRACKED_DEPTH => self.untracked += 1,
            b'{' => self.open.push(b'}'),
            b'[' => self.open.push(b']'),
            b'}' | b']' if self.untracked > 0 => self.untracked -= 1,
            b'}' | b']' => {
                let Some(level) = self.open.iter().rposition(|due| *due == byte) else {
                    return Some(false);
                };
                self.open.truncate(level);
                return self.open.is_empty().then_some(true);
            }
            b',' if self.open.is_empty() => return Some(false),
            _ => {}
        }
        None
    }

    fn starts_next_value(&self) -> bool {
        let misplaced =
            self.untracked == 0 && self.open.last() != Some(&b']') && self.previous != b':';
        match self.bound {
            Bound::NextElement => misplaced,
            Bound::NextUnindented => misplaced || self.at_line_start,
            Bound::LineEnd => false,
        }
    }
}
