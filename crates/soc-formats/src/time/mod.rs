//! Times, in the spellings that exports and spreadsheets use.

mod human;
mod java;

use std::time::Duration;

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use soc_core::record::Time;

pub(crate) use human::{is_zone, parse_offset};
pub(crate) use java::read_by_java_pattern;

const DAY: Duration = Duration::from_secs(86_400);
/// 1970 as a Windows FILETIME, which counts tenths of a microsecond from 1601.
const FILETIME_EPOCH: i64 = 116_444_736_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// Which orders a file's unambiguous dates, such as 25/03/2025, are written in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct OrderEvidence {
    day_first: bool,
    month_first: bool,
}

impl OrderEvidence {
    pub(crate) fn note(&mut self, order: DateOrder) {
        self.day_first |= order == DateOrder::DayFirst;
        self.month_first |= order == DateOrder::MonthFirst;
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.day_first |= other.day_first;
        self.month_first |= other.month_first;
    }

    pub(crate) fn order(self) -> Option<DateOrder> {
        let order = if self.day_first { DateOrder::DayFirst } else { DateOrder::MonthFirst };
        (self.day_first != self.month_first).then_some(order)
    }
}

/// A time as read from its text alone, without the file's other dates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ParsedTime {
    At(Time),
    /// It is a date in this order only, as 25/03/2025 is.
    Ordered(DateOrder, Time),
    Either {
        day_first: Time,
        month_first: Time,
    },
    /// Its year was taken from the file's.
    Yearless(Time),
}

/// Databases and .NET write "never" as their first moment, in whatever spelling and zone.
pub(crate) fn means_never(text: &str, parsed: Option<ParsedTime>) -> bool {
    let time = |parsed| match parsed {
        ParsedTime::At(time) | ParsedTime::Ordered(_, time) => Some(time),
        ParsedTime::Either { .. } | ParsedTime::Yearless(_) => None,
    };
    let own = parsed.and_then(time);
    if own.is_some_and(|own| own.minus(DAY).as_micros() > 0) || parsed.is_some() && own.is_none() {
        return false;
    }
    let is_first = |text: &str| {
        let starts = ["0001-01-01", "1970-01-01T00:00:00", "/Date(0)", "/Date(-62135"];
        text == "0" || starts.iter().any(|start| text.starts_with(start))
    };
    let as_utc = TimeContext::default().read(text).and_then(time);
    is_first(text) || own.into_iter().chain(as_utc).any(|time| is_first(&time.to_string()))
}

/// What supplies the zone and the year of a time that has none.
#[derive(Clone, Debug)]
pub(crate) struct TimeContext {
    pub(crate) zone: TimeZone,
    pub(crate) modified: Option<Time>,
}

impl Default for TimeContext {
    fn default() -> Self {
        Self { zone: TimeZone::UTC, modified: None }
    }
}

impl TimeContext {
    pub(crate) fn read(&self, text: &str) -> Option<ParsedTime> {
        // PowerShell's ConvertTo-Json writes this.
        let inner = text.strip_prefix("/Date(").and_then(|t| t.strip_suffix(")/"));
        let text = inner.and_then(|utc| utc.split(['+', '-']).next()).unwrap_or(text);
        let (whole, fraction) = text.split_once(['.', ',']).unwrap_or((text, ""));
        if whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit()) {
            return self.number(whole, fraction).map(ParsedTime::At);
        }
        // A day and a clock from two columns, with the day as a number.
        if let Some((day, clock)) = text.split_once(' ')
            && matches!(day.len(), 5 | 8)
            && day.bytes().all(|byte| byte.is_ascii_digit())
            && clock.contains(':')
        {
            let midnight = Self::default().number(day, "")?.to_string();
            let text = format!("{} {clock}", midnight.get(..10)?);
            return human::read(&text, self);
        }
        // A spreadsheet's `1.52191E+09` has lost its last digits, so it is not read.
        if let Some((digits, exponent)) = fraction.split_once(['e', 'E'])
            && let Some((more, fraction)) =
                exponent.parse().ok().and_then(|places| digits.split_at_checked(places))
        {
            return self.number(&format!("{whole}{more}"), fraction).map(ParsedTime::At);
        }
        match text.parse::<Timestamp>() {
            Ok(timestamp) => Time::from_micros(timestamp.as_microsecond()).map(ParsedTime::At),
            Err(_) => generalized(text).map(ParsedTime::At).or_else(|| human::read(text, self)),
        }
    }

    /// The number of digits tells the unit, for all times from 1973 to 2286.
    fn number(&self, whole: &str, fraction: &str) -> Option<Time> {
        let number: i64 = whole.parse().ok()?;
        let millionths = millionths(fraction)?;
        match whole.len() {
            // A spreadsheet counts days.
            5 if (25_569..73_051).contains(&number) => {
                let days: f64 = format!("{whole}.{fraction}0").parse().ok()?;
                let since = SignedDuration::from_secs((days * 86_400.0).round() as i64);
                let start = DateTime::from(Date::new(1899, 12, 30).ok()?);
                instant(start.checked_add(since).ok()?, &self.zone)
            }
            8 => instant(Date::strptime("%Y%m%d", whole).ok()?.into(), &self.zone),
            14 => instant(DateTime::strptime("%Y%m%d%H%M%S", whole).ok()?, &self.zone),
            9 | 10 => Time::from_micros(number * 1_000_000 + millionths),
            12 | 13 => Time::from_micros(number * 1000 + millionths / 1000),
            15 | 16 => Time::from_micros(number),
            // As nanoseconds, these would be before 1977.
            18 if (FILETIME_EPOCH..FILETIME_EPOCH * 3 / 2).contains(&number) => {
                Time::from_micros((number - FILETIME_EPOCH) / 10)
            }
            // Active Directory writes the largest number for "never".
            18 | 19 if number < i64::MAX => Time::from_micros(number / 1000),
            _ => None,
        }
    }

    /// No line is later than its file, give or take a clock in another zone.
    fn latest(&self) -> Option<Time> {
        self.modified.map(|modified| modified.plus(DAY * 2))
    }

    /// Whether times without a year that were dated within this span would get the same years now.
    pub(crate) fn gives_same_years(&self, (first, last): (Time, Time)) -> bool {
        self.latest().is_some_and(|latest| last <= latest && first.plus(DAY * 364) > latest)
    }
}

/// Whether text that may be anything is a time. Of numbers, only those near today's epoch count.
pub(crate) fn is_time(text: &str) -> bool {
    let whole = text.split('.').next().unwrap_or_default();
    let is_number = text.bytes().all(|byte| byte.is_ascii_digit() || b".,".contains(&byte))
        && text.matches('.').count() < 2;
    let is_likely = match is_number {
        true => matches!(whole.len(), 10 | 13 | 16 | 19) && whole.starts_with('1'),
        false => text.contains([':', '(']) || text.as_bytes().windows(4).any(is_year),
    };
    // Any year will do for a time without one.
    let context = TimeContext { modified: Time::from_micros(0), ..TimeContext::default() };
    is_likely && context.read(text).is_some()
}

pub(crate) fn is_year(digits: &[u8]) -> bool {
    matches!(digits, [b'2', b'0', b'0'..=b'9', b'0'..=b'9'])
}

/// LDAP's `20250304091500.0Z` and `20250304101500+0100`.
fn generalized(text: &str) -> Option<Time> {
    let (digits, zone) = text.split_at(text.find(['Z', '+', '-']).filter(|at| *at >= 14)?);
    let (whole, fraction) = digits.split_once(['.', ',']).unwrap_or((digits, ""));
    let zone = if zone == "Z" { TimeZone::UTC } else { TimeZone::fixed(parse_offset(zone)?) };
    let time = instant(DateTime::strptime("%Y%m%d%H%M%S", whole).ok()?, &zone)?;
    Time::from_micros(time.as_micros() + millionths(fraction)?)
}

fn instant(time: DateTime, zone: &TimeZone) -> Option<Time> {
    Time::from_micros(zone.to_timestamp(time).ok()?.as_microsecond())
}

/// The first six of the digits after a decimal point.
fn millionths(fraction: &str) -> Option<i64> {
    let digits = fraction.chars().chain(std::iter::repeat('0')).take(6);
    digits
        .map(|digit| digit.to_digit(10))
        .try_fold(0, |sum, digit| Some(sum * 10 + i64::from(digit?)))
}
