//! Verdicts as comments in a stand-in for TheHive, from each command that sends them.

use std::process::Stdio;
use std::sync::{Arc, Mutex, mpsc};

use serde_json::{Value, json};
use soc_poll::stand_in::{Request, Response, Server};

use super::{CONFIG, configured, run, sync};
use crate::support::{Sandbox, TRANSPORTS, eventually};

const WAIT: std::time::Duration = std::time::Duration::from_mins(1);

/// It runs in place of the reply to a comment, and says whether the comment is stored.
type Fault = Box<dyn FnMut() -> (bool, Response) + Send>;

/// It has the alerts `~1` and `~2`, and the case 7.
#[derive(Default)]
struct Hive {
    /// Each with the id that it was sent for.
    comments: Vec<(String, String)>,
    fault: Option<Fault>,
    attempts: usize,
    /// In milliseconds. A poll leaves out a case that is older than `history`.
    created: u64,
}

impl Hive {
    fn answer(&mut self, request: &Request) -> Response {
        let body = request.json();
        if let ["", "api", "v1", _, id, "comment"] = Vec::from_iter(request.path.split('/'))[..] {
            self.attempts += 1;
            let taken = || (true, Response::json(201, &json!({})));
            let (is_stored, reply) = self.fault.as_mut().map_or_else(taken, |fault| fault());
            let comment = (id.into(), body["message"].as_str().unwrap().into());
            self.comments.extend(is_stored.then_some(comment));
            return reply;
        }
        let steps = body["query"].as_array().unwrap();
        let record = |id: &str, kind: &str| {
            json!({
                "_id": id, "_type": kind, "_createdAt": self.created, "title": "Backup",
                "date": self.created, "severity": 2, "status": "New", "stage": "New",
                "source": "edr", "sourceRef": id, "type": "edr", "tlp": 2, "number": 7,
            })
        };
        let rows = match steps[0]["_name"].as_str().unwrap() {
            _ if steps.last().unwrap()["from"].as_u64() > Some(0) => Vec::new(),
            "listAlert" => vec![record("~1", "Alert"), record("~2", "Alert")],
            "listCase" => vec![record("~3", "Case")],
            _ if steps[1]["_name"] == "comments" => {
                let own = self.comments.iter().filter(|(id, _)| steps[0]["idOrName"] == *id);
                own.map(|(_, text)| json!({"message": text})).collect()
            }
            _ => Vec::new(),
        };
        Response::json(200, &rows.into())
    }
}

struct Soc {
    sandbox: Sandbox,
    hive: Arc<Mutex<Hive>>,
    _server: Server,
}

fn source(url: &str) -> String {
    format!(
        "[[source]]\nservice = 'thehive'\nurl = '{url}'\napi_key_file = 'key'\nwrite_back = true\n"
    )
}

impl Soc {
    fn new() -> Self {
        let created = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() * 1000;
        let hive = Arc::new(Mutex::new(Hive { created, ..Hive::default() }));
        let own = Arc::clone(&hive);
        let server = Server::start(move |request| own.lock().unwrap().answer(request)).unwrap();
        let more = "[[source]]\npath = 'a.json'\n[verdicts]\n";
        let sandbox = configured(&(source(&server.url()) + more));
        sync(sandbox.write("key", "secret"));
        Self { sandbox, hive, _server: server }
    }

    fn ask(&self, id: &str) -> String {
        let words =
            ["call", "record_verdict", &format!("id={id}"), "verdict=benign", "reason=Ours"];
        let answer = run(&self.sandbox, &words).json();
        answer["action_id"].as_str().unwrap_or_else(|| panic!("{answer}")).into()
    }

    fn approve(&self, id: &str) -> String {
        let action = self.ask(id);
        let ran = run(&self.sandbox, &["approvals", "approve", &action, "--yes"]);
        assert_eq!(ran.status, 0, "{ran:?}");
        action
    }

    /// As from a shell that lacks the secret, which sends nothing.
    fn approve_unsent(&self, id: &str) -> String {
        self.sandbox.write("key", "");
        let action = self.approve(id);
        assert_eq!(self.state(&action), "pending");
        self.sandbox.write("key", "secret");
        action
    }

    fn state(&self, action: &str) -> Value {
        let words = ["call", "get_action_status", &format!("action_id={action}")];
        run(&self.sandbox, &words).json()["write_back"].take()
    }

    fn wait_until_sent(&self, action: &str) {
        eventually("the comment to be sent", || (self.state(action) == "sent").then_some(()));
    }

    fn fail(&self, status: Option<u16>) {
        let fault = |status| Box::new(move || (false, Response::new(status, ""))) as Fault;
        self.hive.lock().unwrap().fault = status.map(fault);
    }

    fn commented(&self) -> Vec<String> {
        self.hive.lock().unwrap().comments.iter().map(|(id, _)| id.clone()).collect()
    }
}

#[test]
fn only_an_approved_verdict_on_the_services_own_record_becomes_a_comment() {
    let soc = Soc::new();
    soc.ask("~2");
    soc.approve("A-1");
    let action = soc.approve("~1");
    soc.approve("thehive:7");
    assert_eq!(soc.state(&action), "sent");
    sync(&soc.sandbox);
    assert_eq!(soc.commented(), ["~1", "7"]);
    let text = soc.hive.lock().unwrap().comments[0].1.clone();
    assert!([&action, "benign", "Ours"].iter().all(|part| text.contains(part)), "{text}");
}

#[test]
fn a_refused_comment_fails_sync_and_is_sent_by_the_next_server() {
    for transport in TRANSPORTS {
        let soc = Soc::new();
        soc.fail(Some(403));
        let action = soc.approve("~1");
        let ran = run(&soc.sandbox, &["sync", "--json"]);
        let entry = &ran.json()["comments"][0];
        assert_eq!(
            json!([ran.status, entry["action_id"], entry["cause"], soc.state(&action)]),
            json!([1, action, "no_permission", "retrying"])
        );
        let listed = || run(&soc.sandbox, &["approvals", "list"]).stdout;
        assert!(listed().contains("Attention Its comment is retrying"), "{}", listed());
        assert_eq!(run(&soc.sandbox, &["approvals", "acknowledge", &action]).status, 0);
        assert!(!listed().contains("Attention"));
        soc.fail(None);
        let _session = soc.sandbox.connect(transport, &CONFIG);
        soc.wait_until_sent(&action);
        assert_eq!(soc.commented(), ["~1"]);
    }
}

#[test]
fn a_running_server_sends_what_another_process_approves_and_tries_again() {
    let soc = Soc::new();
    let (attempt, attempts) = mpsc::channel();
    soc.hive.lock().unwrap().fault = Some(Box::new(move || {
        attempt.send(()).unwrap();
        (false, Response::new(503, ""))
    }));
    let server = soc.sandbox.http(&CONFIG);
    // The approver has no secret, and the server keeps its own.
    let config = std::fs::read_to_string(soc.sandbox.path("soc.toml")).unwrap();
    let action = soc.ask("~1");
    soc.sandbox.write("other/soc.toml", config.replace("a.json", "../a.json"));
    let approve = ["approvals", "approve", &action, "--yes", "--config", "@other/soc.toml"];
    assert_eq!(soc.sandbox.run(&approve).status, 0);
    attempts.recv_timeout(WAIT).unwrap();
    soc.fail(None);
    soc.wait_until_sent(&action);
    assert_eq!(soc.commented(), ["~1"]);
    assert!(server.log().contains("comment_unsent"), "{}", server.log());
}

#[test]
fn a_server_that_is_killed_while_it_sends_leaves_one_comment() {
    let soc = Soc::new();
    let action = soc.approve_unsent("~1");
    let ((arrived, arrival), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
    soc.hive.lock().unwrap().fault = Some(Box::new(move || {
        arrived.send(()).unwrap();
        let _ = released.recv();
        (true, Response::json(201, &json!({})))
    }));
    let server = soc.sandbox.http(&CONFIG);
    arrival.recv_timeout(WAIT).unwrap();
    drop(server);
    drop(release);
    assert_eq!(soc.state(&action), "pending");
    sync(&soc.sandbox);
    assert_eq!((soc.state(&action), soc.commented()), (json!("sent"), vec!["~1".into()]));
}

#[test]
fn processes_that_try_at_once_send_each_comment_once() {
    let soc = Soc::new();
    let actions = ["~1", "~2"].map(|id| soc.approve_unsent(id));
    let start = |_| {
        let mut sync = soc.sandbox.command(&["sync", "--config", "@soc.toml"]);
        sync.stdout(Stdio::null()).spawn().unwrap()
    };
    for mut child in [(); 4].map(start) {
        assert!(child.wait().unwrap().success());
    }
    assert_eq!(actions.map(|action| soc.state(&action)), ["sent"; 2]);
    assert_eq!(soc.hive.lock().unwrap().attempts, 2);
}

#[test]
fn a_withdrawal_is_a_second_comment_and_does_not_overtake_the_first() {
    let soc = Soc::new();
    let action = soc.approve_unsent("~1");
    let mut replies = [(false, 503)].into_iter();
    soc.hive.lock().unwrap().fault = Some(Box::new(move || {
        let (is_stored, status) = replies.next().unwrap_or((true, 201));
        (is_stored, Response::json(status, &json!({})))
    }));
    let ran = run(&soc.sandbox, &["verdicts", "withdraw", &action, "--reason", "Not ours"]);
    assert!(ran.status == 0 && ran.stderr.contains("does not have the comment yet"), "{ran:?}");
    sync(&soc.sandbox);
    let comments = soc.hive.lock().unwrap().comments.clone();
    let withdraws = Vec::from_iter(comments.iter().map(|(_, text)| text.contains("withdrawn")));
    assert_eq!(withdraws, [false, true]);
}

#[test]
fn a_comment_goes_only_to_the_source_of_its_record() {
    let (soc, other) = (Soc::new(), Server::start(|_| Response::json(200, &json!([]))).unwrap());
    let config = std::fs::read_to_string(soc.sandbox.path("soc.toml")).unwrap();
    soc.sandbox.write("soc.toml", source(&other.url()) + "name = 'other'\n" + &config);
    soc.approve("~1");
    assert_eq!((soc.commented(), other.take_requests().len()), (vec!["~1".into()], 0));
}

#[test]
fn write_back_needs_verdicts() {
    let sandbox = configured(&source("https://hive.example"));
    run(&sandbox, &["manifest"]).fails_saying("add a [verdicts] section");
}
