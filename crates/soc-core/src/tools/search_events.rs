use schemars::JsonSchema;
use serde::Serialize;

use super::search::{Detail, Head, Listing, Tail};
use crate::answer::{Flag, Shown};
use crate::argument::{EventFilters, input};
use crate::guard::Refusal;
use crate::record::{Common, Hit, Time};
use crate::text::Untrusted;
use crate::tool::{Call, Group, Tool};

pub(super) struct SearchEvents;

input! {
    Input {
        ..filters: EventFilters;
        ..listing: Listing;
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Answer {
    #[serde(flatten)]
    head: Head,
    events: Vec<Row>,
    #[serde(flatten)]
    tail: Tail,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Row {
    id: Shown,
    timestamp: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    first_seen: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_seen: Option<Time>,
    host: Option<Shown>,
    user: Option<Shown>,
    action: Option<Shown>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    flags: Vec<Flag>,
    #[serde(flatten)]
    detail: Detail,
}

impl Tool for SearchEvents {
    const NAME: &'static str = "search_events";
    const TITLE: &'static str = "Search events";
    const GROUPS: &'static [Group] = &[Group::Events];
    const DESCRIPTION: &'static str = "\
        List raw telemetry that is no alert: processes, logons, connections, DNS, cloud calls. \
        describe_fields names the fields. Example: \
        {\"where\":[{\"field\":\"process\",\"op\":\"ends_with\",\"values\":[\"cmd.exe\"]}],\
        \"fields\":\"command_line\"}. Returns the exact total and a page of events. get_alert takes their ids.";

    type Input = Input;
    type Answer = Answer;

    fn target(input: &Input) -> Option<Untrusted> {
        input.filters.target()
    }

    fn run(&self, Input { filters, listing }: Input, call: &Call<'_>) -> Result<Answer, Refusal> {
        let selection = filters.select(listing.now(call))?;
        let row = |hit: &Hit, flags, detail, _| {
            let Hit::Event(event) = hit else { return None };
            let first = |name| call.text.line(&event.first(name));
            Some(Row {
                id: call.text.id(&event.identity),
                timestamp: event.timestamp,
                first_seen: event.first_seen.filter(|first| *first < event.timestamp),
                last_seen: event.last_seen.filter(|last| *last > event.timestamp),
                host: first(Common::Host),
                user: first(Common::User),
                action: first(Common::Action),
                flags,
                detail,
            })
        };
        let answer = |head, events, tail| Answer { head, events, tail };
        listing.search(Self::NAME, selection, call, row, answer)
    }
}
