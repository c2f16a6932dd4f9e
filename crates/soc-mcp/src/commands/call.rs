use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use mcp_handler::Handler;
use serde_json::{Map, Value};
use soc_core::port::Caller;
use soc_core::{Reply, ToolDefinition};

use crate::settings::Flags;
use crate::{setup, terminal};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  soc-mcp call search_alerts query=powershell since=24h --data ./exports
  soc-mcp call get_threat_intel --args '{\"ioc\": \"185.220.101.42\"}' --demo

Exit status: 0 an answer; 1 a refusal, or an answer whose coverage is not complete; 2 an error.")]
pub(crate) struct Args {
    /// The tool's name
    tool: String,
    /// Its arguments; each value is passed as a string
    #[arg(value_name = "KEY=VALUE")]
    pairs: Vec<String>,
    /// Its arguments as a JSON object
    #[arg(long = "args", value_name = "JSON")]
    json: Option<String>,
    #[command(flatten)]
    flags: Flags,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let arguments = arguments(args.json.as_deref(), &args.pairs)?;
    let settings = args.flags.resolve()?;
    mcp_handler::log::install_panic_hook();
    let service = Arc::new(setup::service(&settings)?);
    if service.tool(&args.tool).is_some() {
        settings.stores().wait_until_indexed()?;
    }

    let handler = Handler::new(Arc::clone(&service), settings.title());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        let interrupted = mcp_handler::termination()?;
        let outcome = tokio::select! {
            outcome = handler.call(Caller::local("cli"), &args.tool, arguments) => Some(outcome),
            () = interrupted => None,
        };
        // So that no scan outlives the command.
        handler.stop().await;
        outcome.context("interrupted")
    });
    runtime.shutdown_background();
    soc_log::flush();

    match outcome?.into_reply() {
        Reply::Answer(answer) => {
            terminal::print_line(&format!("{:#}", answer.value()))?;
            let incomplete =
                answer.value().pointer("/coverage/complete") == Some(&Value::Bool(false));
            Ok(ExitCode::from(u8::from(incomplete)))
        }
        Reply::Refusal(refusal) => {
            terminal::print_line(&format!("{:#}", refusal.to_json()))?;
            Ok(ExitCode::FAILURE)
        }
        Reply::UnknownTool => {
            let names: Vec<_> = service.tools().map(ToolDefinition::name).collect();
            bail!("there is no such tool. With these settings there are: {}", names.join(", "))
        }
    }
}

/// No message here repeats an argument, as none has been checked yet.
fn arguments(json: Option<&str>, pairs: &[String]) -> anyhow::Result<Value> {
    let mut arguments = match json.map(serde_json::from_str) {
        None => Map::new(),
        Some(Ok(Value::Object(arguments))) => arguments,
        Some(_) => bail!("--args takes one JSON object, such as '{{\"query\": \"mimikatz\"}}'"),
    };
    for (number, pair) in (1..).zip(pairs) {
        let (key, value) = pair
            .split_once('=')
            .with_context(|| format!("argument {number} is not of the form KEY=VALUE"))?;
        let is_new = arguments.insert(key.to_owned(), value.into()).is_none();
        ensure!(is_new, "argument {number} has a key that was given before");
    }
    Ok(arguments.into())
}
