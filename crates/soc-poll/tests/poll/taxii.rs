//! `taxii`. `cargo xtask e2e services` polls OASIS's own server.

use std::time::Duration;

use serde_json::{Value, json};
use soc_core::record::{Record, Time};
use soc_poll::Cause;
use soc_poll::stand_in::{Request, Response};

use crate::world::{Api, DAY, Item, MINUTE, World};

/// It has pages of three, and `next`.
pub(crate) const API: Api = Api { keys, answer: page };

crate::suite::suite!(API);

fn keys(url: &str) -> Value {
    json!({"service": "taxii", "url": format!("{url}/root"), "collection": "c 1",
        "username": "ann", "password_file": "secret"})
}

fn page(items: &[Item], request: &Request) -> Response {
    let is_right = request.path == "/root/collections/c%201/objects/"
        && request.header("Accept") == Some("application/taxii+json;version=2.1")
        && request.header("Authorization") == Some("Basic YW5uOmh1bnRlcl90d29fU2VjcmV0");
    if !is_right {
        return Response::new(406, "");
    }
    let number = |name| request.parameter(name).map(|text| text.parse::<usize>().unwrap());
    let after = request.parameter("added_after").map(|text| text.parse::<Time>().unwrap());
    let is_asked = |item: &&Item| !asks_for_links(request) && Some(item.changed) > after;
    let mut found: Vec<_> = items.iter().filter(is_asked).collect();
    found.sort_by_key(|item| item.changed);
    let start = number("next").unwrap_or(0);
    let end = found.len().min(start + number("limit").unwrap().min(3));
    let Some(last) = found[start..end].last() else { return Response::json(200, &json!({})) };
    let objects: Vec<_> = found[start..end].iter().map(|item| indicator(item)).collect();
    let body = json!({"more": end < found.len(), "next": end.to_string(), "objects": objects});
    Response::new(200, format!("{body:#}")).header("X-TAXII-Date-Added-Last", last.changed)
}

pub(crate) fn asks_for_links(request: &Request) -> bool {
    request.parameter("match[type]").unwrap() != "indicator"
}

fn indicator(item: &Item) -> Value {
    json!({"type": "indicator", "id": format!("indicator--{}", item.number),
        "created": item.created, "modified": item.changed, "pattern_type": "stix",
        "pattern": format!("[domain-name:value = '{}']", item.text())})
}

/// Changes the JSON of each reply.
pub(crate) fn edit(world: &World, mut edit: impl FnMut(&Request, &mut Value) + Send + 'static) {
    world.spoil(move |request, mut response| {
        let mut body = serde_json::from_slice(&response.body).unwrap();
        edit(request, &mut body);
        response.body = body.to_string().into();
        response
    });
}

#[test]
fn a_later_poll_asks_only_for_what_was_added() {
    let world = World::new(API, 7);
    world.add(MINUTE);
    world.sync();
    world.server.take_requests();
    assert_eq!(world.sync().requests, 2);
    let asked = world.server.take_requests().pop().unwrap().parameter("added_after");
    assert_eq!(asked.unwrap(), "2026-03-01T11:49:00Z");
}

#[test]
fn a_revoked_indicator_goes() {
    let world = World::new(API, 2);
    world.sync();
    world.update(1);
    edit(&world, |request, body| {
        if !asks_for_links(request) {
            body["objects"][1]["revoked"] = true.into();
        }
    });
    assert_eq!(world.setup.poll().unwrap().removed, 1);
    assert_eq!(world.copy(), world.texts()[..1]);
}

#[test]
fn without_next_a_tie_at_the_edge_of_a_page_is_not_lost() {
    let world = World::new(API, 0);
    [9, 8, 7, 7, 6, 5, 5, 4].into_iter().for_each(|ago| world.add(MINUTE * ago));
    edit(&world, |_, body| body["next"] = Value::Null);
    world.sync();
}

#[test]
fn ties_that_cannot_be_paged_through_are_a_failure() {
    for next in [Value::Null, "0".into()] {
        let world = World::new(API, 4);
        edit(&world, move |_, body| body["next"] = next.clone());
        let failure = world.setup.poll().unwrap_err();
        assert!(failure.message.contains("says that there is more"), "{failure}");
        assert!(world.server.take_requests().len() < 20);
    }
}

#[test]
fn an_expired_next_is_replaced_by_a_time() {
    let world = World::new(API, 0);
    (1..9).rev().for_each(|ago| world.add(MINUTE * ago));
    world.spoil(|request, response| match request.parameter("next") {
        Some(_) => Response::json(400, &json!({"title": "ProcessingError"})),
        None => response,
    });
    world.sync();
}

#[test]
fn an_indicator_gets_its_malware_from_an_earlier_poll() {
    let world = World::new(API, 1);
    edit(&world, |request, body| {
        if asks_for_links(request) {
            *body = json!({"objects": [
                {"type": "relationship", "id": "relationship--1", "relationship_type": "indicates",
                    "source_ref": "indicator--1", "target_ref": "malware--1"},
                {"type": "malware", "id": "malware--1", "name": "Loader"}]});
        }
    });
    assert_eq!(world.sync().records, 1);
    world.mend();
    world.add(Duration::ZERO);
    world.sync();
    let malware = |record| match record {
        Record::Intel(intel) => intel.malware.map(|name| name.raw().to_owned()),
        _ => None,
    };
    let names: Vec<_> = world.setup.records().into_iter().map(malware).collect();
    assert_eq!(names, [None, Some("Loader".into())]);
}

#[test]
fn a_server_may_refuse_to_be_asked_for_other_types() {
    let world = World::new(API, 2);
    world
        .spoil(|request, page| if asks_for_links(request) { Response::new(400, "") } else { page });
    world.sync();
}

#[test]
fn other_json_is_no_empty_page() {
    let world = World::new(API, 1);
    world.spoil(|_, _| Response::json(200, &json!({"message": "maintenance"})));
    assert_eq!(world.setup.poll().unwrap_err().cause, Cause::BadReply);
    world.spoil(|_, _| Response::json(200, &json!({"more": false, "x_region": "eu"})));
    assert_eq!(world.setup.poll().unwrap().records, 0);
}

#[test]
fn a_collection_that_comes_back_empty_keeps_its_copy() {
    let world = World::new(API, 3);
    world.sync();
    world.setup.wait(DAY);
    let malware = json!({"objects": [{"type": "malware", "id": "malware--1", "name": "Loader"}]});
    for body in [json!({}), json!({"title": "Maintenance"}), malware] {
        world.spoil(move |_, _| Response::json(200, &body));
        assert_eq!(world.setup.poll().unwrap_err().cause, Cause::BadReply);
        assert_eq!(world.copy(), world.texts());
    }
}
