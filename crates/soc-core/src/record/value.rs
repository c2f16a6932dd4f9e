//! The form in which two spellings of one value are equal.

use std::fmt;
use std::net::IpAddr;

use super::Time;
use crate::text::{Untrusted, fold};

const FRACTION_DIGITS: u32 = 18;
const ONE: i128 = 10_i128.pow(FRACTION_DIGITS);
/// No number, time or address is written longer.
const MAX_TYPED_BYTES: usize = 64;

/// A value as `is`, groups and distinct counts compare it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Value {
    /// A decimal or `0x` number.
    Number(Number),
    /// A date and time in the order of RFC 3339. One without a zone is UTC.
    Time(Time),
    /// An address. An IPv4 address is never in its IPv6-mapped form.
    Address(IpAddr),
    /// Anything else, folded.
    Text(Untrusted),
}

impl Value {
    /// What the text means.
    pub fn of(text: &str) -> Self {
        Self::typed(text).unwrap_or_else(|| Self::Text(fold(text).as_ref().into()))
    }

    /// The same, if that is not [`Value::Text`].
    pub fn typed(text: &str) -> Option<Self> {
        let may_occur = |byte: u8| {
            byte.is_ascii_hexdigit()
                || matches!(
                    byte,
                    b'+'..=b'.' | b':' | b' ' | b'x' | b'X' | b't' | b'T' | b'z' | b'Z'
                )
        };
        if text.len() > MAX_TYPED_BYTES || !text.bytes().all(may_occur) {
            return None;
        }
        let address = || text.parse().ok().map(|ip: IpAddr| Self::Address(ip.to_canonical()));
        (Number::parse(text).map(Self::Number))
            .or_else(|| time(text).map(Self::Time))
            .or_else(address)
    }
}

fn time(text: &str) -> Option<Time> {
    let [_, _, _, _, b'-', _, _, b'-', _, _, b'T' | b't' | b' ', _, _, b':', ..] = text.as_bytes()
    else {
        return None;
    };
    let has_zone = text.get(13..)?.contains(['Z', 'z', '+', '-']);
    if has_zone { text.parse().ok() } else { format!("{text}Z").parse().ok() }
}

/// An exact decimal number: up to 20 digits before the point, and 18 after it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Number(i128);

impl Number {
    /// Reads `-12`, `2.5`, `1.5e-3` or `0x1f`. Digits past the 18th after the point are dropped.
    pub fn parse(text: &str) -> Option<Self> {
        if let Some(hex) = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
            let whole = u64::from_str_radix(hex, 16).ok().filter(|_| !hex.starts_with('+'))?;
            return Some(Self(i128::from(whole) * ONE));
        }
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (digits, exponent) = match unsigned.split_once(['e', 'E']) {
            // `12e4` is more often the start of a hash than a number.
            Some((digits, power)) if digits.contains('.') || power.starts_with(['-', '+']) => {
                (digits, i32::from(power.parse::<i8>().ok()?))
            }
            _ => (unsigned, 0),
        };
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, "0"));
        let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
        if !is_digits(whole) || !is_digits(fraction) {
            return None;
        }
        let places = i32::try_from(whole.len()).ok()? + exponent + FRACTION_DIGITS as i32;
        let places = usize::try_from(places).unwrap_or(0);
        let (mut scaled, mut taken) = (0_i128, 0);
        for digit in whole.bytes().chain(fraction.bytes()).take(places) {
            scaled = scaled.checked_mul(10)?.checked_add(i128::from(digit - b'0'))?;
            taken += 1;
        }
        let scaled =
            scaled.checked_mul(10_i128.checked_pow(u32::try_from(places - taken).ok()?)?)?;
        Some(Self(if text.starts_with('-') { -scaled } else { scaled }))
    }

    /// The sum, unless it has too many digits.
    #[inline]
    pub fn checked_add(self, other: Self) -> Option<Self> {
        self.0.checked_add(other.0).map(Self)
    }

    /// So many times the number, likewise.
    pub fn checked_mul(self, times: u64) -> Option<Self> {
        self.0.checked_mul(times.into()).map(Self)
    }

    /// The number, if it is whole and fits.
    pub fn as_integer(self) -> Option<i64> {
        i64::try_from(self.0 / ONE).ok().filter(|_| self.0 % ONE == 0)
    }

    /// The time that it is as seconds, milliseconds, microseconds or nanoseconds since 1970,
    /// whichever of these falls before the year 5138.
    pub fn as_time(self) -> Option<Time> {
        let unit = [1, 1_000, 1_000_000, 1_000_000_000]
            .into_iter()
            .find(|unit| (0..100_000_000_000).contains(&(self.0 / ONE / unit)))?;
        Time::from_micros(i64::try_from(self.0 / (ONE / 1_000_000) / unit).ok()?)
    }
}

impl From<i64> for Number {
    #[inline]
    fn from(whole: i64) -> Self {
        Self(i128::from(whole) * ONE)
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.0 < 0 { "-" } else { "" };
        let (whole, fraction) = ((self.0 / ONE).abs(), (self.0 % ONE).abs());
        match fraction {
            0 => write!(f, "{sign}{whole}"),
            _ => write!(f, "{sign}{whole}.{}", format!("{fraction:018}").trim_end_matches('0')),
        }
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
