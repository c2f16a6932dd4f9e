//! Fields that a call names and no record has. Without a word, each would pass for "nothing found".

use super::Call;
use super::similar::{same_but_for_case, similar};
use crate::answer::{Shown, Sources, WarningCode};
use crate::argument::{FieldArgument, Selection};
use crate::port::{Condition, PortError, Question, Test};
use crate::record::{Collection, FieldName};

/// How many unknown fields a warning names.
const NAMED: usize = 4;

/// What a store answered.
pub(crate) struct Found<T> {
    pub(crate) answer: T,
    /// How many records matched.
    pub(crate) total: u64,
    /// The fields that the call names outside `where`, less those that the answer shows to exist.
    pub(crate) unseen: Vec<FieldArgument>,
}

/// Fields that the caller may have meant. `None` if it named no unknown one.
pub(crate) type SimilarFields = Option<Vec<Shown>>;

impl Call<'_> {
    /// Asks the store, and warns of all that its answer does not show by itself. A field that
    /// records have only in another letter case is respelt in `selection`, and asked for again.
    pub(crate) fn ask<T>(
        &self,
        selection: &mut Selection,
        sources: &Sources<'_>,
        ask: impl Fn(&Selection) -> Result<Found<T>, PortError>,
    ) -> Result<(T, SimilarFields), PortError> {
        let (of, mut found) = (selection.of, ask(selection)?);
        let doubted = selection.clauses.iter().filter(|clause| clause.not || found.total == 0);
        let doubted = doubted.map(|clause| &clause.field).chain(&found.unseen);
        let mut unknown = self.absent(of, doubted, sources)?;
        let mut suggested = None;
        // guard: unknown_field_is_declared
        if !unknown.is_empty() {
            let all = Question::default();
            let known = self.aside(|| self.store.fields(self.cx, of, &all))?.unwrap_or_default();
            unknown.retain(|name| {
                let meant = same_but_for_case(name, of, &known);
                selection.respelt.extend(meant.map(|meant| (name.field(of), meant.clone())));
                meant.is_none()
            });
            if !selection.respelt.is_empty() {
                found = ask(selection)?;
            }
            if !unknown.is_empty() {
                self.warn_of_unknown(of, &unknown, sources)?;
                let names = unknown.iter().take(NAMED).map(FieldArgument::text);
                suggested = Some(self.suggest(of, similar(names, of, &known)));
            }
        }
        self.check_question(of, &selection.question(), sources)?;
        if found.total == 0 && unknown.is_empty() {
            self.explain_nothing(selection, sources)?;
        } else if found.total > 0 && of == Collection::Events {
            // One machine's logs often name it in both ways, so a count may be a small part.
            self.explain_namesakes(of, &selection.question(), sources)?;
        }
        self.explain_negated(selection, sources)?;
        Ok((found.answer, suggested))
    }

    /// The first few of these fields by name. A bare name can carry no flag, so one that reads
    /// like instructions is left to `describe_fields`.
    pub(crate) fn suggest<'f>(
        &self,
        of: Collection,
        fields: impl IntoIterator<Item = &'f FieldName>,
    ) -> Vec<Shown> {
        // guard: suggestions_hold_no_instructions
        let is_harmless = |field: &&FieldName| self.text.flags([&field.text(of)]).is_empty();
        let names = fields.into_iter().filter(is_harmless);
        names.filter_map(|field| self.text.field_name(field, of)).take(5).collect()
    }

    /// Whether `where` names a field that no record of this kind has.
    pub(crate) fn lacks_a_field(
        &self,
        of: Collection,
        selection: &Selection,
    ) -> Result<bool, PortError> {
        for clause in &selection.clauses {
            if self.has_field(of, clause.field.field(of))? == Some(false) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn has_field(&self, of: Collection, field: FieldName) -> Result<Option<bool>, PortError> {
        let question = Condition::Field(field, Test::Exists).into();
        self.aside(|| Ok(self.total_of(of, &question)? > 0))
    }

    fn absent<'n>(
        &self,
        of: Collection,
        names: impl Iterator<Item = &'n FieldArgument>,
        sources: &Sources<'_>,
    ) -> Result<Vec<FieldArgument>, PortError> {
        let (mut checked, mut absent) = (vec![FieldName::Any], Vec::new());
        for name in names {
            let field = name.field(of);
            if checked.contains(&field) {
                continue;
            }
            checked.push(field.clone());
            match self.has_field(of, field)? {
                Some(true) => {}
                Some(false) => absent.push(name.clone()),
                None => {
                    let message = "A source could not say whether it has a field that this call \
                        names. describe_fields with the same filters shows the names.";
                    sources.warn(WarningCode::UncheckedField, message.to_owned());
                }
            }
        }
        Ok(absent)
    }

    fn warn_of_unknown(
        &self,
        of: Collection,
        unknown: &[FieldArgument],
        sources: &Sources<'_>,
    ) -> Result<(), PortError> {
        let (noun, other) = (of.noun(), of.other());
        let mut advice =
            "See similar_fields, and call again. describe_fields lists the names.".to_owned();
        let named = || unknown.iter().take(NAMED);
        if sources.holds(other.into()) {
            for name in named() {
                if self.has_field(other, name.field(other))? == Some(true) {
                    advice =
                        format!("It occurs in {0}s: use search_{0}s or count_{0}s.", other.noun());
                    break;
                }
            }
        }
        let is_time = |name: &FieldArgument| name.text().folded().raw() == "timestamp";
        if unknown.iter().any(is_time) {
            advice += " For a record's own time, use since, until, order or interval.";
        }
        let more = match unknown.len().saturating_sub(NAMED) {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        let names = Vec::from_iter(named().map(|name| name.text().shortened(96))).join(", ");
        let message = format!(
            "No {noun} has the field {names}{more}, so this answer says nothing about it. {advice}"
        );
        sources.warn(WarningCode::UnknownField, message);
        Ok(())
    }
}
