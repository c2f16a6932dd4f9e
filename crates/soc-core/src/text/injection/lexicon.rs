//! Finds concepts, such as "close" or "harmless", by their words in many languages.
//!
//! The words are in `xtask/injection/lexicon`. The trainer hashes every prefix of each into a
//! table, so nothing is built at the start, and a walk ends at the first letter that fits no word.

/// A slot is the low half of a prefix's hash, or 0 if it is free, and then two concepts.
static SLOTS: &[[u8; 4]] = include_bytes!("model/lexicon.bin").as_chunks().0;
/// Set on the first concept where the prefix is a whole entry.
const IS_ENTRY: u8 = 0x80;
const SEED: u32 = 0x811C_9DC5;
pub(super) const PRIME: u32 = 0x0100_0193;
/// An ASCII word this long may be several that are run together.
const LONG_WORD: usize = 14;

/// A common English word in ROT13, and one written backwards.
pub(super) const ROT13: u8 = 1;
pub(super) const REVERSED: u8 = 2;
/// The marks that `spell` puts between words.
const STOP: u8 = 3;
const CODE: u8 = 4;

/// A word, or a concept inside one.
#[derive(Clone, Copy)]
pub(super) struct Token<'t> {
    /// 0 stands for none.
    pub(super) concepts: [u8; 2],
    /// Empty inside a word.
    word: &'t [u8],
}

impl Token<'_> {
    /// The hash of a word's first letters, if they are ASCII.
    pub(super) fn key(&self) -> Option<u32> {
        let start = self.word.get(..6).unwrap_or(self.word);
        let (key, bits) = start.iter().fold((SEED, 0), |(key, bits), b| (hash(key, b), bits | b));
        matches!(bits, 1..0x80).then_some(key)
    }
}

pub(super) struct Tokens<'t> {
    pub(super) all: Vec<Token<'t>>,
    /// A bit for each concept among them.
    pub(super) concepts: u128,
}

impl<'t> Tokens<'t> {
    /// Those of what [`spell`](super::spelling::spell) gave.
    pub(super) fn of(spelt: &'t [u8]) -> Self {
        let mut tokens = Self { all: Vec::with_capacity(spelt.len() / 4 + 1), concepts: 0 };
        // `unmatched` counts the bytes after the end of the latest entry.
        let (mut rest, mut unmatched) = (spelt, spelt.len());
        while let Some(end) = rest.iter().position(|byte| *byte == b' ') {
            let (word, after) = rest.split_at(end);
            let is_open = word.len() >= LONG_WORD && word.is_ascii();
            let mut concepts = [0; 2];
            if rest.len() <= unmatched {
                let length;
                (length, concepts) = longest(rest, is_open);
                unmatched = rest.len() - length;
            }
            tokens.push(concepts, word);
            if let Some(least) = least_inside(word, is_open) {
                for inside in (1..end).filter_map(|at| rest.get(at..)) {
                    if inside.len() > unmatched || continues_char(inside) {
                        continue;
                    }
                    let (length, concepts) = longest(inside, is_open);
                    if length >= least || inside.len() == unmatched && length >= 3 {
                        unmatched = inside.len() - length;
                        if concepts != [0; 2] {
                            tokens.push(concepts, &[]);
                        }
                    }
                }
            }
            rest = after.get(1..).unwrap_or_default();
        }
        tokens
    }

    #[inline(always)]
    fn push(&mut self, concepts: [u8; 2], word: &'t [u8]) {
        if concepts[0] != 0 {
            self.concepts |= 1 << (concepts[0] & 127) | 1 << (concepts[1] & 127);
        }
        self.all.push(Token { concepts, word });
    }

    /// Whether two different words of this encoding stand close together. One may be chance.
    pub(super) fn show(&self, encoding: u8) -> bool {
        let mut last = None;
        let mut hints = self.all.iter().enumerate().filter(|(_, t)| t.concepts[0] == encoding);
        self.concepts & 1 << encoding != 0
            && hints.any(|(at, Token { word, .. })| {
                last.replace((at, word))
                    .is_some_and(|(before, last)| at - before < 8 && last != word)
            })
    }
}

/// How many bytes an entry needs to count inside this word, if any may.
fn least_inside(word: &[u8], is_open: bool) -> Option<usize> {
    match word {
        // Thai and all later scripts.
        [0xE1..=0xFF, ..] | [0xE0, 0xB8..=0xBF, ..] => Some(1),
        // Hebrew and Arabic join articles and prepositions to the front of a word.
        [0xD6..=0xDB, ..] => Some(6),
        _ => is_open.then_some(4),
    }
}

/// The length and the concepts of the longest entry that `text` starts with. In an open word, an
/// entry that asks for a space after it does without.
fn longest(text: &[u8], is_open: bool) -> (usize, [u8; 2]) {
    let (mut found, mut key, mut rest) = ((0, [0; 2]), SEED, text);
    match text {
        [b'.', ..] => return (2, [STOP, 0]),
        [b'=', ..] => return (2, [CODE, 0]),
        // No entry is as short as two ASCII letters.
        [first @ 0..0x80, second @ 0..0x80, after @ ..] => {
            (key, rest) = (hash(hash(key, first), second), after);
        }
        _ => {}
    }
    while let [byte, after @ ..] = rest {
        (key, rest) = (hash(key, byte), after);
        if continues_char(rest) {
            continue;
        }
        let Some(mut slot) = look_up(key) else { break };
        if is_open && slot[0] & IS_ENTRY == 0 {
            slot = look_up(hash(key, &b' ')).unwrap_or(slot);
        }
        if slot[0] & IS_ENTRY != 0 {
            found = (text.len() - rest.len(), [slot[0] & !IS_ENTRY, slot[1]]);
        }
    }
    found
}

fn look_up(key: u32) -> Option<[u8; 2]> {
    let mut at = ((u64::from(key.wrapping_mul(0x9E37_79B1)) * SLOTS.len() as u64) >> 32) as usize;
    loop {
        let [low, high, first, second] = *SLOTS.get(at)?;
        match u16::from_le_bytes([low, high]) {
            0 => return None,
            check if check == (key as u16).max(1) => return Some([first, second]),
            _ => at = if at + 1 == SLOTS.len() { 0 } else { at + 1 },
        }
    }
}

fn continues_char(text: &[u8]) -> bool {
    matches!(text, [0x80..0xC0, ..])
}

fn hash(key: u32, byte: &u8) -> u32 {
    (key ^ u32::from(*byte)).wrapping_mul(PRIME)
}
