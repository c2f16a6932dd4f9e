//! The webhook, with a receiver on loopback, and the figures that the binary adds to `/metrics`.

use std::sync::mpsc;

use mcp_check::wire::{HttpRequest, Target};
use mcp_http::NewToken;
use serde_json::{Value, json};
use soc_core::port::Scope;
use soc_poll::stand_in::{Request, Response, Server};

use crate::support::{HttpServer, Ran, Sandbox, TRANSPORTS, eventually, json_lines};

const CONFIG: [&str; 2] = ["--config", "@soc.toml"];
const SOURCES: &str = "
[response]
isolate = ['/bin/true', '{host}']
release = ['/bin/true', '{host}']
[verdicts]
[[source]]
path = 'records'
";
const WEBHOOK: &str = "url_file = 'url'\nconsole_url = 'https://soc.example/console/'";
/// It is in the URL, and in all that a record or a caller says.
const HUSH: &str = "hush";

fn sandbox(url: &str, webhook: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("soc.toml", format!("{SOURCES}[webhook]\n{webhook}\n"));
    sandbox.write("url", format!("{url}/{HUSH}?sig={HUSH}\n"));
    sandbox.write("records/assets.csv", "hostname,ip,criticality\nhush-1,10.0.0.5,low\n");
    sandbox.write("records/a.json", r#"{"id": "hush-A", "title": "hush", "severity": "low"}"#);
    sandbox
}

/// It gives these replies, and 200 after them.
fn receiver(replies: Vec<Response>) -> Server {
    let mut replies = replies.into_iter();
    Server::start(move |_| replies.next().unwrap_or(Response::new(200, "ok"))).unwrap()
}

#[track_caller]
fn isolate(sandbox: &Sandbox) -> Ran {
    let words = ["call", "isolate_host", "hostname=hush-1", "reason=hush"];
    let ran = sandbox.run(&[&words[..], &CONFIG].concat());
    assert_eq!(ran.json()["state"], "pending");
    let mut own = ran.stderr.lines().filter(|line| !line.contains("tool_call"));
    assert!(ran.status == 0 && own.all(|line| !line.contains(HUSH)), "{ran:?}");
    ran
}

fn link(answer: &Value) -> String {
    format!("https://soc.example/console/requests/{}", answer["action_id"].as_str().unwrap())
}

fn bodies(requests: &[Request]) -> Vec<Value> {
    let bodies = Vec::from_iter(requests.iter().map(Request::json));
    assert!(!json!(bodies).to_string().contains(HUSH), "{bodies:?}");
    bodies
}

#[test]
fn each_new_request_is_announced_once_with_nothing_of_its_content() {
    for transport in TRANSPORTS {
        let receiver = receiver(Vec::new());
        let sandbox = sandbox(&receiver.url(), WEBHOOK);
        assert_eq!(sandbox.run(&["index", "--config", "@soc.toml"]).status, 0);
        let mut session = sandbox.connect(transport, &CONFIG);
        let host = json!({"hostname": "hush-1", "reason": HUSH});
        let verdict = json!({"id": "hush-A", "verdict": "benign", "reason": HUSH});
        let answers = [
            session.ask("isolate_host", host.clone()),
            session.ask("record_verdict", verdict.clone()),
        ];
        session.ask("isolate_host", host.clone());
        session.ask("record_verdict", verdict);
        isolate(&sandbox);
        // Messages keep their order, so any for the repeats would come before this one's.
        let last = session.ask("release_host", host);
        let mut requests = Vec::new();
        eventually("three messages", || {
            requests.extend(receiver.take_requests());
            (requests.len() >= 3).then_some(())
        });
        let sent =
            Vec::from_iter(bodies(&requests).iter().map(|it| json!([it["action"], it["url"]])));
        let expected = [("isolate", &answers[0]), ("verdict", &answers[1]), ("release", &last)];
        assert_eq!(sent, expected.map(|(action, answer)| json!([action, link(answer)])));
        assert_eq!((&*requests[0].path, &*requests[0].query), ("/hush", "sig=hush"));
    }
}

#[test]
fn call_sends_in_the_receivers_format_before_it_exits() {
    let send = |format: &str| {
        let receiver = receiver(vec![Response::new(503, "")]);
        let sandbox = sandbox(&receiver.url(), &format!("{WEBHOOK}\nformat = '{format}'"));
        let (link, requests) = (link(&isolate(&sandbox).json()), receiver.take_requests());
        assert_eq!(requests[1].header("Content-Type"), Some("application/json"));
        (link, bodies(&requests).remove(1))
    };
    let (link, slack) = send("slack");
    assert!(slack["text"].as_str().unwrap().contains(&format!("<{link}|")), "{slack}");
    let (link, teams) = send("teams");
    let card = &teams["attachments"][0];
    assert_eq!(
        json!([teams["type"], card["contentType"], card["content"]["actions"][0]["url"]]),
        json!(["message", "application/vnd.microsoft.card.adaptive", link])
    );
}

#[test]
fn a_message_that_cannot_be_delivered_is_logged_and_the_request_stands() {
    let elsewhere = receiver(Vec::new());
    let replies = [
        (Response::new(302, "").header("Location", elsewhere.url()), "HTTP 302"),
        (Response::new(404, HUSH), "HTTP 404"),
        (Response::new(429, "").header("Retry-After", 3600), "HTTP 429"),
    ];
    for (reply, words) in replies {
        let receiver = receiver(vec![reply]);
        let log = json_lines(&isolate(&sandbox(&receiver.url(), WEBHOOK)).stderr);
        let failed = log.iter().find(|line| line["event"] == "webhook_failed").unwrap();
        assert!(failed["message"].as_str().unwrap().contains(words), "{failed}");
        assert_eq!((receiver.take_requests().len(), elsewhere.take_requests().len()), (1, 0));
    }
}

#[test]
fn settings_that_cannot_work_stop_a_server_and_are_not_quoted() {
    let console = "console_url = 'https://soc.example'";
    for (url, webhook, words) in [
        ("http://hooks.example", WEBHOOK, "in the clear"),
        ("https://kim:hush@hooks.example", WEBHOOK, "no user or password"),
        ("", WEBHOOK, "must start with https://"),
        ("", &format!("{console}\nurl = 'hush'"), "`url_env`"),
        ("", &format!("{console}\nurl_env = 'hush'"), "`url_env` names is not set"),
        ("", console, "one of `url_env` and `url_file`"),
        ("", &format!("{WEBHOOK}\nformat = 'hush'"), "slack, teams or json"),
        ("", "url_file = 'url'\nconsole_url = 'javascript:hush'", "`console_url`"),
        ("https://hooks.example", &format!("{WEBHOOK}\nca_file = 'url'"), "no PEM certificate"),
    ] {
        // With no input, a server that starts files nothing and ends at once.
        let ran = sandbox(url, webhook).run(&["stdio", "--config", "@soc.toml"]);
        ran.fails_saying(words);
        assert!(!ran.stderr.contains(HUSH), "{ran:?}");
    }
}

fn get(server: &HttpServer, path: &str, token: &NewToken) -> String {
    let request =
        HttpRequest::new("GET").header("Authorization", &format!("Bearer {}", token.secret()));
    Target::http(&server.url).open().unwrap().send_http(&request.path(path)).unwrap().body
}

#[test]
fn a_call_does_not_wait_for_the_receiver_and_its_failures_are_counted() {
    let (release, released) = mpsc::channel::<u16>();
    let receiver =
        Server::start(move |_| Response::new(released.recv().unwrap_or(200), "")).unwrap();
    let token = NewToken::generate("all", &[Scope::Respond, Scope::Metrics]).unwrap();
    let sandbox = sandbox(&receiver.url(), &format!("{WEBHOOK}\n{}", token.config()));
    assert_eq!(sandbox.run(&["index", "--config", "@soc.toml"]).status, 0);
    let server = sandbox.http(&CONFIG);
    let mut client = Target::http(&server.url)
        .header("Authorization", format!("Bearer {}", token.secret()))
        .connect()
        .unwrap();
    for tool in ["isolate_host", "release_host"] {
        let answer = client.call_tool(tool, json!({"hostname": "hush-1"})).unwrap().body();
        assert_eq!(answer["state"], "pending");
    }
    [500, 200, 400].into_iter().for_each(|status| release.send(status).unwrap());
    let text = eventually("a lost message", || {
        Some(get(&server, "/metrics", &token)).filter(|it| it.contains("webhook_lost_total 1"))
    });
    for line in ["webhook_sent_total 1", "webhook_failures_total 2", "pending_requests 2"] {
        assert!(text.contains(&format!("\nsoc_mcp_{line}\n")), "{text}");
    }
    assert!(text.contains("audit_lost_events_total 0") && !text.contains(HUSH), "{text}");

    assert!(text.contains("actions_needing_attention 0"), "{text}");

    let started = json_lines(&server.log()).into_iter().find(|it| it["event"] == "listening");
    assert_eq!(started.unwrap()["console"], server.url.replace("/mcp", "/console"));
    assert!(get(&server, "/", &token).contains("href=\"/console\""));
}
