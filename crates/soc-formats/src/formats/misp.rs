//! MISP. An event is a wrapper, and each of its attributes an entry.

use std::sync::LazyLock;

use soc_core::record::{Indicator, IndicatorKind};

use crate::document::{Document, Name};
use crate::mapping::Field::Value;
use crate::mapping::View;

/// Unrelated files share an `imphash`, and `target-email` or `link` is no threat.
const INDICATOR_TYPES: [&str; 29] = [
    "ip",
    "ip-src",
    "ip-dst",
    "domain",
    "hostname",
    "onion-address",
    "url",
    "uri",
    "email",
    "email-src",
    "email-dst",
    "email-reply-to",
    "dns-soa-email",
    "whois-registrant-email",
    "md5",
    "sha1",
    "sha256",
    "sha512",
    "sha512/256",
    "sha3-256",
    "sha3-512",
    "authentihash",
    "cdhash",
    "x509-fingerprint-md5",
    "x509-fingerprint-sha1",
    "x509-fingerprint-sha256",
    "ja3-fingerprint-md5",
    "hassh-md5",
    "hasshserver-md5",
];
const FAMILY_GALAXIES: [&str; 7] = [
    "malpedia",
    "mitre-malware",
    "ransomware",
    "rat",
    "tool",
    "threat-actor",
    "mitre-intrusion-set",
];

static TYPE: LazyLock<Name> = LazyLock::new(|| Name::new("type"));

/// A type such as `filename|sha256` names each part of its value.
pub(crate) fn indicators(view: &View<'_>) -> Result<Vec<String>, String> {
    let kind = view.document.first(&TYPE).unwrap_or_default().to_ascii_lowercase();
    let kind = if kind == "malware-sample" { "filename|md5" } else { &kind };
    let value = view.values(Value).next().unwrap_or_default();
    let parts = match (kind.split_once('|'), value.rsplit_once('|')) {
        (Some(kinds), Some(values)) => vec![(kinds.0, values.0), (kinds.1, values.1)],
        (Some((first, _)), None) => vec![(first, value)],
        (None, _) => vec![(kind, value)],
    };
    let listed = parts
        .into_iter()
        .filter(|(kind, value)| INDICATOR_TYPES.contains(kind) && !is_only_path(kind, value));
    Ok(listed.map(|(_, value)| value.to_owned()).collect())
}

/// A `uri` need not name a host, and `gate.php` would pass for a domain.
fn is_only_path(kind: &str, value: &str) -> bool {
    let is_url = |word| Indicator::parse(word).kind() == IndicatorKind::Url;
    match kind {
        "uri" => !value.split_whitespace().any(is_url) && !is_host(value),
        "url" => value.starts_with(['/', '?']) && !is_url(value),
        _ => false,
    }
}

fn is_host(value: &str) -> bool {
    let pages = [".php", ".asp", ".aspx", ".jsp", ".cgi", ".htm", ".html", ".js", ".exe"];
    Indicator::parse(value).kind() != IndicatorKind::Other
        && !pages.iter().any(|ending| value.to_ascii_lowercase().ends_with(ending))
}

/// If the wrapper is an event, what its attributes inherit.
pub(crate) fn event_context(wrapper: &Document) -> Option<Vec<(String, String)>> {
    let root = ["", "Event."].into_iter().find(|root| {
        let has = |name| wrapper.has(&Name::new(&format!("{root}{name}")));
        has("info") && (has("Attribute") || has("Object"))
    })?;
    let name = |path| Name::new(&format!("{root}{path}"));
    let tags = name("Tag.name");
    let galaxy = FAMILY_GALAXIES.iter().find_map(|galaxy| {
        let start = format!("misp-galaxy:{galaxy}=");
        wrapper.named(&tags).find_map(|tag| Some(tag.value.strip_prefix(&start)?.trim_matches('"')))
    });
    let context = [
        ("Event.info", wrapper.first(&name("info"))),
        ("Event.date", wrapper.first(&name("date"))),
        ("Event.galaxy", galaxy),
    ];
    let known = context.into_iter().filter_map(|(name, value)| Some((name, value?)));
    Some(known.map(|(name, value)| (name.into(), value.chars().take(300).collect())).collect())
}
