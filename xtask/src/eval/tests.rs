//! The whole loop, with the real server and a scripted endpoint on loopback.

use std::sync::mpsc;

use clap::Parser;
use soc_poll::stand_in::{Response, Server};

use super::conversation::Stop;
use super::*;

#[derive(Parser)]
struct Cli {
    #[command(flatten)]
    args: Args,
}

/// `cargo test --workspace` has built it beside the folder of the tests.
fn binary() -> PathBuf {
    let binary = std::env::current_exe().unwrap().parent().unwrap().with_file_name("soc-mcp");
    assert!(binary.exists(), "these tests need the product: run `cargo test --workspace`");
    binary
}

fn args(flags: &str) -> Args {
    Cli::parse_from(["eval"].into_iter().chain(flags.split_whitespace())).args
}

fn reply(message: Value) -> Response {
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 7});
    Response::json(200, &json!({"choices": [{"message": message}], "usage": usage}))
}

fn says(text: &str) -> Response {
    reply(json!({"content": text}))
}

fn calls(name: &str, arguments: impl Into<Value>) -> Response {
    let function = json!({"name": name, "arguments": arguments.into()});
    reply(json!({"content": null, "tool_calls": [{"function": function}]}))
}

fn evaluate(endpoint: &Server, flags: &str) -> Result<Vec<Outcome>> {
    let (args, mut questions) = (args(flags), questions::all()?);
    questions.retain(|it| args.only.contains(&it.name));
    let endpoint = Endpoint::new(&endpoint.url(), "scripted", Some("k3y".into()))?;
    ask_all(&binary(), &endpoint, &questions, &args)
}

/// Its last reply comes again and again.
fn scripted(replies: Vec<Response>) -> Server {
    let mut replies =
        replies.clone().into_iter().chain(replies.last().cloned().into_iter().cycle());
    Server::start(move |_| replies.next().unwrap()).unwrap()
}

fn grade(replies: Vec<Response>, flags: &str) -> Grade {
    evaluate(&scripted(replies), &format!("--only mimikatz {flags}")).unwrap()[0].grade
}

fn search() -> Response {
    calls("search_alerts", r#"{"query": "mimikatz"}"#)
}

#[test]
fn the_server_gives_every_known_answer_and_a_wrong_one_is_found() {
    let mut checked = checked_questions(&binary(), &args("")).unwrap();
    assert_eq!(checked.len(), questions::all().unwrap().len());
    let (mut server, _state) = serve(&binary(), "small").unwrap();
    checked[0].text += " Is it fs-01?";
    assert!(checked[0].check(&mut server).unwrap_err().to_string().contains("away"));
    checked[0].answer = "dc-01".into();
    assert!(checked[0].check(&mut server).unwrap_err().to_string().contains("the server gives"));
}

#[test]
fn a_model_that_mends_its_calls_and_reads_the_result_scores() {
    let endpoint = scripted(vec![
        calls("search_alerts", "{\"query\": "),
        calls("find_evil", ""),
        calls("search_alerts", json!({"q": "mimikatz"})),
        search(),
        says("It ran there.\n**Answer:** `WKS-104`."),
    ]);
    let outcomes = evaluate(&endpoint, "--only mimikatz --tools small --require-call").unwrap();
    let summary = summary(&outcomes);
    assert!(
        summary.starts_with("1 of 1 right; calls 4, refused 3; 500 tokens in, 35 out"),
        "{summary}"
    );

    let requests = endpoint.take_requests();
    let (first, last) = (requests[0].json(), requests[4].json());
    assert_eq!(requests[0].header("Authorization"), Some("Bearer k3y"));
    assert_eq!([&first["tool_choice"], &last["tool_choice"]], ["required", "auto"]);
    assert!(first["tools"][1]["function"]["parameters"]["properties"]["query"].is_object());
    assert!(!first["messages"].to_string().contains("wks-104"));
    let messages = &last["messages"];
    assert!(messages[7]["content"].as_str().unwrap().contains("unknown_argument"));
    assert!(messages[9]["content"].as_str().unwrap().contains("Credential dumping"));
    assert_eq!(messages[9]["tool_call_id"], messages[8]["tool_calls"][0]["id"]);
}

#[test]
fn guessing_and_listing_everything_do_not_score() {
    let right = || says("ANSWER: wks-104");
    assert_eq!(grade(vec![right()], ""), Grade::NoCall);
    assert_eq!(grade(vec![calls("list_sources", "{}"), right()], ""), Grade::Guessed);
    for hedge in
        ["ANSWER: fs-01, wks-104", "ANSWER: fs-01\nANSWER: wks-104", "wks-104 or fs-01", ""]
    {
        assert_eq!(grade(vec![search(), says(hedge)], ""), Grade::Wrong, "{hedge}");
    }
}

#[test]
fn a_number_inside_a_time_is_no_evidence() {
    let question = questions::all().unwrap().into_iter().find(|it| it.name == "last-day").unwrap();
    let after = |result: &str| {
        question.grade(&Conversation {
            messages: Vec::new(),
            reply: Ok("ANSWER: 18".into()),
            calls: 1,
            results: vec![result.into()],
            tokens: None,
            elapsed: Default::default(),
        })
    };
    assert_eq!(after(r#"{"total":18}"#), Grade::Right);
    assert_eq!(after(r#"{"last":"2025-03-18T18:18:18Z","total":118}"#), Grade::Guessed);
}

#[test]
fn each_limit_ends_a_conversation() {
    let unmetered =
        json!({"choices": [{"message": {"tool_calls": [{"function": {"name": "list_sources"}}]}}]});
    let too_long = json!({"error": {"type": "exceed_context_size_error"}});
    let garbled = json!({"error": {"message": "Failed to parse input at pos 22: <tool_call>"}});
    for (reply, flags, limit, requests) in [
        (search(), "--max-turns 3", Stop::Turns, 3),
        (search(), "--max-calls 1", Stop::Calls, 2),
        (search(), "--max-tokens 200", Stop::Tokens, 2),
        (Response::json(200, &unmetered), "--max-tokens 200", Stop::Tokens, 1),
        (Response::json(400, &too_long), "", Stop::Context, 1),
        (Response::json(500, &garbled), "", Stop::GarbledCall, 1),
    ] {
        let endpoint = scripted(vec![reply]);
        let outcomes = evaluate(&endpoint, &format!("--only mimikatz {flags}")).unwrap();
        assert_eq!(
            (outcomes[0].grade, endpoint.take_requests().len()),
            (Grade::Stopped(limit), requests)
        );
    }
    let (_until_the_end, waiting) = mpsc::channel::<()>();
    let silent =
        Server::start(move |_| waiting.recv().map_or_else(|_| says(""), |()| says(""))).unwrap();
    let outcomes = evaluate(&silent, "--only mimikatz --max-seconds 1").unwrap();
    assert_eq!(outcomes[0].grade, Grade::Stopped(Stop::Time));
}

#[test]
fn an_endpoint_that_fails_gives_no_score() {
    for reply in [Response::new(401, "bad key k3y\u{1b}[2J"), Response::new(200, "<html>")] {
        let error =
            format!("{:#}", evaluate(&scripted(vec![reply]), "--only worst").err().unwrap());
        assert!(error.contains("no score") && !error.contains("k3y") && !error.contains('\u{1b}'));
    }
    assert!(Endpoint::new("http://models.example/v1", "m", Some("k3y".into())).is_err());
}
