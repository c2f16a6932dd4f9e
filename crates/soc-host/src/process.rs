//! Runs one program with no shell, no inherited environment, and limits on time and output.

use std::io::{self, ErrorKind, Read};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::fs::{OFlags, fcntl_setfl};
use rustix::process::{Pid, Signal, kill_process_group};

const POLL_INTERVAL: Duration = Duration::from_millis(10);
const STDERR_BYTES: usize = 2_048;

/// The start of what a program wrote to one stream.
#[derive(Default)]
pub(crate) struct Captured {
    pub(crate) bytes: Vec<u8>,
    pub(crate) overflowed: bool,
}

pub(crate) struct Finished {
    /// `None` if it was stopped.
    pub(crate) status: Option<ExitStatus>,
    pub(crate) stdout: Captured,
    pub(crate) stderr: Captured,
}

pub(crate) struct Job<'j> {
    pub(crate) argv: &'j [String],
    pub(crate) environment: &'j [(&'j str, &'j str)],
    pub(crate) time_limit: Duration,
    pub(crate) stdout_bytes: usize,
}

/// Kills and reaps on every way out, a panic included.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        // Until it is reaped its id cannot be reused, so the signal reaches only its own group.
        if let Ok(None) = self.0.try_wait() {
            // guard: process_group_killed
            let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
            // A program that `sudo` has made root cannot be killed, so waiting for it could hang.
            // guard: unkillable_not_awaited
            if self.0.kill().is_ok() {
                let _ = self.0.wait();
            }
        }
    }
}

impl Job<'_> {
    /// Fails only if the program did not start. `should_continue` gets the time and the output so
    /// far, and stops the program by returning `false`.
    pub(crate) fn run(
        &self,
        mut should_continue: impl FnMut(Duration, &Captured) -> bool,
    ) -> io::Result<Finished> {
        let (program, arguments) = self.argv.split_first().ok_or(ErrorKind::InvalidInput)?;
        let mut command = Command::new(program);
        // guard: environment_cleared
        command.env_clear();
        command.args(arguments).envs(self.environment.iter().copied()).current_dir("/");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        let mut running = Running(command.spawn()?);
        // Reading never blocks, so a grandchild that keeps a pipe open cannot hold up the call.
        let (mut stdout, mut stderr) =
            (nonblocking(running.0.stdout.take()), nonblocking(running.0.stderr.take()));

        let started = Instant::now();
        let mut finished =
            Finished { status: None, stdout: Captured::default(), stderr: Captured::default() };
        while let Ok(status) = running.0.try_wait() {
            let has_new_output = finished.stdout.drain(&mut stdout, self.stdout_bytes)
                | finished.stderr.drain(&mut stderr, STDERR_BYTES);
            finished.status = status;
            // guard: process_time_limit
            let in_time = started.elapsed() < self.time_limit;
            if status.is_some() || !in_time || !should_continue(started.elapsed(), &finished.stdout)
            {
                break;
            } else if !has_new_output {
                thread::sleep(POLL_INTERVAL);
            }
        }
        Ok(finished)
    }
}

fn nonblocking<P: AsFd>(pipe: Option<P>) -> Option<P> {
    pipe.filter(|pipe| fcntl_setfl(pipe, OFlags::NONBLOCK).is_ok())
}

impl Captured {
    /// Empties the pipe, keeps up to `max_bytes` in all, and returns whether anything was read.
    fn drain(&mut self, pipe: &mut Option<impl Read>, max_bytes: usize) -> bool {
        let before = self.bytes.len();
        if let Some(pipe) = pipe {
            // It ends in `WouldBlock` while the writer lives, and keeps what it read until then.
            let _ = pipe.take(1 << 20).read_to_end(&mut self.bytes);
        }
        let has_new_output = self.bytes.len() > before;
        self.overflowed |= self.bytes.len() > max_bytes;
        self.bytes.truncate(max_bytes);
        has_new_output
    }

    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).trim().to_owned()
    }
}
