//! TheHive 5's alerts and cases, each with its observables and comments.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use serde_json::{Map, Value, json};
use soc_core::record::{RecordKind, Time};

use super::fields::Stalls;
use super::{About, Comments, Service, Stream, fields};
use crate::copy::Sink;
use crate::http::{Http, Request};
use crate::{Comment, Failure, ServiceSource};

const ALERTS: Stream = Stream::of(RecordKind::Alerts);
const CASES: Stream = Stream::of(RecordKind::Incidents);
const OVERLAP: Duration = Duration::from_mins(15);
const PAGE: usize = 100;
/// So many open cases are read again at each poll, at two requests each.
const WATCHED_CASES: usize = 100;

type Record = Map<String, Value>;

pub(super) struct TheHive;

impl Service for TheHive {
    fn about(&self) -> &'static About {
        const ABOUT: About = About {
            name: "thehive",
            takes: &["organisation"],
            streams: &[ALERTS, CASES],
            privileges: "the profile read-only in the organisation",
            ..About::USUAL
        };
        &ABOUT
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
        let mut hive = Hive { source, http, refusal: None };
        let since = sink.since(ALERTS.name, OVERLAP);
        hive.list("listAlert", since, |hive, alert| hive.store(sink, ALERTS, alert))?;

        // A new observable or comment need not change its case's time, and a merge leaves no trace.
        let mut watched = open_cases(sink)?;
        let since = sink.since(CASES.name, OVERLAP);
        let start = watched.values().copied().map(Some).fold(since, Option::min);
        let mut has_cases = false;
        hive.list("listCase", start, |hive, case| {
            has_cases = true;
            // guard: thehive_open_case_is_read_again
            let is_watched = watched.remove(id(&case)?).is_some();
            let is_unchanged = changed(&case).is_some_and(|time| Some(time) < since);
            if is_unchanged && !is_watched { Ok(()) } else { hive.store(sink, CASES, case) }
        })?;
        // guard: thehive_empty_list_keeps_cases
        for (id, version) in watched.iter().filter(|_| has_cases) {
            sink.remove(CASES, id, *version)?;
        }
        // Without them a search for a host finds nothing, so the records are served with a warning.
        // guard: thehive_missing_observables_fail
        if let Some(failure) = hive.refusal {
            sink.flush()?;
            return Err(failure);
        }
        sink.remove_the_rest(ALERTS)?;
        sink.remove_the_rest(CASES)
    }
}

impl Comments for TheHive {
    fn privileges(&self) -> &'static str {
        "a profile with the permission manageComment"
    }

    fn list(
        &self,
        source: &ServiceSource,
        http: &mut Http,
        on: &Comment,
    ) -> Result<Vec<String>, Failure> {
        let get = if on.kind == RecordKind::Alerts { "getAlert" } else { "getCase" };
        let steps =
            [json!({"_name": get, "idOrName": on.id_in_path()?}), json!({"_name": "comments"})];
        let comments = Hive { source, http, refusal: None }.query(&steps)?;
        fields::comment_texts(&comments.into(), "message")
    }

    fn add(
        &self,
        source: &ServiceSource,
        http: &mut Http,
        on: &Comment,
        text: &str,
    ) -> Result<(), Failure> {
        let kind = if on.kind == RecordKind::Alerts { "alert" } else { "case" };
        let request = post(source, &[kind, on.id_in_path()?, "comment"], &json!({"message": text}));
        http.once::<Record>(&request).map(drop)
    }
}

fn post(source: &ServiceSource, path: &[&str], body: &Value) -> Request {
    let request = Request::post_json(source.url(&[&["api", "v1"], path].concat(), &[]), body);
    match source.key("organisation") {
        Some(organisation) => request.header("X-Organisation", organisation),
        None => request,
    }
}

struct Hive<'h, 'a, 'r> {
    source: &'h ServiceSource,
    http: &'h mut Http<'a, 'r>,
    /// Why some observables are missing.
    refusal: Option<Failure>,
}

impl Hive<'_, '_, '_> {
    fn query(&mut self, steps: &[Value]) -> Result<Vec<Record>, Failure> {
        let request = post(self.source, &["query"], &json!({"query": steps}));
        Ok(self.http.json(&request)?.0)
    }

    /// Calls `each` once with all that was made or changed `since`. A page starts at the creation
    /// time where the last ended, as an offset would skip a row whenever an earlier one goes.
    fn list(
        &mut self,
        name: &str,
        since: Option<Time>,
        mut each: impl FnMut(&mut Self, Record) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let from = |field, time: Time| json!({"_field": field, "_value": time.as_micros() / 1000});
        let changed = since.map(|time| {
            // What was never changed has no `_updatedAt`.
            // guard: thehive_never_updated
            let either = ["_updatedAt", "_createdAt"].map(|it| json!({"_gte": from(it, time)}));
            json!({"_name": "filter", "_or": either})
        });
        let (mut start, mut offset, mut size, mut seen) = (None, 0, PAGE, HashSet::new());
        let mut stalls = Stalls::default();
        loop {
            let mut steps = vec![json!({"_name": name})];
            steps.extend(changed.clone());
            steps
                .extend(start.map(|at| json!({"_name": "filter", "_gte": from("_createdAt", at)})));
            steps.push(json!({"_name": "sort", "_fields": [{"_createdAt": "asc"}]}));
            steps.push(json!({"_name": "page", "from": offset, "to": offset + size}));
            let rows = self.query(&steps)?;
            let Some(last) = rows.last().map(|row| time(row, "_createdAt")) else { return Ok(()) };
            let (count, mut ids, known) = (rows.len(), HashSet::new(), seen.len());
            for row in rows {
                ids.insert(id(&row)?.to_owned());
                if seen.insert(id(&row)?.to_owned()) {
                    each(self, row)?;
                }
            }
            // guard: thehive_ignored_paging_ends
            stalls.count(seen.len() == known)?;
            // guard: thehive_page_starts_at_a_time
            if last > start {
                (start, offset, seen) = (last, 0, ids);
            } else if count == size {
                // Ties have no sure order, so they must all be on one page.
                // guard: thehive_ties_fill_a_page
                size *= 4;
            } else {
                offset += count;
            }
        }
    }

    fn store(&mut self, sink: &mut Sink, stream: Stream, mut row: Record) -> Result<(), Failure> {
        let (id, changed) = (id(&row)?.to_owned(), changed(&row));
        let get = if stream == ALERTS { "getAlert" } else { "getCase" };
        for part in ["observables", "comments"] {
            match self.query(&[json!({"_name": get, "idOrName": id}), json!({"_name": part})]) {
                Ok(mut items) => {
                    // In a fixed order, so that an unchanged record is not written again.
                    items.sort_by_cached_key(|item| self::id(item).ok().map(str::to_owned));
                    if !items.is_empty() {
                        row.insert(part.into(), items.into());
                    }
                }
                // guard: thehive_missing_part_keeps_record
                Err(failure) if matches!(failure.status, Some(400 | 403..=405 | 501)) => {
                    if part == "comments" {
                        sink.lacks("some comments");
                    } else {
                        let status = failure.status.unwrap_or_default();
                        let message = format!(
                            "TheHive refused some observables (HTTP {status}), so hosts and \
                             indicators are missing; check its version and the account's profile"
                        );
                        self.refusal = Some(Failure { message, ..failure });
                    }
                }
                Err(failure) => return Err(failure),
            }
        }
        sink.put_and_advance(stream, &id, changed, &row)
    }
}

/// The ids and versions of the open cases in the copy that changed last.
fn open_cases(sink: &mut Sink) -> Result<HashMap<String, Time>, Failure> {
    let mut open = BTreeSet::new();
    sink.each(CASES, |line| {
        let case: Record = serde_json::from_slice(line).unwrap_or_default();
        if case.get("stage").is_some_and(|stage| stage != "Closed") {
            open.extend(changed(&case).zip(id(&case).ok().map(str::to_owned)));
        }
        if open.len() > WATCHED_CASES {
            open.pop_first();
        }
    })?;
    Ok(open.into_iter().map(|(version, id)| (id, version)).collect())
}

fn id(row: &Record) -> Result<&str, Failure> {
    row.get("_id").and_then(Value::as_str).ok_or_else(fields::without_id)
}

fn time(row: &Record, name: &str) -> Option<Time> {
    fields::time(row.get(name)?, Duration::from_millis(1))
}

fn changed(row: &Record) -> Option<Time> {
    time(row, "_updatedAt").max(time(row, "_createdAt"))
}
