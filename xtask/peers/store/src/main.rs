//! Usage: `store-timer DATA STATE QUESTION...`, where a question is `query=TEXT` or `ip=ADDRESS`.
//! For each it prints the total, the times of the newest ten, and the median milliseconds.

#![expect(clippy::print_stdout, reason = "the benchmark reads it")]

use std::net::IpAddr;
use std::path::Path;
use std::time::{Instant, SystemTime};

use anyhow::{Context as _, Result, bail};
use serde_json::{Value, json};
use soc_core::port::{Caller, Condition, Context, Question, Store};
use soc_store::{EmbeddedStore, FileSource};

/// The product's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const RUNS: usize = 201;

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [data, state, questions @ ..] = arguments.as_slice() else { bail!("too few arguments") };
    let store = EmbeddedStore::open([FileSource::new(data)], Path::new(state));
    store.wait_until_indexed(|_| {})?;
    let timed: Result<Value> = questions.iter().map(|question| time(&store, question)).collect();
    println!("{}", timed?);
    Ok(())
}

fn time(store: &EmbeddedStore, question: &str) -> Result<Value> {
    let question = Question::from(match question.split_once('=') {
        Some(("query", text)) => Condition::Text(vec![text.to_lowercase().into()]),
        Some(("ip", address)) => Condition::Ip(address.parse::<IpAddr>()?.into()),
        _ => bail!("{question} is no question"),
    });
    let cx = Context::new(Caller::local("bench"), "bench", SystemTime::now().into());
    let search = || store.search_where(&cx, &question, None, 10);
    let (page, mut times) = (search()?, Vec::new());
    for _ in 0..RUNS {
        let began = Instant::now();
        search()?;
        times.push(began.elapsed().as_secs_f64() * 1e3);
    }
    times.sort_by(f64::total_cmp);
    let alerts = page.alerts.iter().map(|(alert, _)| json!({"timestamp": alert.timestamp}));
    let answer = json!({"total": page.total, "alerts": Value::from_iter(alerts)});
    Ok(json!({"answer": answer, "ms": times.get(RUNS / 2).context("no times")?}))
}
