//! Addresses within the console.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use soc_core::response::ActionId;
use url::{Position, Url};

pub(crate) const HOME: &str = "/console";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

pub(crate) fn request(id: &str) -> String {
    format!("{HOME}/requests/{}", encoded(id))
}

/// The page of a record, by its id as answers show it.
pub(crate) fn record(id: &str) -> String {
    // A browser takes these for steps in the path, however they are encoded.
    let joint = if matches!(id, "" | "." | "..") { "?id=" } else { "/" };
    format!("{HOME}/records{joint}{}", encoded(id))
}

pub(crate) fn verdict(id: &ActionId) -> String {
    format!("{HOME}/verdicts/{id}")
}

/// The list of the alerts that a verdict covers, or would.
pub(crate) fn covered_alerts(id: &ActionId) -> String {
    format!("{}/alerts", request(id.as_str()))
}

/// The text as one part of a path, or as a value in a query.
pub(crate) fn encoded(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// The path and query of `wanted`, as a browser would resolve them, if they are the console's.
/// Otherwise its first page. Any host is dropped.
pub(crate) fn within_console(wanted: &str) -> String {
    let url = Url::parse("http://localhost").and_then(|base| base.join(wanted)).ok();
    // guard: console_return_path
    let url = url.filter(|url| url.path() == HOME || url.path().starts_with("/console/"));
    url.map_or(HOME.into(), |url| url[Position::BeforePath..Position::AfterQuery].into())
}
