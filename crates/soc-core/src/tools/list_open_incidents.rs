use schemars::JsonSchema;
use serde::Serialize;

use crate::answer::{Coverage, Flagger, Notice, fit};
use crate::argument::{Cursor, Limit, Pager, input};
use crate::guard::Refusal;
use crate::join::by_urgency;
use crate::record::{RecordKind, Severity, Status};
use crate::tool::{Call, Group, Tool};
use crate::view::{IncidentRow, first};

pub(super) struct ListOpenIncidents;

input! {
    Input {
        min_severity: Option<Severity> = "This or worse.";
        limit: Option<Limit> = Limit::DESCRIPTION;
        cursor: Option<Cursor> = Cursor::DESCRIPTION;
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Answer {
    total: u64,
    count: usize,
    incidents: Vec<IncidentRow>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
    coverage: Coverage,
    notice: Notice,
}

impl Tool for ListOpenIncidents {
    const NAME: &'static str = "list_open_incidents";
    const TITLE: &'static str = "List open incidents";
    const GROUPS: &'static [Group] = &[Group::Incidents];
    const DESCRIPTION: &'static str = "\
        List the incidents (cases, tickets) that are open or in progress, worst first. Use it to \
        see what the team is working on; for alerts, use triage_alerts. Example: \
        {\"min_severity\":\"HIGH\"}. Returns the exact total and a page of incidents. \
        summarize_incident takes their ids.";

    type Input = Input;
    type Answer = Answer;

    fn run(&self, input: Input, call: &Call<'_>) -> Result<Answer, Refusal> {
        let least = input.min_severity.unwrap_or_default();
        let pager = Pager::open((Self::NAME, least), input.cursor, None)?;
        let [offset] = pager.offsets()?;

        let sources = call.open(RecordKind::Incidents)?;
        let all = call.store.incidents(call.cx)?;
        let open = all.iter().filter(|incident| incident.status != Status::Closed);
        let (mut listed, below): (Vec<_>, Vec<_>) = open.partition(|one| one.severity >= least);
        listed.sort_by(by_urgency);
        let unrated = below.iter().filter(|one| one.severity == Severity::Unknown).count();
        sources.warn_of_unknown_severity(unrated as u64, RecordKind::Incidents);
        let coverage = sources.coverage();

        let page = listed.iter().skip(offset).take(Limit::rows(input.limit));
        let mut flagger = Flagger::of_rows();
        let row = |one: &&_| IncidentRow::of(one, flagger.incident(one).flags(), call.text);
        let rows: Vec<_> = page.map(row).collect();
        let total = listed.len() as u64;
        Ok(fit(rows.len(), |count| Answer {
            total,
            count,
            incidents: first(&rows, count),
            next_cursor: pager.cursor_if_more(offset + count, total),
            coverage: coverage.clone(),
            notice: Notice,
        }))
    }
}
