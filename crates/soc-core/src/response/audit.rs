//! What a desk writes to the audit trail.

use super::desk::{Desk, now};
use super::{ActionId, ActionRequest, Objection};
use crate::port::{AuditEvent, Context};
use crate::text::Untrusted;

impl Desk {
    pub(super) fn record_objection(&self, objection: Objection, id: &ActionId, cx: &Context) {
        let mut event = match self.requests.find(id, now(cx)) {
            Ok(Some(request)) => event_about("decision_refused", &request, cx),
            _ => AuditEvent::new("decision_refused", now(cx)),
        };
        event.approver = Some(cx.caller().name().to_owned());
        (event.authorized, event.result_code) = (false, objection.code().as_str());
        self.record(&event);
    }

    pub(super) fn record(&self, event: &AuditEvent) -> bool {
        self.audit.as_ref().is_some_and(|sink| sink.append_durably(event).is_ok())
    }
}

/// What the approver of `cx` did about the action that `tool` asked for.
pub(super) fn event(
    name: &'static str,
    id: &ActionId,
    tool: &str,
    target: &Untrusted,
    cx: &Context,
) -> AuditEvent {
    let mut event = AuditEvent::new(name, now(cx));
    event.call_id = Some(cx.call_id().to_owned());
    event.tool = Some(tool.to_owned());
    event.target = Some(target.shortened(256));
    event.action_id = Some(id.to_string());
    event.approver = Some(cx.caller().name().to_owned());
    event
}

pub(super) fn event_about(name: &'static str, request: &ActionRequest, cx: &Context) -> AuditEvent {
    let ActionRequest { id, subject, requested_by, .. } = request;
    let mut event = event(name, id, subject.kind().tool(), &subject.target(), cx);
    event.principal = requested_by.first().map(|asker| asker.shortened(256));
    event
}

pub(super) fn add_note(event: &mut AuditEvent, note: Option<&Untrusted>) {
    if let Some(note) = note {
        event.arguments.get_or_insert_default().insert("note".into(), note.escaped().into());
    }
}
