use std::process::ExitCode;

use mcp_http::NewToken;
use soc_core::port::Scope;

use crate::terminal;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Print a new token once, and the configuration lines that hold its hash
    #[command(after_help = "Example:\n  soc-mcp token new assistant --scope read --scope scan")]
    New {
        /// The caller's name in the audit trail
        name: String,
        /// What the caller may do: read, scan, respond, approve or metrics; may be repeated
        #[arg(long, required = true, num_args = 1.., value_delimiter = ',', value_parser = scope)]
        scope: Vec<Scope>,
    },
}

pub(crate) fn run(Command::New { name, scope }: Command) -> anyhow::Result<ExitCode> {
    let token = NewToken::generate(&name, &scope)?;
    // Not valid TOML on purpose: appended to a configuration by mistake, it stops the start.
    terminal::print(&format!(
        "Give the client this token. It is stored nowhere, and will not be shown again:\n\n{}\n\n\
         Add these lines to the server's configuration, and restart it:\n\n{}",
        token.secret(),
        token.config(),
    ))?;
    if scope.contains(&Scope::Approve) && scope.contains(&Scope::Respond) {
        terminal::warn("this token can both ask for actions and approve them; give it to no model");
    }
    Ok(ExitCode::SUCCESS)
}

fn scope(text: &str) -> Result<Scope, &'static str> {
    let known = Scope::ALL.iter().find(|scope| scope.as_str() == text);
    known.copied().ok_or("the scopes are read, scan, respond, approve and metrics")
}
