//! A condition on one field, by whatever name.

use soc_core::port::Test;
use soc_core::record::{Common, FieldName, Severity, Status};

use super::lookup::Lookup;
use crate::opensearch::bounds::{Bounds, Doubt};
use crate::opensearch::failure::Failure;
use crate::opensearch::plan::{Origin, PathValues, Wanted};
use crate::opensearch::query::Query;

impl<'p> Lookup<'p> {
    /// The documents with a value in the field that passes, in at most `room` clauses.
    pub(super) fn field(
        &self,
        name: &FieldName,
        wanted: &Wanted,
        room: usize,
    ) -> Result<Bounds, Failure> {
        let plan = self.group.plan;
        let bounds = match name {
            FieldName::Original(path) => match plan.in_flattened(path, wanted) {
                Some(bounds) => bounds,
                None => self.in_origin(&plan.original(path), wanted)?,
            },
            FieldName::Common(Common::Decoded) => {
                let each =
                    plan.decoded_names().iter().map(|it| self.common(*it, true, wanted, room));
                Bounds::any(each.collect::<Result<Vec<_>, _>>()?)
            }
            FieldName::Common(name) => match self.words(*name) {
                Some(words) if words.iter().all(|(word, _)| wanted.passes(word)) => {
                    Query::all_if(!words.is_empty()).into()
                }
                Some(words) => {
                    Bounds::any(words.into_iter().filter(|it| wanted.passes(it.0)).map(|it| it.1))
                }
                None => self.common(*name, false, wanted, room)?,
            },
            FieldName::Any => Bounds::unknown(Query::All, Doubt::TooManyFields),
        };
        if bounds.clauses() <= room {
            return Ok(bounds);
        }
        let fitting = |query: Query| Some(query).filter(|it| it.clauses() <= room);
        let maybe = fitting(bounds.maybe).unwrap_or(Query::All);
        let likely = fitting(bounds.likely).unwrap_or(Query::Nothing);
        Ok(Bounds::unknown(maybe, Doubt::TooManyClauses).guessing(likely))
    }

    /// For a name under which each record has one of a few words: the documents of each.
    pub(super) fn words(&self, name: Common) -> Option<Vec<(&'p str, Bounds)>> {
        let plan = self.group.plan;
        let severity = |it: &Severity| (it.as_str(), plan.severity_between(Some(*it), Some(*it)));
        let status = |it: &Status| (it.as_str(), plan.is_in_status(*it));
        match name {
            Common::Source => Some(vec![(&plan.source.name, Query::All.into())]),
            _ if name.is_of_alerts() && plan.holds_events() => Some(Vec::new()),
            Common::Severity => Some(Severity::ALL.iter().map(severity).collect()),
            Common::Status => Some(Status::ALL.iter().map(status).collect()),
            _ => None,
        }
    }

    fn common(
        &self,
        name: Common,
        decodes: bool,
        wanted: &Wanted,
        room: usize,
    ) -> Result<Bounds, Failure> {
        let cases = self.cases(name)?;
        let paths = cases.rules.iter().flat_map(|rule| rule.first_of.iter().chain(&rule.all_of));
        let mut made = paths.flat_map(|(path, _)| path.compositions());
        if let Some(values) = wanted.whole_values().filter(|_| !decodes)
            && matches!(name, Common::HostAlias | Common::UserAlias | Common::OtherId)
            && made.any(|it| it.is_joined())
        {
            return self.with_joined(name, values);
        }
        let answer = |rule| self.in_origin(&self.group.plan.origin(name, rule, decodes), wanted);
        let answers = cases.rules.iter().map(answer).collect::<Result<Vec<_>, _>>()?;
        // Rules with the same answer share its clauses.
        let is_first =
            |(at, answer): &(usize, &Bounds)| !answers.iter().take(*at).any(|it| it == *answer);
        let different = || answers.iter().enumerate().filter(is_first).map(|(_, answer)| answer);
        let applied =
            |answer: &Bounds| cases.applying(|at| answers.get(at) == Some(answer)) & answer.clone();
        let exact = Bounds::any(different().map(applied));
        if exact.clauses() <= room {
            return Ok(exact);
        }
        let anywhere = Bounds::any(different().cloned());
        let likely = if exact.likely.clauses() <= room { exact.likely } else { anywhere.likely };
        let maybe = if exact.maybe.clauses() <= room { exact.maybe } else { anywhere.maybe };
        Ok(Bounds::unknown(maybe, Doubt::TooManyClauses).guessing(likely))
    }

    fn in_origin(&self, origin: &Origin<'_>, wanted: &Wanted) -> Result<Bounds, Failure> {
        let passing = |values: &PathValues<'_>| {
            let (source, column) = (self.group.plan.source, &values.column);
            // The search itself answers for what is not indexed, or not to be searched.
            if wanted.is_beside_search && (column.path.is_empty() || !source.searches(column.path))
            {
                return Ok(Query::Nothing.into());
            }
            Ok(values.counts.clone() & self.passing(values, wanted)?)
        };
        let mut first = origin.first_of.iter().map(passing).collect::<Result<Vec<_>, Failure>>()?;
        let is_word_wanted = origin.word.as_ref().is_some_and(|word| wanted.passes(word));
        first.push(Query::all_if(is_word_wanted).into());
        first.truncate(
            first.iter().rposition(|it| it.maybe != Query::Nothing).map_or(0, |at| at + 1),
        );
        let mut bounds = if first.iter().all(|it| it.likely == Query::Nothing) {
            // What is only in doubt is judged here, whichever path counts.
            Bounds::any(first)
        } else {
            let last = first.pop().unwrap_or_else(|| Query::Nothing.into());
            let case = |(meets, values)| Ok((meets, self.gives_values(values)?));
            let cases = first.into_iter().zip(&origin.first_of).map(case);
            Bounds::first_of(&cases.collect::<Result<Vec<_>, Failure>>()?, last)
        };
        for values in &origin.all_of {
            bounds = bounds | passing(values)?;
        }
        Ok(bounds)
    }

    /// The documents in which the path counts, and has a value that keeps later paths from counting.
    pub(super) fn gives_values(&self, values: &PathValues<'_>) -> Result<Bounds, Failure> {
        Ok(values.counts.clone() & self.passing(&values.undecoded(), &Test::Exists.into())?)
    }
}
