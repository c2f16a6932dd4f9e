use schemars::JsonSchema;
use serde::Serialize;

use super::nearby::Nearby;
use crate::answer::{Coverage, FieldPart, Notice, Shown, Sources, WarningCode, fit, fit_within};
use crate::argument::{AlertId, Cursor, Pager, input};
use crate::guard::Refusal;
use crate::indicator::distinct;
use crate::join::{Inventory, by_urgency, holds_alert};
use crate::port::{Condition, Dimension, Grouping, PortError, Span};
use crate::record::{Alert, Indicator, RecordKind, Technique};
use crate::text::Untrusted;
use crate::tool::{Call, Tool};
use crate::view::{AlertBrief, AlertRow, AssetView, IncidentBrief, IntelBrief, first};

const CANDIDATES: usize = 50;
/// How long each list of context may be, and how many bytes they may take together.
const CONTEXT_ROWS: usize = 10;
const CONTEXT_BYTES: usize = 6_000;
const MOST_LOOKED_UP: usize = 5_000;

pub(super) struct GetAlert;

input! {
    Input {
        id: AlertId = "An alert's id, example_id or original_id.";
        cursor: Option<Cursor> = Cursor::DESCRIPTION;
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Answer {
    found: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    alert: Option<Detail>,
    #[serde(flatten)]
    context: Option<Surroundings>,
    #[serde(flatten)]
    original: Option<Original>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    candidates: Vec<AlertBrief>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
    coverage: Coverage,
    notice: Notice,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Detail {
    #[serde(flatten)]
    row: AlertRow,
    description: Option<Shown>,
    process: Option<Shown>,
    mitre_techniques: Vec<Technique>,
    source: Option<Shown>,
}

#[derive(Serialize, JsonSchema)]
struct Original {
    fields: Vec<FieldPart>,
    fields_total: usize,
}

/// What the first page says besides the alert itself.
#[derive(Clone, Serialize, JsonSchema)]
struct Surroundings {
    intel: Vec<IntelBrief>,
    intel_total: usize,
    asset: Option<AssetView>,
    incidents: Vec<IncidentBrief>,
    incidents_total: usize,
    nearby: Vec<Nearby>,
    /// How often alerts with this title occur.
    rule: Option<Rule>,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Rule {
    #[serde(flatten)]
    span: Span,
    hosts: usize,
}

impl Tool for GetAlert {
    const NAME: &'static str = "get_alert";
    const TITLE: &'static str = "Examine an alert";
    const DESCRIPTION: &'static str = "\
        Examine one alert, to judge whether it is real. Example: {\"id\":\"wazuh:5f3a9c01d2e47b68\"}. \
        Returns the alert, intel on its indicators, its asset and incidents, other alerts for its \
        host and user within an hour, how often its rule fires, and all its original fields, \
        paged when large. An id that fits several alerts gives candidates to choose from.";

    type Input = Input;
    type Answer = Answer;

    fn target(input: &Input) -> Option<Untrusted> {
        Some(input.id.text().clone())
    }

    fn run(&self, input: Input, call: &Call<'_>) -> Result<Answer, Refusal> {
        let id = std::slice::from_ref(input.id.text());
        let pager = Pager::open((Self::NAME, id), input.cursor, None)?;
        let start = pager.offsets()?;

        let sources = call.open(RecordKind::Alerts)?;
        let fitting = call.store.alerts_by_id(call.cx, id, CANDIDATES)?.pop().unwrap_or_default();
        let [alert] = &fitting[..] else {
            return Ok(not_one(&fitting, &sources.coverage(), call));
        };
        let context =
            pager.position().is_none().then(|| surroundings(alert, &sources, call)).transpose()?;
        let coverage = sources.coverage();

        let text = call.text;
        let detail = Detail {
            row: AlertRow::of(alert, text),
            description: alert.description.as_ref().and_then(|own| text.passage(own, 0, 2_000).0),
            process: text.line(&alert.process),
            mitre_techniques: first(&alert.techniques, 30),
            source: text.line(&alert.source),
        };
        let original = alert.original();
        let parts = text.field_parts(&original, start);
        let shown: Vec<_> = parts.iter().map(|(part, _)| part.clone()).collect();
        Ok(fit(parts.len(), |count| {
            let next = count.checked_sub(1).and_then(|last| parts.get(last)?.1);
            Answer {
                found: true,
                alert: Some(detail.clone()),
                context: context.clone(),
                original: Some(Original {
                    fields: first(&shown, count),
                    fields_total: original.len(),
                }),
                candidates: Vec::new(),
                message: None,
                next_cursor: next.map(|next| pager.cursor_at_offsets(&next)),
                coverage: coverage.clone(),
                notice: Notice,
            }
        }))
    }
}

fn not_one(fitting: &[Alert], coverage: &Coverage, call: &Call<'_>) -> Answer {
    let rows: Vec<_> =
        fitting.iter().map(|alert| AlertBrief::candidate(alert, call.text)).collect();
    fit(rows.len(), |count| Answer {
        found: false,
        alert: None,
        context: None,
        original: None,
        candidates: first(&rows, count),
        message: Some(match count {
            0 => "No loaded alert has that id. search_alerts shows ids.",
            _ if count < rows.len() || count == CANDIDATES => {
                "That id fits more alerts than these. Call again with the id of one candidate, or give the id to search_alerts as query to see all."
            }
            _ => "That id fits several alerts. Call again with the id of one candidate.",
        }),
        next_cursor: None,
        coverage: coverage.clone(),
        notice: Notice,
    })
}

fn surroundings(
    alert: &Alert,
    sources: &Sources<'_>,
    call: &Call<'_>,
) -> Result<Surroundings, PortError> {
    let text = call.text;
    let own = alert.indicators();
    let mut verdicts = call.verdicts_worst_first(sources, &with_mentioned(&own, alert, sources))?;
    verdicts.retain(|one| one.is_bad() || (one.total > 0 && own.contains(&one.indicator)));
    let intel: Vec<_> =
        verdicts.iter().take(CONTEXT_ROWS).map(|one| IntelBrief::of(one, text)).collect();
    let asset =
        Inventory::new(&call.assets(sources)?).of_alert(alert).map(|one| AssetView::of(one, text));
    let all = call.incidents(sources)?;
    let mut own: Vec<_> = all.iter().filter(|incident| holds_alert(incident, alert)).collect();
    own.sort_by(by_urgency);
    let incidents: Vec<_> =
        own.iter().take(CONTEXT_ROWS).map(|one| IncidentBrief::of(one, text)).collect();
    let nearby = Nearby::all(alert, CONTEXT_ROWS, call)?;
    let rule = alert.title.as_ref().map(|title| rule(title, call)).transpose()?;

    Ok(fit_within(CONTEXT_BYTES, 0..=CONTEXT_ROWS, |rows| Surroundings {
        intel: first(&intel, rows),
        intel_total: verdicts.len(),
        asset: asset.clone(),
        incidents: first(&incidents, rows),
        incidents_total: own.len(),
        nearby: nearby.iter().map(|one| one.with_rows(rows)).collect(),
        rule: rule.clone(),
    }))
}

/// The alert's own indicators, then those anywhere in its text, such as a URL in a command line.
fn with_mentioned(own: &[Indicator], alert: &Alert, sources: &Sources<'_>) -> Vec<Indicator> {
    let mut found = own.to_vec();
    alert.for_each_mentioned(|one| found.push(one));
    let mut all = distinct(found);
    if all.len() > MOST_LOOKED_UP {
        let message = format!("Only its first {MOST_LOOKED_UP} indicators were looked up.");
        sources.warn(WarningCode::Partial, message);
        all.truncate(MOST_LOOKED_UP);
    }
    all
}

fn rule(title: &Untrusted, call: &Call<'_>) -> Result<Rule, PortError> {
    let question = Condition::Title(title.clone()).into();
    let by_host = Grouping::by(&[Dimension::Host], usize::MAX);
    let summary = call.store.aggregate_where(call.cx, &question, &by_host)?;
    Ok(Rule {
        span: summary.span,
        hosts: summary.groups.first().map_or(0, |hosts| hosts.largest.len()),
    })
}
