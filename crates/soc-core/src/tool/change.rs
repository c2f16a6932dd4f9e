//! Tools that change something. A call to one only files a request for a human to approve.

use std::marker::PhantomData;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Call, Effects, Group, Tool};
use crate::argument::{Checked, Input, string};
use crate::guard::{Guard, Refusal, require};
use crate::port::Scope;
use crate::record::{RecordKind, Time};
use crate::response::{ActionState, Details, Requests, Subject, SubjectFields};
use crate::text::Untrusted;

/// A tool that changes something. It has no body: it only says what its arguments ask for.
pub(crate) trait Change: Send + Sync + 'static {
    const NAME: &'static str;
    const TITLE: &'static str;
    const DESCRIPTION: &'static str;
    /// Whether an approval runs a program.
    const RUNS_PROGRAM: bool;

    type Input: Input;

    fn is_offered(requests: &Requests) -> bool;

    /// Whether an approval writes to a service.
    fn contacts_service(_requests: &Requests) -> bool {
        false
    }

    fn target(input: &Self::Input) -> Untrusted;

    fn subject(input: &Self::Input, with: &Requests, call: &Call<'_>) -> Result<Subject, Refusal>;

    fn reason(input: &Self::Input) -> Option<&Reason>;
}

/// The mark in [`Effects`] of a tool that changes something. Only this file can make one, so every
/// such tool is a [`Confirmed`] one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct AfterApproval(());

/// What the pipeline serves in place of a [`Change`].
pub(crate) struct Confirmed<C>(Arc<Requests>, PhantomData<C>);

impl<C: Change> Confirmed<C> {
    /// The tool, if the policy offers it.
    pub(crate) fn offered_by(requests: &Arc<Requests>) -> Option<Self> {
        C::is_offered(requests).then(|| Self(Arc::clone(requests), PhantomData))
    }
}

/// The model's case for an action, which the approver reads.
pub(crate) struct Reason(Untrusted);

impl Reason {
    const MAX_CHARS: usize = Details::MAX_CHARS;

    pub(crate) fn is_blank(&self) -> bool {
        self.0.raw().trim().is_empty()
    }
}

impl Checked for Reason {
    fn schema() -> Value {
        json!({"type": "string", "maxLength": Self::MAX_CHARS})
    }

    fn check(value: &Value) -> Result<Self, Refusal> {
        let text = string(value)?;
        require(text.chars().count() <= Self::MAX_CHARS, Guard::TextLength)?;
        Ok(Self(text.into()))
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Answer {
    action_id: String,
    #[serde(flatten)]
    subject: SubjectFields,
    state: ActionState,
    expires: Time,
    dry_run: bool,
    /// The kinds of record in which the target could not be looked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    not_looked_up: Vec<RecordKind>,
    message: String,
}

impl<C: Change> Tool for Confirmed<C> {
    const NAME: &'static str = C::NAME;
    const TITLE: &'static str = C::TITLE;
    const GROUPS: &'static [Group] = &[];
    const DESCRIPTION: &'static str = C::DESCRIPTION;

    type Input = C::Input;
    type Answer = Answer;

    fn effects(&self) -> Effects {
        Effects {
            scope: Scope::Respond,
            contacts_source: C::contacts_service(&self.0),
            runs_program: C::RUNS_PROGRAM,
            changes_something: Some(AfterApproval(())),
            untrusted_text: false,
            ..Effects::READS_RECORDS
        }
    }

    fn target(input: &C::Input) -> Option<Untrusted> {
        Some(C::target(input))
    }

    fn run(&self, input: C::Input, call: &Call<'_>) -> Result<Answer, Refusal> {
        let reason = C::reason(&input).map(|reason| &reason.0);
        let subject = C::subject(&input, &self.0, call)?;
        let (request, evidence) = self.0.file(subject, reason, call.store, call.cx)?;
        let id = request.id.to_string();
        call.cx.note(|event| event.action_id = Some(id.clone()));

        let mut message = format!(
            "Nothing has been done yet. A human must approve this before it expires, with \
             `soc-mcp approvals approve {id}` or in the operator console. No tool can approve it. \
             get_action_status shows what came of it."
        );
        let noun = request.subject.noun();
        for kind in &evidence.not_looked_up {
            message += &format!(" The {noun} could not be looked up in all {kind}.");
        }
        Ok(Answer {
            action_id: id,
            state: request.state,
            expires: request.expires,
            dry_run: self.0.is_dry_run(&request.subject),
            subject: SubjectFields::of(&request.subject).asked_as(&C::target(&input)),
            not_looked_up: evidence.not_looked_up,
            message,
        })
    }
}
