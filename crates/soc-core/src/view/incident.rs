use schemars::JsonSchema;
use serde::Serialize;

use crate::answer::{Flag, Flagger, Renderer, Shown};
use crate::record::{Incident, Severity, Status, Time};

/// An incident that is mentioned in passing.
#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct IncidentBrief {
    id: Shown,
    title: Option<Shown>,
    severity: Severity,
    status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    classification: Option<Shown>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    flags: Vec<Flag>,
}

impl IncidentBrief {
    pub(crate) fn of(incident: &Incident, text: Renderer) -> Self {
        Self::flagged(incident, Flagger::of_rows().incident(incident).flags(), text)
    }

    fn flagged(incident: &Incident, flags: Vec<Flag>, text: Renderer) -> Self {
        Self {
            id: text.id(&incident.identity),
            title: text.line(&incident.title),
            severity: incident.severity,
            status: incident.status,
            classification: incident
                .classification
                .as_ref()
                .and_then(|it| text.short_line(it, 128)),
            flags,
        }
    }

    /// One of several incidents that share an id, under an id that fits it alone.
    pub(crate) fn candidate(incident: &Incident, all: &[Incident], text: Renderer) -> Self {
        let own = incident.identity.id();
        let mut brief = Self::of(incident, text);
        if all.iter().filter(|other| other.identity.answers_to(own)).count() > 1 {
            brief.id = text.sole_id(&incident.identity);
        }
        brief
    }
}

/// An incident in a list.
#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct IncidentRow {
    #[serde(flatten)]
    brief: IncidentBrief,
    #[serde(skip_serializing_if = "Option::is_none")]
    original_id: Option<Shown>,
    created: Option<Time>,
    assigned_to: Option<Shown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    closing_reason: Option<Shown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    comments_not_loaded: Option<usize>,
}

impl IncidentRow {
    pub(crate) fn of(incident: &Incident, flags: Vec<Flag>, text: Renderer) -> Self {
        Self {
            brief: IncidentBrief::flagged(incident, flags, text),
            original_id: text.line(incident.identity.original()),
            created: incident.created,
            assigned_to: text.line(&incident.assigned_to),
            closing_reason: text.line(&incident.closing_reason),
            comments_not_loaded: Some(incident.comments_not_loaded).filter(|count| *count > 0),
        }
    }
}
