//! Plain lists of indicators: one a line, Tor's exit list, DROP and hosts files.

use soc_core::record::{Indicator, IndicatorKind};
use soc_core::text::refang;

use super::{Entry, lines};
use crate::document::Document;

const SINKHOLES: [&str; 4] = ["0.0.0.0", "127.0.0.1", "::", "::1"];
const HEADINGS: [&str; 16] = [
    "address",
    "cidr",
    "domain",
    "domains",
    "dstip",
    "hash",
    "hashes",
    "indicator",
    "ioc",
    "ip",
    "ips",
    "md5",
    "sha256",
    "url",
    "urls",
    "value",
];

pub(super) fn is_comment(line: &str) -> bool {
    lines::is_comment(line) || line.starts_with([';', '!'])
}

pub(super) fn entry(line: &str, document: &mut Document) -> Entry {
    let line = refang(line.trim());
    let (words, remark) = split_remark(&line);
    document.format = Some("list");
    match words.as_slice() {
        [] | ["ExitNode" | "Published" | "LastStatus" | "Downloaded" | "@type", ..] => {
            return Entry::Nothing;
        }
        [heading] if HEADINGS.contains(&&*heading.to_lowercase()) => return Entry::Nothing,
        ["ExitAddress", address, seen @ ..] if is_indicator(address) => {
            document.push("value", address);
            document.push("category", "tor_exit");
            document.push("last_seen", &seen.join(" "));
        }
        [_, names @ ..] if !names.is_empty() && names.iter().all(|name| is_local_name(name)) => {
            return Entry::Ignored;
        }
        [address, names @ ..] if SINKHOLES.contains(address) && !names.is_empty() => {
            for name in names.iter().filter(|name| !is_local_name(name)) {
                document.push("value", name);
            }
        }
        // Some lists give a count or score. Other text after an address makes it a log's line.
        [word] | [word, _] if words.iter().skip(1).all(|score| score.parse::<u32>().is_ok()) => {
            let (value, attached) = word.split_once(['#', ';']).unwrap_or((word, remark));
            let value = bare(if is_url(word) { word } else { value });
            if !is_indicator(value) {
                return not_listed();
            }
            document.push("value", value);
            document.push("references", if attached.starts_with("SBL") { attached } else { "" });
        }
        _ => return not_listed(),
    }
    Entry::Document
}

/// An element of a JSON array of strings.
pub(super) fn element(text: &str, document: &mut Document) -> Entry {
    document.clear();
    document.format = Some("list");
    document.push("value", text);
    if is_indicator(text) { Entry::Document } else { not_listed() }
}

fn not_listed() -> Entry {
    let message = "the entry is not one address, network, domain, URL, mail address or hash; \
                   put each on a line of its own, and # before any remark";
    Entry::Broken(message.into())
}

/// The words before a comment, and the comment's first word.
fn split_remark(line: &str) -> (Vec<&str>, &str) {
    let mut all = line.split_whitespace();
    let words = all.by_ref().take_while(|word| !is_comment(word)).collect();
    (words, all.next().unwrap_or_default())
}

/// Without the quotes of a spreadsheet and the wildcards of a blocker.
fn bare(word: &str) -> &str {
    let word = word.trim_end_matches(',').trim_matches(['"', '\'']);
    let blocked = word.strip_prefix("||").and_then(|rule| rule.strip_suffix('^'));
    blocked.or(word.strip_prefix("*.")).unwrap_or(word)
}

fn is_indicator(word: &str) -> bool {
    Indicator::parse(word).kind() != IndicatorKind::Other
}

fn is_url(word: &str) -> bool {
    let is_network = |value| Indicator::parse(value).kind() == IndicatorKind::Cidr;
    word.contains('/') && !word.split(['#', ';']).next().is_some_and(is_network)
}

/// The names that every hosts file has for the machine itself.
fn is_local_name(name: &str) -> bool {
    name.starts_with("ip6-")
        || ["localhost", "localhost.localdomain", "local", "broadcasthost", "0.0.0.0"]
            .contains(&name)
}
