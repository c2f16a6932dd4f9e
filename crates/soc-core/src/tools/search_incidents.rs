use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::Serialize;

use super::incident_filter::{IncidentFilters, Wanted};
use crate::answer::{Coverage, Flagger, Notice, Renderer, Shown, fit};
use crate::argument::{Cursor, Limit, Pager, input};
use crate::guard::Refusal;
use crate::record::{Incident, RecordKind};
use crate::text::Untrusted;
use crate::tool::{Call, Group, Tool};
use crate::view::{CommentView, IncidentRow, first};

const COMMENTS_A_ROW: usize = 3;
/// For a description or a comment. summarize_incident has the rest.
const TEXT_BYTES: usize = 300;
const EXCERPT_MARGIN: usize = 60;

pub(super) struct SearchIncidents;

input! {
    Input {
        ..filters: IncidentFilters;
        limit: Option<Limit> = Limit::DESCRIPTION;
        cursor: Option<Cursor> = Cursor::DESCRIPTION;
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Answer {
    total: u64,
    count: usize,
    incidents: Vec<Row>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
    coverage: Coverage,
    notice: Notice,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Row {
    #[serde(flatten)]
    incident: IncidentRow,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<Shown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    closing_comment: Option<Shown>,
    /// The last few.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    comments: Vec<CommentView>,
    /// Where there are more than those.
    #[serde(skip_serializing_if = "Option::is_none")]
    comments_total: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    matched_field: Option<Shown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    excerpt: Option<Shown>,
}

impl Tool for SearchIncidents {
    const NAME: &'static str = "search_incidents";
    const TITLE: &'static str = "Search incidents";
    const GROUPS: &'static [Group] = &[Group::Incidents];
    const DESCRIPTION: &'static str = "\
        Find incidents, closed ones too, newest first: have we seen this before, and what did we \
        decide? Example: {\"host\":\"wks-104\",\"status\":\"closed\"}. Returns each with its \
        classification, closing reason and last comments.";

    type Input = Input;
    type Answer = Answer;

    fn target(input: &Input) -> Option<Untrusted> {
        input.filters.target()
    }

    fn run(&self, input: Input, call: &Call<'_>) -> Result<Answer, Refusal> {
        let now = Cursor::frozen(input.cursor.as_ref(), call.cx.now());
        let wanted = input.filters.resolve(now)?;
        let pager = Pager::open((Self::NAME, &wanted), input.cursor, Some(now))?;
        let [offset] = pager.offsets()?;

        let sources = call.open(RecordKind::Incidents)?;
        let all = call.store.incidents(call.cx)?;
        let mut found = wanted.among(&all, &sources, call)?;
        found.sort_by_key(|one| (Reverse(one.created), one.identity.key()));
        let coverage = sources.coverage();

        let page = found.iter().skip(offset).take(Limit::rows(input.limit));
        let rows: Vec<_> = page.map(|incident| Row::of(incident, &wanted, call.text)).collect();
        let total = found.len() as u64;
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

impl Row {
    fn of(incident: &Incident, wanted: &Wanted, text: Renderer) -> Self {
        let start = |own: &Option<Untrusted>| text.passage(own.as_ref()?, 0, TEXT_BYTES).0;
        let earlier = incident.comments.len().saturating_sub(COMMENTS_A_ROW);
        let last = incident.comments.iter().skip(earlier);
        let (matched_field, excerpt) =
            text.matched_in(incident, wanted.needles(), EXCERPT_MARGIN).unwrap_or_default();
        let found = Flagger::of_rows().incident(incident);
        let flags = found.flags_showing(matched_field.iter().chain(&excerpt));
        Self {
            incident: IncidentRow::of(incident, flags, text),
            description: start(&incident.description),
            closing_comment: start(&incident.closing_comment),
            comments: last.map(|it| CommentView::start(it, TEXT_BYTES, text)).collect(),
            comments_total: (earlier > 0).then_some(incident.comments.len()),
            matched_field,
            excerpt,
        }
    }
}
