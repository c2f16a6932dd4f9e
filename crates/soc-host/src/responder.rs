//! The responder that runs the operator's programs.

use soc_core::response::{Approved, Exit, Responder, Run};

use crate::process::Job;

const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const OUTPUT_BYTES: usize = 2_048;

/// Runs an approval's commands with no shell. Their whole environment is a fixed `PATH`,
/// `SOC_MCP_ACTION_ID` and `SOC_MCP_HOST`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Programs;

impl Responder for Programs {
    fn act(&self, approved: &Approved) -> Run {
        run(approved.command(), approved)
    }

    fn verify(&self, approved: &Approved) -> Run {
        run(approved.verify_command().unwrap_or_default(), approved)
    }
}

fn run(argv: &[String], approved: &Approved) -> Run {
    let environment = &[
        ("PATH", PATH),
        ("SOC_MCP_ACTION_ID", approved.id().as_str()),
        ("SOC_MCP_HOST", approved.host().as_str()),
    ];
    let time_limit = approved.time_limit();
    // Too much output does not stop it, since that could leave a change half made.
    match (Job { argv, environment, time_limit, stdout_bytes: OUTPUT_BYTES }).run(|_, _| true) {
        Ok(finished) => {
            let code = finished.status.and_then(|status| status.code());
            let output = format!("{} {}", finished.stdout.text(), finished.stderr.text());
            Run::new(code.map_or(Exit::Killed, Exit::Code), output.trim())
        }
        Err(error) => Run::new(Exit::NotStarted, error.to_string()),
    }
}
