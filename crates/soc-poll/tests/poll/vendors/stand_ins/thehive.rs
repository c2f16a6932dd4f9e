//! TheHive 5's query API, and its comments.

use serde_json::{Value, json};
use soc_core::record::Time;
use soc_poll::stand_in::{Request, Response};

use super::{Commented, StandIn, compare, holds, merged, texts};
use crate::support::SECRET;

const FIELDS: [&str; 7] = ["_id", "_createdAt", "_updatedAt", "date", "severity", "stage", "title"];

#[derive(Default)]
pub(crate) struct TheHive {
    pub(crate) is_key_revoked: bool,
    /// If set, the records are in this organisation, which is not the user's default one.
    pub(crate) organisation: Option<&'static str>,
    /// Alerts and cases.
    pub(crate) records: Vec<Value>,
    /// Observables and comments, each after its parent's id.
    parts: Vec<(String, Value)>,
    /// Ties come in another order at each page.
    pages: usize,
    pub(crate) is_read_only: bool,
}

fn millis(time: Time) -> i64 {
    time.as_micros() / 1000
}

impl TheHive {
    fn add(&mut self, number: u32, created: Time, own: Value) {
        let record = json!({
            "_id": format!("~{number}"), "_createdBy": "kim@example.org",
            "_createdAt": millis(created), "description": "Seen twice.", "severity": 3,
            "severityLabel": "HIGH", "tlp": 2, "pap": 2, "tags": ["T1204"], "status": "New",
            "stage": "New", "extraData": {},
        });
        self.records.push(merged(record, own));
    }

    pub(crate) fn add_alert(&mut self, number: u32, created: Time) {
        let alert = json!({
            "_type": "Alert", "type": "edr", "source": "sensor", "sourceRef": format!("r-{number}"),
            "title": format!("Alert {number}"), "date": millis(created) - 60_000, "follow": true,
        });
        self.add(number, created, alert);
    }

    pub(crate) fn add_case(&mut self, number: u32, created: Time) {
        let title = format!("Case {number}");
        let case = json!({"_type": "Case", "number": number, "title": title, "startDate": millis(created)});
        self.add(number, created, case);
    }

    /// Neither an observable nor a comment changes its parent's time.
    pub(crate) fn add_observable(&mut self, parent: u32, kind: &str, data: &str) {
        self.add_part(parent, json!({"_type": "Observable", "dataType": kind, "data": data}));
    }

    pub(crate) fn add_comment(&mut self, parent: u32, now: Time, message: &str) {
        let comment = json!({
            "_type": "Comment", "createdBy": "lee@example.org", "createdAt": millis(now),
            "message": message, "isEdited": false,
        });
        self.add_part(parent, comment);
    }

    fn add_part(&mut self, parent: u32, part: Value) {
        let id = json!({"_id": format!("~9{:03}", self.parts.len())});
        self.parts.push((format!("~{parent}"), merged(id, part)));
    }

    pub(crate) fn edit(&mut self, number: u32, now: Time, fields: Value) {
        let record = self.records.iter_mut().find(|it| it["_id"] == format!("~{number}")).unwrap();
        *record = merged(record.take(), fields);
        record["_updatedAt"] = millis(now).into();
    }

    pub(crate) fn delete(&mut self, number: u32) {
        self.records.retain(|it| it["_id"] != format!("~{number}"));
    }

    fn comment(&mut self, kind: &str, id: &str, request: &Request, now: Time) -> Response {
        let is_kind = |it: &&Value| it["_type"].as_str().unwrap().to_lowercase() == kind;
        let parent = self.records.iter().filter(is_kind).find(|it| is_called(it, id));
        let number = parent.and_then(|it| it["_id"].as_str()?.strip_prefix('~')?.parse().ok());
        match (number, request.json()["message"].as_str()) {
            _ if self.is_read_only => refusal(403, "AuthorizationError"),
            (None, _) => refusal(404, "NotFoundError"),
            (_, None) => refusal(400, "BadRequest"),
            (Some(number), Some(message)) => {
                self.add_comment(number, now, message);
                Response::json(201, &self.parts.last().unwrap().1)
            }
        }
    }

    /// `None` is a query that it does not understand.
    fn query(&mut self, steps: &[Value], is_visible: bool) -> Option<Response> {
        let (first, steps) = steps.split_first()?;
        let name = first["_name"].as_str()?;
        let kind = name.strip_prefix("list").or(name.strip_prefix("get"));
        let kind = kind.filter(|it| ["Alert", "Case"].contains(it))?;
        let mut rows = self.records.clone();
        rows.retain(|it| is_visible && it["_type"] == kind);
        if name.starts_with("get") {
            rows.retain(|it| is_called(it, first["idOrName"].as_str().unwrap_or_default()));
        }
        let mut total = None;
        for step in steps {
            match step["_name"].as_str()? {
                "filter" => {
                    matches(step, &Value::Null)?;
                    rows.retain(|row| matches(step, row) == Some(true));
                }
                "sort" => {
                    self.pages += 1;
                    let turn = self.pages * 7 % rows.len().max(1);
                    rows.rotate_left(turn);
                    for order in step["_fields"].as_array()?.iter().rev() {
                        let (field, direction) = order.as_object()?.iter().next()?;
                        FIELDS.contains(&field.as_str()).then_some(())?;
                        rows.sort_by(|a, b| compare(&a[field], &b[field]));
                        if direction == "desc" {
                            rows.reverse();
                        }
                    }
                }
                "page" => {
                    let wants_total = step["extraData"].to_string().contains("total");
                    total = wants_total.then_some(rows.len());
                    rows.truncate(step["to"].as_u64()? as usize);
                    rows.drain(..rows.len().min(step["from"].as_u64()? as usize));
                }
                part @ ("observables" | "comments") => {
                    let kind = if part == "comments" { "Comment" } else { "Observable" };
                    let parts = self.parts.iter().filter(|(parent, it)| {
                        it["_type"] == kind && rows.iter().any(|row| row["_id"] == *parent)
                    });
                    rows = parts.map(|(_, it)| it.clone()).collect();
                }
                _ => return None,
            }
        }
        let response = Response::json(200, &rows.into());
        Some(total.into_iter().fold(response, |it, total| it.header("X-Total", total)))
    }
}

/// A case also goes by its number.
fn is_called(record: &Value, id: &str) -> bool {
    record["_id"] == id || id.parse::<u64>().is_ok_and(|number| record["number"] == number)
}

fn matches(filter: &Value, row: &Value) -> Option<bool> {
    let (name, operand) = filter.as_object()?.iter().find(|(name, _)| *name != "_name")?;
    if let Value::Array(filters) = operand {
        let each: Vec<_> = filters.iter().map(|it| matches(it, row)).collect::<Option<_>>()?;
        return match name.as_str() {
            "_or" => Some(each.contains(&true)),
            "_and" => Some(!each.contains(&false)),
            _ => None,
        };
    }
    let field = operand["_field"].as_str().filter(|it| FIELDS.contains(it))?;
    holds(name.strip_prefix('_')?, &row[field], &operand["_value"])
}

fn refusal(status: u16, kind: &str) -> Response {
    Response::json(status, &json!({"type": kind, "message": "The request was refused"}))
}

impl StandIn for TheHive {
    fn keys(url: &str) -> Value {
        json!({"service": "thehive", "url": url, "api_key_file": "secret"})
    }

    fn answer(&mut self, request: &Request, now: Time) -> Response {
        if self.is_key_revoked
            || request.header("Authorization") != Some(&format!("Bearer {SECRET}"))
        {
            return refusal(401, "AuthenticationError");
        }
        let organisation = request.header("X-Organisation");
        if organisation.is_some() && organisation != self.organisation {
            return refusal(403, "AuthorizationError");
        }
        if let ["", "api", "v1", kind, id, "comment"] = Vec::from_iter(request.path.split('/'))[..]
            && request.method == "POST"
            && organisation == self.organisation
        {
            return self.comment(kind, id, request, now);
        }
        if (request.method.as_str(), request.path.as_str()) != ("POST", "/api/v1/query") {
            return refusal(404, "NotFoundError");
        }
        let steps = request.json()["query"].as_array().cloned().unwrap_or_default();
        self.query(&steps, organisation == self.organisation).unwrap_or(refusal(400, "BadRequest"))
    }
}

impl Commented for TheHive {
    fn comments(&self, id: &str) -> Vec<String> {
        let parent = &self.records.iter().find(|it| is_called(it, id)).unwrap()["_id"];
        texts(self.parts.iter().filter(|it| *parent == it.0).map(|it| &it.1), "message")
    }

    fn let_comment(&mut self, may: bool) {
        self.is_read_only = !may;
    }
}
