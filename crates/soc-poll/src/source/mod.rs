//! A source that is a service.

mod keys;
mod login;

use std::collections::BTreeMap;
use std::fmt;
use std::panic::RefUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use soc_core::record::{RecordKind, Time};
use soc_formats::ReadOptions;
use soc_net::Secret;
use soc_store::FileSource;
use ureq::tls::RootCerts;
use url::Url;

pub(crate) use self::login::{Account, KEY_IN_URL};
use crate::services::{Content, Service, Stream};
use crate::{Cause, Failure};

/// One `[[source]]` with a `service`. It deserializes from that table, and refuses by name any key
/// that its service does not take. Neither its `Debug` nor an error shows its URL.
#[derive(Clone)]
pub struct ServiceSource {
    pub(crate) service: &'static dyn Service,
    pub(crate) url: Url,
    name: String,
    /// The copy's folder, below the state folder.
    folder: PathBuf,
    pub(crate) account: Option<Account>,
    ca_file: Option<PathBuf>,
    /// The keys that are the service's own.
    keys: BTreeMap<&'static str, String>,
    every: Duration,
    pub(crate) stale_after: Duration,
    pub(crate) history: Option<Duration>,
    pub(crate) retention: Option<Duration>,
    pub(crate) write_back: bool,
    pub(crate) options: ReadOptions,
    /// With paths below the state folder.
    files: Vec<FileSource>,
    pub(crate) limits: Limits,
    clock: Arc<dyn Fn() -> Time + Send + Sync + RefUnwindSafe>,
}

/// What one poll may take. Sizes count after decompression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The bytes of a page of JSON, or of a line of a streamed reply: 64 MiB.
    pub page: u64,
    /// The bytes of a feed, or of a streamed reply: 4 GiB.
    pub download: u64,
    /// The requests of one poll: 200,000.
    pub requests: u64,
    /// How long a service may be silent: 2 minutes.
    pub silence: Duration,
    /// Each pause before a retry is divided by this: 1.
    pub pause_divisor: u32,
    /// How many records are gathered before they are stored, which bounds the memory: 100,000.
    pub batch: usize,
    /// The bytes at which a file of the copy is full: 4 MiB.
    pub chunk: u64,
}

impl Default for Limits {
    fn default() -> Self {
        let silence = Duration::from_mins(2);
        Self {
            page: 64 << 20,
            download: 4 << 30,
            requests: 200_000,
            silence,
            pause_divisor: 1,
            batch: 100_000,
            chunk: 4 << 20,
        }
    }
}

impl ServiceSource {
    /// The name that its records carry: `name`, or else a feed's host or the service's type.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The type of service, such as `misp`.
    pub fn service(&self) -> &'static str {
        self.service.about().name
    }

    /// The time between polls.
    pub fn every(&self) -> Duration {
        self.every
    }

    /// The kinds of record that it gives. None for a feed whose kind shows only in its content.
    pub fn kinds(&self) -> Vec<RecordKind> {
        self.service.about().streams.iter().filter_map(|stream| self.kind_of(*stream)).collect()
    }

    /// Makes relative paths start at `folder`.
    #[must_use]
    pub fn relative_to(mut self, folder: &Path) -> Self {
        self.ca_file = self.ca_file.map(|path| folder.join(path));
        if let Some(Account { secret: Secret::File(_, path), .. }) = &mut self.account {
            *path = folder.join(&path);
        }
        self
    }

    /// Goes by this clock and not the system's: for the schedule, `history`, `retention` and tokens.
    #[must_use]
    pub fn with_clock(
        mut self,
        clock: impl Fn() -> Time + Send + Sync + RefUnwindSafe + Clone + 'static,
    ) -> Self {
        self.files = self.files.into_iter().map(|it| it.with_clock(clock.clone())).collect();
        Self { clock: Arc::new(clock), ..self }
    }

    /// Polls within these limits.
    #[must_use]
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Whether its secret comes from an environment variable.
    pub fn needs_environment(&self) -> bool {
        matches!(self.account, Some(Account { secret: Secret::Variable(..), .. }))
    }

    /// Reads the secret and the `ca_file`, without contacting the service.
    ///
    /// # Errors
    /// If one of them is missing or cannot be used.
    pub fn check_access(&self) -> Result<(), Failure> {
        self.secret().and(self.roots()).map(drop)
    }

    /// The folder of its copy. The records are in `records` below it.
    pub fn folder(&self, state: &Path) -> PathBuf {
        state.join(&self.folder)
    }

    /// The sources by which a store reads its copy. They all have its [name](Self::name).
    pub fn files(&self, state: &Path) -> Vec<FileSource> {
        self.files.iter().map(|files| files.clone().relative_to(state)).collect()
    }

    /// The value of one of the service's own keys, or of `username` or `client_id`.
    pub(crate) fn key(&self, name: &str) -> Option<&str> {
        self.keys.get(name).map(String::as_str)
    }

    /// `url` with these segments after its path, and this query. Both are escaped.
    pub(crate) fn url(&self, path: &[&str], query: &[(&str, &str)]) -> Url {
        let mut url = self.url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        if !query.is_empty() {
            // Only in a form does `+` surely stand for a space.
            let pairs = url.query_pairs_mut().extend_pairs(query).finish();
            let escaped = pairs.query().unwrap_or_default().replace('+', "%20");
            url.set_query(Some(&escaped));
        }
        url
    }

    pub(crate) fn now(&self) -> Time {
        (self.clock)()
    }

    pub(crate) fn kind_of(&self, stream: Stream) -> Option<RecordKind> {
        match stream.content {
            Content::Records(kind) => self.options.kind().or(Some(kind)),
            Content::Download => self.options.kind(),
            Content::Private => None,
        }
    }

    /// It is read anew for each poll, so a file's may change while the server runs.
    pub(crate) fn secret(&self) -> Result<Option<String>, Failure> {
        let secret = self.account.as_ref().map(Account::read).transpose();
        secret.map_err(|message| Failure::new(Cause::Settings, message))
    }

    pub(crate) fn roots(&self) -> Result<Option<RootCerts>, Failure> {
        let roots = self.ca_file.as_deref().map(soc_net::read_ca_file).transpose();
        roots.map_err(|error| Failure::new(Cause::Settings, format!("`ca_file` {error}")))
    }
}

impl fmt::Debug for ServiceSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // guard: service_debug_has_no_url
        let name = &self.name;
        write!(f, "ServiceSource({}, {name:?})", self.service())
    }
}
