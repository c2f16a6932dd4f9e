//! `connect` and `completions`.

use std::process::Command;

use mcp_check::wire::Target;
use serde_json::{Value, json};

use crate::support::{BINARY, Ran, Sandbox};

const FOLDER: &str = "it's $HOME; \"logs\"";

/// The command line that a client would start, from what `connect` prints for it.
fn command_line(client: &str, printed: &str) -> Vec<String> {
    let joined = |program: &Value, arguments: &Value| {
        let words = [program].into_iter().chain(arguments.as_array().unwrap());
        words.map(|word| word.as_str().unwrap().to_owned()).collect()
    };
    match client {
        "claude-code" => {
            let script = format!("claude() {{ printf '%s\\n' \"$@\"; }}; {printed}");
            let words = Ran::of(Command::new("sh").args(["-c", &script])).stdout;
            words.lines().skip_while(|word| *word != "--").skip(1).map(str::to_owned).collect()
        }
        "goose" => {
            let value = |key| {
                printed
                    .lines()
                    .find_map(|line| line.trim().strip_prefix(key))
                    .unwrap()
                    .parse()
                    .unwrap()
            };
            joined(&value("cmd: "), &value("args: "))
        }
        _ => {
            let list = if client == "vscode" { "servers" } else { "mcpServers" };
            let server = &printed.parse::<Value>().unwrap()[list]["soc-mcp"];
            joined(&server["command"], &server["args"])
        }
    }
}

fn plain(arguments: &[&str]) -> Ran {
    Ran::of(Command::new(BINARY).args(arguments))
}

#[test]
fn what_is_printed_for_stdio_works_from_any_folder() {
    let sandbox = Sandbox::new();
    sandbox.write(&format!("{FOLDER}/alerts"), r#"{"id": "A-1", "title": "t", "severity": "low"}"#);
    for client in ["claude-code", "claude-desktop", "cursor", "vscode", "goose"] {
        let ran = Ran::of(
            sandbox.command(&["connect", client, "--data", FOLDER]).current_dir(sandbox.path("")),
        );
        let mut session = Target::stdio(command_line(client, &ran.stdout)).connect().unwrap();
        assert_eq!(
            session.call_tool("count_alerts", json!({})).unwrap().body()["total"],
            1,
            "{client}"
        );
    }
}

#[test]
fn what_is_printed_for_http_names_the_url_and_holds_no_token() {
    let url = "https://soc.example/mcp";
    let printed =
        |client, token: &[&str]| plain(&[&["connect", client, "--url", url], token].concat());
    let cursor = json!({"url": url, "headers": {"Authorization": "Bearer ${env:SOC_MCP_TOKEN}"}});
    assert_eq!(printed("cursor", &["--token"]).json()["mcpServers"]["soc-mcp"], cursor);
    assert_eq!(
        printed("vscode", &[]).json(),
        json!({"servers": {"soc-mcp": {"type": "http", "url": url}}})
    );
    assert_eq!(printed("vscode", &["--token"]).json()["inputs"][0]["password"], true);
    assert_eq!(
        printed("claude-desktop", &[]).json()["mcpServers"]["soc-mcp"]["args"],
        json!(["-y", "mcp-remote@0.15.1", url])
    );
    assert_eq!(
        printed("claude-code", &[]).stdout,
        format!("claude mcp add --transport http soc-mcp {url}\n")
    );
    let advice = printed("claude-desktop", &["--token"]).stderr;
    assert!(advice.contains("put the token in place of PASTE_TOKEN_HERE"), "{advice}");
    assert!(printed("goose", &["--token"]).stdout.contains("\n    env_keys: [\"SOC_MCP_TOKEN\"]"));
}

#[test]
fn a_set_up_that_would_not_start_is_not_printed() {
    Sandbox::new().run(&["connect", "cursor"]).fails_saying("nothing to serve");
    plain(&["connect", "cursor", "--url", "soc.example"]).fails_saying("whole URL");
}

#[test]
fn the_completions_are_a_script_that_the_shell_takes() {
    let script = plain(&["completions", "bash"]).stdout;
    let ask = r#"
        complete=$(complete -p soc-mcp | grep -o '_soc[^ ]*')
        COMP_WORDS=(soc-mcp ind); COMP_CWORD=1; $complete soc-mcp ind soc-mcp; echo "${COMPREPLY[@]}"
        COMP_WORDS=(soc-mcp index --js); COMP_CWORD=2; $complete soc-mcp --js index; echo "${COMPREPLY[@]}"
    "#;
    let sandbox = Sandbox::new();
    let ran = Ran::of(Command::new("bash").arg(sandbox.write("ask", script + ask).path("ask")));
    assert_eq!(ran.stdout, "index\n--json\n");
}

#[test]
fn a_wrong_pin_fails_and_a_url_without_tls_is_warned_of() {
    let sandbox = Sandbox::new();
    sandbox.write("soc.toml", format!("manifest_sha256 = '{}'", "0".repeat(64)));
    sandbox.run(&["connect", "cursor", "--demo", "--config", "@soc.toml"]).fails_saying("manifest");
    let at = |url| Ran::of(Command::new(BINARY).args(["connect", "cursor", "--url", url]));
    assert!(at("http://soc.example/mcp").stderr.contains("in the clear"));
    assert!(!at("https://soc.example/mcp").stderr.contains("in the clear"));
    at("http://").fails_saying("whole URL");
}
