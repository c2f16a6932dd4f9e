//! `feed`. `cargo xtask e2e services` polls nginx, with TLS.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;
use soc_poll::Cause;
use soc_poll::stand_in::Response;

use crate::support::SECRET;
use crate::world::{Api, DAY, MINUTE, World};

pub(crate) const API: Api = Api {
    keys: |url| json!({"service": "feed", "url": format!("{url}/list.txt"), "api_key_file": "secret"}),
    answer: |items, _| {
        Response::new(200, String::from_iter(items.iter().map(|it| it.text() + "\n")))
    },
};

crate::suite::suite!(API);

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

/// The failure of a poll that gets this reply after a good one. The copy must be as it was.
#[track_caller]
fn refusal(response: Response) -> String {
    let world = World::new(API, 2);
    world.sync();
    world.spoil(move |_, _| response.clone());
    let failure = world.setup.poll().unwrap_err();
    assert_eq!((failure.cause, world.copy()), (Cause::BadReply, world.texts()));
    assert!(!world.setup.source.folder(&world.setup.state()).join("download.new").exists());
    failure.message
}

#[test]
fn the_key_goes_where_the_source_says_and_nowhere_else() {
    let mut world = World::new(API, 1);
    let sent = |world: &World| {
        world.sync();
        let request = world.server.take_requests().remove(0);
        let headers = request.headers.into_iter().filter(|(_, value)| value.contains(SECRET));
        let headers = String::from_iter(headers.map(|(name, value)| format!(" {name}: {value}")));
        format!("{}?{}{headers}", request.path, request.query).replace(SECRET, "*")
    };
    assert_eq!(sent(&world), "/list.txt? authorization: Bearer *");
    let url = world.server.url();
    world.set("url", &format!("{url}/API_KEY/list.txt?auth-key=API_KEY"));
    assert_eq!(sent(&world), "/*/list.txt?auth-key=*");
    world.set("url", &url);
    world.set("api_key_header", "Auth-Key");
    assert_eq!(sent(&world), "/? auth-key: *");
}

#[test]
fn validators_go_back_unchanged_but_only_those_of_a_good_reply() {
    const DATE: &str = "Sun, 01 Mar 2026 11:00:00 GMT";
    let world = World::new(API, 2);
    let conditions = || {
        let request = world.server.take_requests().pop().unwrap();
        ["If-None-Match", "If-Modified-Since"].map(|it| request.header(it).map(str::to_owned))
    };
    world.spoil(|_, list| list.header("ETag", "W/\"1\"").header("Last-Modified", DATE));
    world.sync();
    world.spoil(|_, _| Response::new(200, "").header("ETag", "\"2\""));
    world.setup.poll().unwrap_err();
    world.spoil(|_, _| Response::new(304, ""));
    assert_eq!(world.sync().records, 2);
    assert_eq!(conditions(), [Some("W/\"1\"".into()), Some(DATE.into())]);

    world.setup.wait(DAY);
    assert_eq!(world.setup.poll().unwrap_err().cause, Cause::BadReply);
    assert_eq!(conditions(), [None, None]);
}

#[test]
fn a_long_feed_that_changes_only_at_its_end_is_replaced_whole() {
    let world = World::new(API, 2);
    world.spoil(|_, list| {
        let comments = format!("#{}\n", "-".repeat(998)).repeat(70);
        let (first, rest) = list.body.split_at(list.body.len() / 2);
        Response::new(200, [first, comments.as_bytes(), rest].concat())
    });
    world.sync();
    world.update(1);
    world.sync();
}

#[test]
fn a_feed_may_be_packed_in_transit_or_as_a_file() {
    let world = World::new(API, 2);
    world.spoil(|_, list| Response::new(200, gzip(&list.body)).header("Content-Encoding", "gzip"));
    world.sync();
    world.add(MINUTE);
    world.spoil(|_, list| Response::new(200, gzip(&list.body)));
    world.sync();
}

#[test]
fn a_plain_list_may_call_itself_html_and_lack_its_last_line_break() {
    let world = World::new(API, 2);
    world.spoil(|_, list| {
        Response::new(200, list.body.trim_ascii_end()).header("Content-Type", "text/html")
    });
    world.sync();
}

#[test]
fn a_web_page_is_refused_whatever_it_holds() {
    let page = format!("\u{feff} <!-- -->\n<HTML>\n{}</HTML>\n", "a.example.net\n".repeat(30));
    assert!(refusal(Response::new(200, page)).contains("web page"));
}

#[test]
fn a_download_that_ends_early_is_refused() {
    let entry = r#"{"type": "indicator", "id": "indicator--1", "pattern": "[url:value = 'http://a.example.net/']"}"#;
    let bundle = format!(r#"{{"type": "bundle", "objects": [{entry}, {entry}, {entry}, {{"ty"#);
    let packed = gzip("a.example.net\nb.example.net\nc.example.net\n".as_bytes());
    for response in [
        Response::new(200, "a.example.net\nb.example.net\n192.0.2.1").without_length(),
        Response::new(200, "e\r\na.example.net\n\r\n")
            .header("Transfer-Encoding", "chunked")
            .without_length(),
        Response::new(200, bundle.as_str()),
        Response::new(200, bundle.replace(r#", {"ty"#, "")),
        Response::new(200, format!("{entry}\n{entry}\n{entry}\n{{\"ty")),
        Response::new(200, &packed[..packed.len() - 6]),
        Response::new(200, &packed[..packed.len() - 6]).header("Content-Encoding", "gzip"),
    ] {
        let message = refusal(response.clone());
        assert!(message.contains("cut short"), "{message} {response:?}");
    }
}

#[test]
fn a_notice_in_place_of_the_feed_is_refused() {
    for body in [
        "# Last updated today\n# 0 entries\n",
        "Rate limit exceeded, see limits.example.net\n",
        "ERROR: your key has expired\n",
        r#"{"query_status": "unknown_auth_key"}"#,
        "[]",
        "a.example.net\nWarning: mysql_fetch() failed\nFatal error: out of memory\n",
    ] {
        refusal(Response::new(200, body));
        // At a first poll there is no copy to compare it with.
        let world = World::new(API, 0);
        world.spoil(move |_, _| Response::new(200, body));
        assert_eq!(world.setup.poll().unwrap_err().cause, Cause::BadReply, "{body}");
    }
}

#[test]
fn a_feed_keeps_its_kind() {
    let alert = r#"{"id": "A-1", "timestamp": "2026-03-01T10:00:00Z", "title": "Port scan"}"#;
    assert!(refusal(Response::new(200, alert)).contains("give the source a `kind`"));
}

#[test]
fn an_error_that_names_an_address_is_no_new_list() {
    let mut world = World::new(API, 2);
    world.set("classification", "malicious");
    world.sync();
    world
        .spoil(|_, _| Response::json(200, &json!({"error": "rate limited", "ip": "198.51.100.7"})));
    assert!(world.setup.poll().unwrap_err().message.contains("no longer in a known format"));
    assert_eq!(world.copy(), world.texts());
}

#[test]
fn one_address_does_not_replace_a_long_list() {
    let world = World::new(API, 20);
    world.sync();
    world.spoil(|_, _| Response::new(200, "https://login.example.org/sso\n"));
    assert!(world.setup.poll().unwrap_err().message.contains("one record"));
    assert_eq!(world.copy(), world.texts());
}

#[test]
fn a_shorter_list_of_no_stated_length_must_come_twice() {
    let world = World::new(API, 3);
    world.sync();
    let is_cut = AtomicBool::new(true);
    world.spoil(move |_, list| {
        let lines = if is_cut.swap(false, Ordering::SeqCst) { 1 } else { usize::MAX };
        let lines = list.body.split_inclusive(|byte| *byte == b'\n').take(lines);
        Response::new(200, Vec::from_iter(lines).concat()).without_length()
    });
    assert!(!world.sync().has_changes());
    world.items().pop();
    assert_eq!(world.sync().removed, 1);
}

#[test]
fn an_allow_list_needs_its_classification() {
    let mut world = World::new(API, 2);
    world.set("url", &format!("{}/allowlist.txt", world.server.url()));
    assert!(world.setup.poll().unwrap_err().message.contains("`classification`"));
    world.set("classification", "clean");
    world.sync();
}

#[test]
fn a_packed_feed_has_the_same_limit_unpacked() {
    let mut world = World::new(API, 1);
    world.setup.limit(|limits| limits.download = 1 << 19);
    let packed = gzip(format!("a.example.net\n#{}\n", "-".repeat(60_000)).as_bytes()).repeat(20);
    world.spoil(move |_, _| Response::new(200, packed.clone()));
    assert_eq!(world.setup.poll().unwrap_err().cause, Cause::TooLarge);
}
