use super::isolate_host::Input;
use crate::guard::Refusal;
use crate::response::{Action, HostAction, Requests, Subject};
use crate::text::Untrusted;
use crate::tool::{Call, Change, Reason};

pub(super) struct ReleaseHost;

impl Change for ReleaseHost {
    const NAME: &'static str = Action::Release.tool();
    const TITLE: &'static str = "Ask to release a host";
    const DESCRIPTION: &'static str = "\
        Ask for an isolated host to be let back on the network. The call only files a request, \
        which a human must approve within 15 minutes. Example: \
        {\"hostname\":\"wks-104\",\"reason\":\"Reimaged\"}. Returns action_id, state, expires and \
        what the human must do. The host is released only once the state is verified; \
        get_action_status shows it.";
    const RUNS_PROGRAM: bool = true;

    type Input = Input;

    fn is_offered(requests: &Requests) -> bool {
        requests.policy.as_ref().is_some_and(|policy| policy.offers(Action::Release))
    }

    fn target(input: &Input) -> Untrusted {
        input.hostname.as_str().into()
    }

    fn subject(input: &Input, _: &Requests, _: &Call<'_>) -> Result<Subject, Refusal> {
        Ok(Subject::Host(HostAction { action: Action::Release, host: input.hostname.clone() }))
    }

    fn reason(input: &Input) -> Option<&Reason> {
        input.reason.as_ref()
    }
}
