//! One line of an audit log.

use std::borrow::Cow;

use crate::container::syslog::Syslog;

/// Before the names that an enriched log adds.
const ENRICHED: char = '\x1d';
/// The fields that are written in hex if they hold a space, a quote or anything odd.
const ENCODED: [&str; 15] = [
    "acct",
    "cmd",
    "comm",
    "cwd",
    "data",
    "dir",
    "exe",
    "file",
    "grp",
    "key",
    "name",
    "ocomm",
    "path",
    "proctitle",
    "watch",
];

pub(super) struct Record<'l> {
    pub(super) node: &'l str,
    pub(super) kind: &'l str,
    /// `time:serial`
    pub(super) stamp: &'l str,
    body: &'l str,
}

impl<'l> Record<'l> {
    pub(super) fn parse(line: &'l str) -> Option<Self> {
        Self::bare(line, "").or_else(|| {
            let syslog = Syslog::outermost(line);
            Self::bare(syslog.message, syslog.host)
        })
    }

    fn bare(line: &'l str, host: &'l str) -> Option<Self> {
        let named = line.strip_prefix("node=").and_then(|rest| rest.split_once(' '));
        let (node, rest) = named.unwrap_or((host, line));
        let (kind, rest) = rest.strip_prefix("type=")?.split_once(' ')?;
        // An auditd that is older than its kernel has no name for it.
        let kind = if kind == "UNKNOWN[1327]" { "PROCTITLE" } else { kind };
        let (stamp, body) = rest.strip_prefix("msg=audit(")?.split_once(')')?;
        Some(Self { node, kind, stamp, body: body.trim_start_matches([' ', ':']) })
    }

    /// Whether it comes from a program, rather than from the kernel.
    pub(super) fn stands_alone(&self) -> bool {
        self.body.contains("msg='") || self.kind.starts_with("DAEMON_")
    }

    /// `ausearch -i` writes a date, and values without quotes or hex.
    fn is_interpreted(&self) -> bool {
        self.stamp.contains(' ')
    }

    /// Each key and its decoded value. Words outside pairs come under an empty key.
    pub(super) fn pairs(&self) -> impl Iterator<Item = (&'l str, Cow<'l, [u8]>)> {
        let (mut rest, in_message) = (self.body, self.stands_alone());
        let (is_interpreted, mut has_braces) = (self.is_interpreted(), true);
        std::iter::from_fn(move || {
            rest = rest.trim_start_matches([' ', ENRICHED, '\'', '(', ')', ',']);
            if let Some(message) = rest.strip_prefix("msg='") {
                rest = message.trim_start();
            }
            let Some((key, after)) = split_key(rest) else {
                let word;
                (word, rest) = rest.split_at(rest.find([' ', ENRICHED]).unwrap_or(rest.len()));
                return (word.len() + rest.len() > 0).then(|| ("", word.as_bytes().into()));
            };
            let enclosed = match after.split_at_checked(1) {
                Some(("\"", inner)) if !is_interpreted || in_message => inner.split_once('"'),
                Some(("{", inner)) if has_braces && key.eq_ignore_ascii_case("saddr") => {
                    // Or each brace that is never closed would search all the rest.
                    let closed = inner.split_once('}');
                    has_braces = closed.is_some();
                    closed
                }
                _ => None,
            };
            if let Some((value, after)) = enclosed {
                rest = after;
                return Some((key, value.as_bytes().into()));
            }
            let mut value;
            (value, rest) = after.split_at(self.bare_length(after, is_interpreted, in_message));
            if in_message {
                value = value.trim_end_matches([',', '\'']);
                value = value.strip_suffix(')').filter(|it| !it.contains('(')).unwrap_or(value);
            }
            let is_encoded =
                self.kind == "EXECVE" && argument(key).is_some() || ENCODED.contains(&key);
            let decoded = (is_encoded && !is_interpreted).then(|| from_hex(value)).flatten();
            Some((key, decoded.map_or(value.as_bytes().into(), Cow::Owned)))
        })
    }

    fn bare_length(&self, text: &str, is_interpreted: bool, in_message: bool) -> usize {
        let is_key = |key: &str| match self.kind {
            "EXECVE" => argument(key).is_some(),
            kind => kind != "PROCTITLE",
        };
        let is_before_key =
            |at: &usize| text.get(at + 1..).and_then(split_key).is_some_and(|(key, _)| is_key(key));
        let end = match is_interpreted {
            true => text.match_indices(' ').map(|(at, _)| at).find(is_before_key),
            // Copying a log often loses the separator before the enriched names.
            false if text.starts_with("(null)") => Some("(null)".len()),
            false => text.find(|c| c == ' ' || c == ENRICHED || c == '\'' && in_message),
        };
        end.unwrap_or(text.len())
    }
}

fn split_key(text: &str) -> Option<(&str, &str)> {
    let is_key = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-[]".contains(byte);
    let (key, rest) = text.split_at_checked(text.bytes().take_while(is_key).count())?;
    Some((key, rest.strip_prefix('=').filter(|_| !key.is_empty())?))
}

/// The number of the argument `a2`, or of its piece `a2[0]`.
pub(super) fn argument(key: &str) -> Option<usize> {
    key.strip_prefix('a')?.split('[').next()?.parse().ok()
}

pub(super) fn from_hex(text: &str) -> Option<Vec<u8>> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let byte = |pair: &[u8]| match pair {
        [high, low] => u8::try_from(digit(high)? * 16 + digit(low)?).ok(),
        _ => None,
    };
    text.as_bytes().chunks(2).map(byte).collect()
}
