//! For this crate's tests: a small MCP server with one switch for each fault, and the checker's command line.

mod http;
mod server;
mod tools;

use std::io::{self, BufRead, Write};
use std::process::ExitCode;

use clap::{Args, Parser, ValueEnum};

use server::Server;

#[derive(Parser)]
enum Mode {
    /// Serve on stdio, or on a free loopback port until stdin closes
    Serve(Options),
    /// Run the checker
    #[command(subcommand)]
    Check(Box<mcp_check::Command>),
}

#[derive(Args)]
struct Options {
    #[arg(long)]
    fault: Option<Fault>,
    /// Serve HTTP, and print the URL
    #[arg(long)]
    http: bool,
    /// Reply with event streams, and require a session id
    #[arg(long)]
    sse: bool,
    /// Require this bearer token
    #[arg(long)]
    token: Option<String>,
    /// Answer the first tool call with 429
    #[arg(long)]
    throttle: bool,
    /// The description of `search`
    #[arg(long, default_value = "Search records.")]
    description: String,
    /// Offer a prompt with this text, in which `{calls}` is how many calls were made
    #[arg(long)]
    prompt: Option<String>,
    /// The name in serverInfo
    #[arg(long, default_value = "testbed")]
    name: String,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Fault {
    PoisonedDescription,
    PoisonedSchema,
    PoisonedInstructions,
    HiddenCharacters,
    RugPull,
    NoAnnotations,
    NoDeclaration,
    ShiftingDeclaration,
    UndeclaredRefusal,
    ShiftingShape,
    Echo,
    NoValidation,
    RefusesAll,
    FailsOnAll,
    LateBacktrace,
    Firewall,
    RecordInRefusal,
    NoHostCheck,
    NoOriginCheck,
    NoSizeLimit,
    NoTokenCheck,
    Redirect,
    EchoesToken,
    Backtrace,
    PathInError,
    LogsInput,
    CrashOnBadJson,
    StrayOutput,
    WrongAnswer,
    CrashOnNull,
    HangOnNull,
    SlowOnPattern,
    BreaksSchema,
    FetchesUrl,
    ReadsFile,
}

fn main() -> io::Result<ExitCode> {
    match Mode::parse() {
        Mode::Check(command) => {
            return Ok(mcp_check::run(
                *command,
                include_str!("../../../fixtures/check/cases.json"),
            ));
        }
        Mode::Serve(options) if options.http => http::serve(Server::new(options))?,
        Mode::Serve(options) => serve_stdio(&Server::new(options))?,
    }
    Ok(ExitCode::SUCCESS)
}

fn serve_stdio(server: &Server) -> io::Result<()> {
    if server.has(Fault::StrayOutput) {
        writeln!(io::stdout(), "starting up")?;
    }
    for line in io::stdin().lock().split(b'\n') {
        if let Some(response) = server.answer(&line?) {
            writeln!(io::stdout(), "{response}")?;
        }
    }
    Ok(())
}
