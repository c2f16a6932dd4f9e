//! A document as a mapping sees it: fields with typed values.

use std::cell::RefCell;
use std::collections::HashSet;
use std::hash::Hash;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use soc_core::record::{Indicator, IndicatorKind, Severity, Status, Technique, Time};
use soc_core::text::{Untrusted, refang};

use super::{Field, FieldPath, Mapping};
use crate::document::{Document, Item, is_array_index};
use crate::time::{DateOrder, OrderEvidence, TimeContext};

pub(crate) const PLACEHOLDERS: [&str; 10] =
    ["-", "none", "null", "n/a", "#n/a", "nan", "unknown", "unassigned", "unknown malware", "[]"];

/// What the reader must report or remember about a document's values.
#[derive(Default)]
pub(crate) struct Notes {
    pub(crate) evidence: OrderEvidence,
    /// A date that can be read in either order, which only the file's other dates can decide.
    pub(crate) ambiguous: Option<String>,
    pub(crate) unreadable_time: Option<String>,
    pub(crate) unreadable_verdict: Option<String>,
    pub(crate) yearless: Option<Time>,
    /// Nothing gave a verdict, so the entry is `suspicious` only because it is listed.
    pub(crate) assumed_verdict: bool,
}

pub(crate) struct View<'v> {
    pub(crate) mapping: &'v Mapping,
    pub(crate) document: &'v Document,
    pub(crate) time_context: &'v TimeContext,
    /// The order that the user set.
    pub(crate) set_order: Option<DateOrder>,
    /// The order that the file's other dates show.
    pub(crate) shown_order: Option<DateOrder>,
    pub(crate) notes: RefCell<Notes>,
}

/// Enough of a value for a message.
pub(crate) fn excerpt(value: &str) -> String {
    let start: String = value.chars().take(40).collect();
    if start.len() < value.len() { format!("\"{start}...\"") } else { format!("\"{start}\"") }
}

pub(super) fn is_meaningful(value: &&str) -> bool {
    !value.is_empty() && !PLACEHOLDERS.iter().any(|word| word.eq_ignore_ascii_case(value))
}

impl<'v> View<'v> {
    /// The paths of `field`, without most of those that the document lacks.
    pub(super) fn paths(&self, field: Field) -> impl Iterator<Item = &'v FieldPath> + use<'v> {
        let document = self.document;
        self.mapping.paths(field).iter().filter(move |path| document.may_be_named(&path.name))
    }

    pub(super) fn items(&self, field: Field) -> impl Iterator<Item = Item<'v>> + use<'v> {
        let document = self.document;
        self.paths(field).flat_map(move |path| path.items(document))
    }

    /// The values that are not blank, trimmed, best first.
    pub(crate) fn written(&self, field: Field) -> impl Iterator<Item = &'v str> + use<'v> {
        self.items(field).map(|item| item.value.trim()).filter(|value| !value.is_empty())
    }

    /// The same, without placeholders such as `n/a`.
    pub(crate) fn values(&self, field: Field) -> impl Iterator<Item = &'v str> + use<'v> {
        self.written(field).filter(is_meaningful)
    }

    pub(super) fn name(&self, field: Field) -> Option<Untrusted> {
        self.values(field).next().map(Untrusted::from)
    }

    /// All the values of the first path that gives any, without repeats.
    pub(super) fn first_path_values<T: Clone + Eq + Hash, I: Iterator<Item = T>>(
        &self,
        field: Field,
        read: impl Fn(&'v str) -> I,
    ) -> Vec<T> {
        let of_path = |path: &FieldPath| {
            path.items(self.document).flat_map(|item| read(item.value)).collect::<Vec<_>>()
        };
        let mut lists = self.paths(field).map(of_path);
        without_repeats(lists.find(|values| !values.is_empty()).unwrap_or_default())
    }

    /// The source or destination addresses.
    pub(super) fn addresses(&self, field: Field) -> impl Iterator<Item = IpAddr> + use<> {
        self.first_path_values(field, addresses_in).into_iter()
    }

    /// For prose, in which `Unknown` is a word like any other.
    pub(super) fn text(&self, field: Field) -> Option<Untrusted> {
        self.written(field).find(|text| *text != "-").map(Untrusted::from)
    }

    /// The values without repeats. One that is no array's element may hold several, as a JSON
    /// array or between `separators`.
    pub(super) fn list(&self, field: Field, separators: &[&str]) -> Vec<String> {
        let mut values = Vec::new();
        for item in self.items(field).filter(|item| !item.value.is_empty()) {
            let value = item.value.trim();
            if item.name.rsplit('.').next().is_some_and(is_array_index) {
                values.push(value.to_owned());
            } else if let Some(elements) = elements(value) {
                values.extend(elements);
            } else if let Some(separator) = separators.iter().find(|one| value.contains(**one)) {
                values.extend(value.split(separator).map(|part| part.trim().to_owned()));
            } else {
                values.push(value.to_owned());
            }
        }
        values.retain(|value| is_meaningful(&value.as_str()));
        without_repeats(values)
    }

    /// An inventory may write an interface's address with its prefix length, as NetBox does.
    pub(super) fn interfaces(&self) -> impl Iterator<Item = IpAddr> + use<'v> {
        self.written(Field::Ips).flat_map(|value| value.split('/')).flat_map(addresses_in)
    }

    /// Vendors fill these fields with paths and placeholders too.
    pub(super) fn indicators(&self) -> Vec<Untrusted> {
        let listed = self.list(Field::Iocs, &[]).into_iter();
        let known = listed.filter(|value| Indicator::parse(value).kind() != IndicatorKind::Other);
        known.map(Untrusted::from).collect()
    }

    pub(super) fn techniques(&self) -> Vec<Technique> {
        without_repeats(self.written(Field::Techniques).flat_map(techniques_in).collect())
    }

    pub(super) fn severity(&self) -> Severity {
        let first = |is_inner: bool| {
            let paths = self.paths(Field::Severity);
            paths.filter(|path| path.is_inner() == is_inner).find_map(|path| {
                let scale = &self.mapping.format_of(path).severity;
                let values = path.items(self.document).map(|item| item.value.trim());
                values.filter(|raw| !raw.is_empty()).find_map(|raw| scale.read(raw))
            })
        };
        first(false).max(first(true)).unwrap_or_default()
    }

    pub(super) fn status(&self) -> Status {
        if self.values(Field::Closed).next().is_some() {
            return Status::Closed;
        }
        self.written(Field::Status).find_map(|raw| self.mapping.status(raw)).unwrap_or_default()
    }
}

/// The strings of an array that was written into a cell, as JSON or by Python.
pub(super) fn elements(text: &str) -> Option<Vec<String>> {
    let inner = text.strip_prefix('[')?.strip_suffix(']')?;
    let by_python = || {
        let quoted = inner.strip_prefix('\'')?.strip_suffix('\'')?;
        Some(quoted.split("', '").map(str::to_owned).collect())
    };
    serde_json::from_str(text).ok().or_else(by_python)
}

pub(super) fn without_repeats<T: Clone + Eq + Hash>(mut values: Vec<T>) -> Vec<T> {
    // Nearly all lists are this short, and have no repeat.
    let is_repeat = |(place, value)| values.iter().take(place).any(|earlier| earlier == value);
    if values.len() > 8 || values.iter().enumerate().any(is_repeat) {
        let mut seen = HashSet::new();
        values.retain(|value| seen.insert(value.clone()));
    }
    values
}

pub(super) fn techniques_in(text: &str) -> impl Iterator<Item = Technique> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '.');
    words.filter_map(|word| Technique::parse(word.trim_start_matches("attack.").trim_matches('.')))
}

pub(super) fn addresses_in(value: &str) -> impl Iterator<Item = IpAddr> {
    let plain = value.parse::<Ipv4Addr>().ok().map(IpAddr::from);
    let words = if plain.is_some() { "" } else { value.trim() };
    let words = words.split([' ', '\n', ',', ';', '|', '"', '\'']);
    plain.into_iter().chain(words.filter(|word| word.len() > 1).filter_map(address))
}

/// Reads an address with or without a port, brackets or a zone.
fn address(word: &str) -> Option<IpAddr> {
    let plain = |word: &str| {
        let bare = word.trim_matches(['[', ']']).split('%').next()?;
        bare.parse().ok().or_else(|| word.parse::<SocketAddr>().ok().map(|socket| socket.ip()))
    };
    plain(word).or_else(|| plain(&refang(word))).map(|address: IpAddr| address.to_canonical())
}
