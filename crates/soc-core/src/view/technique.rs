use schemars::JsonSchema;
use serde::Serialize;

use crate::record::Technique;

/// A technique with its name, which an unknown id lacks.
#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct NamedTechnique {
    id: Technique,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    replaced_by: Option<&'static Technique>,
}

impl NamedTechnique {
    pub(crate) fn of(id: &Technique) -> Self {
        Self { id: id.clone(), name: id.name(), replaced_by: id.successor() }
    }
}
