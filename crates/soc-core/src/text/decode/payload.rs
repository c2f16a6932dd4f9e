//! From base64 to text, if it holds any.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD};
use miniz_oxide::inflate::{TINFLStatus, decompress_to_vec_with_limit};

/// Logs cut long command lines anywhere.
const BASE64: GeneralPurpose =
    GeneralPurpose::new(&STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));
/// Fewer bytes are too often text by chance.
const MIN_UNEXPECTED: usize = 8;

/// Base64 digits, without padding.
pub(super) struct Payload {
    pub(super) digits: Vec<u8>,
    pub(super) place: Place,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    /// After `-EncodedCommand`, which takes UTF-16.
    Switch,
    /// In a script, which may take it for anything.
    Literal,
}

impl Payload {
    /// Its text. No more than `room` bytes are inflated, and those that are no text use it up.
    pub(super) fn text(&self, room: &mut usize, is_cut: &mut bool) -> Option<String> {
        let whole = self.digits.len() - usize::from(self.digits.len() % 4 == 1);
        let bytes = BASE64.decode(self.digits.get(..whole)?).ok()?;
        if self.place == Place::Switch {
            // Whatever else it is padded with, PowerShell runs it.
            return utf16(&bytes).or_else(|| as_text(&bytes).filter(is_long));
        }
        match as_text(&bytes) {
            Some(text) if !text.contains('\u{fffd}') => Some(text),
            // A stream that did not shrink is nearly all text.
            otherwise => inflate(&bytes, room, is_cut).or(otherwise),
        }
    }
}

fn inflate(bytes: &[u8], room: &mut usize, is_cut: &mut bool) -> Option<String> {
    let (mut output, status) =
        match decompress_to_vec_with_limit(deflate_stream(bytes)?, (*room).max(1)) {
            Ok(output) => (output, TINFLStatus::Done),
            Err(stopped) => (stopped.output, stopped.status),
        };
    let spent = output.len();
    *is_cut |= status == TINFLStatus::HasMoreOutput;
    // What a stream that was cut short gave stands in a buffer of zeros.
    if status == TINFLStatus::FailedCannotMakeProgress {
        output.truncate(output.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1));
    }
    let text = as_text(&output).filter(|text| is_long(text) && status != TINFLStatus::Failed);
    if text.is_none() {
        *room = room.saturating_sub(spent);
    }
    text
}

fn is_long(text: &impl AsRef<str>) -> bool {
    text.as_ref().len() >= MIN_UNEXPECTED
}

/// What follows a gzip header, or else all of it.
fn deflate_stream(bytes: &[u8]) -> Option<&[u8]> {
    const EXTRA: u8 = 4;
    const NAME_AND_COMMENT: [u8; 2] = [8, 16];
    const CHECKSUM: u8 = 2;
    let [0x1f, 0x8b, 8, flags, _, _, _, _, _, _, rest @ ..] = bytes else { return Some(bytes) };
    let mut rest = rest;
    if flags & EXTRA != 0 {
        let (length, after) = rest.split_first_chunk()?;
        rest = after.get(usize::from(u16::from_le_bytes(*length))..)?;
    }
    for _ in NAME_AND_COMMENT.iter().filter(|flag| flags & *flag != 0) {
        rest = rest.get(memchr::memchr(0, rest)? + 1..)?;
    }
    rest.get(usize::from(flags & CHECKSUM)..)
}

/// UTF-16 or UTF-8, unless more than a tenth of it is no text, as in a program or a key.
fn as_text(bytes: &[u8]) -> Option<String> {
    let is_odd = |c: &char| *c == '\u{fffd}' || (c.is_control() && !c.is_ascii_whitespace());
    let is_text = |text: &String| {
        // A program's table of names is all letters, with a zero after each.
        let has_zeros = text.trim_end_matches('\0').matches('\0').count() * 100 > text.len();
        !text.is_empty()
            && !has_zeros
            && text.chars().filter(is_odd).count() * 10 <= text.chars().count()
    };
    let utf8 = || String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').to_owned();
    utf16(bytes).filter(is_text).or_else(|| Some(utf8()).filter(is_text))
}

/// Any bytes are valid UTF-16, mostly Chinese. A script has some ASCII in a row.
fn utf16(bytes: &[u8]) -> Option<String> {
    let units = Vec::from_iter(bytes.as_chunks().0.iter().map(|pair| u16::from_le_bytes(*pair)));
    let is_ascii = |run: &[u16]| run.iter().all(|unit| (0x20..0x7f).contains(unit));
    let is_script = units.windows(units.len().clamp(2, 3)).any(is_ascii);
    is_script.then(|| String::from_utf16_lossy(&units).trim_start_matches('\u{feff}').to_owned())
}
