use crate::argument::input;
use crate::guard::Refusal;
use crate::response::{Action, HostAction, Hostname, Requests, Subject};
use crate::text::Untrusted;
use crate::tool::{Call, Change, Reason};

pub(super) struct IsolateHost;

input! {
    Input {
        hostname: Hostname = "The host's name as an asset or an alert has it, not its address.";
        reason: Option<Reason> = "Why, for the human who decides: the alert ids and what they show.";
    }
}

impl Change for IsolateHost {
    const NAME: &'static str = Action::Isolate.tool();
    const TITLE: &'static str = "Ask to isolate a host";
    const DESCRIPTION: &'static str = "\
        Ask for a compromised host to be cut off from the network. The call only files a request, \
        which a human must approve within 15 minutes. Example: \
        {\"hostname\":\"wks-104\",\"reason\":\"Beaconing, see ALT-1042\"}. Returns action_id, state, \
        expires and what the human must do. The host is isolated only once the state is \
        verified; get_action_status shows it.";
    const RUNS_PROGRAM: bool = true;

    type Input = Input;

    fn is_offered(requests: &Requests) -> bool {
        requests.policy.as_ref().is_some_and(|policy| policy.offers(Action::Isolate))
    }

    fn target(input: &Input) -> Untrusted {
        input.hostname.as_str().into()
    }

    fn subject(input: &Input, _: &Requests, _: &Call<'_>) -> Result<Subject, Refusal> {
        Ok(Subject::Host(HostAction { action: Action::Isolate, host: input.hostname.clone() }))
    }

    fn reason(input: &Input) -> Option<&Reason> {
        input.reason.as_ref()
    }
}
