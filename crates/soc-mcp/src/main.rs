//! The `soc-mcp` command: arguments and wiring only.

mod actions;
mod allocator;
mod cli;
mod commands;
mod config;
mod demo;
mod settings;
mod setup;
mod stores;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    allocator::keep_trimmed();
    let result = run();
    soc_log::flush();
    result.unwrap_or_else(|error| {
        terminal::warn(&format!("{error:#}"));
        ExitCode::from(2)
    })
}

fn run() -> anyhow::Result<ExitCode> {
    soc_log::install()?;
    cli::Cli::parse().run()
}
