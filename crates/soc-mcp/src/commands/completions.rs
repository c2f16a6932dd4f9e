use std::process::ExitCode;

use clap_complete::Shell;

use crate::terminal;

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  soc-mcp completions bash > ~/.local/share/bash-completion/completions/soc-mcp")]
pub(crate) struct Args {
    /// The shell
    shell: Shell,
}

pub(crate) fn run(args: Args, mut command_line: clap::Command) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command_line, "soc-mcp", &mut script);
    // For bash, clap_complete spells the hyphen of our name in two ways, and no flag would complete.
    terminal::print(&String::from_utf8(script)?.replace("soc__subcmd__mcp", "soc__mcp"))?;
    Ok(ExitCode::SUCCESS)
}
