use super::count::{Answer, Counting};
use crate::argument::{EventFilters, input};
use crate::guard::Refusal;
use crate::text::Untrusted;
use crate::tool::{Call, Group, Tool};

pub(super) struct CountEvents;

input! {
    Input {
        ..filters: EventFilters;
        ..counting: Counting;
    }
}

impl Tool for CountEvents {
    const NAME: &'static str = "count_events";
    const TITLE: &'static str = "Count events";
    const GROUPS: &'static [Group] = &[Group::Events];
    const DESCRIPTION: &'static str = "\
        Count events exactly, by any field or over time: what is commonest, rarest or new. \
        Example: {\"group_by\":\"dest_ip,dest_port\",\"sum\":\"bytes\"}. Returns total, groups \
        or the newest buckets, and other for the rest.";

    type Input = Input;
    type Answer = Answer;

    fn target(input: &Input) -> Option<Untrusted> {
        input.filters.target()
    }

    fn run(&self, input: Input, call: &Call<'_>) -> Result<Answer, Refusal> {
        input.counting.count(input.filters.select(call.cx.now())?, call)
    }
}
