//! The access logs of Apache and nginx: common, combined, and either behind a virtual host.

use std::borrow::Cow;
use std::net::IpAddr;

use super::columns::Columns;
use super::escapes::{unescape_bytes, unescaped};
use super::event_log::stray_line;
use super::{Entry, Recogniser};
use crate::document::Document;
use crate::encoding::decode;

pub(super) const ACCESS_LOG: &str = "access-log";

pub(super) fn entry(
    line: &str,
    document: &mut Document,
    _: &mut Columns,
    _: &dyn Recogniser,
) -> Entry {
    match read(line, document) {
        Some(()) => Entry::Document,
        None => stray_line(line, "the line is not in the common or combined log format; remove it"),
    }
}

/// Adds nothing to the document unless the line is a request's.
pub(super) fn read(line: &str, document: &mut Document) -> Option<()> {
    // A client's own quotes are escaped, so its user name cannot end the time early.
    // guard: access_log_forged_time
    let (start, rest) = line.split_once("] \"")?;
    let (start, time) = start.rsplit_once(" [")?;
    let Caller { vhost, client, ident, user } = Caller::parse(start)?;
    let (request, rest) = split_request(rest)?;
    let (status, rest) = split_word(rest);
    let (bytes, mut rest) = split_word(rest);

    document.format = Some(ACCESS_LOG);
    let (vhost, port) = vhost.rsplit_once(':').unwrap_or((vhost, ""));
    for (name, value) in [("vhost", vhost), ("port", port), ("client", client), ("ident", ident)] {
        document.push(name, value);
    }
    document.push("user", &unescape(if user == "\"\"" { "" } else { user }));
    document.push("time", time);
    push_request(&unescape(request), document);
    document.push("status", status);
    document.push("bytes", bytes);
    for name in ["referer", "user_agent"] {
        let Some((value, after)) = split_quoted(rest) else { break };
        document.push(name, &unescape(value));
        rest = after;
    }
    document.push("rest", rest.trim_end());
    Some(())
}

/// What stands before the time.
struct Caller<'l> {
    vhost: &'l str,
    /// Behind proxies, several addresses.
    client: &'l str,
    ident: &'l str,
    user: &'l str,
}

impl<'l> Caller<'l> {
    fn parse(text: &'l str) -> Option<Self> {
        let bare = |word: &'l str| word.trim_matches([',', '"']);
        let is_address = |word: &'l str| bare(word).parse::<IpAddr>().is_ok();
        let (first, after) = split_word(text);
        let second = split_word(after).0;
        let is_name = |c: char| c.is_alphanumeric() || ".-_:%".contains(c);
        if !bare(first).chars().all(is_name) {
            return None;
        }
        let has_port = first.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        let has_vhost = !is_address(first) && (is_address(second) || has_port && second != "-");
        let (vhost, text) = if has_vhost { (first, after) } else { ("", text) };
        let mut rest = split_word(text).1;
        while is_address(split_word(rest).0) {
            rest = split_word(rest).1;
        }
        let (ident, user) = split_word(rest);
        // A syslog header has a clock here.
        let is_ident = ident == "-" || ident.starts_with(char::is_alphabetic);
        let client = text.strip_suffix(rest)?.trim_end();
        (is_ident && !user.is_empty()).then_some(Self { vhost, client, ident, user })
    }
}

/// Old servers did not escape quotes, so the request ends at the one before the status.
fn split_request(text: &str) -> Option<(&str, &str)> {
    unescaped(text, b'"').find_map(|end| {
        let rest = text.get(end..)?.strip_prefix("\" ")?;
        let is_status = |word: &[u8]| word.iter().all(u8::is_ascii_digit);
        let has_status = rest.starts_with("- ") || rest.as_bytes().get(..3).is_some_and(is_status);
        Some((text.get(..end)?, rest)).filter(|_| has_status)
    })
}

fn push_request(request: &str, document: &mut Document) {
    let (method, target) = split_word(request);
    let is_letter = |byte: u8| byte.is_ascii_alphabetic() || b"-_".contains(&byte);
    if target.is_empty() || !method.bytes().all(is_letter) {
        return document.push("request", request);
    }
    let versioned = target.rsplit_once(' ').filter(|(_, version)| version.starts_with("HTTP/"));
    let (url, version) = versioned.unwrap_or((target, ""));
    document.push("method", method);
    document.push("url", url);
    document.push("http_version", version);
}

fn split_word(text: &str) -> (&str, &str) {
    text.split_once(' ').unwrap_or((text, ""))
}

fn split_quoted(text: &str) -> Option<(&str, &str)> {
    let inner = text.strip_prefix('"')?;
    let end = unescaped(inner, b'"').next()?;
    Some((inner.get(..end)?, inner.get(end + 1..)?.trim_start()))
}

/// Undoes `\"`, `\\` and `\xNN`. Bytes that are no text stay as they were logged.
fn unescape(text: &str) -> Cow<'_, str> {
    if !text.contains('\\') {
        return text.into();
    }
    let bytes = unescape_bytes(text, b"\\\"");
    match bytes.iter().any(|byte| byte.is_ascii_control() && *byte != b'\t') {
        true => text.into(),
        false => decode(&bytes).into_owned().into(),
    }
}
