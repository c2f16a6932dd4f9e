//! All that waits for a human, as the ledger and the verdicts have it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use soc_core::response::{ActionRequest, ActionState, Objection};
use soc_core::verdict::Verdict;

use crate::app::App;
use crate::layout::{Tile, Tone, number};
use crate::login::Operator;

#[derive(Default)]
pub(super) struct Waiting {
    /// Whether there is a ledger, and it could be read.
    pub(super) has_requests: bool,
    /// All that are not retired, oldest first.
    pub(super) requests: Vec<ActionRequest>,
    /// The verdicts whose comments need attention, oldest first.
    pub(super) unsent: Vec<Arc<Verdict>>,
    /// Why one of those lists may lack something.
    pub(super) problem: Option<Objection>,
}

impl Waiting {
    pub(super) async fn read(app: &Arc<App>, operator: &Operator) -> Self {
        if app.console.desk.is_none() {
            return Self::default();
        }
        let read = app.at_desk(operator, |desk, cx| {
            let requests = desk.list_any(cx)?;
            let verdicts = desk.verdicts(cx);
            let problem = verdicts.as_ref().err().copied();
            let unsent = verdicts.into_iter().flatten().filter(|one| one.needs_attention());
            Ok(Self { has_requests: true, requests, unsent: unsent.collect(), problem })
        });
        read.await.unwrap_or_else(|problem| Self { problem: Some(problem), ..Self::default() })
    }

    pub(super) fn pending(&self) -> impl Iterator<Item = &ActionRequest> {
        self.requests.iter().filter(|one| one.state == ActionState::Pending)
    }

    pub(super) fn gone_wrong(&self) -> impl Iterator<Item = &ActionRequest> {
        self.requests.iter().filter(|one| one.needs_attention())
    }

    pub(super) fn count(&self) -> usize {
        // guard: console_attention_counts
        self.pending().count() + self.gone_wrong().count() + self.unsent.len()
    }

    pub(super) fn tile(&self) -> Tile {
        let (all, pending) = (self.count() as u64, self.pending().count() as u64);
        if self.problem.is_some() {
            Tile::new(Tone::Bad, "Unknown", "Not all can be read; see below")
        } else if !self.has_requests {
            Tile::new(Tone::Plain, "Off", "No [response] or [verdicts] is configured")
        } else if all == 0 {
            Tile::new(Tone::Good, "0", "Nothing waits for you")
        } else if all == pending {
            Tile::new(Tone::Warn, number(all), "To decide, each within 15 minutes")
        } else {
            let detail = format!("{} gone wrong, {pending} to decide", number(all - pending));
            Tile::new(Tone::Bad, number(all), detail)
        }
    }

    /// It changes whenever the queue does, or the secret that this operator's forms need.
    pub(super) fn version(&self, operator: &Operator) -> String {
        let mut hasher = DefaultHasher::new();
        (&operator.form_secret, self.problem.is_some()).hash(&mut hasher);
        for one in &self.requests {
            let asked = (one.requested_by.len(), one.reasons().count());
            (&one.id, one.state.as_str(), one.needs_attention(), asked).hash(&mut hasher);
        }
        for one in &self.unsent {
            for delivery in one.revisions().flat_map(|revision| &revision.write_back) {
                (&one.id, delivery.state.as_str(), &delivery.problem).hash(&mut hasher);
            }
        }
        format!("{:016x}", hasher.finish())
    }
}
