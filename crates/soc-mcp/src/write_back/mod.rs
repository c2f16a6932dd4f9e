//! Sends the verdicts' due comments to their services, and notes how that went.

pub(crate) mod background;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Context;
use soc_core::record::Time;
use soc_core::verdict::{Delivery, DeliveryState, DueComment, Verdicts};
use soc_poll::{Cause, Comment, Failure, Progress, ServiceSource};

/// A 404 may be a proxy's, so a record counts as gone only when it has been for so long.
const GONE_AFTER: Duration = Duration::from_hours(24);

/// Sends to one source that has `write_back`.
pub(crate) struct Sender {
    pub(crate) source: ServiceSource,
    pub(crate) verdicts: Arc<Verdicts>,
    pub(crate) state: PathBuf,
}

/// What came of one comment.
pub(crate) struct Attempt {
    pub(crate) comment: DueComment,
    pub(crate) state: DeliveryState,
    pub(crate) failure: Option<Failure>,
}

impl Sender {
    pub(crate) fn due(&self) -> anyhow::Result<Vec<DueComment>> {
        let due = self.verdicts.due_comments().ok();
        let mut due = due.context("the verdicts cannot be read, so no comment is sent")?;
        // guard: comment_goes_to_its_source
        due.retain(|comment| comment.target.source.raw() == self.source.name());
        Ok(due)
    }

    /// Tries each once, until `on_progress` breaks.
    pub(crate) fn send(
        &self,
        due: Vec<DueComment>,
        mut on_progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Vec<Attempt> {
        let mut attempts: Vec<Attempt> = Vec::new();
        for comment in due {
            // guard: comments_keep_their_order
            let failure = attempts.iter().find_map(|earlier| earlier.holds_up(&comment)).cloned();
            let failure = failure.or_else(|| self.add(&comment, &mut on_progress).err());
            if failure.as_ref().is_some_and(|failure| failure.cause == Cause::Stopped) {
                break;
            }
            let now = SystemTime::now().into();
            let state = state_after(&comment.delivery, failure.as_ref(), now);
            let problem = failure.as_ref().map(|failure| failure.message.as_str());
            // The log reports its own failure. The comment then stays due, and is found to be there.
            let _ = self.verdicts.note_delivery(&comment, state, problem, now);
            attempts.push(Attempt { comment, state, failure });
        }
        attempts
    }

    fn add(
        &self,
        DueComment { target, marker, text, .. }: &DueComment,
        on_progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<(), Failure> {
        let id = target.original_id.as_ref().unwrap_or(&target.id);
        let comment = Comment::new(target.kind, id.raw(), marker, text);
        self.source.add_comment(&self.state, &comment, on_progress)
    }
}

impl Attempt {
    /// Its failure, if that is the whole service's, or `later` must not overtake it.
    fn holds_up(&self, later: &DueComment) -> Option<&Failure> {
        use Cause::{BadKey, Certificate, RateLimit, Unreachable};
        self.failure.as_ref().filter(|failure| {
            matches!(failure.cause, BadKey | Certificate | RateLimit | Unreachable)
                || self.comment.id() == later.id()
        })
    }
}

fn state_after(before: &Delivery, failure: Option<&Failure>, now: Time) -> DeliveryState {
    let Some(failure) = failure else { return DeliveryState::Sent };
    let is_same = before.problem.as_ref().is_some_and(|problem| problem.raw() == failure.message);
    let has_lasted = is_same && before.since.is_some_and(|since| now.since(since) > GONE_AFTER);
    match failure.cause == Cause::NoRecord && has_lasted {
        true => DeliveryState::Failed,
        false => DeliveryState::Retrying,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn only_a_record_that_has_been_missing_for_a_day_ends_the_retries() {
        let state = |cause: &str, earlier: &str, hours| {
            let failure = from_value(json!({"cause": cause, "message": "this"})).unwrap();
            let (mut before, then) = (Delivery::default(), Time::from_micros(0).unwrap());
            (before.since, before.problem) = (Some(then), Some(earlier.into()));
            state_after(&before, Some(&failure), then.plus(Duration::from_hours(hours)))
        };
        assert_eq!(state("no_record", "this", 25), DeliveryState::Failed);
        let others =
            [("no_record", "this", 23), ("no_record", "that", 25), ("bad_key", "this", 25)];
        for (cause, earlier, hours) in others {
            assert_eq!(state(cause, earlier, hours), DeliveryState::Retrying);
        }
    }
}
