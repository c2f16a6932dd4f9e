//! The attributes of a MISP instance.

use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use soc_core::record::RecordKind;

use super::fields::{self, SECOND, Stalls};
use super::{About, Login, Service, Stream};
use crate::copy::Sink;
use crate::http::{Http, Request};
use crate::{Cause, Failure, ServiceSource};

const ATTRIBUTES: Stream = Stream::of(RecordKind::Intel);
const OVERLAP: Duration = Duration::from_mins(15);
const PAGE: usize = 1000;
/// MISP drops the rows on its allow list after paging, so one empty page is not the end.
const EMPTY_PAGES_AT_END: usize = 3;

pub(super) struct Misp;

#[derive(Deserialize)]
struct Envelope {
    response: Rows,
}

#[derive(Deserialize)]
struct Rows {
    #[serde(rename = "Attribute")]
    attributes: Vec<Box<RawValue>>,
}

#[derive(Deserialize)]
struct Attribute {
    uuid: String,
    #[serde(default)]
    id: Value,
    #[serde(default)]
    timestamp: Value,
    #[serde(default)]
    deleted: Value,
    #[serde(rename = "Event")]
    event: Option<Event>,
}

#[derive(Deserialize)]
struct Event {
    #[serde(default)]
    publish_timestamp: Value,
}

struct Page {
    rows: Vec<(Attribute, Box<RawValue>)>,
    /// Whether a header says that rows were dropped from it, or that more follow.
    has_more: bool,
}

impl Service for Misp {
    fn about(&self) -> &'static About {
        const ABOUT: About = About {
            name: "misp",
            logins: &[Login::ApiKey("")],
            streams: &[ATTRIBUTES],
            every: Duration::from_mins(15),
            history: None,
            privileges: "a role with \"Auth key access\"",
            ..About::USUAL
        };
        &ABOUT
    }

    fn refusal(&self, status: u16, body: &[u8]) -> Option<Failure> {
        let message = "MISP did not accept the key (HTTP 403); check that it is right, has not \
                       expired and is allowed from this address, and that its user's role has \
                       \"Auth key access\"";
        let is_about_rights = String::from_utf8_lossy(body).contains("not have permission");
        (status == 403 && !is_about_rights).then(|| Failure::new(Cause::BadKey, message))
    }

    fn poll(
        &self,
        source: &ServiceSource,
        http: &mut Http,
        sink: &mut Sink,
    ) -> Result<(), Failure> {
        // `to_ids` and `published` are no filters here, or it would not show when they go off.
        let search = json!({
            "returnFormat": "json",
            "deleted": [0, 1],
            "includeWarninglistHits": true,
            "order": "Attribute.id asc",
        });
        match sink.since(ATTRIBUTES.name, OVERLAP) {
            None => read(source, http, sink, &search)?,
            // An event that is published or synced late brings attributes with old timestamps.
            // guard: misp_late_publication
            Some(since) => ["timestamp", "publish_timestamp"].iter().try_for_each(|filter| {
                read(source, http, sink, &with(&search, filter, fields::seconds(since)))
            })?,
        }
        // guard: misp_hard_deletion
        sink.remove_the_rest(ATTRIBUTES)
    }
}

fn with(search: &Value, name: &str, value: impl Into<Value>) -> Value {
    let mut search = search.as_object().cloned().unwrap_or_default();
    search.insert(name.into(), value.into());
    search.into()
}

/// Pages are numbered, so a row that is deleted meanwhile moves another onto a page that has been
/// read. Hence the row before each page is checked, and if it is new, the reading goes back.
fn read(
    source: &ServiceSource,
    http: &mut Http,
    sink: &mut Sink,
    search: &Value,
) -> Result<(), Failure> {
    let mut ask = |limit: usize, number: usize| {
        page(source, http, &with(&with(search, "limit", limit), "page", number))
    };
    let (mut number, mut empty_pages, mut must_check) = (1, 0, false);
    // A role may lower the size of pages.
    let mut size = 0;
    // The id up to which no row is missing, and what that was when the reading last went back.
    let (mut reached, mut went_back_at) = (None, None);
    let mut stalls = Stalls::default();
    let mut last_uuid = None;
    // guard: misp_empty_page_is_not_the_end
    while empty_pages < EMPTY_PAGES_AT_END {
        let page = ask(PAGE, number)?;
        page.rows.iter().try_for_each(|(attribute, text)| store(sink, attribute, text))?;
        let uuid = page.rows.last().map(|(attribute, _)| attribute.uuid.clone());
        // guard: misp_ignored_paging_ends
        stalls.count(uuid.is_some() && uuid == last_uuid)?;
        last_uuid = uuid;
        let is_reached = |page: &Page| page.ids().next().is_some_and(|id| Some(id) <= reached);
        // guard: misp_shifted_page
        if must_check && number > 1 && reached.is_some() && !is_reached(&page) {
            let before = ask(1, (number - 1) * size)?;
            if !is_reached(&before) {
                (number, empty_pages, went_back_at) = (number - 1, 0, reached);
                continue;
            }
        }
        reached = page.ids().max().max(reached);
        size = size.max(page.rows.len());
        must_check = page.rows.len() == size && went_back_at != reached;
        empty_pages = if page.rows.is_empty() && !page.has_more { empty_pages + 1 } else { 0 };
        number += 1;
    }
    Ok(())
}

fn page(source: &ServiceSource, http: &mut Http, search: &Value) -> Result<Page, Failure> {
    let request = Request::post_json(source.url(&["attributes", "restSearch"], &[]), search);
    let (envelope, headers) = http.json::<Envelope>(&request)?;
    let rows = envelope.response.attributes.into_iter();
    let rows = rows.map(|text| Ok((fields::head(&text)?, text))).collect::<Result<_, Failure>>()?;
    let is_set = |name| headers.get(name).is_some_and(|it| !["", "0", "false"].contains(&it));
    Ok(Page { rows, has_more: is_set("X-Skipped-Elements-Count") || is_set("X-Has-More") })
}

impl Page {
    fn ids(&self) -> impl Iterator<Item = u64> {
        self.rows.iter().filter_map(|(attribute, _)| Some(fields::number(&attribute.id)? as u64))
    }
}

fn store(sink: &mut Sink, attribute: &Attribute, text: &RawValue) -> Result<(), Failure> {
    let Attribute { uuid, timestamp, deleted, event, .. } = attribute;
    let edited = fields::time(timestamp, SECOND);
    let published = event.as_ref().and_then(|it| fields::time(&it.publish_timestamp, SECOND));
    edited.max(published).into_iter().for_each(|time| sink.advance(ATTRIBUTES.name, time));
    let version = edited.unwrap_or(sink.started());
    // guard: misp_soft_deletion
    if *deleted == true || fields::number(deleted) == Some(1.0) {
        return sink.remove(ATTRIBUTES, uuid, version);
    }
    sink.put(ATTRIBUTES, uuid, version, text)
}
