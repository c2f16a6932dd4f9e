//! What a tool's body has to work with, and the questions that several tools ask.

use std::cmp::Reverse;
use std::sync::Arc;

use crate::answer::{Renderer, Sources};
use crate::argument::Arguments;
use crate::guard::{Guard, Refusal, require};
use crate::join::{Verdict, judge_all};
use crate::port::{
    AuditSink, Condition, Context, Grouping, IntelHits, Paging, PortError, Question, Span, Store,
};
use crate::record::{Asset, Collection, Incident, Indicator, IndicatorKind, RecordKind, Severity};
use crate::text::Untrusted;
use crate::verdict::{Overlay, Standing};

pub(crate) struct Call<'c> {
    pub(crate) cx: &'c Context,
    pub(crate) text: Renderer,
    pub(crate) store: &'c dyn Store,
    /// The same store.
    pub(crate) overlay: &'c Overlay<'c>,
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

    /// The humans' verdicts, if there are any.
    pub(crate) fn decided(&self) -> Option<&'c Standing> {
        self.overlay.standing(self.cx)
    }

    /// The state of the sources, whatever it is.
    pub(crate) fn sources(&self) -> Result<Sources<'c>, Refusal> {
        Ok(Sources::new(self.store.sources(self.cx)?, self.cx, self.text))
    }

    /// The state of the sources. Refuses unless one of them can answer for `needed`.
    pub(crate) fn open(&self, needed: RecordKind) -> Result<Sources<'c>, Refusal> {
        self.sources()?.needing(needed)
    }

    /// Warns of what a question about alerts or events cannot see.
    pub(crate) fn check_question(
        &self,
        of: Collection,
        question: &Question,
        sources: &Sources<'_>,
    ) -> Result<(), PortError> {
        sources.check_reach(of, question);
        // Every event has a time, and none has a severity.
        if of == Collection::Events {
            return Ok(());
        }
        self.check_undated(question, sources)?;
        let leaves_out_unknown = |one: &&Condition| matches!(one, Condition::Severity { least, .. } if *least > Some(Severity::Unknown));
        if let Some(minimum) = question.required().find(leaves_out_unknown) {
            let unknown = Condition::Severity { least: None, most: Some(Severity::Unknown) };
            let left_out = self.total(&question.replacing(minimum, unknown))?;
            sources.warn_of_unknown_severity(left_out, RecordKind::Alerts);
        }
        Ok(())
    }

    /// How many alerts match.
    pub(crate) fn total(&self, question: &Question) -> Result<u64, PortError> {
        self.total_of(Collection::Alerts, question)
    }

    /// How many alerts or events match.
    pub(crate) fn total_of(&self, of: Collection, question: &Question) -> Result<u64, PortError> {
        Ok(self.store.list(self.cx, of, question, Paging::newest(0))?.total)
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
