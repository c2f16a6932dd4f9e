//! `cargo xtask fuzz`: the tools' property tests at length, and the parsers under libFuzzer.

mod parsers;

use std::hash::{BuildHasher, RandomState};

use anyhow::Result;

use crate::project::{cargo, run as run_program};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Fuzz the parsers instead of the tools: these targets, or all. It needs a C++ compiler
    #[arg(long, num_args = 0.., value_name = "TARGET", conflicts_with_all = ["runs", "seed", "slow_ms"])]
    parsers: Option<Vec<String>>,
    /// How long each parser is fuzzed
    #[arg(long, default_value_t = 60, requires = "parsers", value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
    /// Cases for each tool
    #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(200..))]
    runs: u32,
    /// Make the cases of an earlier run again [default: a new seed]
    #[arg(long)]
    seed: Option<u64>,
    /// The milliseconds that a call may take, in the debug build
    #[arg(long, default_value_t = 1000)]
    slow_ms: u64,
}

pub(crate) fn run(Args { parsers, seconds, runs, seed, slow_ms }: Args) -> Result<()> {
    if let Some(targets) = parsers {
        return parsers::run(&targets, seconds);
    }
    let seed = seed.unwrap_or_else(|| RandomState::new().hash_one(0) % 1_000_000);
    println!("cargo xtask fuzz --seed {seed} --runs {runs} --slow-ms {slow_ms}");
    run_program(
        cargo("test --locked --workspace --test blackbox -- --nocapture properties::")
            .env("SOC_MCP_FUZZ_RUNS", runs.to_string())
            .env("SOC_MCP_FUZZ_SEED", seed.to_string())
            .env("SOC_MCP_FUZZ_SLOW_MS", slow_ms.to_string()),
    )
}
