//! Up and down from one process, a generation at a time.

use std::collections::HashSet;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::history::{Link, Place};
use super::process::Process;
use super::reader::{OWN, PARENT, Reader, beside, between, starts, starts_and_ends};
use super::trace::{Moment, SKEW, Trace};
use crate::port::{Order, PortError, Question};
use crate::record::Time;

const MAX_ANCESTORS: usize = 20;
const MAX_DEPTH: usize = 10;
const MAX_DESCENDANTS: usize = 100;
/// How many events one question about a generation reads. Several logs may hold each start.
const EVENTS_A_GENERATION: usize = 500;
/// On Linux, a process that never calls `exec` leaves no start record, so nothing shows that it
/// took over a pid. Past this age, a pid alone is declared as doubtful.
const SURE_FOR: Duration = Duration::from_hours(1);

/// A process, with those that led to it and those that came of it.
pub(crate) struct Tree {
    pub(crate) process: Relative,
    /// Nearest first.
    pub(crate) ancestors: Vec<Relative>,
    pub(crate) chain_break: Break,
    /// A generation after the other.
    pub(crate) descendants: Vec<Relative>,
    /// Whether a limit kept descendants out.
    pub(crate) has_more: bool,
}

/// A process in a tree.
pub(crate) struct Relative {
    pub(crate) process: Process,
    /// When it matters which program it ran.
    pub(crate) at: Option<Moment>,
    pub(crate) ended: Option<Time>,
    /// Its end, or else what shows that it had ended: a boot, or its pid's next start.
    pub(crate) ended_by: Option<Time>,
    /// What ties it to the next process towards the one asked for.
    pub(crate) link: Option<Link>,
    pub(crate) is_doubtful: bool,
    /// For a descendant, its own number and those of all above it, from the top down.
    pub(crate) path: Vec<usize>,
}

/// Why the ancestors end where they do.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Break {
    NoParent,
    NoStartRecord,
    PidReused,
    Cycle,
    Limit,
}

/// A process that is in the tree.
struct Member {
    place: Place,
    at: Option<Moment>,
    link: Option<Link>,
    is_doubtful: bool,
    path: Vec<usize>,
}

impl Reader<'_> {
    pub(super) fn tree(&mut self, place: Place, at: Moment) -> Result<Tree, PortError> {
        self.read_twins(place)?;
        let mut seen = HashSet::from([place]);
        let (ancestors, chain_break) = self.ancestors(place, &mut seen)?;
        let (descendants, has_more) = self.descendants(place, &mut seen)?;
        let relatives = |all: Vec<Member>| all.into_iter().map(|one| self.relative(one)).collect();
        Ok(Tree {
            process: self.alone(place, Some(at)),
            ancestors: relatives(ancestors),
            chain_break,
            descendants: relatives(descendants),
            has_more,
        })
    }

    pub(super) fn alone(&self, place: Place, at: Option<Moment>) -> Relative {
        self.relative(Member { place, at, link: None, is_doubtful: false, path: Vec::new() })
    }

    fn relative(&self, Member { place, at, link, is_doubtful, path }: Member) -> Relative {
        let process = self.history.get(place);
        let ended = self.history.end_of(process).map(|end| end.time);
        let ended_by = self.history.ended_by(process);
        Relative { process: process.clone(), at, ended, ended_by, link, is_doubtful, path }
    }

    fn is_doubtful(&self, parent: Place, link: Link, asking: &Trace) -> bool {
        link == Link::Pid && self.history.get(parent).first.distance(asking.time) > SURE_FOR
    }

    fn ancestors(
        &mut self,
        mut child: Place,
        seen: &mut HashSet<Place>,
    ) -> Result<(Vec<Member>, Break), PortError> {
        let (mut ancestors, mut is_reused) = (Vec::new(), false);
        let chain_break = loop {
            let named = self.history.get(child).parent();
            let has_start = self.history.get(child).started().is_some();
            if named.own.is_empty() {
                break match (has_start, is_reused) {
                    (true, _) => Break::NoParent,
                    (false, true) => Break::PidReused,
                    (false, false) => Break::NoStartRecord,
                };
            } else if ancestors.len() == MAX_ANCESTORS {
                break Break::Limit;
            } else if self.history.get(child).has_guid(&named.own) == Some(true) {
                break Break::Cycle;
            }
            let parent = self.meant(&named, Some(child))?;
            // guard: ancestors_cycle
            if !seen.insert(parent.place) {
                break Break::Cycle;
            }
            ancestors.push(Member {
                place: parent.place,
                at: Some(named.moment()),
                link: Some(parent.link),
                is_doubtful: self.is_doubtful(parent.place, parent.link, &named),
                path: Vec::new(),
            });
            (child, is_reused) = (parent.place, parent.is_reused);
        };
        Ok((ancestors, chain_break))
    }

    fn descendants(
        &mut self,
        top: Place,
        seen: &mut HashSet<Place>,
    ) -> Result<(Vec<Member>, bool), PortError> {
        let (mut all, mut has_more) = (Vec::<Member>::new(), false);
        let mut parents = vec![(top, Vec::new())];
        for depth in 1.. {
            let places = Vec::from_iter(parents.iter().map(|(place, _)| *place));
            let (children, is_cut) = self.children(top, &places)?;
            has_more |= is_cut;
            let mut next = Vec::new();
            for child in children {
                let named = self.history.get(child).parent();
                let Ok((parent, link)) = self.history.find(&named, Some(child)) else { continue };
                let Some((_, above)) = parents.iter().find(|(place, _)| *place == parent) else {
                    continue;
                };
                if !seen.insert(child) {
                    continue;
                }
                // guard: descendants_limit
                if depth > MAX_DEPTH || all.len() == MAX_DESCENDANTS {
                    has_more = true;
                    break;
                }
                let path = [above.as_slice(), &[all.len()]].concat();
                next.push((child, path.clone()));
                let is_doubtful = self.is_doubtful(parent, link, &named);
                all.push(Member { place: child, at: None, link: Some(link), is_doubtful, path });
            }
            if next.is_empty() {
                break;
            }
            parents = next;
        }
        Ok((all, has_more))
    }

    /// The starts that may be children of these, and whether there are more. It first reads how
    /// long each had its pid, so that the children of later holders do not crowd out its own.
    fn children(&mut self, top: Place, parents: &[Place]) -> Result<(Vec<Place>, bool), PortError> {
        let on_host = beside(&self.history.get(top).first);
        let guids = Vec::from_iter(parents.iter().flat_map(|place| {
            self.history.get(*place).traces.iter().filter_map(|trace| trace.own.guid.clone())
        }));
        let lives = parents.iter().map(|place| self.history.get(*place)).filter_map(|own| {
            Some(OWN.has_pid([own.names().pid?]).and(between(Some(own.seen()), None)))
        });
        let lives = Question::Any(lives.chain([OWN.has_guid(&guids)]).collect());
        let question = on_host.clone().and(starts_and_ends()).and(lives);
        let (traces, is_cut) = self.read(&question, Order::Oldest, EVENTS_A_GENERATION)?;
        let known_until = traces.last().map(|last| last.time).filter(|_| is_cut);
        self.history.add(traces);

        let (mut asked, mut has_more) = (vec![PARENT.has_guid(&guids)], false);
        for own in parents.iter().map(|place| self.history.get(*place)) {
            let Some(pid) = own.names().pid else { continue };
            let gone = self.history.gone(own, None);
            has_more |= is_cut && gone.is_none();
            let since = own.earliest().map(|time| time.minus(SKEW));
            asked.push(PARENT.has_pid([pid]).and(between(since, gone.or(known_until))));
        }
        let question = on_host.and(starts()).and(Question::Any(asked));
        let (traces, is_cut) = self.read(&question, Order::Oldest, EVENTS_A_GENERATION)?;
        Ok((self.history.add(traces), has_more || is_cut))
    }
}
