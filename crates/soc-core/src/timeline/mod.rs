//! Folds any number of alerts or events into a few entries, without losing the odd one.
//!
//! Noise is interleaved, so records are folded over the whole window. Each action gets an entry,
//! and so does each [odd](odd) value. The room that is left goes to telling entries apart.

mod facet;
mod odd;

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

pub(crate) use self::facet::NAMES;
use self::facet::{Facet, is_telling};
use crate::port::{Alike, Combination, Context, PortError, Question, Span, Store};
use crate::record::{Collection, Common};
use crate::text::Untrusted;

/// A longer pause ends a run.
const PAUSE: Duration = Duration::from_secs(3_600);
/// Where events have more actions than this, those are free text, and are not told apart.
const MOST_ACTIONS: usize = 150;
/// So many entries are kept for telling processes, logons and the like apart.
const FOR_TELLING: usize = 10;
/// What records are told apart by, if they differ in few enough ways: all the names, or the first few.
const DETAIL: [(usize, Option<Duration>); 5] =
    [(NAMES.len(), Some(PAUSE)), (NAMES.len(), None), (9, None), (6, None), (0, None)];

/// The matching records, told apart as far as their number allows.
pub(crate) fn read(
    store: &dyn Store,
    cx: &Context,
    of: Collection,
    question: &Question,
) -> Result<Vec<Combination>, PortError> {
    for (names, interval) in DETAIL {
        let names = NAMES.get(..names).unwrap_or_default();
        match store.combinations(cx, of, question, Alike { names, interval }) {
            Err(PortError::TooLarge) => {}
            answer => return answer,
        }
    }
    Err(PortError::TooLarge)
}

/// Records that the timeline shows as one step.
#[derive(Default)]
pub(crate) struct Entry<'c> {
    parts: Vec<&'c Combination>,
    /// The name under which they have a value that few others have.
    pub(crate) odd: Option<Common>,
}

/// How the records of an entry compare under one name.
pub(crate) struct Spread {
    /// How many different values they have. Having none counts as one.
    pub(crate) values: usize,
    /// Whether all have a value, and these differ at most in their numbers.
    pub(crate) is_alike: bool,
}

impl<'c> Entry<'c> {
    pub(crate) fn span(&self) -> Span {
        self.parts.iter().map(|part| part.span).fold(Span::default(), Span::plus)
    }

    /// The part with its oldest record.
    pub(crate) fn oldest(&self) -> Option<&'c Combination> {
        let age = |part: &&Combination| (part.span.first.is_none(), part.span.first, part.example);
        self.parts.iter().copied().min_by_key(age)
    }

    /// An id that finds that record.
    pub(crate) fn example_id(&self) -> Option<Untrusted> {
        let part = self.oldest()?;
        Some(part.example_id.clone().unwrap_or_else(|| part.example.to_id().into()))
    }

    /// For each name under which some of its records have a value.
    pub(crate) fn spreads(&self) -> impl Iterator<Item = (Common, Spread)> {
        NAMES.into_iter().filter_map(|name| {
            let (exact, pattern) = (Facet::exact(name), Facet::pattern(name));
            let values: HashSet<_> = self.parts.iter().map(|part| exact.of(part)).collect();
            let first = self.parts.first().and_then(|part| pattern.of(part));
            let is_alike = first.is_some() && self.parts.iter().all(|it| pattern.of(it) == first);
            let spread = Spread { values: values.len(), is_alike };
            values.iter().any(Option::is_some).then_some((name, spread))
        })
    }

    fn with(&self, parts: Vec<&'c Combination>) -> Self {
        Self { parts, odd: self.odd }
    }

    /// One entry for each value, unless there are more than `most`.
    fn split(&self, facet: Facet, most: usize) -> Option<Vec<Self>> {
        let mut by_value: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for part in &self.parts {
            by_value.entry(facet.of(part)).or_default().push(*part);
            if by_value.len() > most {
                return None;
            }
        }
        Some(by_value.into_values().map(|parts| self.with(parts)).collect())
    }

    /// One entry for each run, likewise.
    fn runs(&self, most: usize) -> Option<Vec<Self>> {
        let (mut parts, mut runs, mut end) = (self.parts.clone(), Vec::<Vec<_>>::new(), None);
        parts.sort_by_key(|part| part.span.first);
        for part in parts {
            match runs.last_mut() {
                Some(run) if part.span.first <= end => run.push(part),
                _ => runs.push(vec![part]),
            }
            end = end.max(part.span.last.map(|last| last.plus(PAUSE)));
        }
        (runs.len() <= most).then(|| runs.into_iter().map(|parts| self.with(parts)).collect())
    }
}

/// At most `room` entries, or a few more than there are actions. Each record is in one.
pub(crate) fn fold(all: &[Combination], of: Collection, room: usize) -> Vec<Entry<'_>> {
    let whole = Entry { parts: all.iter().collect(), odd: None };
    let actions = by_action(whole, of);
    let (mut entries, rest) = odd::take(actions, room.saturating_sub(FOR_TELLING));
    entries.extend(rest);
    // Processes and logons tell the story, so they get the room before module loads do.
    let telling_room = room.max(entries.len() + FOR_TELLING);
    for (only_telling, room) in [(true, telling_room), (false, room * 3 / 4)] {
        let is_next =
            |entry: &Entry<'_>| !only_telling || entry.parts.iter().all(|it| is_telling(it));
        for facet in Facet::in_order(of) {
            refine(&mut entries, room, |entry, most| {
                is_next(entry).then(|| entry.split(facet, most))?
            });
        }
        refine(&mut entries, room, |entry, most| is_next(entry).then(|| entry.runs(most))?);
    }
    entries
}

fn by_action(whole: Entry<'_>, of: Collection) -> Vec<Entry<'_>> {
    let (action, pattern) = (Facet::exact(Common::Action), Facet::pattern(Common::Action));
    match of {
        // guard: timeline_hides_no_alert
        Collection::Alerts => {
            let titles = whole.split(action, usize::MAX).into_iter().flatten();
            let severity = Facet::exact(Common::Severity);
            titles.filter_map(|title| title.split(severity, usize::MAX)).flatten().collect()
        }
        Collection::Events => {
            let split = |facet| whole.split(facet, MOST_ACTIONS);
            split(action).or_else(|| split(pattern)).unwrap_or_else(|| vec![whole])
        }
    }
}

/// Splits entries while there is room, those with the fewest pieces first.
fn refine<'c>(
    entries: &mut Vec<Entry<'c>>,
    room: usize,
    split: impl Fn(&Entry<'c>, usize) -> Option<Vec<Entry<'c>>>,
) {
    let Some(mut left @ 1..) = room.checked_sub(entries.len()) else { return };
    let mut splits =
        Vec::from_iter(entries.drain(..).map(|entry| (split(&entry, left + 1), entry)));
    splits.sort_by_key(|(pieces, _)| pieces.as_ref().map(Vec::len));
    for (pieces, entry) in splits {
        match pieces.filter(|pieces| pieces.len() <= left + 1) {
            Some(pieces) => {
                left = left + 1 - pieces.len();
                entries.extend(pieces);
            }
            None => entries.push(entry),
        }
    }
}
