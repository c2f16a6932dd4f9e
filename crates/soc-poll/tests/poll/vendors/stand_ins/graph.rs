//! Microsoft Graph's alerts and incidents, and Entra ID's token endpoint.

use serde_json::{Value, json};
use soc_core::record::Time;
use soc_poll::stand_in::{Request, Response};
use url::form_urlencoded;

use super::{Commented, StandIn, Tokens, compare, holds, merged, texts};
use crate::support::SECRET;

const TOKEN_PATH: &str = "/tenant/oauth2/v2.0/token";
const PAGE: usize = 2;

#[derive(Default)]
pub(crate) struct Graph {
    pub(crate) alerts: Vec<Value>,
    pub(crate) incidents: Vec<Value>,
    pub(crate) tokens: Tokens,
    pub(crate) is_secret_expired: bool,
    /// The list that the application has no permission for.
    pub(crate) denied: Option<&'static str>,
    /// So many of the next requests for a further page get an empty one.
    pub(crate) empty_pages: u32,
    /// The `Retry-After` of each of the next requests.
    pub(crate) throttled: Vec<&'static str>,
    pub(crate) is_read_only: bool,
}

/// With seven digits after the point.
fn written(time: Time) -> String {
    time.to_string().replace('Z', ".0000000Z")
}

impl Graph {
    pub(crate) fn add_alert(&mut self, id: &str, incident: &str, created: Time) {
        self.alerts.push(json!({
            "@odata.type": "#microsoft.graph.security.alert", "id": id, "providerAlertId": id,
            "incidentId": incident, "status": "new", "severity": "high", "classification": null,
            "serviceSource": "microsoftDefenderForEndpoint", "title": format!("Alert {id}"),
            "category": "Execution", "mitreTechniques": ["T1059.001"], "comments": [],
            "createdDateTime": written(created), "lastUpdateDateTime": written(created),
            "evidence": [
                {"@odata.type": "#microsoft.graph.security.deviceEvidence",
                 "deviceDnsName": "pc-1", "roles": ["compromised"]},
                {"@odata.type": "#microsoft.graph.security.userEvidence",
                 "userAccount": {"accountName": "kim"}, "roles": []},
            ],
        }));
    }

    pub(crate) fn add_incident(&mut self, id: &str, created: Time) {
        self.incidents.push(json!({
            "@odata.type": "#microsoft.graph.security.incident", "id": id,
            "redirectIncidentId": null, "displayName": format!("Incident {id}"),
            "status": "active", "severity": "medium", "assignedTo": null, "comments": [],
            "createdDateTime": written(created), "lastUpdateDateTime": written(created),
        }));
    }

    pub(crate) fn edit(&mut self, id: &str, now: Time, fields: Value) {
        let mut records = self.alerts.iter_mut().chain(&mut self.incidents);
        let record = records.find(|it| it["id"] == id).unwrap();
        *record = merged(record.take(), fields);
        record["lastUpdateDateTime"] = written(now).into();
    }

    pub(crate) fn merge(&mut self, id: &str, into: &str, now: Time) {
        self.edit(id, now, json!({"status": "redirected", "redirectIncidentId": into}));
        self.edit(into, now, json!({}));
        for alert in self.alerts.clone().iter().filter(|it| it["incidentId"] == id) {
            self.edit(alert["id"].as_str().unwrap(), now, json!({"incidentId": into}));
        }
    }

    fn token(&mut self, request: &Request, now: Time) -> Response {
        let has = |name, value| request.parameter(name).as_deref() == Some(value);
        let (status, error) = if !has("grant_type", "client_credentials") {
            (400, "unsupported_grant_type")
        } else if !has("client_id", "app") {
            (400, "unauthorized_client")
        } else if !has("client_secret", SECRET) || self.is_secret_expired {
            (401, "invalid_client")
        } else if !has("scope", "https://graph.microsoft.com/.default") {
            (400, "invalid_scope")
        } else {
            return Response::json(200, &self.tokens.grant(now, 3599));
        };
        Response::json(status, &json!({"error": error, "error_description": "AADSTS: refused."}))
    }

    /// One record, or its comments. `None` is a path that it does not have.
    fn record(&mut self, request: &Request, now: Time) -> Option<Response> {
        let path = Vec::from_iter(request.path.strip_prefix("/v1.0/security/")?.split('/'));
        let (records, id, rest) = match &path[..] {
            ["alerts_v2", id, rest @ ..] => (&mut self.alerts, id, rest),
            ["incidents", id, rest @ ..] => (&mut self.incidents, id, rest),
            _ => return None,
        };
        let (record, body) = (records.iter_mut().find(|it| it["id"] == *id)?, request.json());
        let is_fit = |text: &str| text.encode_utf16().count() <= 1000;
        Some(match (request.method.as_str(), rest) {
            _ if !self.tokens.accept(request, now) => refusal(401, "InvalidAuthenticationToken"),
            ("GET", []) => Response::json(200, record),
            ("POST", ["comments"]) if self.is_read_only => refusal(403, "Forbidden"),
            ("POST", ["comments"]) if body["comment"].as_str().is_some_and(is_fit) => {
                let comment = json!({
                    "comment": body["comment"], "createdByDisplayName": "API-App:app",
                    "createdDateTime": written(now),
                });
                record["comments"].as_array_mut()?.push(comment);
                Response::json(200, &json!({"value": record["comments"]}))
            }
            _ => refusal(400, "BadRequest"),
        })
    }

    /// `None` is a request that it refuses.
    fn list(&mut self, request: &Request, is_incidents: bool) -> Option<Value> {
        let mut rows = if is_incidents { &self.incidents } else { &self.alerts }.clone();
        let (mut skip, mut top, mut link) =
            (0, PAGE, form_urlencoded::Serializer::new(String::new()));
        for (name, value) in form_urlencoded::parse(request.query.as_bytes()) {
            match (&*name, &*value) {
                ("$skip", _) => {
                    skip = value.parse().ok()?;
                    continue;
                }
                ("$top", _) => top = value.parse().ok().filter(|it| !is_incidents || *it <= 50)?,
                ("$filter", _) => value.split(" and ").try_for_each(|it| filter(&mut rows, it))?,
                ("$expand", "alerts") if is_incidents => rows.iter_mut().for_each(|row| {
                    let own = self.alerts.iter().filter(|it| it["incidentId"] == row["id"]);
                    row["alerts"] = own.cloned().collect();
                }),
                _ => return None,
            }
            link.append_pair(&name, &value);
        }
        rows.sort_by(|a, b| compare(&b["lastUpdateDateTime"], &a["lastUpdateDateTime"]));
        if request.header("Prefer") != Some("include-unknown-enum-members") {
            let newer = rows.iter_mut().filter(|it| it["status"] == "awaitingAction");
            newer.for_each(|it| it["status"] = "unknownFutureValue".into());
        }
        if skip > 0 && self.empty_pages > 0 {
            (self.empty_pages, top) = (self.empty_pages - 1, 0);
        }
        let end = skip + top.min(PAGE);
        link.append_pair("$skip", &end.to_string());
        let mut page = json!({"value": Vec::from_iter(rows.iter().take(end).skip(skip))});
        if end < rows.len() {
            let (host, path) = (request.header("Host")?, &request.path);
            page["@odata.nextLink"] = format!("http://{host}{path}?{}", link.finish()).into();
        }
        Some(page)
    }
}

/// A time stands without quotes, and text within them.
fn filter(rows: &mut Vec<Value>, clause: &str) -> Option<()> {
    let [field, operator, value] = Vec::from_iter(clause.split(' '))[..] else { return None };
    let value = match field {
        "createdDateTime" | "lastUpdateDateTime" => value.parse::<Time>().ok().and(Some(value))?,
        "severity" | "status" => value.strip_prefix('\'')?.strip_suffix('\'')?,
        _ => return None,
    };
    holds(operator, &Value::Null, &Value::Null)?;
    rows.retain(|row| holds(operator, &row[field], &value.into()) == Some(true));
    Some(())
}

fn refusal(status: u16, code: &str) -> Response {
    Response::json(status, &json!({"error": {"code": code, "message": "No.", "innerError": {}}}))
}

impl StandIn for Graph {
    fn keys(url: &str) -> Value {
        json!({
            "service": "graph", "url": url, "token_url": format!("{url}{TOKEN_PATH}"),
            "client_id": "app", "client_secret_file": "secret",
        })
    }

    fn answer(&mut self, request: &Request, now: Time) -> Response {
        let list = match (request.method.as_str(), request.path.as_str()) {
            ("POST", TOKEN_PATH) => return self.token(request, now),
            ("GET", "/tenant/v2.0/.well-known/openid-configuration") => {
                let origin = format!("https://{}", request.header("Host").unwrap());
                let endpoints = json!({
                    "issuer": format!("{origin}/tenant/v2.0"),
                    "authorization_endpoint": format!("{origin}/tenant/oauth2/v2.0/authorize"),
                    "token_endpoint": format!("{origin}{TOKEN_PATH}"),
                });
                return Response::json(200, &endpoints);
            }
            ("GET", "/v1.0/security/alerts_v2") => "alerts",
            ("GET", "/v1.0/security/incidents") => "incidents",
            _ => return self.record(request, now).unwrap_or(refusal(404, "ResourceNotFound")),
        };
        if !self.tokens.accept(request, now) {
            return refusal(401, "InvalidAuthenticationToken");
        }
        if self.denied == Some(list) {
            return refusal(403, "Forbidden");
        }
        if let Some(seconds) = self.throttled.pop() {
            return refusal(429, "TooManyRequests").header("Retry-After", seconds);
        }
        let page = self.list(request, list == "incidents");
        page.map_or(refusal(400, "BadRequest"), |page| Response::json(200, &page))
    }
}

impl Commented for Graph {
    fn comments(&self, id: &str) -> Vec<String> {
        let record = self.alerts.iter().chain(&self.incidents).find(|it| it["id"] == id).unwrap();
        texts(record["comments"].as_array().unwrap(), "comment")
    }

    fn let_comment(&mut self, may: bool) {
        self.is_read_only = !may;
    }
}
