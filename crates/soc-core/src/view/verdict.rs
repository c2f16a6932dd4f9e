use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use crate::answer::{Flag, Renderer, Shown};
use crate::record::{RecordKind, Time, VerdictKind};
use crate::text::Untrusted;
use crate::verdict::Verdict;

/// What a human decided last of a verdict.
#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct VerdictView {
    /// Null once it is withdrawn.
    verdict: Option<VerdictKind>,
    reason: Option<Shown>,
    decided_by: Shown,
    decided: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<Shown>,
    action_id: String,
    /// How many alerts it covers.
    #[serde(skip_serializing_if = "Option::is_none")]
    alerts: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) flags: Vec<Flag>,
}

impl VerdictView {
    /// With at most so many bytes of its reason.
    pub(crate) fn of(verdict: &Verdict, bytes: usize, text: Renderer) -> Self {
        let latest = verdict.latest();
        let mut written = [&latest.reason].into_iter().chain(&latest.note);
        let is_flagged = written.any(Untrusted::is_possible_injection_as_reason);
        Self {
            verdict: latest.verdict,
            // guard: verdict_reason_is_untrusted
            reason: text.short_line(&latest.reason, bytes),
            decided_by: text.caller(&latest.decided_by),
            decided: latest.decided.floor(Duration::from_secs(1)),
            note: latest.note.as_ref().and_then(|note| text.short_line(note, bytes / 2)),
            action_id: verdict.id.to_string(),
            alerts: (verdict.target.kind == RecordKind::Alerts).then_some(verdict.target.count),
            flags: Vec::from_iter(is_flagged.then_some(Flag::PossibleInjection)),
        }
    }

    /// As one of triage's reasons.
    pub(crate) fn as_precedent(&self) -> Option<String> {
        let (verdict, alerts, decided) = (self.verdict?, self.alerts?, self.decided);
        let lead =
            format!("precedent: {alerts} of this title and host judged {verdict} at {decided} by");
        let sentence = self.decided_by.after(&lead);
        Some(match &self.reason {
            Some(reason) => reason.after(&format!("{sentence}; the reason, untrusted:")),
            None => sentence,
        })
    }
}
