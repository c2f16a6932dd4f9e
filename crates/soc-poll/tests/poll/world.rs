//! What any service holds, in the plainest terms, behind a stand-in whose replies can be spoilt.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use serde_json::Value;
use soc_core::record::{Record, Time};
use soc_poll::stand_in::{Request, Response, Server};

use crate::support::Setup;

pub(crate) const MINUTE: Duration = Duration::from_mins(1);
pub(crate) const DAY: Duration = Duration::from_hours(24);

/// An alert or an indicator.
#[derive(Clone)]
pub(crate) struct Item {
    pub(crate) number: usize,
    pub(crate) created: Time,
    pub(crate) changed: Time,
    pub(crate) edition: usize,
}

impl Item {
    /// An alert's title, or an indicator's value.
    pub(crate) fn text(&self) -> String {
        format!("item-{:04}-{}.example.net", self.number, self.edition)
    }
}

/// How one type of service presents its items.
#[derive(Clone, Copy)]
pub(crate) struct Api {
    /// The keys of a source for the server at this URL.
    pub(crate) keys: fn(&str) -> Value,
    /// The items are in the order of their numbers.
    pub(crate) answer: fn(&[Item], &Request) -> Response,
}

type Spoiler = Box<dyn FnMut(&Request, Response) -> Response + Send>;

pub(crate) struct World {
    pub(crate) setup: Setup,
    pub(crate) server: Server,
    pub(crate) keys: Value,
    items: Arc<Mutex<Vec<Item>>>,
    spoiler: Arc<Mutex<Option<Spoiler>>>,
}

impl World {
    /// With so many items, which all have the same time, an hour ago.
    pub(crate) fn new(api: Api, count: usize) -> Self {
        let (items, spoiler) = <(Arc<Mutex<Vec<Item>>>, Arc<Mutex<Option<Spoiler>>>)>::default();
        let shared = (items.clone(), spoiler.clone());
        let server = Server::start(move |request| {
            let response = (api.answer)(&shared.0.lock().unwrap(), request);
            match &mut *shared.1.lock().unwrap() {
                Some(spoil) => spoil(request, response),
                None => response,
            }
        });
        let server = server.unwrap();
        let keys = (api.keys)(&server.url());
        let world = Self { setup: Setup::new(keys.clone()), server, keys, items, spoiler };
        (0..count).for_each(|_| world.add(MINUTE * 60));
        world
    }

    pub(crate) fn set(&mut self, key: &str, value: &str) {
        self.keys[key] = value.into();
        self.setup.reconfigure(self.keys.clone());
    }

    pub(crate) fn items(&self) -> MutexGuard<'_, Vec<Item>> {
        self.items.lock().unwrap()
    }

    pub(crate) fn add(&self, ago: Duration) {
        let (mut items, time) = (self.items(), self.setup.now().minus(ago));
        let number = items.last().map_or(0, |last| last.number + 1);
        items.push(Item { number, created: time, changed: time, edition: 0 });
    }

    pub(crate) fn update(&self, index: usize) {
        let item = &mut self.items()[index];
        (item.changed, item.edition) = (self.setup.now(), item.edition + 1);
    }

    pub(crate) fn spoil(&self, spoil: impl FnMut(&Request, Response) -> Response + Send + 'static) {
        *self.spoiler.lock().unwrap() = Some(Box::new(spoil));
    }

    pub(crate) fn mend(&self) {
        *self.spoiler.lock().unwrap() = None;
    }

    /// The texts in the copy, sorted, with any that are there twice.
    pub(crate) fn copy(&self) -> Vec<String> {
        let text = |record| match record {
            Record::Intel(intel) => Some(intel.indicator.text().raw().to_owned()),
            Record::Alert(alert) => alert.title.map(|title| title.raw().to_owned()),
            _ => None,
        };
        let mut texts: Vec<_> = self.setup.records().into_iter().filter_map(text).collect();
        texts.sort();
        texts
    }

    pub(crate) fn texts(&self) -> Vec<String> {
        self.items().iter().map(Item::text).collect()
    }

    /// Polls, checks that the copy is what the service holds, and lets a minute pass.
    #[track_caller]
    pub(crate) fn sync(&self) -> soc_poll::Polled {
        let polled = self.setup.poll().unwrap();
        assert_eq!(self.copy(), self.texts());
        self.setup.wait(MINUTE);
        polled
    }
}
