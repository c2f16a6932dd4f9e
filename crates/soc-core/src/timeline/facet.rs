//! The ways in which a timeline tells records apart.

use std::sync::LazyLock;

use crate::port::{Combination, ValueDigest};
use crate::record::{Collection, Common};

/// Those with the fewest values first, as a large timeline makes do with the first few.
pub(crate) const NAMES: [Common; 17] = [
    Common::Action,
    Common::EventCode,
    Common::EventClass,
    Common::Outcome,
    Common::Severity,
    Common::Process,
    Common::Host,
    Common::User,
    Common::ParentProcess,
    Common::CommandLine,
    Common::Decoded,
    Common::Domain,
    Common::DestIp,
    Common::DestPort,
    Common::SrcIp,
    Common::Url,
    Common::File,
];

/// The classes of event that an attack's steps mostly are.
const TELLING: [&str; 6] = ["process_start", "script", "logon", "account", "service", "task"];

/// A value under one name: whole, or without regard to its numbers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Facet {
    pub(super) name: Common,
    place: usize,
    is_exact: bool,
}

impl Facet {
    pub(super) fn exact(name: Common) -> Self {
        let place = NAMES.iter().position(|own| *own == name).unwrap_or(usize::MAX);
        Self { name, place, is_exact: true }
    }

    pub(super) fn pattern(name: Common) -> Self {
        Self { is_exact: false, ..Self::exact(name) }
    }

    /// All of them, in the order in which they are used while there is room.
    pub(super) fn in_order(of: Collection) -> impl Iterator<Item = Self> {
        let texts =
            [Common::Action, Common::Process, Common::CommandLine, Common::Url, Common::File];
        // An alert is about its host and user, whatever process it names.
        let subjects =
            [Common::Host, Common::User].into_iter().filter(move |_| of == Collection::Alerts);
        let coarse =
            move |name| if texts.contains(&name) { Self::pattern(name) } else { Self::exact(name) };
        subjects.chain(NAMES).map(coarse).chain(texts.map(Self::exact))
    }

    pub(super) fn of(self, part: &Combination) -> Option<u64> {
        let digest = part.values.get(self.place)?;
        Some(if self.is_exact { digest.exact } else { digest.pattern }).filter(|own| *own != 0)
    }
}

pub(super) fn is_telling(part: &Combination) -> bool {
    static CLASSES: LazyLock<(Facet, [u64; TELLING.len()])> = LazyLock::new(|| {
        (Facet::exact(Common::EventClass), TELLING.map(|class| ValueDigest::of(class).exact))
    });
    let (facet, classes) = &*CLASSES;
    facet.of(part).is_some_and(|class| classes.contains(&class))
}
