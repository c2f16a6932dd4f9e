//! A cluster in the configuration. The one here is always down.

use std::net::{Ipv4Addr, TcpListener, TcpStream};

use serde_json::json;

use crate::support::Sandbox;

/// A port that is taken, and on which nothing listens: the near end of a connection.
struct ClosedPort {
    stream: TcpStream,
    _far_end: TcpListener,
}

impl ClosedPort {
    fn new() -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        Self {
            stream: TcpStream::connect(listener.local_addr().unwrap()).unwrap(),
            _far_end: listener,
        }
    }

    fn sandbox(&self, more: &str) -> Sandbox {
        let (sandbox, address) = (Sandbox::new(), self.stream.local_addr().unwrap());
        let source = format!(
            "[[source]]\nopensearch = 'http://{address}'\nindex = 'siem'\nformat = 'wazuh'"
        );
        sandbox.write("soc.toml", format!("{source}\n{more}\n"));
        sandbox.write("a.json", r#"{"id": "A-1", "title": "words", "severity": "low"}"#);
        sandbox
    }
}

const SEARCH: [&str; 5] = ["call", "search_alerts", "query=words", "--config", "@soc.toml"];

#[test]
fn a_cluster_that_is_down_is_unavailable_and_the_log_says_why() {
    let port = ClosedPort::new();
    let ran = port.sandbox("").run(&SEARCH);
    assert_eq!(ran.json()["error"]["code"], "unavailable");
    assert!(
        ran.stderr.contains("connection was refused") && !ran.stdout.contains("127.0.0.1"),
        "{ran:?}"
    );
}

#[test]
fn files_answer_beside_it_and_coverage_names_it() {
    let port = ClosedPort::new();
    let sandbox = port.sandbox("[[source]]\npath = 'a.json'");
    let ran = sandbox.run(&SEARCH);
    let (answer, coverage) = (ran.json(), &ran.json()["coverage"]);
    assert_eq!(
        json!([answer["total"], coverage["complete"], coverage["warnings"][0]["source"]]),
        json!([1, false, "siem"])
    );
    assert!(!ran.stdout.contains("127.0.0.1"), "{ran:?}");
    let indexed = sandbox.run(&["index", "--json", "--config", "@soc.toml"]);
    assert_eq!((indexed.status, &indexed.json()["files"][1]["path"]), (1, &json!("siem")));
}

#[test]
fn a_mistake_in_its_settings_stops_the_start() {
    let port = ClosedPort::new();
    for (more, words) in [
        ("password = 'zq7'", "line 5: unknown field `password`"),
        ("max_concurrent = 0", "line 1: `max_concurrent`"),
        ("api_key_env = 'zq7'", "`api_key_env` names is not set"),
        ("[[source]]\npath = 'a.json'\nname = 'SIEM'", "two sources are called `siem`"),
    ] {
        let ran = port.sandbox(more).run(&SEARCH);
        ran.fails_saying(words);
        assert!(!ran.stderr.contains("zq7"), "{ran:?}");
    }
}
