use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use super::Severity;
use crate::text::Untrusted;

/// A machine in the inventory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Asset {
    /// Its name.
    pub hostname: Option<Untrusted>,
    /// Its addresses.
    pub ips: Vec<IpAddr>,
    /// Who answers for it.
    pub owner: Option<Untrusted>,
    /// How much it matters.
    pub criticality: Severity,
    /// The name of the source that it came from.
    pub source: Untrusted,
    /// Its further names and ids. `investigate_entity` answers for all of them, and no policy reads them.
    #[serde(default)]
    pub aliases: Vec<Untrusted>,
}

impl Asset {
    pub(crate) fn names(&self) -> impl Iterator<Item = &Untrusted> {
        self.hostname.iter().chain(&self.aliases)
    }
}
