//! `feed`.

use std::time::Duration;

use serde_json::json;
use soc_poll::stand_in::{Response, Server};

use crate::support::{SECRET, Setup};

#[test]
fn a_delisted_indicator_goes() {
    let mut lists =
        ["a.example.net\nb.example.net\n", "b.example.net\nc.example.net\n"].into_iter();
    let server = Server::start(move |_| Response::new(200, lists.next().unwrap())).unwrap();
    let url = format!("{}/API_KEY/list.txt?auth-key=API_KEY", server.url());
    let setup = Setup::new(json!({"service": "feed", "url": url, "api_key_file": "secret"}));
    assert_eq!(setup.poll().unwrap().added, 2);
    setup.wait(Duration::from_hours(1));
    setup.poll().unwrap();
    assert_eq!(setup.indicators(), ["b.example.net", "c.example.net"]);
    let request = server.take_requests().remove(0);
    assert_eq!(request.path, format!("/{SECRET}/list.txt"));
    assert_eq!(request.parameter("auth-key").as_deref(), Some(SECRET));
    assert_eq!(request.header("Authorization"), None);
}
