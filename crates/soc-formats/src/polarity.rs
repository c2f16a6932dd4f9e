//! Whether a list without verdicts may be taken for a list of threats.

use std::net::IpAddr;

use soc_core::record::{Indicator, IndicatorKind};

/// How much of a file's start is looked at.
pub(crate) const HEAD: usize = 16 << 10;
const HEADING_LINES: usize = 5;

/// These are compared with whole words, and with two words run together.
const GOOD: &[&str] = &[
    "alexa",
    "allow",
    "allowed",
    "allowlist",
    "allowlisted",
    "assets",
    "benign",
    "exceptions",
    "exclusions",
    "falsepositives",
    "ignorelist",
    "internalhosts",
    "inventory",
    "knowngood",
    "legit",
    "legitimate",
    "majestic",
    "ouraddresses",
    "ourdomains",
    "ourhosts",
    "ourips",
    "ournetworks",
    "ourown",
    "ourservers",
    "owndomains",
    "ownhosts",
    "passlist",
    "safelist",
    "top1m",
    "topdomains",
    "topsites",
    "tranco",
    "trusted",
    "warninglist",
    "whitelist",
    "whitelisted",
];
/// A feed's banner may well mention its own allow list.
const BAD: &[&str] = &[
    "attackers",
    "blacklist",
    "blocklist",
    "botnet",
    "c2",
    "denylist",
    "ioc",
    "iocs",
    "malicious",
    "malware",
    "phishing",
];
const PRIVATE_SUFFIXES: &[&str] =
    &[".corp", ".home", ".home.arpa", ".internal", ".intranet", ".lan", ".local", ".localdomain"];

/// Why the file does not look like a list of threats, if it does not.
pub(crate) fn objection(file_name: &str, head: &str, is_plain_list: bool) -> Option<&'static str> {
    let lines = || head.lines().map(|line| line.trim_start_matches('\u{feff}').trim());
    let is_remark = |line: &&str| line.starts_with(['#', ';', '!']) || line.starts_with("//");
    let is_entry = |line: &&str| !is_remark(line) && first_indicator(line).is_some();
    let above = lines().take_while(|line| !is_entry(line));
    let is_prose =
        |line: &&str| (is_plain_list || is_remark(line)) && line.contains(char::is_alphabetic);
    // Zeek's header names a column `meta.whitelist`.
    let above = above.filter(|line| !line.starts_with("#fields"));
    let heading = above.filter(is_prose).take(HEADING_LINES).collect::<Vec<_>>().join("\n");
    if says(file_name, GOOD) {
        return Some("its name says that it lists what is good or your own");
    } else if says(file_name, BAD) || says(&heading, BAD) && !opens_with_good(&heading) {
        return None;
    } else if says(&heading, GOOD) {
        return Some("its heading says that it lists what is good or your own");
    }
    let entries = lines().filter(|line| !is_remark(line)).filter_map(first_indicator);
    let (all, private) = entries
        .fold((0, 0), |(all, private), entry| (all + 1, private + usize::from(is_private(&entry))));
    (is_plain_list && private > 0 && private * 5 >= all * 4)
        .then_some("its entries are private addresses or names")
}

/// `Allow list: never report these as malicious`.
fn opens_with_good(heading: &str) -> bool {
    says(&words(heading).take(2).collect::<Vec<_>>().join(" "), GOOD)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty())
}

fn says(text: &str, wanted: &[&str]) -> bool {
    let text = text.to_ascii_lowercase();
    let words: Vec<&str> = words(&text).collect();
    let is_wanted = |word: &str| {
        let bare = word.trim_end_matches(|c: char| c.is_ascii_digit());
        [word, bare, bare.trim_end_matches('s')].iter().any(|form| wanted.contains(form))
    };
    words.iter().any(|word| is_wanted(word)) || words.windows(2).any(|two| is_wanted(&two.concat()))
}

/// In a hosts file, the name rather than the address that it is sent to.
fn first_indicator(line: &str) -> Option<Indicator> {
    let words = line.split([' ', '\t', ',', ';', '"', '[', ']']).take(8);
    let words = words.filter(|word| !["", "0.0.0.0", "127.0.0.1", "::", "::1"].contains(word));
    words.map(Indicator::parse).find(|it| it.kind() != IndicatorKind::Other)
}

fn is_private(entry: &Indicator) -> bool {
    match entry.address() {
        Some(IpAddr::V4(address)) => address.is_private() || address.is_link_local(),
        Some(IpAddr::V6(address)) => address.is_unique_local() || address.is_unicast_link_local(),
        None => PRIVATE_SUFFIXES.iter().any(|suffix| entry.key().ends_with(suffix)),
    }
}
