//! A child process, and the threads that keep its three pipes from blocking the caller.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{self, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::{Error, MAX_MESSAGE_BYTES, Target};

/// The most of stderr that is kept.
const MAX_STDERR_BYTES: usize = 64 << 20;

pub(super) struct Child {
    process: process::Child,
    input: Option<Sender<Vec<u8>>>,
    lines: Receiver<String>,
    stderr: Arc<Mutex<Vec<u8>>>,
    stderr_reader: JoinHandle<()>,
}

impl Child {
    pub(super) fn spawn(target: &Target) -> Result<Self, Error> {
        let Some((program, arguments)) = target.command.split_first() else {
            return Err(Error::Target("the server's command is empty".into()));
        };
        let mut command = process::Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        for (name, value) in &target.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        let mut process = command.spawn().map_err(|error| {
            Error::Target(format!("cannot start {}: {error}", program.display()))
        })?;
        let (Some(mut stdin), Some(stdout), Some(mut errors)) =
            (process.stdin.take(), process.stdout.take(), process.stderr.take())
        else {
            return Err(Error::Closed("the child has no pipes".into()));
        };

        let (input, queued) = mpsc::channel::<Vec<u8>>();
        thread::spawn(move || {
            for bytes in queued {
                if stdin.write_all(&bytes).is_err() {
                    break;
                }
            }
        });

        let (found, lines) = mpsc::sync_channel(16);
        thread::spawn(move || {
            let mut stdout = BufReader::new(stdout);
            loop {
                let mut line = Vec::new();
                let read = stdout.by_ref().take(MAX_MESSAGE_BYTES).read_until(b'\n', &mut line);
                let line = String::from_utf8_lossy(&line).trim_end_matches(['\r', '\n']).to_owned();
                if !matches!(read, Ok(1..)) || found.send(line).is_err() {
                    break;
                }
            }
        });

        let stderr = Arc::new(Mutex::new(Vec::new()));
        let kept = Arc::clone(&stderr);
        let stderr_reader = thread::spawn(move || {
            let mut chunk = [0; 8192];
            while let Ok(length @ 1..) = errors.read(&mut chunk) {
                let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
                if kept.len() < MAX_STDERR_BYTES {
                    kept.extend(chunk.iter().take(length));
                }
            }
        });
        Ok(Self { process, input: Some(input), lines, stderr, stderr_reader })
    }

    pub(super) fn id(&self) -> u32 {
        self.process.id()
    }

    pub(super) fn write(&mut self, bytes: Vec<u8>) -> Result<(), Error> {
        let sent = self.input.as_ref().is_some_and(|input| input.send(bytes).is_ok());
        if sent { Ok(()) } else { Err(self.gone()) }
    }

    pub(super) fn read_line(&mut self, timeout: Duration) -> Result<String, Error> {
        self.lines.recv_timeout(timeout).map_err(|error| match error {
            RecvTimeoutError::Timeout => Error::Timeout(timeout),
            RecvTimeoutError::Disconnected => self.gone(),
        })
    }

    pub(super) fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.stderr.lock().unwrap_or_else(PoisonError::into_inner))
            .into_owned()
    }

    /// Closes stdin and waits for the exit. `None`: the child outstayed `grace` and was killed.
    pub(super) fn stop(&mut self, grace: Duration) -> Option<ExitStatus> {
        self.input = None;
        wait_until(grace, || !matches!(self.process.try_wait(), Ok(None)));
        let status = self.process.try_wait().ok().flatten();
        if status.is_none() {
            // Both fail only if the child is already gone.
            let _ = self.process.kill();
            let _ = self.process.wait();
        }
        // Bounded, because a grandchild may hold the pipe open.
        wait_until(Duration::from_secs(1), || self.stderr_reader.is_finished());
        status
    }

    fn gone(&mut self) -> Error {
        let status = self.stop(Duration::from_secs(2));
        let how = status
            .map_or("it closed its pipes".to_owned(), |status| format!("it ended ({status})"));
        let stderr = self.stderr();
        Error::Closed(match stderr.lines().rfind(|line| !line.trim().is_empty()) {
            Some(last) => format!("{how}; its last words: {last}"),
            None => how,
        })
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // Once stdin is closed, `stop` has already run.
        if self.input.is_some() {
            self.stop(Duration::from_secs(2));
        }
    }
}

fn wait_until(limit: Duration, mut done: impl FnMut() -> bool) {
    let started = Instant::now();
    while !done() && started.elapsed() < limit {
        thread::sleep(Duration::from_millis(2));
    }
}
