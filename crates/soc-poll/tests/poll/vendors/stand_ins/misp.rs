//! MISP 2.5's search of attributes.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use soc_core::record::Time;
use soc_poll::stand_in::{Request, Response};

use super::{StandIn, compare, merged, seconds};
use crate::support::SECRET;

pub(crate) struct Misp {
    pub(crate) key: &'static str,
    /// By id. Each has an event of its own.
    pub(crate) attributes: BTreeMap<u32, Value>,
    /// The role's most results, to which a larger `limit` is lowered.
    pub(crate) page: usize,
    /// Only a role with "Sync actions" is given deleted attributes.
    pub(crate) may_sync: bool,
    /// Ids that are dropped after paging.
    pub(crate) allow_list: Vec<u32>,
    pub(crate) warning_list: Vec<u32>,
    /// Older releases do not say how many rows they dropped.
    pub(crate) counts_skipped: bool,
    /// The seconds until the role's limit on requests is reset, once it is reached.
    pub(crate) limited_for: Option<u32>,
}

impl Misp {
    /// With an attribute for each of these times, the first with the id 1.
    pub(crate) fn with(times: impl IntoIterator<Item = Time>) -> Self {
        let mut misp = Self {
            key: SECRET,
            attributes: BTreeMap::new(),
            page: 3,
            may_sync: true,
            allow_list: Vec::new(),
            warning_list: Vec::new(),
            counts_skipped: false,
            limited_for: None,
        };
        (1..).zip(times).for_each(|(id, time)| misp.add(id, time, time));
        misp
    }

    pub(crate) fn add(&mut self, id: u32, edited: Time, published: Time) {
        let attribute = json!({
            "id": id.to_string(), "event_id": id.to_string(), "object_id": "0",
            "object_relation": null, "category": "Network activity", "type": "domain",
            "to_ids": true, "uuid": format!("00000000-0000-4000-8000-{id:012}"),
            "timestamp": seconds(edited).to_string(), "distribution": "5", "sharing_group_id": "0",
            "comment": "", "deleted": false, "disable_correlation": false, "first_seen": null,
            "last_seen": null, "value": format!("d{id}.example.net"),
            "Event": {
                "id": id.to_string(), "info": "Parcel lure", "org_id": "1", "orgc_id": "1",
                "distribution": "1", "published": true,
                "publish_timestamp": seconds(published).to_string(),
            },
            "Tag": [{"id": "1", "name": "tlp:green", "colour": "#33FF00"}],
        });
        self.attributes.insert(id, attribute);
    }

    /// Any edit unpublishes the event.
    pub(crate) fn edit(&mut self, id: u32, now: Time, fields: Value) {
        let attribute = self.attributes.get_mut(&id).unwrap();
        *attribute = merged(attribute.take(), fields);
        attribute["timestamp"] = seconds(now).to_string().into();
        attribute["Event"]["published"] = false.into();
    }

    /// As with `Security.sanitise_attribute_on_delete`.
    pub(crate) fn delete_softly(&mut self, id: u32, now: Time) {
        let blank =
            json!({"deleted": true, "type": "comment", "value": "deleted", "to_ids": false});
        self.edit(id, now, blank);
    }

    fn search(&self, search: &Value) -> Response {
        if !search["returnFormat"].is_null() && search["returnFormat"] != "json" {
            return refusal(404, "Invalid output format.");
        }
        let is_on = |value: &Value| *value == true || *value == 1;
        let allows = |wanted: &Value, own: &Value| match wanted {
            Value::Null => true,
            Value::Array(any) => any.iter().any(|it| is_on(it) == is_on(own)),
            one => is_on(one) == is_on(own),
        };
        let is_since = |own, filter| compare(own, &search[filter]).is_ge();
        let sees_deleted = self.may_sync && !search["deleted"].is_null();
        let mut rows = Vec::from_iter(self.attributes.iter().filter(|(_, it)| {
            is_since(&it["timestamp"], "timestamp")
                && is_since(&it["Event"]["publish_timestamp"], "publish_timestamp")
                && allows(&search["to_ids"], &it["to_ids"])
                && allows(&search["published"], &it["Event"]["published"])
                && allows(&search["deleted"], &it["deleted"])
                && (sees_deleted || it["deleted"] == false)
        }));
        let number = |name: &str| search[name].as_u64().map(|it| it as usize);
        let (limit, page) = (number("limit").unwrap_or(self.page).min(self.page), number("page"));
        // A bad `order` is ignored, and without one no two pages need agree.
        if search["order"] != "Attribute.id asc" && page.is_some_and(|it| it % 2 == 0) {
            rows.reverse();
        }
        let rows = Vec::from_iter(rows.iter().skip((page.unwrap_or(1) - 1) * limit).take(limit));
        let mut shown = Vec::new();
        for (id, attribute) in rows.iter().filter(|(id, _)| !self.allow_list.contains(id)) {
            let mut attribute = (*attribute).clone();
            let is_hit = self.warning_list.contains(id) && attribute["to_ids"] == true;
            if is_hit && is_on(&search["includeWarninglistHits"]) {
                attribute["warnings"] = json!([{
                    "match": attribute["value"], "value": attribute["value"], "warninglist_id": 7,
                    "warninglist_name": "Popular sites", "warninglist_category": "false_positive",
                }]);
            }
            shown.extend((!is_hit || !is_on(&search["enforceWarninglist"])).then_some(attribute));
        }
        let response = Response::json(200, &json!({"response": {"Attribute": shown}}))
            .header("X-Result-Count", shown.len());
        if self.counts_skipped {
            return response.header("X-Skipped-Elements-Count", rows.len() - shown.len());
        }
        response
    }
}

fn refusal(status: u16, message: &str) -> Response {
    Response::json(status, &json!({"name": message, "message": message, "url": "/attributes"}))
}

impl StandIn for Misp {
    fn keys(url: &str) -> Value {
        json!({"service": "misp", "url": url, "api_key_file": "secret"})
    }

    fn answer(&mut self, request: &Request, _: Time) -> Response {
        if request.header("Accept") != Some("application/json") {
            return Response::new(200, "<!DOCTYPE html><title>Login</title>");
        }
        if request.header("Authorization") != Some(self.key) {
            return refusal(403, "Authentication failed. Pass the key of an API enabled user.");
        }
        if let Some(seconds) = self.limited_for {
            return refusal(429, "Rate limit exceeded.").header("X-Rate-Limit-Reset", seconds);
        }
        let reply = match (request.method.as_str(), request.path.as_str()) {
            ("POST", "/attributes/restSearch") => return self.search(&request.json()),
            ("GET", "/servers/getVersion") => {
                json!({"version": "2.5.1", "pymisp_recommended_version": "2.5.1"})
            }
            ("GET", "/users/view/me") => json!({
                "User": {"id": "2", "email": "reader@example.org"},
                "Role": {"id": "6", "name": "Read Only", "perm_sync": self.may_sync},
                "UserSetting": [],
            }),
            _ => return refusal(404, "Not found."),
        };
        Response::json(200, &reply)
    }
}
