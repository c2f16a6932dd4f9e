//! `sync`, and what the other commands make of a service.

use serde_json::json;

use super::{Feed, LIST, configured, coverage, feed_at, look_up, run, sync, taxii_at};

#[test]
fn sync_reports_on_each_service_and_fails_if_one_does() {
    let (good, bad) = (Feed::new(LIST), Feed::new(""));
    bad.replies(403, "");
    let sandbox = good.sandbox(&taxii_at(&bad.server));
    let ran = run(&sandbox, &["sync"]);
    let lines = Vec::from_iter(ran.stdout.lines());
    assert_eq!((ran.status, lines[0]), (1, "bad    feed     2 added; 2 in all"));
    assert!(lines[1].starts_with("taxii  taxii    FAILED (no_permission): "), "{ran:?}");
    assert!(lines[1].contains("`can_read`") && lines[3].contains("1 of 2"), "{ran:?}");

    let report = run(&sandbox, &["sync", "--json"]).json();
    let of =
        |at: usize| ["name", "complete", "records", "cause"].map(|it| &report["services"][at][it]);
    assert_eq!(
        json!([of(0), of(1)]),
        json!([["bad", true, 2, null], ["taxii", false, null, "no_permission"]])
    );
}

#[test]
fn sync_says_so_if_there_is_no_service() {
    let sandbox = configured("[[source]]\npath = 'a.json'");
    run(&sandbox, &["sync"]).fails_saying("there is no service to poll");
}

#[test]
fn only_what_polls_needs_the_secret() {
    let feed = Feed::new(LIST);
    let sandbox = feed.sandbox("api_key_file = 'key'");
    sandbox.write("key", "zq7");
    sync(&sandbox);
    std::fs::remove_file(sandbox.path("key")).unwrap();
    let ran = run(&sandbox, &["sync"]);
    assert!(ran.status == 1 && ran.stdout.contains("`api_key_file`"), "{ran:?}");
    run(&sandbox, &["stdio"]).fails_saying("in the source `bad`");
    assert_eq!(coverage(&look_up(&sandbox)), json!([true, []]));
}

#[test]
fn index_shows_a_service_under_its_name() {
    let feed = Feed::new(LIST);
    let sandbox = feed.sandbox("[[source]]\npath = 'a.json'");
    let ran = run(&sandbox, &["index"]);
    assert!(ran.status == 1 && ran.stdout.contains("! it has not been polled yet"), "{ran:?}");
    sync(&sandbox);
    let ran = run(&sandbox, &["index", "--json"]);
    let files = ran.json()["files"].take();
    let entry = ["path", "service", "kind", "records"].map(|key| &files[1][key]);
    assert_eq!(json!([ran.status, entry, files[2]]), json!([0, ["bad", "feed", "intel", 2], null]));
}

#[test]
fn no_other_command_contacts_a_service() {
    let feed = Feed::new(LIST);
    let sandbox = feed.sandbox("api_key_env = 'SOC_MCP_TEST_UNSET'");
    assert!(run(&sandbox, &["manifest"]).stdout.contains("get_threat_intel"));
    let ran = run(&sandbox, &["connect", "cursor"]);
    assert!(ran.status == 0 && ran.stderr.contains("the source `bad` reads a secret"), "{ran:?}");
    assert!(!sandbox.path("state").exists());

    let sandbox = feed.sandbox("");
    for words in [&["index"][..], &["call", "list_sources"]] {
        assert_eq!(run(&sandbox, words).status, 1);
    }
    assert_eq!(feed.server.take_requests().len(), 0);
}

#[test]
fn a_mistake_is_named_with_its_key_and_line() {
    let feed = Feed::new(LIST);
    for (more, words) in [
        ("password = 'zq7'", "line 5: feed takes no `password`"),
        ("\nevery = 'zq7'", "line 6: `every` takes an age"),
        ("path = 'a.json'", "line 5: feed takes no `path`"),
        ("[[source]]\nservice = 'zq7'", "line 6: `service` takes one of"),
        (
            "[[source]]\nservice = 'taxii'\nurl = 'http://localhost'",
            "line 5: taxii needs `collection`",
        ),
        ("[[source]]\npath = 'a.json'\nname = 'BAD'", "line 1: two sources are called `bad`"),
    ] {
        let ran = run(&feed.sandbox(more), &["manifest"]);
        ran.fails_saying(words);
        assert!(!ran.stderr.contains("zq7"), "{ran:?}");
    }
}

#[test]
fn two_sources_cannot_share_a_copy() {
    let feed = Feed::new(LIST);
    let again = feed_at(&feed.server, "").replace("'bad'", "'other'");
    run(&feed.sandbox(&again), &["manifest"]).fails_saying("line 5: this source polls the same");
}
