//! The records that `hunt_intel` searches, and their mentions that intel may list.

use super::both_kinds::{KINDS, ask_both, can_ask};
use crate::answer::{Sources, WarningCode};
use crate::argument::Selection;
use crate::guard::{Guard, Refusal, require};
use crate::port::{Mentions, PortError, Question, Watchlist};
use crate::tool::{Call, SimilarFields};

/// The alerts or the events of one hunt.
pub(super) struct Hunted {
    /// How many the filters select. `None` if there may be some that were not searched.
    pub(super) total: Option<u64>,
    pub(super) question: Question,
    pub(super) mentions: Mentions,
}

/// The alerts, and then the events.
pub(super) fn hunt(
    selection: &Selection,
    list: &Watchlist,
    sources: &Sources<'_>,
    call: &Call<'_>,
) -> Result<([Hunted; 2], SimilarFields), Refusal> {
    require(KINDS.into_iter().any(|of| can_ask(of, selection, sources)), Guard::NoSource)?;
    let count = |of, question: &Question| Ok((call.total_of(of, question)?, ()));
    let (searched, similar_fields) = ask_both(selection, sources, call, count)?;
    let mut both = searched.map(|one| {
        let (total, question) = one.map(|one| (Some(one.total), one.question)).unwrap_or_default();
        Hunted { total, question, mentions: Mentions::default() }
    });
    find(list, &mut both, sources, call)?;
    // guard: hunt_searched_something
    require(both.iter().any(|hunted| hunted.total.is_some()), Guard::SourceFailed)?;
    for (of, hunted) in KINDS.into_iter().zip(&mut both) {
        let is_held = sources.all().iter().any(|one| one.kind == Some(of.into()));
        hunted.total = hunted.total.or((!is_held && !can_ask(of, selection, sources)).then_some(0));
    }
    Ok((both, similar_fields))
}

/// Fills in the mentions that pass the list. Where they are too many, the list gives up its widest
/// entries, so that one such as `0.0.0.0/1` does not hide all else.
fn find(
    list: &Watchlist,
    both: &mut [Hunted; 2],
    sources: &Sources<'_>,
    call: &Call<'_>,
) -> Result<(), Refusal> {
    let mut attempt = |list: &Watchlist| {
        for (of, hunted) in KINDS.into_iter().zip(&mut *both) {
            if hunted.total > Some(0) && !list.is_empty() {
                let ask = || call.store.mentions(call.cx, of, &hunted.question, list);
                let found = sources.also(of.into(), ask)?;
                hunted.total = hunted.total.filter(|_| found.is_some());
                hunted.mentions = found.unwrap_or_default();
            }
        }
        Ok(())
    };
    let mut steps = vec![
        (list.clone(), None),
        (list.without_wide_networks(), Some("a listed network wider than /16 (IPv6: /48)")),
        (list.exact(), Some("a listed network or parent domain")),
    ];
    steps.dedup_by(|later, earlier| later.0 == earlier.0);
    for (list, left_out) in steps {
        match attempt(&list) {
            Err(PortError::TooLarge) => continue,
            outcome => outcome?,
        }
        // guard: narrowed_hunt_is_declared
        if let Some(left_out) = left_out {
            let message = format!(
                "More than {} values match, so those that match only {left_out} are left out. Narrow the filters to see them.",
                Mentions::MAX
            );
            sources.warn(WarningCode::Partial, message);
        }
        return Ok(());
    }
    Err(Guard::HuntTooLarge.into())
}
