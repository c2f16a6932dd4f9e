//! The records that `hunt_intel` searches, and their mentions that intel may list.

use crate::answer::{Sources, WarningCode};
use crate::argument::Selection;
use crate::guard::{Guard, Refusal, require};
use crate::port::{Mentions, PortError, Question, Watchlist};
use crate::record::{Collection, RecordKind};
use crate::tool::{Call, Found, SimilarFields};

const KINDS: [Collection; 2] = [Collection::Alerts, Collection::Events];

/// The alerts or the events of one hunt.
#[derive(Default)]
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
    let alert_filter = selection.alert_filter();
    // guard: hunt_declares_skipped_events
    if let Some(name) = alert_filter.filter(|_| Call::has_events(sources)) {
        let message = format!(
            "No event has {name}, so events were not searched. Leave it out to hunt in them too."
        );
        sources.warn(WarningCode::OtherKind, message);
    }
    let is_asked = KINDS
        .map(|of| (of == Collection::Alerts || alert_filter.is_none()) && sources.uses(of.into()));
    require(is_asked.contains(&true), Guard::NoSource)?;

    let (mut both, mut asked) = (<[Hunted; 2]>::default(), Vec::new());
    for ((of, hunted), is_asked) in KINDS.into_iter().zip(&mut both).zip(is_asked) {
        let own = Selection { of, ..selection.clone() };
        if is_asked {
            hunted.total = sources.also(of.into(), || call.total_of(of, &own.question()))?;
            asked.push((own, hunted));
        } else if sources.all().iter().all(|one| one.kind != Some(RecordKind::from(of))) {
            hunted.total = Some(0);
        }
    }
    let similar_fields = check(&mut asked, sources, call)?;
    find(list, &mut asked, sources, call)?;
    // guard: hunt_searched_something
    require(asked.iter().any(|(_, hunted)| hunted.total.is_some()), Guard::SourceFailed)?;
    Ok((both, similar_fields))
}

/// Settles each kind's question, with the warnings that a search would give.
fn check(
    asked: &mut [(Selection, &mut Hunted)],
    sources: &Sources<'_>,
    call: &Call<'_>,
) -> Result<SimilarFields, Refusal> {
    let any_matches = asked.iter().any(|(_, hunted)| hunted.total > Some(0));
    let (unsaid, mut similar_fields) = (call.sources()?, None);
    for (own, hunted) in asked {
        let (of, Some(total)) = (own.of, hunted.total) else { continue };
        let count = |own: &Selection| {
            let is_same = own.respelt.is_empty();
            let total = if is_same { total } else { call.total_of(of, &own.question())? };
            Ok(Found { answer: total, total, unseen: Vec::new() })
        };
        // A field or a source may be one kind's alone, which is no mistake.
        let is_for_other_kind = any_matches && total == 0;
        let told = if is_for_other_kind { &unsaid } else { sources };
        let (total, similar) = sources.also(of.into(), || call.ask(own, told, count))?.unzip();
        (hunted.total, hunted.question) = (total, own.question());
        if !is_for_other_kind {
            similar_fields = similar_fields.or(similar.flatten());
        }
        let question = &hunted.question;
        let mut holding = sources.all().iter().filter(|one| one.kind == Some(of.into()));
        if any_matches && holding.any(|one| question.allows_source(&one.name)) {
            sources.also(of.into(), || {
                if is_for_other_kind {
                    call.check_question(of, question, sources)?;
                }
                // Alerts and events often name one machine differently.
                let is_said = of == Collection::Events && !is_for_other_kind;
                Ok(is_said || call.explain_namesakes(of, question, sources)?)
            })?;
        }
    }
    Ok(similar_fields)
}

/// Fills in the mentions that pass the list. Where they are too many, the list gives up its widest
/// entries, so that one such as `0.0.0.0/1` does not hide all else.
fn find(
    list: &Watchlist,
    asked: &mut [(Selection, &mut Hunted)],
    sources: &Sources<'_>,
    call: &Call<'_>,
) -> Result<(), Refusal> {
    let mut attempt = |list: &Watchlist| {
        for (Selection { of, .. }, hunted) in &mut *asked {
            let of = *of;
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
