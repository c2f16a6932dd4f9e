//! Requests about a host, in the form that ledgers store, and the desk's methods that return them.

use serde::{Deserialize, Serialize};

use super::{Action, HostAction, Hostname};
use crate::port::Context;
use crate::record::Time;
use crate::response::{
    ActionId, ActionRequest, ActionState, Desk, Details, Objection, Review, Subject,
};
use crate::text::Untrusted;

/// An [`ActionRequest`] about a host, as a ledger holds it. Its serialized form is stable.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Request {
    /// Its id.
    pub id: ActionId,
    /// What is asked for.
    pub action: Action,
    /// On which host.
    pub host: Hostname,
    /// Why, in the model's words.
    pub reason: Option<Untrusted>,
    /// Everyone who asked for it, the first one first.
    pub requested_by: Vec<Untrusted>,
    /// When it was filed.
    pub filed: Time,
    /// When it expires, unless it was decided before.
    pub expires: Time,
    /// The digest of the `[response]` settings under which it was filed.
    settings: String,
    /// Where it stands.
    pub state: ActionState,
    /// Who approved or denied it.
    pub decided_by: Option<Untrusted>,
    /// When.
    pub decided: Option<Time>,
    /// What was added later.
    #[serde(default, skip_serializing_if = "Details::is_empty")]
    pub details: Details,
}

impl Request {
    /// The same as [`ActionRequest::seal`].
    pub fn seal(&self) -> String {
        ActionRequest::from(self.clone()).seal()
    }

    /// Every stored or returned `Request` is made here. A kind of action that has no host has a
    /// list of its own in [`Book`](crate::response::Book).
    pub(in crate::response) fn of(request: &ActionRequest) -> Option<Self> {
        let HostAction { action, host } = match &request.subject {
            Subject::Host(action) => action.clone(),
            Subject::Verdict(_) => return None,
        };
        let request = request.clone();
        Some(Self {
            id: request.id,
            action,
            host,
            reason: request.reason,
            requested_by: request.requested_by,
            filed: request.filed,
            expires: request.expires,
            settings: request.settings,
            state: request.state,
            decided_by: request.decided_by,
            decided: request.decided,
            details: request.details,
        })
    }
}

impl From<Request> for ActionRequest {
    fn from(request: Request) -> Self {
        Self {
            id: request.id,
            subject: Subject::Host(HostAction { action: request.action, host: request.host }),
            reason: request.reason,
            requested_by: request.requested_by,
            filed: request.filed,
            expires: request.expires,
            settings: request.settings,
            state: request.state,
            decided_by: request.decided_by,
            decided: request.decided,
            details: request.details,
        }
    }
}

impl Desk {
    /// [`Desk::list_any`], for the requests about a host.
    pub fn list(&self, cx: &Context) -> Result<Vec<Request>, Objection> {
        Ok(self.list_any(cx)?.iter().filter_map(Request::of).collect())
    }

    /// [`Desk::review_any`], for a request about a host.
    pub fn review(&self, id: &ActionId, cx: &Context) -> Result<Review, Objection> {
        let Review { request, evidence, command, dry_run, objection } = self.review_any(id, cx)?;
        let request = Request::of(&request).ok_or(Objection::NoSuchRequest)?;
        Ok(Review { request, evidence, command, dry_run, objection })
    }

    /// [`Desk::deny_any`], for a request about a host.
    pub fn deny(&self, id: &ActionId, cx: &Context) -> Result<Request, Objection> {
        if self.find(id, cx).is_ok_and(|request| Request::of(&request).is_none()) {
            return Err(Objection::NoSuchRequest);
        }
        Request::of(&self.deny_any(id, "", cx)?).ok_or(Objection::NoSuchRequest)
    }
}
