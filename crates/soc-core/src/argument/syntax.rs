//! Tells a `query` that was meant as a search language from plain text.

use std::sync::LazyLock;

use regex::Regex;

use crate::pattern::fixed;

/// How the names of fields end, in the common search languages and schemas.
const FIELD_ENDINGS: &[&str] = &[
    "account",
    "addr",
    "address",
    "code",
    "computer",
    "domain",
    "host",
    "id",
    "image",
    "ip",
    "level",
    "line",
    "name",
    "path",
    "port",
    "process",
    "rule",
    "severity",
    "source",
    "status",
    "technique",
    "title",
    "type",
    "url",
    "user",
];

static OPERATOR: LazyLock<Regex> = LazyLock::new(|| {
    let any_of = [
        // Boolean operators and pipes.
        r"(^|[ (])NOT[ (]|[^ ] +(AND|OR) +[^ ]|&&|\|",
        // Comparisons.
        r"(^|[ (])[A-Za-z_@][A-Za-z0-9_.]* ?((==?|!=|=~) ?[^= ]|[<>]=? ?[0-9])",
        // Wildcards. In a URL, a slash comes before the question mark.
        r"\*|^[A-Za-z0-9_.-]+\?+[A-Za-z0-9_.-]+$",
        // A quoted phrase.
        r#"^"[^"]+"$|^'[^']+'$|^“.+”$"#,
        // Regular expressions.
        r"^\^|\.\+|\(\?i\)|\\[dsw][+{]|\[\^?[A-Za-z0-9]-[A-Za-z0-9]|^[^\\]+(\\\.[^\\]+)+$",
    ];
    fixed(&any_of.join("|"))
});

pub(super) fn looks_like_syntax(query: &str) -> bool {
    OPERATOR.is_match(query) || names_a_field(query)
}

/// `host:x`. URLs, drives, ports, IPv6, ids and sentences have a colon too.
fn names_a_field(query: &str) -> bool {
    static PAIR: LazyLock<Regex> =
        LazyLock::new(|| fixed(r"(?:^|[ (])[-+!]?([A-Za-z_@][A-Za-z0-9_.]+)( ?: ?)([^ ]+)"));
    PAIR.captures_iter(query).any(|pair| {
        let (_, [name, colon, value]) = pair.extract();
        let name = name.to_ascii_lowercase();
        let is_usual = FIELD_ENDINGS.iter().any(|ending| name.ends_with(ending));
        let is_number = value.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_word = colon == ":" && !is_number && !value.contains([':', '/', '\\']);
        is_word || (is_usual && name != "localhost" && !value.starts_with("//"))
    })
}
