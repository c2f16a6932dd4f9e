//! The results of one search in Splunk, polled by the time at which they were indexed.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use soc_core::record::{RecordKind, Time};

use super::fields::{self, SECOND};
use super::{About, Login, Service, Stream};
use crate::copy::Sink;
use crate::http::{Http, Request};
use crate::{Cause, Failure, ServiceSource};

const RESULTS: Stream = Stream { name: "results", ..Stream::of(RecordKind::Alerts) };
const OVERLAP: Duration = Duration::from_mins(15);
const DAY: Duration = Duration::from_hours(24);
/// An export has no pages, so a long time is searched in parts: by day, or in so many.
const MAX_SLICES: u32 = 30;
/// The index time of the oldest notable that was open at the last poll.
const OPEN_SINCE: &str = "open_since";
/// The same of any age, back to which a full read goes.
const OLDEST_OPEN: &str = "oldest_open";
/// They differ from one search to the next.
const VOLATILE: [&str; 3] = ["_serial", "_si", "splunk_server"];

type Row = Map<String, Value>;

pub(super) struct Splunk;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Line {
    preview: bool,
    lastrow: bool,
    result: Option<Row>,
    results: Vec<Row>,
    messages: Vec<Message>,
}

#[derive(Deserialize)]
struct Message {
    r#type: String,
}

impl Service for Splunk {
    fn about(&self) -> &'static About {
        const ABOUT: About = About {
            name: "splunk",
            logins: &[Login::ApiKey("Bearer "), Login::Password],
            needs: &["search"],
            streams: &[RESULTS],
            privileges: "a role with the capability `search`, and the search's indexes",
            ..About::USUAL
        };
        &ABOUT
    }

    fn refusal(&self, status: u16, _body: &[u8]) -> Option<Failure> {
        let message = match status {
            400 => "Splunk refused the search (HTTP 400); run `search` there as the same user",
            404 => {
                "there is no search API (HTTP 404); check that `url` has the management port, \
                 usually 8089, of Splunk 9.0.2 or later"
            }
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
        let now = sink.started();
        let mut start = sink.since(RESULTS.name, OVERLAP).unwrap_or(std::time::UNIX_EPOCH.into());
        // A notable's status comes from a lookup, so a change gets no new index time.
        // guard: splunk_open_notable_is_read_again
        if let Some(open) = sink.noted(OPEN_SINCE).and_then(|it| it.parse::<Time>().ok()) {
            start = start.min(open);
        }
        let mut oldest_open = sink.noted(OLDEST_OPEN).and_then(|it| it.parse::<Time>().ok());
        // guard: splunk_old_notable_can_close
        if let Some(oldest) = oldest_open.take_if(|_| sink.is_full_read()) {
            start = start.min(oldest.max(sink.history_from().unwrap_or(oldest)));
        }
        let length = DAY.max(now.since(start) / MAX_SLICES);
        let mut export =
            Export { source, doubt: None, open_since: None, oldest_open, splunks_time: None };
        let mut next = Some(start);
        while let Some(start) = next {
            next = Some(start.plus(length)).filter(|end| end.plus(OVERLAP) < now);
            export.read(http, sink, start, next)?;
        }
        if let Some(failure) = export.doubt {
            // The rows are real, and the next poll asks for the same time again.
            sink.flush()?;
            return Err(failure);
        }
        sink.note(OPEN_SINCE, export.open_since.map(|time| time.to_string()).as_deref());
        sink.note(OLDEST_OPEN, export.oldest_open.map(|time| time.to_string()).as_deref());
        sink.advance(RESULTS.name, export.splunks_time.unwrap_or(now));
        Ok(())
    }
}

struct Export<'s> {
    source: &'s ServiceSource,
    /// Why rows may be missing, though the search ran.
    doubt: Option<Failure>,
    open_since: Option<Time>,
    oldest_open: Option<Time>,
    /// When the first search began by Splunk's clock, which sets the index times.
    splunks_time: Option<Time>,
}

impl Export<'_> {
    fn request(&self, start: Time, end: Option<Time>) -> Request {
        let search = self.source.key("search").unwrap_or_default();
        let first_word = search.split_whitespace().next().unwrap_or_default();
        let has_command = search.starts_with('|') || first_word.eq_ignore_ascii_case("search");
        let search = if has_command { search.into() } else { format!("search {search}") };
        let [start, end] =
            [Some(start), end].map(|it| it.map(|at| fields::seconds(at).to_string()));
        let mut form = vec![("search", search.as_str()), ("output_mode", "json")];
        // All fields, of events of any age, from every indexer.
        form.extend([("rf", "*"), ("earliest_time", "0"), ("allow_partial_results", "false")]);
        form.extend(start.as_deref().map(|time| ("index_earliest", time)));
        form.extend(end.as_deref().map(|time| ("index_latest", time)));
        let path = ["services", "search", "v2", "jobs", "export"];
        Request::post_form(self.source.url(&path, &[]), &form)
    }

    fn read(
        &mut self,
        http: &mut Http,
        sink: &mut Sink,
        start: Time,
        end: Option<Time>,
    ) -> Result<(), Failure> {
        http.stream(&self.request(start, end), |reply| {
            let date = reply.headers.get("Date").and_then(|it| httpdate::parse_http_date(it).ok());
            self.splunks_time = self.splunks_time.or(date.map(Time::from));
            let (mut ids, mut has_ended, is_whole) =
                (Ids::default(), false, reply.has_marked_end());
            reply.json_lines(|line: Line| {
                line.messages.iter().try_for_each(|message| self.heed(message))?;
                // guard: splunk_preview_is_dropped
                if line.preview {
                    return Ok(());
                }
                has_ended = line.lastrow || (has_ended && line.result.is_none());
                let mut rows = line.result.into_iter().chain(line.results);
                rows.try_for_each(|row| self.store(sink, &mut ids, row))
            })?;
            // guard: splunk_stream_must_end
            if !has_ended {
                if !is_whole {
                    return Err(Failure::cut_short());
                }
                self.doubt = Some(Failure::bad_reply("ends before the search's last row"));
            }
            Ok(())
        })
    }

    fn heed(&mut self, message: &Message) -> Result<(), Failure> {
        let failure = |what| {
            let advice = "run `search` there as the same user to see the message";
            Failure::new(Cause::ServiceError, format!("Splunk {what}; {advice}"))
        };
        // guard: splunk_message_in_success
        match message.r#type.to_ascii_uppercase().as_str() {
            "FATAL" | "ERROR" => return Err(failure("reports an error in the search")),
            "WARN" | "WARNING" => self.doubt = Some(failure("warns, so results may be missing")),
            _ => {}
        }
        Ok(())
    }

    fn store(&mut self, sink: &mut Sink, ids: &mut Ids, mut row: Row) -> Result<(), Failure> {
        row.retain(|name, _| !VOLATILE.contains(&name.as_str()));
        let version = ["_indextime", "_time"].iter().find_map(|it| time(row.get(*it)?));
        let version = version.unwrap_or(sink.started());
        if is_open_notable(&row) {
            // A day allows for a time that was written in another zone.
            self.oldest_open = self.oldest_open.into_iter().chain([version.minus(DAY)]).min();
        }
        if is_open_notable(&row) && sink.started().since(version) < DAY {
            // Without its index time, a row is known only to be no older than this search.
            let indexed = row.get("_indextime").and_then(time);
            let indexed = indexed.unwrap_or(sink.started().minus(DAY));
            self.open_since = Some(self.open_since.map_or(indexed, |since| since.min(indexed)));
        }
        let id = ids.of(&row);
        if notable_id(&row).is_some() {
            // With it, the format keeps a notable's id when its status changes.
            row.insert("polled_version".into(), version.to_string().into());
        }
        sink.put(RESULTS, &id, version, &row)
    }
}

/// Gives a row the same id in every search.
#[derive(Default)]
struct Ids {
    hasher: RandomState,
    /// How often each row that has no id of its own has come.
    repeats: HashMap<u64, u32>,
}

impl Ids {
    fn of(&mut self, row: &Row) -> String {
        if let Some(id) = notable_id(row) {
            return id.into();
        }
        if row.contains_key("_cd") && row.contains_key("_raw") {
            return json!(["_bkt", "_cd", "_raw"].map(|name| row.get(name))).to_string();
        }
        let mut values = Vec::from_iter(row);
        values.sort_unstable_by_key(|(name, _)| *name);
        let text = json!(values).to_string();
        let repeats = self.repeats.entry(self.hasher.hash_one(&text)).or_default();
        // guard: splunk_equal_rows_are_kept
        *repeats += 1;
        format!("{text}{repeats}")
    }
}

fn is_notable(row: &Row) -> bool {
    ["search_name", "rule_name", "rule_title"].iter().any(|name| row.contains_key(*name))
}

/// Elsewhere `event_id` is a type of event, such as Windows' 4624.
fn notable_id(row: &Row) -> Option<&str> {
    let id = row.get("event_id")?.as_str()?;
    // guard: splunk_event_id_is_a_notables
    (is_notable(row) && id.parse::<u64>().is_err()).then_some(id)
}

fn is_open_notable(row: &Row) -> bool {
    let status = row.get("status_label").or(row.get("status")).and_then(Value::as_str);
    is_notable(row) && status.is_some_and(|it| !["Resolved", "Closed", "4", "5"].contains(&it))
}

/// An export writes `2026-03-01 12:00:00.000 CET`. Taking that for UTC is near enough for a version.
fn time(value: &Value) -> Option<Time> {
    let civil = || format!("{}Z", value.as_str()?.rsplit_once(' ')?.0).parse().ok();
    fields::time(value, SECOND).or_else(civil)
}
