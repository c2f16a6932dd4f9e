//! Rules out the integers and addresses that lack a piece of text, without writing them out.

use std::net::Ipv4Addr;

use super::FieldColumn;

/// A piece of an integer.
pub(super) struct Digits {
    is_signed: bool,
    value: u64,
    /// Ten to the power of how many digits there are.
    scale: u64,
}

impl Digits {
    /// None if no integer holds the needle, which consists of digits and minus signs.
    pub(super) fn new(needle: &[u8]) -> Option<Self> {
        let digits = needle.strip_prefix(b"-").unwrap_or(needle);
        let scale = 10u64.checked_pow(digits.len().try_into().ok()?)?;
        Some(Self { is_signed: digits.len() < needle.len(), value: number(digits)?, scale })
    }

    /// True of every integer that holds them, and of a few others.
    pub(super) fn are_in(&self, integer: i64) -> bool {
        let mut rest = integer.unsigned_abs();
        while rest % self.scale != self.value && rest >= self.scale {
            rest /= 10;
        }
        rest % self.scale == self.value && (integer < 0 || !self.is_signed)
    }
}

/// A piece of an IPv4 address.
pub(super) struct Octets {
    /// What stands before its first dot.
    first: Digits,
    /// The numbers between its dots.
    whole: Vec<u8>,
}

impl Octets {
    /// None if no address holds the needle, which consists of digits and dots.
    pub(super) fn new(needle: &[u8]) -> Option<Self> {
        let parts = Vec::from_iter(needle.split(|byte| *byte == b'.'));
        let (first, rest) = parts.split_first()?;
        if rest.len() > 3 || parts.iter().any(|part| part.len() > 3) {
            return None;
        }
        let between = rest.split_last().map_or(&[][..], |(_, between)| between);
        let whole = between.iter().map(|part| number(part)?.try_into().ok());
        Some(Self { first: Digits::new(first)?, whole: whole.collect::<Option<_>>()? })
    }

    /// The codes of the column's addresses that may hold it. With three dots, it fixes most of one.
    pub(super) fn places_in(&self, column: &FieldColumn<'_>) -> impl Iterator<Item = u32> {
        let ranges = match *self.whole.as_slice() {
            _ if column.addresses().is_empty() => Vec::new(),
            [b, c] => {
                let starts = (self.first.value..256).step_by(self.first.scale as usize);
                let between = |a| (Ipv4Addr::new(a, b, c, 0), Ipv4Addr::new(a, b, c, 255));
                starts.map(|a| between(a as u8)).collect()
            }
            _ => vec![(Ipv4Addr::UNSPECIFIED, Ipv4Addr::BROADCAST)],
        };
        ranges.into_iter().flat_map(|(first, last)| column.addresses_between(first, last))
    }

    pub(super) fn may_be_in(&self, octets: &[u8; 4]) -> bool {
        self.whole.iter().all(|whole| octets.contains(whole))
            && octets.iter().any(|octet| self.first.are_in((*octet).into()))
    }
}

fn number(digits: &[u8]) -> Option<u64> {
    let add = |number: u64, digit: &u8| {
        number.checked_mul(10)?.checked_add(char::from(*digit).to_digit(10)?.into())
    };
    digits.iter().try_fold(0, add)
}
