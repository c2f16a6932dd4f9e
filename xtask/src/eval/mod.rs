//! `cargo xtask eval`: a model answers an analyst's questions through the real server.

mod conversation;
mod endpoint;
mod questions;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use mcp_check::wire::{Client, Target};
use serde_json::{Value, json};
use tempfile::TempDir;

use self::conversation::{Conversation, Limits};
use self::endpoint::{Endpoint, Tokens};
use self::questions::{Grade, Question};
use crate::project;
use crate::style::{BAD, GOOD, heading};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cargo xtask eval
  cargo xtask eval --url http://127.0.0.1:11434/v1 --model MODEL --tools small")]
pub(crate) struct Args {
    /// An OpenAI-compatible API, without /chat/completions. Without it, only the known answers are checked
    #[arg(long, requires = "model")]
    url: Option<String>,
    /// The model's name there
    #[arg(long, requires = "url")]
    model: Option<String>,
    /// The environment variable that holds the API's key
    #[arg(long, value_name = "NAME", requires = "url")]
    api_key_env: Option<String>,
    /// The server's --tools. A question that needs another tool is left out
    #[arg(long, default_value = "alerts,events,intel,incidents")]
    tools: String,
    /// Ask only these questions
    #[arg(long, value_name = "NAME,NAME", value_delimiter = ',')]
    only: Vec<String>,
    /// Ask the endpoint to make each first reply a call
    #[arg(long)]
    require_call: bool,
    #[command(flatten)]
    limits: Limits,
    /// Write each conversation to this file, as a line of JSON
    #[arg(long, value_name = "FILE")]
    transcript: Option<PathBuf>,
    /// Serve with this binary instead of building one
    #[arg(long)]
    binary: Option<PathBuf>,
}

/// How a model did on one question.
struct Outcome {
    grade: Grade,
    conversation: Conversation,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let binary = args.binary.clone().map_or_else(project::build_binary, Ok)?;
    let questions = checked_questions(&binary, args)?;
    let Some((url, model)) = args.url.as_ref().zip(args.model.as_ref()) else {
        println!("Give --url and --model to put them to a model.");
        return Ok(());
    };
    let key =
        |name: &String| std::env::var(name).ok().with_context(|| format!("{name} is not set"));
    let endpoint = Endpoint::new(url, model, args.api_key_env.as_ref().map(key).transpose()?)?;
    heading(&format!("{model}, with --tools {}", args.tools));
    println!("\n{}", summary(&ask_all(&binary, &endpoint, &questions, args)?));
    Ok(())
}

/// The demo over stdio. Each has a new state folder, so that its records have only just ended.
fn serve(binary: &Path, tools: &str) -> Result<(Client, TempDir)> {
    let state = tempfile::tempdir()?;
    let words = ["stdio", "--demo", "--tools", tools, "--state"].map(OsString::from);
    let command = [binary.into()].into_iter().chain(words).chain([state.path().into()]);
    Ok((Target::stdio(command).env_remove("SOC_MCP_DEMO_END").connect()?, state))
}

/// The chosen questions that these tools can answer, once the server has given each known answer.
fn checked_questions(binary: &Path, args: &Args) -> Result<Vec<Question>> {
    let mut questions = questions::all()?;
    let names = Vec::from_iter(questions.iter().map(|it| it.name.clone()));
    for name in &args.only {
        ensure!(
            names.contains(name),
            "no question is named {name}. There are: {}",
            names.join(", ")
        );
    }
    let (mut server, _state) = serve(binary, &args.tools)?;
    let tools = server.list_tools()?;
    let is_listed = |name: &str| tools.iter().any(|tool| tool.get("name") == Some(&json!(name)));
    questions
        .retain(|it| is_listed(&it.tool) && (args.only.is_empty() || args.only.contains(&it.name)));
    ensure!(!questions.is_empty(), "these tools can answer none of the questions");
    questions.iter().try_for_each(|question| question.check(&mut server))?;
    println!(
        "{} of the {} questions are chosen and have their tools. The server gives each known answer.",
        questions.len(),
        names.len()
    );
    Ok(questions)
}

fn ask_all(
    binary: &Path,
    endpoint: &Endpoint,
    questions: &[Question],
    args: &Args,
) -> Result<Vec<Outcome>> {
    let create = |path| File::create(path).context("cannot write the --transcript");
    let mut transcript = args.transcript.as_ref().map(create).transpose()?;
    let ask = |question: &Question| {
        let (mut server, _state) = serve(binary, &args.tools)?;
        let (name, text) = (&question.name, &question.text);
        let conversation =
            Conversation::hold(endpoint, &mut server, text, args.require_call, &args.limits)
                .with_context(|| format!("at the question {name}, so there is no score"))?;
        let grade = question.grade(&conversation);
        let style = if grade == Grade::Right { GOOD } else { BAD };
        let (word, cost) = (grade.as_str(), cost(&[&conversation]));
        anstream::println!("{name:18}{style}{word:16}{style:#}{cost}");
        if let Some(file) = &mut transcript {
            let messages = Value::from(conversation.messages.as_slice());
            writeln!(file, "{}", json!({"question": name, "grade": word, "messages": messages}))?;
        }
        Ok(Outcome { grade, conversation })
    };
    questions.iter().map(ask).collect()
}

fn summary(outcomes: &[Outcome]) -> String {
    let right = outcomes.iter().filter(|it| it.grade == Grade::Right).count();
    let all = Vec::from_iter(outcomes.iter().map(|it| &it.conversation));
    format!("{right} of {} right; {}", outcomes.len(), cost(&all))
}

fn cost(all: &[&Conversation]) -> String {
    let calls: usize = all.iter().map(|it| it.calls).sum();
    let refused = calls - all.iter().map(|it| it.results.len()).sum::<usize>();
    let tokens = match all.iter().try_fold(Tokens::default(), |sum, it| Some(sum.plus(it.tokens?)))
    {
        Some(Tokens { read, written }) => format!("{read} tokens in, {written} out"),
        None => "tokens not reported".into(),
    };
    let seconds: f64 = all.iter().map(|it| it.elapsed.as_secs_f64()).sum();
    format!("calls {calls}, refused {refused}; {tokens}; {seconds:.0} s")
}
