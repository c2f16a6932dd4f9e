//! What must not pass between a service and everyone else.

use std::path::Path;

use serde_json::json;
use soc_poll::stand_in::{Response, Server};

use super::{CONFIG, Feed, LIST, configured, run};
use crate::support::{Transport, eventually};

/// Only letters, so that it would pass for the code of an error.
const SECRET: &str = "zqSecretOfTheFeed";

fn text_below(folder: &Path) -> String {
    let text = |path: &Path| match path.is_dir() {
        true => text_below(path),
        false => String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned(),
    };
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| format!("{}\n{}\n", path.display(), text(&path))).collect()
}

#[test]
fn a_secret_is_in_no_output_and_no_file() {
    let mut polls = 0;
    // After the first poll it quotes the key, in its error and with a code for the terminal.
    let server = Server::start(move |request| {
        polls += 1;
        match request.parameter("auth-key") {
            Some(_) if polls == 1 => Response::new(200, LIST),
            key => Response::json(401, &json!({"error": key, "message": "\u{1b}[2J"})),
        }
    });
    let server = server.unwrap();
    let sandbox = configured(&format!(
        "[[source]]\nservice = 'feed'\nurl = '{}/?auth-key=API_KEY'\napi_key_file = 'key'",
        server.url()
    ));
    sandbox.write("key", SECRET);
    let commands =
        [&["sync"][..], &["sync"], &["index"], &["connect", "cursor"], &["call", "list_sources"]];
    let mut seen: String = commands.map(|words| format!("{:?}", run(&sandbox, words))).concat();
    let mut session = sandbox.connect(Transport::Stdio, &CONFIG);
    eventually("a poll", || session.log().contains("poll_failed").then_some(()));
    seen += &session.ask("get_threat_intel", json!({"ioc": "203.0.113.7"})).to_string();
    seen += &(session.log() + &text_below(&sandbox.path("state")));

    let requests = server.take_requests();
    assert!(requests.len() == 3 && requests.iter().all(|it| it.query.contains(SECRET)));
    assert!(seen.contains("bad_key") && seen.contains("\"principal\""));
    assert!(!seen.contains(SECRET) && !seen.contains("[2J"));
}

#[test]
fn no_argument_of_a_tool_reaches_a_service() {
    let feed = Feed::new(LIST);
    let sandbox = feed.sandbox("every = '1s'\n[[source]]\npath = 'a.json'");
    let mut session = sandbox.connect(Transport::Stdio, &CONFIG);
    let mut requests = Vec::new();
    eventually("a poll before the calls, and one after them", || {
        session.ask("get_threat_intel", json!({"ioc": "zq7.example"}));
        session.ask("search_alerts", json!({"query": "zq7", "source": "bad"}));
        requests.extend(feed.server.take_requests());
        (requests.len() > 1).then_some(())
    });
    assert_eq!(format!("{:?}", requests[0]), format!("{:?}", requests[1]));
    assert!(!format!("{requests:?}").contains("zq7"));
}
