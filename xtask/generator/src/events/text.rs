//! Times and identifiers as the logs spell them.

use std::fmt::{self, Display};

use fastrand::Rng;

/// Microseconds since the start of March 2025. It is shown as `2025-03-01T00:00:00Z`.
#[derive(Clone, Copy)]
pub struct Time(pub u64);

impl Time {
    pub(super) fn epoch_micros(self) -> u64 {
        1_740_787_200_000_000 + self.0
    }

    /// To the second, without a zone.
    pub(super) fn seconds(self, separator: char) -> impl Display {
        let second = self.0 / 1_000_000;
        let (day, hour, minute) = (1 + second / 86_400, second / 3_600 % 24, second / 60 % 60);
        fmt::from_fn(move |f| {
            write!(f, "2025-03-{day:02}{separator}{hour:02}:{minute:02}:{:02}", second % 60)
        })
    }

    pub(super) fn milliseconds(self, separator: char) -> String {
        format!("{}.{:03}", self.seconds(separator), self.0 / 1_000 % 1_000)
    }
}

impl Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}Z", self.seconds('T'))
    }
}

/// Microseconds as a number of seconds.
pub(super) fn decimal(micros: u64) -> impl Display {
    fmt::from_fn(move |f| write!(f, "{}.{:06}", micros / 1_000_000, micros % 1_000_000))
}

pub(super) fn token(rng: &mut Rng, prefix: &str, length: usize) -> String {
    prefix.chars().chain((0..length).map(|_| rng.alphanumeric())).collect()
}

pub(super) fn digest(rng: &mut Rng, bytes: usize) -> String {
    hex::encode(Vec::from_iter((0..bytes).map(|_| rng.u8(..))))
}

pub(super) fn uuid(rng: &mut Rng) -> String {
    let (a, b, c, d) = (rng.u32(..), rng.u16(..), rng.u16(..1 << 12), rng.u16(0x8000..0xc000));
    format!("{a:08x}-{b:04x}-4{c:03x}-{d:04x}-{:012x}", rng.u64(..1 << 48))
}

pub(super) fn capitalised(mut word: String) -> String {
    if let Some(first) = word.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    word
}
