//! From a question's tree to a plan.

use soc_core::port::{Condition, Question, Test};
use soc_core::record::{Common, FieldName, Indicator};
use soc_core::text::{Untrusted, fold};
use soc_formats::Field;

use super::Planner;
use super::column::Case;
use super::needle::Needle;
use super::wanted::{Strictly, Wanted};
use crate::opensearch::bounds::{Bounds, Doubt};
use crate::opensearch::hit::by_locator;
use crate::opensearch::query::Query;

/// Later parts wait until it is known how many clauses are left for them.
const MAX_READY: usize = 900;

/// A question as queries, apart from the steps that need a request of their own.
pub(in crate::opensearch) enum Plan {
    Ready(Box<Bounds>),
    /// A search through all fields, one of which must match. They may be too many for one query.
    AnyField(Vec<Bounds>),
    /// A test on one field, for which the cluster may be asked what values there are.
    Field(FieldName, Wanted),
    /// The record has an entity of one of these keys.
    Entities(Vec<Untrusted>),
    All(Vec<Plan>),
    Any(Vec<Plan>),
    Not(Box<Plan>),
}

impl Plan {
    /// Entities share their clauses.
    fn any(parts: Vec<Self>) -> Self {
        let (mut keys, mut others) = (Vec::new(), Vec::new());
        for part in parts {
            match part {
                Self::Entities(own) => keys.extend(own),
                other => others.push(other),
            }
        }
        others.extend((!keys.is_empty()).then_some(Self::Entities(keys)));
        Self::Any(others)
    }

    /// How many searches through all fields it holds.
    pub(in crate::opensearch) fn text_searches(&self) -> usize {
        match self {
            Self::Ready(_) | Self::Field(..) | Self::Entities(_) => 0,
            Self::AnyField(_) => 1,
            Self::All(parts) | Self::Any(parts) => parts.iter().map(Self::text_searches).sum(),
            Self::Not(part) => part.text_searches(),
        }
    }

    /// What its ready parts count against the cluster's `max_clause_count`.
    pub(in crate::opensearch) fn clauses(&self) -> usize {
        match self {
            Self::Ready(bounds) => bounds.clauses(),
            Self::AnyField(_) | Self::Field(..) | Self::Entities(_) => 0,
            Self::All(parts) | Self::Any(parts) => parts.iter().map(Self::clauses).sum(),
            Self::Not(part) => part.clauses(),
        }
    }
}

impl Planner<'_> {
    /// The records that meet all the question's ready parts, and its other parts, which must hold too.
    pub(in crate::opensearch) fn compile(&self, question: &Question) -> (Bounds, Vec<Plan>) {
        let (mut ready, mut pending) = (self.records(), Vec::new());
        for part in question.conjuncts() {
            match self.node(part) {
                Plan::Ready(bounds)
                    if ready.largest() + bounds.largest() <= self.room(MAX_READY) =>
                {
                    ready = ready & *bounds;
                }
                other => pending.push(other),
            }
        }
        (ready, pending)
    }

    fn node(&self, question: &Question) -> Plan {
        let each = |parts: &[Question]| parts.iter().map(|part| self.node(part)).collect();
        match question {
            Question::All(parts) => Plan::All(each(parts)),
            Question::Any(parts) => Plan::any(each(parts)),
            _ if *question == Question::undated() => Plan::Ready((!self.is_dated()).into()),
            Question::Not(part) => Plan::Not(self.node(part).into()),
            Question::Condition(condition) if self.holds_events() => self.leaf_of_events(condition),
            Question::Condition(condition) => self.leaf(condition),
        }
    }

    fn leaf_of_events(&self, condition: &Condition) -> Plan {
        let field = |name, wanted: Wanted| Plan::Field(FieldName::Common(name), wanted);
        match condition {
            Condition::Title(text) => field(Common::Action, Strictly::Exactly(text.clone()).into()),
            Condition::Host(name) => field(Common::Host, Strictly::Folded(name.clone()).into()),
            Condition::User(name) => field(Common::User, Strictly::Folded(name.clone()).into()),
            Condition::Ip(network) => {
                let side = |name| field(name, Test::InNetwork(vec![*network]).into());
                Plan::Any(vec![side(Common::SrcIp), side(Common::DestIp)])
            }
            Condition::Severity { .. }
            | Condition::Status(_)
            | Condition::Among(_)
            | Condition::Technique(_)
            | Condition::Incident(_) => Plan::Any(Vec::new()),
            Condition::Text(_)
            | Condition::Mention(_)
            | Condition::Field(..)
            | Condition::Entity(_)
            | Condition::Id(_)
            | Condition::Source(_)
            | Condition::Time { .. } => self.leaf(condition),
        }
    }

    fn leaf(&self, condition: &Condition) -> Plan {
        let bounds = match condition {
            Condition::Text(needles) => return self.has_text(needles),
            Condition::Mention(indicator) => return self.mentions(indicator),
            Condition::Field(FieldName::Any, test) => return self.any_value(test),
            Condition::Field(name, test) => return Plan::Field(name.clone(), test.clone().into()),
            Condition::Entity(key) => return Plan::Entities(vec![key.clone()]),
            Condition::Id(ids) => self.answers_to(ids),
            Condition::Among(set) => self.among(set),
            Condition::Title(title) => self.is_named(Field::Title, &[title.raw()], Case::Exact),
            Condition::Host(name) => self.is_named(Field::Host, &[name.raw()], Case::Any),
            Condition::User(name) => self.is_named(Field::User, &[name.raw()], Case::Any),
            Condition::Incident(id) => self.is_named(Field::Incident, &[id.raw()], Case::Exact),
            Condition::Ip(network) => {
                let side = |field| self.first(field, |column| self.is_in(column, *network), false);
                side(Field::SrcIp) | side(Field::DestIp)
            }
            Condition::Severity { least, most } => self.severity_between(*least, *most),
            Condition::Status(wanted) => self.is_in_status(*wanted),
            Condition::Technique(technique) => self.has_technique(technique),
            Condition::Source(name) => Query::all_if(fold(&self.source.name) == name.raw()).into(),
            Condition::Time { since, until } => self.overlaps(*since, *until),
        };
        Plan::Ready(bounds.into())
    }

    fn has_text(&self, needles: &[Untrusted]) -> Plan {
        if needles.is_empty() {
            return Plan::Any(Vec::new());
        }
        let mut steps =
            self.unwritten(Test::Contains(needles.to_vec()).into(), self.holds_events());
        let needles = || needles.iter().map(Untrusted::raw);
        let mut fields = self.in_each_field(&needles().map(Needle::part).collect::<Vec<_>>());
        let by_id = by_locator(self.source.mapping.format(), needles());
        fields.push(Bounds::unknown(by_id, Doubt::Spelling));
        steps.push(Plan::AnyField(fields));
        Plan::Any(steps)
    }

    fn mentions(&self, indicator: &Indicator) -> Plan {
        if let Some(documents) = self.hunted.and_then(|all| all.get(&indicator.key().into())) {
            return Plan::Ready(Box::new(documents.clone().into()));
        }
        let (all, is_proof) = Needle::mention(indicator);
        let search = |needle| {
            let mut fields = self.in_each_field(&[needle]);
            for field in fields.iter_mut().filter(|_| !is_proof) {
                field.sure = Query::Nothing;
                field.doubts.insert(Doubt::Spelling);
            }
            Plan::AnyField(fields)
        };
        let mut steps = self.unwritten(Strictly::Mentions(indicator.clone()).into(), false);
        steps.push(Plan::All(all.into_iter().map(search).collect()));
        Plan::Any(steps)
    }
}
