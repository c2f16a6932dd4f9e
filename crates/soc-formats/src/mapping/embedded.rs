//! Values that hold further values, such as JSON in a CSV cell.

use std::collections::HashSet;

use serde::Deserialize;

use super::fit::all_hold;
use super::line::Pattern;
use super::{Condition, Mapping};
use crate::container::json::flatten;
use crate::container::windows_event;
use crate::document::{Document, Name};
use crate::kind::Kind;

/// How to get more items out of the value at `path`. They are added to the document as derived ones.
#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "as", rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Embedded {
    /// JSON, whose items go under the value's path.
    Json { path: String },
    /// JSON, or an object, that is the record itself inside an export's. Its items go at the top, and become
    /// fields, so that they have the same names however the record was exported.
    Record { path: String },
    /// A Windows event's XML, or its `EventData`, where the conditions hold. Its items go at the top
    /// and become fields, as in an export of XML.
    EventXml {
        path: String,
        #[serde(default)]
        when: String,
    },
    /// Pairs between the first of the separators that occurs, which go under the value's path.
    Pairs { path: String, between: Vec<String>, assign: String },
    /// The named groups of a pattern, which go under the value's path.
    Pattern { path: String, pattern: Pattern },
    /// Lines of `Label: value`, as in a Windows event's message, which go under the value's path.
    Labels { path: String },
    /// Splunk's `key="value", key=value`, which go at the top.
    QuotedPairs { path: String },
    /// A URL's path, which with the value at `host` gives an item `derived.url`.
    UrlPath { path: String, host: String },
}

impl Embedded {
    pub(crate) fn path(&self) -> &str {
        let (Self::Json { path }
        | Self::Record { path }
        | Self::EventXml { path, .. }
        | Self::Pairs { path, .. }
        | Self::Pattern { path, .. }
        | Self::Labels { path }
        | Self::QuotedPairs { path }
        | Self::UrlPath { path, .. }) = self;
        path
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        match self {
            Self::Pattern { pattern, .. } => pattern.check(),
            Self::Pairs { between, assign, .. }
                if between.iter().chain([assign]).any(String::is_empty) =>
            {
                Err("`between` and `assign` cannot be empty texts".into())
            }
            _ => Ok(()),
        }
    }
}

impl Mapping {
    pub(crate) fn unpack(&self, document: &mut Document) {
        if std::mem::replace(&mut document.unpacked, true) {
            return;
        }
        document.start_derived();
        // An event has the text that these are taken from among its fields.
        let push =
            if self.format.kind == Kind::Events { Document::push_hidden } else { Document::push };
        for (name, how, within) in &self.embedded {
            if let Embedded::Record { .. } = how {
                lift_record(name, document);
                continue;
            } else if let Embedded::EventXml { when, .. } = how {
                lift_event(name, when, document);
                continue;
            }
            let Some(text) = document.first(name).map(str::to_owned) else { continue };
            let path = name.as_str();
            match how {
                // If it is no JSON after all, it stays the text that it is.
                Embedded::Json { .. } => _ = flatten(text.as_bytes(), path, document),
                Embedded::Record { .. } | Embedded::EventXml { .. } => {}
                Embedded::Pairs { between, assign, .. } => {
                    let separator = between.iter().find(|one| text.contains(*one));
                    let pairs = text.split(separator.map_or("\n", String::as_str));
                    for (key, value) in pairs.filter_map(|pair| pair.split_once(assign)) {
                        document.push(&format!("{path}.{key}"), value.trim());
                    }
                }
                Embedded::Pattern { pattern, .. } => {
                    let all: Vec<String> = document.named(name).map(|it| it.value.into()).collect();
                    for text in all {
                        pattern.groups(text.trim(), |key, value| {
                            push(document, &format!("{path}.{key}"), value);
                        });
                    }
                }
                Embedded::Labels { path } => super::labels::push(&text, path, document),
                Embedded::QuotedPairs { .. } => quoted_pairs(&text, document),
                Embedded::UrlPath { host, .. } => {
                    let url = match document.first(&Name::new(&format!("{within}.{host}"))) {
                        Some(host) if text.starts_with('/') => format!("http://{host}{text}"),
                        _ => text,
                    };
                    push(document, "derived.url", &url);
                }
            }
        }
        for (name, templates) in &self.derived {
            if let Some(value) = templates.iter().find_map(|template| template.fill(document)) {
                push(document, name, &value);
            }
        }
        self.add_other_time(document);
    }
}

fn lift_record(path: &Name, document: &mut Document) {
    let mut inner = Document::default();
    if let Some(json) = document.first(path) {
        // Exports cut long cells short. What comes before the cut still counts.
        let _ = flatten(json.as_bytes(), "", &mut inner);
    } else if document.has(path) {
        for item in document.items() {
            let below = item.normal.strip_prefix(path.as_str()).and_then(|it| it.strip_prefix('.'));
            let depth = path.as_str().split('.').count();
            if let Some((normal, name)) = below.zip(item.name.splitn(depth + 1, '.').nth(depth)) {
                inner.push_item(name, normal, item.value, item.shape);
            }
        }
    } else {
        return;
    }
    lift(&inner, document);
}

fn lift_event(path: &Name, when: &str, document: &mut Document) {
    let Some(xml) = document.first(path).filter(|text| text.starts_with('<')) else { return };
    // guard: event_xml_only_from_its_program
    if all_hold(&Condition::parse_all(when), document) {
        let mut inner = Document::default();
        windows_event::read_start(xml, &mut inner);
        lift(&inner, document);
    }
}

/// Adds the items that the document lacks, as fields.
fn lift(inner: &Document, document: &mut Document) {
    let outer: HashSet<_> = document.items().map(|item| (item.name, item.value)).collect();
    let new = Vec::from_iter(inner.items().filter(|it| !outer.contains(&(it.name, it.value))));
    let start = document.len();
    for item in new {
        document.push_item(item.name, item.normal, item.value, item.shape);
    }
    document.shown = start..document.len();
}

fn quoted_pairs(mut rest: &str, document: &mut Document) {
    while let Some((before, after)) = rest.split_once('=') {
        let key = before.rsplit([' ', ',']).next().unwrap_or_default();
        let Some(quoted) = after.strip_prefix('"') else {
            let (value, after) = after.split_once([',', ' ']).unwrap_or((after, ""));
            document.push(key, value);
            rest = after;
            continue;
        };
        let (mut value, mut chars) = (String::new(), quoted.chars());
        while let Some(c) = chars.next().filter(|c| *c != '"') {
            let escapes = c == '\\' && chars.as_str().starts_with(['"', '\\']);
            value.extend(if escapes { chars.next() } else { Some(c) });
        }
        document.push(key, &value);
        rest = chars.as_str();
    }
}
