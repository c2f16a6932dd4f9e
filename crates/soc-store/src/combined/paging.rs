//! One list out of the lists of several stores.

use std::cmp::Reverse;

use soc_core::port::{Order, Paging, PortError, Store};
use soc_core::record::Time;

use super::members::Route;

/// How many records match, and some of them, each with its position.
type Listed<T> = (u64, Vec<(T, String)>);

/// A position holds each store's own, so a store that is down for one page loses no record.
pub(super) fn merge<T: Send>(
    route: &Route<'_>,
    members: usize,
    Paging { order, after, limit }: Paging<'_>,
    time_of: impl Fn(&T) -> Option<Time>,
    list: impl Fn(&dyn Store, Option<&str>) -> Result<Listed<T>, PortError> + Sync,
) -> Result<Listed<T>, PortError> {
    let mut positions: Vec<Option<String>> = match after.map(serde_json::from_str::<Vec<_>>) {
        None => vec![None; members],
        Some(Ok(positions)) if positions.len() == members => positions,
        Some(_) => return Err(PortError::BadPosition),
    };
    let pages = route.ask(|member| {
        let after = positions.get(member.index).and_then(Option::as_deref);
        Ok((member.index, list(&*member.store, after)?))
    })?;
    let total = pages.iter().map(|(_, (total, _))| total).sum();
    let mut queues =
        Vec::from_iter(pages.into_iter().map(|(index, (_, records))| (index, records.into_iter())));
    let rank = |time: Option<Time>| {
        (time.is_none(), time.filter(|_| order == Order::Oldest), Reverse(time))
    };
    let mut records = Vec::new();
    while records.len() < limit {
        let waiting = queues.iter_mut().filter(|(_, queue)| queue.len() > 0);
        let first = waiting
            .min_by_key(|(_, queue)| queue.as_slice().first().map(|it| rank(time_of(&it.0))));
        let Some((index, (record, position))) =
            first.and_then(|(index, queue)| Some((*index, queue.next()?)))
        else {
            break;
        };
        if let Some(own) = positions.get_mut(index) {
            *own = Some(position);
        }
        records.push((record, serde_json::json!(positions).to_string()));
    }
    Ok((total, records))
}
