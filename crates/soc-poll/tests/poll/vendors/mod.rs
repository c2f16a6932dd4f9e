//! The vendors' services, each against a stand-in that has its traps. What a poll stored is asked
//! for through a store and the tools.

mod clients;
mod comments;
mod falcon;
mod graph;
mod misp;
mod splunk;
mod stand_ins;
mod thehive;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use soc_core::port::{Caller, Context};
use soc_core::record::Time;
use soc_core::{Reply, Service};
use soc_poll::stand_in::{Request, Response, Server};
use soc_poll::{Cause, Failure, Polled};

use self::stand_ins::StandIn;
use crate::support::{SECRET, START, Setup};

const MINUTE: Duration = Duration::from_mins(1);
const DAY: Duration = Duration::from_hours(24);

/// So many minutes before the clocks start.
fn ago(minutes: u32) -> Time {
    START.parse::<Time>().unwrap().minus(MINUTE * minutes)
}

/// It sees each request and its reply, and may change the reply or the service.
type Hook<S> = Box<dyn FnMut(&mut S, &Request, Response) -> Response + Send>;

struct Shared<S> {
    service: S,
    now: Time,
    hook: Hook<S>,
}

/// A stand-in on loopback, and a source that polls it. Both have the same time.
struct Polling<S> {
    server: Server,
    setup: Setup,
    shared: Arc<Mutex<Shared<S>>>,
}

impl<S: StandIn> Polling<S> {
    fn new(service: S) -> Self {
        Self::with_keys(service, json!({}))
    }

    fn with_keys(service: S, more: Value) -> Self {
        let hook: Hook<S> = Box::new(|_, _, response| response);
        let shared = Arc::new(Mutex::new(Shared { service, now: ago(0), hook }));
        let own = shared.clone();
        let server = Server::start(move |request| {
            let Shared { service, now, hook } = &mut *own.lock().unwrap();
            let response = service.answer(request, *now);
            hook(service, request, response)
        });
        let server = server.unwrap();
        let setup = Setup::new(stand_ins::merged(S::keys(&server.url()), more));
        Self { server, setup, shared }
    }

    /// Changes the service, given the time.
    fn change(&self, change: impl FnOnce(&mut S, Time)) {
        change(&mut self.shared.lock().unwrap().service, self.setup.now());
    }

    fn hook(&self, hook: impl FnMut(&mut S, &Request, Response) -> Response + Send + 'static) {
        self.shared.lock().unwrap().hook = Box::new(hook);
    }

    /// Changes the service once, after it has answered the first request that has `text`.
    fn after(&self, text: &'static str, change: impl FnOnce(&mut S) + Send + 'static) {
        let mut change = Some(change);
        self.hook(move |service, request, response| {
            if has(request, text) {
                change.take().into_iter().for_each(|change| change(service));
            }
            response
        });
    }

    /// From now on, gives this reply to each request that has `text`.
    fn reply(&self, text: &'static str, reply: Response) {
        self.hook(move |_, request, own| if has(request, text) { reply.clone() } else { own });
    }

    fn mend(&self) {
        self.hook(|_, _, response| response);
    }

    fn wait(&self, time: Duration) {
        self.setup.wait(time);
        self.shared.lock().unwrap().now = self.setup.now();
    }

    /// The records added, updated and removed.
    #[track_caller]
    fn poll(&self) -> [u64; 3] {
        let Polled { added, updated, removed, .. } = self.setup.poll().unwrap();
        [added, updated, removed]
    }

    #[track_caller]
    fn fails(&self, cause: Cause) -> Failure {
        let failure = self.setup.poll().unwrap_err();
        assert_eq!(failure.cause, cause, "{failure}");
        assert!(!failure.message.contains(SECRET));
        failure
    }

    /// How long after now the next poll is due.
    fn pause(&self) -> Duration {
        self.setup.source.status(&self.setup.state()).next_poll.unwrap().since(self.setup.now())
    }

    /// The requests that have `text`, since this was last called.
    fn requests(&self, text: &str) -> Vec<Request> {
        self.server.take_requests().into_iter().filter(|request| has(request, text)).collect()
    }

    fn ask(&self, tool: &str, arguments: Value) -> Value {
        let store = soc_store::read_sources(self.setup.source.files(&self.setup.state()));
        let service = Service::builder().store(Arc::new(store)).build().unwrap();
        let cx = Context::new(Caller::local("test"), "call", self.setup.now());
        match service.call(tool, &arguments, &cx).into_reply() {
            Reply::Answer(answer) => answer.value().clone(),
            other => panic!("{other:?}"),
        }
    }

    /// One field of each row that `search_alerts`, `search_incidents` or `search_events` gives, sorted.
    fn column(&self, kind: &str, field: &str) -> Vec<String> {
        let answer = self.ask(&format!("search_{kind}"), json!({"since": "400d", "limit": 50}));
        let rows = answer[kind].as_array().unwrap();
        assert_eq!(answer["total"], rows.len());
        let text = |row: &Value| row[field].as_str().unwrap_or_else(|| panic!("{row}")).to_owned();
        let mut column = Vec::from_iter(rows.iter().map(text));
        column.sort();
        column
    }
}

fn has(request: &Request, text: &str) -> bool {
    let Request { path, query, body, .. } = request;
    format!("{path}?{query} {}", String::from_utf8_lossy(body)).contains(text)
}

/// Checks that `actual` has all that `expected` has. Its arrays may have further elements.
#[track_caller]
fn assert_has(actual: &Value, expected: Value) {
    fn fits(actual: &Value, expected: &Value) -> bool {
        match (actual, expected) {
            (_, Value::Object(fields)) => fields.iter().all(|(name, it)| fits(&actual[name], it)),
            (Value::Array(own), Value::Array(items)) => {
                items.iter().all(|item| own.iter().any(|it| fits(it, item)))
            }
            _ => actual == expected,
        }
    }
    assert!(fits(actual, &expected), "{actual}\ndoes not have\n{expected}");
}
