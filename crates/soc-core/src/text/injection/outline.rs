//! What a text's bytes and runs of letters show at little cost, so that slower passes are spared.

const SHORTEST_RUN: usize = 16;

pub(super) const LOWER: u16 = 1;
const UPPER: u16 = 1 << 1;
pub(super) const DIGIT: u16 = 1 << 2;
/// Not ASCII.
pub(super) const FOREIGN: u16 = 1 << 3;
pub(super) const IN_RUN: u16 = LOWER | UPPER | DIGIT | FOREIGN;
/// A letter that is no hex digit.
pub(super) const WORDY: u16 = 1 << 4;
/// It ends a clause.
pub(super) const STOP: u16 = 1 << 5;
/// It is far commoner in code than in prose.
pub(super) const CODE: u16 = 1 << 6;
/// It may start an escape.
pub(super) const ESCAPE: u16 = 1 << 7;
/// It opens a tag or a heading.
pub(super) const MARKUP: u16 = 1 << 8;
/// It may stand for a letter.
const SIGN: u16 = 1 << 9;
/// A control character, which may hide inside a word.
const SOFT: u16 = 1 << 10;
pub(super) const SPACE: u16 = 1 << 11;

static KINDS: [u16; 256] = {
    let mut table = [0; 256];
    let (mut rest, mut byte) = (table.as_mut_slice(), 0_u8);
    while let [kind, after @ ..] = rest {
        *kind = match byte {
            b'a'..=b'f' => LOWER,
            b'g'..=b'z' => LOWER | WORDY,
            b'A'..=b'F' => UPPER,
            b'G'..=b'Z' => UPPER | WORDY,
            b'0'..=b'9' => DIGIT,
            0x80.. => FOREIGN,
            b'\n' | b'.' | b',' | b':' | b';' | b'?' | b'-' | b'|' => STOP,
            b'(' | b')' | b']' | b'>' => STOP,
            b'<' | b'[' | b'#' => STOP | MARKUP,
            b'!' => STOP | SIGN,
            b'"' | b'=' | b'{' | b'}' => CODE,
            b'\\' => CODE | ESCAPE,
            b'$' => CODE | SIGN,
            b'%' | b'&' => ESCAPE,
            b'@' => SIGN,
            b' ' => SPACE,
            0..=8 | 0x0E..=0x1F | 0x7F => SOFT,
            _ => 0,
        };
        (rest, byte) = (after, byte.wrapping_add(1));
    }
    table
};

pub(super) fn kind(byte: u8) -> u16 {
    KINDS.get(usize::from(byte)).copied().unwrap_or_default()
}

pub(super) fn kinds(text: &[u8]) -> u16 {
    text.iter().fold(0, |kinds, byte| kinds | kind(*byte))
}

/// Some bytes in a row, and all their kinds.
pub(super) type Stretch<'t> = (&'t [u8], u16);

#[derive(Default)]
pub(super) struct Outline {
    runs: usize,
    /// Runs such as `aLeRt`, and those after a sign, as in `m@rk`.
    odd: usize,
    /// How many of the latest runs are one letter, and how many may be a byte's number.
    letters: usize,
    numbers: usize,
    gap_kinds: u16,
    is_spaced: bool,
    pub(super) may_be_listed: bool,
    /// Where the runs start that are long enough to be an encoding.
    pub(super) long_runs: Vec<usize>,
}

impl Outline {
    /// Notes a run of letters and digits that starts `at` a byte, and the gap before it.
    #[inline(always)]
    pub(super) fn add(
        &mut self,
        at: usize,
        (gap, gap_kinds): Stretch<'_>,
        (run, kinds): Stretch<'_>,
    ) {
        self.runs += 1;
        self.gap_kinds |= gap_kinds;
        if run.len() >= SHORTEST_RUN {
            self.long_runs.push(at);
        }
        self.odd += usize::from(gap_kinds & SIGN != 0 && gap.len() <= 2);
        if run.len() == 1 {
            (self.letters, self.numbers) = (self.letters + 1, 0);
            self.is_spaced |= self.letters >= 8;
        } else if kinds & WORDY == 0 || run.starts_with(b"0x") {
            (self.letters, self.numbers) = (0, self.numbers + 1);
            self.may_be_listed |= self.numbers >= 16;
        } else {
            (self.letters, self.numbers) = (0, 0);
            let differ = |pair: &[u8]| matches!(pair, [a, b] if (a ^ b) & 0x20 != 0);
            if kinds == LOWER | UPPER | WORDY && run.len() > 3 && run.windows(2).all(differ) {
                self.odd += 1;
            }
        }
    }

    pub(super) fn may_have_markup(&self) -> bool {
        self.gap_kinds & MARKUP != 0
    }

    pub(super) fn has_soft_break(&self) -> bool {
        self.gap_kinds & SOFT != 0
    }

    pub(super) fn may_be_spelt_out(&self) -> bool {
        self.is_spaced || self.odd > 1 && self.odd * 4 > self.runs
    }
}
