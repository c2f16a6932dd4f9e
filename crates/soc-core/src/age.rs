use std::time::Duration;

/// Reads an age such as `90s`, `15m`, `24h`, `7d` or `2w`.
pub fn parse_age(text: &str) -> Option<Duration> {
    let (number, unit) = text.split_at_checked(text.len().checked_sub(1)?)?;
    let seconds = match unit {
        "s" => 1,
        "m" => 60,
        "h" | "H" => 3_600,
        "d" | "D" => 86_400,
        "w" | "W" => 604_800,
        _ => return None,
    };
    let digits = number.bytes().all(|byte| byte.is_ascii_digit());
    let number: u32 = number.parse().ok().filter(|_| digits)?;
    Some(Duration::from_secs(u64::from(number) * seconds))
}

/// An age in the largest unit up to days that it is a whole number of.
pub(crate) fn written(age: Duration) -> String {
    let mut units = [(86_400, 'd'), (3_600, 'h'), (60, 'm')].into_iter();
    let (seconds, unit) =
        units.find(|(it, _)| age.as_secs().is_multiple_of(*it)).unwrap_or((1, 's'));
    format!("{}{unit}", age.as_secs() / seconds)
}
