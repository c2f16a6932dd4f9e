//! How the alerts of one verdict differ.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::port::{Context, Count, PortError, Question, Store, read_newest};
use crate::record::{Collection, Common, FieldName, Hit};
use crate::response::Difference;
use crate::text::Untrusted;

/// Where the one real attack among a group's alerts would show.
const COMPARED: [Common; 16] = [
    Common::Severity,
    Common::Status,
    Common::Technique,
    Common::Host,
    Common::User,
    Common::Process,
    Common::CommandLine,
    Common::ParentProcess,
    Common::File,
    Common::Hash,
    Common::SrcIp,
    Common::DestIp,
    Common::DestPort,
    Common::Domain,
    Common::Url,
    Common::Source,
];
/// How many of a field's commonest values are shown, and how many of its rarest.
const VALUES: usize = 3;
/// No store counts by description or indicator, so this many alerts are read.
const MOST_READ: usize = 2_000;

pub(super) fn differences(
    members: &Question,
    store: &dyn Store,
    cx: &Context,
) -> Result<Vec<Difference>, PortError> {
    let common = COMPARED.into_iter().map(|name| of_field(name, members, store, cx));
    let mut all = common.collect::<Result<Vec<_>, _>>()?;
    all.extend(by_reading(members, store, cx)?);
    all.retain(|one| one.distinct > 0);
    Ok(all)
}

fn of_field(
    name: Common,
    members: &Question,
    store: &dyn Store,
    cx: &Context,
) -> Result<Difference, PortError> {
    let count = |smallest_first| {
        let group_by = vec![FieldName::Common(name)];
        let count = Count { group_by, smallest_first, limit: 2 * VALUES, ..Count::default() };
        store.count(cx, Collection::Alerts, members, &count)
    };
    let mut counts = count(false)?;
    if counts.group_total > counts.groups.len() as u64 {
        counts.groups.truncate(VALUES);
        let mut rarest = count(true)?.groups;
        rarest.retain(|group| !counts.groups.contains(group));
        counts.groups.extend(rarest.into_iter().take(VALUES).rev());
    }
    let is_shared = counts.groups.iter().all(|it| it.totals.span.count == counts.totals.span.count);
    let values = counts.groups.into_iter();
    let values = values.filter_map(|mut group| Some((group.keys.pop()?, group.totals.span.count)));
    Ok(Difference {
        field: name.as_str(),
        distinct: counts.group_total,
        values: values.collect(),
        without_value: counts.without_value,
        is_shared,
    })
}

fn by_reading(
    members: &Question,
    store: &dyn Store,
    cx: &Context,
) -> Result<[Difference; 2], PortError> {
    let (mut descriptions, mut indicators) = (Values::default(), Values::default());
    let is_enough = |read| read >= MOST_READ;
    let cut = read_newest(store, cx, (Collection::Alerts, members), is_enough, |hit| {
        if let Hit::Alert(alert) = hit {
            descriptions.add(alert.description.iter().collect());
            indicators.add(alert.iocs.iter().collect());
        }
        Ok(())
    })?;
    let names = match cut {
        Some(_) => ["description, of the newest 2,000", "indicator, of the newest 2,000"],
        None => ["description", "indicator"],
    };
    Ok([descriptions.named(names[0]), indicators.named(names[1])])
}

#[derive(Default)]
struct Values {
    counts: BTreeMap<Untrusted, u64>,
    alerts: u64,
    without_value: u64,
}

impl Values {
    fn add(&mut self, of_one_alert: BTreeSet<&Untrusted>) {
        self.alerts += 1;
        self.without_value += u64::from(of_one_alert.is_empty());
        of_one_alert.into_iter().for_each(|it| *self.counts.entry(it.clone()).or_default() += 1);
    }

    fn named(self, field: &'static str) -> Difference {
        let Self { counts, alerts, without_value } = self;
        let (distinct, is_shared) = (counts.len(), counts.values().all(|count| *count == alerts));
        let mut values = Vec::from_iter(counts);
        values.sort_by_key(|(_, count)| Reverse(*count));
        if distinct > 2 * VALUES {
            values.drain(VALUES..distinct - VALUES);
        }
        Difference { field, distinct: distinct as u64, values, without_value, is_shared }
    }
}
