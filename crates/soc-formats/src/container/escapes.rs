//! Backslashes and quotes in the values of a log's lines.
//!
//! Many senders leave the backslash of a path or an account single, so `\n` is not always a line break.

/// Parts of the keys whose values are names, which have no line breaks.
const NAME_KEYS: [&str; 9] =
    ["user", "usr", "account", "host", "path", "file", "fname", "proc", "dom"];

/// Where `wanted` stands without a backslash before it.
pub(super) fn unescaped(text: &str, wanted: u8) -> impl Iterator<Item = usize> {
    let mut escaped = false;
    text.bytes().enumerate().filter_map(move |(at, byte)| {
        let found = byte == wanted && !escaped;
        escaped = byte == b'\\' && !escaped;
        found.then_some(at)
    })
}

/// The text between quotes that enclose all of it, unlike those of `"a.exe" -f "b"`.
pub(super) fn between_quotes(text: &str) -> Option<&str> {
    let inner = text.strip_prefix('"')?.strip_suffix('"')?;
    unescaped(inner, b'"').next().is_none().then_some(inner)
}

/// Takes the backslash from before each of `escaped`, and decodes the line breaks that `is_break`
/// accepts by their place.
pub(super) fn unescape_with(
    text: &str,
    escaped: &[char],
    is_break: impl Fn(usize) -> bool,
) -> String {
    let (mut plain, mut chars) =
        (String::with_capacity(text.len()), text.char_indices().peekable());
    while let Some((at, c)) = chars.next() {
        let meant = match (c, chars.peek()) {
            ('\\', Some((_, next))) if escaped.contains(next) => Some(*next),
            ('\\', Some((_, 'n'))) if is_break(at) => Some('\n'),
            ('\\', Some((_, 'r'))) if is_break(at) => Some('\r'),
            _ => None,
        };
        plain.push(meant.inspect(|_| _ = chars.next()).unwrap_or(c));
    }
    plain
}

/// The value of `key` as its sender meant it. `escaped` is what its format escapes, besides `\`.
pub(super) fn unescape(key: &str, text: &str, escaped: &[char]) -> String {
    if !text.contains('\\') {
        return text.into();
    }
    let after_start = |(at, _): (usize, &str)| text.get(..at)?.chars().next_back();
    let doubles = text.match_indices("\\\\").filter_map(after_start).any(|c| !" \"".contains(c));
    if doubles || text.contains("\\\\\\\\") {
        return unescape_with(text, &[escaped, &['\\']].concat(), |_| true);
    }
    let key = key.to_lowercase();
    let is_name = NAME_KEYS.iter().any(|part| key.contains(part));
    let path_start = path_start(text, escaped);
    unescape_with(text, escaped, |at| {
        let (before, escape) = text.split_at(at);
        let is_pair = escape.starts_with("\\r\\n") || before.ends_with("\\r");
        is_pair
            || !(is_name
                || path_start.is_some_and(|start| start <= at)
                || is_account(before, escape))
    })
}

/// Where the first word starts that has a drive, a server or a backslash that escapes nothing.
fn path_start(text: &str, escaped: &[char]) -> Option<usize> {
    text.match_indices('\\').find_map(|(at, _)| {
        let (before, after) = (text.get(..at)?, text.get(at + 1..)?);
        let drive = before.strip_suffix(':').and_then(|it| it.strip_suffix(char::is_alphabetic));
        if drive.is_some_and(|it| !it.ends_with(char::is_alphanumeric) || it.ends_with("\\n")) {
            return Some(at);
        }
        let is_escape = after.starts_with(['n', 'r']) || after.starts_with(escaped);
        (!is_escape).then(|| before.rfind(' ').unwrap_or(0))
    })
}

/// Whether the backslash between these is that of `CORP\nancy`.
fn is_account(before: &str, escape: &str) -> bool {
    let mut words = before.rsplit(|c: char| !c.is_alphanumeric() && c != '-');
    let domain = words.next().unwrap_or_default();
    let is_domain = domain.starts_with(char::is_uppercase) && !domain.contains(char::is_lowercase);
    is_domain && escape.chars().nth(2).is_some_and(|c| c.is_lowercase() || "._".contains(c))
}

/// Undoes `\xNN`, and takes the backslash from before each of `escaped`.
pub(super) fn unescape_bytes(text: &str, escaped: &[u8]) -> Vec<u8> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let (mut bytes, mut rest) = (Vec::new(), text.as_bytes());
    loop {
        let (byte, after) = match rest {
            [b'\\', b'x', high, low, after @ ..]
                if let Some((high, low)) = digit(high).zip(digit(low)) =>
            {
                ((high * 16 + low) as u8, after)
            }
            [b'\\', byte, after @ ..] if escaped.contains(byte) => (*byte, after),
            [byte, after @ ..] => (*byte, after),
            [] => return bytes,
        };
        bytes.push(byte);
        rest = after;
    }
}
