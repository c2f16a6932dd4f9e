use super::count::{Answer, Counting};
use crate::argument::{Filters, input};
use crate::guard::Refusal;
use crate::text::Untrusted;
use crate::tool::{Call, Group, Tool};

pub(super) struct CountAlerts;

input! {
    Input {
        ..filters: Filters;
        ..counting: Counting;
    }
}

impl Tool for CountAlerts {
    const NAME: &'static str = "count_alerts";
    const TITLE: &'static str = "Count alerts";
    const GROUPS: &'static [Group] = &[Group::Alerts];
    const DESCRIPTION: &'static str = "\
        Count alerts exactly: in all, over time, or by severity, title, host, user, technique, \
        tactic or any other field. Example: {\"group_by\":\"host\",\"min_severity\":\"HIGH\"}. Returns \
        total, groups or the newest buckets, and other for the rest.";

    type Input = Input;
    type Answer = Answer;

    fn target(input: &Input) -> Option<Untrusted> {
        input.filters.target()
    }

    fn run(&self, input: Input, call: &Call<'_>) -> Result<Answer, Refusal> {
        input.counting.count(input.filters.select(call.cx.now())?, call)
    }
}
