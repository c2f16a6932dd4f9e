//! What every service must do. `suite!(API)` makes a test of each.

use std::time::Duration;

use soc_poll::Cause;
use soc_poll::stand_in::Response;

use crate::support::{SECRET, files_below};
use crate::world::{Api, DAY, MINUTE, World};

macro_rules! suite {
    ($api:expr) => {
        $crate::suite::suite!($api, but_for_deletions);
        $crate::suite::suite!(@each $api, a_deleted_record_goes_within_a_day);
    };
    ($api:expr, but_for_deletions) => {
        $crate::suite::suite!(
            @each $api,
            an_update_replaces_its_record,
            a_late_record_is_found,
            a_quiet_poll_writes_no_record,
            a_cut_reply_loses_nothing,
            an_empty_reply_or_a_web_page_changes_nothing,
            a_refusal_has_its_cause_and_no_secret,
            a_redirect_to_another_host_is_refused
        );
    };
    (@each $api:expr, $($test:ident),+) => {
        $(#[test] fn $test() { $crate::suite::$test($api) })+
    };
}
pub(crate) use suite;

pub(crate) fn an_update_replaces_its_record(api: Api) {
    let world = World::new(api, 7);
    let first = world.sync();
    assert_eq!((first.added, first.records), (7, 7));
    world.update(0);
    world.update(5);
    world.add(Duration::ZERO);
    assert_eq!(world.sync().records, 8);
}

pub(crate) fn a_late_record_is_found(api: Api) {
    let world = World::new(api, 2);
    world.add(Duration::ZERO);
    world.sync();
    // It bears a time before the newest record that the last poll saw.
    world.add(MINUTE * 3);
    world.sync();
}

pub(crate) fn a_deleted_record_goes_within_a_day(api: Api) {
    let world = World::new(api, 4);
    world.sync();
    world.items().remove(1);
    world.setup.wait(DAY);
    world.sync();
}

pub(crate) fn a_quiet_poll_writes_no_record(api: Api) {
    let world = World::new(api, 4);
    world.add(Duration::ZERO);
    world.sync();
    let stamps = world.setup.age_files();
    for pause in [MINUTE, DAY] {
        world.setup.wait(pause);
        let polled = world.sync();
        assert_eq!((polled.has_changes(), polled.records), (false, 5));
        assert_eq!(world.setup.stamps(), stamps);
    }
}

pub(crate) fn a_cut_reply_loses_nothing(api: Api) {
    let world = World::new(api, 1);
    world.sync();
    let before = world.copy();
    (0..6).for_each(|_| world.add(Duration::ZERO));
    // Every reply is cut from the first on, then from the second on, and so on.
    for whole in 0.. {
        let mut sent = 0;
        world.spoil(move |_, response| {
            sent += 1;
            let half = response.body.len() / 2;
            if sent > whole { response.cut_at(half) } else { response }
        });
        let Err(failure) = world.setup.poll() else {
            assert!(whole > 0);
            break;
        };
        assert_eq!(failure.cause, Cause::BadReply, "{failure}");
        let copy = world.copy();
        assert!(copy.starts_with(&before) && copy.windows(2).all(|pair| pair[0] != pair[1]));
    }
    assert_eq!(world.copy(), world.texts());
}

pub(crate) fn an_empty_reply_or_a_web_page_changes_nothing(api: Api) {
    let world = World::new(api, 3);
    world.sync();
    let stamps = world.setup.age_files();
    // The next poll is a full read, which removes whatever it does not find.
    world.setup.wait(DAY);
    for body in ["", "<!DOCTYPE html>\n<html><body>\nlogin.example.net\n</body></html>\n"] {
        world.spoil(move |request, response| match request.parameter("client_secret") {
            Some(_) => response,
            None => Response::new(200, body),
        });
        assert_eq!(world.setup.poll().unwrap_err().cause, Cause::BadReply, "{body}");
        assert_eq!(world.setup.stamps(), stamps);
    }
}

pub(crate) fn a_refusal_has_its_cause_and_no_secret(api: Api) {
    let world = World::new(api, 1);
    for (status, cause) in
        [(401, Cause::BadKey), (503, Cause::ServiceError), (429, Cause::RateLimit)]
    {
        world.spoil(move |_, _| Response::json(status, &serde_json::json!({"error": SECRET})));
        let failure = world.setup.poll().unwrap_err();
        let stored = world.setup.source.status(&world.setup.state());
        assert_eq!((failure.cause, stored.last_success), (cause, None));
        assert_eq!(stored.failure.unwrap().message, failure.message);
        assert!(failure.message.contains("; "), "it says what to do: {failure}");
        assert!(!format!("{failure:?}").contains(SECRET), "{failure}");
    }
    world.mend();
    world.sync();
    assert_eq!(world.setup.source.status(&world.setup.state()).failure, None);
    for file in files_below(&world.setup.state()) {
        let text = String::from_utf8_lossy(&std::fs::read(&file).unwrap()).into_owned();
        assert!(!text.contains(SECRET) && !text.contains(&world.server.url()), "{file:?}");
    }
}

pub(crate) fn a_redirect_to_another_host_is_refused(api: Api) {
    let (world, other) = (World::new(api, 1), World::new(api, 1));
    let url = other.server.url();
    world.spoil(move |request, _| {
        Response::new(302, "").header("Location", format!("{url}{}", request.path))
    });
    let cause = world.setup.poll().unwrap_err().cause;
    // A request for a token follows no redirect at all.
    let is_for_token = world.keys.get("client_id").is_some();
    assert_eq!(cause, if is_for_token { Cause::Settings } else { Cause::OtherHost });
    assert!(other.server.take_requests().is_empty());
}
