//! The mentions that pass a [`Watchlist`], and how a store without an index of them finds them.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use super::reading::read_newest;
use super::{
    AlertGroup, Condition, Context, Gap, GapKind, PortError, Question, Span, Store, TriageSet,
    Watchlist,
};
use crate::record::{Collection, Hit, Indicator, Searchable, Severity};
use crate::text::Untrusted;

/// The most records that are read for a hunt, and for a triage.
const READ_FOR_HUNT: usize = 10_000;
const READ_FOR_TRIAGE: usize = 2_000;
/// No further page is read once a call has run so long.
const READING_TIME: Duration = Duration::from_secs(10);

/// The answer to [`Store::mentions`]: for each key, the records that mention it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mentions(HashMap<Untrusted, Span>);

impl Mentions {
    /// The most different keys.
    pub const MAX: usize = 250_000;

    /// Counts further records that mention a key.
    ///
    /// # Errors
    /// [`PortError::TooLarge`] past [`Mentions::MAX`] keys.
    pub fn add(&mut self, key: Untrusted, records: Span) -> Result<(), PortError> {
        let known = self.0.entry(key).or_default();
        *known = known.plus(records);
        // guard: mentions_are_bounded
        if self.0.len() > Self::MAX { Err(PortError::TooLarge) } else { Ok(()) }
    }

    /// Counts one record for each of its mentions that passes. It fails as [`Mentions::add`] does.
    pub fn add_record(
        &mut self,
        record: Searchable<'_>,
        list: &Watchlist,
    ) -> Result<(), PortError> {
        let mut passing = record.mentions().into_iter().filter(|key| list.passes(key));
        passing.try_for_each(|key| self.add(key.into(), Span::at(record.timestamp())))
    }

    /// Each key with its records, in no order.
    pub fn into_spans(self) -> impl Iterator<Item = (Untrusted, Span)> {
        self.0.into_iter()
    }
}

pub(super) fn by_reading(
    store: &(impl Store + ?Sized),
    cx: &Context,
    of: Collection,
    question: &Question,
    list: &Watchlist,
) -> Result<Mentions, PortError> {
    let mut mentions = Mentions::default();
    let add = |hit: &Hit| mentions.add_record(hit.into(), list);
    let searched = "were searched for listed indicators";
    read_or_declare(store, cx, (of, question), READ_FOR_HUNT, searched, add)?;
    Ok(mentions)
}

pub(super) fn triage_by_reading(
    store: &(impl Store + ?Sized),
    cx: &Context,
    question: &Question,
    at_least: usize,
    list: &Watchlist,
) -> Result<TriageSet, PortError> {
    let mut set = store.triage_where(cx, question, at_least)?;
    for group in &mut set.groups {
        let own = std::mem::take(&mut group.indicators);
        let keys =
            own.iter().flat_map(|one| one.host().into_iter().chain([one])).map(Indicator::key);
        group.indicators.extend(keys.filter(|key| list.passes(key)).map(Indicator::of_key));
    }
    if !list.is_empty() && !set.groups.is_empty() {
        let mut question = question.clone();
        // An alert of any severity can be in a group that is kept. Where there are too many to
        // read, the worst are of most use.
        let is_cut = set.alerts > READ_FOR_TRIAGE as u64;
        let least = least_that_fits(&set.groups).filter(|_| is_cut);
        if least.is_some() {
            question = question.and(Condition::Severity { least, most: None });
        }
        let kept: u64 = set.groups.iter().map(|group| group.span.count).sum();
        let mut groups: HashMap<_, _> = set.groups.iter_mut().map(|it| (it.name(), it)).collect();
        let mut read = 0;
        let add = |hit: &Hit| {
            if let Hit::Alert(alert) = hit {
                let own = AlertGroup::watching(alert, list);
                if let Some(group) = groups.get_mut(&own.name()) {
                    group.indicators.extend(own.indicators);
                    read += 1;
                }
            }
            Ok(())
        };
        let searched = "were ranked by intel on all their fields, and the others by their \
            addresses and indicator fields";
        let asked = (Collection::Alerts, &question);
        if read_or_declare(store, cx, asked, READ_FOR_TRIAGE, searched, add)?
            && is_cut
            && read < kept
        {
            let detail = format!("Of the groups' {kept} alerts, only the worst {read} {searched}.");
            declare(store, cx, asked, &detail)?;
        }
    }
    set.groups.iter_mut().for_each(AlertGroup::order_indicators);
    Ok(set)
}

/// The lowest severity down to which all groups can be read, or else the worst.
fn least_that_fits(groups: &[AlertGroup]) -> Option<Severity> {
    let fits = |least: &Severity| {
        let worse = groups.iter().filter(|group| group.severity >= *least);
        worse.map(|group| group.span.count).sum::<u64>() <= READ_FOR_TRIAGE as u64
    };
    let present = BTreeSet::from_iter(groups.iter().map(|group| group.severity));
    present.iter().copied().find(fits).or(present.last().copied())
}

/// Reads the newest matching records, and says whether those were all. If not, it declares a gap.
fn read_or_declare(
    store: &(impl Store + ?Sized),
    cx: &Context,
    (of, question): (Collection, &Question),
    most: usize,
    searched: &str,
    found: impl FnMut(&Hit) -> Result<(), PortError>,
) -> Result<bool, PortError> {
    let is_enough = |read| read >= most || cx.elapsed() > READING_TIME;
    let Some((read, total)) = read_newest(store, cx, (of, question), is_enough, found)? else {
        return Ok(true);
    };
    let detail = format!(
        "Only the newest {read} of {total} {}s {searched}. Narrow the filters, or move until.",
        of.noun()
    );
    // guard: unread_mentions_are_declared
    declare(store, cx, (of, question), &detail).map(|()| false)
}

fn declare(
    store: &(impl Store + ?Sized),
    cx: &Context,
    (of, question): (Collection, &Question),
    detail: &str,
) -> Result<(), PortError> {
    let sources = store.sources(cx)?;
    let holding = sources.iter().filter(|one| one.kind.is_none_or(|kind| kind == of.into()));
    for source in holding.filter(|one| question.allows_source(&one.name)) {
        cx.report_gap(Gap::new(GapKind::Partial, source.name.clone(), detail));
    }
    Ok(())
}
