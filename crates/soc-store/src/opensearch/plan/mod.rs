//! From a question to queries, for one layout. Nothing here sends anything.

mod address;
mod column;
mod needle;
mod pattern;
mod question;
mod scale;
mod text;
mod time_field;

use std::collections::{HashMap, HashSet};

use soc_core::record::{Severity, Technique};
use soc_core::text::Untrusted;
use soc_formats::{AlertMapping, Field};

use self::column::Case;
pub(super) use self::column::Column;
use self::pattern::{Pattern, bounded, within};
pub(super) use self::question::Plan;
use super::ClusterSource;
use super::hit::by_locator;
use super::layout::{Kind, Layout};
use super::query::{Bounds, Doubt, Query};

/// What a look at some documents showed. It spares work, and no answer depends on it.
#[derive(Clone, Debug, Default)]
pub(super) struct Sample {
    /// The values of the fields for severity and status.
    pub(super) spellings: HashMap<String, Vec<String>>,
    /// The fields for the time that have values.
    pub(super) filled: HashSet<String>,
}

#[derive(Clone, Copy)]
pub(super) struct Planner<'p> {
    pub(super) source: &'p ClusterSource,
    pub(super) layout: &'p Layout,
    pub(super) sample: &'p Sample,
    /// Whether expensive queries are turned off.
    pub(super) is_cheap_only: bool,
}

impl<'p> Planner<'p> {
    pub(super) fn severity_between(
        &self,
        least: Option<Severity>,
        most: Option<Severity>,
    ) -> Bounds {
        let wanted = |own: Severity| Some(own) >= least && most.is_none_or(|most| own <= most);
        if Severity::ALL.iter().all(|own| wanted(*own)) {
            return Query::All.into();
        }
        self.first(
            Field::Severity,
            |column| self.has_severity(column, wanted),
            wanted(Severity::Unknown),
        )
    }

    fn is_named(&self, field: Field, names: &[&str], case: Case) -> Bounds {
        let is_possible = |name: &&str| {
            let is_placeholder =
                AlertMapping::placeholders(field).iter().any(|it| it.eq_ignore_ascii_case(name));
            !name.is_empty() && name.trim() == *name && !is_placeholder
        };
        let mut names: Vec<String> =
            names.iter().copied().filter(is_possible).map(Into::into).collect();
        if matches!(field, Field::Id | Field::Incident) {
            // The reader takes `7.0` for the id 7.
            let numbers = names.iter().filter(|name| name.parse::<u64>().is_ok());
            names.extend(numbers.map(|number| format!("{number}.0")).collect::<Vec<_>>());
        }
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        if names.is_empty() {
            return Query::Nothing.into();
        }
        self.first(field, |column| self.is_one_of(column, &names, case), false)
    }

    fn answers_to(&self, ids: &[Untrusted]) -> Bounds {
        let format = self.source.mapping.format();
        let is_made_here = |id: &&str| by_locator(format, [*id].into_iter()) != Query::Nothing;
        let (made, own): (Vec<_>, Vec<_>) = ids.iter().map(Untrusted::raw).partition(is_made_here);
        let made = by_locator(format, made.into_iter());
        Bounds::unknown(made.clone(), Doubt::Spelling).guessing(made)
            | self.is_named(Field::Id, &own, Case::Any)
    }

    fn has_technique(&self, technique: &Technique) -> Bounds {
        let (id, is_parent) = (technique.as_str(), !technique.as_str().contains('.'));
        let test = |field: &str| {
            if self.is_cheap_only {
                let subs = (1..100).filter(|_| is_parent).map(|sub| format!("{id}.{sub:03}"));
                let usual = Query::terms(field, subs.chain([id.to_owned()]));
                return Bounds::between(usual, Query::exists(field), Doubt::Expensive);
            }
            let own = Pattern::any_case(id).start();
            let whole =
                format!(r"(attack\.)?{own}{}", if is_parent { r"(\.[0-9]{3})?" } else { "" });
            let sure = Query::regexp(field, &bounded(&whole, r#"[ ,;|"'/:]"#));
            Bounds::between(sure, Query::regexp(field, &within(&own)), Doubt::Spelling)
        };
        let in_column = |(column, _): &(Column<'_>, _)| {
            column.ask(|view| match view.kind {
                Kind::Keyword { .. } => test(&view.field),
                _ => Query::Nothing.into(),
            })
        };
        Bounds::any(self.chain(Field::Techniques).iter().map(in_column))
    }

    /// The columns whose values decide a field: its own, and those of their conditions.
    pub(super) fn inputs(&self, field: Field) -> Vec<Column<'p>> {
        let mut inputs = Vec::new();
        for (column, conditions) in self.chain(field) {
            inputs.extend(conditions.iter().flat_map(|condition| self.columns(condition.path())));
            inputs.push(column);
        }
        if field == Field::Iocs {
            inputs.extend(self.source.mapping.unpacked_paths().flat_map(|path| self.columns(path)));
        }
        inputs
    }

    /// Those of the inputs that must have one value for the index to tell what the reader does.
    fn single_valued(&self, field: Field) -> Vec<String> {
        let takes_all = matches!(field, Field::Iocs | Field::Techniques);
        let own: Vec<_> = self.source.mapping.paths(field).iter().filter(|_| takes_all).collect();
        let conditions = own.iter().flat_map(|path| path.conditions());
        let columns = match takes_all {
            true => conditions.flat_map(|condition| self.columns(condition.path())).collect(),
            false => self.inputs(field),
        };
        columns.iter().filter_map(|column| Some(column.counted()?.field.clone())).collect()
    }

    /// All documents. The sure ones are those whose time and `fields` can be read from the index.
    pub(super) fn shows(&self, fields: &[Field]) -> Bounds {
        let unseen = |column: &Column<'_>| match column.counted() {
            Some(_) => column.hidden.clone(),
            None => {
                column.hidden.clone() | Bounds::unknown(column.present.clone(), Doubt::Unindexed)
            }
        };
        let mut hidden = self.time_field().undecided;
        for &field in fields {
            hidden.single_valued.extend(self.single_valued(field));
            if matches!(field, Field::Iocs | Field::Techniques) {
                hidden = hidden | Bounds::any(self.inputs(field).iter().map(unseen));
                continue;
            }
            let mut later: Bounds = Query::Nothing.into();
            for (column, conditions) in self.chain(field).iter().rev() {
                let decides = (self.meets(conditions) & self.is_usable(field, column)).sure;
                let asked = conditions.iter().flat_map(|condition| self.columns(condition.path()));
                let own = Bounds::any(asked.chain([column.clone()]).map(|column| unseen(&column)));
                later = own | (Bounds::from(!decides) & later);
            }
            hidden = hidden | later;
        }
        !hidden
    }

    /// False if the indexes hold something, and it is not what the settings say.
    pub(super) fn fits_the_format(&self) -> bool {
        let has_title = !self.source.mapping.paths(Field::Title).is_empty();
        self.layout.fields.is_empty() || !has_title || !self.chain(Field::Title).is_empty()
    }

    /// The fields of which a [`Sample`] wants the values, and those of which it wants a count.
    pub(super) fn to_sample(self) -> (Vec<&'p str>, Vec<&'p str>) {
        let scales = self.chain(Field::Severity).into_iter().chain(self.chain(Field::Status));
        let views = scales.filter_map(|(column, _)| column.view);
        let words = views.filter(|it| it.has_doc_values && matches!(it.kind, Kind::Keyword { .. }));
        let times = self
            .chain(Field::Time)
            .into_iter()
            .filter_map(|(column, _)| time_field::dated(&column));
        (
            words.map(|view| view.field.as_str()).collect(),
            times.map(|view| view.field.as_str()).collect(),
        )
    }
}
