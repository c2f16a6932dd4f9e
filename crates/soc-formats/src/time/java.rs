//! Times that come with their own pattern, in the letters of Java's `SimpleDateFormat`.

use jiff::fmt::strtime::BrokenDownTime;

use super::parse_offset;

/// The time in ISO 8601, followed by its zone if it names one.
pub(crate) fn read_by_java_pattern(text: &str, pattern: &str) -> Option<String> {
    let format = strptime_format(pattern.get(..pattern.len().min(80))?)?;
    let (time, length) = BrokenDownTime::parse_prefix(format, text).ok()?;
    let (time, zone) = (time.to_datetime().ok()?, text.get(length..)?.trim());
    Some(match parse_offset(&zone.to_lowercase()) {
        Some(offset) => offset.to_timestamp(time).ok()?.to_string(),
        None if ["Z", "UTC", "GMT"].contains(&zone) => format!("{time}Z"),
        None => format!("{time} {zone}").trim_end().into(),
    })
}

/// The format up to the zone, which has to come last.
fn strptime_format(pattern: &str) -> Option<String> {
    let (mut format, mut is_quoted) = (String::new(), false);
    for run in pattern.as_bytes().chunk_by(|a, b| a == b) {
        let letter = *run.first()?;
        format.push_str(match (letter, run.len()) {
            (b'\'', count) => {
                is_quoted ^= count % 2 == 1;
                ""
            }
            (b'%', _) => return None,
            // `'Z'` is written as a letter, but means the zone.
            (b'Z', _) => break,
            _ if is_quoted || !letter.is_ascii_alphabetic() => str::from_utf8(run).ok()?,
            (b'y' | b'Y' | b'u', 2) => "%y",
            (b'y' | b'Y' | b'u', _) => "%Y",
            (b'M', 1 | 2) => "%m",
            (b'M', 3) => "%b",
            (b'M', _) => "%B",
            (b'd', _) => "%d",
            (b'E', ..4) => "%a",
            (b'E', _) => "%A",
            (b'H', _) => "%H",
            (b'h', _) if pattern.contains('a') => "%I",
            (b'h', _) => "%H",
            (b'm', _) => "%M",
            (b's', _) => "%S",
            (b'S', _) => "%f",
            (b'a', _) => "%p",
            (b'T', _) => "T",
            (b'z' | b'X' | b'x', _) => break,
            _ => return None,
        });
    }
    Some(format.trim_end().into())
}
