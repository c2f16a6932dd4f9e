use crate::argument::{AlertId, input};
use crate::guard::{Guard, Refusal, require};
use crate::record::VerdictKind;
use crate::response::{Requests, Subject, VerdictAction};
use crate::text::Untrusted;
use crate::tool::{Call, Change, Reason};

pub(super) struct RecordVerdict;

input! {
    Input {
        id: AlertId = "An alert's id or example_id, or an incident's id.";
        verdict: VerdictKind = "false_positive and benign close it; true_positive marks it in_progress.";
        reason: Reason = "What the evidence shows, for the human who decides and for later analysts.";
        whole_group: Option<bool> = "true: also the other open alerts of its title and host, as they are now.";
    }
}

impl Change for RecordVerdict {
    const NAME: &'static str = VerdictAction::TOOL;
    const TITLE: &'static str = "Ask to record a verdict";
    const DESCRIPTION: &'static str = "\
        Ask for a conclusion on an alert or incident to be remembered, after you have examined it. \
        The call only files a request, which a human must approve within 15 minutes. Example: \
        {\"id\":\"ALT-1042\",\"verdict\":\"benign\",\"reason\":\"The nightly backup\",\"whole_group\":true}. \
        Returns action_id, state, expires and how many alerts it covers. No status changes until \
        the state is verified; get_action_status shows it.";
    const RUNS_PROGRAM: bool = false;

    type Input = Input;

    fn is_offered(requests: &Requests) -> bool {
        requests.verdicts.is_some()
    }

    fn contacts_service(requests: &Requests) -> bool {
        requests.verdicts.as_ref().is_some_and(|verdicts| verdicts.writes_back_at_all())
    }

    fn target(input: &Input) -> Untrusted {
        input.id.text().clone()
    }

    fn subject(input: &Input, requests: &Requests, call: &Call<'_>) -> Result<Subject, Refusal> {
        require(!input.reason.is_blank(), Guard::BlankText).map_err(|no| no.at("reason"))?;
        let reach = (input.whole_group.unwrap_or(false), requests.triage_window);
        let action =
            VerdictAction::on(input.id.text(), input.verdict, reach, call.overlay, call.cx)?;
        Ok(Subject::Verdict(action.into()))
    }

    fn reason(input: &Input) -> Option<&Reason> {
        Some(&input.reason)
    }
}
