//! OpenAI's chat completions, as Ollama and llama.cpp serve them too.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use ureq::Agent;
use ureq::http::Uri;

pub(super) struct Endpoint {
    agent: Agent,
    url: Uri,
    model: String,
    key: Option<String>,
}

pub(super) struct Request<'r> {
    pub(super) messages: &'r [Value],
    pub(super) tools: &'r [Value],
    pub(super) must_call: bool,
    pub(super) max_tokens: u64,
    pub(super) timeout: Duration,
}

pub(super) enum Response {
    Reply(Message, Option<Tokens>),
    TimedOut,
    /// The conversation no longer fits the model.
    TooLong,
    /// The model wrote a call that the endpoint could not read.
    Garbled,
}

#[derive(Deserialize)]
pub(super) struct Message {
    pub(super) content: Option<String>,
    pub(super) tool_calls: Option<Vec<ToolCall>>,
}

#[derive(Deserialize)]
pub(super) struct ToolCall {
    pub(super) id: Option<String>,
    pub(super) function: Function,
}

#[derive(Deserialize)]
pub(super) struct Function {
    pub(super) name: String,
    /// JSON in a string, or from some servers the object itself.
    #[serde(default)]
    pub(super) arguments: Value,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub(super) struct Tokens {
    #[serde(rename = "prompt_tokens")]
    pub(super) read: u64,
    #[serde(rename = "completion_tokens")]
    pub(super) written: u64,
}

impl Tokens {
    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            read: self.read.saturating_add(other.read),
            written: self.written.saturating_add(other.written),
        }
    }
}

impl Endpoint {
    pub(super) fn new(base: &str, model: &str, key: Option<String>) -> Result<Self> {
        let url = format!("{}/chat/completions", base.trim_end_matches('/')).parse::<Uri>().ok();
        let url = url.filter(|url| matches!(url.scheme_str(), Some("http" | "https")));
        let url = url.context("--url takes a URL such as http://127.0.0.1:11434/v1")?;
        let is_local = url.host().is_some_and(soc_net::is_loopback);
        ensure!(
            key.is_none() || is_local || url.scheme_str() == Some("https"),
            "a key goes only to https or to this machine"
        );
        let mut config = Agent::config_builder().http_status_as_error(false).max_redirects(0);
        if is_local {
            config = config.proxy(None);
        }
        Ok(Self { agent: config.build().into(), url, model: model.into(), key })
    }

    pub(super) fn complete(&self, request: &Request) -> Result<Response> {
        let body = json!({
            "model": self.model,
            "messages": request.messages,
            "tools": request.tools,
            "tool_choice": if request.must_call { "required" } else { "auto" },
            "max_tokens": request.max_tokens,
            "temperature": 0,
        });
        let (status, text) = match self.post(&body, request.timeout) {
            Err(ureq::Error::Timeout(_)) => return Ok(Response::TimedOut),
            other => other.context("the endpoint did not answer")?,
        };
        let reply: Value = serde_json::from_str(&text).unwrap_or_default();
        // OpenAI's word for it, and llama.cpp's.
        let says = |pointer, word: &str| reply.pointer(pointer) == Some(&json!(word));
        if says("/error/code", "context_length_exceeded")
            || says("/error/type", "exceed_context_size_error")
        {
            return Ok(Response::TooLong);
        }
        // llama.cpp reports this as a fault of its own.
        let complaint = reply.pointer("/error/message").and_then(Value::as_str);
        if complaint.is_some_and(|it| it.starts_with("Failed to parse input")) {
            return Ok(Response::Garbled);
        }
        let message =
            reply.pointer("/choices/0/message").and_then(|it| Message::deserialize(it).ok());
        let Some(message) = message.filter(|_| status == 200) else {
            let text = self.key.iter().fold(text, |text, key| text.replace(key, "[key]"));
            let start = String::from_iter(text.chars().take(300));
            bail!("the endpoint sent no chat completion, but status {status} and {start:?}");
        };
        Ok(Response::Reply(message, reply.get("usage").and_then(|it| Tokens::deserialize(it).ok())))
    }

    fn post(&self, body: &Value, timeout: Duration) -> Result<(u16, String), ureq::Error> {
        let mut request = self.agent.post(&self.url).config().timeout_global(Some(timeout)).build();
        if let Some(key) = &self.key {
            request = request.header("Authorization", format!("Bearer {key}"));
        }
        let mut response = request.content_type("application/json").send(body.to_string())?;
        Ok((response.status().as_u16(), response.body_mut().read_to_string()?))
    }
}
