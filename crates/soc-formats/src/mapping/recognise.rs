//! Which mapping a document belongs to.

use super::fit::{PLAIN, all_hold};
use super::{Condition, Doubt, Field, Mapping};
use crate::container::json::Wrappers;
use crate::document::{Document, NameBits, Shape};
use crate::formats::{CUSTOM, GUESSED, NATIVE};
use crate::kind::Kind;

/// The mappings that a source may hold, in the order in which they are tried.
#[derive(Debug)]
pub(crate) struct Mappings {
    pub(crate) all: Vec<Mapping>,
    /// Whether the user has said what the source holds.
    pub(crate) chosen: bool,
    /// Whether the user has given the verdict on its indicators.
    pub(super) has_verdict: bool,
    /// Any entry with this many names is taken for the first mapping's, to learn its names.
    pub(crate) takes_any: Option<usize>,
    /// From here on, `all` holds the mappings that guess.
    pub(super) first_guesser: usize,
    /// Every `recognise` rule in order.
    rules: Vec<Rule>,
    /// For each, names without which it cannot hold, side by side so that most rules cost one bit.
    needs: Vec<NameBits>,
    /// The index of native alerts, and what reads them where guessing is on.
    completed: Option<(usize, Mapping)>,
    /// The mappings that have a `line`.
    of_lines: Vec<usize>,
    pub(crate) wrappers: Wrappers,
    /// What reads the entries that a format of alerts ignores, if they are kept as events.
    pub(crate) ignored: Option<Box<Self>>,
}

#[derive(Debug)]
struct Rule {
    conditions: Vec<Condition>,
    mapping: usize,
}

/// A mapping, and its index among the source's.
pub(crate) type Recognised<'m> = (usize, &'m Mapping);

impl Mappings {
    pub(crate) fn new(mut all: Vec<Mapping>, chosen: bool, has_verdict: bool) -> Self {
        all.sort_by_key(Mapping::is_guessed);
        let first_guesser = all.partition_point(|mapping| !mapping.is_guessed());
        let known = || all.iter().enumerate().take(first_guesser);
        let by_names = known().filter(|(_, mapping)| mapping.goes_by_names());
        let rules = by_names.flat_map(|(mapping, it)| {
            it.recognise
                .iter()
                .map(move |conditions| Rule { conditions: conditions.clone(), mapping })
        });
        let rules: Vec<_> = rules.collect();
        let needs =
            |rule: &Rule| NameBits::of(rule.conditions.iter().filter_map(Condition::needed_name));
        let of_lines = known().filter(|(_, mapping)| mapping.format.line.is_some());
        let of_alerts = |name| {
            all.iter()
                .enumerate()
                .find(|(_, it)| it.format.name == name && it.format.kind == Kind::Alerts)
        };
        let native = of_alerts(NATIVE).zip(of_alerts(GUESSED));
        Self {
            completed: native
                .map(|((index, native), (_, guesser))| (index, native.completed_by(guesser))),
            needs: rules.iter().map(needs).collect(),
            rules,
            of_lines: of_lines.map(|(index, _)| index).collect(),
            wrappers: Wrappers::new(&all),
            all,
            chosen,
            has_verdict,
            takes_any: None,
            ignored: None,
            first_guesser,
        }
    }

    pub(super) fn at(&self, index: usize) -> Option<Recognised<'_>> {
        Some((index, self.all.get(index)?))
    }

    /// Takes a line apart by the first format whose `line` fits it.
    pub(crate) fn split_line(&self, line: &str, document: &mut Document) -> bool {
        self.of_lines.iter().filter_map(|index| self.at(*index)).any(|(index, mapping)| {
            document.clear();
            let fits = mapping.format.line.as_ref().is_some_and(|how| how.split(line, document))
                && (mapping.recognise.is_empty() || mapping.is_named_by(document));
            match fits {
                true => document.mapping = Some(index),
                false => document.clear(),
            }
            fits
        })
    }

    /// The first mapping whose `recognise` conditions hold.
    pub(super) fn exact_match(&self, document: &Document) -> Option<Recognised<'_>> {
        if let Some(least) = self.takes_any {
            return self
                .at(0)
                .filter(|_| document.len() >= least && document.format != Some("list"));
        } else if let Some(custom) = self.at(0).filter(|(_, it)| it.format.name == CUSTOM) {
            let own = &custom.1.own;
            let found =
                own.iter().filter(|path| path.items(document).any(|it| it.shape != Shape::Object));
            return (found.count() >= own.len().min(2)).then_some(custom);
        } else if let Some(index) = document.mapping {
            return self.at(index);
        } else if let Some(name) = document.format {
            let mut all = self.all.iter().enumerate();
            let is_vendors = |(_, it): &Recognised<'_>| {
                it.format.container.as_deref() == Some(name) && it.is_named_by(document)
            };
            return all
                .clone()
                .find(is_vendors)
                .or_else(|| all.find(|(_, it)| it.format.name == name));
        }
        let holds = |(needs, rule): &(&NameBits, &Rule)| {
            document.may_have_all(**needs) && all_hold(&rule.conditions, document)
        };
        self.at(self.needs.iter().zip(&self.rules).find(holds)?.1.mapping)
    }

    /// The mapping that finds most of its fields in the document, so that a record with a field
    /// missing is still read. `last`, the mapping of the entry before, is favoured.
    pub(super) fn closest_match(
        &self,
        document: &Document,
        last: Option<usize>,
    ) -> Option<Recognised<'_>> {
        let known = self.all.iter().enumerate().take(self.first_guesser);
        let scored = known.filter_map(|(index, mapping)| {
            // A log's other lines are not CEF for having two of its keys.
            let is_last = last == Some(index) && mapping.goes_by_names();
            let is_expected = is_last || self.chosen;
            let is_undated_event =
                || mapping.format.kind == Kind::Events && !mapping.has(Field::Time, document);
            if !is_expected && mapping.recognise_if_plain.is_empty()
                || !self.chosen && is_undated_event()
            {
                return None;
            }
            let found = mapping.fields_in(document);
            let is_listed = document.listed_as == Some(mapping.format.kind);
            let is_named = || {
                let names = [Field::Title, Field::Value, Field::Id, Field::Ips];
                names.iter().any(|field| mapping.has(*field, document))
            };
            let is_likely = match mapping.format.name.as_str() {
                CUSTOM => found >= 1,
                NATIVE if is_expected => found >= 1 && mapping.share_of(document) >= 0.33,
                NATIVE if is_listed && is_named() => mapping.share_of(document) >= PLAIN,
                _ if is_expected => found >= 2 && is_named() && mapping.is_record(document),
                _ => false,
            };
            let is_likely = is_likely || found >= 1 && mapping.is_plainly(document);
            // `created` without `timestamp` is an incident's, whatever else it has.
            let score = (
                mapping.has(Field::Time, document),
                found,
                is_listed,
                is_last,
                mapping.is_numbered_like(document),
            );
            is_likely.then_some((score, (index, mapping)))
        });
        scored.min_by_key(|(score, _)| std::cmp::Reverse(*score)).map(|(_, found)| found)
    }

    pub(crate) fn recognise(
        &self,
        document: &Document,
        last: Option<usize>,
    ) -> Result<Recognised<'_>, Doubt> {
        let claimed = document.claimed.get().filter(|(_, items)| *items == document.len());
        let exact =
            claimed.and_then(|(index, _)| self.at(index)).or_else(|| self.exact_match(document));
        // An alert is not taken for an event because it follows one and shares some names.
        let is_other = |(_, it): &Recognised<'_>| it.format.kind != Kind::Events;
        let stands = |it: &Recognised<'_>| {
            is_other(it) || !self.guess(document).is_ok_and(|it| is_other(&it))
        };
        let known = exact.or_else(|| self.closest_match(document, last).filter(stands));
        let completed = self.completed.as_ref().map(|(index, mapping)| (*index, mapping));
        let known = known.map(|it| completed.filter(|(index, _)| *index == it.0).unwrap_or(it));
        // Entries of one JSON file may leave out what is empty.
        let as_before = || {
            let (index, mapping) = self.at(last.filter(|last| *last >= self.first_guesser)?)?;
            let is_named =
                mapping.has(Field::Title, document) || mapping.has(Field::Host, document);
            (is_named && mapping.fields_in(document) >= 2 && mapping.is_record(document))
                .then_some((index, mapping))
        };
        known.map_or_else(|| self.guess(document).or_else(|doubt| as_before().ok_or(doubt)), Ok)
    }

    pub(crate) fn kind_of(&self, document: &Document) -> Option<Kind> {
        self.recognise(document, None).ok().map(|(_, mapping)| mapping.format.kind)
    }

    pub(crate) fn knows(&self, document: &Document) -> bool {
        self.exact_match(document).is_some_and(|(_, mapping)| mapping.format.name != CUSTOM)
    }

    /// The format of events for an entry that `claimant` ignores, should its file have no alerts.
    pub(crate) fn without_alerts(
        &self,
        claimant: &Mapping,
        document: &Document,
    ) -> Option<Recognised<'_>> {
        let is_ignored = claimant.format.kind == Kind::Alerts && !claimant.is_record(document);
        let mut all = self.all.iter().enumerate().filter(|(_, it)| it.format.without_alerts);
        is_ignored.then(|| all.find(|(_, it)| it.is_named_by(document)))?
    }

    /// Unpacks an entry that `claimant` has recognised, and gives the mapping that reads it.
    pub(crate) fn unpack<'m>(
        &'m self,
        claimant: &'m Mapping,
        document: &mut Document,
    ) -> &'m Mapping {
        if claimant.is_record(document) {
            claimant.unpack(document);
        }
        let events = self.ignored.as_ref().filter(|_| claimant.format.kind == Kind::Alerts);
        let Some(events) = events.filter(|_| !claimant.is_record(document)) else {
            return claimant;
        };
        // The index of a line's mapping is one into `self`.
        let known = document.mapping.is_none().then(|| events.exact_match(document)).flatten();
        let is_own = |it: &&Mapping| it.format.label == claimant.format.label;
        let mapping = known.map(|(_, it)| it).or_else(|| events.all.iter().find(is_own));
        let Some(mapping) = mapping else { return claimant };
        document.unpacked &= is_own(&mapping);
        mapping.unpack(document);
        mapping
    }

    /// Whether these names head a table that is read, or one that is refused for a cause worth
    /// telling. It asks for two fields, since a title above a table may share one with a record.
    pub(crate) fn is_header(&self, names: &Document) -> bool {
        let is_plain = |(_, it): Recognised<'_>| {
            it.fields_in(names) >= 2 || names.len() >= 2 && it.is_plainly(names)
        };
        self.exact_match(names).is_some()
            || self.closest_match(names, None).is_some_and(is_plain)
            || match self.guess(names) {
                Ok((_, events)) if events.format.kind == Kind::Events => events.heads_events(names),
                guess => names.len() >= 2 && guess.err() != Some(Doubt::Names),
            }
    }
}
