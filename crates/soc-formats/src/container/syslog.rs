//! The header that syslog puts before a message: RFC 3164, RFC 5424 and what senders make of them.

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
/// The sender's header, and one for each relay.
const MAX_HEADERS: usize = 4;

/// A line, taken apart from its start, so that nothing inside its message can pass for a header.
#[derive(Default)]
pub(super) struct Syslog<'l> {
    /// The sender's time and host, rather than a relay's.
    pub(super) time: &'l str,
    pub(super) host: &'l str,
    /// What follows the header. It is the whole line if that has none.
    pub(super) message: &'l str,
    /// Whether the header ends in a mark after which only the message can come.
    pub(super) is_closed: bool,
    pub(super) priority: Option<u16>,
    /// What follows the host: the program's name, or else the message.
    pub(super) tagged: &'l str,
    pub(super) is_rfc_5424: bool,
    /// Host and tag are optional, so the message may as well start earlier: at these.
    longer: Vec<&'l str>,
}

impl<'l> Syslog<'l> {
    pub(super) fn parse(line: &'l str) -> Self {
        Self::parse_until(line, |_| false)
    }

    /// Takes all that follows a program's name for its message, also if that starts like a header.
    pub(super) fn outermost(line: &'l str) -> Self {
        Self::parse_until(line, |syslog| syslog.is_closed)
    }

    fn parse_until(line: &'l str, is_done: fn(&Self) -> bool) -> Self {
        let mut syslog = Self { message: line.trim_start(), ..Self::default() };
        for _ in 0..MAX_HEADERS {
            if is_done(&syslog) || !syslog.header() {
                break;
            }
        }
        syslog
    }

    pub(super) fn has_header(&self) -> bool {
        !self.longer.is_empty()
    }

    /// Each text that may be the message, from the likeliest to the whole line.
    pub(super) fn messages(&self) -> impl Iterator<Item = &'l str> {
        std::iter::once(self.message).chain(self.longer.iter().rev().copied())
    }

    fn advance(&mut self, rest: &'l str) {
        self.longer.push(self.message);
        self.message = rest.trim_start_matches([' ', '\t', '\u{feff}']);
    }

    fn header(&mut self) -> bool {
        let counted = split_count(self.message.as_bytes());
        let start = counted.and_then(|(_, at)| self.message.get(at..)).unwrap_or(self.message);
        let (priority, prioritised) = split_priority(start).unzip();
        let rest = prioritised.unwrap_or(start).trim_start();
        let versioned = rest.strip_prefix("1 ");
        let timed = match versioned.and_then(|rest| rest.strip_prefix("- ")) {
            Some(rest) if prioritised.is_some() => Some(("", rest)),
            _ => split_time(versioned.unwrap_or(rest)),
        };
        if timed.is_none() && prioritised.is_none() {
            return false;
        }
        (self.is_closed, self.is_rfc_5424) = (false, false);
        self.priority = priority.or(self.priority);
        self.advance(timed.map_or(rest, |(_, rest)| rest));
        if let Some((time, _)) = timed.filter(|(time, _)| !time.is_empty()) {
            self.time = time;
        }
        if self.is_at_header() {
            return true;
        }
        let (host, rest) = split_word(self.message);
        if is_host(host) && !rest.is_empty() {
            if timed.is_some() && host != "-" {
                self.host = host;
            }
            self.advance(rest);
        }
        self.tagged = self.message;
        if let Some(rest) = versioned.and_then(|_| after_structured_data(self.message)) {
            self.advance(rest);
            (self.is_closed, self.is_rfc_5424) = (true, true);
        } else if let Some((rest, is_closed)) = after_tag(self.message)
            && !self.is_at_header()
        {
            self.advance(rest);
            self.is_closed = is_closed;
            // A relay that rewrites RFC 5424 in the older form leaves its empty fields.
            while let Some(rest) = self.message.strip_prefix("- ") {
                self.message = rest;
            }
        }
        true
    }

    fn is_at_header(&self) -> bool {
        split_time(self.message.strip_prefix("1 ").unwrap_or(self.message)).is_some()
    }
}

/// The length of a message that is framed by its octet count, if the next follows on its line.
pub(super) fn frame_length(text: &[u8]) -> Option<usize> {
    let (count, start) = split_count(text)?;
    let (frame, next) = text.split_at_checked(start + count)?;
    (split_count(next).is_some() && !frame.contains(&b'\n')).then_some(frame.len())
}

/// The count in `57 <13>`, and where the `<` stands.
fn split_count(text: &[u8]) -> Option<(usize, usize)> {
    let digits = text.iter().take(7).take_while(|byte| byte.is_ascii_digit()).count();
    let (count, [b' ', b'<', b'0'..=b'9', ..]) = text.split_at_checked(digits)? else {
        return None;
    };
    Some((str::from_utf8(count).ok()?.parse().ok()?, digits + 1))
}

fn split_priority(text: &str) -> Option<(u16, &str)> {
    let (digits, rest) = split_while(text.strip_prefix('<')?, |c| c.is_ascii_digit());
    digits.parse().ok().zip(rest.strip_prefix('>')).filter(|_| digits.len() <= 3)
}

/// `Mar  4 09:15:00`, also with a year, a fraction or a zone, or `2025-03-04T09:15:00Z`.
fn split_time(text: &str) -> Option<(&str, &str)> {
    let is_year = |word: &str| fits(word, "2099") && word.len() == 4;
    let (first, mut rest) = split_word(text);
    if fits(first, "9999-99-99T99:99:99") {
        return Some((first.trim_end_matches(':'), rest)).filter(|_| is_time(first));
    } else if MONTHS.iter().any(|month| month.eq_ignore_ascii_case(first)) {
        rest = after_word(rest, |day| matches!(day.parse(), Ok(1..=31_u8)))?;
        rest = after_word(rest, is_year).unwrap_or(rest);
    } else if !(fits(first, "9999-99-99") && first.len() == 10) {
        return None;
    }
    rest = after_word(rest, |clock| fits(clock, "99:99:99") && is_time(clock))?;
    rest = after_word(rest, |word| is_year(word.trim_end_matches(':'))).unwrap_or(rest);
    rest =
        after_word(rest, |word| crate::time::is_zone(word.trim_end_matches(':'))).unwrap_or(rest);
    Some((text.strip_suffix(rest)?.trim_end_matches(':'), rest))
}

/// Whether `word` starts like `shape`, in which 9 stands for any digit.
fn fits(word: &str, shape: &str) -> bool {
    let same = |(own, wanted): (u8, u8)| own == wanted || wanted == b'9' && own.is_ascii_digit();
    word.len() >= shape.len() && word.bytes().zip(shape.bytes()).all(same)
}

/// A table's row may start with a time too, but goes on after a separator.
fn is_time(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit() || b"TZ:.,+-".contains(&byte))
        && !word.ends_with(',')
}

fn is_host(word: &str) -> bool {
    !word.is_empty()
        && !word.ends_with(':')
        && word.chars().all(|c| c.is_alphanumeric() || "._-:/%".contains(c))
}

/// What follows `sshd[12]:`, `sshd:` or `sshd`, and whether that was more than a bare word.
fn after_tag(text: &str) -> Option<(&str, bool)> {
    let (name, rest) = split_while(text, |c| c.is_ascii_alphanumeric() || "._-/()%".contains(c));
    let after_process = rest.strip_prefix('[').and_then(|rest| {
        split_while(rest, |c| c.is_ascii_alphanumeric() || c == '-').1.strip_prefix(']')
    });
    let rest = after_process.unwrap_or(rest);
    match rest.strip_prefix(':') {
        Some(rest) => Some((rest, true)),
        None => {
            (!name.is_empty() && rest.starts_with(' ')).then_some((rest, after_process.is_some()))
        }
    }
}

/// What follows RFC 5424's application, process, message id and structured data.
fn after_structured_data(text: &str) -> Option<&str> {
    let is_field = |word: &str| !word.is_empty() && !word.contains(['"', '=', '|', '{', ',']);
    let mut rest = (0..3).try_fold(text, |rest, _| after_word(rest, is_field))?.trim_start();
    if let Some(rest) = after_word(rest, |word| word == "-") {
        return Some(rest);
    }
    let is_omitted = text.strip_suffix(rest)?.ends_with(" - ");
    let length = rest.len();
    while let Some(after) = after_element(rest) {
        rest = after;
    }
    (rest.len() < length || is_omitted).then_some(rest)
}

/// What follows `[id name="value"]`. Snort's `[1:2:3]` is part of the message.
pub(super) fn after_element(text: &str) -> Option<&str> {
    let inner = text.strip_prefix('[').filter(|inner| inner.starts_with(char::is_alphabetic))?;
    let (mut is_quoted, mut is_escaped) = (false, false);
    let end = inner.bytes().position(|byte| {
        is_quoted ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        byte == b']' && !is_quoted
    })?;
    inner.get(end + 1..)
}

fn split_while(text: &str, accepts: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !accepts(c)).unwrap_or(text.len()))
}

fn split_word(text: &str) -> (&str, &str) {
    split_while(text, |c| c != ' ' && c != '\t')
}

fn after_word(text: &str, accepts: impl Fn(&str) -> bool) -> Option<&str> {
    let (word, rest) = split_word(text.trim_start());
    accepts(word).then_some(rest)
}
