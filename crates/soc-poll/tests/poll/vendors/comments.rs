//! One comment and never two, at each service that takes them.

use std::ops::ControlFlow::{Break, Continue};
use std::sync::mpsc;

use serde_json::json;
use soc_core::record::RecordKind::{self, Alerts, Incidents};
use soc_poll::stand_in::{Request, Response};
use soc_poll::{Cause, Comment, Failure};

use super::stand_ins::Commented;
use super::{Polling, falcon, graph, thehive};

const MARKER: &str = "soc-mcp act-1/1:";
const SENT: &str = "soc-mcp act-1/1: Benign: the \"backup\" job.";

pub(super) struct Case<S> {
    pub(super) polling: Polling<S>,
    kind: RecordKind,
    id: &'static str,
}

impl<S: Commented> Case<S> {
    pub(super) fn new(service: S, kind: RecordKind, id: &'static str) -> Self {
        Self { polling: Polling::with_keys(service, json!({"write_back": true})), kind, id }
    }

    fn add_as(&self, key: &str, words: &str) -> Result<(), Failure> {
        let (setup, marker) = (&self.polling.setup, format!("soc-mcp {key}:"));
        let text = format!("{marker} {words}");
        let comment = Comment::new(self.kind, self.id, &marker, &text);
        setup.source.add_comment(&setup.state(), &comment, |_| Continue(()))
    }

    pub(super) fn add(&self) -> Result<(), Failure> {
        self.add_as("act-1/1", "Benign: the \"backup\" job.")
    }

    /// Tries, and gives up where it would have to wait.
    fn add_without_waiting(&self) -> Result<(), Failure> {
        let (setup, comment) =
            (&self.polling.setup, Comment::new(self.kind, self.id, MARKER, SENT));
        setup.source.add_comment(&setup.state(), &comment, |progress| {
            let waits = progress.pause.is_some() || progress.waits_for_other;
            if waits { Break(()) } else { Continue(()) }
        })
    }

    /// Ours, as the service has them.
    fn comments(&self) -> Vec<String> {
        let mut texts = self.polling.shared.lock().unwrap().service.comments(self.id);
        texts.retain(|text| text.contains("soc-mcp"));
        texts
    }

    fn sends(&self) -> usize {
        self.polling.requests("").iter().filter(|it| is_send(it)).count()
    }

    fn receipt(&self) -> std::path::PathBuf {
        self.polling.setup.state().join("write-back/soc-mcp-act-1-1-")
    }

    /// The service takes each comment, and then this is its reply.
    fn spoil_sends(&self, spoil: fn(Response) -> Response) {
        self.polling.hook(move |_, request, own| if is_send(request) { spoil(own) } else { own });
    }
}

fn is_send(request: &Request) -> bool {
    request.method == "PATCH" || (request.method == "POST" && request.path.contains("/comment"))
}

/// Runs `$test` on an alert and an incident of each service.
macro_rules! everywhere {
    ($test:ident) => {
        $test(Case::new(thehive::records(), Alerts, "~1"));
        $test(Case::new(thehive::records(), Incidents, "2"));
        $test(Case::new(graph::records(), Alerts, "a1"));
        $test(Case::new(graph::records(), Incidents, "71"));
        $test(Case::new(falcon::records(), Alerts, "c:ind:1"));
    };
}

fn hive() -> Case<impl Commented> {
    Case::new(thehive::records(), Alerts, "~1")
}

#[test]
fn a_comment_is_added_once_even_if_all_that_was_noted_of_it_is_lost() {
    fn test(case: Case<impl Commented>) {
        case.add().unwrap();
        std::fs::remove_file(case.receipt()).unwrap();
        case.add().unwrap();
        assert_eq!(case.comments(), [SENT]);
        case.add_as("act-1/12", "Another.").unwrap();
        assert_eq!(case.comments(), [SENT, "soc-mcp act-1/12: Another."]);
    }
    everywhere!(test);
}

#[test]
fn a_lost_reply_makes_no_second_comment() {
    fn test(case: Case<impl Commented>) {
        let spoilers: [fn(Response) -> Response; 4] = [
            |own| own.cut_at(1),
            |_| Response::new(504, ""),
            |_| Response::new(500, ""),
            |_| Response::new(307, "").header("Location", "/api/v1/alert/~1/comment"),
        ];
        for (number, spoil) in spoilers.into_iter().enumerate() {
            case.spoil_sends(spoil);
            case.add_as(&format!("act-{number}"), "Benign.").unwrap_err();
            case.add_as(&format!("act-{number}"), "Benign.").unwrap();
            assert_eq!((case.sends(), case.comments().len()), (1, number + 1));
        }
    }
    everywhere!(test);
}

#[test]
fn nothing_is_sent_unless_the_comments_can_be_read() {
    fn test(case: Case<impl Commented>) {
        let replies = [
            Response::new(500, ""),
            Response::new(200, "<html>Log in</html>"),
            Response::json(200, &json!({})),
            Response::json(200, &json!([{"text": "in another form"}])),
        ];
        for reply in replies {
            case.polling.hook(move |_, request, own| {
                if is_send(request) || request.path.ends_with("token") {
                    own
                } else {
                    reply.clone()
                }
            });
            case.add().unwrap_err();
        }
        assert_eq!(case.sends(), 0);
        case.polling.mend();
        case.add().unwrap();
        assert_eq!(case.comments(), [SENT]);
    }
    everywhere!(test);
}

/// From now on TheHive takes comments, and does not show them.
fn lag(case: &Case<impl Commented>, reply: Option<u16>) {
    case.polling.hook(move |_, request, own| match is_send(request) {
        true => reply.map_or(own, |status| Response::new(status, "")),
        false => Response::json(200, &json!([])),
    });
}

#[test]
fn a_comment_that_was_taken_is_not_sent_again_while_it_does_not_show() {
    let case = hive();
    lag(&case, None);
    case.add().unwrap();
    case.add().unwrap();
    assert_eq!(case.comments(), [SENT]);
}

#[test]
fn a_comment_that_may_have_arrived_gets_time_to_show() {
    for status in [500, 504] {
        let case = hive();
        lag(&case, Some(status));
        case.add().unwrap_err();
        assert_eq!(case.add_without_waiting().unwrap_err().cause, Cause::Stopped);
        // It shows only at the look that follows the wait.
        let mut looks = 0;
        case.polling.hook(move |_, _, own| {
            looks += 1;
            if looks == 1 { Response::json(200, &json!([])) } else { own }
        });
        case.add().unwrap();
        assert_eq!(case.comments(), [SENT]);
    }
}

#[test]
fn an_attempt_is_on_disk_before_it_is_made_and_keeps_others_out() {
    let (case, (arrived, arrival), (release, released)) =
        (hive(), mpsc::channel(), mpsc::channel());
    case.polling.hook(move |_, request, own| {
        if is_send(request) {
            arrived.send(()).unwrap();
            let _: Result<(), _> = released.recv();
        }
        own
    });
    std::thread::scope(|scope| {
        let first = scope.spawn(|| case.add());
        arrival.recv().unwrap();
        // This is what a process leaves that is killed now.
        let noted = std::fs::read_to_string(case.receipt()).unwrap();
        let (setup, mut waits) = (&case.polling.setup, false);
        let comment = Comment::new(Alerts, "~1", MARKER, SENT);
        let second = setup.source.add_comment(&setup.state(), &comment, |progress| {
            waits = progress.waits_for_other;
            Break(())
        });
        drop(release);
        first.join().unwrap().unwrap();
        assert_eq!((noted.trim(), waits), ("2026-03-01T12:00:30Z", true), "{second:?}");
    });
    assert_eq!(case.comments(), [SENT]);
}

#[test]
fn a_refusal_says_what_is_needed_and_the_next_attempt_does_not_wait() {
    fn test<S: Commented>(case: Case<S>) {
        case.polling.change(|service, _| service.let_comment(false));
        let failure = case.add().unwrap_err();
        assert_eq!(failure.cause, Cause::NoPermission);
        assert!(failure.message.contains("; to comment it needs "), "{failure}");
        case.polling.change(|service, _| service.let_comment(true));
        case.add_without_waiting().unwrap();
        assert_eq!(case.comments(), [SENT]);
    }
    everywhere!(test);
}

#[test]
fn a_record_that_is_gone_gets_no_comment() {
    fn test<S: Commented>(case: Case<S>) {
        let failure = Case { id: "9", ..case }.add().unwrap_err();
        assert_eq!(failure.cause, Cause::NoRecord, "{failure}");
    }
    everywhere!(test);
}

#[test]
fn an_id_cannot_lead_to_another_path() {
    for id in ["", ".", "..", "../incidents/71", "a1/", "a1?x", "a1#", "a%31", "$count", "a1\n"] {
        let (hive, graph) =
            (Case::new(thehive::records(), Alerts, id), Case::new(graph::records(), Alerts, id));
        for failure in [hive.add().unwrap_err(), graph.add().unwrap_err()] {
            assert!(failure.message.contains("cannot stand in a URL"), "{id:?}: {failure}");
        }
        assert_eq!(hive.polling.requests("").len() + graph.polling.requests("").len(), 0);
    }
}

#[test]
fn a_text_cannot_pass_for_another_comment() {
    let case = hive();
    case.add_as("act-2", MARKER).unwrap();
    case.add().unwrap();
    assert_eq!(case.comments()[1..], [SENT]);
}

#[test]
fn a_long_text_is_cut_to_what_graph_takes() {
    let case = Case::new(graph::records(), Incidents, "71");
    case.add_as("act-1", &"🙂".repeat(2000)).unwrap();
    assert!(case.comments()[0].ends_with("🙂…"));
}

#[test]
fn without_write_back_nothing_is_sent() {
    let case = Case { polling: Polling::new(thehive::records()), kind: Alerts, id: "~1" };
    case.add().unwrap_err();
    assert_eq!(case.polling.requests("").len(), 0);
}
