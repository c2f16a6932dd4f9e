//! The paths from which a field gets its values. Only names that the mapping has get into a query.

use soc_core::port::Test;
use soc_core::record::{Collection, Common, FieldName};
use soc_core::text::Untrusted;
use soc_formats::{AlertMapping, FieldPath, Form, Reading, Rule};

use super::column::Column;
use super::question::Plan;
use super::values::PathValues;
use super::wanted::{Reader, Wanted};
use super::{Planner, keyword};
use crate::opensearch::bounds::{Bounds, Doubt};
use crate::opensearch::layout::{Kind, MappedField};
use crate::opensearch::query::Query;

/// A [`Rule`], with the paths that these indexes have.
#[derive(Clone, Default)]
pub(in crate::opensearch) struct Origin<'p> {
    pub(in crate::opensearch) word: Option<String>,
    pub(in crate::opensearch) first_of: Vec<PathValues<'p>>,
    pub(in crate::opensearch) all_of: Vec<PathValues<'p>>,
}

impl<'p> Planner<'p> {
    /// With `decodes`, the values are what those of the rule hold in encoded form.
    pub(in crate::opensearch) fn origin(
        &self,
        name: Common,
        rule: &Rule<'p>,
        decodes: bool,
    ) -> Origin<'p> {
        let may_be_long = decodes
            || matches!(name, Common::CommandLine | Common::ParentCommandLine | Common::Url);
        let each = |paths: &[(FieldPath, Reading<'p>)]| {
            let of_path = |&(ref path, reading): &(FieldPath, Reading<'p>)| {
                let reader =
                    if decodes { Reader::Decoded(reading) } else { Reader::Common(reading) };
                self.at_path(path, &reader, rule.takes_one)
            };
            paths.iter().flat_map(of_path).map(|it| PathValues { may_be_long, ..it }).collect()
        };
        let word = rule.word.clone().filter(|_| !decodes);
        Origin { word, first_of: each(&rule.first_of), all_of: each(&rule.all_of) }
    }

    /// The documents for which the path counts, and whether that is so for each of its values.
    pub(super) fn counts(&self, path: &FieldPath, takes_one: bool) -> (Bounds, bool) {
        let mut counts = self.applies(path.conditions());
        // Inside an array, conditions are about the same element, which an index does not know.
        let root = |path: &str| path.split('.').next().map(AlertMapping::normal_path);
        let neighbours = path.conditions().iter().filter(|it| root(it.path()) == root(path.path()));
        let mut single = Vec::from_iter(neighbours.flat_map(|it| self.columns(it.path())));
        let is_free = single.is_empty() && !takes_one;
        single.extend(self.columns(path.path()).into_iter().filter(|_| takes_one));
        counts
            .single_valued
            .extend(single.iter().filter_map(|it| Some(it.counted()?.field.clone())));
        (counts, is_free)
    }

    fn at_path(
        &self,
        path: &FieldPath,
        reader: &Reader<'p>,
        takes_one: bool,
    ) -> Vec<PathValues<'p>> {
        let (counts, is_free) = self.counts(path, takes_one);
        if counts.maybe == Query::Nothing {
            return Vec::new();
        }
        let columns = self.columns(path.path());
        let stored = columns.into_iter().map(|it| self.values_in(it, reader.clone(), is_free));
        let unpacked = self.worked_out(path.path(), true, reader);
        stored.chain(unpacked).map(|it| PathValues { counts: counts.clone(), ..it }).collect()
    }

    /// The field at this path of the original record: as the mapping has it, or inside a text.
    pub(in crate::opensearch) fn original(&self, wanted: &Untrusted) -> Origin<'p> {
        let reader = |path| Reader::Original {
            path,
            wanted: Some(wanted.clone()),
            unset: self.source.mapping.unset(),
        };
        let mut all_of = Vec::new();
        // guard: cluster_names_are_mapped
        for (path, stored) in self.layout.fields.iter().filter(|(_, it)| !it.views.is_empty()) {
            let FieldName::Original(own) = FieldName::original(path) else { continue };
            let rest = wanted.raw().strip_prefix(own.raw());
            if rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.')) {
                all_of.push(self.values_in(self.column(path, stored), reader(own), true));
            }
        }
        let is_mapped = self.layout.fields.get(wanted.raw()).is_some_and(|it| !it.views.is_empty());
        let unmapped = Query::all_if(!is_mapped && !self.layout.aliases.contains(wanted.raw()))
            & self.may_have_unmapped(wanted.raw());
        if unmapped != Query::Nothing {
            all_of.push(unindexed(unmapped, reader(wanted.clone())));
        }
        all_of.extend(self.worked_out(wanted.raw(), false, &reader(wanted.clone())));
        Origin { all_of, ..Origin::default() }
    }

    /// Where the reader may make values for this path out of other texts.
    fn worked_out(
        &self,
        path: &str,
        with_json: bool,
        reader: &Reader<'p>,
    ) -> Option<PathValues<'p>> {
        let present = self.may_work_out(path, with_json);
        (present != Query::Nothing).then(|| unindexed(present, reader.clone()))
    }

    /// With `may_nest`, a path inside nested objects is asked there.
    fn values_in(
        &self,
        mut column: Column<'p>,
        reader: Reader<'p>,
        may_nest: bool,
    ) -> PathValues<'p> {
        // In some queries a name is a pattern.
        if column.path.contains('*') {
            return unindexed(Query::All, reader);
        }
        let mut nested = None;
        if let Some(stored) = column.stored {
            nested = stored.nested.as_deref().filter(|_| may_nest && !self.is_cheap_only);
            if nested.is_some() {
                column = self.column_in(column.path, stored, None);
            }
            if column.view.is_none() && nested.is_some() == stored.nested.is_some() {
                add_other_view(&mut column, stored);
            }
        }
        PathValues { column, nested, reader, counts: Query::All.into(), may_be_long: true }
    }

    pub(super) fn rules(&self, name: Common) -> impl Iterator<Item = Rule<'p>> + use<'p> {
        self.source.mapping.rules(name, None).into_iter().map(|(_, rule)| rule)
    }

    /// The names whose command lines are decoded.
    pub(in crate::opensearch) fn decoded_names(&self) -> &'static [Common] {
        match self.source.holds {
            Collection::Alerts => &[Common::CommandLine, Common::Process],
            Collection::Events => &[Common::CommandLine],
        }
    }

    /// The steps that find what passes and is not written in the document: what is decoded, and
    /// `with_common`, the words and numbers that the reader puts under common names.
    pub(super) fn unwritten(&self, wanted: Wanted, with_common: bool) -> Vec<Plan> {
        let wanted = Wanted { is_beside_search: true, ..wanted };
        let is_digits = |text: &Untrusted| text.raw().bytes().all(|byte| byte.is_ascii_digit());
        let is_part_of_number =
            !matches!(wanted.test, Test::Is(_)) && wanted.texts().iter().any(is_digits);
        let may_change = |(path, reading): &(FieldPath, Reading<'_>)| {
            reading.words().any(|word| wanted.passes(word))
                || path.path().starts_with("derived.")
                || self.layout.spelled(path.path()).next().is_some()
                    && wanted.texts().iter().any(|it| reading.may_unescape(it.folded().raw()))
        };
        let may_give = |rule: Rule<'_>| {
            rule.word.is_some_and(|word| wanted.passes(&word))
                || rule.first_of.iter().chain(&rule.all_of).any(may_change)
        };
        // Windows writes some process numbers in hex.
        let is_pid = |name| is_part_of_number && matches!(name, Common::Pid | Common::ParentPid);
        let names = Common::ALL
            .iter()
            .filter(|name| with_common && (is_pid(**name) || self.rules(**name).any(may_give)));
        let step = |name: &Common| Plan::Field(FieldName::Common(*name), wanted.clone());
        names.chain([&Common::Decoded]).map(step).collect()
    }

    /// A test on `*`.
    pub(super) fn any_value(&self, test: &Test) -> Plan {
        let wanted = &Wanted::from(test.clone());
        let mut readings: Vec<(&str, Reading<'_>)> = Vec::new();
        for rule in Common::ALL.iter().filter(|it| !it.is_derived()).flat_map(|it| self.rules(*it))
        {
            for (path, reading) in rule.first_of.iter().chain(&rule.all_of) {
                readings.extend(self.layout.spelled(path.path()).map(|(path, _)| (path, *reading)));
            }
        }
        let in_field = |(path, stored): (&'p String, &'p MappedField)| {
            let reader = Reader::Original {
                path: path.as_str().into(),
                wanted: None,
                unset: self.source.mapping.unset(),
            };
            let values = self.values_in(self.column(path, stored), reader, true);
            let estimate = self.estimate(&values, wanted);
            let mut bounds =
                estimate.shown | estimate.hidden | Bounds::unknown(estimate.beside, Doubt::Long);
            // Under a common name, the text may lose its blanks, its port or its other parts.
            let view = values.column.view.filter(|it| matches!(it.kind, Kind::Keyword { .. }));
            let mut own = Vec::from_iter(readings.iter().filter(|it| it.0 == path).map(|it| it.1));
            own.dedup_by_key(|reading| reading.form());
            for (view, reading) in own.into_iter().filter_map(|it| Some((view?, it))) {
                let form = match (reading.form(), test) {
                    (_, Test::Contains(_) | Test::Exists) => continue,
                    (Form::Address, Test::Is(_) | Test::InNetwork(_)) => Form::Address,
                    (Form::Text | Form::Number | Form::Word, _) => Form::Text,
                    _ => Form::Part,
                };
                let read = keyword::passing(
                    self,
                    &view.field,
                    &Reader::Common(reading),
                    Some(form),
                    wanted,
                );
                bounds = bounds | Bounds::unknown(read.maybe, Doubt::Spelling);
            }
            bounds.map(|query| values.of_documents(query))
        };
        let fields = self.layout.fields.iter();
        let fields = fields.filter(|(path, it)| !it.views.is_empty() && self.source.searches(path));
        let is_unmapped = !self.layout.unmapped.is_empty() && !self.source.has_search_fields();
        let unmapped = Query::all_if(is_unmapped)
            | Query::all_if(self.layout.drops_fields) & Query::exists("_ignored");
        let unmapped = Bounds::unknown(unmapped, Doubt::Unindexed);
        let all = fields.map(in_field).chain([unmapped]).filter(|it| it.maybe != Query::Nothing);
        let mut steps = self.unwritten(wanted.clone(), true);
        steps.push(Plan::AnyField(all.collect()));
        Plan::Any(steps)
    }
}

/// Values that these documents may have, and no index shows.
fn unindexed(present: Query, reader: Reader<'_>) -> PathValues<'_> {
    let hidden = Bounds::unknown(present.clone(), Doubt::Unindexed);
    let column = Column { path: "", view: None, stored: None, present, hidden };
    PathValues { column, nested: None, reader, counts: Query::All.into(), may_be_long: false }
}

/// Booleans and dates, which no field of an alert is compared with.
fn add_other_view<'p>(column: &mut Column<'p>, stored: &'p MappedField) {
    let mut views = stored.views.iter().filter(|view| view.is_indexed && !view.is_altered);
    if let Some(view) = views.find(|view| matches!(view.kind, Kind::Boolean | Kind::Date { .. })) {
        let ignored = Query::terms("_ignored", view.is_lenient.then_some(&view.field));
        (column.view, column.hidden) = (Some(view), Bounds::unknown(ignored, Doubt::Unindexed));
    }
}
