//! What a time filter does not show by itself: alerts without a time, and alerts that span one.

use std::time::Duration;

use super::Call;
use crate::answer::{Sources, WarningCode};
use crate::port::{Condition, PortError, Question, Span};
use crate::record::Time;

const INSTANT: Duration = Duration::from_micros(1);
/// How many alerts that reach past a span's end are read at a time.
const PAGE: usize = 200;

impl Call<'_> {
    /// Warns of the alerts that meet all of the question but its time filter, as they have no time.
    pub(super) fn check_undated(
        &self,
        question: &Question,
        sources: &Sources<'_>,
    ) -> Result<(), PortError> {
        // Most stores hold none, and say so without running the other filters again.
        if question.window() == (None, None) || self.total(&Question::undated())? == 0 {
            return Ok(());
        }
        let is_time = |part: &Question| matches!(part, Question::Condition(Condition::Time { .. }));
        let others = question.conjuncts().into_iter().filter(|part| !is_time(part)).cloned();
        let count = self.total(&others.fold(Question::undated(), Question::and))?;
        // guard: undated_are_declared
        if count > 0 {
            let message = format!(
                "Alerts that match but have no time, so that the time filter left them out: \
                 {count}. search_alerts without since and until lists them last."
            );
            sources.warn(WarningCode::Undated, message);
        }
        Ok(())
    }

    /// The span of the question's alerts, widened from their timestamps to all their activity.
    pub(crate) fn activity(&self, question: &Question, dated: Span) -> Result<Span, PortError> {
        let (Some(mut first), Some(mut last)) = (dated.first, dated.last) else { return Ok(dated) };
        for is_start in [true, false] {
            loop {
                let (since, until) =
                    if is_start { (None, Some(first)) } else { (Some(last.plus(INSTANT)), None) };
                let beyond = question.clone().and(Condition::Time { since, until });
                let page = self.store.search_where(self.cx, &beyond, None, PAGE)?;
                let before = (first, last);
                for (alert, _) in &page.alerts {
                    first = first.min(alert.first_seen.unwrap_or(first));
                    last = last.max(alert.last_seen.unwrap_or(last));
                }
                if before == (first, last) || page.total <= page.alerts.len() as u64 {
                    break;
                }
            }
        }
        Ok(Span { first: Some(first), last: Some(last), ..dated })
    }
}

/// Explains the times of matching records that lie outside the question's window.
pub(crate) fn explain_overlap(question: &Question, dated: Span, sources: &Sources<'_>) {
    let (since, until) = question.window();
    let is_outside = |time: Time| Some(time) < since || until.is_some_and(|until| time >= until);
    if dated.first.into_iter().chain(dated.last).any(is_outside) {
        let message = "Some records are dated outside the window, and count because their activity \
            overlaps it. A search shows their first_seen and last_seen.";
        sources.warn(WarningCode::Overlapping, message.to_owned());
    }
}
