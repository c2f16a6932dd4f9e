//! The soak's clients, which leave most of the machine to other work.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use mcp_check::wire::{Client, Target};
use serde_json::{Value, json};

use super::Running;
use crate::bench::alerts::Counts;
use crate::bench::questions::{self, Question};
use crate::bench::usage::Process;

/// What the server and the soak may use together.
const CORES: f64 = 1.0 / 3.0;
const PAUSE: Duration = Duration::from_millis(50);
/// Calls go on even where indexing alone takes more than [`CORES`].
const MOST_PAUSES: usize = 40;

pub(super) type Call = (&'static str, Value);

/// The benchmark's calls, and some that read the live events.
pub(super) fn mixed(counts: &Counts) -> Vec<Call> {
    let of_events = [
        ("search_events", json!({"query": "curl"})),
        ("count_events", json!({"group_by": "dest_port"})),
    ];
    let call = |mut question: Question| {
        // It lies before the live logs' retention, so the answer would rightly be incomplete.
        question.arguments.as_object_mut().map(|arguments| arguments.remove("since"));
        (question.tool, question.arguments)
    };
    questions::all(counts).into_iter().map(call).chain(of_events).collect()
}

/// The processor time of the server and of this process.
pub(super) struct Load {
    server: Process,
    began: Instant,
    before: f64,
}

impl Load {
    pub(super) fn from_now(server: Process) -> Result<Self> {
        Ok(Self { server, began: Instant::now(), before: seconds(server)? })
    }

    pub(super) fn cores(&self) -> Result<f64> {
        Ok((seconds(self.server)? - self.before) / self.began.elapsed().as_secs_f64())
    }

    fn wait_until_light(&self) -> Result<()> {
        for _ in 0..MOST_PAUSES {
            if self.cores()? < CORES {
                break;
            }
            thread::sleep(PAUSE);
        }
        Ok(())
    }
}

fn seconds(server: Process) -> Result<f64> {
    Ok(server.cpu_seconds()? + Process(std::process::id()).cpu_seconds()?)
}

/// The server says that its index lags. That is true of a starved machine, and no wrong answer.
#[derive(Debug)]
pub(super) struct Behind;

impl std::fmt::Display for Behind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the index is behind its files")
    }
}

pub(super) fn require_current(answer: &Value) -> Result<()> {
    let warnings = answer.pointer("/coverage/warnings").and_then(Value::as_array);
    let is_behind =
        warnings.into_iter().flatten().any(|it| it.get("code") == Some(&json!("indexing")));
    if is_behind { Err(anyhow::Error::msg(Behind)) } else { Ok(()) }
}

/// Fails unless the answer is complete.
pub(super) fn answer(client: &mut Client, (tool, arguments): &Call) -> Result<(Value, Duration)> {
    let reply = client.call_tool(tool, arguments.clone())?;
    reply.structured().map_or(Ok(()), require_current)?;
    let is_complete = |answer: &&Value| answer.pointer("/coverage/complete") == Some(&json!(true));
    let answer = reply.structured().filter(is_complete).cloned();
    let what = || format!("{tool}: {}", reply.body().get("coverage").unwrap_or(&reply.body()));
    Ok((answer.with_context(what)?, reply.elapsed))
}

/// Makes the calls in turn, and gives the milliseconds of each. With a `load`, it waits while that is high.
pub(super) fn call(
    target: &Target,
    calls: &[Call],
    load: Option<&Load>,
    running: &Running,
) -> Result<Vec<f64>> {
    let (mut client, mut calls) = (target.connect()?, calls.iter().cycle());
    let times = running.repeat(PAUSE, || {
        load.map_or(Ok(()), Load::wait_until_light)?;
        let call = calls.next().context("there are no calls")?;
        Ok(running.note(answer(&mut client, call)))
    })?;
    Ok(times.into_iter().flatten().map(|(_, time)| time.as_secs_f64() * 1e3).collect())
}
