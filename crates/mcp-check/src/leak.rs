//! Finds backtraces and paths in a server's replies and log.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::text::{cut, pattern, strings};

static BACKTRACE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"Traceback \(most recent call last\)|panicked at |stack backtrace:|goroutine \d+ \[",
        r#"|File \\?"[^"]+", line \d+"#,
        // A frame of Node, the JVM or .NET.
        r"|\bat [^\n]{0,200}\.(?:[cm]?js|ts):\d+:\d+|\bat [\w.$]+\(\w+\.(?:java|kt|scala):\d+\)|\.cs:line \d+",
    ))
});
static SOURCE_PATH: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"[\w.-]*[/\\][\w./\\-]+\.(?:rs|py|go|rb|php|java|[cm]?js|ts):\d+"));
static SYSTEM_PATH: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\B/(?:app|data|etc|home|mnt|opt|private|root|srv|tmp|Users|usr|var|workspace)/[\w./-]+",
        r"|\b[A-Z]:\\[\w.-]+\\[\w.\\-]+",
    ))
});

/// A backtrace or a source file's path. A log may name data files, so other paths are no leak there.
pub(crate) fn in_log(text: &str) -> Option<String> {
    find("a backtrace", &BACKTRACE, text, "")
        .or_else(|| find("a source path", &SOURCE_PATH, text, ""))
}

/// A backtrace or any path in an error. A path that `sent` holds is the caller's own.
pub(crate) fn in_error(error: &Value, sent: &str) -> Option<String> {
    let texts = strings(error);
    let kinds =
        [("a backtrace", &BACKTRACE), ("a source path", &SOURCE_PATH), ("a path", &SYSTEM_PATH)];
    kinds
        .iter()
        .find_map(|(kind, shape)| texts.iter().find_map(|(_, text)| find(kind, shape, text, sent)))
}

fn find(kind: &str, shape: &Regex, text: &str, sent: &str) -> Option<String> {
    // Messages often shorten what they quote with "...".
    let is_quoted =
        |hit: &str| hit.split("...").all(|part| sent.contains(part.trim_end_matches('.')));
    let hit = shape.find_iter(text).find(|hit| !is_quoted(hit.as_str()))?;
    Some(format!("{kind}: {}", cut(text.get(hit.start()..)?.lines().next()?, 120)))
}
