//! The objects that APIs and exports put around their records.

use std::sync::LazyLock;

use crate::document::{Document, Name, Shape};
use crate::kind::Kind;

/// Paths of arrays of records. `0` stands for any number: abuse.ch exports by id.
const LISTS: &[&str] = &[
    "0",
    "alerts",
    "assets",
    "Attribute",
    "cases",
    "data",
    "data.affected_items",
    "data.cases",
    "Event.Attribute",
    "Event.Object",
    "events",
    "findings",
    "hits.hits",
    "hosts",
    "incidents",
    "indicators",
    "intel",
    "iocs",
    "items",
    "message.cases",
    "Object",
    "objects",
    "records",
    "response",
    "response.Attribute",
    "result",
    "results",
    "urls",
    "value",
];
/// Paths of objects that are one record.
const SINGLES: &[&str] = &["_source", "value.source", "detail", "result", "data", "fields"];
/// Objects whose member names are indicators, and the type of those.
const KEYED: &[(&str, &str)] =
    &[("ips", "ip"), ("domains", "domain"), ("hashes", "hash"), ("urls", "url")];

static ID: LazyLock<Name> = LazyLock::new(|| Name::new("0"));
static LIST_NAMES: LazyLock<Vec<Name>> = LazyLock::new(|| names(LISTS));
static SINGLE_NAMES: LazyLock<Vec<Name>> = LazyLock::new(|| names(SINGLES));
static KEYED_NAMES: LazyLock<Vec<Name>> =
    LazyLock::new(|| KEYED.iter().map(|(path, _)| Name::new(path)).collect());

fn names(paths: &[&str]) -> Vec<Name> {
    paths.iter().map(|path| Name::new(path)).collect()
}

/// Where in an object its records are.
#[derive(Clone, Debug)]
pub(crate) enum Wrapping {
    /// In the arrays and keyed objects of well-known names.
    KnownLists,
    /// In those and any other array of objects.
    AnyList,
    /// It is the object at this path.
    Single(&'static Name),
    /// Each member is one, and its name is the value of this field.
    Keyed(String),
}

/// What the wrappers around an object say of it.
#[derive(Clone, Default)]
pub(crate) struct Nesting {
    pub(crate) depth: usize,
    /// Names and values that count as the record's own.
    pub(crate) inherited: Vec<(String, String)>,
    pub(crate) kind: Option<Kind>,
}

/// What to do with a wrapper's member.
pub(super) enum Member {
    List,
    Record,
    /// Its members are indicators of this type.
    Indicators(&'static str),
    /// The records are further in.
    Enter,
    Skip,
}

impl Wrapping {
    pub(crate) fn lists(object: &Document, under_any_name: bool) -> Option<Self> {
        let is_known = LIST_NAMES.iter().any(|name| has(object, name, Shape::List))
            || has(object, &ID, Shape::Object)
            || KEYED_NAMES.iter().any(|name| has(object, name, Shape::Object));
        if is_known {
            return Some(Self::KnownLists);
        }
        (under_any_name && object.items().any(|item| item.shape == Shape::List))
            .then_some(Self::AnyList)
    }

    pub(crate) fn single(object: &Document) -> Option<Self> {
        SINGLE_NAMES.iter().find(|name| has(object, name, Shape::Object)).map(Self::Single)
    }

    /// Judges a member by its normal `path` and the start of its `value`.
    pub(super) fn member(&self, path: &str, is_outermost: bool, value: &[u8]) -> Member {
        let leads_to = |name: &Name| {
            name.as_str().strip_prefix(path).is_some_and(|rest| rest.starts_with('.'))
        };
        let keyed = KEYED.iter().find(|(name, _)| *name == path);
        let is_known_list = || LIST_NAMES.iter().any(|name| name.as_str() == path);
        match (self, value) {
            (Self::Keyed(_), [b'{', ..]) => Member::Record,
            (Self::Single(name), [b'{', ..]) if name.as_str() == path => Member::Record,
            (Self::Single(name), [b'{', ..]) if is_outermost && leads_to(name) => Member::Enter,
            (Self::Keyed(_) | Self::Single(_), _) => Member::Skip,
            (_, [b'[', ..]) if is_known_list() => Member::List,
            (_, [b'{', ..]) if path == ID.as_str() => Member::Record,
            (Self::AnyList, [b'[', rest @ ..]) if rest.trim_ascii_start().starts_with(b"{") => {
                Member::List
            }
            (_, [b'{', ..]) if let Some((_, kind)) = keyed => Member::Indicators(kind),
            (Self::AnyList, [b'{', ..]) if is_outermost => Member::Enter,
            (_, [b'{', ..]) if is_outermost && LIST_NAMES.iter().any(leads_to) => Member::Enter,
            _ => Member::Skip,
        }
    }
}

fn has(object: &Document, name: &Name, shape: Shape) -> bool {
    object.named(name).any(|item| item.shape == shape)
}
