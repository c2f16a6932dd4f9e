//! What a tool's body has to work with, and the questions that several tools ask.

use std::cmp::Reverse;
use std::sync::Arc;

use crate::answer::{Renderer, Sources, WarningCode};
use crate::argument::{Arguments, Query};
use crate::guard::{Guard, Refusal, require};
use crate::join::{Verdict, judge_all};
use crate::port::{
    AuditSink, Condition, Context, Grouping, IntelHits, PortError, Question, Span, Store,
};
use crate::record::{Asset, Incident, Indicator, IndicatorKind, RecordKind, Severity};
use crate::text::Untrusted;

pub(crate) struct Call<'c> {
    pub(crate) cx: &'c Context,
    pub(crate) text: Renderer,
    pub(crate) store: &'c dyn Store,
    pub(crate) audit: Option<&'c dyn AuditSink>,
    pub(crate) audit_required: bool,
}

impl<'c> Call<'c> {
    /// Records that the arguments passed their checks, and so may be written down.
    pub(crate) fn accept(&self, arguments: &Arguments<'_>, target: Option<&Untrusted>) {
        self.cx.note(|event| {
            event.arguments = Some(arguments.recorded());
            event.target = target.map(|target| target.shortened(256));
        });
    }

    /// Writes the call's record so far to disk, ahead of something that cannot be taken back.
    pub(crate) fn record_first(&self, name: &'static str) -> Result<(), Refusal> {
        let mut so_far = None;
        self.cx.note(|event| so_far = Some(event.clone()));
        let mut event = so_far.ok_or(Guard::TimeLimit)?;
        event.event = name;
        let recorded = self.audit.is_none_or(|sink| sink.append_durably(&event).is_ok());
        require(recorded || !self.audit_required, Guard::AuditRequired)
    }

    /// The state of the sources, whatever it is.
    pub(crate) fn sources(&self) -> Result<Sources<'c>, Refusal> {
        Ok(Sources::new(self.store.sources(self.cx)?, self.cx, self.text))
    }

    /// The state of the sources. Refuses unless one of them can answer for `needed`.
    pub(crate) fn open(&self, needed: RecordKind) -> Result<Sources<'c>, Refusal> {
        self.sources()?.needing(needed)
    }

    /// The same for a question about alerts, with warnings of what it cannot see.
    pub(crate) fn open_alerts(&self, question: &Question) -> Result<Sources<'c>, Refusal> {
        let sources = self.open(RecordKind::Alerts)?;
        sources.check_reach(question);
        self.check_undated(question, &sources)?;
        let leaves_out_unknown = |one: &&Condition| matches!(one, Condition::Severity { least, .. } if *least > Some(Severity::Unknown));
        if let Some(minimum) = question.required().find(leaves_out_unknown) {
            let unknown = Condition::Severity { least: None, most: Some(Severity::Unknown) };
            let left_out = self.total(&question.replacing(minimum, unknown))?;
            sources.warn_of_unknown_severity(left_out, RecordKind::Alerts);
        }
        Ok(sources)
    }

    /// How many alerts match.
    pub(crate) fn total(&self, question: &Question) -> Result<u64, PortError> {
        Ok(self.store.search_where(self.cx, question, None, 0)?.total)
    }

    /// Says why nothing matched, if that is a query that looks like syntax, or a name or address
    /// that alerts hold in another field. For the second, a remote store is not asked: it would
    /// search all its fields.
    pub(crate) fn explain_total(
        &self,
        total: u64,
        question: &Question,
        query: Option<&Query>,
        sources: &Sources<'_>,
    ) -> Result<(), PortError> {
        // guard: literal_query_is_declared
        if total == 0 && query.is_some_and(Query::looks_like_syntax) {
            let message = "query looks like search syntax, and was taken as literal text: it has \
                no operators, fields, quotes, wildcards or patterns. Give one plain piece of text, \
                and put the rest in host, user, ip and the other filters. For alternatives, call \
                once for each.";
            sources.warn(WarningCode::LiteralQuery, message.to_owned());
        }
        let has_text = || question.required().any(|one| matches!(one, Condition::Text(_)));
        if total > 0 || has_text() || self.store.uses_network() {
            return Ok(());
        }
        let in_any_field = |condition: &'_ Condition| match condition {
            Condition::Host(host) => Some((0, "host", Condition::Text(vec![host.clone()]))),
            Condition::User(user) => Some((1, "user", Condition::Text(vec![user.clone()]))),
            Condition::Ip(ip) if ip.prefix_len() == ip.max_prefix_len() => {
                Some((2, "address", Condition::Mention(ip.addr().into())))
            }
            _ => None,
        };
        let named = question.required().filter_map(|own| Some((own, in_any_field(own)?)));
        let Some((own, (_, field, anywhere))) = named.min_by_key(|(_, (rank, ..))| *rank) else {
            return Ok(());
        };
        let count = self.total(&question.replacing(own, anywhere))?;
        if count > 0 {
            let message = format!(
                "Alerts that hold this {field} in another field or in a longer name: {count}. \
                 Give it to search_alerts as query to see them."
            );
            sources.warn(WarningCode::NamedElsewhere, message);
        }
        Ok(())
    }

    /// The assets; none where they cannot be read, which the coverage then says.
    pub(crate) fn assets(&self, sources: &Sources<'_>) -> Result<Arc<[Asset]>, PortError> {
        Ok(sources.also(RecordKind::Assets, || self.store.assets(self.cx))?.unwrap_or_default())
    }

    /// The incidents; none where they cannot be read.
    pub(crate) fn incidents(&self, sources: &Sources<'_>) -> Result<Arc<[Incident]>, PortError> {
        Ok(sources
            .also(RecordKind::Incidents, || self.store.incidents(self.cx))?
            .unwrap_or_default())
    }

    /// The verdict on each indicator; `unknown` where intel cannot be read.
    pub(crate) fn verdicts(
        &self,
        sources: &Sources<'_>,
        of: &[Indicator],
    ) -> Result<Vec<Verdict>, PortError> {
        let unlisted =
            |one: &Indicator| Verdict::new(one.clone(), IntelHits::default(), self.cx.now());
        let verdicts = sources.also(RecordKind::Intel, || judge_all(self.store, self.cx, of, 0))?;
        Ok(verdicts.unwrap_or_else(|| of.iter().map(unlisted).collect()))
    }

    pub(crate) fn verdicts_worst_first(
        &self,
        sources: &Sources<'_>,
        of: &[Indicator],
    ) -> Result<Vec<Verdict>, PortError> {
        let mut verdicts = self.verdicts(sources, of)?;
        verdicts.sort_by_key(|verdict| Reverse(verdict.classification()));
        Ok(verdicts)
    }

    /// Where each indicator occurs in the alerts; `None` where that could not be searched.
    pub(crate) fn sightings(
        &self,
        sources: &Sources<'_>,
        of: &[Indicator],
    ) -> Result<Vec<Option<Span>>, PortError> {
        let count = || {
            let whole = self.store.sightings(self.cx, of)?;
            let sighted = |(indicator, span): (&Indicator, Span)| match indicator.kind() {
                IndicatorKind::Cidr => {
                    let count = |network| {
                        let question = Condition::Ip(network).into();
                        Ok(self.store.aggregate_where(self.cx, &question, &Grouping::None)?.span)
                    };
                    indicator.network().map(count).transpose()
                }
                // Text of no known kind is found only where an alert names it as an indicator.
                IndicatorKind::Other => Ok(Some(span).filter(|span| span.count > 0)),
                _ => Ok(Some(span)),
            };
            of.iter().zip(whole).map(sighted).collect()
        };
        Ok(sources.also(RecordKind::Alerts, count)?.unwrap_or_else(|| vec![None; of.len()]))
    }
}
