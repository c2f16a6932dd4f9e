//! Picks the indicators out of a mail or report, telling domains from file names.

use std::sync::LazyLock;

use regex::Regex;
use url::Url;

use super::scan::{ends_url, outside_urls, prepared, trim_url, urls};
use super::{Indicator, IndicatorKind, distinct, parse, wrapper};
use crate::pattern::fixed;
use crate::text::{Untrusted, is_hidden};

/// Top-level domains that are far more often a file's extension or a program's member.
const EXTENSIONS: &[&str] = &[
    "app", "cab", "data", "id", "inc", "java", "md", "mov", "name", "one", "pl", "pm", "ps", "pub",
    "py", "rs", "sh", "so", "tf", "zip",
];
/// Names that are kept out of the public DNS, and so are not in its list of top-level domains.
const RESERVED: &[&str] =
    &["corp", "example", "internal", "invalid", "lan", "local", "onion", "test"];

/// How many links inside one another are followed.
const MAX_DEPTH: usize = 8;

/// What a pasted text holds, without repeats.
pub(crate) struct Extracted {
    pub(crate) certain: Vec<Indicator>,
    /// Names such as `invoice.zip`, which are domains only if something else says so.
    pub(crate) doubtful: Vec<Indicator>,
    /// A mail filter's links, whose targets are among the others. They matter only if listed whole.
    pub(crate) wrappers: Vec<Indicator>,
    /// Whether a link holds more links inside one another than were followed.
    pub(crate) is_too_deep: bool,
}

pub(crate) fn extract(text: &Untrusted) -> Extracted {
    // A zero-width character inside a name is a common way to evade a filter.
    let visible = text.raw().replace(|c: char| is_hidden(c) && !c.is_whitespace(), "");
    // So is a dot that browsers take as one. A link in an HTML mail has its `&` escaped.
    let visible = visible.replace(['\u{ff0e}', '\u{ff61}'], ".").replace("&amp;", "&");
    let visible = with_ideographic_dots(&visible);
    let refanged = prepared(&visible);
    let refanged = wrapper::with_schemes(&refanged);
    let (mut links, mut rest) = (Links::default(), refanged.to_string());
    for url in urls(&refanged).filter(|url| parse::url(url).is_some()) {
        links.follow(url, 0);
        rest = rest.replacen(url, " ", 1);
    }
    let Links { mut found, wrappers, is_too_deep } = links;
    let names = Names { as_written: visible.to_lowercase(), refanged: rest.to_lowercase() };
    let paths = rest.split(ends_url).map(trim_url).filter(|word| word.contains('/'));
    let without_scheme = paths.map(Indicator::parse).filter(|path| match path.host() {
        Some(host) => host.address().is_some() || names.is_domain(host.key()),
        None => path.network().is_some(),
    });
    found.extend(without_scheme);
    let mut doubtful = Vec::new();
    outside_urls(&rest, &mut |one| {
        doubtful.extend(before_next_sentence(&one, &rest));
        if one.kind() != IndicatorKind::Domain || names.is_domain(one.key()) {
            found.push(one);
        } else {
            doubtful.push(one);
        }
    });
    let with_host = |indicator: Indicator| {
        let host = indicator.host().filter(|host| host.kind() != IndicatorKind::Other).cloned();
        std::iter::once(indicator).chain(host)
    };
    let certain = distinct(found.into_iter().flat_map(with_host));
    doubtful.retain(|name| certain.iter().all(|known| known.key() != name.key()));
    Extracted { certain, doubtful: distinct(doubtful), wrappers: distinct(wrappers), is_too_deep }
}

/// `。` as a dot where it stands between ASCII letters or digits. Elsewhere it ends a sentence.
fn with_ideographic_dots(text: &str) -> String {
    static INSIDE: LazyLock<Regex> = LazyLock::new(|| fixed(r"(?-u:\b)。(?-u:\b)"));
    INSIDE.replace_all(text, ".").into_owned()
}

/// The domain in `evil.example.Then`, where no space follows the full stop.
fn before_next_sentence(name: &Indicator, text: &str) -> Option<Indicator> {
    let (domain, word) = name.key().rsplit_once('.')?;
    let (first, rest) = word.split_at_checked(1)?;
    let is_capitalised = text.contains(&format!(".{}{rest}", first.to_uppercase()));
    parse::domain(domain).filter(|_| is_capitalised && name.kind() == IndicatorKind::Domain)
}

/// The text in lower case, as evidence of what its dotted names are.
struct Names {
    as_written: String,
    refanged: String,
}

impl Names {
    fn is_domain(&self, name: &str) -> bool {
        let last = name.rsplit('.').next().unwrap_or_default();
        let is_top_level = RESERVED.contains(&last) || tld::exist(last);
        let was_defanged = self.refanged.contains(name) && !self.as_written.contains(name);
        let reads_as_file = EXTENSIONS.contains(&last) && !name.starts_with("www.");
        is_top_level && (was_defanged || !(reads_as_file || self.is_always_in_a_folder(name)))
    }

    /// True of `C:\Temp\setup.com`, but not of the server in `\\files.example\share`.
    fn is_always_in_a_folder(&self, name: &str) -> bool {
        let in_folder = |before: &str| before.ends_with('\\') && !before.ends_with(r"\\");
        let mut occurrences = self.refanged.match_indices(name).peekable();
        occurrences.peek().is_some()
            && occurrences.all(|(at, _)| self.refanged.get(..at).is_some_and(in_folder))
    }
}

/// The URLs of a text, and those inside them.
#[derive(Default)]
struct Links {
    found: Vec<Indicator>,
    wrappers: Vec<Indicator>,
    is_too_deep: bool,
}

impl Links {
    fn follow(&mut self, url: &str, depth: usize) {
        let (own, target) = (Indicator::parse(url), wrapper::target(url));
        let is_wrapper = target.is_some();
        let inner = target.map_or_else(|| in_query(url), |target| vec![target]);
        // guard: link_depth
        if depth == MAX_DEPTH && !inner.is_empty() {
            self.is_too_deep = true;
            return self.found.push(own);
        }
        if is_wrapper { &mut self.wrappers } else { &mut self.found }.push(own);
        for url in inner {
            self.follow(&url, depth + 1);
        }
    }
}

/// The URLs that a redirector carries in its query. Its own host may be the attacker's.
fn in_query(url: &str) -> Vec<String> {
    let Ok(url) = Url::parse(url) else { return Vec::new() };
    let values = url.query_pairs().map(|(_, value)| value.into_owned());
    values.filter(|value| value.contains("://") && parse::url(value).is_some()).collect()
}
