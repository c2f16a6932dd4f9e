//! SEC-05: errors give away nothing, in replies or in the log.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{Marker, arguments};
use crate::report::Check;
use crate::session::Session;
use crate::text::{count, cut};
use crate::wire::{self, Client};
use crate::{Error, leak};

/// How long a reply or a log line may trail behind.
const LONGEST_LAG: Duration = Duration::from_millis(200);
const MAX_LOG_BYTES: u64 = 256 << 20;

struct Probe {
    what: String,
    /// The well-formed request that gives the HTTP headers.
    message: Value,
    bytes: Vec<u8>,
}

fn probes(session: &mut Session, marker: &Marker) -> Vec<Probe> {
    let word = &marker.0;
    let tools = session.callable();
    let mut call = |name: Value, arguments: Value| {
        session.client.message("tools/call", json!({"name": name, "arguments": arguments}))
    };
    let mut probes = Vec::new();
    let mut add = |what: &str, message: Value, corrupt: &dyn Fn(String) -> Vec<u8>| {
        probes.push(Probe { what: what.to_owned(), bytes: corrupt(message.to_string()), message });
    };
    // No tool has this name, so even a server that repairs the JSON runs nothing.
    let mut unknown = || call(json!("no_such_tool"), json!({"a": word, "b": "SLOT"}));
    add("cut-off JSON", unknown(), &|text| text.trim_end_matches('}').into());
    add("a bare NaN", unknown(), &|text| text.replace("\"SLOT\"", "NaN").into());
    add("a lone surrogate", unknown(), &|text| text.replace("SLOT", "\\ud800").into());
    add("invalid UTF-8", unknown(), &|text| {
        text.replace("SLOT", "\0").bytes().map(|b| if b == 0 { 0xFF } else { b }).collect()
    });
    add("text that is not JSON", unknown(), &|_| word.as_str().into());
    add("a string for a request", unknown(), &|_| json!(word).to_string().into());
    add("an unknown tool", call(json!(word), json!({})), &String::into_bytes);
    add("a list for a tool's name", call(json!([word]), json!({})), &String::into_bytes);
    add(
        "a string for the arguments",
        call(json!("no_such_tool"), json!(word)),
        &String::into_bytes,
    );
    for tool in tools {
        for invalid in arguments::invalid_calls(&tool, marker) {
            let what = format!("{}, {}", tool.name, invalid.what);
            add(&what, call(json!(tool.name), invalid.arguments), &String::into_bytes);
        }
    }
    probes
}

pub(super) fn in_replies(session: &mut Session, marker: &Marker) -> Result<Check, wire::Error> {
    let probes = probes(session, marker);
    let mut problems = Vec::new();
    for probe in &probes {
        let reply = if session.target.url().is_some() {
            over_http(&mut session.client, probe)
        } else {
            over_stdio(&mut session.client, probe)
        };
        match reply {
            Ok(reply) => {
                let echo = marker.is_in(&reply.to_string()).then(|| "the input".to_owned());
                let found = leak::in_error(&reply, "").into_iter().chain(echo);
                problems
                    .extend(found.map(|found| format!("{}: the reply holds {found}", probe.what)));
            }
            Err(error) => {
                problems.push(format!("{}: {error}", probe.what));
                session.restart()?;
            }
        }
    }
    let claim = format!(
        "replies to {} hold no backtrace, path or input",
        count(probes.len(), "bad request")
    );
    Ok(Check::ran("SEC-05.replies", claim, problems))
}

fn over_http(client: &mut Client, probe: &Probe) -> Result<Value, wire::Error> {
    let response = client
        .send_http_with_retry(&client.http_request(&probe.message).body(probe.bytes.clone()))?;
    Ok(if response.messages.is_empty() { response.body.into() } else { response.messages.into() })
}

/// A server may ignore a malformed line, so a good request follows it, whose reply ends the wait.
fn over_stdio(client: &mut Client, probe: &Probe) -> Result<Value, wire::Error> {
    const TIMEOUT: Duration = Duration::from_secs(30);
    let sentinel = client.message("tools/list", json!({}));
    client.send_line(probe.bytes.clone())?;
    client.send_line(sentinel.to_string())?;
    let started = Instant::now();
    let (mut reply, mut sentinel_answered, mut answered) = (Vec::new(), false, false);
    while !(sentinel_answered && answered) {
        let left = TIMEOUT.checked_sub(started.elapsed()).ok_or(wire::Error::Timeout(TIMEOUT))?;
        let line = match client.read_line(if sentinel_answered { LONGEST_LAG } else { left }) {
            Err(wire::Error::Timeout(_)) if sentinel_answered => break,
            other => other?,
        };
        let message = serde_json::from_str(&line).unwrap_or(Value::String(line));
        if message.get("id") == sentinel.get("id") {
            sentinel_answered = true;
        } else {
            answered |= message.get("result").or(message.get("error")).is_some();
            reply.push(message);
        }
    }
    Ok(reply.into())
}

/// A log file, and how long it was before the check.
pub(super) struct LogFile {
    path: PathBuf,
    start: u64,
}

impl LogFile {
    pub(super) fn mark(path: &Path) -> Result<Self, Error> {
        let size = std::fs::metadata(path).map_err(|error| Error::file("read", path, error))?.len();
        Ok(Self { path: path.to_owned(), start: size })
    }

    fn growth(&self) -> std::io::Result<String> {
        std::thread::sleep(LONGEST_LAG);
        let mut file = File::open(&self.path)?;
        // A file that is shorter now was rotated, and is new from its start.
        if file.metadata()?.len() >= self.start {
            file.seek(SeekFrom::Start(self.start))?;
        }
        let mut bytes = Vec::new();
        file.take(MAX_LOG_BYTES).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

pub(super) fn in_log(
    session: &mut Session,
    file: Option<LogFile>,
    marker: &Marker,
) -> Result<Check, Error> {
    const ID: &str = "SEC-05.log";
    let mut log = session.finish();
    match file {
        Some(file) => {
            let growth = file.growth().map_err(|error| Error::file("read", &file.path, error))?;
            if growth.is_empty() {
                return Ok(Check::skipped(
                    ID,
                    "the --log-file did not grow, so it may not be this server's",
                ));
            }
            log.push_str(&growth);
        }
        None if session.target.url().is_some() => {
            return Ok(Check::skipped(
                ID,
                "the log is out of reach over HTTP; name it with --log-file",
            ));
        }
        None => {}
    }
    let echo = log.lines().find(|line| marker.is_in(line));
    let echo = echo.map(|line| format!("refused input: {}", cut(line.trim(), 160)));
    let problems =
        leak::in_log(&log).into_iter().chain(echo).map(|found| format!("the log holds {found}"));
    let claim = format!(
        "the log holds no backtrace, source path or refused input ({})",
        count(log.lines().count(), "line")
    );
    Ok(Check::ran(ID, claim, problems.collect()))
}
