//! `/metrics`, and the front page.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use mcp_handler::Handler;
use serde_json::json;
use soc_core::port::{PollState, PollStatus, Scope, SourceState, SourceStatus, Store};
use soc_core::record::{Record, RecordKind, Time};
use soc_core::{MemoryStore, Service};

use crate::faulty_store::{Fault, FaultyStore};
use crate::fixture::{CANARY, Fixture, eventually};
use crate::server::{TestServer, token};

/// A server with a token for a scraper, and that token. Anyone may read.
struct Scraped(TestServer, String);

impl Scraped {
    fn start(fixture: Arc<Fixture>, handler: Handler) -> Self {
        let scraper = token("scraper", &[Scope::Metrics]);
        let section = format!("allow_anonymous = true\n{}", scraper.config());
        Self(TestServer::serve(&section, fixture, handler, |it| it), scraper.secret().into())
    }

    fn over(store: Arc<dyn Store>) -> Self {
        let service = Service::builder().store(store).build().unwrap();
        Self::start(Fixture::open(|_| {}).0, Handler::new(Arc::new(service), "test"))
    }

    fn text(&self) -> String {
        let reply = self.0.request("GET", "/metrics").bearer(&self.1).send();
        assert_eq!(reply.header("content-type"), Some("text/plain; version=0.0.4; charset=utf-8"));
        reply.body
    }

    #[track_caller]
    fn shows(&self, lines: &[&str]) -> String {
        let text = self.text();
        for line in lines {
            assert!(text.contains(&format!("\nsoc_mcp_{line}")), "no {line} in\n{text}");
        }
        text
    }
}

#[test]
fn it_takes_a_token_that_may_see_it() {
    assert_eq!(TestServer::start("").request("GET", "/metrics").status(), 401);
    let tokens =
        [&[Scope::Read, Scope::Scan, Scope::Respond][..], &[Scope::Metrics], &[Scope::Approve]]
            .map(|scopes| token(scopes[0].as_str(), scopes));
    let section = tokens.iter().map(|it| it.config()).collect::<Vec<_>>().join("\n");
    let server = TestServer::start(&format!("allow_anonymous = true\n{section}"));
    let get = || server.request("GET", "/metrics");
    let refused = get().send();
    assert_eq!(refused.header("www-authenticate"), Some("Bearer realm=\"soc-mcp\""));
    assert_eq!([refused.status, get().bearer(CANARY).status()], [401, 401]);
    assert_eq!(tokens.each_ref().map(|it| get().bearer(it.secret()).status()), [403, 200, 200]);

    let listed = server.rpc("tools/list", json!({})).bearer(tokens[1].secret()).send();
    assert_eq!(listed.json()["result"]["tools"], json!([]));
}

#[test]
fn each_call_and_refusal_is_counted_once_under_the_servers_own_names() {
    let (fixture, handler) = Fixture::open(|_| {});
    let scraped = Scraped::start(fixture, handler);
    let server = &scraped.0;
    for tool in ["quick", "quick", "broken", CANARY] {
        server.lookup(tool).send();
    }
    server.rpc("tools/call", json!({"name": "get_alert", "arguments": CANARY})).send();
    server.rpc("tools/call", json!({"name": "discover_hosts", "arguments": {}})).send();
    server.lookup("quick").header("Host", CANARY).send();
    server.lookup("quick").bearer(CANARY).send();
    server.healthy.store(false, std::sync::atomic::Ordering::SeqCst);
    scraped.shows(&[
        "calls_total{tool=\"quick\",result=\"OK\"} 2\n",
        "calls_total{tool=\"slow\",result=\"OK\"} 0\n",
        "calls_total{tool=\"broken\",result=\"internal\"} 1\n",
        "calls_total{tool=\"unknown\",result=\"unknown_tool\"} 1\n",
        "calls_total{tool=\"get_alert\",result=\"invalid_input\"} 1\n",
        "refusals_total{guard=\"caller_scope\"} 1\n",
        "call_duration_seconds_count{tool=\"quick\"} 2\n",
        "http_refusals_total{reason=\"host_not_allowed\"} 1\n",
        "http_refusals_total{reason=\"invalid_token\"} 1\n",
        "healthy{check=\"audit\"} 0\n",
        "source_records{source=\"memory\",kind=\"alerts\"} 1\n",
    ]);
}

#[test]
fn a_call_that_outlives_its_time_limit_is_counted_once() {
    let (fixture, handler) = Fixture::open(|it| it.longest_call = Duration::from_millis(200));
    let scraped = Scraped::start(fixture, handler);
    scraped.0.lookup("slow").send();
    eventually("the work stopped", || scraped.0.fixture.stopped() == scraped.0.fixture.started());
    let text = scraped.shows(&[
        "calls_total{tool=\"slow\",result=\"timeout\"} 1\n",
        "call_duration_seconds_bucket{tool=\"slow\",le=\"0.1\"} 0\n",
    ]);
    assert!(!text.contains("tool=\"unknown\""), "{text}");
}

fn source(name: &str, change: impl FnOnce(&mut SourceStatus)) -> SourceStatus {
    let mut source = SourceStatus::default();
    (source.name, source.kind) = (name.into(), Some(RecordKind::Alerts));
    change(&mut source);
    source
}

fn with_sources(sources: Vec<SourceStatus>) -> Scraped {
    Scraped::over(Arc::new(MemoryStore::new(Vec::<Record>::new()).with_sources(sources)))
}

#[test]
fn each_source_has_one_state_and_an_age() {
    let then = Time::from(SystemTime::now()).minus(Duration::from_secs(70_000));
    let mut failing = PollStatus::default();
    (failing.state, failing.last_success) = (PollState::Failing, Some(then));
    let text = with_sources(vec![
        source("eve", |it| (it.modified, it.stale_after) = (Some(then), Some(Duration::ZERO))),
        // These two have one label, and the worse state stands for both.
        source(&"e".repeat(300), |it| it.skipped = 1),
        source(&"e".repeat(301), |_| {}),
        source("hive", |it| it.poll = Some(failing)),
        source("a\"} 1\nx", |_| {}),
    ])
    .shows(&[
        "source_state{source=\"eve\",kind=\"alerts\",state=\"stale\"} 1\n",
        "sources{state=\"partial\"} 1\n",
        "source_age_seconds{source=\"eve\",kind=\"alerts\"} 700",
        "source_state{source=\"hive\",kind=\"alerts\",state=\"failing\"} 1\n",
        "source_poll_age_seconds{source=\"hive\",kind=\"alerts\"} 700",
        "source_state{source=\"a\\\"} 1⟦U+000A⟧x\",kind=\"alerts\",state=\"ready\"} 1\n",
        "sources{state=\"down\"} 0\n",
    ]);
    assert_eq!(text.matches("\nsoc_mcp_source_state").count(), 4);
}

#[test]
fn of_many_sources_all_are_counted_and_the_worst_are_named() {
    let mut sources = Vec::from_iter((0..300).map(|number| source(&number.to_string(), |_| {})));
    sources.push(source("zz", |it| it.state = SourceState::Down));
    let text = with_sources(sources).shows(&[
        "sources{state=\"ready\"} 300\n",
        "source_state{source=\"zz\",kind=\"alerts\",state=\"down\"} 1\n",
    ]);
    assert_eq!(text.matches("\nsoc_mcp_source_state").count(), 200);
}

#[test]
fn sources_that_cannot_be_read_are_unknown_and_the_rest_stands() {
    let store = FaultyStore::new(Vec::new());
    let scraped = Scraped::over(store.clone());
    scraped.shows(&["healthy{check=\"sources\"} 1\n", "sources{"]);
    store.set(Fault::Panics);
    let text = scraped.shows(&["healthy{check=\"sources\"} 0\n", "calls_total{"]);
    assert!(!text.contains("soc_mcp_source"), "{text}");
}

#[test]
fn the_front_page_names_no_console_where_there_is_none() {
    let server = TestServer::start("");
    let front = server.request("GET", "/").send();
    assert!(front.body.contains("/mcp") && !front.body.contains("/console"), "{front:?}");
    assert_eq!(server.request("POST", "/").send().json()["error"], "not_found");
}
