//! One question: the model's calls go to the server, until it answers or meets a limit.

use std::time::{Duration, Instant};

use anyhow::Result;
use clap::value_parser;
use mcp_check::wire::Client;
use serde_json::{Value, json};

use super::endpoint::{Endpoint, Function, Request, Response, Tokens, ToolCall};

const TASK: &str = "You assist a security analyst. Find the answer with the tools. End your last \
    reply with a line that has only \"ANSWER:\" and the value, or the values with commas between them.";
/// For an endpoint that reports no usage.
const BYTES_A_TOKEN: usize = 4;

/// Each holds for one question.
#[derive(clap::Args)]
#[command(next_help_heading = "Limits for each question")]
pub(super) struct Limits {
    /// Replies of the model
    #[arg(long, default_value_t = 8, value_parser = value_parser!(u16).range(1..))]
    max_turns: u16,
    /// Calls of tools
    #[arg(long, default_value_t = 16)]
    max_calls: usize,
    /// Tokens in and out, over all turns. No turn starts past it
    #[arg(long, default_value_t = 100_000, value_parser = value_parser!(u64).range(1..))]
    max_tokens: u64,
    /// Tokens of one reply
    #[arg(long, default_value_t = 2_048, value_parser = value_parser!(u64).range(1..))]
    max_reply_tokens: u64,
    /// Seconds
    #[arg(long, default_value_t = 300, value_parser = value_parser!(u32).range(1..))]
    max_seconds: u32,
}

/// Why a conversation has no answer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Stop {
    Turns,
    Calls,
    Tokens,
    Time,
    Context,
    GarbledCall,
}

pub(super) struct Conversation {
    pub(super) messages: Vec<Value>,
    /// The model's last words.
    pub(super) reply: Result<String, Stop>,
    pub(super) calls: usize,
    /// The text of each answer of the server that was no refusal.
    pub(super) results: Vec<String>,
    /// `None` unless the endpoint gave them for each turn.
    pub(super) tokens: Option<Tokens>,
    pub(super) elapsed: Duration,
}

impl Conversation {
    /// Fails only if the endpoint or the server does. What the model gets wrong is a result.
    pub(super) fn hold(
        endpoint: &Endpoint,
        server: &mut Client,
        question: &str,
        require_call: bool,
        limits: &Limits,
    ) -> Result<Self> {
        let instructions = server.server().instructions.clone().unwrap_or_default();
        let mut own = Self {
            messages: vec![
                json!({"role": "system", "content": format!("{instructions}\n\n{TASK}")}),
                json!({"role": "user", "content": question}),
            ],
            reply: Err(Stop::Turns),
            calls: 0,
            results: Vec::new(),
            tokens: Some(Tokens::default()),
            elapsed: Duration::ZERO,
        };
        let began = Instant::now();
        own.reply = own.take_turns(endpoint, server, require_call, limits)?;
        own.elapsed = began.elapsed();
        Ok(own)
    }

    fn take_turns(
        &mut self,
        endpoint: &Endpoint,
        server: &mut Client,
        require_call: bool,
        limits: &Limits,
    ) -> Result<Result<String, Stop>> {
        let end = Instant::now() + Duration::from_secs(limits.max_seconds.into());
        let tools = Vec::from_iter(server.list_tools()?.iter().map(as_function));
        let mut tokens_left = limits.max_tokens;
        for turn in 0..limits.max_turns {
            let timeout = end.saturating_duration_since(Instant::now());
            if timeout.is_zero() {
                return Ok(Err(Stop::Time));
            } else if tokens_left == 0 {
                return Ok(Err(Stop::Tokens));
            }
            let (message, tokens) = match endpoint.complete(&Request {
                messages: &self.messages,
                tools: &tools,
                must_call: require_call && turn == 0,
                max_tokens: limits.max_reply_tokens.min(tokens_left),
                timeout,
            })? {
                Response::Reply(message, tokens) => (message, tokens),
                Response::TimedOut => return Ok(Err(Stop::Time)),
                Response::TooLong => return Ok(Err(Stop::Context)),
                Response::Garbled => return Ok(Err(Stop::GarbledCall)),
            };
            let guess = || (json!([self.messages, tools]).to_string().len() / BYTES_A_TOKEN) as u64;
            let used = tokens.map_or_else(guess, |it| it.read.saturating_add(it.written));
            tokens_left = tokens_left.saturating_sub(used);
            self.tokens = self.tokens.zip(tokens).map(|(sum, more)| sum.plus(more));

            let content = message.content.unwrap_or_default();
            let calls = message.tool_calls.unwrap_or_default();
            if calls.is_empty() {
                self.messages.push(json!({"role": "assistant", "content": content}));
                return Ok(Ok(content));
            } else if self.calls + calls.len() > limits.max_calls {
                return Ok(Err(Stop::Calls));
            }
            self.make_calls(server, &content, calls)?;
        }
        Ok(Err(Stop::Turns))
    }

    fn make_calls(
        &mut self,
        server: &mut Client,
        content: &str,
        calls: Vec<ToolCall>,
    ) -> Result<()> {
        let (mut asked, mut answers) = (Vec::new(), Vec::new());
        for ToolCall { id, function: Function { name, arguments } } in calls {
            self.calls += 1;
            let id = id.filter(|id| !id.is_empty()).unwrap_or(format!("call_{}", self.calls));
            let arguments = as_object(arguments);
            let text = match &arguments {
                Some(arguments) => self.call(server, &name, arguments.clone())?,
                None => "The arguments are not a JSON object.".into(),
            };
            // llama.cpp refuses a history with arguments that it cannot parse.
            let arguments = arguments.unwrap_or(json!({})).to_string();
            let function = json!({"name": name, "arguments": arguments});
            asked.push(json!({"id": id, "type": "function", "function": function}));
            answers.push(json!({"role": "tool", "tool_call_id": id, "content": text}));
        }
        self.messages.push(json!({"role": "assistant", "content": content, "tool_calls": asked}));
        self.messages.extend(answers);
        Ok(())
    }

    fn call(&mut self, server: &mut Client, name: &str, arguments: Value) -> Result<String> {
        let reply = server.call_tool(name, arguments)?;
        if reply.is_refusal() {
            return Ok(reply.body().to_string());
        }
        self.results.push(reply.text());
        Ok(reply.text())
    }
}

fn as_function(tool: &Value) -> Value {
    let [name, description, parameters] =
        ["name", "description", "inputSchema"].map(|it| tool.get(it));
    json!({"type": "function", "function": {"name": name, "description": description, "parameters": parameters}})
}

fn as_object(arguments: Value) -> Option<Value> {
    match arguments {
        Value::Null => Some(json!({})),
        Value::String(text) if text.trim().is_empty() => Some(json!({})),
        Value::String(text) => serde_json::from_str(&text).ok().filter(Value::is_object),
        other => Some(other).filter(Value::is_object),
    }
}
