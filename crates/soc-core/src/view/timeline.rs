use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use crate::answer::{Flag, Renderer, Shown};
use crate::record::{Collection, Common, FieldName, Hit, Searchable, Tactic, Time};
use crate::text::Untrusted;
use crate::timeline::Entry;

#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct TimelineRow {
    first: Option<Time>,
    last: Option<Time>,
    count: u64,
    kind: &'static str,
    example_id: Shown,
    /// What all its records have, under common names.
    #[serde(flatten)]
    shared: BTreeMap<&'static str, Shown>,
    /// Those of the example.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tactics: Vec<Tactic>,
    /// How many different values they have under the other names.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    varies: BTreeMap<&'static str, usize>,
    /// The name under which few other records have its value.
    #[serde(skip_serializing_if = "Option::is_none")]
    rare: Option<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    flags: Vec<Flag>,
}

impl TimelineRow {
    /// Each value takes at most `bytes`, and `host` is the folded one that was asked for.
    pub(crate) fn of(
        of: Collection,
        entry: &Entry<'_>,
        (example, flags): (Option<&Hit>, &[Flag]),
        (bytes, host): (usize, Option<&Untrusted>),
        text: Renderer,
    ) -> Option<Self> {
        let (span, example) = (entry.span(), example.map(Searchable::from));
        let label = |name: Common| match (name, of) {
            (Common::Action, Collection::Alerts) => "title",
            _ => name.as_str(),
        };
        let (mut shared, mut varies) = (BTreeMap::new(), BTreeMap::new());
        for (name, spread) in entry.spreads().filter(|(name, _)| *name != Common::EventClass) {
            if spread.values > 1 {
                varies.insert(label(name), spread.values);
            }
            // One address or port is no example of another, as one numbered file is.
            let is_text = matches!(
                name,
                Common::Action | Common::Process | Common::CommandLine | Common::Url | Common::File
            );
            if spread.values == 1 || (spread.is_alike && is_text) {
                let field = FieldName::Common(name);
                let value = example.and_then(|record| record.values(&field).into_iter().next());
                // The host that was asked for would be the same in every entry.
                let value = value.filter(|own| name != Common::Host || Some(&own.folded()) != host);
                shared.extend(
                    value.and_then(|own| Some((label(name), text.value(&field, &own, bytes)?))),
                );
            }
        }
        // An alert's process is often its command line.
        if shared.get(Common::Process.as_str()) == shared.get(Common::CommandLine.as_str()) {
            shared.remove(Common::Process.as_str());
        }
        Some(Self {
            tactics: match example {
                Some(Searchable::Alert(alert)) => Vec::from_iter(alert.all_tactics()),
                _ => Vec::new(),
            },
            first: span.first,
            last: span.last,
            count: span.count,
            kind: of.noun(),
            example_id: match example {
                Some(record) => text.id(record.identity()),
                None => text.asked(&entry.example_id()?),
            },
            shared,
            varies,
            rare: entry.odd.map(label),
            flags: flags.to_vec(),
        })
    }
}
