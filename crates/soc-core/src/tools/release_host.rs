use super::isolate_host::Input;
use crate::response::{Action, HostAction, ResponsePolicy, Subject};
use crate::tool::{Change, Reason};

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

    fn is_offered(policy: &ResponsePolicy) -> bool {
        policy.offers(Action::Release)
    }

    fn subject(input: &Input) -> Subject {
        Subject::Host(HostAction { action: Action::Release, host: input.hostname.clone() })
    }

    fn reason(input: &Input) -> Option<&Reason> {
        input.reason.as_ref()
    }
}
