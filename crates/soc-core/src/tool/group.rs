/// A name that stands for several tools where tools are selected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Group {
    Alerts,
    Events,
    Intel,
    Incidents,
    /// At most six tools, for a small local model.
    Small,
}

impl Group {
    pub(crate) const ALL: [Self; 5] =
        [Self::Alerts, Self::Events, Self::Intel, Self::Incidents, Self::Small];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Alerts => "alerts",
            Self::Events => "events",
            Self::Intel => "intel",
            Self::Incidents => "incidents",
            Self::Small => "small",
        }
    }
}
