//! Defender XDR's and Sentinel's alerts and incidents, through Microsoft Graph.

use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use soc_core::record::RecordKind;

use super::fields::{self, SECOND, Stalls};
use super::{About, Comments, Login, Service, Stream};
use crate::copy::Sink;
use crate::http::{Http, Request};
use crate::{Cause, Comment, Failure, ServiceSource};

const ALERTS: Stream = Stream::of(RecordKind::Alerts);
const INCIDENTS: Stream = Stream::of(RecordKind::Incidents);
/// Graph gathers alerts from several products, and promises no delay.
const OVERLAP: Duration = Duration::from_hours(1);
const GLOBAL: &str = "https://graph.microsoft.com";
/// Each is a resource of its own, which a token must name.
const NATIONAL_HOSTS: [&str; 2] = ["graph.microsoft.us", "dod-graph.microsoft.us"];

pub(super) struct Graph;

#[derive(Deserialize)]
struct Page {
    value: Vec<Box<RawValue>>,
    #[serde(rename = "@odata.nextLink")]
    next: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Head {
    id: String,
    #[serde(default)]
    created_date_time: Value,
    #[serde(default)]
    last_update_date_time: Value,
}

impl Service for Graph {
    fn about(&self) -> &'static About {
        const ABOUT: About = About {
            name: "graph",
            url: Some(GLOBAL),
            logins: &[Login::Client],
            needs: &["token_url"],
            streams: &[ALERTS, INCIDENTS],
            privileges: "the application permissions SecurityAlert.Read.All and \
                         SecurityIncident.Read.All, with an administrator's consent",
            ..About::USUAL
        };
        &ABOUT
    }

    fn token_request(&self, source: &ServiceSource) -> Option<Request> {
        let scope = match source.url.host_str().filter(|host| NATIONAL_HOSTS.contains(host)) {
            Some(host) => format!("https://{host}/.default"),
            None => format!("{GLOBAL}/.default"),
        };
        let form = [("grant_type", "client_credentials"), ("scope", &scope)];
        Some(Request::token(source, source.key("token_url")?.parse().ok()?, &form))
    }

    fn comments(&self) -> Option<&dyn Comments> {
        Some(self)
    }

    fn poll(
        &self,
        source: &ServiceSource,
        http: &mut Http,
        sink: &mut Sink,
    ) -> Result<(), Failure> {
        let mut denied = None;
        for stream in [ALERTS, INCIDENTS] {
            match read(source, http, sink, stream) {
                Err(failure) if failure.cause == Cause::NoPermission => denied = Some(failure),
                outcome => outcome?,
            }
        }
        // Each has a permission of its own, and what may be read is served.
        sink.flush()?;
        denied.map_or(Ok(()), Err)
    }
}

impl Comments for Graph {
    fn privileges(&self) -> &'static str {
        "the application permissions SecurityAlert.ReadWrite.All and SecurityIncident.ReadWrite.All"
    }

    fn list(
        &self,
        source: &ServiceSource,
        http: &mut Http,
        on: &Comment,
    ) -> Result<Vec<String>, Failure> {
        let url = source.url(&path(source, Stream::of(on.kind), &[on.id_in_path()?]), &[]);
        let (record, _) = http.json::<Value>(&Request::get(url))?;
        if record.get("id").is_none_or(|id| id != on.id) {
            return Err(Failure::bad_reply("is not the record that was asked for"));
        }
        fields::comment_texts(record.get("comments").unwrap_or_default(), "comment")
    }

    fn add(
        &self,
        source: &ServiceSource,
        http: &mut Http,
        on: &Comment,
        text: &str,
    ) -> Result<(), Failure> {
        let path = path(source, Stream::of(on.kind), &[on.id_in_path()?, "comments"]);
        let body = json!({"@odata.type": "microsoft.graph.security.alertComment", "comment": text});
        http.once::<Value>(&Request::post_json(source.url(&path, &[]), &body)).map(drop)
    }
}

/// The path of a list, and then `rest`.
fn path<'p>(source: &ServiceSource, stream: Stream, rest: &[&'p str]) -> Vec<&'p str> {
    let mut path = vec!["security", if stream == ALERTS { "alerts_v2" } else { "incidents" }];
    if !["v1.0", "beta"].iter().any(|it| source.url.path().trim_end_matches('/').ends_with(it)) {
        path.insert(0, "v1.0");
    }
    path.extend(rest);
    path
}

fn read(
    source: &ServiceSource,
    http: &mut Http,
    sink: &mut Sink,
    stream: Stream,
) -> Result<(), Failure> {
    let since = sink.since(stream.name, OVERLAP);
    let filter = since.map(|time| format!("lastUpdateDateTime ge {}", time.floor(SECOND)));
    let mut query = Vec::from_iter(filter.as_deref().map(|filter| ("$filter", filter)));
    // An incident's hosts and users are only in its alerts.
    query.extend((stream == INCIDENTS).then_some(("$expand", "alerts")));
    let path = path(source, stream, &[]);
    let (mut url, mut stalls) = (source.url(&path, &query), Stalls::default());
    loop {
        let request = Request::get(url.clone()).header("Prefer", "include-unknown-enum-members");
        let (page, _) = http.json::<Page>(&request)?;
        fields::put_each(sink, stream, &page.value, |head: Head| {
            (head.id, [head.last_update_date_time, head.created_date_time])
        })?;
        // The oldest come last, and a page on the way may be empty.
        // guard: graph_empty_page_is_not_the_end
        let Some(link) = page.next.filter(|link| !link.is_empty()) else { return Ok(()) };
        let next = http.link(&link)?;
        stalls.count(next == url)?;
        url = next;
    }
}
