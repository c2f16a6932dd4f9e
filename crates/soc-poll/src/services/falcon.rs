//! CrowdStrike Falcon's alerts.

use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use soc_core::record::RecordKind;

use super::fields::{self, SECOND, Stalls};
use super::{About, Comments, Login, Service, Stream};
use crate::comment::no_record;
use crate::copy::Sink;
use crate::http::{Http, Request, of_status};
use crate::{Comment, Failure, ServiceSource};

const ALERTS: Stream = Stream::of(RecordKind::Alerts);
const OVERLAP: Duration = Duration::from_hours(1);
const PAGE: u32 = 1000;

pub(super) struct Falcon;

/// An array that is empty may be null.
#[derive(Deserialize)]
struct Page {
    meta: Option<Value>,
    resources: Option<Vec<Box<RawValue>>>,
    errors: Option<Vec<Value>>,
}

#[derive(Deserialize)]
struct Head {
    composite_id: String,
    #[serde(default)]
    created_timestamp: Value,
    #[serde(default)]
    updated_timestamp: Value,
}

impl Service for Falcon {
    fn about(&self) -> &'static About {
        const ABOUT: About = About {
            name: "falcon",
            logins: &[Login::Client],
            takes: &["token_url", "member_cid"],
            streams: &[ALERTS],
            privileges: "the scope \"Alerts: Read\", and `url` must be its own region's",
            ..About::USUAL
        };
        &ABOUT
    }

    fn token_request(&self, source: &ServiceSource) -> Option<Request> {
        let member = source.key("member_cid").map(|cid| ("member_cid", cid));
        Some(Request::token(source, source.url(&["oauth2", "token"], &[]), member.as_slice()))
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
        let url = source.url(&["alerts", "combined", "alerts", "v1"], &[]);
        let mut query = Map::from_iter([("limit".into(), PAGE.into())]);
        // Pages are cut from live data, so an order that can change would skip rows.
        // guard: falcon_order_never_changes
        query.insert("sort".into(), "created_timestamp|asc".into());
        if let Some(since) = sink.since(ALERTS.name, OVERLAP) {
            let filter = format!("updated_timestamp:>='{}'", since.floor(SECOND));
            query.insert("filter".into(), filter.into());
        }
        let mut stalls = Stalls::default();
        loop {
            let (page, _) =
                http.json::<Page>(&Request::post_json(url.clone(), &query.clone().into()))?;
            page.check()?;
            if page.meta.is_none() && page.resources.is_none() {
                return Err(Failure::bad_reply("is not a page of alerts"));
            }
            let alerts = page.resources.as_deref().unwrap_or_default();
            fields::put_each(sink, ALERTS, alerts, |head: Head| {
                (head.composite_id, [head.updated_timestamp, head.created_timestamp])
            })?;
            let after = page.meta.as_ref().and_then(|meta| meta.pointer("/pagination/after"));
            // guard: falcon_empty_page_is_not_the_end
            let Some(after) = after.filter(|it| !it.is_null() && *it != "") else { return Ok(()) };
            stalls.count(query.insert("after".into(), after.clone()).as_ref() == Some(after))?;
        }
    }
}

impl Comments for Falcon {
    fn privileges(&self) -> &'static str {
        "the scopes \"Alerts: Read\" and \"Alerts: Write\""
    }

    fn list(
        &self,
        source: &ServiceSource,
        http: &mut Http,
        on: &Comment,
    ) -> Result<Vec<String>, Failure> {
        let url = source.url(&["alerts", "entities", "alerts", "v2"], &[]);
        let request = Request::post_json(url, &json!({"composite_ids": [on.id]}));
        let (page, _) = http.json::<Page>(&request)?;
        page.check()?;
        let mut alerts = page.resources.iter().flatten().flat_map(|it| fields::head::<Value>(it));
        let alert = alerts.find(|it| it.get("composite_id").is_some_and(|id| id == on.id));
        let alert = alert.ok_or_else(|| no_record("the service did not give the alert"))?;
        let mut texts = fields::comment_texts(alert.get("comments").unwrap_or_default(), "value")?;
        // The latest also stands alone.
        texts.extend(alert.get("comment").and_then(Value::as_str).map(str::to_owned));
        Ok(texts)
    }

    fn add(
        &self,
        source: &ServiceSource,
        http: &mut Http,
        on: &Comment,
        text: &str,
    ) -> Result<(), Failure> {
        let url = source.url(&["alerts", "entities", "alerts", "v3"], &[]);
        let action = json!({"name": "append_comment", "value": text});
        let body = json!({"composite_ids": [on.id], "action_parameters": [action]});
        http.once::<Page>(&Request::patch_json(url, &body))?.check()
    }
}

impl Page {
    /// A reply of status 200 may still report an error.
    fn check(&self) -> Result<(), Failure> {
        // guard: falcon_error_in_success
        let Some(error) = self.errors.iter().flatten().next() else { return Ok(()) };
        let code = error.get("code").and_then(Value::as_u64);
        let status = code.and_then(|it| it.try_into().ok()).filter(|it| *it >= 400);
        Err(of_status(status.unwrap_or(500), &[], Falcon.about().privileges))
    }
}
