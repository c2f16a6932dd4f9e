//! The stores inside a combined one: which of them to ask, and what to do when one fails.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use soc_core::port::{
    Context, Gap, GapKind, PortError, Question, SourceState, SourceStatus, Store,
};
use soc_core::record::RecordKind;
use soc_core::text::Untrusted;

static NEXT_ID: AtomicU64 = AtomicU64::new(0);

pub(super) struct Member {
    pub(super) store: Arc<dyn Store>,
    /// Its place among the members, and so in a position.
    pub(super) index: usize,
    /// The key of its sources in a call's context.
    id: u64,
    /// The sources that it last listed.
    listed: Mutex<Arc<[SourceStatus]>>,
}

impl Member {
    pub(super) fn new(index: usize, store: Arc<dyn Store>) -> Self {
        Self { store, index, id: NEXT_ID.fetch_add(1, Ordering::Relaxed), listed: Mutex::default() }
    }

    /// Its sources, if the call has asked for them.
    pub(super) fn kept_sources(&self, cx: &Context) -> Option<Arc<[SourceStatus]>> {
        cx.kept_sources(self.id)
    }

    fn read_sources(&self, cx: &Context) -> Result<Arc<[SourceStatus]>, PortError> {
        let outcome = self.store.sources(cx);
        let mut listed = self.listed.lock().unwrap_or_else(PoisonError::into_inner);
        let sources = match outcome {
            Ok(sources) => {
                *listed = Arc::clone(&sources);
                sources
            }
            Err(PortError::Unavailable) => {
                let mut kinds: BTreeSet<_> = listed.iter().map(|source| source.kind).collect();
                kinds.extend(listed.is_empty().then_some(None));
                kinds.into_iter().map(|kind| self.stand_in(kind)).collect()
            }
            Err(other) => return Err(other),
        };
        cx.keep_sources(self.id, Arc::clone(&sources));
        Ok(sources)
    }

    /// The source that is shown for a store which cannot list its own.
    fn stand_in(&self, kind: Option<RecordKind>) -> SourceStatus {
        let mut source = SourceStatus::default();
        (source.kind, source.state) = (kind, SourceState::Down);
        source.name = match self.index {
            0 => "files".into(),
            index => format!("store {}", index + 1).into(),
        };
        source
    }

    fn is_stand_in(&self, source: &SourceStatus) -> bool {
        source.state == SourceState::Down && *source == self.stand_in(source.kind)
    }
}

/// Asks each member for its sources, and keeps them for the rest of the call.
pub(super) fn read_sources(
    members: &[Member],
    cx: &Context,
) -> Result<Vec<Arc<[SourceStatus]>>, PortError> {
    in_parallel(members.iter().collect(), |member| member.read_sources(cx)).into_iter().collect()
}

/// The members that one question goes to.
pub(super) struct Route<'s> {
    cx: &'s Context,
    kind: RecordKind,
    targets: Vec<Target<'s>>,
}

struct Target<'s> {
    member: &'s Member,
    /// The names of its sources that the question is about.
    names: Vec<Untrusted>,
    /// It could not list its sources in this call, so it is not waited for again.
    is_down: bool,
}

impl<'s> Route<'s> {
    pub(super) fn new(
        all: &'s [Member],
        cx: &'s Context,
        kind: RecordKind,
        question: Option<&Question>,
    ) -> Result<Self, PortError> {
        let kept: Option<Vec<_>> = all.iter().map(|member| member.kept_sources(cx)).collect();
        let sources = kept.map_or_else(|| read_sources(all, cx), Ok)?;
        let (mut targets, mut has_unknown) = (Vec::new(), false);
        for (member, sources) in all.iter().zip(sources) {
            let is_down = sources.first().is_some_and(|source| member.is_stand_in(source));
            has_unknown |= is_down && sources.iter().any(|source| source.kind.is_none());
            let is_asked = |source: &&SourceStatus| {
                source.kind.map_or(source.state != SourceState::Down, |own| own == kind)
                    && (is_down || question.is_none_or(|it| it.allows_source(&source.name)))
            };
            let names: Vec<_> = sources.iter().filter(is_asked).map(|it| it.name.clone()).collect();
            if !names.is_empty() {
                targets.push(Target { member, names, is_down });
            }
        }
        // The records may be in the store that has never said what it holds.
        if targets.is_empty() && has_unknown {
            return Err(PortError::Unavailable);
        }
        Ok(Self { cx, kind, targets })
    }

    pub(super) fn len(&self) -> usize {
        self.targets.len()
    }

    /// The store, if it goes to just one and that is up.
    pub(super) fn only_store(&self) -> Option<&'s dyn Store> {
        match self.targets.as_slice() {
            [Target { member, is_down: false, .. }] => Some(&*member.store),
            _ => None,
        }
    }

    /// The answers of the members that gave one. The others are declared as gaps, and it is an
    /// error if none answered.
    pub(super) fn ask<T: Send>(
        &self,
        ask: impl Fn(&Member) -> Result<T, PortError> + Sync,
    ) -> Result<Vec<T>, PortError> {
        self.cx.go_on()?;
        let outcomes = in_parallel(self.targets.iter().collect(), |target| {
            if target.is_down { Err(PortError::Unavailable) } else { ask(target.member) }
        });
        let (mut answers, mut failure) = (Vec::new(), None);
        for (target, outcome) in self.targets.iter().zip(outcomes) {
            match outcome {
                Ok(answer) => answers.push(answer),
                Err(error @ (PortError::Unavailable | PortError::Unsupported)) => {
                    self.declare(&target.names, error);
                    failure = Some(error);
                }
                Err(other) => return Err(other),
            }
        }
        // guard: combined_all_down
        failure.filter(|_| answers.is_empty()).map_or(Ok(answers), Err)
    }

    fn declare(&self, names: &[Untrusted], error: PortError) {
        let (kind, detail) = match (error, self.kind) {
            (PortError::Unsupported, records) => {
                let detail =
                    format!("It cannot evaluate the question, so its {records} are left out.");
                (GapKind::Partial, detail)
            }
            (_, RecordKind::Intel) => (GapKind::Unreachable, "Its intel is left out.".to_owned()),
            (_, records) => (GapKind::Unreachable, format!("Its {records} are left out.")),
        };
        // A store that has said why it is out of reach needs no second warning.
        let gaps = self.cx.gaps();
        let is_declared = |name: &Untrusted| {
            gaps.iter().any(|gap| gap.kind == GapKind::Unreachable && gap.source == *name)
        };
        // guard: combined_names_the_silent
        for name in names.iter().filter(|name| !is_declared(name)) {
            self.cx.report_gap(Gap::new(kind, name.clone(), detail.as_str()));
        }
    }
}

/// A slow store must not make the next one late. The last item runs on the caller's thread.
fn in_parallel<I: Send, T: Send>(mut items: Vec<I>, work: impl Fn(I) -> T + Sync) -> Vec<T> {
    let (last, work) = (items.pop(), &work);
    std::thread::scope(|scope| {
        let running: Vec<_> =
            items.into_iter().map(|item| scope.spawn(move || work(item))).collect();
        let last = last.map(work);
        let ended = running
            .into_iter()
            .map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        ended.chain(last).collect()
    })
}
