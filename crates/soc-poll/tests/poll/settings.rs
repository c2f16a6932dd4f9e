//! The keys of a source. Nothing here makes a request.

use std::path::Path;

use serde_json::{Value, json};
use soc_core::record::RecordKind;
use soc_poll::ServiceSource;

/// A feed, but for these keys.
fn parse(keys: Value) -> Result<ServiceSource, String> {
    let mut all = json!({"service": "feed", "url": "https://lists.example/hush/a.txt?k=hush"});
    all.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    serde_json::from_value(all).map_err(|error| error.to_string())
}

#[track_caller]
fn refused(keys: Value, says: &str) {
    let message = parse(keys).unwrap_err();
    assert!(message.contains(says) && !message.contains("hush"), "{message}");
}

fn taxii(key: &str, value: &str) -> Value {
    let mut keys = json!({"service": "TAXII", "url": "https://t.example/root", "collection": "c"});
    keys[key] = value.into();
    keys
}

#[test]
fn a_mistake_is_named_by_its_key_and_never_by_its_value() {
    refused(json!({"service": "hush"}), "`service` takes one of feed, ");
    refused(json!({"url": "ftp://hush"}), "`url` takes a URL");
    refused(json!({"evry": "hush"}), "feed takes no `evry`; it takes `service`");
    refused(json!({"collection": "hush"}), "feed takes no `collection`");
    refused(json!({"history": "1d"}), "feed takes no `history`");
    refused(json!({"api_key": "hush"}), "with `api_key_env` or `api_key_file`");
    refused(json!({"every": "0s"}), "`every` takes an age");
    refused(json!({"every": 5}), "`every` takes a text");
    refused(json!({"stale_after": "5m"}), "shorter than `every`");
    refused(json!({"name": " "}), "`name` is empty");
    refused(json!({"kind": "nothing"}), "`kind`");
    refused(json!({"write_back": true}), "`write_back` is for thehive, graph, falcon; nothing");
    refused(json!({"write_back": "hush"}), "`write_back` takes true or false");
    refused(json!({"username": "ann"}), "`username` with one of");
    refused(json!({"api_key_env": "hush", "api_key_file": "hush"}), "one of `api_key_env`");
    refused(json!({"api_key_header": "Auth-Key"}), "needs `api_key_env`");
    refused(json!({"api_key_header": "K: hush", "api_key_env": "K"}), "the name of a header");
    refused(json!({"url": "https://a.example/API_KEY"}), "needs `api_key_env`");
    refused(json!({"url": "http://a.example/", "ca_file": "ca.pem"}), "`ca_file` is for https");
    refused(json!({"service": "taxii", "url": "https://t.example"}), "taxii needs `collection`");
    refused(taxii("url", "https://t.example/?hush"), "no `?`");
    refused(taxii("retention", "30d"), "`retention` is for alerts and events");
    parse(json!({"write_back": false, "retention": "30d", "timezone": "+02:00"})).unwrap();
}

#[test]
fn a_url_holds_no_password() {
    refused(json!({"url": "https://ann:hush@a.example/"}), "no user or password");
}

#[test]
fn a_secret_leaves_the_machine_only_over_tls() {
    for keys in [
        json!({"url": "http://a.example/", "api_key_env": "K"}),
        json!({"url": "http://localhost.example/", "username": "ann", "password_env": "P"}),
        json!({"url": "http://a.example/list?Auth-Key=hush"}),
        json!({"url": "http://a.example/0123456789abcdef0123456789abcdef/list.csv"}),
    ] {
        refused(keys, "in the clear");
    }
    parse(json!({"url": "http://[::1]:81/?key=1", "api_key_env": "K"})).unwrap();
    parse(json!({"url": "http://a.example/lists/ips-2026.txt?format=csv"})).unwrap();
}

#[test]
fn neither_its_name_nor_its_debug_nor_its_folder_shows_the_url() {
    let source = parse(json!({})).unwrap();
    assert_eq!(source.name(), "lists.example");
    let shown = format!("{source:?} {:?}", source.files(Path::new("state"))[0].path());
    assert!(!shown.contains("hush"), "{shown}");
}

#[test]
fn a_copy_belongs_to_what_is_asked_and_not_to_a_name_or_a_schedule() {
    let folder = |key, value| parse(taxii(key, value)).unwrap().folder(Path::new("state"));
    let usual = folder("name", "one");
    for (key, value) in [("name", "two"), ("every", "9m"), ("url", "https://T.example/root/")] {
        assert_eq!(folder(key, value), usual, "{key}");
    }
    for (key, value) in [("collection", "d"), ("api_key_env", "K"), ("url", "https://u.example")] {
        assert_ne!(folder(key, value), usual, "{key}");
    }
}

#[test]
fn its_kinds_are_known_before_the_first_poll_but_for_a_feeds() {
    assert_eq!(parse(taxii("name", "t")).unwrap().kinds(), [RecordKind::Intel]);
    assert_eq!(parse(json!({})).unwrap().kinds(), []);
    assert_eq!(parse(json!({"format": "urlhaus"})).unwrap().kinds(), [RecordKind::Intel]);
}

#[test]
fn a_secret_that_cannot_be_used_is_named_by_its_key() {
    let folder = tempfile::tempdir().unwrap();
    let source = parse(json!({"api_key_file": "hush"})).unwrap().relative_to(folder.path());
    let problem = || source.check_access().err().map(|failure| failure.message);
    assert!(problem().unwrap().starts_with("the file that `api_key_file` names cannot be read"));
    for (text, is_usable) in [("\n", false), ("one\ntwo", false), ("\u{feff} key \r\n", true)] {
        std::fs::write(folder.path().join("hush"), text).unwrap();
        assert_eq!(problem().is_none(), is_usable, "{text:?}");
    }
}
