//! The report goes to stdout, and progress to stderr.

mod comments;

use std::io::{IsTerminal, stderr};
use std::ops::ControlFlow;
use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{anyhow, ensure};
use indicatif::{HumanBytes, MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde::Serialize;
use soc_core::record::Time;
use soc_core::text::Untrusted;
use soc_poll::{Cause, Failure, Polled, Progress, ServiceSource};

use crate::settings::Flags;
use crate::{outward, terminal};

const NO_SERVICE: &str = "there is no service to poll. Give --config FILE with a [[source]] that \
    has `service` and `url`; files and clusters need no sync";
/// A wait that lasts longer says what it is for, also where there is no terminal.
const SILENT_WAIT: Duration = Duration::from_millis(500);
/// Where there is no terminal, progress is a line this often.
const PROGRESS_EVERY: Duration = Duration::from_secs(5);
const SECOND: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  soc-mcp sync --config soc.toml
  soc-mcp sync --config soc.toml --json

Exit status: 0 every service was read; 1 one was not fully read, or a comment is unsent; 2 an error.")]
pub(crate) struct Args {
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: Flags,
}

/// One service of the report. Its text is escaped.
#[derive(Serialize)]
struct Entry {
    name: String,
    service: &'static str,
    complete: bool,
    /// Absent after a failure.
    #[serde(flatten)]
    polled: Option<Polled>,
    cause: Option<Cause>,
    message: Option<String>,
    last_success: Option<Time>,
    next_poll: Option<Time>,
    /// The end of a pause that the service has asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    paused_until: Option<Time>,
    /// How far back it has been read, unless that is all the way.
    #[serde(skip_serializing_if = "Option::is_none")]
    history_from: Option<Time>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let settings = args.flags.resolve()?;
    let services: Vec<_> = settings.config.services().collect();
    ensure!(!services.is_empty(), NO_SERVICE);
    let entries = poll_all(&services, &settings.state)?;
    let comments = comments::send_all(&outward::senders(&settings)?)?;
    if args.json {
        let report = serde_json::json!({ "services": entries, "comments": comments });
        terminal::print_line(&format!("{report:#}"))?;
    } else {
        terminal::print(&table(&entries))?;
        terminal::print(&String::from_iter(comments.iter().map(comments::Entry::line)))?;
    }
    // guard: failed_sync_exits_1
    let is_unread = entries.iter().any(|entry| !entry.complete);
    // guard: unsent_comment_fails_sync
    Ok(ExitCode::from(u8::from(is_unread || !comments.iter().all(comments::Entry::is_sent))))
}

/// Side by side, so that a slow service does not hold up the others.
fn poll_all(services: &[&ServiceSource], state: &Path) -> anyhow::Result<Vec<Entry>> {
    let bars = MultiProgress::with_draw_target(match stderr().is_terminal() {
        true => ProgressDrawTarget::stderr(),
        false => ProgressDrawTarget::hidden(),
    });
    let style = ProgressStyle::with_template("{spinner} {prefix}: {wide_msg} {elapsed}")?;
    let entries = std::thread::scope(|scope| {
        let start = |service: &&'_ ServiceSource| {
            let (service, bar) = ((*service).clone(), bars.add(ProgressBar::no_length()));
            bar.set_style(style.clone());
            scope.spawn(move || Entry::new(&service, state, poll(&service, state, &bar)))
        };
        let running: Vec<_> = services.iter().map(start).collect();
        running.into_iter().map(|it| it.join().map_err(|_| anyhow!("a poll broke down"))).collect()
    });
    bars.clear()?;
    entries
}

fn poll(service: &ServiceSource, state: &Path, bar: &ProgressBar) -> Result<Polled, Failure> {
    // A shell that lacks the secret must not mark the service as failing for a running server.
    // guard: sync_without_secret_records_nothing
    service.check_access()?;
    let name = escaped(service.name());
    bar.set_prefix(name.clone());
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    let (mut waits_since, mut is_told, mut shown_at) = (None, false, Instant::now());
    let outcome = service.poll(state, |progress| {
        let wait = wait_in(progress);
        waits_since = wait.as_ref().map(|_| waits_since.unwrap_or_else(Instant::now));
        let is_long = waits_since.is_some_and(|since| since.elapsed() > SILENT_WAIT);
        if let Some(wait) = wait.as_ref().filter(|_| is_long && bar.is_hidden() && !is_told) {
            terminal::warn(&format!("{name}: {wait}"));
            is_told = true;
        }
        let Progress { records, bytes, requests, .. } = progress;
        let so_far = || format!("{records} records, {}, {requests} requests", HumanBytes(bytes));
        if bar.is_hidden() && wait.is_none() && shown_at.elapsed() > PROGRESS_EVERY {
            terminal::warn(&format!("{name}: {}", so_far()));
            shown_at = Instant::now();
        }
        bar.set_message(wait.unwrap_or_else(so_far));
        ControlFlow::Continue(())
    });
    bar.finish_with_message(if outcome.is_ok() { "done" } else { "failed" });
    outcome
}

fn wait_in(progress: Progress) -> Option<String> {
    let pause = |left: Duration| format!("trying again in {} s", left.as_secs() + 1);
    let other = || "waiting for another process, which is polling it".to_owned();
    progress.pause.map(pause).or(progress.waits_for_other.then(other))
}

fn escaped(text: &str) -> String {
    Untrusted::from(text).escaped()
}

impl Entry {
    fn new(service: &ServiceSource, state: &Path, outcome: Result<Polled, Failure>) -> Self {
        let (status, failure) = (service.status(state), outcome.as_ref().err());
        Self {
            name: escaped(service.name()),
            service: service.service(),
            complete: outcome.is_ok(),
            cause: failure.map(|failure| failure.cause),
            message: failure
                .map(|failure| &failure.message)
                .or(status.lacking.as_ref())
                .map(|it| escaped(it)),
            polled: outcome.ok(),
            last_success: status.last_success,
            next_poll: status.next_poll,
            paused_until: status.paused_until,
            history_from: status.history_from,
        }
    }

    fn outcome(&self) -> String {
        let Some(Polled { added, updated, removed, expired, records, .. }) = self.polled else {
            let cause = self.cause.map_or("", Cause::as_str);
            let pause = self
                .paused_until
                .map(|end| format!(". Nothing is sent to it before {}.", end.floor(SECOND)));
            let message = self.message.as_deref().unwrap_or_default();
            return format!("FAILED ({cause}): {message}{}", pause.unwrap_or_default());
        };
        let counts =
            [(added, "added"), (updated, "updated"), (removed, "removed"), (expired, "expired")];
        let changes = counts.iter().filter(|(count, _)| *count > 0);
        let changes: Vec<_> = changes.map(|(count, how)| format!("{count} {how}")).collect();
        let changes = if changes.is_empty() { "nothing new".into() } else { changes.join(", ") };
        let lacking = self.message.as_ref().map(|it| format!(", but {it}")).unwrap_or_default();
        let start = self.history_from.filter(|_| records == 0);
        let start = start.map(|at| {
            format!(" since {}; a longer `history` reads further back", at.floor(SECOND))
        });
        format!("{changes}; {records} in all{}{lacking}", start.unwrap_or_default())
    }
}

fn table(entries: &[Entry]) -> String {
    let width = entries.iter().map(|entry| entry.name.chars().count()).max().unwrap_or_default();
    let line = |it: &Entry| format!("{:width$}  {:7}  {}\n", it.name, it.service, it.outcome());
    let next = match entries.iter().filter(|entry| !entry.complete).count() {
        0 => "Every service was read. With the same flags, `soc-mcp index` shows what it makes of \
              the records,\nand `soc-mcp connect CLIENT` sets up a server that goes on polling."
            .to_owned(),
        failed => format!(
            "Not fully read: {failed} of {} services, so answers will be marked incomplete, and \
             use what was read before.\n\
             Do what each line says, and run `soc-mcp sync` again.",
            entries.len()
        ),
    };
    format!("{}\n{next}\n", entries.iter().map(line).collect::<String>())
}
