//! How the alerts of one verdict differ.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::port::{Context, Count, PortError, Question, Store, read_newest};
use crate::record::{Collection, Common, FieldName, Hit};
use crate::response::Difference;
use crate::text::Untrusted;

/// Where the one real attack among a group's alerts would show.
const COMPARED: [Common; 13] = [
    Common::Severity,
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
/// No store counts by description, so the alerts are read.
const DESCRIPTIONS: (usize, &str) = (2_000, "description, of the newest 2,000");

pub(super) fn differences(
    members: &Question,
    store: &dyn Store,
    cx: &Context,
) -> Result<Vec<Difference>, PortError> {
    let common = COMPARED.into_iter().map(|name| of_field(name, members, store, cx));
    let mut all = common.collect::<Result<Vec<_>, _>>()?;
    all.push(of_descriptions(members, store, cx)?);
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
    let values = counts.groups.into_iter();
    let values = values.filter_map(|mut group| Some((group.keys.pop()?, group.totals.span.count)));
    Ok(Difference {
        field: name.as_str(),
        distinct: counts.group_total,
        values: values.collect(),
        without_value: counts.without_value,
    })
}

fn of_descriptions(
    members: &Question,
    store: &dyn Store,
    cx: &Context,
) -> Result<Difference, PortError> {
    let (mut counts, mut without_value) = (BTreeMap::<Untrusted, u64>::new(), 0);
    let (most, of_some) = DESCRIPTIONS;
    let cut = read_newest(
        store,
        cx,
        (Collection::Alerts, members),
        |read| read >= most,
        |hit| {
            if let Hit::Alert(alert) = hit {
                let count = alert.description.clone().map(|text| counts.entry(text).or_default());
                *count.unwrap_or(&mut without_value) += 1;
            }
            Ok(())
        },
    )?;
    let (distinct, mut values) = (counts.len(), Vec::from_iter(counts));
    values.sort_by_key(|(_, count)| Reverse(*count));
    if distinct > 2 * VALUES {
        values.drain(VALUES..distinct - VALUES);
    }
    let field = if cut.is_some() { of_some } else { "description" };
    Ok(Difference { field, distinct: distinct as u64, values, without_value })
}
