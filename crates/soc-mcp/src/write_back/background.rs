//! Sends comments while a server runs.

use std::collections::HashSet;
use std::convert::Infallible;
use std::io;
use std::ops::ControlFlow;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, TryRecvError};
use std::time::{Duration, Instant};

use soc_core::verdict::DeliveryState;

use super::{Attempt, Sender};

/// How often the verdicts are looked at, since any process may approve one.
const TICK: Duration = Duration::from_secs(2);
const FIRST_PAUSE: Duration = TICK;
const LONGEST_PAUSE: Duration = Duration::from_mins(5);

/// A thread for each source, until this is dropped. The process need not wait for them: a send
/// that is cut off is found or repeated by the next.
pub(crate) struct Background {
    _stops: Vec<mpsc::Sender<Infallible>>,
}

impl Background {
    pub(crate) fn start(senders: Vec<Sender>) -> io::Result<Self> {
        let start = |sender: Sender| {
            let (stop, stopped) = mpsc::channel();
            let thread = std::thread::Builder::new().name("write-back".into());
            thread.spawn(move || run(&sender, &stopped)).map(|_| stop)
        };
        Ok(Self { _stops: senders.into_iter().map(start).collect::<io::Result<_>>()? })
    }
}

fn run(sender: &Sender, stopped: &Receiver<Infallible>) {
    let go_on = |_| match stopped.try_recv() {
        Err(TryRecvError::Disconnected) => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    let (mut backoff, mut wait) = (Backoff::default(), Duration::ZERO);
    while stopped.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
        let Ok(due) = sender.due() else {
            // The log has told the operator why.
            wait = Duration::from_secs(30);
            continue;
        };
        wait = TICK;
        if backoff.allows(due.iter().map(|it| it.marker.clone()).collect(), Instant::now()) {
            let attempts = sender.send(due, go_on);
            attempts.iter().for_each(|attempt| log(sender, attempt));
            backoff.tried_at = Some(Instant::now());
            let asked = attempts.iter().filter_map(|it| it.failure.as_ref()?.retry_after());
            wait = asked.fold(TICK, Duration::max);
        }
    }
}

#[derive(Default)]
struct Backoff {
    /// The markers of the comments that were tried last, and when that ended.
    tried: HashSet<String>,
    tried_at: Option<Instant>,
    pause: Duration,
}

impl Backoff {
    /// Whether to try these now. A new comment does not wait for the pause of those that failed.
    fn allows(&mut self, due: HashSet<String>, now: Instant) -> bool {
        let has_new = !due.is_subset(&self.tried);
        if due.is_empty() || (!has_new && self.tried_at.is_some_and(|at| now < at + self.pause)) {
            return false;
        }
        self.pause = if has_new { FIRST_PAUSE } else { LONGEST_PAUSE.min(self.pause * 2) };
        self.tried = due;
        true
    }
}

fn log(sender: &Sender, Attempt { comment, state, failure }: &Attempt) {
    let event = if *state == DeliveryState::Sent { "comment_sent" } else { "comment_unsent" };
    let fields = [
        ("source", Some(sender.source.name())),
        ("action_id", Some(comment.id().as_str())),
        ("state", Some(state.as_str())),
        ("cause", failure.as_ref().map(|failure| failure.cause.as_str())),
        ("message", failure.as_ref().map(|failure| failure.message.as_str())),
    ];
    soc_log::event(event, fields.into_iter().filter_map(|(name, it)| Some((name, it?.into()))));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pause_doubles_up_to_its_limit_and_a_new_comment_ends_it() {
        let (mut backoff, start) = (Backoff::default(), Instant::now());
        let mut tries = |markers: &[&str], second| {
            let now = start + Duration::from_secs(second);
            let allows = backoff.allows(markers.iter().map(|it| it.to_string()).collect(), now);
            backoff.tried_at = allows.then_some(now).or(backoff.tried_at);
            allows
        };
        let seconds = Vec::from_iter((0..1200).filter(|second| tries(&["a"], *second)));
        assert_eq!(seconds, [0, 2, 6, 14, 30, 62, 126, 254, 510, 810, 1110]);
        assert!(tries(&["a", "b"], 1200) && !tries(&[], 1300));
    }
}
