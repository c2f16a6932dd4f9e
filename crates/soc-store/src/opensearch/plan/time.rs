//! A record's time and span, each of which may come from several fields.

use soc_core::record::Time;
use soc_formats::Field;

use super::Planner;
use super::column::Link;
use super::time_field::{DatedBy, TimeField};
use crate::opensearch::bounds::{Bounds, Doubt};
use crate::opensearch::query::Query;

/// One path of a time.
struct TimePath<'l> {
    /// None if the index cannot compare its values.
    field: Option<TimeField<'l>>,
    /// The documents for which it counts.
    counts: Bounds,
    /// Those of them that may have a value.
    present: Query,
    /// Those of these whose value only the reader can judge.
    undecided: Bounds,
}

impl TimePath<'_> {
    /// The documents in which it counts, and has a value that passes the test.
    fn has(&self, test: impl FnOnce(TimeField<'_>) -> Query) -> Query {
        self.counts.likely.clone() & self.field.map_or(Query::Nothing, test)
    }

    fn between(&self, since: Option<Time>, until: Option<Time>) -> Bounds {
        let within = self.field.map_or(Query::Nothing.into(), |it| it.between(since, until));
        self.counts.clone() & within
    }
}

impl<'p> Planner<'p> {
    fn time_paths(&self, of: Field) -> Vec<TimePath<'p>> {
        let mut paths = Vec::new();
        for (column, path) in self.chain(of) {
            let (counts, own) = (self.meets(path.conditions()), TimeField::of(&column));
            // A range over keywords is an expensive query.
            let field = own.filter(|it| !(it.is_text() && self.is_cheap_only));
            let doubt = match (own, field) {
                (None, _) => Doubt::Unindexed,
                (_, None) => Doubt::Expensive,
                _ => Doubt::TimeSpelling,
            };
            let unset =
                field.filter(|_| of != Field::Time).map_or(Query::Nothing, TimeField::unset);
            let present = counts.maybe.clone() & column.present & !unset;
            let readable = counts.sure.clone() & field.map_or(Query::Nothing, TimeField::readable);
            let undecided = Bounds::unknown(present.clone() & !readable, doubt);
            paths.push(TimePath { field, counts, present, undecided });
        }
        paths
    }

    fn may_have_span(&self) -> Query {
        let ends = [Field::FirstSeen, Field::LastSeen].map(|of| self.time_paths(of));
        Query::any(ends.into_iter().flatten().map(|end| end.present))
    }

    /// The documents whose time the index cannot tell.
    pub(super) fn undecided_time(&self) -> Bounds {
        // Without a time of its own, an alert is dated by an end of its span.
        let mut undecided = Bounds::unknown(self.may_have_span(), Doubt::Unindexed);
        for path in self.time_paths(Field::Time).into_iter().rev() {
            // Where a path is there and decided, it gives the time.
            let is_taken = path.counts.sure & path.field.map_or(Query::Nothing, TimeField::filled);
            undecided = path.undecided | (Bounds::from(!is_taken) & undecided);
        }
        undecided
    }

    /// All documents, by the field that gives their time. Unless all are decided, a value that the
    /// index cannot read must be passed over, which takes a pattern.
    pub(in crate::opensearch) fn dated_by(&self, are_decided: bool) -> Vec<DatedBy<'p>> {
        let (mut all, mut rest) = (Vec::new(), Query::All);
        for (column, path) in self.chain(Field::Time) {
            let is_usable =
                |it: &TimeField<'_>| are_decided || !(it.is_text() && self.is_cheap_only);
            let Some(field) = TimeField::of(&column).filter(is_usable) else { continue };
            let value = if are_decided { field.filled() } else { field.readable() };
            let own = self.meets(path.conditions()).likely & value;
            all.push(DatedBy { field: Some(field), documents: rest.clone() & own.clone() });
            rest = rest & !own;
        }
        all.push(DatedBy { field: None, documents: rest });
        all
    }

    /// For each field that holds this end of a span, the documents that have it.
    pub(in crate::opensearch) fn ends(&self, of: Field) -> Vec<DatedBy<'p>> {
        let with_end = |(column, path): Link<'p>| {
            let field = TimeField::of(&column)?;
            let value = if field.is_text() { !field.unset() } else { field.readable() };
            let documents = self.meets(path.conditions()).likely & field.filled() & value;
            Some(DatedBy { field: Some(field), documents })
        };
        self.chain(of).into_iter().filter_map(with_end).collect()
    }

    /// The documents of each field that may give a time or an end of a span, and those with a value
    /// there that the index cannot read.
    pub(in crate::opensearch) fn all_times(&self) -> (Vec<DatedBy<'p>>, Query) {
        let paths = [Field::Time, Field::FirstSeen, Field::LastSeen].map(|of| self.time_paths(of));
        let fields = paths.iter().flatten().filter_map(|path| path.field);
        let sets = fields.map(|field| DatedBy { field: Some(field), documents: field.filled() });
        (sets.collect(), Query::any(paths.into_iter().flatten().map(|path| path.undecided.maybe)))
    }

    /// Whether a record's span overlaps the window.
    pub(super) fn overlaps(&self, since: Option<Time>, until: Option<Time>) -> Bounds {
        if since.or(until).is_none() {
            return Query::All.into();
        }
        let reaches = |of: Field, since: Option<Time>, until: Option<Time>| {
            if since.or(until).is_none() {
                return Query::All.into();
            }
            let by_end = |end: TimePath<'_>| {
                (end.between(since, until) & end.present.into()).apart_from(end.undecided)
            };
            self.time_between(since, until)
                | Bounds::any(self.time_paths(of).into_iter().map(by_end))
        };
        if self.may_have_span() == Query::Nothing {
            return self.time_between(since, until).apart_from(self.undecided_time());
        }
        let both = reaches(Field::LastSeen, since, None) & reaches(Field::FirstSeen, None, until);
        both.apart_from(self.undecided_time())
    }

    /// Right for the documents whose time is decided.
    fn time_between(&self, since: Option<Time>, until: Option<Time>) -> Bounds {
        let mut within: Bounds = Query::Nothing.into();
        for path in self.time_paths(Field::Time).iter().rev() {
            let is_passed_over = !path.has(|field| field.filled());
            within = path.between(since, until) | (Bounds::from(is_passed_over) & within);
        }
        within
    }

    /// Whether an alert has a time. Any one readable value proves that.
    pub(super) fn is_dated(&self) -> Bounds {
        let paths = self.time_paths(Field::Time);
        // Where a date follows, nearly every document has it, which spares the pattern for text.
        let last_typed = paths.iter().rposition(|it| it.field.is_some_and(|own| !own.is_text()));
        let proof = |(at, path): (usize, &TimePath<'_>)| {
            let field = path.field.filter(|it| !it.is_text() || Some(at) > last_typed);
            path.counts.sure.clone() & field.map_or(Query::Nothing, TimeField::readable)
        };
        let sure = Query::any(paths.iter().enumerate().map(proof));
        let maybe =
            Query::any(paths.iter().map(|path| path.present.clone())) | self.may_have_span();
        Bounds::between(sure, maybe.clone(), Doubt::TimeSpelling).guessing(maybe)
    }
}
