//! Why nothing matched, where the cause lies in how the question was put.

use super::Call;
use crate::answer::{Sources, WarningCode};
use crate::argument::{Clause, Selection};
use crate::join::{account, likely_same_host, likely_same_user, short_name};
use crate::port::{Condition, Count, PortError, Question, Test};
use crate::record::{Collection, Common, FieldName, Value};
use crate::text::{Untrusted, refang};

/// How formats and people write "no value".
const UNSET: [&str; 4] = ["", "-", "null", "(empty)"];

impl Call<'_> {
    /// Asks for what only a hint depends on. Its failure or its gaps say nothing of the answer.
    pub(super) fn aside<T>(
        &self,
        ask: impl FnOnce() -> Result<T, PortError>,
    ) -> Result<Option<T>, PortError> {
        // guard: hints_leave_no_gap
        match self.cx.without_gaps(ask) {
            Err(PortError::Stopped) => Err(PortError::Stopped),
            answer => Ok(answer.ok()),
        }
    }

    /// How many records match, if any do and that can be found out.
    fn would_match(&self, selection: &Selection) -> Result<Option<u64>, PortError> {
        let total = self.aside(|| self.total_of(selection.of, &selection.question()))?;
        Ok(total.filter(|total| *total > 0))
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
            explain_values(clause, sources);
            self.explain_type(selection, clause, sources)?;
        }
        self.explain_spelling(selection, sources)?;
        self.explain_other_kind(selection, sources)?;
        self.explain_name(selection.of, &selection.question(), sources)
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
            if is_wider && let Some(count) = self.would_match(&wider)? {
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
            && let Some(count) = self.would_match(&other)?
        {
            let (own, other) = (selection.of.noun(), other.of.noun());
            let message = format!(
                "No {own} matches, but {other}s do: {count}. Give the same filters to search_{other}s."
            );
            sources.warn(WarningCode::OtherKind, message);
        }
        Ok(())
    }

    /// A name or address that records hold in another spelling or field. For another field, a
    /// remote store is not asked: it would search all of them.
    pub(crate) fn explain_name(
        &self,
        of: Collection,
        question: &Question,
        sources: &Sources<'_>,
    ) -> Result<(), PortError> {
        let is_remote = self.store.uses_network();
        if (of == Collection::Events || !is_remote)
            && self.explain_namesakes(of, question, sources)?
        {
            return Ok(());
        }
        if is_remote || question.required().any(|one| matches!(one, Condition::Text(_))) {
            return Ok(());
        }
        let in_any_field = |condition: &'_ Condition| match condition {
            Condition::Host(host) => Some((0, "host", Condition::Text(vec![host.clone()]))),
            Condition::User(user) => Some((1, "user", Condition::Text(vec![user.clone()]))),
            Condition::Ip(ip) if ip.prefix_len() == ip.max_prefix_len() => {
                Some((2, "address", Condition::Mention(ip.addr().into())))
            }
            _ => None,
        };
        let named = question.required().filter_map(|own| Some((own, in_any_field(own)?)));
        let Some((own, (_, field, anywhere))) = named.min_by_key(|(_, (rank, ..))| *rank) else {
            return Ok(());
        };
        let count = self.aside(|| self.total_of(of, &question.replacing(own, anywhere)))?;
        if let Some(count @ 1..) = count {
            let (noun, plural) =
                (of.noun(), if of == Collection::Alerts { "Alerts" } else { "Events" });
            let message = format!(
                "{plural} that hold this {field} in another field or in a longer name: {count}. \
                 Give it to search_{noun}s as query to see them."
            );
            sources.warn(WarningCode::NamedElsewhere, message);
        }
        Ok(())
    }

    /// Whether the question has matches under a host's short or full name, or another form of an
    /// account's.
    fn explain_namesakes(
        &self,
        of: Collection,
        question: &Question,
        sources: &Sources<'_>,
    ) -> Result<bool, PortError> {
        for own in question.required() {
            let (role, names) = match own {
                Condition::Host(name) => (Common::Host, std::slice::from_ref(name)),
                Condition::User(name) => (Common::User, std::slice::from_ref(name)),
                Condition::Field(
                    FieldName::Common(role @ (Common::Host | Common::User)),
                    Test::Is(names),
                ) => (*role, names.as_slice()),
                _ => continue,
            };
            let (is_host, field) = (role == Common::Host, FieldName::Common(role));
            let stem = |name: &Untrusted| match is_host {
                true => short_name(name).map(|(short, _)| short),
                false => Some(account(name.raw()).into()),
            };
            let stems = Vec::from_iter(names.iter().filter_map(stem).filter(|one| !one.is_empty()));
            if stems.is_empty() {
                continue;
            }
            let wider =
                question.replacing(own, Condition::Field(field.clone(), Test::Contains(stems)));
            let count = Count { group_by: vec![field], limit: 10_000, ..Count::default() };
            let counts = self.aside(|| self.store.count(self.cx, of, &wider, &count))?;
            let likely_same = if is_host { likely_same_host } else { likely_same_user };
            let keys = counts.iter().flat_map(|counts| &counts.groups).flat_map(|one| &one.keys);
            let is_namesake = |key: &&Untrusted| names.iter().any(|name| likely_same(key, name));
            let namesakes = Vec::from_iter(keys.filter(is_namesake));
            // guard: namesakes_are_declared
            if !namesakes.is_empty() {
                let message = format!("There are matches under another form of this {role}'s name");
                sources.warn_naming(WarningCode::NamedElsewhere, &message, &namesakes);
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Values that were meant as something other than themselves.
fn explain_values(clause: &Clause, sources: &Sources<'_>) {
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
            sources.warn(WarningCode::LiteralValue, message.to_owned());
        }
        if matches!(test, Test::Is(_)) && texts.iter().any(|text| UNSET.contains(&text.raw())) {
            let message = "Null, empty and a format's mark for unset, such as -, are no values. \
                To find records without one, use exists with not.";
            sources.warn(WarningCode::UnsetValue, message.to_owned());
        }
    }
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
