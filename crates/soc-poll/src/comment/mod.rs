//! Adds a comment to a record at its service, and never two.
//!
//! No service takes a key that would make a second request harmless. So a comment starts with a marker,
//! which is looked for before each attempt, and a [`Receipt`] covers the time in which the service
//! may have a comment and not yet show it.

mod receipt;

use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;

use soc_core::record::RecordKind;

use self::receipt::{Receipt, Stage};
use crate::http::Http;
use crate::progress::Reporter;
use crate::services::Comments;
use crate::{Cause, Failure, Limits, Progress, ServiceSource};

/// Graph takes no more on an incident.
const MAX_LENGTH: usize = 1_000;
const MAX_MARKER: usize = 100;
const SILENCE: Duration = Duration::from_secs(30);
/// How long a comment gets to show up, if no reply said whether the service took it.
const AFTER_SILENCE: Duration = Duration::from_secs(30);
/// The same after the service's own error, which may have come when it had stored the comment.
const AFTER_ERROR: Duration = Duration::from_secs(3);

/// A comment for one record.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Comment<'a> {
    pub(crate) kind: RecordKind,
    pub(crate) id: &'a str,
    marker: &'a str,
    text: &'a str,
}

impl<'a> Comment<'a> {
    /// `id` is the record's at the service. `text` is cut to 1,000 characters. It starts with
    /// `marker`: a few words in ASCII, whose letters and digits no other comment's marker has.
    pub fn new(kind: RecordKind, id: &'a str, marker: &'a str, text: &'a str) -> Self {
        Self { kind, id, marker, text }
    }

    /// The id, if it is one segment of a path however a service or a proxy reads it.
    pub(crate) fn id_in_path(&self) -> Result<&'a str, Failure> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.~:=".contains(&byte);
        let has_word = self.id.contains(|c: char| c.is_ascii_alphanumeric());
        // guard: comment_id_is_one_segment
        if !(has_word && self.id.len() <= 512 && self.id.bytes().all(is_plain)) {
            return Err(no_record("the record's id cannot stand in a URL"));
        }
        Ok(self.id)
    }

    fn is_well_formed(&self) -> bool {
        let Self { marker, text, .. } = self;
        marker.is_ascii() && (1..=MAX_MARKER).contains(&marker.len()) && text.starts_with(marker)
    }

    /// Whether a comment at the service is this one. The service may put markup around it, but a
    /// marker that follows another is only quoted, perhaps to keep this comment away.
    fn is(&self, found: &str) -> bool {
        let first_word = self.marker.split(' ').next().unwrap_or_default();
        // guard: comment_marker_not_forged
        let start = found.find(first_word);
        start.and_then(|start| found.get(start..)).is_some_and(|it| it.starts_with(self.marker))
    }

    fn cut_text(&self) -> String {
        // Graph counts in UTF-16.
        let mut room = MAX_LENGTH - 1;
        let fits = |c: &char| room.checked_sub(c.len_utf16()).map(|left| room = left).is_some();
        let kept: String = self.text.chars().take_while(fits).collect();
        if kept.len() < self.text.len() { kept + "…" } else { kept }
    }
}

pub(crate) fn no_record(why: &str) -> Failure {
    Failure::new(Cause::NoRecord, format!("{why}; if it is still there, comment on it by hand"))
}

impl ServiceSource {
    /// Whether it has `write_back = true`.
    pub fn writes_back(&self) -> bool {
        self.write_back
    }

    /// Makes sure that the record has this comment, once. It may be called again after any
    /// failure, and by any number of processes that share the `state` folder. It calls
    /// `on_progress` often while it waits, until that breaks.
    ///
    /// # Errors
    /// If the comment is not known to be there.
    pub fn add_comment(
        &self,
        state: &Path,
        comment: &Comment,
        mut on_progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<(), Failure> {
        // guard: comment_needs_write_back
        let service = self.service.comments().filter(|_| self.write_back);
        let refuse = |message| Failure::new(Cause::Settings, message);
        let service = service.ok_or_else(|| refuse("the source has no `write_back = true`"))?;
        if !comment.is_well_formed() {
            return Err(refuse("the comment does not start with a marker"));
        }
        let reporter = Reporter::new(&mut on_progress);
        let receipt = Receipt::lock(state, comment.marker, &reporter)?;
        let limits = Limits { silence: self.limits.silence.min(SILENCE), ..self.limits };
        let source = self.clone().with_limits(limits);
        let mut http = Http::new(&source, &reporter)?;
        let attempt = Attempt { source: &source, service, comment, receipt };
        let outcome = attempt.run(&mut http, &reporter);
        outcome.map_err(|failure| reworded(http.without_secrets(failure), service))
    }
}

struct Attempt<'a> {
    source: &'a ServiceSource,
    service: &'a dyn Comments,
    comment: &'a Comment<'a>,
    receipt: Receipt,
}

impl Attempt<'_> {
    fn run(&self, http: &mut Http, reporter: &Reporter) -> Result<(), Failure> {
        let wait = match self.receipt.read()? {
            Stage::Unsent => Duration::ZERO,
            // guard: comment_receipt_is_believed
            Stage::Sent => return Ok(()),
            // The clock may have been set back.
            Stage::UnsureUntil(end) => end.since(self.source.now()).min(AFTER_SILENCE),
            Stage::Torn => AFTER_SILENCE,
        };
        let mut is_there = self.is_there(http)?;
        // guard: comment_gets_time_to_show
        if !is_there && !wait.is_zero() {
            reporter.pause(wait / self.source.limits.pause_divisor.max(1))?;
            is_there = self.is_there(http)?;
        }
        // guard: comment_marker_is_looked_for
        if !is_there {
            self.send(http)?;
        }
        // Without it, the marker still keeps a second comment away.
        let _ = self.receipt.write(Stage::Sent);
        Ok(())
    }

    fn is_there(&self, http: &mut Http) -> Result<bool, Failure> {
        // guard: comment_unsent_unless_looked_for
        let texts = self.service.list(self.source, http, self.comment)?;
        Ok(texts.iter().any(|text| self.comment.is(text)))
    }

    fn send(&self, http: &mut Http) -> Result<(), Failure> {
        let unsure = |time| Stage::UnsureUntil(self.source.now().plus(time));
        // guard: comment_attempt_is_noted_first
        self.receipt.write(unsure(AFTER_SILENCE))?;
        let text = self.comment.cut_text();
        self.service.add(self.source, http, self.comment, &text).inspect_err(|failure| {
            let _ = self.receipt.write(match failure.status {
                Some(400..=499 | 503) => Stage::Unsent,
                Some(500) => unsure(AFTER_ERROR),
                // A gateway's error says nothing of what the service behind it did.
                _ => unsure(AFTER_SILENCE),
            });
        })
    }
}

/// The usual advice is about polls.
fn reworded(failure: Failure, service: &dyn Comments) -> Failure {
    let advice = match (failure.cause, failure.status) {
        (Cause::NoPermission, _) => format!("to comment it needs {}", service.privileges()),
        (_, Some(404 | 410)) => return no_record("the service has no such record"),
        (Cause::RateLimit, _) => "wait".into(),
        (Cause::BadReply, _) => "if this lasts, check `url` and any proxy".into(),
        _ => return failure,
    };
    let what = failure.message.split(';').next().unwrap_or_default();
    Failure { message: format!("{what}; {advice}"), ..failure }
}
