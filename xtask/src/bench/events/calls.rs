//! Times the product's answers to the questions.

use std::path::Path;

use anyhow::{Context, Result};
use bench_generator::events::{PLANTED, rare_domain};
use serde_json::{Value, json};

use super::answers;
use super::data::Data;
use super::peers::Peer;
use super::questions::{self, Question, WARM_UPS};
use crate::bench::report::median;
use crate::bench::stdio::{StdioServer, answer_in};

/// The guard that refuses a grouping for its size.
const TOO_LARGE: &str = "count_too_large";

pub(super) struct Timed {
    pub(super) ms: f64,
    /// The calls that warm up count here too.
    pub(super) slowest_ms: f64,
    pub(super) peak_mb: f64,
    pub(super) was_refused: bool,
}

/// A wrong answer spoils only its own question, so that one run shows all that is amiss.
pub(super) fn time_all(
    binary: &Path,
    data: &Data,
    days: u64,
    peers: &[Peer],
) -> Result<Vec<(Question, Result<Timed>)>> {
    let mut server = data.serve(binary, &data.logs(days), &data.state(days))?;
    server.index(data.records(days))?;
    server.process().wait_until_idle()?;
    let id_of = |n| {
        let answer = server.call("search_events", &json!({"query": rare_domain(n)}))?;
        answer.pointer("/events/0/id").cloned().with_context(|| format!("no event in {answer}"))
    };
    let ids: Vec<_> = (0..PLANTED).map(id_of).collect::<Result<_>>()?;
    let timed = questions::all(data, days, &ids).into_iter().map(|question| {
        let timed = time(&mut server, &question, peers);
        (question, timed.with_context(|| format!("on {} events", days * data.events_a_day())))
    });
    Ok(timed.collect())
}

fn time(server: &mut StdioServer, question: &Question, peers: &[Peer]) -> Result<Timed> {
    let ((replies, times), peak_mb) = server.process().peak_memory_during(|| {
        let calls = question.calls.iter().map(|call| server.timed_call(question.tool, call));
        calls.collect::<Result<(Vec<_>, Vec<_>)>>()
    })?;
    let answer = |reply: &String| match answer_in(reply) {
        Err(_) if question.may_be_refused() && reply.contains(TOO_LARGE) => Ok(None),
        answer => answer.map(Some),
    };
    let answers: Vec<Option<Value>> = replies.iter().map(answer).collect::<Result<_>>()?;
    answers::check(question, &answers, peers)?;
    Ok(Timed {
        ms: median(times.iter().copied().skip(WARM_UPS).collect()),
        slowest_ms: times.into_iter().fold(0.0, f64::max),
        peak_mb,
        was_refused: answers.contains(&None),
    })
}
