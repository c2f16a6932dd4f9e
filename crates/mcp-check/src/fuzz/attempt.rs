//! One call, and all that can be wrong with its outcome.

use std::time::Duration;

use serde_json::{Value, json};

use crate::generate::Canary;
use crate::leak;
use crate::session::Session;
use crate::tool::Tool;
use crate::wire::{self, Reply};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Crash,
    Hang,
    Slow,
    Schema,
    Leak,
    Forgery,
}

impl Kind {
    pub(super) const ALL: [Self; 6] =
        [Self::Crash, Self::Hang, Self::Slow, Self::Schema, Self::Leak, Self::Forgery];

    pub(super) fn id(self) -> &'static str {
        match self {
            Self::Crash => "crash",
            Self::Hang => "hang",
            Self::Slow => "slow",
            Self::Schema => "schema",
            Self::Leak => "leak",
            Self::Forgery => "forgery",
        }
    }
}

#[derive(Default)]
pub(super) struct Attempt {
    pub(super) faults: Vec<(Kind, String)>,
    pub(super) answered: bool,
    /// Whether it got an HTTP refusal and no JSON-RPC reply, as from a gateway.
    pub(super) rejected: bool,
}

pub(super) struct Runner<'a> {
    pub(super) session: &'a mut Session,
    pub(super) canary: &'a Canary,
    pub(super) slow: Duration,
    /// Why no more calls can be made.
    pub(super) lost: Option<wire::Error>,
}

impl Runner<'_> {
    pub(super) fn attempt(&mut self, tool: &Tool, arguments: &Value) -> Attempt {
        let mut attempt = self.call(tool, arguments);
        // One slow answer may be the machine's fault, so it counts only if the next is slow too.
        let is_slow =
            |attempt: &Attempt| attempt.faults.iter().any(|(kind, _)| *kind == Kind::Slow);
        if is_slow(&attempt) && !is_slow(&self.call(tool, arguments)) {
            attempt.faults.retain(|(kind, _)| *kind != Kind::Slow);
        }
        attempt
    }

    fn call(&mut self, tool: &Tool, arguments: &Value) -> Attempt {
        let mut attempt = Attempt::default();
        if self.lost.is_some() {
            return attempt;
        }
        let visits = self.canary.visits();
        match self.session.client.call_tool(&tool.name, arguments.clone()) {
            Ok(reply) => {
                attempt.answered = !reply.is_refusal();
                attempt.faults = self.judge(tool, arguments, &reply);
            }
            // These say nothing of the arguments, and every further call would meet them too.
            Err(wire::Error::Http(response))
                if matches!(response.status, 300..=399 | 401 | 404 | 429) =>
            {
                self.lost = Some(wire::Error::Http(response));
            }
            Err(wire::Error::Http(response)) => {
                let leaked = self.leak(&json!(response.body), true, arguments);
                attempt.faults.extend(leaked.map(|leaked| (Kind::Leak, leaked)));
                attempt.rejected = (400..500).contains(&response.status);
                if !attempt.rejected {
                    attempt.faults.push((Kind::Crash, wire::Error::Http(response).to_string()));
                }
            }
            Err(error) => {
                let kind =
                    if matches!(error, wire::Error::Timeout(_)) { Kind::Hang } else { Kind::Crash };
                attempt.faults.push((kind, error.to_string()));
                self.lost = self.session.restart().err();
            }
        }
        if self.canary.visits() > visits {
            attempt
                .faults
                .push((Kind::Forgery, "the server connected to the canary's URL".to_owned()));
        }
        attempt
    }

    fn judge(&self, tool: &Tool, arguments: &Value, reply: &Reply) -> Vec<(Kind, String)> {
        let internal = reply.is_internal_error();
        [
            (Kind::Crash, internal.then(|| "the server reported an internal error".to_owned())),
            (
                Kind::Slow,
                (reply.elapsed > self.slow)
                    .then(|| format!("the reply took {:.2?}", reply.elapsed)),
            ),
            (Kind::Schema, tool.answer_problem(reply)),
            (Kind::Leak, self.leak(&reply.message, reply.is_refusal(), arguments)),
        ]
        .into_iter()
        .filter_map(|(kind, fault)| Some((kind, fault?)))
        .collect()
    }

    /// Records hold paths and even backtraces, so only errors are searched for those.
    fn leak(&self, reply: &Value, is_error: bool, arguments: &Value) -> Option<String> {
        if reply.to_string().contains(self.canary.secret()) {
            return Some("the reply holds the content of the canary's file".to_owned());
        }
        let found = is_error.then(|| leak::in_error(reply, &arguments.to_string()))??;
        Some(format!("the error holds {found}"))
    }
}
