//! Divides the documents by the paths from which they give a field its values.

use soc_core::port::Test;
use soc_core::record::{Common, FieldName};

use super::lookup::Lookup;
use crate::opensearch::bounds::{Bounds, Doubt};
use crate::opensearch::failure::Failure;
use crate::opensearch::layout::Kind;
use crate::opensearch::oddity::Oddity;
use crate::opensearch::plan::{Origin, PathValues};
use crate::opensearch::query::Query;

/// The most clauses that telling a field's documents apart may take.
const MAX_CLAUSES: usize = 200;
/// Each path with a condition of its own doubles the shares.
const MAX_SHARES: usize = 400;

/// Documents whose values in a field are a word, and all that some paths give.
#[derive(Clone)]
pub(super) struct Share<'p> {
    pub(super) documents: Query,
    pub(super) word: Option<String>,
    /// Each can be counted.
    pub(super) paths: Vec<PathValues<'p>>,
}

pub(super) struct Shares<'p> {
    /// Each document is in one of these.
    pub(super) all: Vec<Share<'p>>,
    /// The documents whose values the index cannot tell.
    doubts: Vec<Bounds>,
}

impl<'p> Shares<'p> {
    fn unknown(doubt: Bounds) -> Self {
        let all = vec![Share { documents: Query::All, word: None, paths: Vec::new() }];
        Self { all, doubts: vec![doubt] }
    }

    pub(super) fn undecided(&self) -> Bounds {
        Bounds::any(self.doubts.iter().cloned())
    }

    fn doubt(&mut self, doubt: Bounds) {
        self.doubts.extend((!self.doubts.contains(&doubt)).then_some(doubt));
    }

    /// Notes what the index does not show of a path in these documents, and gives the path if the
    /// index can count by it.
    fn admit(
        &mut self,
        values: &PathValues<'p>,
        documents: &Query,
        may_nest: bool,
    ) -> Option<PathValues<'p>> {
        let column = &values.column;
        let is_nanos = |kind: &Kind| matches!(kind, Kind::Date { is_nanos: true, .. });
        let view = column.counted().filter(|it| !is_nanos(&it.kind));
        let view = view.filter(|_| may_nest || values.nested.is_none());
        let present = || {
            documents.clone()
                & values.counts.maybe.clone()
                & values.of_documents(column.present.clone())
        };
        self.doubt(values.counts.undecided());
        if column.has(Oddity::LongBeside) && !column.marks_long() {
            self.doubt(Bounds::unknown(present(), Doubt::Long));
        }
        self.doubt(match (view, values.listed()) {
            (Some(_), Some(_)) => column.hidden.clone().map(|it| values.of_documents(it)),
            (Some(view), None) if !view.is_altered => Bounds::unknown(present(), Doubt::Rounded),
            _ => Bounds::unknown(present(), Doubt::Unindexed),
        });
        view.map(|_| values.clone())
    }
}

impl<'p> Lookup<'p> {
    /// `is_alone` says that no other field is counted with it, so it may be in nested objects.
    pub(super) fn shares(&self, name: &FieldName, is_alone: bool) -> Result<Shares<'p>, Failure> {
        let (plan, mut shares) = (self.group.plan, Shares { all: Vec::new(), doubts: Vec::new() });
        match name {
            FieldName::Original(path) => {
                self.divide(&plan.original(path), Query::All, is_alone, &mut shares)?;
            }
            FieldName::Any | FieldName::Common(Common::Decoded) => {
                let maybe = self.field(name, &Test::Exists.into(), MAX_CLAUSES)?.maybe;
                return Ok(Shares::unknown(Bounds::unknown(maybe, Doubt::Unindexed)));
            }
            FieldName::Common(name) => match self.words(*name) {
                Some(words) if words.is_empty() => {
                    return Ok(Shares::unknown(Query::Nothing.into()));
                }
                Some(words) => {
                    shares.doubt(plan.unseen_word(*name));
                    shares.all.extend(words.into_iter().map(|(word, bounds)| Share {
                        documents: bounds.likely,
                        word: Some(word.into()),
                        paths: Vec::new(),
                    }));
                }
                None => {
                    let cases = self.cases(*name)?;
                    shares.doubt(cases.undecided.clone());
                    for (at, rule) in cases.rules.iter().enumerate() {
                        let documents = cases.applying(|rule| rule == at).likely;
                        self.divide(
                            &plan.origin(*name, rule, false),
                            documents,
                            is_alone,
                            &mut shares,
                        )?;
                    }
                }
            },
        }
        shares.all.retain(|share| share.documents != Query::Nothing);
        let too_many = Bounds::unknown(Query::All, Doubt::TooManyClauses);
        if shares.all.len() > MAX_SHARES
            || shares.all.iter().any(|it| it.documents.clauses() > MAX_CLAUSES)
        {
            return Ok(Shares::unknown(too_many));
        }
        if shares.undecided().clauses() > MAX_CLAUSES {
            shares.doubts = vec![too_many];
        }
        Ok(shares)
    }

    fn divide(
        &self,
        origin: &Origin<'p>,
        documents: Query,
        is_alone: bool,
        shares: &mut Shares<'p>,
    ) -> Result<(), Failure> {
        if documents == Query::Nothing {
            return Ok(());
        }
        let may_nest = is_alone && origin.all_of.len() + origin.first_of.len().min(1) == 1;
        let share = |documents, path: Option<_>| Share {
            documents,
            word: None,
            paths: path.into_iter().collect(),
        };
        let (mut own, mut rest) = (Vec::new(), documents.clone());
        for (at, values) in origin.first_of.iter().enumerate() {
            let path = shares.admit(values, &rest, may_nest);
            // No path follows the last, so it need not be asked whether it has a value.
            let gives = match at + 1 == origin.first_of.len() && origin.word.is_none() {
                true => values.counts.clone(),
                false => self.gives_values(values)?,
            };
            if path.is_some() {
                shares.doubt(gives.undecided());
            }
            own.push(share(rest.clone() & gives.likely.clone(), path));
            rest = rest & !gives.likely;
        }
        own.push(Share { word: origin.word.clone(), ..share(rest, None) });
        for values in &origin.all_of {
            let Some(path) = shares.admit(values, &documents, may_nest) else { continue };
            let split = |mut with: Share<'p>| {
                let without = Share {
                    documents: with.documents.clone() & !path.counts.likely.clone(),
                    ..with.clone()
                };
                with.documents = with.documents & path.counts.likely.clone();
                with.paths.push(path.clone());
                [with, without].into_iter().filter(|it| it.documents != Query::Nothing)
            };
            own = own.into_iter().flat_map(split).take(MAX_SHARES + 1).collect();
        }
        shares.all.extend(own);
        Ok(())
    }
}
