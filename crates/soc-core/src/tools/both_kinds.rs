//! One set of filters, put to alerts and events alike.

use crate::answer::{Sources, WarningCode};
use crate::argument::Selection;
use crate::guard::Refusal;
use crate::port::{PortError, Question};
use crate::record::Collection;
use crate::tool::{Call, Found, SimilarFields};

pub(super) const KINDS: [Collection; 2] = [Collection::Alerts, Collection::Events];

/// What the alerts or the events gave.
pub(super) struct Searched<T> {
    /// The filters, with their fields spelt as this kind's records do.
    pub(super) question: Question,
    pub(super) total: u64,
    pub(super) answer: T,
}

/// The alerts, and then the events. `None` for a kind that was not searched.
pub(super) type Both<T> = [Option<Searched<T>>; 2];

/// Whether the filters can be put to this kind, and a source can answer for it.
pub(super) fn can_ask(of: Collection, selection: &Selection, sources: &Sources<'_>) -> bool {
    let fits = || Call::has_events(sources) && selection.alert_filter().is_none();
    (of == Collection::Alerts || fits()) && sources.uses(of.into())
}

/// Asks each kind, with the warnings that a search would give. `ask` gives how many records match
/// beside its answer.
pub(super) fn ask_both<T>(
    selection: &Selection,
    sources: &Sources<'_>,
    call: &Call<'_>,
    ask: impl Fn(Collection, &Question) -> Result<(u64, T), PortError>,
) -> Result<(Both<T>, SimilarFields), Refusal> {
    // guard: skipped_events_are_declared
    if let Some(name) = selection.alert_filter().filter(|_| Call::has_events(sources)) {
        let message = format!(
            "No event has {name}, so events were not searched. Leave it out to search them too."
        );
        sources.warn(WarningCode::OtherKind, message);
    }
    let search = |own: &Selection| {
        let question = own.question();
        let (total, answer) = ask(own.of, &question)?;
        Ok(Searched { question, total, answer })
    };
    let mut both: Both<T> = [None, None];
    for (of, searched) in KINDS.into_iter().zip(&mut both) {
        if can_ask(of, selection, sources) {
            *searched =
                sources.also(of.into(), || search(&Selection { of, ..selection.clone() }))?;
        }
    }

    let any_matches = both.iter().flatten().any(|searched| searched.total > 0);
    let is_doubted = !any_matches || selection.clauses.iter().any(|clause| clause.not);
    // A field is unknown only if it is to both kinds, and that is said once.
    let mut quiet = None;
    if is_doubted && both.iter().all(Option::is_some) {
        for of in KINDS {
            if quiet.is_none() && call.lacks_a_field(of, selection)? {
                quiet = Some(of);
            }
        }
    }
    let (unsaid, mut similar_fields) = (call.sources()?, None);
    for (of, searched) in KINDS.into_iter().zip(&mut both) {
        let Some(first) = searched.take() else { continue };
        let again = |own: &Selection| {
            let answer = (!own.respelt.is_empty()).then(|| search(own)).transpose()?;
            Ok(Found { total: answer.as_ref().unwrap_or(&first).total, answer, unseen: Vec::new() })
        };
        // A field or a source may be one kind's alone, which is no mistake.
        let is_for_other_kind = (any_matches && first.total == 0) || quiet == Some(of);
        let told = if is_for_other_kind { &unsaid } else { sources };
        let checked = || call.ask(&mut Selection { of, ..selection.clone() }, told, again);
        let Some((respelt, similar)) = sources.also(of.into(), checked)? else { continue };
        let Searched { question, .. } = searched.insert(respelt.unwrap_or(first));
        if !is_for_other_kind {
            similar_fields = similar_fields.or(similar);
        }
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
    Ok((both, similar_fields))
}
