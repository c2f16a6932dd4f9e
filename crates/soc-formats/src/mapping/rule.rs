//! How a common name gets its values, for a store that must ask for them where they stand. It says
//! the same as `event::event` and `build::alert`.

use soc_core::record::Common;

use super::case::Case;
use super::event::{BY_PATH, BY_PATH_OR_NAME, takes_all};
use super::inner::InnerEvent;
use super::sort::UNKNOWN;
use super::tactics::Tactics;
use super::view::PLACEHOLDERS;
use super::{Composition, Condition, Field, FieldPath, Mapping, Reading};
use crate::document::Document;
use crate::kind::Kind;

/// Where the values under one common name come from, in one sort of entry.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rule<'m> {
    /// The first of these paths that gives any values gives them all.
    pub first_of: Vec<(FieldPath, Reading<'m>)>,
    /// The value where none does.
    pub word: Option<String>,
    /// Each of these adds its values.
    pub all_of: Vec<(FieldPath, Reading<'m>)>,
    /// Whether only the first of the values in `first_of` is taken.
    pub takes_one: bool,
}

/// Rules with their conditions. The first whose conditions hold counts, and the last has none.
type Rules<'m> = Vec<(Vec<Condition>, Rule<'m>)>;

/// An outer or an inner record, of which some values may be known.
struct Layer<'m, 'd> {
    mapping: &'m Mapping,
    inner: Option<&'m InnerEvent>,
    /// It has only the values at the sorting paths.
    known: Option<&'d Document>,
    sorting: &'d [String],
    name: Common,
    /// Whether a column of the name itself counts where the mapping says nothing.
    goes_by_name: bool,
}

pub(super) fn field_of(name: Common) -> Option<Field> {
    let attack = [(Field::Techniques, Common::Technique), (Field::Tactics, Common::Tactic)];
    let mut all = BY_PATH.iter().chain(&BY_PATH_OR_NAME).chain(&attack);
    all.find(|(_, own)| *own == name).map(|(field, _)| *field)
}

impl Mapping {
    pub(crate) fn rules(&self, name: Common, known: Option<&Document>) -> Rules<'_> {
        let sorting = &self.own_sorting_paths(name);
        let outer =
            |goes_by_name| Layer { mapping: self, inner: None, known, sorting, name, goes_by_name };
        let mut all = Rules::new();
        for inner in &self.inner_events {
            let Some(when) = outer(false).undecided(&inner.when) else { continue };
            let document = known.map(|known| inner.document(known));
            let (mapping, known) = (&inner.mapping, document.as_ref());
            let sorting = &mapping.own_sorting_paths(name);
            let layer =
                Layer { mapping, inner: Some(inner), known, sorting, name, goes_by_name: true };
            let around = outer(false).rules();
            for (own, first) in layer.rules() {
                for (other, then) in &around {
                    all.push(([&when[..], &own, other].concat(), first.clone().or(then, name)));
                }
            }
        }
        all.extend(outer(true).rules());
        all.truncate(all.iter().position(|(when, _)| when.is_empty()).map_or(0, |at| at + 1));
        while let [.., (_, before), (_, last)] = &all[..]
            && before == last
        {
            all.swap_remove(all.len() - 2);
        }
        all.iter_mut().for_each(|(_, rule)| _ = rule.word.take_if(|word| word.is_empty()));
        all
    }
}

impl<'m> Rule<'m> {
    fn or(mut self, outer: &Self, name: Common) -> Self {
        let own = Vec::from_iter(self.all_of.iter().map(|(path, _)| path.clone()));
        let is_open = self.word.is_none();
        if is_open {
            self.first_of.extend(outer.first_of.iter().cloned());
            self.word.clone_from(&outer.word);
        }
        self.all_of.extend(outer.all_of.iter().map(|(path, reading)| {
            let before = own.iter().filter(|_| takes_all(name));
            (before.fold(path.clone(), |path, before| path.unless(before)), *reading)
        }));
        self
    }
}

impl<'m> Layer<'m, '_> {
    fn rules(&self) -> Rules<'m> {
        let Some(field) = field_of(self.name) else { return vec![Default::default()] };
        let cases = self.mapping.cases.all().iter().filter(|_| !self.is_own());
        let rule =
            |case: &'m Case| Some((self.undecided(&case.when)?, self.rule(field, Some(case))));
        cases.filter_map(rule).chain([(Vec::new(), self.rule(field, None))]).collect()
    }

    /// An alert's own fields know neither cases nor words.
    fn is_own(&self) -> bool {
        self.mapping.format.kind == Kind::Alerts
            && !self.has_column()
            && self.name != Common::EventClass
    }

    fn has_column(&self) -> bool {
        BY_PATH_OR_NAME.iter().any(|(_, name)| *name == self.name)
    }

    fn known_at(&self, path: &str) -> Option<&Document> {
        self.known
            .filter(|_| self.mapping.leaves(path, 0).iter().all(|it| self.sorting.contains(it)))
    }

    /// Those that the known values do not decide, as the outer record has them. None if one fails.
    fn undecided(&self, conditions: &[Condition]) -> Option<Vec<Condition>> {
        let mut open = Vec::new();
        for condition in conditions {
            match (self.known_at(condition.path()), &self.in_outer(condition.path())[..]) {
                (Some(known), _) => condition.holds(known, "").then_some(())?,
                (None, [(path, _)]) => open.push(condition.at(path.path())),
                (None, _) => open.push(condition.at(UNKNOWN)),
            }
        }
        Some(open)
    }

    fn in_outer(&self, path: &str) -> Vec<(FieldPath, bool)> {
        let Some(inner) = self.inner else { return vec![(FieldPath::literal(path), false)] };
        let mut paths = inner.outer_paths(path);
        let if_listed = |list| FieldPath::literal(UNKNOWN).only_if(Condition::parse_all(list));
        paths.extend(inner.listed_values().map(|list| (if_listed(list), false)));
        match self.mapping.made_from(path, true).is_empty() {
            true => {}
            false if path.starts_with("derived.") => {
                paths = vec![(FieldPath::literal(UNKNOWN), false)]
            }
            false => paths.push((FieldPath::literal(UNKNOWN), false)),
        }
        paths
    }

    fn rule(&self, field: Field, case: Option<&'m Case>) -> Rule<'m> {
        if self.name == Common::Tactic {
            return self.rule_of_tactics();
        }
        let mut rule = Rule {
            word: case.and_then(|case| case.set.get(&field)).map(|word| (*word).to_owned()),
            takes_one: self.is_own() && matches!(self.name, Common::Action | Common::Process),
            ..Rule::default()
        };
        let by_name = [FieldPath::literal(self.name.as_str())];
        let by_name = (self.goes_by_name && self.has_column()).then_some(&by_name[..]);
        let reading = self.reading(field, case);
        for path in self.paths(field, case).or(by_name).unwrap_or_default() {
            let is_constant = path.path().starts_with("derived.") && path.conditions().is_empty();
            match self.known_at(path.path()).filter(|_| is_constant) {
                _ if rule.word.is_some() => break,
                _ if takes_all(self.name) || self.name == Common::Technique => {
                    rule.all_of.extend(self.links(path, reading));
                }
                Some(known) => {
                    rule.word = known.first(&path.name).and_then(|it| reading.values(it).pop());
                }
                None => rule.first_of.extend(self.links(path, reading)),
            }
        }
        let further = [(Field::Host, Field::OtherHosts), (Field::User, Field::OtherUsers)];
        for (_, further) in further.into_iter().filter(|(own, _)| *own == field) {
            let paths = self.paths(further, case).unwrap_or_default().iter();
            rule.all_of.extend(paths.flat_map(|it| self.links(it, self.reading(further, case))));
        }
        rule
    }

    fn rule_of_tactics(&self) -> Rule<'m> {
        let links = |(field, tactics)| {
            let reading = Reading { tactics: Some(tactics), ..self.reading(field, None) };
            self.mapping.paths(field).iter().flat_map(move |path| self.links(path, reading))
        };
        let [first_of, all_of] = [Tactics::FIRST_OF, Tactics::ALL_OF]
            .map(|readings| readings.into_iter().flat_map(links).collect());
        Rule { first_of, all_of, ..Rule::default() }
    }

    fn paths(&self, field: Field, case: Option<&'m Case>) -> Option<&'m [FieldPath]> {
        let of_case = case.and_then(|case| case.fields.get(&field));
        of_case.or_else(|| self.mapping.fields.get(&field)).map(Vec::as_slice)
    }

    fn reading(&self, field: Field, case: Option<&'m Case>) -> Reading<'m> {
        let (format, is_own) = (self.mapping.format, self.is_own());
        let words = case.and_then(|case| case.words.get(&field));
        Reading {
            is_escaped: false,
            name: self.name,
            tactics: None,
            words: words.or_else(|| format.words.get(&field)).filter(|_| !is_own),
            placeholders: if is_own && field == Field::Title { &["-"] } else { &PLACEHOLDERS },
            unset: if is_own { &[] } else { &format.unset },
        }
    }

    /// The templates that may fill a path, as the outer record has them. None if it has no template.
    fn compositions(&self, path: &str) -> Option<Vec<Composition>> {
        self.mapping.templates(path).next()?;
        let written = |path: &str| {
            Vec::from_iter(self.in_outer(path).iter().map(|(path, _)| path.path().to_owned()))
        };
        let possible = self.mapping.templates(path).filter_map(|template| {
            Some((template.parts(written), self.undecided(template.conditions())?))
        });
        let composition = |(at, (parts, conditions))| Composition {
            parts,
            conditions,
            is_in_object: false,
            // The first that can be filled counts.
            is_certain: at == 0,
        };
        Some(possible.enumerate().map(composition).collect())
    }

    fn links(&self, path: &FieldPath, reading: Reading<'m>) -> Vec<(FieldPath, Reading<'m>)> {
        let Some(open) = self.undecided(path.conditions()) else { return Vec::new() };
        let templates = self.compositions(path.path());
        if templates.as_ref().is_some_and(Vec::is_empty) {
            return Vec::new();
        }
        let link = |(mut path, is_escaped): (FieldPath, bool)| {
            path.templates = templates.clone().unwrap_or_default();
            (path.only_if(open.clone()), Reading { is_escaped, ..reading })
        };
        self.in_outer(path.path()).into_iter().map(link).collect()
    }
}
