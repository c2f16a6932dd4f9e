use schemars::JsonSchema;
use serde::Serialize;

use crate::answer::{Coverage, Flag, Notice, Shown, WarningCode, fit, fits};
use crate::argument::{AlertId, Cursor, Limit, Pager, Window, input};
use crate::guard::Refusal;
use crate::join::{Link, MOST_ENTITIES, Related};
use crate::port::Question;
use crate::record::{Alert, Collection, EntityKind, RecordKind};
use crate::text::Untrusted;
use crate::tool::{Call, Group, Tool};
use crate::view::{AlertBrief, first};

/// How far the cursor goes. Each page ranks all that come before it.
const MOST_LISTED: usize = 2_000;
/// How many shared entities a row shows and in how many bytes each, and the same where room is short.
const SHARED: [(usize, usize); 2] = [(30, 512), (3, 200)];

pub(super) struct FindRelated;

input! {
    Input {
        ..window: Window;
        id: AlertId = "An alert's or event's id.";
        limit: Option<Limit> = Limit::DESCRIPTION;
        cursor: Option<Cursor> = Cursor::DESCRIPTION;
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Answer {
    found: bool,
    total: u64,
    alerts: Vec<Row>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
    coverage: Coverage,
    notice: Notice,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Row {
    #[serde(flatten)]
    alert: AlertBrief,
    shared: Vec<Shared>,
    /// Given where `shared` is cut.
    #[serde(skip_serializing_if = "Option::is_none")]
    shared_total: Option<usize>,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Shared {
    kind: EntityKind,
    value: Option<Shown>,
    alerts: u64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    flags: Vec<Flag>,
}

impl Tool for FindRelated {
    const NAME: &'static str = "find_related";
    const TITLE: &'static str = "Find related alerts";
    const GROUPS: &'static [Group] = &[Group::Alerts, Group::Small];
    const DESCRIPTION: &'static str = "\
        Follow an attack from an alert or event to the alerts that share an entity with it. Example: \
        {\"id\":\"wazuh:5f3a9c01d2e47b68\"}. Returns them by the rarest link first, with what is shared.";

    type Input = Input;
    type Answer = Answer;

    fn target(input: &Input) -> Option<Untrusted> {
        Some(input.id.text().clone())
    }

    fn run(&self, input: Input, call: &Call<'_>) -> Result<Answer, Refusal> {
        let (id, now) = (input.id.text(), Cursor::frozen(input.cursor.as_ref(), call.cx.now()));
        let window = input.window.resolve(now)?;
        let pager = Pager::open((Self::NAME, id, &window), input.cursor, Some(now))?;
        let (window, [offset]) = (Question::from(&window), pager.offsets()?);

        let sources = call.open(RecordKind::Alerts)?;
        let fitting = call.by_id(id, 2, &sources)?;
        let [hit] = &fitting[..] else {
            let message = Some(match fitting.len() {
                0 => "No alert or event that was searched has that id.",
                _ => {
                    "That id fits several records. get_alert lists them, each with an id of its own."
                }
            });
            let (alerts, coverage) = (Vec::new(), sources.coverage());
            return Ok(Answer {
                found: false,
                total: 0,
                alerts,
                message,
                next_cursor: None,
                coverage,
                notice: Notice,
            });
        };
        let related = Related::to(hit.into(), &window, call.store, call.cx)?;
        let end = (offset + Limit::rows(input.limit)).min(MOST_LISTED);
        let page = related.at(offset..end)?;
        // guard: unfollowed_entities_are_declared
        if related.entities > MOST_ENTITIES {
            let message = format!(
                "Only the first {MOST_ENTITIES} of its {} entities were followed.",
                related.entities
            );
            sources.warn(WarningCode::Partial, message);
        }
        call.check_question(Collection::Alerts, &window, &sources)?;
        let coverage = sources.coverage();

        let [full, lean] = SHARED.map(|size| {
            let page = &page;
            move || {
                Vec::from_iter(page.iter().map(|(alert, links)| Row::of(alert, links, size, call)))
            }
        });
        let with_rows = |rows: &[Row], count: usize| {
            let is_at_limit = offset + count >= MOST_LISTED && related.total > MOST_LISTED as u64;
            Answer {
                found: true,
                total: related.total,
                alerts: first(rows, count),
                message: match (related.entities, related.total) {
                    (0, _) => Some("This record names no entity, so nothing can be linked to it. That is no finding."),
                    (_, 0) => Some("No other alert shares an entity with it. Events may: give its entities to search_events."),
                    _ => is_at_limit.then_some("The list ends here. Narrow by since and until. search_alerts lists all of one entity."),
                },
                next_cursor: pager.cursor_if_more(offset + count, related.total).filter(|_| count > 0 && !is_at_limit),
                coverage: coverage.clone(),
                notice: Notice,
            }
        };
        let whole = with_rows(&full(), page.len());
        if fits(&whole) {
            return Ok(whole);
        }
        let lean = lean();
        Ok(fit(lean.len(), |count| with_rows(&lean, count)))
    }
}

impl Row {
    fn of(alert: &Alert, links: &[&Link], (most, bytes): (usize, usize), call: &Call<'_>) -> Self {
        let shared = |link: &&Link| Shared {
            kind: link.entity.kind,
            value: call.text.short_line(&link.entity.value, bytes),
            alerts: link.alerts,
            flags: call.text.flags([&link.entity.value]),
        };
        Self {
            alert: AlertBrief::of(alert, call.text),
            shared: links.iter().take(most).map(shared).collect(),
            shared_total: Some(links.len()).filter(|total| *total > most),
        }
    }
}
