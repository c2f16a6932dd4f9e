//! `approvals watch`: asks about each request as it comes.

use std::io::{IsTerminal, stdin};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::ensure;
use soc_core::response::{ActionId, ActionState};

use super::{Operator, is_word, report_objection};
use crate::terminal;

const POLL: Duration = Duration::from_millis(500);

impl Operator {
    pub(super) fn watch(&self) -> anyhow::Result<bool> {
        ensure!(
            stdin().is_terminal(),
            "`approvals watch` asks at a terminal. In a script, use `approvals list --json`"
        );
        let (typed, mut seen) = (typed_lines(), Vec::new());
        terminal::print_line("Waiting for requests. Ctrl-C or Ctrl-D ends this.")?;
        while !self.signals.received() {
            let mut pending = self.desk.list_any(&self.context())?;
            pending.retain(|request| request.state == ActionState::Pending);
            seen.retain(|id| pending.iter().any(|request| request.id == *id));
            let Some(request) = pending.into_iter().find(|request| !seen.contains(&request.id))
            else {
                if typed.recv_timeout(POLL) == Err(RecvTimeoutError::Disconnected) {
                    return Ok(true);
                }
                continue;
            };
            report_objection(self.ask_about(&request.id, &typed))?;
            seen.push(request.id);
        }
        Ok(true)
    }

    fn ask_about(&self, id: &ActionId, typed: &Receiver<String>) -> anyhow::Result<bool> {
        let review = self.present(id)?;
        // What was typed before the request was shown is no answer to it.
        while typed.try_recv().is_ok() {}
        terminal::print(&match review.objection {
            Some(objection) => format!(
                "You cannot approve this: {objection}.\nType no to deny it, or Enter to leave it: "
            ),
            None => "Type yes to approve this, no to deny it, or Enter to leave it: ".to_owned(),
        })?;
        let answer = typed.recv().ok();
        if review.objection.is_none() && is_word(answer.clone(), "yes") {
            self.approve(&review, "")
        } else if is_word(answer, "no") {
            self.deny(&review, "")
        } else {
            Ok(terminal::print_line("Left pending.").is_ok())
        }
    }
}

fn typed_lines() -> Receiver<String> {
    let (sender, lines) = mpsc::channel();
    thread::spawn(move || {
        for line in stdin().lines().map_while(Result::ok) {
            if sender.send(line).is_err() {
                break;
            }
        }
    });
    lines
}
