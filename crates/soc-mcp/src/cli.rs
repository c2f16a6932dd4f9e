//! The command line.

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use soc_core::record::Technique;

use crate::{commands, demo};

const EXAMPLES: &str = "\
Examples:
  soc-mcp call triage_alerts --demo              Try it on the bundled data
  soc-mcp index ./exports                        See what it makes of your files
  soc-mcp call search_alerts query=mimikatz --data ./exports
  soc-mcp connect claude-code --data ./exports   Give them to an assistant

Exit status: 0 fine; 1 a refusal, a failed check, or input that was not fully read;
2 a usage, configuration or transport error.";

const CHECK_EXAMPLES: &str = "\
Examples:
  soc-mcp check smoke -- soc-mcp stdio --demo
  soc-mcp check pin --lock tools.lock --url http://127.0.0.1:8000/mcp
  soc-mcp check security --lock tools.lock --url http://127.0.0.1:8000/mcp";

/// An MCP server for a security team's alerts, events, incidents and threat intel.
#[derive(Parser)]
#[command(name = "soc-mcp", version, after_help = EXAMPLES)]
#[command(after_long_help = format!("{EXAMPLES}\n\n{}", Technique::LICENSE))]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Serve MCP on stdin and stdout
    Stdio(commands::stdio::Args),
    /// Serve MCP over Streamable HTTP at /mcp, and the operator's console at /console
    Http(commands::http::Args),
    /// Make one call, and print its answer or refusal; or list the tools
    Call(commands::call::Args),
    /// Read the sources now, and report on each file
    Index(commands::index::Args),
    /// Poll each configured service once, and report on each
    Sync(commands::sync::Args),
    /// Print a [[source]] for one file, with its mapping, ready to edit
    Map(commands::map::Args),
    /// Print the set-up for an MCP client
    Connect(commands::connect::Args),
    /// Print the tool definitions and instructions that a model gets, as canonical JSON
    Manifest(commands::manifest::Args),
    /// Review and decide on the actions that a model has asked for
    Approvals(commands::approvals::Args),
    /// List, amend and withdraw the approved verdicts
    Verdicts(commands::verdicts::Args),
    /// Make bearer tokens for the HTTP server
    #[command(subcommand)]
    Token(commands::token::Command),
    /// Check, anchor and read the audit trail
    Audit(commands::audit::Args),
    /// Test a running MCP server from outside
    #[command(subcommand, after_help = CHECK_EXAMPLES)]
    Check(Box<mcp_check::Command>),
    /// Print a shell's completion script
    Completions(commands::completions::Args),
}

impl Cli {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        match self.command {
            Command::Stdio(args) => commands::stdio::run(args),
            Command::Http(args) => commands::http::run(args),
            Command::Call(args) => commands::call::run(args),
            Command::Index(args) => commands::index::run(args),
            Command::Sync(args) => commands::sync::run(args),
            Command::Map(args) => commands::map::run(args),
            Command::Connect(args) => commands::connect::run(args),
            Command::Completions(args) => commands::completions::run(args, Self::command()),
            Command::Manifest(args) => commands::manifest::run(args),
            Command::Approvals(args) => commands::approvals::run(args),
            Command::Verdicts(args) => commands::verdicts::run(args),
            Command::Token(command) => commands::token::run(command),
            Command::Audit(args) => commands::audit::run(args),
            Command::Check(check) => Ok(mcp_check::run(*check, demo::SMOKE_CASES)),
        }
    }
}
