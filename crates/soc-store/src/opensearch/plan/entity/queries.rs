//! The documents that may have a value for a clue.

use serde_json::json;
use soc_core::record::Value;

use super::clue::{Clue, Reach, Verdict};
use super::sought::Sought;
use crate::opensearch::bounds::{Bounds, Doubt};
use crate::opensearch::layout::Kind;
use crate::opensearch::oddity::Oddity;
use crate::opensearch::plan::Planner;
use crate::opensearch::plan::needle::Needle;
use crate::opensearch::plan::pattern::length;
use crate::opensearch::plan::text::{equal_in_any_case, in_typed};
use crate::opensearch::query::Query;

impl Planner<'_> {
    /// Whether an equal value may hold none of this text: to an event, `7` is `0x7`.
    pub(super) fn has_other_digits(&self, text: &str) -> bool {
        self.holds_events() && matches!(Value::typed(text), Some(Value::Number(_) | Value::Time(_)))
    }

    /// The documents in which the view may have a value that does for any of these clues on it.
    /// Rough ones are more, and cheaper to ask for.
    pub(in crate::opensearch) fn candidates(&self, clues: &[&Clue<'_>], is_rough: bool) -> Query {
        let Some(view) = clues.first().and_then(|clue| clue.column.view) else {
            return Query::Nothing;
        };
        let field = view.field.as_str();
        let typed = |clue: &&Clue<'_>| match (&view.kind, Value::typed(&clue.test.text)) {
            _ if clue.test.reach == Reach::Anywhere => {
                in_typed(view, &Needle::part(&clue.test.text)).maybe
            }
            (Kind::Address, Some(Value::Address(address))) => Query::terms(field, [address]),
            (Kind::Number { is_whole: true }, Some(Value::Number(number))) => {
                let most = i64::MAX >> (64 - view.bits.clamp(8, 64));
                let held = number.as_integer().filter(|it| (-most - 1..=most).contains(it));
                Query::any(held.map(|it| Query::range(field, json!({"gte": it, "lte": it}))))
            }
            (Kind::Number { .. }, Some(Value::Number(_))) => Query::exists(field),
            _ => Query::Nothing,
        };
        match view.kind {
            Kind::Keyword { .. } if self.is_cheap_only => Query::exists(field),
            Kind::Keyword { .. } => {
                let all = clues.iter().flat_map(|it| it.sought());
                let all = all.map(|it| if is_rough { it.rough() } else { it });
                Sought::query(field, &Vec::from_iter(all))
            }
            _ => Query::any(clues.iter().map(typed)),
        }
    }

    /// The documents that show a value for one of these clues on a column to be past the limit,
    /// beside a shorter one.
    pub(in crate::opensearch) fn long_candidates(&self, clues: &[&Clue<'_>]) -> Query {
        let long = clues.iter().filter(|clue| clue.may_be_past_limit());
        let texts = long.map(|clue| clue.test.text.as_str());
        Query::any(clues.first().map(|clue| self.long_beside_with(&clue.column, texts)))
    }

    /// What can be said of the values that the view shows, without a list of them.
    pub(in crate::opensearch) fn unlisted(&self, clue: &Clue<'_>) -> Bounds {
        let Some(view) = clue.column.view else { return Query::Nothing.into() };
        let (field, text, maybe) = (&view.field, &clue.test.text, self.candidates(&[clue], false));
        let is_proof = Query::all_if(clue.judge(text) == Verdict::Yes && !view.is_altered);
        let (sure, doubt) = match view.kind {
            Kind::Keyword { .. } if self.is_cheap_only => {
                let sure = is_proof & equal_in_any_case(field, text);
                return Bounds::between(sure, maybe, Doubt::Expensive);
            }
            Kind::Keyword { .. } if !view.is_altered => {
                let proofs = clue.test.proofs.iter().map(|proof| Query::regexp(field, proof));
                (Query::any(proofs), Doubt::TooManyValues)
            }
            Kind::Address if clue.test.reach != Reach::Anywhere => {
                (is_proof & maybe.clone(), Doubt::NotText)
            }
            _ => (Query::Nothing, Doubt::NotText),
        };
        Bounds::between(sure, maybe.clone(), doubt).guessing(maybe)
    }

    /// The documents that may have a value for the clue which the view does not show. With
    /// `is_beside`, such a value may stand beside one that it does show.
    pub(in crate::opensearch) fn unshown(&self, clue: &Clue<'_>, is_beside: bool) -> Bounds {
        let column = &clue.column;
        let Some(stored) = column.stored else { return column.hidden.clone() };
        let each =
            |test: &dyn Fn(&Needle) -> Bounds| Bounds::every(clue.needles().iter().map(test));
        let limited = column.view.filter(|view| !view.is_altered && view.limit().is_some());
        let (hidden, holding) = match (limited, stored.text()) {
            (None, _)
                if column.hidden.maybe == Query::Nothing
                    || column.view.is_some_and(|it| it.is_lenient) =>
            {
                return column.hidden.clone();
            }
            (None, _) if self.has_other_digits(&clue.test.text) => return column.hidden.clone(),
            (None, _) => (column.hidden.clone(), each(&|needle| self.holds(stored, needle))),
            _ if !clue.may_be_past_limit() => return Query::Nothing.into(),
            (Some(_), Some(words)) => {
                let hidden = if is_beside { Query::All } else { column.hidden.maybe.clone() };
                (
                    Bounds::unknown(hidden, Doubt::Long),
                    each(&|needle| self.in_tokens(words, needle)),
                )
            }
            (Some(view), None) => {
                let is_long = clue.test.may_be_long || Some(length(&clue.test.text)) > view.limit();
                let lacking = Query::all_if(is_beside && column.has(Oddity::LongBeside))
                    | !Query::exists(&view.field);
                let lacking = Query::all_if(is_long && !column.marks_long()) & lacking;
                return column.hidden.clone() | Bounds::unknown(lacking, Doubt::Long);
            }
        };
        let likely = hidden.maybe.clone() & holding.likely;
        Bounds { sure: Query::Nothing, likely, maybe: hidden.maybe & holding.maybe, ..hidden }
    }
}
