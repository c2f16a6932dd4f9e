//! The links that mail filters put in place of a URL: Proofpoint's URL Defense and Microsoft's
//! Safe Links.

use std::borrow::Cow;
use std::sync::LazyLock;

use base64::Engine;
use base64::alphabet::URL_SAFE;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use regex::Regex;
use url::form_urlencoded;

use super::{Indicator, IndicatorKind};
use crate::pattern::fixed;

const URL_DEFENSE: &str = r"urldefense\.(?:com|us|proofpoint\.com)/";
const SAFE_LINKS: &str = concat!(
    r"(?:[a-z0-9-]+\.)*safelinks\.protection\.(?:outlook\.com|office365\.us)[/?]",
    r"|statics\.teams\.cdn\.office\.net/evergreen-assets/safelinks/",
    r"|outlook\.office\.com/mail/safelink\.html",
);

/// The text with a scheme before each wrapper that was pasted without one.
pub(super) fn with_schemes(text: &str) -> Cow<'_, str> {
    static BARE: LazyLock<Regex> =
        LazyLock::new(|| fixed(&format!(r#"(?i-u)(^|[\s<(\["'])({URL_DEFENSE}|{SAFE_LINKS})"#)));
    BARE.replace_all(text, "${1}https://$2")
}

/// The URL that a wrapper leads to. `None` for any other URL, and for a wrapper too damaged to tell.
pub(super) fn target(url: &str) -> Option<String> {
    static WRAPPER: LazyLock<Regex> = LazyLock::new(|| {
        fixed(&format!("(?i-u)^https?://(?:{URL_DEFENSE}v([123])/|{SAFE_LINKS})"))
    });
    static ONE_SLASH: LazyLock<Regex> = LazyLock::new(|| fixed("^([A-Za-z]+:/)([^/])"));
    let found = WRAPPER.captures(url)?;
    let inner = match found.get(1).map(|version| version.as_str()) {
        None => percent_decoded(parameter(url, "url")?),
        Some("1") => percent_decoded(parameter(url, "u")?),
        Some("2") => percent_decoded(&parameter(url, "u")?.replace('-', "%").replace('_', "/")),
        Some(_) => from_version_3(url.get(found.get_match().end()..)?.strip_prefix("__")?),
    };
    // Some mail programs join the two slashes of a URL that stands in another's path.
    let inner = ONE_SLASH.replace(inner.trim(), "$1/$2").into_owned();
    (Indicator::parse(&inner).kind() != IndicatorKind::Other).then_some(inner)
}

fn parameter<'u>(url: &'u str, name: &str) -> Option<&'u str> {
    let (_, query) = url.split_once('?')?;
    query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
}

fn percent_decoded(text: &str) -> String {
    let pair = format!("={}", text.replace('+', "%2B"));
    form_urlencoded::parse(pair.as_bytes()).map(|(_, value)| value).collect()
}

/// `URL__;REMOVED!SIGNATURE`. In the URL, `*` stands for the next of the removed characters, which
/// are in base64, and `**` with a digit of base64 for a run of two more than its value.
fn from_version_3(wrapped: &str) -> String {
    let (url, tail) = wrapped.rsplit_once("__;").unwrap_or((wrapped.trim_end_matches("__"), ""));
    let encoded = tail.split('!').next().unwrap_or_default().trim_end_matches('=');
    let removed = URL_SAFE_NO_PAD.decode(encoded).unwrap_or_default();
    let text = String::from_utf8_lossy(&removed);
    // Runs are found counted in bytes, and in characters. Without what was removed, the host is
    // still worth a lookup.
    restored(url, removed.chunks(1))
        .or_else(|| restored(url, text.split_inclusive(|_| true).map(str::as_bytes)))
        .unwrap_or_else(|| url.to_owned())
}

/// `None` unless the marks take exactly what was removed.
fn restored<'r>(url: &str, mut removed: impl Iterator<Item = &'r [u8]>) -> Option<String> {
    let (mut whole, mut rest) = (Vec::new(), url.as_bytes());
    loop {
        let run;
        (run, rest) = match rest {
            [] => return String::from_utf8(whole).ok().filter(|_| removed.next().is_none()),
            [b'*', b'*', digit, rest @ ..] => {
                (URL_SAFE.as_str().find(char::from(*digit))? + 2, rest)
            }
            [b'*', rest @ ..] => (1, rest),
            [byte, rest @ ..] => {
                whole.push(*byte);
                (0, rest)
            }
        };
        for _ in 0..run {
            whole.extend(removed.next()?);
        }
    }
}
