//! A server as a child process over stdio.
//!
//! mcp-check's client passes each line between threads, which takes as long as a lookup does. This
//! one writes and reads the pipes itself, and parses a reply after the clock has stopped.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::report::median;
use super::usage::Process;

/// It is killed when this is dropped.
pub(super) struct StdioServer {
    child: Child,
    replies: BufReader<ChildStdout>,
    log: NamedTempFile,
    last_id: u64,
}

/// What it took to index something.
pub(super) struct IndexCost {
    pub(super) seconds: f64,
    pub(super) cpu_seconds: f64,
    pub(super) peak_mb: f64,
}

pub(super) fn milliseconds(since: Instant) -> f64 {
    since.elapsed().as_secs_f64() * 1e3
}

pub(super) fn tool_call(id: u64, tool: &str, arguments: &Value) -> Value {
    let params = json!({"name": tool, "arguments": arguments});
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
}

pub(super) fn answer_in(reply: &str) -> Result<Value> {
    let mut message: Value = serde_json::from_str(reply)?;
    let answer = message.pointer_mut("/result/structuredContent").map(Value::take);
    answer.with_context(|| format!("a call was refused: {reply}"))
}

impl StdioServer {
    pub(super) fn start(command: &mut Command) -> Result<Self> {
        let log = NamedTempFile::new()?;
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log.reopen()?);
        let mut child = command.spawn()?;
        let replies = BufReader::with_capacity(1 << 16, child.stdout.take().context("no stdout")?);
        let mut server = Self { child, replies, log, last_id: 0 };
        let client = json!({"name": "bench", "version": "0"});
        let params =
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
        let hello = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params});
        server.exchange(&format!("{hello}\n"))?;
        server.send("{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n")?;
        Ok(server)
    }

    pub(super) fn process(&self) -> Process {
        Process(self.child.id())
    }

    pub(super) fn call(&mut self, tool: &str, arguments: &Value) -> Result<Value> {
        answer_in(&self.timed_call(tool, arguments)?.0)
    }

    /// Makes each call once. Gives the answers and the median time in milliseconds.
    pub(super) fn time_each(&mut self, tool: &str, calls: &[Value]) -> Result<(Vec<Value>, f64)> {
        let runs = calls.iter().map(|arguments| self.timed_call(tool, arguments));
        let (replies, times): (Vec<_>, _) = runs.collect::<Result<_>>()?;
        Ok((replies.iter().map(|reply| answer_in(reply)).collect::<Result<_>>()?, median(times)))
    }

    /// Makes one call 9 to 201 times, for about a second. Gives its answer and the median time.
    pub(super) fn time(&mut self, tool: &str, arguments: &Value) -> Result<(Value, f64)> {
        let (answer, mut times) = (self.call(tool, arguments)?, Vec::new());
        let mut replies = Vec::new();
        while times.len() < 9 || (times.len() < 201 && times.iter().sum::<f64>() < 1e3) {
            let (reply, time) = self.timed_call(tool, arguments)?;
            replies.push(reply);
            times.push(time);
        }
        for reply in replies {
            ensure!(answer_in(&reply)?.get("total") == answer.get("total"), "changed: {reply}");
        }
        Ok((answer, median(times)))
    }

    /// Waits until the server reports complete coverage of `records` records.
    pub(super) fn index(&mut self, records: u64) -> Result<IndexCost> {
        let process = self.process();
        let (began, cpu_before) = (Instant::now(), process.cpu_seconds()?);
        let ((), peak_mb) = process.peak_memory_during(|| {
            let (mut last, mut moved) = (Value::Null, Instant::now());
            loop {
                let answer = self.call("list_sources", &json!({}))?;
                let of = |pointer| answer.pointer(pointer).cloned().unwrap_or_default();
                if of("/coverage/complete") == true && of("/coverage/records") == records {
                    return Ok(());
                }
                if of("/coverage/records") != last {
                    (last, moved) = (of("/coverage/records"), Instant::now());
                }
                let is_moving = moved.elapsed() < Duration::from_mins(2);
                ensure!(is_moving, "never reached {records} records: {answer}");
                std::thread::sleep(Duration::from_millis(100));
            }
        })?;
        let cpu_seconds = process.cpu_seconds()? - cpu_before;
        Ok(IndexCost { seconds: began.elapsed().as_secs_f64(), cpu_seconds, peak_mb })
    }

    pub(super) fn timed_call(&mut self, tool: &str, arguments: &Value) -> Result<(String, f64)> {
        self.last_id += 1;
        let line = format!("{}\n", tool_call(self.last_id, tool, arguments));
        let began = Instant::now();
        Ok((self.exchange(&line)?, milliseconds(began)))
    }

    fn send(&mut self, line: &str) -> Result<()> {
        Ok(self.child.stdin.as_ref().context("no stdin")?.write_all(line.as_bytes())?)
    }

    fn exchange(&mut self, line: &str) -> Result<String> {
        let mut reply = String::new();
        let is_alive = self.send(line).is_ok() && self.replies.read_line(&mut reply)? > 0;
        ensure!(is_alive, "the server ended:\n{}", std::fs::read_to_string(self.log.path())?);
        Ok(reply)
    }
}

impl Drop for StdioServer {
    fn drop(&mut self) {
        // Either fails only if the process has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
