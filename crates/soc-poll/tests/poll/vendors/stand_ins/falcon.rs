//! CrowdStrike Falcon's alerts with their comments, and its token endpoint.

use serde_json::{Value, json};
use soc_core::record::Time;
use soc_poll::stand_in::{Request, Response};

use super::{Commented, StandIn, Tokens, compare, holds, merged, texts};
use crate::support::SECRET;

const PAGE: u64 = 2;
const FIELDS: [&str; 5] =
    ["composite_id", "timestamp", "created_timestamp", "updated_timestamp", "severity"];

#[derive(Default)]
pub(crate) struct Falcon {
    pub(crate) alerts: Vec<Value>,
    pub(crate) tokens: Tokens,
    pub(crate) is_client_revoked: bool,
    pub(crate) lacks_scope: bool,
    /// The child account that a token must be asked for.
    pub(crate) member: Option<&'static str>,
    /// So many of the next requests for a further page get an empty one.
    pub(crate) empty_pages: u32,
    /// The `X-RateLimit-RetryAfter` of the next request.
    pub(crate) limited_until: Option<i64>,
    /// What each `after` stands for: the sort, and the row to go on from.
    cursors: Vec<(Value, Value)>,
    pub(crate) is_read_only: bool,
}

impl Falcon {
    /// With an alert for each of these times, the first with the number 1.
    pub(crate) fn with(times: impl IntoIterator<Item = Time>) -> Self {
        let mut falcon = Self::default();
        (1..).zip(times).for_each(|(number, time)| falcon.add(number, time));
        falcon
    }

    pub(crate) fn add(&mut self, number: u32, created: Time) {
        self.alerts.push(json!({
            "composite_id": format!("c:ind:{number}"), "id": format!("ind:{number}"), "cid": "c",
            "timestamp": created, "created_timestamp": created, "updated_timestamp": created,
            "display_name": format!("Alert {number}"), "severity": 70, "severity_name": "High",
            "status": "new", "show_in_ui": true, "product": "epp", "technique_id": "T1003",
            "user_name": "kim", "cmdline": "dump.exe -all", "tags": null,
            "device": {"hostname": "pc-1", "local_ip": "10.0.0.5"},
        }));
    }

    pub(crate) fn edit(&mut self, number: u32, now: Time, fields: Value) {
        let alert = self.alerts.iter_mut().find(|it| it["id"] == format!("ind:{number}")).unwrap();
        *alert = merged(alert.take(), fields);
        alert["updated_timestamp"] = json!(now);
    }

    fn named(&mut self, body: &Value) -> Option<Vec<&mut Value>> {
        let ids = body["composite_ids"].as_array()?;
        Some(self.alerts.iter_mut().filter(|it| ids.contains(&it["composite_id"])).collect())
    }

    /// An alert has no `comments` before its first.
    fn update(&mut self, body: &Value, now: Time) -> Option<Value> {
        let [action] = &body["action_parameters"].as_array()?[..] else { return None };
        let text = action["value"].as_str().filter(|_| action["name"] == "append_comment")?;
        let mut alerts = self.named(body)?;
        for alert in &mut alerts {
            let mut comments = alert["comments"].as_array().cloned().unwrap_or_default();
            comments.push(json!({"falcon_user_id": "app", "timestamp": now, "value": text}));
            alert["comments"] = comments.into();
        }
        Some(json!({"meta": {"writes": {"resources_affected": alerts.len()}}}))
    }

    /// `None` is a query that it refuses.
    fn page(&mut self, query: &Value) -> Option<Value> {
        let mut rows = self.alerts.clone();
        for clause in query["filter"].as_str().into_iter().flat_map(|it| it.split('+')) {
            let (field, test) = clause.split_once(':').filter(|it| FIELDS.contains(&it.0))?;
            let (operator, value) = test.strip_suffix('\'')?.split_once('\'')?;
            holds(operator, &Value::Null, &Value::Null)?;
            rows.retain(|row| holds(operator, &row[field], &value.into()) == Some(true));
        }
        let sort = query["sort"].as_str().unwrap_or("created_timestamp|desc");
        let (field, direction) = sort.split_once('|').filter(|it| FIELDS.contains(&it.0))?;
        let order = |a: &Value, b: &Value| {
            let order = compare(&a[field], &b[field]).then(compare(&a["id"], &b["id"]));
            if direction == "asc" { order } else { order.reverse() }
        };
        rows.sort_by(order);
        let total = rows.len();
        let mut limit = Some(query["limit"].as_u64().unwrap_or(100)).filter(|it| *it <= 1000)?;
        let mut last = Value::Null;
        if let Some(after) = query["after"].as_str() {
            let cursor = self.cursors.get(after.strip_prefix("after-")?.parse::<usize>().ok()?)?;
            last = (cursor.0 == sort).then(|| cursor.1.clone())?;
            rows.retain(|row| order(row, &last).is_gt());
            if self.empty_pages > 0 {
                (self.empty_pages, limit) = (self.empty_pages - 1, 0);
            }
        }
        let rest = rows.split_off(rows.len().min(limit.min(PAGE) as usize));
        let mut pagination = json!({"limit": limit, "total": total});
        if !rest.is_empty() {
            pagination["after"] = format!("after-{}", self.cursors.len()).into();
            self.cursors.push((sort.into(), rows.last().cloned().unwrap_or(last)));
        }
        let resources = Some(rows).filter(|it| !it.is_empty());
        Some(json!({"meta": {"pagination": pagination}, "resources": resources, "errors": null}))
    }
}

fn refusal(status: u16, message: &str) -> Response {
    Response::json(status, &json!({"meta": {}, "errors": [{"code": status, "message": message}]}))
}

impl StandIn for Falcon {
    fn keys(url: &str) -> Value {
        json!({"service": "falcon", "url": url, "client_id": "app", "client_secret_file": "secret"})
    }

    // It sends no `X-Cs-Region`, with which FalconPy would turn to the real service.
    fn answer(&mut self, request: &Request, now: Time) -> Response {
        let has = |name, value| request.parameter(name).as_deref() == value;
        match (request.method.as_str(), request.path.as_str()) {
            ("POST", "/oauth2/token") => {
                let is_known = has("client_id", Some("app")) && has("client_secret", Some(SECRET));
                if !is_known || !has("member_cid", self.member) || self.is_client_revoked {
                    return refusal(403, "Failed to issue access token");
                }
                Response::json(201, &self.tokens.grant(now, 1799))
            }
            _ if !self.tokens.accept(request, now) => refusal(401, "invalid bearer token"),
            _ if self.lacks_scope => refusal(403, "access denied, authorization failed"),
            ("POST", "/alerts/combined/alerts/v1") => {
                let response = match self.limited_until.take() {
                    Some(time) => refusal(429, "rate limit").header("X-RateLimit-RetryAfter", time),
                    None => match self.page(&request.json()) {
                        Some(page) => Response::json(200, &page),
                        None => refusal(400, "failed to validate the query"),
                    },
                };
                response.header("X-RateLimit-Limit", 6000)
            }
            ("POST", "/alerts/entities/alerts/v2") => match self.named(&request.json()) {
                Some(alerts) => Response::json(200, &json!({"meta": {}, "resources": alerts})),
                None => refusal(400, "failed to validate the query"),
            },
            ("PATCH", _) if self.is_read_only => refusal(403, "access denied"),
            ("PATCH", "/alerts/entities/alerts/v3") => match self.update(&request.json(), now) {
                Some(reply) => Response::json(200, &reply),
                None => refusal(400, "failed to validate the request"),
            },
            _ => refusal(404, "not found"),
        }
    }
}

impl Commented for Falcon {
    fn comments(&self, id: &str) -> Vec<String> {
        let alert = self.alerts.iter().find(|it| it["composite_id"] == id).unwrap();
        texts(alert["comments"].as_array().into_iter().flatten(), "value")
    }

    fn let_comment(&mut self, may: bool) {
        self.is_read_only = !may;
    }
}
