//! The `soc-mcp` command: arguments and wiring only.

mod actions;
mod allocator;
mod cli;
mod commands;
mod config;
mod demo;
mod outward;
mod services;
mod settings;
mod setup;
mod stores;
mod terminal;
mod write_back;

use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::Parser;
use signal_hook::consts::SIGXFSZ;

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
    // Past `ulimit -f` a write then fails, as on a full disk, and does not end the process.
    // guard: file_size_limit_is_survived
    signal_hook::flag::register(SIGXFSZ, Arc::new(AtomicBool::new(false)))?;
    soc_log::install()?;
    cli::Cli::parse().run()
}
