//! When polls happen, and that one is made between all who share a state folder.

use std::ops::ControlFlow;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use soc_poll::stand_in::Response;
use soc_poll::{Poller, Status};

use crate::feed;
use crate::world::{DAY, MINUTE, World};

fn status(world: &World) -> Status {
    world.setup.source.status(&world.setup.state())
}

fn start(world: &World) -> Poller {
    Poller::start([world.setup.source.clone()], &world.setup.state()).unwrap()
}

#[track_caller]
fn wait_for_success(world: &World) {
    let started = Instant::now();
    while status(world).last_success != Some(world.setup.now()) {
        assert!(started.elapsed() < Duration::from_secs(20));
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn the_status_tells_never_polled_from_current_and_late() {
    let world = World::new(feed::API, 1);
    assert_eq!(status(&world), Status::default());
    let polled_at = world.setup.now();
    world.sync();
    let current = status(&world);
    assert_eq!((current.last_success, current.is_late), (Some(polled_at), false));
    assert_eq!(current.next_poll, Some(polled_at.plus(MINUTE * 60)));
    world.setup.wait(MINUTE * 121);
    assert!(status(&world).is_late);
}

#[test]
fn a_fault_that_may_pass_is_tried_again_sooner_than_a_bad_key() {
    let world = World::new(feed::API, 1);
    let wait_after = |code| {
        world.spoil(move |_, _| Response::new(code, ""));
        world.setup.poll().unwrap_err();
        status(&world).next_poll.unwrap().since(world.setup.now()).as_secs()
    };
    assert_eq!([503, 503, 503, 401].map(wait_after), [30, 60, 120, 3600]);
}

#[test]
fn pollers_poll_once_between_them_and_stop_when_dropped() {
    let world = World::new(feed::API, 1);
    let pollers = [start(&world), start(&world), start(&world)];
    wait_for_success(&world);
    // Each looks again in this time, and must find that nothing is due.
    std::thread::sleep(Duration::from_millis(600));
    world.add(MINUTE);
    world.setup.wait(MINUTE * 60);
    wait_for_success(&world);
    drop(pollers);
    assert_eq!(world.copy(), world.texts());
    world.setup.wait(DAY);
    std::thread::sleep(Duration::from_millis(300));
    assert_eq!(world.server.take_requests().len(), 2);
}

#[test]
fn a_start_tries_a_failed_source_at_once() {
    let world = World::new(feed::API, 1);
    world.spoil(|_, _| Response::new(401, ""));
    world.setup.poll().unwrap_err();
    world.mend();
    let _poller = start(&world);
    wait_for_success(&world);
}

#[test]
fn a_poll_waits_for_one_that_is_running_and_shares_its_outcome() {
    let world = World::new(feed::API, 3);
    let ((asked, is_asked), (release, released)) = (mpsc::channel(), mpsc::channel());
    world.spoil(move |_, list| {
        asked.send(()).unwrap();
        let _ = released.recv_timeout(Duration::from_secs(20));
        list
    });
    let (source, state) = (&world.setup.source, world.setup.state());
    std::thread::scope(|scope| {
        let first = scope.spawn(|| source.poll(&state, |_| ControlFlow::Continue(())));
        is_asked.recv().unwrap();
        let (was_polling, mut has_waited) = (status(&world).is_polling, false);
        let second = source.poll(&state, |progress| {
            has_waited |= progress.waits_for_other;
            let _ = release.send(());
            ControlFlow::Continue(())
        });
        assert!(was_polling && has_waited);
        assert_eq!(second.unwrap(), first.join().unwrap().unwrap());
    });
    assert!(!status(&world).is_polling);
    assert_eq!(world.server.take_requests().len(), 1);
}
