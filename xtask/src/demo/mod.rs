//! `cargo xtask demo`: an investigation against the real server, as an MCP client sees it.

mod actions;
mod boundary;
mod investigation;
mod outline;
mod session;

use anyhow::Result;

use self::session::Session;
use crate::project;
use crate::style::GOOD;

pub(crate) fn run() -> Result<()> {
    let mut session = Session::over_stdio(project::build_binary()?)?;
    investigation::run(&mut session)?;
    actions::run(&mut session)?;
    session.switch_to_http()?;
    boundary::run(&mut session)?;
    anstream::println!("\n{GOOD}All {} checks of the answers held.{GOOD:#}", session.checks());
    println!("Now try your own files: cargo run --release --bin soc-mcp -- index --data FOLDER");
    Ok(())
}
