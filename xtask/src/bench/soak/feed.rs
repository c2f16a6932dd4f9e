//! A feed on loopback that lists new domains all the time, and drops as many old ones.

use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use mcp_check::wire::Client;
use serde_json::json;
use soc_poll::stand_in::{Response, Server};

use super::{LAG, callers};

const LISTED: u64 = 5_000;
const NEW_A_SECOND: u64 = 50;
const EVERY: Duration = Duration::from_secs(5);

pub(super) struct Feed {
    server: Server,
    began: Instant,
}

fn domain(number: u64) -> String {
    format!("listed-{number}.soak.example")
}

/// The numbers of the domains that are listed so long after the start.
fn listed(after: Duration) -> Range<u64> {
    let first = 1 + after.as_secs() * NEW_A_SECOND;
    first..first + LISTED
}

impl Feed {
    pub(super) fn start() -> Result<Self> {
        let began = Instant::now();
        let list = move || String::from_iter(listed(began.elapsed()).map(|it| domain(it) + "\n"));
        Ok(Self { server: Server::start(move |_| Response::new(200, list()))?, began })
    }

    pub(super) fn source(&self) -> String {
        let (url, every) = (self.server.url(), EVERY.as_secs());
        format!(
            "[[source]]\nservice = 'feed'\nname = 'live-feed'\nurl = '{url}/list'\nevery = '{every}s'\n"
        )
    }

    pub(super) fn polls(&self) -> usize {
        self.server.take_requests().len()
    }

    /// Requires that a recent download is served, and nothing of an older one.
    pub(super) fn check(&self, client: &mut Client) -> Result<()> {
        let oldest = listed(self.began.elapsed().saturating_sub(EVERY + LAG));
        let newest = listed(self.began.elapsed() + LAG);
        for (number, is_listed) in
            [(oldest.start - 1, false), (newest.start, true), (oldest.end - 1, true)]
        {
            let ioc = domain(number);
            let (answer, _) = callers::answer(client, &("get_threat_intel", json!({"ioc": ioc})))?;
            ensure!(
                answer.get("matches_total") == Some(&json!(u8::from(is_listed))),
                "the feed {} {ioc}: {answer}",
                if is_listed { "lists" } else { "has dropped" }
            );
        }
        Ok(())
    }
}
