//! Runs a command, prints its table, writes its evidence and picks the exit status.

mod options;

use std::io::Write;
use std::process::ExitCode;

pub use options::Command;
use options::{Fuzz, Server, Verdict};

use crate::report::{Check, Evidence, Outcome, shown};
use crate::session::Session;
use crate::text::{escape_json, map_strings};
use crate::{Error, compare, fuzz, pin, security, smoke};

/// A shorter header value, such as a tenant's name, is no secret, and would be found inside other words.
const MIN_SECRET_LENGTH: usize = 12;

/// Runs one check. The status is 0 if it passed, 1 if it failed, and 2 for a usage or transport error.
///
/// `built_in_cases` is the cases file that `smoke` uses without `--cases`; it may be empty.
pub fn run(command: Command, built_in_cases: &str) -> ExitCode {
    let (name, verdict) = match &command {
        Command::Smoke(options) => ("smoke", &options.verdict),
        Command::Compare(options) => ("compare", &options.verdict),
        Command::Security(options) => ("security", &options.verdict),
        Command::Pin(options) => ("pin", &options.verdict),
        Command::Fuzz(options) => ("fuzz", &options.verdict),
    };
    let mut run = Run { evidence: Evidence::new(name), secrets: Vec::new() };
    run.evidence.error = run.check(&command, built_in_cases).err().map(|error| error.to_string());
    run.decide(verdict);
    match run.publish(verdict) {
        Ok(status) => ExitCode::from(status),
        Err(error) => {
            print_error(&error.to_string());
            ExitCode::from(2)
        }
    }
}

struct Run {
    evidence: Evidence,
    secrets: Vec<String>,
}

impl Run {
    fn check(&mut self, command: &Command, built_in_cases: &str) -> Result<(), Error> {
        match command {
            Command::Smoke(options) => {
                let plan = smoke::Plan::load(options.cases.as_deref(), built_in_cases)?;
                smoke::run(&mut self.connect(&options.server)?, &plan, &mut self.evidence)
            }
            Command::Compare(options) => {
                compare::run(&options.first, &options.second, &options.ignore, &mut self.evidence)
            }
            Command::Security(options) => {
                let mut session = self.connect(&options.server)?;
                security::run(
                    &mut session,
                    options.lock.as_deref(),
                    options.log_file.as_deref(),
                    &mut self.evidence,
                )
            }
            Command::Pin(options) => pin::run(
                &mut self.connect(&options.server)?,
                &options.lock,
                options.update,
                &options.varying_prompt,
                &mut self.evidence,
            ),
            Command::Fuzz(options) => {
                let plan = fuzz::Plan {
                    seed: options.seed.unwrap_or_else(|| fastrand::u64(..1_000_000_000)),
                    runs: options.runs as usize,
                    slow: options.slow,
                    tools: &options.tool,
                    replay: options.replay.as_ref(),
                    command: &|further| fuzz_command(options, further),
                };
                fuzz::run(&mut self.connect(&options.server)?, &plan, &mut self.evidence)
            }
        }
    }

    fn connect(&mut self, server: &Server) -> Result<Session, Error> {
        let target = server.target()?;
        let values = target.headers().iter().filter_map(|(_, value)| value.rsplit(' ').next());
        self.secrets =
            values.filter(|value| value.len() >= MIN_SECRET_LENGTH).map(str::to_owned).collect();
        self.evidence.target = target.to_string();
        let session = Session::start(target, &server.allow)?;
        self.evidence.server = session.client.server().info.clone();
        self.evidence.protocol_version = Some(session.client.server().protocol_version.clone());
        self.evidence.manifest = session.manifest.clone();
        let not_called: Vec<_> =
            session.tools.iter().filter(|tool| !tool.may_call).map(|tool| &*tool.name).collect();
        if !not_called.is_empty() {
            self.evidence
                .notes
                .push(format!("Not called without --allow: {}.", not_called.join(", ")));
        }
        Ok(session)
    }

    fn decide(&mut self, verdict: &Verdict) {
        let evidence = &mut self.evidence;
        let may_skip = |check: &Check| {
            let family = check.id.split('.').next();
            verdict.may_skip.iter().any(|id| *id == check.id || Some(id.as_str()) == family)
        };
        let skipped = evidence
            .with_outcome(Outcome::Skipped)
            .filter(|check| verdict.strict && !may_skip(check));
        let skipped: Vec<_> = skipped.map(|check| check.id.clone()).collect();
        if !skipped.is_empty() {
            evidence.notes.push(format!("--strict counts as failed: {}.", skipped.join(", ")));
        }
        let failed = evidence.with_outcome(Outcome::Failed).next().is_some() || !skipped.is_empty();
        evidence.exit_status = if evidence.error.is_some() { 2 } else { u8::from(failed) };
    }

    /// The evidence is written after an error too, so that an older pass does not stay in its place.
    fn publish(self, verdict: &Verdict) -> Result<u8, Error> {
        let malformed = |error| Error::Usage(format!("cannot put the evidence together: {error}"));
        // A server can repeat the token that it was sent, and evidence gets passed around.
        // guard: check_tokens_stay_out_of_evidence
        let redact = |text: &str| {
            self.secrets.iter().fold(text.to_owned(), |text, secret| redacted(&text, secret))
        };
        let json = map_strings(&serde_json::to_value(&self.evidence).map_err(malformed)?, &redact);
        let evidence: Evidence = serde::Deserialize::deserialize(&json).map_err(malformed)?;
        if !evidence.checks.is_empty() {
            // A reader that has gone, such as `head`, does not change the verdict.
            let _ = anstream::stdout().write_all(evidence.table().as_bytes());
        }
        if let Some(error) = &evidence.error {
            print_error(error);
        }
        if let Some(path) = &verdict.out {
            std::fs::write(path, escape_json(&format!("{json:#}\n")))
                .map_err(|error| Error::file("write", path, error))?;
        }
        Ok(evidence.exit_status)
    }
}

/// Removes the secret, and any start of it that is left where a long message was cut.
fn redacted(text: &str, secret: &str) -> String {
    let start: String = secret.chars().take(MIN_SECRET_LENGTH).collect();
    let (mut kept, mut rest) = (String::new(), text);
    while let Some((before, found)) = rest.find(&start).and_then(|at| rest.split_at_checked(at)) {
        let shared = found.chars().zip(secret.chars()).take_while(|(a, b)| a == b);
        rest = found.get(shared.map(|(a, _)| a.len_utf8()).sum::<usize>()..).unwrap_or_default();
        kept.extend([before, "[redacted]"]);
    }
    kept + rest
}

fn print_error(message: &str) {
    let _ = writeln!(std::io::stderr(), "error: {}", shown(message));
}

/// A shell command that fuzzes the same target.
fn fuzz_command(options: &Fuzz, further: &[String]) -> String {
    let program = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
    let mut words: Vec<_> = program.take_while(|word| word != "fuzz").collect();
    words.push("fuzz".to_owned());
    words.extend_from_slice(further);
    words.push(format!("--slow={}", options.slow.as_secs_f64()));
    words.extend(options.server.words());
    words.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ")
}

/// Quotes for a POSIX shell. The server chose the names in a finding, and the user will paste it.
fn quoted(word: &str) -> String {
    let plain = !word.is_empty()
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_=./:,".contains(c));
    // guard: check_replay_is_quoted
    if plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
