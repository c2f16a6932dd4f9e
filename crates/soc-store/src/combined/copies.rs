//! Records that are both in a cluster and in another source, and so count twice.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use soc_core::port::{
    Condition, Context, Gap, GapKind, Order, Paging, PortError, Question, SourceStatus, Store,
};
use soc_core::record::{Collection, Common, Hit, RecordKind, Searchable, Time};
use soc_core::text::Untrusted;

use super::members::Member;

/// How long it is remembered whether two sources share records.
const KEPT_FOR: Duration = Duration::from_mins(5);
/// How many records are looked for at each end of the time that both sources cover.
const PROBES: usize = 2;
/// How many records of the same millisecond each is compared with.
const COMPARED: usize = 50;
const TICK: Duration = Duration::from_millis(1);

type Source<'s> = (&'s dyn Store, &'s SourceStatus);

/// By the sources' names.
#[derive(Default)]
pub(super) struct Copies(Mutex<HashMap<[Untrusted; 2], (Instant, bool)>>);

impl Copies {
    /// Declares each pair of sources that share records, if the question reaches the time that both cover.
    pub(super) fn declare(
        &self,
        members: &[Member],
        cx: &Context,
        of: Collection,
        question: &Question,
    ) {
        let listed =
            Vec::from_iter(members.iter().map(|it| (it, it.kept_sources(cx).unwrap_or_default())));
        let is_asked =
            |it: &&SourceStatus| it.kind == Some(of.into()) && question.allows_source(&it.name);
        let sources = || {
            listed
                .iter()
                .flat_map(|(member, all)| all.iter().filter(is_asked).map(move |it| (*member, it)))
        };
        let (since, until) = question.window();
        for (remote, theirs) in sources().filter(|(member, _)| member.store.uses_network()) {
            let is_other = |it: &Member| it.index < remote.index || !it.store.uses_network();
            for (member, own) in
                sources().filter(|it| is_other(it.0) && it.1.format == theirs.format)
            {
                let Some((from, to)) = common_time(own, theirs) else { continue };
                let is_reached = since < Some(to) && until.is_none_or(|until| until > from);
                let pair = [(&*member.store, own), (&*remote.store, theirs)];
                // guard: combined_copies_declared
                if is_reached && self.are_shared(cx, of, pair, (from, to)) {
                    let detail = format!(
                        "Some of its {} are also in {}, and count twice. Ask one source at a time.",
                        RecordKind::from(of),
                        own.name.raw()
                    );
                    cx.report_gap(Gap::new(GapKind::Inexact, theirs.name.clone(), detail));
                }
            }
        }
    }

    fn are_shared(
        &self,
        cx: &Context,
        of: Collection,
        pair: [Source<'_>; 2],
        time: (Time, Time),
    ) -> bool {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let names = pair.map(|(_, source)| source.name.clone());
        if let Some((_, are_shared)) = known().get(&names).filter(|it| it.0.elapsed() < KEPT_FOR) {
            return *are_shared;
        }
        // A store that fails here fails the question too, which declares it.
        let found = find_copy(cx, of, pair, time);
        known().extend(found.map(|found| (names, (Instant::now(), found))));
        found == Ok(true)
    }
}

/// From when, and until before when. A cluster's times are cut to the millisecond.
fn common_time(one: &SourceStatus, other: &SourceStatus) -> Option<(Time, Time)> {
    let (from, to) = (one.oldest?.max(other.oldest?), one.newest?.min(other.newest?).plus(TICK));
    (from < to).then_some((from, to))
}

fn find_copy(
    cx: &Context,
    of: Collection,
    [one, other]: [Source<'_>; 2],
    (from, to): (Time, Time),
) -> Result<bool, PortError> {
    let list = |(store, source): Source<'_>, since, until, order, limit| {
        let question = Question::from(Condition::Source(source.name.folded()));
        let question = question.and(Condition::Time { since: Some(since), until: Some(until) });
        Ok(store.list(cx, of, &question, Paging { order, after: None, limit })?.hits)
    };
    for order in [Order::Newest, Order::Oldest] {
        for (hit, _) in list(one, from, to, order, PROBES)? {
            let own @ (Some(time), _) = &gist(&hit) else { continue };
            let start = time.floor(TICK);
            let near = list(other, start, start.plus(TICK), order, COMPARED)?;
            if near.iter().any(|(hit, _)| gist(hit) == *own) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// A record without what its way into a cluster may have added.
fn gist(hit: &Hit) -> (Option<Time>, Vec<(Common, String)>) {
    let (record, mut values) = (Searchable::from(hit), Vec::new());
    record.for_each_common(|name, value| {
        values.extend((name != Common::Source).then(|| (name, value.to_owned())));
    });
    (record.timestamp(), values)
}
