//! Dates and times written for people: `09/Feb/23 6:16 PM`, `Mar 09 2015 11:58:25 GMT+08:00`.

use jiff::Timestamp;
use jiff::civil::{self, Date};
use jiff::tz::{Offset, TimeZone};

use super::{DateOrder, ParsedTime, TimeContext, instant, millionths};

/// How each month starts in English, Spanish, French, German, Portuguese, Italian and Dutch.
const MONTHS: [&[&str]; 12] = [
    &["jan", "ene", "gen", "jän"],
    &["feb", "fév", "fev"],
    &["mar", "mär", "mrz", "mrt", "maa"],
    &["apr", "abr", "avr"],
    &["may", "mai", "mag", "mei"],
    &["jun", "juin", "giu"],
    &["jul", "juil", "lug"],
    &["aug", "ago", "aoû", "aou"],
    &["sep", "set"],
    &["oct", "okt", "out", "ott"],
    &["nov"],
    &["dec", "dic", "déc", "dez"],
];
const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const FILLERS: [&str; 8] = ["t", "at", "de", "of", "st", "nd", "rd", "th"];
/// Abbreviations with one meaning. CST, IST and BST each have several.
const ZONES: [(&str, i8); 16] = [
    ("z", 0),
    ("utc", 0),
    ("gmt", 0),
    ("cet", 1),
    ("cest", 2),
    ("eet", 2),
    ("eest", 3),
    ("jst", 9),
    ("aest", 10),
    ("aedt", 11),
    ("est", -5),
    ("edt", -4),
    ("mst", -7),
    ("mdt", -6),
    ("pst", -8),
    ("pdt", -7),
];

pub(super) fn read(text: &str, context: &TimeContext) -> Option<ParsedTime> {
    if text.len() > 80 {
        return None;
    }
    let text = text.to_lowercase();
    let Some(colon) = text.find(':') else {
        return date(&text, "", civil::Time::midnight(), &context.zone, context);
    };
    let before = text.get(..colon)?.trim_end_matches(|c: char| c.is_ascii_digit());
    // Apache writes `10/Oct/2000:13:55:36`.
    let start = if colon - before.len() == 4 { colon + 1 } else { before.len() };
    let (day, rest) = text.split_at_checked(start)?;
    let end = rest.find(|c: char| !c.is_ascii_digit() && !":.,".contains(c)).unwrap_or(rest.len());
    let (digits, rest) = rest.split_at_checked(end)?;
    let (mut half_day, mut year, mut zone, mut abbreviation) = (None, "", None, None);
    for word in rest.split_whitespace().map(|word| word.trim_matches(['(', ')'])) {
        match word {
            "am" | "a.m." => half_day = Some(0),
            "pm" | "p.m." => half_day = Some(12),
            _ if word.len() == 4 && word.parse::<u16>().is_ok() => year = word,
            _ if let Some(offset) = parse_offset(word) => zone = zone.or(Some(offset)),
            _ if abbreviation.is_none() => abbreviation = Some(word),
            _ => return None,
        }
    }
    let time = time_of_day(digits.trim_end_matches([',', '.']), half_day)?;
    let named = abbreviation.and_then(|word| ZONES.iter().find(|(name, _)| *name == word));
    let zone = zone.or(named.and_then(|(_, hours)| Offset::from_hours(*hours).ok()));
    let reading =
        date(day, year, time, &zone.map_or(context.zone.clone(), TimeZone::fixed), context)?;
    match abbreviation.filter(|_| zone.is_none()) {
        Some(word) => is_abbreviated_as(&context.zone, reading, word).then_some(reading),
        None => Some(reading),
    }
}

fn is_abbreviated_as(zone: &TimeZone, reading: ParsedTime, word: &str) -> bool {
    let (ParsedTime::At(time)
    | ParsedTime::Ordered(_, time)
    | ParsedTime::Yearless(time)
    | ParsedTime::Either { day_first: time, .. }) = reading;
    Timestamp::from_microsecond(time.as_micros())
        .is_ok_and(|time| zone.to_offset_info(time).abbreviation().eq_ignore_ascii_case(word))
}

/// Whether this is an offset, or an abbreviation with one meaning.
pub(crate) fn is_zone(word: &str) -> bool {
    ZONES.iter().any(|(name, _)| name.eq_ignore_ascii_case(word)) || parse_offset(word).is_some()
}

/// Reads `+02:00`, `-0600`, `+9` and `gmt+08:00`.
pub(crate) fn parse_offset(word: &str) -> Option<Offset> {
    let word = word.strip_prefix("gmt").or(word.strip_prefix("utc")).unwrap_or(word);
    let digits = word.strip_prefix(['+', '-', '−'])?;
    let (hours, minutes) = match digits.split_once(':') {
        Some(parts) => parts,
        None if digits.len() == 4 => digits.split_at_checked(2)?,
        None => (digits, "0"),
    };
    let (hours, minutes) = (hours.parse::<u8>().ok()?, minutes.parse::<u8>().ok()?);
    let seconds = i32::from(hours) * 3600 + i32::from(minutes) * 60;
    let seconds = if word.starts_with('+') { seconds } else { -seconds };
    Offset::from_seconds(seconds).ok().filter(|_| hours < 24 && minutes < 60)
}

fn time_of_day(digits: &str, half_day: Option<i8>) -> Option<civil::Time> {
    let (whole, fraction) = digits.split_once(['.', ',']).unwrap_or((digits, ""));
    let parts: Option<Vec<i8>> = whole.split(':').map(|part| part.parse().ok()).collect();
    let (hour, minute, second) = match *parts?.as_slice() {
        // With a fraction, it is a spreadsheet's `mm:ss.0`.
        [hour, minute] if fraction.is_empty() => (hour, minute, 0),
        [hour, minute, second] => (hour, minute, if second == 60 { 59 } else { second }),
        _ => return None,
    };
    let hour = half_day.filter(|_| hour <= 12).map_or(hour, |start| hour % 12 + start);
    civil::Time::new(hour, minute, second, i32::try_from(millionths(fraction)? * 1000).ok()?).ok()
}

fn date(
    text: &str,
    late_year: &str,
    time: civil::Time,
    zone: &TimeZone,
    context: &TimeContext,
) -> Option<ParsedTime> {
    let digits = text.split(|c: char| !c.is_ascii_digit()).chain([late_year]);
    let numbers: Vec<&str> = digits.filter(|number| !number.is_empty()).collect();
    let mut month = None;
    for word in text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()) {
        let starts = |starts: &[&str]| starts.iter().any(|start| word.starts_with(start));
        match (1..).zip(MONTHS).find(|(_, names)| starts(names)) {
            Some((number, _)) => month = Some(number),
            None if starts(&WEEKDAYS) || FILLERS.contains(&word) => {}
            None => return None,
        }
    }
    let on = |year: i16, month: i8, day: &str| {
        instant(Date::new(year, month, day.parse().ok()?).ok()?.to_datetime(time), zone)
    };
    let yearless = |month: i8, day: &str| {
        let latest = context.latest()?;
        let year = zone.to_datetime(Timestamp::from_microsecond(latest.as_micros()).ok()?).year();
        let mut times = (0..=8).filter_map(|back| on(year - back, month, day));
        times.find(|time| *time <= latest).map(ParsedTime::Yearless)
    };
    // Only Snort and Suricata put a hyphen between such a date and its time.
    let is_snort = text.ends_with('-') && text.contains('/') && !text.contains(' ');
    match (month, numbers.as_slice()) {
        (Some(month), [day]) => yearless(month, day),
        (None, [month, day]) if is_snort => yearless(month.parse().ok()?, day),
        // Snort 3 writes the year first, Snort 2 last. No year of Snort 3 can be a month.
        (None, [first, second, third]) if is_snort && first.len() < 4 => {
            let is_year_first = third.len() == 2 && first.parse::<u8>().ok()? > 12;
            let (year, month, day) =
                if is_year_first { (first, second, third) } else { (third, first, second) };
            on(full_year(year)?, month.parse().ok()?, day).map(ParsedTime::At)
        }
        (Some(month), [year, day]) if year.len() == 4 => {
            on(full_year(year)?, month, day).map(ParsedTime::At)
        }
        (Some(month), [day, year]) => on(full_year(year)?, month, day).map(ParsedTime::At),
        (None, [year, month, day]) if year.len() == 4 => {
            on(full_year(year)?, month.parse().ok()?, day).map(ParsedTime::At)
        }
        // 25-03-04 may as well start with its year.
        (None, [first, second, year]) if year.len() == 4 || !text.contains('-') => {
            let year = full_year(year)?;
            let day_first = on(year, second.parse().ok()?, first);
            match (day_first, on(year, first.parse().ok()?, second)) {
                // Nobody writes the month first with dots.
                (Some(time), other) if other == Some(time) || text.matches('.').count() > 1 => {
                    Some(ParsedTime::At(time))
                }
                (Some(day_first), Some(month_first)) => {
                    Some(ParsedTime::Either { day_first, month_first })
                }
                (Some(time), None) => Some(ParsedTime::Ordered(DateOrder::DayFirst, time)),
                (None, time) => Some(ParsedTime::Ordered(DateOrder::MonthFirst, time?)),
            }
        }
        _ => None,
    }
}

fn full_year(digits: &str) -> Option<i16> {
    match (digits.len(), digits.parse().ok()?) {
        (4, year) => Some(year),
        (2, year @ ..69) => Some(2000 + year),
        (2, year) => Some(1900 + year),
        _ => None,
    }
}
