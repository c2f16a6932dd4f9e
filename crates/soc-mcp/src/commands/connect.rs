//! The set-up goes to stdout, ready to paste or pipe; where to put it goes to stderr.

use std::process::ExitCode;

use anyhow::Context;
use serde_json::{Value, json};
use url::Url;

use crate::config::Config;
use crate::settings::Flags;
use crate::{setup, terminal};

const NAME: &str = "soc-mcp";
const TOKEN_VARIABLE: &str = "SOC_MCP_TOKEN";
/// Pinned, because it handles the token and npx would otherwise run each new release unseen.
const BRIDGE: &str = "mcp-remote@0.15.1";

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  soc-mcp connect claude-code --data ./exports
  soc-mcp connect cursor --url https://soc.example.com/mcp --token")]
pub(crate) struct Args {
    /// The MCP client
    client: Client,
    /// Connect to a running `soc-mcp http` at this URL, rather than start `soc-mcp stdio`
    #[arg(long, conflicts_with_all = ["data", "events", "config", "state", "demo", "tools", "prompts"])]
    url: Option<String>,
    /// That server takes a bearer token
    #[arg(long, requires = "url")]
    token: bool,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    #[value(name = "vscode", alias = "vs-code")]
    VsCode,
    Goose,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let set_up = if let Some(url) = &args.url {
        let is_web = |url: &Url| ["http", "https"].contains(&url.scheme());
        let parsed = Url::parse(url).ok().filter(is_web);
        let parsed = parsed
            .context("--url takes the server's whole URL, such as http://127.0.0.1:8000/mcp")?;
        let is_local = parsed.host_str().is_some_and(soc_net::is_loopback);
        if parsed.scheme() == "http" && !is_local {
            terminal::warn("over http://, answers and any token cross the network in the clear");
        }
        args.client.over_http(url, args.token)?
    } else {
        let arguments = [vec!["stdio".to_owned()], args.flags.for_anywhere()?].concat();
        // Better to fail here than inside a client that shows no error.
        let settings = args.flags.resolve()?;
        setup::rehearse(&settings)?;
        warn_of_variables(&settings.config);
        let program = std::env::current_exe()?;
        let program = program.to_str().context("the program's path is not UTF-8; move it")?;
        args.client.over_stdio(program, &arguments)?
    };
    terminal::warn(args.client.instructions());
    if args.token {
        terminal::warn(&args.client.token_advice());
    }
    terminal::print_line(&set_up)?;
    Ok(ExitCode::SUCCESS)
}

/// A client does not pass on the variables of the shell in which this runs.
fn warn_of_variables(config: &Config) {
    let clusters = config.clusters().filter(|it| it.needs_environment()).map(|it| it.name());
    let services = config.services().filter(|it| it.needs_environment()).map(|it| it.name());
    let sources = clusters.chain(services);
    let sources = sources.map(|name| (format!("the source `{name}`"), "api_key_file"));
    let webhook = config.webhook.iter().filter(|it| it.needs_environment());
    for (who, key) in sources.chain(webhook.map(|_| ("the webhook".to_owned(), "url_file"))) {
        terminal::warn(&format!(
            "{who} reads a secret from an environment variable, so the client must set that \
             variable for the server. To avoid this, keep the secret in a file, such as with `{key}`"
        ));
    }
}

impl Client {
    fn instructions(self) -> &'static str {
        match self {
            Self::ClaudeCode => {
                "run this in the project's folder; for all projects, add `--scope user` after `add`:"
            }
            Self::ClaudeDesktop => {
                "merge this into claude_desktop_config.json (Settings, Developer, Edit Config), and restart:"
            }
            Self::Cursor => "merge this into ~/.cursor/mcp.json, or a project's .cursor/mcp.json:",
            Self::VsCode => "merge this into .vscode/mcp.json:",
            Self::Goose => "merge this into ~/.config/goose/config.yaml:",
        }
    }

    fn token_advice(self) -> String {
        match self {
            Self::ClaudeDesktop => "put the token in place of PASTE_TOKEN_HERE".to_owned(),
            Self::VsCode => "VS Code asks for the token once, and keeps it".to_owned(),
            _ => format!("set {TOKEN_VARIABLE} to the token in the client's environment"),
        }
    }

    fn over_stdio(self, program: &str, arguments: &[String]) -> anyhow::Result<String> {
        let typed = json!({"type": "stdio", "command": program, "args": arguments});
        Ok(match self {
            Self::ClaudeCode => {
                let command = shlex::try_join(
                    [program].into_iter().chain(arguments.iter().map(String::as_str)),
                )?;
                format!("claude mcp add --transport stdio {NAME} -- {command}")
            }
            Self::ClaudeDesktop => {
                listed("mcpServers", json!({"command": program, "args": arguments}))
            }
            Self::Cursor => listed("mcpServers", typed),
            Self::VsCode => listed("servers", typed),
            Self::Goose => goose(&json!({"type": "stdio", "cmd": program, "args": arguments})),
        })
    }

    fn over_http(self, url: &str, token: bool) -> anyhow::Result<String> {
        let with_token = |mut server: Value, more: Value| {
            if let (true, Value::Object(server), Value::Object(more)) = (token, &mut server, more) {
                server.extend(more);
            }
            server
        };
        let header = |value: &str| json!({"Authorization": format!("Bearer ${{{value}}}")});
        Ok(match self {
            Self::ClaudeCode => {
                // In single quotes, so that the variable is read when the client starts, not saved.
                let header = format!(" --header 'Authorization: Bearer ${{{TOKEN_VARIABLE}}}'");
                let header = if token { &header } else { "" };
                format!("claude mcp add --transport http {NAME} {}{header}", shlex::try_quote(url)?)
            }
            Self::ClaudeDesktop => {
                // Its configuration file knows only stdio, so a bridge carries that to the URL.
                let mut arguments = vec!["-y", BRIDGE, url];
                arguments.extend(url.starts_with("http://").then_some("--allow-http"));
                arguments.extend(
                    token
                        .then_some(["--header", "Authorization:${AUTH_HEADER}"])
                        .into_iter()
                        .flatten(),
                );
                let secret = json!({"env": {"AUTH_HEADER": "Bearer PASTE_TOKEN_HERE"}});
                listed(
                    "mcpServers",
                    with_token(json!({"command": "npx", "args": arguments}), secret),
                )
            }
            Self::Cursor => {
                let secret = json!({"headers": header(&format!("env:{TOKEN_VARIABLE}"))});
                listed("mcpServers", with_token(json!({"url": url}), secret))
            }
            Self::VsCode => {
                let secret = json!({"headers": header("input:soc-mcp-token")});
                let server = with_token(json!({"type": "http", "url": url}), secret);
                let prompt = json!({"type": "promptString", "id": "soc-mcp-token", "description": "soc-mcp token", "password": true});
                format!(
                    "{:#}",
                    with_token(json!({"servers": {NAME: server}}), json!({"inputs": [prompt]}))
                )
            }
            Self::Goose => {
                let secret =
                    json!({"headers": header(TOKEN_VARIABLE), "env_keys": [TOKEN_VARIABLE]});
                goose(&with_token(json!({"type": "streamable_http", "uri": url}), secret))
            }
        })
    }
}

fn listed(list: &str, server: Value) -> String {
    format!("{:#}", json!({list: {NAME: server}}))
}

/// YAML whose values are written as JSON, which YAML reads as it is.
fn goose(server: &Value) -> String {
    let common = json!({"name": NAME, "description": "Security alerts, incidents and intel", "enabled": true, "timeout": 150});
    let settings = [&common, server].into_iter().filter_map(Value::as_object).flatten();
    let lines: String = settings.map(|(key, value)| format!("\n    {key}: {value}")).collect();
    format!("extensions:\n  {NAME}:{lines}")
}
