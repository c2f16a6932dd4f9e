//! Where an indicator was seen: on which machines, and in which record last.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use crate::answer::{Shown, Sources};
use crate::port::{Condition, Count, Counts, Paging, PortError, Question, Test};
use crate::record::{Collection, Common, FieldName, Indicator, Searchable};
use crate::text::Untrusted;
use crate::tool::Call;

const SHOWN: usize = 10;
/// How many are asked of each kind of record. Past it, `hosts_total` is a lower bound.
const COUNTED: usize = 10_000;

#[derive(Clone, Serialize, JsonSchema)]
pub(super) struct SeenIn {
    /// Those with the most records first.
    hosts: Vec<Shown>,
    /// Present where there are more than are shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    hosts_total: Option<u64>,
    /// For records without a host: the address that connected to it, or that it connected to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    peers: Vec<Shown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    peers_total: Option<u64>,
    /// The newest alert, or without one the newest event.
    example_id: Option<Shown>,
    #[serde(skip)]
    pub(super) names: Vec<Untrusted>,
}

/// Values with their numbers of records, over several counts.
#[derive(Default)]
struct Ranking {
    /// By folded value.
    records: BTreeMap<Untrusted, (Untrusted, u64)>,
    at_least: u64,
}

impl Ranking {
    fn add(&mut self, counts: Counts) {
        self.at_least = self.at_least.max(counts.group_total);
        for group in counts.groups {
            for key in group.keys {
                self.records.entry(key.folded()).or_insert((key, 0)).1 += group.totals.span.count;
            }
        }
    }

    /// The first few, and how many there are if those are not all.
    fn finish(self) -> (Vec<Untrusted>, Option<u64>) {
        let total = self.at_least.max(self.records.len() as u64);
        let mut all = Vec::from_iter(self.records.into_values());
        all.sort_by_key(|(_, records)| Reverse(*records));
        let first = all.into_iter().take(SHOWN).map(|(value, _)| value).collect();
        (first, Some(total).filter(|total| *total > SHOWN as u64))
    }
}

impl SeenIn {
    /// `holding` has the question for each kind of record that mentions it, alerts first.
    pub(super) fn of(
        indicator: &Indicator,
        holding: &[(Collection, &Question)],
        sources: &Sources<'_>,
        call: &Call<'_>,
    ) -> Result<Self, PortError> {
        let (mut hosts, mut peers, mut example) = (Ranking::default(), Ranking::default(), None);
        for (of, question) in holding.iter().copied() {
            let question = question.clone().and(Condition::Mention(indicator.clone()));
            let count = |question: &Question, name| {
                let group_by = vec![FieldName::Common(name)];
                let count = Count { group_by, limit: COUNTED, ..Count::default() };
                call.store.count(call.cx, of, question, &count)
            };
            let having =
                |name, test| Question::from(Condition::Field(FieldName::Common(name), test));
            sources.also(of.into(), || {
                if example.is_none() {
                    example =
                        call.store.list(call.cx, of, &question, Paging::newest(1))?.hits.pop();
                }
                let by_host = count(&question, Common::Host)?;
                let all_have_hosts = by_host.without_value == 0;
                hosts.add(by_host);
                if all_have_hosts {
                    return Ok(());
                }
                let mut rest = question.clone().and(!having(Common::Host, Test::Exists));
                if let Some(address) = indicator.address() {
                    let is_source = having(Common::SrcIp, Test::InNetwork(vec![address.into()]));
                    peers.add(count(&rest.clone().and(is_source.clone()), Common::DestIp)?);
                    rest = rest.and(!is_source);
                }
                peers.add(count(&rest, Common::SrcIp)?);
                Ok(())
            })?;
        }
        let ((names, hosts_total), (peers, peers_total)) = (hosts.finish(), peers.finish());
        let short = |names: &[Untrusted]| {
            names.iter().filter_map(|name| call.text.short_line(name, 256)).collect()
        };
        Ok(Self {
            hosts: short(&names),
            hosts_total,
            peers: short(&peers),
            peers_total,
            example_id: example.map(|(hit, _)| call.text.id(Searchable::from(&hit).identity())),
            names: [names, peers].concat(),
        })
    }
}
