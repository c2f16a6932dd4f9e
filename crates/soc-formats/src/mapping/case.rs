//! The sorts of entry that a format tells apart, and which of them an entry is.

use std::collections::BTreeMap;

use super::scale::code;
use super::{Condition, Field, FieldPath, Test, Translation};
use crate::document::{Document, Name};
use crate::formats;

/// A [`formats::Case`], ready for use.
#[derive(Clone, Debug)]
pub(super) struct Case {
    pub(super) when: Vec<Condition>,
    pub(super) fields: BTreeMap<Field, Vec<FieldPath>>,
    pub(super) set: BTreeMap<Field, &'static str>,
    pub(super) words: &'static BTreeMap<Field, Translation>,
}

impl Case {
    fn new(case: &'static formats::Case) -> Self {
        let paths = |paths: &[String]| paths.iter().map(|path| FieldPath::parse(path)).collect();
        Self {
            when: Condition::parse_all(&case.when),
            fields: case.fields.iter().map(|(field, own)| (*field, paths(own))).collect(),
            set: case.set.iter().map(|(field, word)| (*field, word.as_str())).collect(),
            words: &case.words,
        }
    }

    /// The path and the values of its first condition, if that is `path=a,b`.
    fn key(&self) -> Option<(&Name, &[String])> {
        let first = self.when.first()?;
        match first.test() {
            Test::OneOf(values) => Some((first.needed_name()?, values)),
            _ => None,
        }
    }
}

/// A format's cases. Most begin with a condition on the same path, such as an event's number, so
/// they are looked up by its value.
#[derive(Clone, Debug)]
pub(super) struct Cases {
    all: Vec<Case>,
    key: Option<Name>,
    /// For each value in lower case, the indexes of the cases that ask for it.
    by_value: BTreeMap<String, Vec<usize>>,
    others: Vec<usize>,
}

impl Cases {
    pub(super) fn new(cases: &'static [formats::Case]) -> Self {
        let all: Vec<Case> = cases.iter().map(Case::new).collect();
        let key = all.iter().find_map(Case::key).map(|(name, _)| name.clone());
        let (mut by_value, mut others) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for (index, case) in all.iter().enumerate() {
            match case.key().filter(|(name, _)| Some(*name) == key.as_ref()) {
                Some((_, values)) => values.iter().for_each(|value| {
                    by_value.entry(value.to_ascii_lowercase()).or_default().push(index);
                }),
                None => others.push(index),
            }
        }
        Self { all, key, by_value, others }
    }

    pub(super) fn all(&self) -> &[Case] {
        &self.all
    }

    /// The first that holds.
    pub(super) fn of(&self, document: &Document) -> Option<&Case> {
        let holds = |index: &usize| {
            let case = self.all.get(*index);
            case.is_some_and(|case| case.when.iter().all(|one| one.holds(document, "")))
        };
        let values = self.key.iter().flat_map(|key| document.named(key));
        let asking = values
            .filter_map(|item| self.by_value.get(&code(item.value.trim()).to_ascii_lowercase()));
        let keyed = asking.filter_map(|indexes| indexes.iter().copied().find(holds)).min();
        let is_earlier = |index: &usize| keyed.is_none_or(|keyed| *index < keyed);
        self.all.get(self.others.iter().copied().take_while(is_earlier).find(holds).or(keyed)?)
    }

    pub(super) fn for_each_table(
        &mut self,
        change: impl FnMut(&mut BTreeMap<Field, Vec<FieldPath>>),
    ) {
        self.all.iter_mut().map(|case| &mut case.fields).for_each(change);
    }

    /// Leaves the field to the mapping's own paths.
    pub(super) fn forget(&mut self, field: Field) {
        for case in &mut self.all {
            case.fields.remove(&field);
            case.set.remove(&field);
        }
    }
}
