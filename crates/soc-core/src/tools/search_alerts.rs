use schemars::JsonSchema;
use serde::Serialize;

use super::search::{Detail, Head, Listing, Tail};
use crate::argument::{Filters, input};
use crate::guard::{Guard, Refusal, require};
use crate::port::Question;
use crate::record::Hit;
use crate::text::Untrusted;
use crate::tool::{Call, Group, Tool};
use crate::view::AlertRow;

pub(super) struct SearchAlerts;

input! {
    Input {
        ..filters: Filters;
        ..listing: Listing;
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Answer {
    #[serde(flatten)]
    head: Head,
    alerts: Vec<Row>,
    #[serde(flatten)]
    tail: Tail,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Row {
    #[serde(flatten)]
    alert: AlertRow,
    #[serde(flatten)]
    detail: Detail,
}

impl Tool for SearchAlerts {
    const NAME: &'static str = "search_alerts";
    const TITLE: &'static str = "Search alerts";
    const GROUPS: &'static [Group] = &[Group::Alerts, Group::Small];
    const DESCRIPTION: &'static str = "\
        List alerts. Give at least one filter; all must hold. For an address use ip, not query. \
        Example: {\"query\":\"powershell\",\"since\":\"24h\"}. Returns the exact total and a page.";

    type Input = Input;
    type Answer = Answer;

    fn target(input: &Input) -> Option<Untrusted> {
        input.filters.target()
    }

    fn run(&self, Input { filters, listing }: Input, call: &Call<'_>) -> Result<Answer, Refusal> {
        let selection = filters.select(listing.now(call))?;
        let is_aimed = selection.question() != Question::default() || listing.order.is_some();
        require(is_aimed, Guard::NoFilter)?;
        let row = |hit: &Hit, flags, detail, is_lean: bool| {
            let Hit::Alert(alert) = hit else { return None };
            let alert = AlertRow::of(alert, flags, call.text);
            Some(Row { alert: if is_lean { alert.lean() } else { alert }, detail })
        };
        let answer = |head, alerts, tail| Answer { head, alerts, tail };
        listing.search(Self::NAME, selection, call, row, answer)
    }
}
