use crate::argument::input;
use crate::response::{Action, HostAction, Hostname, ResponsePolicy, Subject};
use crate::tool::{Change, Reason};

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

    fn is_offered(policy: &ResponsePolicy) -> bool {
        policy.offers(Action::Isolate)
    }

    fn subject(input: &Input) -> Subject {
        Subject::Host(HostAction { action: Action::Isolate, host: input.hostname.clone() })
    }

    fn reason(input: &Input) -> Option<&Reason> {
        input.reason.as_ref()
    }
}
