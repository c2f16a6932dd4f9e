//! The command line's shape.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand, ValueEnum};

use crate::Error;
use crate::fuzz::Replay;
use crate::wire::{Protocol, Target};

/// A check to run; pass it to [`run`](crate::run).
#[derive(Debug, Subcommand)]
#[non_exhaustive]
pub enum Command {
    /// Do the handshake, list the tools, and make calls with expected values
    Smoke(Smoke),
    /// Show how two smoke runs differ, such as a direct one and one through a gateway
    Compare(Compare),
    /// Test for poisoned tools, weak validation, an open HTTP edge and leaks
    Security(Security),
    /// Record the tools and instructions, and show what changed since
    Pin(Pin),
    /// Call tools with generated and hostile arguments, and shrink what fails
    Fuzz(Fuzz),
}

#[derive(Debug, Args)]
pub struct Smoke {
    /// A JSON file of calls and expected values [default: those for the demo]
    #[arg(long, value_name = "FILE")]
    pub(super) cases: Option<PathBuf>,
    #[command(flatten)]
    pub(super) verdict: Verdict,
    #[command(flatten)]
    pub(super) server: Server,
}

#[derive(Debug, Args)]
pub struct Compare {
    /// The evidence of one run, from `smoke --out`
    #[arg(value_name = "A.json")]
    pub(super) first: PathBuf,
    /// The evidence of the other
    #[arg(value_name = "B.json")]
    pub(super) second: PathBuf,
    /// A key, or the end of a path, that may differ (repeatable)
    #[arg(long, value_name = "KEY")]
    pub(super) ignore: Vec<String>,
    #[command(flatten)]
    pub(super) verdict: Verdict,
}

#[derive(Debug, Args)]
pub struct Security {
    /// The pin that the manifest must match
    #[arg(long, value_name = "FILE")]
    pub(super) lock: Option<PathBuf>,
    /// The server's log, to search for leaks (a child's stderr is always searched)
    #[arg(long, value_name = "FILE")]
    pub(super) log_file: Option<PathBuf>,
    #[command(flatten)]
    pub(super) verdict: Verdict,
    #[command(flatten)]
    pub(super) server: Server,
}

#[derive(Debug, Args)]
pub struct Pin {
    /// The pin: written if absent, else compared
    #[arg(long, value_name = "FILE")]
    pub(super) lock: PathBuf,
    /// Accept the changes and rewrite the pin
    #[arg(long)]
    pub(super) update: bool,
    /// Pin this prompt without its text, which quotes the time or live data; may be repeated
    #[arg(long, value_name = "NAME")]
    pub(super) varying_prompt: Vec<String>,
    #[command(flatten)]
    pub(super) verdict: Verdict,
    #[command(flatten)]
    pub(super) server: Server,
}

#[derive(Debug, Args)]
pub struct Fuzz {
    /// The seed of the cases [default: a new one, which is printed]
    #[arg(long, value_name = "N")]
    pub(super) seed: Option<u64>,
    /// Cases for each tool
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..))]
    pub(super) runs: u32,
    /// A reply that takes longer than this, twice running, is a finding
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = seconds)]
    pub(super) slow: Duration,
    /// Fuzz only this tool (repeatable)
    #[arg(long, value_name = "NAME")]
    pub(super) tool: Vec<String>,
    /// Make only the call of one finding, as an earlier run printed it
    #[arg(long, value_name = "JSON", value_parser = replay, conflicts_with_all = ["seed", "runs", "tool"])]
    pub(super) replay: Option<Replay>,
    #[command(flatten)]
    pub(super) verdict: Verdict,
    #[command(flatten)]
    pub(super) server: Server,
}

#[derive(Debug, Args)]
pub(super) struct Verdict {
    /// Write the evidence to this file, as JSON
    #[arg(long, value_name = "FILE")]
    pub(super) out: Option<PathBuf>,
    /// Fail if a check was skipped
    #[arg(long)]
    pub(super) strict: bool,
    /// With --strict, let this check be skipped, such as SEC-04 on stdio (repeatable)
    #[arg(long, value_name = "ID", requires = "strict")]
    pub(super) may_skip: Vec<String>,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Target")]
pub(super) struct Server {
    /// The server's Streamable HTTP endpoint
    #[arg(long, required_unless_present = "program", conflicts_with = "program")]
    url: Option<String>,
    /// Send a header whose value is in an environment variable, as in Authorization=MCP_TOKEN (repeatable)
    #[arg(long, value_name = "HEADER=VARIABLE", conflicts_with = "program")]
    header_env: Vec<String>,
    /// Trust the certificates in this PEM file, in place of the public roots
    #[arg(long, value_name = "FILE", conflicts_with = "program")]
    ca_file: Option<PathBuf>,
    /// The revision of MCP to ask for
    #[arg(long, value_name = "REVISION", value_enum, default_value_t)]
    protocol: Protocol,
    /// How long to wait for a reply
    #[arg(long, value_name = "SECONDS", default_value = "35", value_parser = seconds)]
    timeout: Duration,
    /// Also call this tool, though it is not annotated read-only and closed-world (repeatable)
    #[arg(long, value_name = "TOOL", value_delimiter = ',')]
    pub(super) allow: Vec<String>,
    /// The command that starts a stdio server
    #[arg(last = true, value_name = "COMMAND")]
    program: Vec<OsString>,
}

impl Server {
    pub(super) fn target(&self) -> Result<Target, Error> {
        let mut target =
            self.url.as_ref().map_or_else(|| Target::stdio(&self.program), Target::http);
        for option in &self.header_env {
            // The option is never quoted: a token may have been put there by mistake.
            let found = option
                .split_once('=')
                .and_then(|(name, variable)| Some((name, std::env::var(variable).ok()?)));
            let Some((name, value)) = found.filter(|(_, value)| !value.trim().is_empty()) else {
                let advice =
                    "--header-env takes HEADER=VARIABLE, and that environment variable must be set";
                return Err(Error::Usage(advice.to_owned()));
            };
            let value = value.trim();
            let bare_token = name.eq_ignore_ascii_case("authorization") && !value.contains(' ');
            target = target.header(
                name,
                if bare_token { format!("Bearer {value}") } else { value.to_owned() },
            );
        }
        if let Some(path) = &self.ca_file {
            target = target.ca_file(path);
        }
        Ok(target.protocol(self.protocol).timeout(self.timeout))
    }

    /// The options that name this target again, the stdio command last.
    pub(super) fn words(&self) -> Vec<String> {
        let mut words =
            Vec::from_iter(self.url.as_ref().map(|url| format!("--url={}", Target::http(url))));
        words.extend(self.header_env.iter().map(|header| format!("--header-env={header}")));
        words.extend(self.ca_file.iter().map(|path| format!("--ca-file={}", path.display())));
        let protocol =
            self.protocol.to_possible_value().filter(|_| self.protocol != Protocol::default());
        words.extend(protocol.map(|protocol| format!("--protocol={}", protocol.get_name())));
        words.push(format!("--timeout={}", self.timeout.as_secs_f64()));
        words.extend(self.allow.iter().map(|tool| format!("--allow={tool}")));
        words.extend(self.url.is_none().then(|| "--".to_owned()));
        words.extend(self.program.iter().map(|word| word.to_string_lossy().into_owned()));
        words
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let number = text.parse().ok().filter(|number| (0.001..=86_400.0).contains(number));
    number.map(Duration::from_secs_f64).ok_or("give a number of seconds from 0.001 to 86400")
}

fn replay(text: &str) -> Result<Replay, serde_json::Error> {
    serde_json::from_str(text)
}
