//! Asks for a technique under its revoked and its present ids at once.

use super::fallback::MAX_JUDGED;
use super::{AlertFilter, Condition, Context, Gap, GapKind, PortError, Question, Store, Test};
use crate::record::{Common, FieldName, Technique};

impl Question {
    /// The alerts with this technique or a sub-technique, under any id that ATT&CK has had for it.
    pub fn technique(id: &Technique) -> Self {
        let (successors, predecessors) = id.equivalents();
        if successors.is_empty() && predecessors.is_empty() {
            return Condition::Technique(id.clone()).into();
        }
        let covering = [id].into_iter().chain(successors).cloned().map(Condition::Technique);
        // These match whole, as the sub-techniques of a revoked id may have gone elsewhere.
        let whole = Vec::from_iter(predecessors.iter().map(|id| id.as_str().into()));
        let whole = Some(whole).filter(|ids| !ids.is_empty()).map(Test::Is);
        let whole = whole.map(|test| Condition::Field(FieldName::Common(Common::Technique), test));
        Self::Any(covering.chain(whole).map(Self::Condition).collect())
    }

    /// The id and its equivalents, if [`Question::technique`] made this of several.
    fn as_technique(&self) -> Option<(&Technique, Vec<&'static Technique>)> {
        let Self::Any(parts) = self else { return None };
        let Self::Condition(Condition::Technique(id)) = parts.first()? else { return None };
        let (successors, predecessors) = id.equivalents();
        (*self == Self::technique(id)).then(|| (id, [successors, predecessors].concat()))
    }
}

/// The question for a store whose filter takes one technique. The equivalent ids are left out if
/// no alert has one, and with a gap if the alerts are too many to judge.
pub(super) fn for_filters(
    store: &(impl Store + ?Sized),
    cx: &Context,
    question: &Question,
) -> Result<Question, PortError> {
    let (filter, _) = AlertFilter::split(question);
    let total = |technique: Option<&Technique>| {
        let filter = AlertFilter { technique: technique.cloned(), ..filter.clone() };
        store.search(cx, &filter, None, 0).map(|page| page.total)
    };
    let narrowed = |part: &Question| {
        let Some((id, others)) = part.as_technique() else { return Ok(part.clone()) };
        let counts = others.into_iter().map(|other| total(Some(other)));
        if counts.sum::<Result<u64, PortError>>()? > 0 {
            if total(filter.technique.as_ref())? <= MAX_JUDGED as u64 {
                return Ok(part.clone());
            }
            let detail = "Alerts that have the technique under a revoked or a newer id were left \
                out, as there are too many alerts to judge. Narrow the question.";
            // guard: equivalent_ids_are_declared
            cx.report_gap(Gap::new(GapKind::Partial, "alerts".into(), detail));
        }
        Ok(Condition::Technique(id.clone()).into())
    };
    question.conjuncts().into_iter().map(narrowed).collect::<Result<_, _>>().map(Question::All)
}
