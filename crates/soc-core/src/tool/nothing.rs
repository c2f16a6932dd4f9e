//! Why nothing matched, where the cause lies in how the question was put.

use std::time::Duration;

use super::Call;
use crate::answer::{Sources, WarningCode};
use crate::argument::{Clause, Selection};
use crate::port::{Condition, PortError, Question, Test};
use crate::record::{Common, FieldName, Value};
use crate::text::{Untrusted, refang};

/// How formats and people write "no value".
const UNSET: [&str; 4] = ["", "-", "null", "(empty)"];
/// Once a call has run so long, it looks for no further hint: its answer must not time out.
const HINT_TIME: Duration = Duration::from_secs(8);

impl Call<'_> {
    /// Asks for what only a hint depends on. Its failure or its gaps say nothing of the answer.
    pub(crate) fn aside<T>(
        &self,
        ask: impl FnOnce() -> Result<T, PortError>,
    ) -> Result<Option<T>, PortError> {
        // guard: hints_leave_no_gap
        match self.cx.without_gaps(ask) {
            Err(PortError::Stopped) => Err(PortError::Stopped),
            answer => Ok(answer.ok()),
        }
    }

    /// How many records match, if that can be found out in good time.
    fn would_match(&self, selection: &Selection) -> Result<Option<u64>, PortError> {
        if self.cx.elapsed() > HINT_TIME {
            return Ok(None);
        }
        self.aside(|| self.total_of(selection.of, &selection.question()))
    }

    pub(super) fn explain_nothing(
        &self,
        selection: &Selection,
        sources: &Sources<'_>,
    ) -> Result<(), PortError> {
        // guard: literal_query_is_declared
        if selection.query_looks_like_syntax {
            let message = "query looks like search syntax, and was taken as literal text: it has \
                no operators, fields, quotes, wildcards or patterns. Give one plain piece of text, \
                and put the rest in host, user, ip, where and the other filters.";
            sources.warn(WarningCode::LiteralQuery, message.to_owned());
        }
        for clause in selection.clauses.iter().filter(|clause| !clause.not) {
            for (code, message) in misreadings(clause) {
                sources.warn(code, message.to_owned());
            }
            self.explain_type(selection, clause, sources)?;
        }
        self.explain_absent(selection, sources)?;
        self.explain_no_tactics(selection, sources)?;
        self.explain_spelling(selection, sources)?;
        self.explain_other_kind(selection, sources)?;
        self.explain_name(selection.of, &selection.question(), sources)
    }

    /// A negated condition that was meant otherwise, and so rules out nothing.
    pub(super) fn explain_negated(
        &self,
        selection: &Selection,
        sources: &Sources<'_>,
    ) -> Result<(), PortError> {
        for clause in selection.clauses.iter().filter(|clause| clause.not) {
            let warnings = misreadings(clause);
            let clauses = || vec![Clause { not: false, ..clause.clone() }];
            if !warnings.is_empty()
                && self.would_match(&Selection { clauses: clauses(), ..selection.clone() })?
                    == Some(0)
            {
                for (code, message) in warnings {
                    sources.warn(code, message.to_owned());
                }
            }
        }
        Ok(())
    }

    /// A field of other records than those that the rest of the question selects, such as another
    /// vendor's name for the same thing.
    fn explain_absent(
        &self,
        selection: &Selection,
        sources: &Sources<'_>,
    ) -> Result<(), PortError> {
        for (place, clause) in selection.clauses.iter().enumerate() {
            let FieldName::Original(_) = selection.field(&clause.field) else { continue };
            let mut others = selection.clone();
            others.clauses.remove(place);
            if clause.not
                || clause.tests == [Test::Exists]
                || others.question() == Question::default()
            {
                continue;
            }
            let mut having = others.clone();
            having.clauses.push(Clause { tests: vec![Test::Exists], ..clause.clone() });
            if self.would_match(&having)? == Some(0)
                && let Some(count @ 1..) = self.would_match(&others)?
            {
                let message = format!(
                    "None of the {count} {}(s) that meet the other filters has the field {}. \
                     describe_fields with those filters shows their fields.",
                    selection.of.noun(),
                    clause.field.text().shortened(96)
                );
                sources.warn(WarningCode::AbsentField, message);
                break;
            }
        }
        Ok(())
    }

    /// Many sources say nothing of ATT&CK.
    fn explain_no_tactics(
        &self,
        selection: &Selection,
        sources: &Sources<'_>,
    ) -> Result<(), PortError> {
        if selection.tactics.is_empty() || self.cx.elapsed() > HINT_TIME {
            return Ok(());
        }
        let has_one = Condition::Field(FieldName::Common(Common::Tactic), Test::Exists);
        let others = Selection { tactics: &[], ..selection.clone() }.question();
        let without = others.and(!Question::from(has_one));
        if let Some(count @ 1..) = self.aside(|| self.total(&without))? {
            let message = format!(
                "{count} alert(s) that meet the other filters have no ATT&CK tactic or known \
                 technique, so no tactic finds them."
            );
            sources.warn(WarningCode::AbsentField, message);
        }
        Ok(())
    }

    /// A comparison or a network, on a field whose values are of another type.
    fn explain_type(
        &self,
        selection: &Selection,
        clause: &Clause,
        sources: &Sources<'_>,
    ) -> Result<(), PortError> {
        let (fields, all) = ([selection.field(&clause.field)], Question::default());
        let Some(test @ (Test::Compare(..) | Test::InNetwork(_))) = clause.tests.first() else {
            return Ok(());
        };
        if fields == [FieldName::Any] {
            return Ok(());
        }
        let examples =
            self.aside(|| self.store.examples(self.cx, selection.of, &all, &fields, 10))?;
        let examples = examples.unwrap_or_default().concat();
        let compares = |example: &Untrusted| match (test, Value::of(example.raw())) {
            (Test::Compare(_, threshold), value) => threshold.order_of(&value).is_some(),
            (_, value) => matches!(value, Value::Address(_)),
        };
        if !examples.is_empty() && !examples.iter().any(compares) {
            let message = "A field's values are not the numbers, times or addresses that its \
                condition compares. describe_fields shows its type and examples.";
            sources.warn(WarningCode::WrongType, message.to_owned());
        }
        Ok(())
    }

    /// Values that records hold in another form.
    fn explain_spelling(
        &self,
        selection: &Selection,
        sources: &Sources<'_>,
    ) -> Result<(), PortError> {
        type Respell = fn(&Test) -> Option<Test>;
        let forms: [(Respell, &str); 3] = [
            (as_end_of_path, "at the end of a path or a longer name: use ends_with"),
            (|test| respelt(test, |text| text.replace('\\', r"\\")), "with each backslash doubled"),
            (|test| respelt(test, |text| refang(text).to_string()), "without its defanging"),
        ];
        for (respell, how) in forms {
            let (mut wider, mut is_wider) = (selection.clone(), false);
            for clause in wider.clauses.iter_mut().filter(|clause| !clause.not) {
                let more = Vec::from_iter(clause.tests.iter().filter_map(respell));
                is_wider |= !more.is_empty();
                clause.tests.extend(more);
            }
            if is_wider && let Some(count @ 1..) = self.would_match(&wider)? {
                let noun = selection.of.noun();
                let message = format!("In {count} {noun}(s), a value of where occurs {how}.");
                sources.warn(WarningCode::LiteralValue, message);
                break;
            }
        }
        Ok(())
    }

    /// Text or conditions that alerts meet and events do not, or the reverse.
    fn explain_other_kind(
        &self,
        selection: &Selection,
        sources: &Sources<'_>,
    ) -> Result<(), PortError> {
        let has_text = !selection.filter.needles.is_empty();
        let other = Selection { of: selection.of.other(), ..selection.clone() };
        // A remote store would search all its fields for a text.
        let is_worth_asking = match has_text {
            true => !self.store.uses_network(),
            false => selection.clauses.iter().any(|clause| !clause.not),
        };
        if is_worth_asking
            && selection.alert_filter().is_none()
            && sources.holds(other.of.into())
            && let Some(count @ 1..) = self.would_match(&other)?
        {
            let (own, other) = (selection.of.noun(), other.of.noun());
            let message = format!(
                "No {own} matches, but {other}s do: {count}. Give the same filters to search_{other}s."
            );
            sources.warn(WarningCode::OtherKind, message);
        }
        Ok(())
    }
}

/// Values that were meant as something other than themselves.
fn misreadings(clause: &Clause) -> Vec<(WarningCode, &'static str)> {
    let mut found = Vec::new();
    for test in &clause.tests {
        let (Test::Is(texts)
        | Test::Contains(texts)
        | Test::StartsWith(texts)
        | Test::EndsWith(texts)) = test
        else {
            continue;
        };
        if texts.iter().any(|text| text.raw().contains('*')) {
            let message = "A * in a value of where is literal text, and no wildcard. Use contains, \
                starts_with, ends_with or exists.";
            found.push((WarningCode::LiteralValue, message));
        }
        if matches!(test, Test::Is(_)) && texts.iter().any(|text| UNSET.contains(&text.raw())) {
            let message = "Null, empty and a format's mark for unset, such as -, are no values. \
                To find records without one, use exists with not.";
            found.push((WarningCode::UnsetValue, message));
        }
    }
    found
}

/// `is cmd.exe`, where records hold `C:\Windows\System32\cmd.exe`.
fn as_end_of_path(test: &Test) -> Option<Test> {
    let Test::Is(texts) = test else { return None };
    let words = texts.iter().filter(|text| !text.is_empty() && Value::typed(text.raw()).is_none());
    let ends =
        words.flat_map(|text| ['\\', '/'].map(|mark| format!("{mark}{}", text.raw()).into()));
    Some(Vec::from_iter(ends)).filter(|ends| !ends.is_empty()).map(Test::EndsWith)
}

/// The same test of those of its texts that `respell` changes.
fn respelt(test: &Test, respell: fn(&str) -> String) -> Option<Test> {
    let (texts, same_test): (_, fn(_) -> _) = match test {
        Test::Is(texts) => (texts, Test::Is),
        Test::Contains(texts) => (texts, Test::Contains),
        Test::StartsWith(texts) => (texts, Test::StartsWith),
        Test::EndsWith(texts) => (texts, Test::EndsWith),
        Test::InNetwork(_) | Test::Compare(..) | Test::Exists => return None,
    };
    let changed = |text: &Untrusted| Some(respell(text.raw()).into()).filter(|new| new != text);
    Some(Vec::from_iter(texts.iter().filter_map(changed)))
        .filter(|new| !new.is_empty())
        .map(same_test)
}
