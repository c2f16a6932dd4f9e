use std::io::{IsTerminal, stdin};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context;
use mcp_handler::Handler;
use soc_core::port::Caller;

use crate::settings::Flags;
use crate::{outward, setup, terminal};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  soc-mcp stdio --data /var/log/suricata/eve.json --data ./feeds
  soc-mcp stdio --config soc.toml")]
pub(crate) struct Args {
    #[command(flatten)]
    flags: Flags,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let settings = args.flags.resolve()?;
    mcp_handler::log::install_panic_hook();
    let handler = Handler::new(Arc::new(setup::service(&settings)?), settings.title());
    let _comments = outward::start(&settings)?;
    let _poller = settings.keep_polling()?;
    if stdin().is_terminal() {
        terminal::warn("waiting for an MCP client on stdin; `soc-mcp connect CLIENT` sets one up");
    }
    // One client needs one thread: calls run on the blocking pool.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(mcp_stdio::serve(handler, Caller::local("stdio")));
    // Work that ignores the order to stop must not keep the process alive.
    runtime.shutdown_background();
    served.context("stdin or stdout failed")?;
    Ok(ExitCode::SUCCESS)
}
