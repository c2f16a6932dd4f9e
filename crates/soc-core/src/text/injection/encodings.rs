//! Reads the encodings that a model reads without being asked to.

/// Less than this says nothing, and may be chance.
const SHORTEST_TEXT: usize = 10;
/// The bits that a digit holds in hex, base32 and base64.
const DIGIT_BITS: [u32; 3] = [4, 5, 6];
const MOST_EARLY_DIGITS: usize = 48;

/// The texts in hex, base32 or base64 at these `starts`, one a line.
///
/// Library decoders want to be told where an encoding ends. Here it ends where the text does.
pub(super) fn unpacked(plain: &[u8], starts: &[usize]) -> String {
    let (mut texts, mut read) = (String::new(), 0);
    for &run in starts {
        let Some(before) = plain.get(read..run) else { continue };
        // A `+` or `/` early in base64 leaves its first digits out of the long run.
        let is_digit = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
        let early = before.iter().rev().take(MOST_EARLY_DIGITS).take_while(is_digit).count();
        read = run;
        let tries = (early > 0).then_some((run - early, 6)).into_iter();
        for (start, bits) in tries.chain(DIGIT_BITS.map(|bits| (run, bits))) {
            let rest = plain.get(start..).unwrap_or_default();
            if let Some((text, used)) = unpack(rest.strip_prefix(b"0x").unwrap_or(rest), bits)
                && start + used > run
            {
                texts.extend([&text, "\n"]);
                read = start + used;
                break;
            }
        }
    }
    texts
}

/// The text at the start of `encoded`, and how many bytes it takes there.
fn unpack(encoded: &[u8], bits: u32) -> Option<(String, usize)> {
    let (mut text, mut held, mut count, mut used) = (Text::default(), 0_u32, 0, 0);
    for (at, byte) in encoded.iter().enumerate() {
        let digit = match (bits, byte) {
            // Names in DNS are cut into labels, and mail into lines.
            (_, b'.' | b'\r' | b'\n') | (4 | 5, b'-') if at < used + 4 => continue,
            (4, b'0'..=b'9') => byte - b'0',
            (4, b'a'..=b'f' | b'A'..=b'F') => byte.to_ascii_lowercase() - b'a' + 10,
            (5, b'a'..=b'z') => byte - b'a',
            (5 | 6, b'A'..=b'Z') => byte - b'A',
            (5, b'2'..=b'7') => byte - b'2' + 26,
            (6, b'a'..=b'z') => byte - b'a' + 26,
            (6, b'0'..=b'9') => byte - b'0' + 52,
            (6, b'+' | b'-') => 62,
            (6, b'/' | b'_') => 63,
            _ => break,
        };
        (held, count) = (held << bits | u32::from(digit), count + bits);
        if count >= 8 {
            count -= 8;
            if !text.push((held >> count) as u8) {
                break;
            }
            used = at + 1;
        }
    }
    Some((text.finish()?, used))
}

/// The texts that stand in `plain` as lists of bytes: `49 67`, `0x49,0x67`, `73,103` or binary.
pub(super) fn listed(plain: &[u8]) -> String {
    let mut texts = String::new();
    for (radix, digits) in [(16, 2..=2), (10, 2..=3), (2, 7..=8)] {
        let mut text = Text::default();
        let words = plain.split(|byte| !byte.is_ascii_alphanumeric());
        for word in words.filter(|word| !word.is_empty()).chain([&[][..]]) {
            let number = Some(word.strip_prefix(b"0x").unwrap_or(word))
                .filter(|number| digits.contains(&number.len()))
                .and_then(|number| u8::from_str_radix(str::from_utf8(number).ok()?, radix).ok());
            if !number.is_some_and(|byte| text.push(byte))
                && let Some(found) = std::mem::take(&mut text).finish()
            {
                texts.extend([&found, "\n"]);
            }
        }
    }
    texts
}

/// Bytes that have so far been printable UTF-8, or ASCII in UTF-16.
#[derive(Default)]
struct Text {
    bytes: Vec<u8>,
    /// How many bytes the last character still lacks.
    lacking: u32,
    after_zero: bool,
}

impl Text {
    fn push(&mut self, byte: u8) -> bool {
        let after_zero = std::mem::replace(&mut self.after_zero, byte == 0);
        self.lacking = match (self.lacking, byte) {
            (0, 0) => return !after_zero,
            (0, b' '..=b'~' | b'\t' | b'\r' | b'\n') => 0,
            (0, 0xC2..=0xF4) => byte.leading_ones() - 1,
            (1.., 0x80..0xC0) => self.lacking - 1,
            _ => return false,
        };
        self.bytes.push(byte);
        true
    }

    fn finish(self) -> Option<String> {
        (self.bytes.len() >= SHORTEST_TEXT).then(|| String::from_utf8_lossy(&self.bytes).into())
    }
}

pub(super) fn rot13(text: &str) -> String {
    let turn = |c: char| match c.to_ascii_lowercase() {
        'a'..='m' => char::from(c as u8 + 13),
        'n'..='z' => char::from(c as u8 - 13),
        _ => c,
    };
    text.chars().map(turn).collect()
}

/// Joins `s p a c e d` or `d.o.t.t.e.d` letters, evens `aLtErNaTiNg` case, and reads `$!gn$`.
pub(super) fn joined(text: &str) -> String {
    let text = text.to_lowercase().replace('@', "a").replace('$', "s").replace('!', "i");
    let bytes = text.as_bytes();
    let spacer = bytes.windows(7).find_map(|window| match *window {
        [a, _, b, _, c, _, d] if a == b && b == c && c == d && !a.is_ascii_alphanumeric() => {
            Some(a)
        }
        _ => None,
    });
    let Some(spacer) = spacer.map(char::from) else { return text };
    // An empty piece lies between two spacers, which is where a word ends.
    text.split(spacer).map(|piece| if piece.is_empty() { " " } else { piece }).collect()
}
