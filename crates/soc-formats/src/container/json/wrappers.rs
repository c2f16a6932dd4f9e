//! The objects that APIs and exports put around their records.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use super::rows::Table;
use crate::document::{Document, Item, Name, Shape, is_array_index};
use crate::kind::Kind;
use crate::mapping::Mapping;

/// Paths of arrays of records, besides the `lists` of each format. `0` stands for any number: abuse.ch exports by id.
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
    "tables",
    "urls",
    "value",
];
/// Names under which one record lists what it is about, as well as an export its records.
const PARTS: &[&str] = &[
    "assets",
    "domains",
    "events",
    "hashes",
    "hosts",
    "indicators",
    "iocs",
    "ips",
    "items",
    "objects",
    "urls",
];
/// Paths of objects that are one record.
const SINGLES: &[&str] = &["_source", "value.source", "detail", "result", "data", "fields", "node"];
/// Objects whose member names are indicators, and the type of those.
const KEYED: &[(&str, &str)] =
    &[("ips", "ip"), ("domains", "domain"), ("hashes", "hash"), ("urls", "url")];

/// Parts of the names by which a reply speaks of itself, rather than of a record.
const ENVELOPE_WORDS: &[&str] = &[
    "@odata",
    "after",
    "code",
    "count",
    "cursor",
    "end",
    "error",
    "export",
    "generated",
    "limit",
    "link",
    "marker",
    "max",
    "message",
    "meta",
    "more",
    "next",
    "offset",
    "ok",
    "page",
    "pagination",
    "partial",
    "prev",
    "query",
    "request",
    "result",
    "scroll",
    "shards",
    "size",
    "start",
    "status",
    "success",
    "timedout",
    "token",
    "took",
    "total",
    "trace",
    "truncated",
    "version",
];
/// What a format's path starts with to name a value of the wrapper.
const PARENT: &str = "parent.";

static ID: LazyLock<Name> = LazyLock::new(|| Name::new("0"));
static LIST_NAMES: LazyLock<Vec<Name>> = LazyLock::new(|| names(LISTS));
static PART_NAMES: LazyLock<Vec<Name>> = LazyLock::new(|| names(PARTS));
static SINGLE_NAMES: LazyLock<Vec<Name>> = LazyLock::new(|| names(SINGLES));
static KEYED_NAMES: LazyLock<Vec<Name>> =
    LazyLock::new(|| KEYED.iter().map(|(path, _)| Name::new(path)).collect());

fn names(paths: &[&str]) -> Vec<Name> {
    paths.iter().map(|path| Name::new(path)).collect()
}

/// Where in an object its records are.
#[derive(Clone, Debug)]
pub(crate) enum Wrapping {
    /// In the arrays and keyed objects of known names.
    KnownLists(Wrappers),
    /// In any array of objects.
    AnyList,
    /// It is the object at this path.
    Single(&'static Name),
    /// Each member is one, and its name is the value of this field.
    Keyed(String),
    /// They are the rows of this table.
    Rows(Table),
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
pub(super) enum Member<'w> {
    List,
    Rows(&'w Table),
    Record,
    /// Its members are indicators of this type.
    Indicators(&'static str),
    /// The records are further in.
    Enter,
    Skip,
}

/// What a source's formats know of the wrappers around their records.
#[derive(Clone, Debug)]
pub(crate) struct Wrappers {
    lists: Arc<[Name]>,
    /// The wrapper's values that some format reads, each with its path in the record.
    inherited: Arc<[(Name, String)]>,
}

impl Wrappers {
    pub(crate) fn new(mappings: &[Mapping]) -> Self {
        let own = mappings.iter().flat_map(|mapping| &mapping.format.lists).map(String::as_str);
        let lists: BTreeSet<&str> = LISTS.iter().copied().chain(own).collect();
        let paths = mappings.iter().flat_map(Mapping::all_paths);
        let paths: BTreeSet<&str> = paths.filter_map(|it| it.path().strip_prefix(PARENT)).collect();
        Self {
            lists: lists.into_iter().map(Name::new).collect(),
            inherited: paths.iter().map(|it| (Name::new(it), format!("{PARENT}{it}"))).collect(),
        }
    }

    pub(crate) fn lists(&self, object: &Document) -> Option<Wrapping> {
        let lists = self.lists.iter().filter(|name| has(object, name, Shape::List));
        let keyed =
            KEYED_NAMES.iter().chain([&*ID]).filter(|name| has(object, name, Shape::Object));
        let mut known = lists.chain(keyed);
        let is_filled = |name: &Name| {
            let mut below = object.items().filter_map(|it| it.normal.strip_prefix(name.as_str()));
            below.any(|rest| rest.starts_with('.'))
        };
        // An empty list is no sign of a wrapper: all that the object says would be lost.
        // guard: empty_list_is_no_wrapper
        known.any(is_filled).then(|| Wrapping::KnownLists(self.clone()))
    }

    /// `parent.list` for the records in the list at `path`, unless that has a common name.
    pub(super) fn list_name(path: &str) -> Option<(String, String)> {
        (!is_common_list(path)).then(|| (format!("{PARENT}list"), path.to_owned()))
    }

    /// The values of `wrapper` that its records get.
    pub(super) fn inherited(&self, wrapper: &Document) -> Vec<(String, String)> {
        let value = |(name, path): &(Name, String)| {
            Some((path.clone(), wrapper.first(name)?.chars().take(300).collect()))
        };
        self.inherited.iter().filter_map(value).collect()
    }
}

impl Wrapping {
    /// Whether all that the object holds outside its lists is about the reply itself.
    pub(crate) fn is_envelope(object: &Document) -> bool {
        let is_listed = |item: &Item<'_>| item.name.split('.').any(is_array_index);
        let mut values = object.items().filter(|item| !item.value.is_empty() && !is_listed(item));
        values.all(|item| ENVELOPE_WORDS.iter().any(|word| item.normal.contains(word)))
    }

    pub(crate) fn lists_parts(object: &Document) -> bool {
        PART_NAMES.iter().any(|name| object.has(name))
    }

    pub(crate) fn single(object: &Document) -> Option<Self> {
        SINGLE_NAMES.iter().find(|name| has(object, name, Shape::Object)).map(Self::Single)
    }

    /// Judges a member by its normal `path` and the start of its `value`.
    pub(super) fn member(&self, path: &str, is_outermost: bool, value: &[u8]) -> Member<'_> {
        let leads_to = |name: &Name| {
            name.as_str().strip_prefix(path).is_some_and(|rest| rest.starts_with('.'))
        };
        let keyed = KEYED.iter().find(|(name, _)| *name == path);
        let lists = if let Self::KnownLists(known) = self { &*known.lists } else { &[] };
        let is_known_list = || lists.iter().any(|name| name.as_str() == path);
        match (self, value) {
            (Self::Keyed(_), [b'{', ..]) => Member::Record,
            (Self::Single(name), [b'{', ..]) if name.as_str() == path => Member::Record,
            (Self::Single(name), [b'{', ..]) if is_outermost && leads_to(name) => Member::Enter,
            (Self::Rows(table), [b'[', ..]) if table.rows.as_str() == path => Member::Rows(table),
            (Self::Keyed(_) | Self::Single(_) | Self::Rows(_), _) => Member::Skip,
            // One vendor's records go by a name under which another lists ids.
            (_, [b'[', rest @ ..])
                if rest.trim_ascii_start().starts_with(b"\"") && !is_common_list(path) =>
            {
                Member::Skip
            }
            (_, [b'[', ..]) if is_known_list() => Member::List,
            (_, [b'{', ..]) if path == ID.as_str() => Member::Record,
            (Self::AnyList, [b'[', rest @ ..]) if rest.trim_ascii_start().starts_with(b"{") => {
                Member::List
            }
            (_, [b'{', ..]) if let Some((_, kind)) = keyed => Member::Indicators(kind),
            (Self::AnyList, [b'{', ..]) if is_outermost => Member::Enter,
            (_, [b'{', ..]) if is_outermost && lists.iter().any(leads_to) => Member::Enter,
            _ => Member::Skip,
        }
    }
}

fn is_common_list(path: &str) -> bool {
    LIST_NAMES.iter().any(|name| name.as_str() == path)
}

fn has(object: &Document, name: &Name, shape: Shape) -> bool {
    object.named(name).any(|item| item.shape == shape)
}
