use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::record_pages::{Lists, Page, Start};
use super::surroundings::{Surroundings, with_subjects_of};
use crate::answer::{Coverage, Flag, Flagger, Notice, Renderer, Shown, WarningCode, fit};
use crate::argument::{AlertId, Cursor, Pager, input};
use crate::guard::Refusal;
use crate::record::{Alert, Common, Event, Hit, Searchable, Tactic, Technique, Time};
use crate::text::{DECODING_STOPPED, Untrusted};
use crate::tool::{Call, Group, Tool};
use crate::view::{AlertBrief, AlertRow, EntityRow, NamedTechnique, VerdictView, first};

const CANDIDATES: usize = 50;
/// The bytes that the decoded text and the surroundings share, and the most that the first takes.
const CONTEXT_BYTES: usize = 6_000;
const DECODED_BYTES: usize = 3_000;
const REASON_BYTES: usize = 1_200;

pub(super) struct GetAlert;

input! {
    Input {
        id: AlertId = "An id, example_id or original_id.";
        cursor: Option<Cursor> = Cursor::DESCRIPTION;
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Answer {
    found: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    alert: Option<Detail>,
    #[serde(skip_serializing_if = "Option::is_none")]
    event: Option<EventDetail>,
    /// What a human decided of this alert.
    #[serde(skip_serializing_if = "Option::is_none")]
    verdict: Option<VerdictView>,
    /// Otherwise, what was last decided of others with its title and host.
    #[serde(skip_serializing_if = "Option::is_none")]
    precedent: Option<VerdictView>,
    /// If this is cut, all of it follows the last of `fields`.
    #[serde(skip_serializing_if = "Option::is_none")]
    decoded: Option<Shown>,
    #[serde(flatten)]
    context: Option<Surroundings>,
    #[serde(flatten)]
    page: Option<Page>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    candidates: Vec<AlertBrief>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<&'static str>,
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
    #[serde(skip_serializing_if = "Vec::is_empty")]
    techniques: Vec<NamedTechnique>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tactics: Vec<Tactic>,
    source: Option<Shown>,
}

#[derive(Clone, Serialize, JsonSchema)]
struct EventDetail {
    id: Shown,
    timestamp: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    first_seen: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_seen: Option<Time>,
    source: Option<Shown>,
    /// Its first value under each common name that it has.
    #[serde(flatten)]
    common: BTreeMap<&'static str, Option<Shown>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    flags: Vec<Flag>,
}

impl Tool for GetAlert {
    const NAME: &'static str = "get_alert";
    const TITLE: &'static str = "Examine an alert";
    const GROUPS: &'static [Group] = &[Group::Alerts, Group::Events, Group::Small];
    const DESCRIPTION: &'static str = "\
        Examine one alert or event, to judge whether it is real. Example: {\"id\":\"wazuh:5f3a9c01d2e47b68\"}. \
        Returns it, its entities, decoded commands, intel, asset, incidents, alerts within an hour, \
        how often its rule fires, and its original fields: of a large record, highlights first and \
        all by cursor.";

    type Input = Input;
    type Answer = Answer;

    fn target(input: &Input) -> Option<Untrusted> {
        Some(input.id.text().clone())
    }

    fn run(&self, input: Input, call: &Call<'_>) -> Result<Answer, Refusal> {
        let id = std::slice::from_ref(input.id.text());
        let pager = Pager::open((Self::NAME, id), input.cursor, None)?;
        let start = Start::of(&pager)?;

        let sources = call.sources()?;
        let fitting = call.by_id(input.id.text(), CANDIDATES, &sources)?;
        let [hit] = &fitting[..] else {
            return Ok(not_one(&fitting, Call::has_events(&sources), &sources.coverage(), call));
        };
        let (record, text) = (Searchable::from(hit), call.text);
        let is_first_page = pager.position().is_none();
        let mut original = record.original();
        let fields_total = original.len();

        let texts = record.decoded();
        if texts.last().is_some_and(|last| last == DECODING_STOPPED) {
            let message = "Its command line holds more encoded text than is decoded and searched.";
            sources.warn(WarningCode::Partial, message.to_owned());
        }
        let whole = texts.join("\n");
        let (decoded, rest) = match texts.is_empty() {
            true => (None, None),
            false => text.passage(&whole.as_str().into(), 0, DECODED_BYTES),
        };
        if rest.is_some() {
            original.to_mut().push(Common::Decoded.as_str(), &whole, true);
        }
        let bytes =
            CONTEXT_BYTES - if decoded.is_some() { DECODED_BYTES.min(whole.len()) } else { 0 };
        let around = (is_first_page || start.owes_nearby)
            .then(|| Surroundings::of(record, bytes, &sources, call));
        let (context, nearby) = around.transpose()?.unzip();
        let decided = match hit {
            Hit::Alert(alert) if is_first_page => {
                call.decided().map(|all| all.own_or_precedent(alert))
            }
            _ => None,
        };
        let [verdict, precedent] =
            decided.unwrap_or_default().map(|it| Some(VerdictView::of(it?, REASON_BYTES, text)));
        let coverage = sources.coverage();

        let (alert, event) = match hit {
            Hit::Alert(alert) => (Some(Detail::of(alert, text)), None),
            Hit::Event(event) => (None, Some(EventDetail::of(event, text))),
        };
        let entities = EntityRow::all(&record.entities(), text);
        let lists = Lists { entities, nearby, fields: &original, fields_total };
        Ok(lists.page(start, &pager, text, |page| Answer {
            found: true,
            alert: alert.clone(),
            event: event.clone(),
            verdict: verdict.clone(),
            precedent: precedent.clone(),
            decoded: decoded.clone().filter(|_| is_first_page),
            context: context.clone().filter(|_| is_first_page),
            page: Some(page),
            candidates: Vec::new(),
            message: None,
            coverage: coverage.clone(),
            notice: Notice,
        }))
    }
}

impl Detail {
    fn of(alert: &Alert, text: Renderer) -> Self {
        // guard: highlights_are_flagged
        let flags = Flagger::of_whole_records().record(alert.into()).flags();
        Self {
            row: AlertRow::of(alert, flags, text),
            description: alert.description.as_ref().and_then(|own| text.passage(own, 0, 2_000).0),
            process: text.line(&alert.process),
            mitre_techniques: first(&alert.techniques, 30),
            techniques: alert.techniques.iter().take(30).map(NamedTechnique::of).collect(),
            tactics: Vec::from_iter(alert.all_tactics()),
            source: text.line(&alert.source),
        }
    }
}

impl EventDetail {
    fn of(event: &Event, text: Renderer) -> Self {
        let value =
            |name: &Common| Some((name.as_str(), text.short_line(&event.first(*name)?, 200)));
        Self {
            id: text.id(&event.identity),
            timestamp: event.timestamp,
            first_seen: event.first_seen.filter(|first| *first < event.timestamp),
            last_seen: event.last_seen.filter(|last| *last > event.timestamp),
            source: text.line(&event.source),
            common: Common::ALL.iter().filter_map(value).collect(),
            flags: Flagger::of_whole_records().record(event.into()).flags(),
        }
    }
}

fn not_one(fitting: &[Hit], has_events: bool, coverage: &Coverage, call: &Call<'_>) -> Answer {
    let row = |hit: &Hit| match hit {
        Hit::Alert(alert) => AlertBrief::candidate(alert, call.text),
        Hit::Event(event) => AlertBrief::candidate(&with_subjects_of((&**event).into()), call.text),
    };
    let rows: Vec<_> = fitting.iter().map(row).collect();
    fit(rows.len(), |count| Answer {
        found: false,
        alert: None,
        event: None,
        verdict: None,
        precedent: None,
        decoded: None,
        context: None,
        page: None,
        candidates: first(&rows, count),
        message: Some(match count {
            0 if has_events => {
                "No alert or event that was searched has that id. search_alerts and search_events show ids."
            }
            0 => "No loaded alert has that id. search_alerts shows ids.",
            _ if count < rows.len() || count == CANDIDATES => {
                "That id fits more alerts than these. Call again with the id of one candidate. To see all, give the id to search_alerts as query."
            }
            _ => "That id fits several alerts. Call again with the id of one candidate.",
        }),
        coverage: coverage.clone(),
        notice: Notice,
    })
}
