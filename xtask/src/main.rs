//! The project's own tasks. Run them with `cargo xtask`.

#![expect(clippy::print_stdout, reason = "these tasks talk to a person at a terminal")]

mod attacks;
mod bench;
mod demo;
mod dist;
mod e2e;
mod eval;
mod false_alarms;
mod fuzz;
mod guards;
mod hunts;
mod install;
mod opensearch;
mod project;
mod samples;
mod server;
mod style;
mod suite;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

/// The project's own tasks.
#[derive(Parser)]
#[command(name = "cargo xtask", bin_name = "cargo xtask")]
enum Task {
    /// Start the real server and walk through an intrusion as an MCP client
    Demo,
    /// Format, clippy, all tests, snapshots and break-a-guard; needs only the Rust toolchain
    Test,
    /// Check the snapshots, the pinned manifest and the generated reference
    Snapshots {
        /// Rewrite them to what the product does now
        #[arg(long)]
        accept: bool,
    },
    /// Remove each guard from a scratch copy, and require that its test then fails
    BreakAGuard {
        /// Guards, or files of xtask/guards by their stem [default: all]
        guard: Vec<String>,
    },
    /// Send every tool 10,000 generated cases, or run the parsers under libFuzzer
    Fuzz(fuzz::Args),
    /// Check the product against a folder of real files and its expected.json
    Samples {
        /// The folder
        dir: PathBuf,
    },
    /// Ask a hunter's questions of folders of real telemetry, and check them against expected.json
    Hunts {
        /// The folder that holds expected.json
        #[arg(default_value = "../shared/hunts")]
        dir: PathBuf,
    },
    /// Measure how much of public attacks the tools follow from alert to alert, against the targets
    Attacks {
        /// The folder that holds each attack's alerts and what is expected of them
        #[arg(default_value = "../shared/attacks")]
        dir: PathBuf,
    },
    /// Count the real alerts and events that are flagged as injections, and fail at 0.1%
    FalseAlarms {
        /// The folder that holds samples, vendors, hunts and attacks
        #[arg(default_value = "../shared")]
        dir: PathBuf,
    },
    /// Put an analyst's questions to a model through the real server, and count its right answers
    Eval(eval::Args),
    /// Measure the release binary on a million generated alerts, against its targets
    Bench(bench::Args),
    /// Build this machine's archive, wheel, Claude Desktop bundle and server.json, in target/dist
    Dist(dist::Home),
    /// Run the product with real outside programs, installing what is missing
    E2e {
        /// The suites to run [default: all]
        suite: Vec<String>,
    },
    /// Compile the outside tool that takes the e2e suites longest to install
    Prefetch,
    /// What the e2e suites start inside their network namespaces
    #[command(hide = true, subcommand)]
    InNamespace(e2e::InNamespace),
}

fn main() -> ExitCode {
    let outcome = run(Task::parse()).inspect_err(|error| eprintln!("error: {error:#}"));
    ExitCode::from(u8::from(outcome.is_err()))
}

fn run(task: Task) -> anyhow::Result<()> {
    match task {
        Task::Demo => demo::run(),
        Task::Prefetch => e2e::install_semver_checker().map(drop),
        Task::Test => suite::test(),
        Task::Snapshots { accept } => suite::snapshots(accept),
        Task::BreakAGuard { guard } => guards::run(&guard),
        Task::Fuzz(args) => fuzz::run(args),
        Task::Eval(args) => eval::run(&args),
        Task::Bench(args) => bench::run(args),
        Task::Samples { dir } => samples::run(&dir),
        Task::Hunts { dir } => hunts::run(&dir),
        Task::Attacks { dir } => attacks::run(&dir),
        Task::FalseAlarms { dir } => false_alarms::run(&dir),
        Task::InNamespace(part) => part.run(),
        Task::Dist(home) => dist::run(&home),
        Task::E2e { suite } => e2e::run(&suite),
    }
}
