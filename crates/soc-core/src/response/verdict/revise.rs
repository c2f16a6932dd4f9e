//! What a human may see of the recorded verdicts, and do to them.

use std::sync::Arc;

use serde_json::{Map, json};

use super::VerdictAction;
use crate::port::{AuditEvent, Condition, Context, IdSet};
use crate::record::VerdictKind;
use crate::response::audit::{self, add_note};
use crate::response::desk::{now, require_approver};
use crate::response::{ActionId, Cited, Desk, Objection, Remark, Subject, details};
use crate::verdict::{Delivery, Happening, Revision, Standing, Verdict, Verdicts};

impl Desk {
    /// Whether `record_verdict` is offered.
    pub fn has_verdicts(&self) -> bool {
        self.requests.verdicts.is_some()
    }

    /// Every verdict that was ever approved, oldest first. None where verdicts are not offered.
    pub fn verdicts(&self, cx: &Context) -> Result<Vec<Arc<Verdict>>, Objection> {
        if !self.has_verdicts() {
            return require_approver(cx).map(|()| Vec::new());
        }
        Ok(self.standing(cx)?.1.all().cloned().collect())
    }

    /// The verdict that this request led to.
    pub fn verdict(&self, id: &ActionId, cx: &Context) -> Result<Arc<Verdict>, Objection> {
        self.standing(cx)?.1.get(id).cloned().ok_or(Objection::NoSuchVerdict)
    }

    /// A page of the loaded alerts that a verdict covers, or that a pending request would, newest
    /// first: how many there are in all, and each with the position to give as `after`.
    pub fn covered_alerts(
        &self,
        id: &ActionId,
        after: Option<&str>,
        limit: usize,
        cx: &Context,
    ) -> Result<(u64, Vec<(Cited, String)>), Objection> {
        let Subject::Verdict(action) = self.find(id, cx)?.subject else {
            return Err(Objection::NoSuchVerdict);
        };
        let members = Condition::Among(self.members_of(id, &action)).into();
        let page = self.with_store(|store| store.search_where(cx, &members, after, limit));
        let page = page.map_err(|_| Objection::Unchecked)?;
        Ok((page.total, page.alerts.into_iter().map(|(one, at)| (Cited::one(one), at)).collect()))
    }

    /// Amends a verdict, or with `None` withdraws it. `seen` is how many
    /// [revisions](Verdict::revisions) it had when the human saw it.
    pub fn revise(
        &self,
        id: &ActionId,
        seen: usize,
        to: Option<VerdictKind>,
        reason: &str,
        cx: &Context,
    ) -> Result<Arc<Verdict>, Objection> {
        self.try_revise(id, seen, to, reason, cx)
            .inspect_err(|objection| self.record_objection(*objection, id, cx))
    }

    /// Notes that a human has seen to a verdict that [needs attention](Verdict::needs_attention).
    /// A comment that is retrying goes on being tried.
    pub fn acknowledge_write_back(
        &self,
        id: &ActionId,
        note: &str,
        cx: &Context,
    ) -> Result<(), Objection> {
        let (verdict, note) = (self.verdict(id, cx)?, details::note(note)?);
        if !verdict.needs_attention() {
            return Ok(());
        }
        let mut event = event_about("action_acknowledged", &verdict, cx);
        add_note(&mut event, note.as_ref());
        let remark =
            Remark { by: cx.caller().name().into(), at: now(cx), text: note.unwrap_or_default() };
        let stored =
            self.standing(cx)?.0.append(Happening::Acknowledged { id: id.clone(), remark });
        stored.map_err(|_| Objection::VerdictsFailed)?;
        self.record(&event);
        Ok(())
    }

    fn try_revise(
        &self,
        id: &ActionId,
        seen: usize,
        to: Option<VerdictKind>,
        reason: &str,
        cx: &Context,
    ) -> Result<Arc<Verdict>, Objection> {
        let (verdicts, _) = self.standing(cx)?;
        let reason = details::note(reason)?.ok_or(Objection::NoReason)?;
        // The ledger's lock keeps two humans from revising at once.
        self.transact(cx, |_| {
            let verdict = self.verdict(id, cx)?;
            let is_asker = verdict.requested_by.iter().any(|it| it.raw() == cx.caller().name());
            // Withdrawing closes nothing, so anyone may do that.
            // guard: own_verdict
            if is_asker && to.is_some() {
                return Err(Objection::OwnRequest);
            }
            // guard: revision_seen
            if verdict.revisions().count() != seen {
                return Err(Objection::Altered);
            }
            if to.is_none() && verdict.latest().verdict.is_none() {
                return Ok(());
            }
            let revision = Revision {
                verdict: to,
                reason,
                decided_by: cx.caller().name().into(),
                decided: now(cx),
                note: None,
                write_back: verdicts.writes_back(&verdict.target.source).then(Delivery::default),
            };
            let mut event = event_of_revision(&verdict, &revision, cx);
            // guard: revision_audited_first
            if !self.record(&event) {
                return Err(Objection::AuditFailed);
            }
            verdicts.append(Happening::Revised { id: id.clone(), revision }).map_err(|_| {
                (event.event, event.result_code) = ("action_finished", "failed");
                self.record(&event);
                Objection::VerdictsFailed
            })
        })?;
        self.verdict(id, cx)
    }

    /// Those of the request, or once that is over, of its verdict.
    pub(in crate::response) fn members_of(&self, id: &ActionId, action: &VerdictAction) -> IdSet {
        let standing = self.requests.verdicts.as_ref().and_then(|all| all.standing().ok());
        let recorded = standing.as_ref().and_then(|all| all.get(id));
        recorded.map_or(&action.members, |verdict| &verdict.members).clone()
    }

    fn standing(&self, cx: &Context) -> Result<(&Verdicts, Arc<Standing>), Objection> {
        require_approver(cx)?;
        let verdicts = self.requests.verdicts.as_deref().ok_or(Objection::NoSuchVerdict)?;
        Ok((verdicts, verdicts.standing().map_err(|_| Objection::VerdictsFailed)?))
    }
}

fn event_about(name: &'static str, verdict: &Verdict, cx: &Context) -> AuditEvent {
    audit::event(name, &verdict.id, VerdictAction::TOOL, &verdict.target.id, cx)
}

fn event_of_revision(verdict: &Verdict, revision: &Revision, cx: &Context) -> AuditEvent {
    let name = if revision.verdict.is_some() { "verdict_amended" } else { "verdict_withdrawn" };
    let mut event = event_about(name, verdict, cx);
    event.ts = revision.decided;
    let reason = ("reason".to_owned(), json!(revision.reason.escaped()));
    event.arguments =
        Some(Map::from_iter([("verdict".to_owned(), json!(revision.verdict)), reason]));
    event
}
