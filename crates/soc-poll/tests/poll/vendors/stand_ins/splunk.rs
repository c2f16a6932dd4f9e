//! Splunk's export of a search.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use soc_core::record::Time;
use soc_poll::stand_in::{Request, Response};

use super::{StandIn, merged, seconds};
use crate::support::SECRET;

const SERVER_INFO: &str = r#"<feed xmlns="http://www.w3.org/2005/Atom"
 xmlns:s="http://dev.splunk.com/ns/rest"><entry><title>server-info</title><content type="text/xml">
<s:dict><s:key name="version">9.4.0</s:key></s:dict></content></entry></feed>"#;

#[derive(Default)]
pub(crate) struct Splunk {
    /// Each with when it happened and when it was indexed.
    events: Vec<(Time, Time, Value)>,
    pub(crate) is_token_expired: bool,
    pub(crate) may_not_search: bool,
    /// With one that is down, the first event is missing.
    pub(crate) is_indexer_down: bool,
    /// The type of a message in each stream.
    pub(crate) message: Option<&'static str>,
    /// How far its clock is behind, in seconds.
    pub(crate) lag: u64,
    searches: usize,
}

impl Splunk {
    pub(crate) fn add(&mut self, happened: Time, indexed: Time, fields: Value) {
        let event = json!({
            "_bkt": "main~1~A", "_cd": format!("1:{}", self.events.len()), "_raw": "An event",
            "_indextime": seconds(indexed).to_string(), "index": "main", "host": "search-head",
            "_time": happened.to_string().replace('T', " ").replace('Z', ".000 UTC"),
        });
        self.events.push((happened, indexed, merged(event, fields)));
    }

    pub(crate) fn add_notable(&mut self, number: u32, happened: Time, indexed: Time) {
        let notable = json!({
            "index": "notable", "event_id": format!("A@@notable@@{number}"),
            "search_name": "Access - Guessing - Rule", "rule_title": format!("Notable {number}"),
            "urgency": "high", "status": "1", "status_label": "New", "dest": "dc-1",
            "user": ["ann", "bo"], "src": "203.0.113.5", "annotations.mitre_attack": "T1110",
        });
        self.add(happened, indexed, notable);
    }

    /// The status is in a lookup, so the notable keeps its index time.
    pub(crate) fn close(&mut self, number: u32) {
        let id = format!("A@@notable@@{number}");
        let (.., notable) = self.events.iter_mut().find(|it| it.2["event_id"] == id).unwrap();
        *notable = merged(notable.take(), json!({"status": "5", "status_label": "Closed"}));
    }

    /// Knows `` `notable` `` and `field=value`, and after them `| table`. `None` is a refusal.
    fn results(&mut self, request: &Request) -> Option<Vec<Value>> {
        let is_within = |time: Time, earliest, latest| {
            let bound = |name| request.parameter(name).map(|it| it.parse::<i64>()).transpose().ok();
            let (earliest, latest, time) = (bound(earliest)?, bound(latest)?, seconds(time));
            Some(earliest.is_none_or(|it| it <= time) && latest.is_none_or(|it| time < it))
        };
        let search = request.parameter("search")?.replace("`notable`", "index=notable");
        let search = search.strip_prefix("search ")?;
        let (terms, table) = search.split_once(" | table ").unwrap_or((search, ""));
        let terms: Vec<_> = terms.split(' ').map(|it| it.split_once('=')).collect::<Option<_>>()?;
        let has_all_fields = request.parameter("rf").as_deref() == Some("*");
        self.searches += 1;
        let mut rows = Vec::new();
        for (happened, indexed, event) in self.events.iter().skip(self.is_indexer_down.into()).rev()
        {
            if is_within(*happened, "earliest_time", "latest_time")?
                && is_within(*indexed, "index_earliest", "index_latest")?
                && terms.iter().all(|(field, value)| event[field] == *value)
            {
                let serial = json!({"_serial": (self.searches + rows.len()).to_string()});
                let mut row = merged(event.clone(), serial);
                row.as_object_mut()?.retain(|name, _| match table {
                    "" => has_all_fields || name.starts_with('_') || name == "index",
                    _ => table.split(' ').any(|column| column == name),
                });
                rows.push(row);
            }
        }
        Some(rows)
    }

    fn export(&mut self, request: &Request) -> Response {
        let Some(rows) = self.results(request) else { return refusal(400, "FATAL") };
        if request.parameter("output_mode").as_deref() != Some("json") {
            return Response::new(200, "<?xml version='1.0'?><results preview='0'/>");
        }
        let is_strict = request.parameter("allow_partial_results").as_deref() == Some("false");
        let message = self.message.or((self.is_indexer_down && is_strict).then_some("ERROR"));
        let draft = json!({"_time": "2026-03-01 11:00:00.000 UTC", "search_name": "A preview"});
        let mut lines =
            vec![json!({"preview": true, "offset": 0, "lastrow": true, "result": draft})];
        lines.extend(message.map(|kind| json!({"messages": [{"type": kind, "text": "Note."}]})));
        if rows.is_empty() {
            lines.push(json!({"preview": false}));
        }
        let line = |(offset, row)| json!({"preview": false, "offset": offset, "result": row});
        lines.extend(rows.iter().enumerate().map(line));
        lines.last_mut().unwrap()["lastrow"] = true.into();
        Response::new(200, String::from_iter(lines.iter().map(|line| format!("{line}\n"))))
    }
}

fn refusal(status: u16, kind: &str) -> Response {
    Response::json(status, &json!({"messages": [{"type": kind, "text": "Refused."}]}))
}

impl StandIn for Splunk {
    fn keys(url: &str) -> Value {
        json!({"service": "splunk", "url": url, "api_key_file": "secret", "search": "`notable`"})
    }

    fn answer(&mut self, request: &Request, now: Time) -> Response {
        let password = format!("Basic {}", STANDARD.encode(format!("reader:{SECRET}")));
        let given = request.header("Authorization").unwrap_or_default();
        if given != password && (given != format!("Bearer {SECRET}") || self.is_token_expired) {
            return refusal(401, "WARN");
        }
        let response = match (request.method.as_str(), request.path.trim_end_matches('/')) {
            ("GET", "/services/server/info") => Response::new(200, SERVER_INFO),
            _ if self.may_not_search => refusal(403, "ERROR"),
            ("POST", "/services/search/v2/jobs/export") => self.export(request),
            _ => refusal(404, "ERROR"),
        };
        // Splunk's client reads no body unless the reply agrees to close.
        let closes =
            request.header("Connection").is_some_and(|it| it.eq_ignore_ascii_case("close"));
        let response = if closes { response.header("Connection", "Close") } else { response };
        let since_1970 = std::time::Duration::from_secs(seconds(now).cast_unsigned() - self.lag);
        response.header("Date", httpdate::fmt_http_date(std::time::UNIX_EPOCH + since_1970))
    }
}
