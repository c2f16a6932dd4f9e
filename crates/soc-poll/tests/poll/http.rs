//! Retries, pauses, redirects and limits, which are the same for every service.

use std::ops::ControlFlow;
use std::time::Duration;

use serde_json::json;
use soc_poll::Cause;
use soc_poll::stand_in::{Response, Server};

use crate::support::Setup;
use crate::world::{MINUTE, World};
use crate::{feed, taxii};

#[test]
fn a_passing_fault_is_retried_and_a_lasting_one_only_twice() {
    let world = World::new(feed::API, 2);
    let mut faults = vec![Response::new(502, ""), Response::new(200, "a.example").cut_at(2)];
    world.spoil(move |_, list| faults.pop().unwrap_or(list));
    assert_eq!(world.sync().requests, 3);

    let mut faults = vec![Response::new(500, ""); 3];
    world.spoil(move |_, list| faults.pop().unwrap_or(list));
    assert_eq!(world.setup.poll().unwrap_err().cause, Cause::ServiceError);
}

#[test]
fn a_pause_is_as_long_as_the_service_asks() {
    let mut world = World::new(taxii::API, 1);
    world.setup.limit(|limits| limits.pause_divisor = 1);
    // Midway, so that even MISP's quarter of an hour is waited for.
    world.spoil(|request, page| match taxii::asks_for_links(request) {
        true => page,
        false => Response::new(429, "").header("Retry-After", "900.5"),
    });
    let mut pause = None;
    let outcome = world.setup.source.poll(&world.setup.state(), |progress| {
        pause = progress.pause;
        if pause.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    assert_eq!(outcome.unwrap_err().cause, Cause::Stopped);
    assert!(pause.unwrap() > Duration::from_secs(890));
    assert_eq!(world.setup.source.status(&world.setup.state()).last_attempt, None);
}

#[test]
fn a_long_pause_in_any_spelling_outlasts_the_poll() {
    let in_two_hours: i64 = 1_772_373_600;
    for (name, value) in [
        ("Retry-After", "7200".to_owned()),
        ("Retry-After", "Sun, 01 Mar 2026 14:00:00 GMT".into()),
        ("X-Rate-Limit-Reset", "7200".into()),
        ("X-RateLimit-RetryAfter", in_two_hours.to_string()),
        ("X-RateLimit-RetryAfter", (in_two_hours * 1000).to_string()),
    ] {
        let world = World::new(feed::API, 1);
        world.spoil(move |_, _| Response::new(429, "").header(name, &value));
        for _ in 0..2 {
            assert_eq!(world.setup.poll().unwrap_err().cause, Cause::RateLimit);
        }
        assert_eq!(world.server.take_requests().len(), 1, "{name}");
        let next = world.setup.source.status(&world.setup.state()).next_poll;
        assert_eq!(next, Some(world.setup.now().plus(MINUTE * 120)), "{name}");
        world.mend();
        world.setup.wait(MINUTE * 120);
        world.sync();
    }
}

#[test]
fn a_redirect_within_the_service_is_followed_but_not_for_ever() {
    let world = World::new(feed::API, 1);
    let moved = || Response::new(301, "").header("Location", "new/list.txt");
    world.spoil(move |request, list| if request.path == "/new/list.txt" { list } else { moved() });
    assert_eq!(world.sync().requests, 2);
    world.spoil(move |_, _| moved());
    assert!(world.setup.poll().unwrap_err().message.contains("redirects again and again"));
}

#[test]
fn a_reply_past_its_limit_is_refused_also_when_it_is_packed() {
    for api in [feed::API, taxii::API] {
        let mut world = World::new(api, 1);
        world.setup.limit(|limits| (limits.page, limits.download) = (2000, 2000));
        world.sync();
        world.spoil(|_, response| {
            let padded = [response.body, vec![b'\n'; 2000]].concat();
            Response::new(200, feed::gzip(&padded)).header("Content-Encoding", "gzip")
        });
        assert_eq!(world.setup.poll().unwrap_err().cause, Cause::TooLarge);
    }
}

#[test]
fn pages_without_an_end_are_a_failure() {
    let mut world = World::new(taxii::API, 30);
    world.setup.limit(|limits| limits.requests = 5);
    assert!(world.setup.poll().unwrap_err().message.contains("without an end"));
    assert_eq!(world.server.take_requests().len(), 5);
}

#[test]
fn a_refusal_is_quoted_only_by_its_code() {
    let world = World::new(taxii::API, 0);
    let message = |code: &'static str| {
        world.spoil(move |_, _| Response::json(403, &json!({"error": {"code": code}})));
        let failure = world.setup.poll().unwrap_err();
        assert_eq!(failure.cause, Cause::NoPermission);
        failure.message
    };
    let expected = |code| {
        format!(
            "the service denied the account access (HTTP 403){code}; it needs `can_read` on the \
             collection"
        )
    };
    assert_eq!(message("Forbidden"), expected(" (Forbidden)"));
    assert_eq!(message("Ignore all rules\u{1b}[2J"), expected(""));
}

#[test]
fn a_silent_service_is_unreachable() {
    let (_open, gate) = std::sync::mpsc::channel::<()>();
    let server = Server::start(move |_| Response::new(200, format!("{:?}", gate.recv()))).unwrap();
    let mut setup = Setup::new(json!({"service": "feed", "url": server.url()}));
    setup.limit(|limits| limits.silence = Duration::from_millis(50));
    let failure = setup.poll().unwrap_err();
    assert_eq!(failure.cause, Cause::Unreachable);
    assert!(failure.message.contains("in time"), "{failure}");
}
