//! A collection of a TAXII 2.1 server, whose API root is `url`.
//!
//! An indicator's malware is named by two other objects, which may come in another poll and would
//! land in another file. So those are kept apart, and the name is written into the indicator.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use soc_core::record::{RecordKind, Time};

use super::{About, Content, Login, Service, Stream};
use crate::copy::Sink;
use crate::http::{Headers, Http, Reply, Request, parse};
use crate::{Cause, Failure, ServiceSource};

const INDICATORS: Stream = Stream::of(RecordKind::Intel);
const LINKS: Stream = Stream { name: "links", content: Content::Private };
/// What an indicator can indicate, the most telling first.
const FAMILIES: [&str; 5] = ["malware", "tool", "campaign", "intrusion-set", "threat-actor"];
const OVERLAP: Duration = Duration::from_mins(10);
const PAGE: usize = 1000;
const LARGEST_PAGE: usize = 64 * PAGE;

pub(super) struct Taxii;

#[derive(Deserialize)]
struct Envelope {
    more: Option<bool>,
    next: Option<String>,
    objects: Option<Vec<Box<RawValue>>>,
}

impl Envelope {
    fn read(mut reply: Reply) -> Result<(Self, Headers), Failure> {
        let body = reply.page()?;
        let page: Self = parse(&body)?;
        if page.objects.is_none() {
            // An empty page is `{}`, and must be told from an error in any shape.
            let members: Map<_, _> = parse(&body)?;
            let is_its_own =
                |it: &String| ["more", "next", "objects"].contains(&&**it) || it.starts_with("x_");
            // guard: taxii_error_is_no_empty_page
            if !members.keys().all(is_its_own) {
                return Err(Failure::bad_reply("is an error, though its status says success"));
            }
        }
        Ok((page, reply.headers))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Object {
    r#type: String,
    id: String,
    created: Option<String>,
    modified: Option<String>,
    revoked: Value,
    name: Option<String>,
    relationship_type: Option<String>,
    source_ref: Option<String>,
    target_ref: Option<String>,
}

impl Service for Taxii {
    fn about(&self) -> &'static About {
        const ABOUT: About = About {
            name: "taxii",
            logins: &[Login::Anonymous, Login::Password, Login::ApiKey("Bearer ")],
            needs: &["collection"],
            streams: &[INDICATORS, LINKS],
            every: Duration::from_hours(1),
            history: None,
            privileges: "`can_read` on the collection",
            ..About::USUAL
        };
        &ABOUT
    }

    fn refusal(&self, status: u16, _body: &[u8]) -> Option<Failure> {
        let message = match status {
            404 => {
                "the server has no such collection (HTTP 404); check that `url` is the API root, \
                 and `collection` an id from its /collections/"
            }
            406 | 415 => "the server does not speak TAXII 2.1; check that `url` is a 2.1 API root",
            _ => return None,
        };
        Some(Failure::new(Cause::Settings, message))
    }

    fn poll(
        &self,
        source: &ServiceSource,
        http: &mut Http,
        sink: &mut Sink,
    ) -> Result<(), Failure> {
        let types = format!("relationship,{}", FAMILIES.join(","));
        match read(source, http, sink, (LINKS, &types), put_link) {
            // A server that has only indicators may refuse to be asked for other types.
            Err(failure) if failure.status == Some(400) => {}
            outcome => outcome?,
        }
        let mut families = None;
        read(source, http, sink, (INDICATORS, "indicator"), |sink, object, text| {
            if object.r#type != "indicator" {
                return Ok(());
            }
            // guard: taxii_revoked_is_removed
            if object.is_revoked() {
                return sink.remove(INDICATORS, &object.id, object.version());
            }
            let families = match &families {
                Some(families) => families,
                None => families.insert(Families::load(sink)?),
            };
            let Some(name) = families.of(&object.id) else {
                return sink.put(INDICATORS, &object.id, object.version(), text);
            };
            let mut named: Map<_, _> = serde_json::from_str(text.get()).map_err(|_| not_stix())?;
            named.insert("indicates".into(), name.into());
            sink.put(INDICATORS, &object.id, object.version(), &named)
        })?;
        // guard: taxii_deleted_is_removed
        sink.remove_the_rest(INDICATORS)?;
        sink.remove_the_rest(LINKS)
    }
}

/// Reads the objects of these types that were added since the stream's cursor.
fn read(
    source: &ServiceSource,
    http: &mut Http,
    sink: &mut Sink,
    (stream, types): (Stream, &str),
    mut each: impl FnMut(&mut Sink, Object, &RawValue) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let path = ["collections", source.key("collection").unwrap_or_default(), "objects", ""];
    let (mut after, mut next, mut limit) = (sink.since(stream.name, OVERLAP), None::<String>, PAGE);
    let (mut last_added, mut last_object) = (None, None);
    loop {
        let (start, size) = (after.map(|time| format!("{time}")), limit.to_string());
        let mut query = vec![("match[type]", types), ("limit", &size)];
        query.extend(start.as_deref().map(|time| ("added_after", time)));
        query.extend(next.as_deref().map(|next| ("next", next)));
        let request = Request::get(source.url(&path, &query))
            .header("Accept", "application/taxii+json;version=2.1");
        let (sent, reply) = (next.take(), http.stream(&request, Envelope::read));
        // A `next` that has expired is refused, and the time of the last object does as well.
        if !(sent.is_some() && reply.as_ref().is_err_and(|it| it.status == Some(400))) {
            let (page, headers) = reply?;
            for text in page.objects.iter().flatten() {
                let object = serde_json::from_str::<Object>(text.get()).ok();
                each(sink, object.filter(|it| !it.id.is_empty()).ok_or_else(not_stix)?, text)?;
            }
            let added = headers.get("X-TAXII-Date-Added-Last").and_then(|it| it.parse().ok());
            last_added = last_added.max(added);
            if page.more != Some(true) {
                last_added.into_iter().for_each(|time| sink.advance(stream.name, time));
                return Ok(());
            }
            // Some servers keep one `next` for all pages, but then the pages differ.
            let last = page.objects.and_then(|all| Some(all.last()?.get().to_owned()));
            let is_stuck = page.next == sent && last == last_object;
            (next, last_object) = (page.next.filter(|it| !it.is_empty() && !is_stuck), last);
        }
        if next.is_none() {
            // `added_after` is exclusive, and the next page may start with the same time.
            // guard: taxii_tie_at_page_edge
            let resume = last_added.map(|time: Time| time.minus(Duration::from_millis(1)));
            limit = if resume > after { PAGE } else { limit * 4 };
            after = after.max(resume);
        }
        if limit > LARGEST_PAGE {
            return Err(Failure::bad_reply(
                "says that there is more, but neither `next` nor a later time leads to it",
            ));
        }
    }
}

fn not_stix() -> Failure {
    Failure::bad_reply("has an object that is not STIX")
}

impl Object {
    fn version(&self) -> Time {
        let times = [&self.modified, &self.created].into_iter().flatten();
        times.filter_map(|text| text.parse().ok()).next().unwrap_or(std::time::UNIX_EPOCH.into())
    }

    fn is_revoked(&self) -> bool {
        self.revoked == true || self.revoked == "true"
    }
}

fn put_link(sink: &mut Sink, object: Object, _: &RawValue) -> Result<(), Failure> {
    let Object { r#type, id, name, source_ref, target_ref, .. } = &object;
    let link = match object.relationship_type.as_deref() {
        Some("indicates") => json!({"source_ref": source_ref, "target_ref": target_ref}),
        _ if FAMILIES.contains(&r#type.as_str()) => json!({"type": r#type, "id": id, "name": name}),
        _ => return Ok(()),
    };
    if object.is_revoked() {
        return sink.remove(LINKS, id, object.version());
    }
    sink.put(LINKS, id, object.version(), &link)
}

/// What each indicator indicates. Ids are held as hashes, to keep it small.
#[derive(Default)]
struct Families {
    hasher: RandomState,
    /// Sorted pairs of an indicator and a family.
    links: Vec<(u64, u64)>,
    /// Each family's place in [`FAMILIES`], and its name.
    names: HashMap<u64, (usize, String)>,
}

impl Families {
    fn load(sink: &mut Sink) -> Result<Self, Failure> {
        let mut all = Self::default();
        sink.each(LINKS, |line| {
            let object: Object = serde_json::from_slice(line).unwrap_or_default();
            let hash = |id: &str| all.hasher.hash_one(id);
            if let Some((source, target)) = object.source_ref.zip(object.target_ref) {
                all.links.push((hash(&source), hash(&target)));
            } else if let Some(rank) = FAMILIES.iter().position(|it| *it == object.r#type)
                && let Some(name) = object.name
            {
                all.names.insert(hash(&object.id), (rank, name.chars().take(100).collect()));
            }
        })?;
        all.links.sort_unstable();
        Ok(all)
    }

    fn of(&self, indicator: &str) -> Option<&str> {
        let id = self.hasher.hash_one(indicator);
        let links = self.links.get(self.links.partition_point(|(source, _)| *source < id)..)?;
        let own = links.iter().take_while(|(source, _)| *source == id);
        own.filter_map(|(_, family)| self.names.get(family)).min().map(|(_, name)| name.as_str())
    }
}
