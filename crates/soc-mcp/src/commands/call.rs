mod catalogue;
mod quiet;

use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use anyhow::{Context, bail, ensure};
use mcp_handler::Handler;
use serde_json::{Map, Value};
use signal_hook::consts::{SIGINT, SIGTERM};
use soc_core::port::{Caller, Scope};
use soc_core::{Reply, ToolDefinition};
use soc_poll::ServiceSource;
use soc_store::IndexError;

use crate::settings::{Flags, Settings};
use crate::{setup, terminal};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  soc-mcp call --demo
  soc-mcp call search_alerts query=powershell since=24h --data ./exports
  soc-mcp call get_threat_intel --args '{\"ioc\": \"185.220.101.42\"}' --demo

Exit status: 0 an answer; 1 a refusal, or an answer whose coverage is not complete; 2 an error.")]
pub(crate) struct Args {
    /// The tool's name; without one, the tools and their arguments are listed
    tool: Option<String>,
    /// Its arguments; each value is passed as a string
    #[arg(value_name = "KEY=VALUE")]
    pairs: Vec<String>,
    /// Its arguments as a JSON object
    #[arg(long = "args", value_name = "JSON", requires = "tool")]
    json: Option<String>,
    #[command(flatten)]
    flags: Flags,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Some(name) = &args.tool else {
        terminal::print(&catalogue::of(&setup::definitions(&args.flags.resolve()?)?))?;
        return Ok(ExitCode::SUCCESS);
    };
    quiet::at_a_terminal();
    let arguments = arguments(args.json.as_deref(), &args.pairs)?;
    let settings = args.flags.resolve()?;
    mcp_handler::log::install_panic_hook();
    let service = Arc::new(setup::service(&settings)?);
    let tool = service.tool(name);
    let ask = || call(Handler::new(Arc::clone(&service), settings.title()), name, &arguments);
    if tool.is_some() {
        wait_for_index(&settings)?;
    }
    let began = Instant::now();
    let mut reply = ask()?;
    // A scan or a request that was answered has had its effect, and must not have it twice.
    let only_reads = tool.is_some_and(|tool| tool.scope() == Scope::Read);
    let may_improve = matches!(reply, Reply::Refusal(_)) || (only_reads && is_incomplete(&reply));
    // guard: call_outlasts_a_rebuild
    if may_improve && settings.stores().lost_index_since(began) {
        terminal::warn("the index was damaged: building it anew, to ask again");
        // The first call took these signals over for good.
        let is_waiting = Arc::new(AtomicBool::new(true));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_conditional_default(signal, Arc::clone(&is_waiting))?;
        }
        wait_for_index(&settings)?;
        is_waiting.store(false, Ordering::SeqCst);
        reply = ask()?;
    }
    let is_due = |it: &&ServiceSource| {
        let status = it.status(&settings.state);
        (status.last_attempt.is_none() || status.is_late) && !status.is_polling
    };
    if let Some(service) = settings.config.services().find(is_due).filter(|_| only_reads) {
        let name = service.name();
        terminal::warn(&format!("`call` polls no service; run `soc-mcp sync` to read `{name}`"));
    }

    match &reply {
        Reply::Answer(answer) => {
            terminal::print_line(&format!("{:#}", answer.value()))?;
            Ok(ExitCode::from(u8::from(is_incomplete(&reply))))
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

/// An index that stays behind can still answer, and the answer then declares its gap.
fn wait_for_index(settings: &Settings) -> anyhow::Result<()> {
    let Err(error) = settings.stores().wait_until_indexed() else { return Ok(()) };
    match error.downcast_ref() {
        Some(IndexError::Stalled { .. } | IndexError::Unsettled { .. }) => {
            terminal::warn(&error.to_string());
            Ok(())
        }
        _ => Err(error),
    }
}

fn call(handler: Handler, tool: &str, arguments: &Value) -> anyhow::Result<Reply> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        let interrupted = mcp_handler::termination()?;
        let outcome = tokio::select! {
            outcome = handler.call(Caller::local("cli"), tool, arguments.clone()) => Some(outcome),
            () = interrupted => None,
        };
        // So that no scan outlives the command.
        handler.stop().await;
        outcome.context("interrupted")
    });
    runtime.shutdown_background();
    soc_log::flush();
    Ok(outcome?.into_reply())
}

fn is_incomplete(reply: &Reply) -> bool {
    matches!(reply, Reply::Answer(answer) if answer.value().pointer("/coverage/complete") == Some(&Value::Bool(false)))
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
