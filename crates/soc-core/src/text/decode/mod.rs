//! Reads what an encoded PowerShell command line says. Nothing in it is ever evaluated.

mod find;
mod payload;

use self::payload::Payload;

/// The last of the decoded texts, where a limit kept some of them back.
pub(crate) const DECODING_STOPPED: &str = "[decoding stopped at its limit]";

/// How many encodings inside one another are opened.
const MAX_DEPTH: usize = 5;
const MAX_TEXTS: usize = 64;
const MAX_BYTES: usize = 256 << 10;
/// How many times its own length a line may give, so that compression cannot swell the index.
const MAX_GROWTH: usize = 32;

/// The texts that one record's command lines hold in encoded form, outermost first and without
/// repeats. `program` is the file that ran them, which a command line need not name.
pub(crate) fn decode<'t>(
    lines: impl Iterator<Item = &'t str>,
    program: Option<&str>,
) -> Vec<String> {
    let mut decoder = Decoder::default();
    let mut previous = None;
    for line in lines {
        // An alert's `process` is often its command line again.
        if previous.replace(line) == Some(line) {
            continue;
        }
        let held: usize = decoder.texts.iter().map(String::len).sum();
        // guard: decoded_size
        decoder.room = line.len().saturating_mul(MAX_GROWTH).min(MAX_BYTES.saturating_sub(held));
        decoder.read(line, program, 0);
    }
    // guard: decoded_cut_is_declared
    decoder.texts.extend(decoder.is_cut.then(|| DECODING_STOPPED.to_owned()));
    decoder.texts
}

#[derive(Default)]
struct Decoder {
    texts: Vec<String>,
    /// How many more bytes the present line may give.
    room: usize,
    is_cut: bool,
}

impl Decoder {
    fn read(&mut self, text: &str, program: Option<&str>, depth: usize) {
        find::for_each_payload(text, program, |payload| self.open(&payload, depth));
    }

    fn open(&mut self, payload: &Payload, depth: usize) {
        let Some(mut text) = payload.text(&mut self.room, &mut self.is_cut) else { return };
        if self.texts.contains(&text) {
            return;
        }
        // guard: decoded_depth
        if depth == MAX_DEPTH || self.texts.len() == MAX_TEXTS || self.room == 0 {
            self.is_cut = true;
            return;
        }
        self.is_cut |= text.len() > self.room;
        text.truncate(text.floor_char_boundary(self.room));
        self.room = self.room.saturating_sub(text.len().max(1));
        self.texts.push(text.clone());
        self.read(&text, None, depth + 1);
    }
}
