use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use crate::answer::{Coverage, Flag, Notice, Shown, fit};
use crate::argument::{Cursor, Pager, input};
use crate::guard::Refusal;
use crate::port::{PollState, Problem, SourceState, SourceStatus};
use crate::record::{RecordKind, Time};
use crate::tool::{Call, Group, Tool};
use crate::view::first;

const ROWS_A_PAGE: usize = 100;
const PROBLEMS: usize = 5;
const MAPPED_FIELDS: usize = 40;

pub(super) struct ListSources;

input! {
    Input {
        cursor: Option<Cursor> = Cursor::DESCRIPTION;
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Answer {
    total: u64,
    count: usize,
    sources: Vec<Row>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
    coverage: Coverage,
    notice: Notice,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Row {
    name: Option<Shown>,
    format: Option<Shown>,
    /// If it was read by its column names: each field, and the column that was taken for it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    mapping: BTreeMap<Shown, Option<Shown>>,
    kind: Option<RecordKind>,
    state: SourceState,
    records: u64,
    copies: u64,
    ignored: u64,
    skipped: u64,
    oldest: Option<Time>,
    newest: Option<Time>,
    /// Since it last changed.
    age_seconds: Option<u64>,
    stale: bool,
    /// How long its records are kept, such as 30d, and how many are older and not served.
    #[serde(skip_serializing_if = "Option::is_none")]
    retention: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expired: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    service: Option<ServiceRow>,
    problems: Vec<ProblemRow>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    flags: Vec<Flag>,
}

#[derive(Clone, Serialize, JsonSchema)]
struct ServiceRow {
    r#type: Shown,
    // A plain string, so that a new state changes no schema.
    #[schemars(with = "String")]
    poll: PollState,
    last_success: Option<Time>,
    next_poll: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    history_from: Option<Time>,
    cause: Option<Shown>,
}

#[derive(Clone, Serialize, JsonSchema)]
struct ProblemRow {
    line: Option<u64>,
    message: Option<Shown>,
}

impl Tool for ListSources {
    const NAME: &'static str = "list_sources";
    const TITLE: &'static str = "List the sources";
    const GROUPS: &'static [Group] =
        &[Group::Alerts, Group::Events, Group::Intel, Group::Incidents];
    const DESCRIPTION: &'static str = "\
        Show what data this server has. Use it before you conclude that something did not happen, \
        or when coverage has warnings. Example: {}. Returns each source's name, format, kind, \
        state, number of records, time span, age and problems. Sources with problems come first.";

    type Input = Input;
    type Answer = Answer;

    fn run(&self, input: Input, call: &Call<'_>) -> Result<Answer, Refusal> {
        let pager = Pager::open(Self::NAME, input.cursor, None)?;
        let [offset] = pager.offsets()?;

        let sources = call.sources()?;
        for kind in RecordKind::ALL {
            sources.uses(*kind);
        }
        let coverage = sources.coverage();

        let mut all: Vec<_> = sources.all().iter().collect();
        let is_fine = |one: &SourceStatus| one.problems.is_empty() && !one.lags_its_service();
        all.sort_by_key(|source| (is_fine(source), &source.name, source.kind));
        let rows: Vec<_> =
            all.iter().skip(offset).take(ROWS_A_PAGE).map(|one| row(one, call)).collect();
        let total = all.len() as u64;
        Ok(fit(rows.len(), |count| Answer {
            total,
            count,
            sources: first(&rows, count),
            next_cursor: pager.cursor_if_more(offset + count, total),
            coverage: coverage.clone(),
            notice: Notice,
        }))
    }
}

fn row(source: &SourceStatus, call: &Call<'_>) -> Row {
    let (text, now) = (call.text, call.cx.now());
    let all_problems = source.all_problems();
    let problems = || all_problems.iter().take(PROBLEMS);
    let problem =
        |problem: &Problem| ProblemRow { line: problem.line, message: text.line(&problem.message) };
    let mapped = source.guessed.iter().take(MAPPED_FIELDS);
    let mapping = mapped
        .map(|(field, column)| (text.asked(&field.as_str().into()), text.short_line(column, 128)));
    let messages = problems().map(|problem| &problem.message);
    Row {
        name: text.line(&source.name),
        // The name of a format is the server's own word, not a record's.
        format: source.format.as_ref().map(|format| text.asked(format)),
        mapping: mapping.collect(),
        kind: source.kind,
        state: source.state,
        records: source.records,
        copies: source.copies(),
        ignored: source.ignored,
        skipped: source.skipped,
        oldest: source.oldest,
        newest: source.newest,
        age_seconds: source.last_change().map(|changed| now.since(changed).as_secs()),
        stale: source.is_stale(now),
        retention: source.retention.map(crate::age::written),
        expired: source.retention.map(|_| source.expired),
        service: source.poll.as_ref().map(|poll| ServiceRow {
            r#type: text.asked(&poll.service),
            poll: poll.state,
            last_success: poll.last_success,
            next_poll: poll.next_poll,
            history_from: poll.history_from,
            cause: poll.cause.as_ref().map(|cause| text.asked(cause)),
        }),
        problems: problems().map(problem).collect(),
        flags: text.flags(messages.chain([&source.name]).chain(source.guessed.values())),
    }
}
