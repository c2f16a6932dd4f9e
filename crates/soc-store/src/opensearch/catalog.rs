//! What is known of a source's indexes, and how it is kept fresh.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use soc_core::port::Context;
use soc_core::record::Key;

use super::ask::Findings;
use super::client::{Client, REQUEST_TIME, Read};
use super::contents::FieldContents;
use super::failure::Failure;
use super::layout::{Defaults, Layout};
use super::plan::Sample;
use super::product::Product;
use super::regexp::Regexps;
use super::reply::parse;

/// Some changes, such as a new `ignore_above`, do not show in the field capabilities.
const MAX_AGE: Duration = Duration::from_mins(5);

pub(super) struct Catalog {
    pub(super) layouts: Vec<(Layout, Sample)>,
    /// How many indexes fit `index` and cannot be searched.
    pub(super) closed: usize,
    /// Whether the cluster has refused an expensive query.
    pub(super) is_cheap_only: AtomicBool,
    pub(super) findings: Findings,
    pub(super) regexps: Regexps,
    /// For each layout, what its contents start from.
    pub(super) blank_fields: OnceLock<Vec<Arc<BTreeMap<String, FieldContents>>>>,
    /// Whether examining the indexes has failed, or would take too long.
    pub(super) is_unexaminable: AtomicBool,
    fingerprint: Key,
    read_at: Instant,
}

/// The open indexes and their fields. They are small and quick to get, unlike the mappings, so
/// each call looks at them: a field that is new since the last call must be searched too.
pub(super) struct Capabilities {
    indexes: BTreeSet<String>,
    fingerprint: Key,
}

impl Capabilities {
    pub(super) fn fetch(
        client: &Client,
        cx: &Context,
        time_limit: Duration,
    ) -> Result<Self, Failure> {
        #[derive(Deserialize)]
        struct Listing<'j> {
            indices: BTreeSet<String>,
            #[serde(borrow)]
            fields: BTreeMap<String, BTreeMap<String, &'j RawValue>>,
        }
        let json = client.send(cx, Read::Capabilities, time_limit)?;
        let Listing { indices, fields } = parse(&json)?;
        let types = fields.iter().flat_map(|(name, types)| {
            types.iter().flat_map(move |(kind, rest)| [name.as_str(), kind, rest.get()])
        });
        let fingerprint = Key::of(indices.iter().map(String::as_str).chain(types));
        Ok(Self { indexes: indices, fingerprint })
    }
}

impl Catalog {
    pub(super) fn fits(&self, now: &Capabilities) -> bool {
        // guard: cluster_new_fields
        self.fingerprint == now.fingerprint && self.read_at.elapsed() < MAX_AGE
    }

    /// The samples are still to be taken.
    pub(super) fn fetch(
        client: &Client,
        cx: &Context,
        now: &Capabilities,
        product: Product,
    ) -> Result<Self, Failure> {
        #[derive(Deserialize)]
        struct Mapped<'j> {
            #[serde(borrow)]
            mappings: &'j RawValue,
        }
        let mappings = client.send(cx, Read::Mappings, REQUEST_TIME)?;
        let mappings: BTreeMap<String, Mapped<'_>> = parse(&mappings)?;
        let settings = settings(client, cx)?;
        let closed = mappings.keys().filter(|index| !now.indexes.contains(*index)).count();

        // Daily indexes mostly have the very same mapping.
        let mut alike: Vec<(&str, Defaults, Vec<String>)> = Vec::new();
        for (index, Mapped { mappings }) in &mappings {
            let defaults = defaults(product, settings.get(index).map(|it| &it.settings));
            match alike
                .iter_mut()
                .find(|(json, own, _)| *json == mappings.get() && *own == defaults)
            {
                Some((.., indexes)) => indexes.push(index.clone()),
                None => alike.push((mappings.get(), defaults, vec![index.clone()])),
            }
        }
        let read = |(json, defaults, indexes): (&str, _, _)| {
            Ok(Layout::new(indexes, &parse(json.as_bytes())?, defaults))
        };
        let mut layouts =
            Layout::merged(alike.into_iter().map(read).collect::<Result<Vec<_>, Failure>>()?);
        layouts.retain(|layout| layout.indexes.iter().any(|index| now.indexes.contains(index)));
        if layouts.is_empty() {
            return Err(Failure::NoIndex);
        }
        Ok(Self {
            layouts: layouts.into_iter().map(|layout| (layout, Sample::default())).collect(),
            closed,
            is_cheap_only: AtomicBool::new(false),
            findings: Findings::default(),
            regexps: Regexps::default(),
            blank_fields: OnceLock::new(),
            is_unexaminable: AtomicBool::new(false),
            fingerprint: now.fingerprint,
            read_at: Instant::now(),
        })
    }
}

#[derive(Deserialize)]
struct Configured {
    settings: HashMap<String, Value>,
}

fn settings(client: &Client, cx: &Context) -> Result<HashMap<String, Configured>, Failure> {
    parse(&client.send(cx, Read::Settings, REQUEST_TIME)?)
}

/// By the index.
pub(super) fn uuids(client: &Client, cx: &Context) -> Result<HashMap<String, String>, Failure> {
    let uuid =
        |(index, it): (_, Configured)| Some((index, it.settings.get("index.uuid")?.to_string()));
    Ok(settings(client, cx)?.into_iter().filter_map(uuid).collect())
}

fn defaults(product: Product, settings: Option<&HashMap<String, Value>>) -> Defaults {
    let setting = |key: &str| settings?.get(key)?.as_str();
    // The mode of Elastic's `logs-*` has defaults of its own, which neither reply shows.
    let is_logsdb = setting("index.mode").is_some_and(|mode| mode.starts_with("logsdb"));
    let limit = setting("index.mapping.ignore_above").and_then(|it| it.parse().ok());
    let is_own = |(key, value): (&String, &Value)| {
        key.starts_with("index.analysis.") && !(key.ends_with(".type") && *value == "standard")
    };
    Defaults {
        product,
        has_own_analyzer: settings.into_iter().flatten().any(is_own),
        is_lenient: setting("index.mapping.ignore_malformed").map_or(is_logsdb, |it| it == "true"),
        limit: limit.or(is_logsdb.then_some(8191)),
        drops_fields: setting("index.mapping.total_fields.ignore_dynamic_beyond_limit")
            == Some("true"),
    }
}
