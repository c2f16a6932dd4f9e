//! [`Tactic::stated`] and the techniques' tactics, path by path, for a store that asks each path
//! on its own.

use soc_core::record::{Tactic, Technique};

use super::Field;
use super::view::techniques_in;

/// Which tactics are read from a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tactics {
    /// Those of its techniques.
    OfTechniques,
    /// Those that it names, apart from Defense Evasion.
    Named,
    /// The successors of Defense Evasion that its techniques have.
    EvasionOfTechniques,
    /// Both successors, if it names Defense Evasion.
    EvasionNamed,
}

impl Tactics {
    /// The first of these that gives any counts.
    pub(super) const FIRST_OF: [(Field, Self); 2] =
        [(Field::Techniques, Self::EvasionOfTechniques), (Field::Tactics, Self::EvasionNamed)];
    pub(super) const ALL_OF: [(Field, Self); 2] =
        [(Field::Techniques, Self::OfTechniques), (Field::Tactics, Self::Named)];

    pub(super) fn in_text(self, text: &str) -> Vec<Tactic> {
        let implied = || techniques_in(text).flat_map(|id: Technique| id.tactics()).copied();
        let named = |is_evasion: bool| {
            let all = Tactic::named_in(text);
            all.filter(move |it| (*it == Tactic::DEFENSE_EVASION) == is_evasion).flatten().copied()
        };
        match self {
            Self::OfTechniques => implied().collect(),
            Self::Named => named(false).collect(),
            Self::EvasionOfTechniques => {
                implied().filter(|tactic| Tactic::DEFENSE_EVASION.contains(tactic)).collect()
            }
            Self::EvasionNamed => named(true).collect(),
        }
    }
}
