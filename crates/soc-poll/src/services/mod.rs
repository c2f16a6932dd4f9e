//! The services, one file each, and what each must tell the engine.

mod falcon;
mod feed;
mod fields;
mod graph;
mod misp;
mod splunk;
mod taxii;
mod thehive;

use std::time::Duration;

use soc_core::record::RecordKind;

use crate::copy::Sink;
use crate::http::{Http, Request};
use crate::{Comment, Failure, ServiceSource};

pub(crate) const ALL: &[&dyn Service] = &[
    &feed::Feed,
    &taxii::Taxii,
    &misp::Misp,
    &thehive::TheHive,
    &graph::Graph,
    &falcon::Falcon,
    &splunk::Splunk,
];

/// One type of service.
pub(crate) trait Service: Sync + std::panic::RefUnwindSafe {
    fn about(&self) -> &'static About;

    /// Asks for what changed [since](Sink::since) each cursor, and hands it to the sink. Cursors
    /// are saved only if it returns `Ok`. Getting a record twice does no harm.
    fn poll(&self, source: &ServiceSource, http: &mut Http, sink: &mut Sink)
    -> Result<(), Failure>;

    /// Refuses values of its own keys that cannot work. The message must not quote them.
    fn check(&self, _source: &ServiceSource) -> Result<(), String> {
        Ok(())
    }

    /// For [`Login::Client`]: the request that gets a token. The engine sends it whenever it needs
    /// one, and reads `access_token` and `expires_in`. [`Request::token`] makes most of it.
    fn token_request(&self, _source: &ServiceSource) -> Option<Request> {
        None
    }

    /// What a refusal means, where this service departs from HTTP's usual meanings.
    fn refusal(&self, _status: u16, _body: &[u8]) -> Option<Failure> {
        None
    }

    /// For a service that takes `write_back`.
    fn comments(&self) -> Option<&dyn Comments> {
        None
    }
}

/// The comments on a service's records.
pub(crate) trait Comments {
    /// Goes on from "to comment it needs".
    fn privileges(&self) -> &'static str;

    /// The text of every comment on the record. It fails unless the reply is surely that.
    fn list(
        &self,
        source: &ServiceSource,
        http: &mut Http,
        on: &Comment,
    ) -> Result<Vec<String>, Failure>;

    /// Adds one, by [`Http::once`].
    fn add(
        &self,
        source: &ServiceSource,
        http: &mut Http,
        on: &Comment,
        text: &str,
    ) -> Result<(), Failure>;
}

/// What is fixed about a service. Fill the rest from [`About::USUAL`].
pub(crate) struct About {
    /// The value of `service`.
    pub(crate) name: &'static str,
    /// The `url` of a source that gives none.
    pub(crate) url: Option<&'static str>,
    /// The ways to sign in, of which a source gives one.
    pub(crate) logins: &'static [Login],
    /// Its own keys that a source must give, such as `search`. [`ServiceSource::key`] reads them.
    pub(crate) needs: &'static [&'static str],
    /// Its own keys that a source may give. `token_url` is checked as `url` is.
    pub(crate) takes: &'static [&'static str],
    pub(crate) streams: &'static [Stream],
    /// The default of `every`.
    pub(crate) every: Duration,
    /// The default of `history`. `None` is all that there is.
    pub(crate) history: Option<Duration>,
    /// How often a poll is a full read. With `None`, only the first is.
    pub(crate) full_read_every: Option<Duration>,
    /// Goes on from "it needs", in the advice after a 403.
    pub(crate) privileges: &'static str,
}

impl About {
    const USUAL: Self = Self {
        name: "",
        url: None,
        logins: &[Login::ApiKey("Bearer ")],
        needs: &[],
        takes: &[],
        streams: &[],
        every: Duration::from_mins(5),
        history: Some(Duration::from_hours(30 * 24)),
        full_read_every: Some(Duration::from_hours(24)),
        privileges: "the right to read",
    };
}

/// A way to sign in, which decides the keys that a source takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Login {
    /// No key.
    Anonymous,
    /// `api_key_env` or `api_key_file`, sent in `Authorization` after this prefix.
    ApiKey(&'static str),
    /// `username`, with `password_env` or `password_file`, sent as Basic.
    Password,
    /// `client_id`, with `client_secret_env` or `client_secret_file`: OAuth's client credentials.
    Client,
}

/// One sort of record in a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stream {
    /// Its folder's name, which is stored and so can never change.
    pub(crate) name: &'static str,
    pub(crate) content: Content,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    /// JSON records. They are read as this kind, unless it is the only stream and the source has
    /// a `kind` or `format` of its own.
    Records(RecordKind),
    /// JSON records that only the service itself reads.
    Private,
    /// One file of any format, as it was downloaded.
    Download,
}

impl Stream {
    /// The stream that is named after its kind.
    pub(crate) const fn of(kind: RecordKind) -> Self {
        let name = match kind {
            RecordKind::Alerts => "alerts",
            RecordKind::Incidents => "incidents",
            RecordKind::Intel => "intel",
            RecordKind::Assets => "assets",
            _ => "events",
        };
        Self { name, content: Content::Records(kind) }
    }
}
