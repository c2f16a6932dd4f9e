use std::env::{self, VarError};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, bail};
use mcp_handler::Handler;
use mcp_http::{HttpSettings, Server};
use soc_host::responder::Programs;

use crate::settings::Flags;
use crate::{actions, outward, setup};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  soc-mcp http --demo
  soc-mcp http --config soc.toml --port 9000")]
pub(crate) struct Args {
    /// The IP address to listen on [env: MCP_HOST] [default: 127.0.0.1]
    #[arg(long)]
    host: Option<String>,
    /// The port; 0 takes any free one [env: MCP_PORT] [default: 8000]
    #[arg(long)]
    port: Option<u16>,
    #[command(flatten)]
    flags: Flags,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let settings = args.flags.resolve()?;
    let http = overridden(settings.config.http.clone(), args.host, args.port)?;
    mcp_handler::log::install_panic_hook();
    let runtime = tokio::runtime::Runtime::new()?;
    // First, so that unsafe settings or a taken port stop the start before any indexing.
    let server = runtime.block_on(Server::bind(http))?;
    let service = Arc::new(setup::service(&settings)?);
    let _comments = outward::start(&settings)?;
    let _poller = settings.keep_polling()?;
    let server = server.console(actions::console(&service, &settings)?);
    let server = server.metrics(outward::metrics(&service, &settings)?);
    let desk = service.desk(Arc::new(Programs));
    let handler = Handler::new(service, settings.title());
    let trail = settings.audit_trail()?;
    let server = server.audit(trail.clone()).health_probe("audit", move || trail.health().ok);
    runtime.block_on(async {
        server.serve(handler, mcp_handler::termination()?).await;
        anyhow::Ok(())
    })?;
    if let Some(desk) = desk {
        // Exiting during an action would leave its responder with no time limit and no record.
        // guard: console_action_outlasts_shutdown
        desk.wait_until_idle();
    }
    // Work that ignores the order to stop must not keep the process alive.
    runtime.shutdown_background();
    Ok(ExitCode::SUCCESS)
}

/// A flag beats the environment, which beats the file.
fn overridden(
    mut http: HttpSettings,
    host: Option<String>,
    port: Option<u16>,
) -> anyhow::Result<HttpSettings> {
    http.host = host.or(variable("MCP_HOST")?).unwrap_or(http.host);
    http.port = match (port, variable("MCP_PORT")?) {
        (Some(port), _) => port,
        (None, Some(text)) => text.parse().ok().context("MCP_PORT must be from 0 to 65535")?,
        (None, None) => http.port,
    };
    http.allowed_hosts = list("MCP_ALLOWED_HOSTS")?.unwrap_or(http.allowed_hosts);
    http.allowed_origins = list("MCP_ALLOWED_ORIGINS")?.unwrap_or(http.allowed_origins);
    Ok(http)
}

/// An empty variable counts as unset, as container templates leave them.
fn variable(name: &str) -> anyhow::Result<Option<String>> {
    match env::var(name) {
        Ok(value) => Ok(Some(value.trim().to_owned()).filter(|value| !value.is_empty())),
        Err(VarError::NotPresent) => Ok(None),
        Err(VarError::NotUnicode(_)) => bail!("{name} is not UTF-8; set it again"),
    }
}

fn list(name: &str) -> anyhow::Result<Option<Vec<String>>> {
    let split = |text: String| {
        text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
    };
    Ok(variable(name)?.map(split))
}
