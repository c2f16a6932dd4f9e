//! The set-up of docs/actions.md: a server, an approver and an assistant, each under a numeric id
//! of its own. Only the approver's account can write what the responder changes.

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::support::{Assistant, Token, action_id, eventually, expect};
use crate::project::root;
use crate::server::HttpServer;

const SERVER: u32 = 61_001;
const APPROVER: u32 = 61_002;
const ASSISTANT: u32 = 61_003;
const SHARED: &str = "--config soc.toml --state state";
const CONFIG: &str = r#"
source = [{ path = "assets.csv" }, { path = "alerts.jsonl" }]
verdicts = {}
audit = { required = true, group = "61001" }
scan = { networks = ["10.10.10.0/28"] }

[response]
isolate = ["/usr/bin/touch", "CUT_OFF/{host}"]
verify = ["/usr/bin/test", "-e", "CUT_OFF/{host}"]
"#;

/// A script that runs its arguments under one id.
struct Account(PathBuf);

impl Account {
    fn new(id: u32, groups: &str, umask: u32) -> Result<Self> {
        let home = folder(&format!("home-{id}"), id, 0o700)?;
        let setpriv = format!("setpriv --reuid={id} --regid={id} {groups} --no-new-privs");
        let script = format!("#!/bin/sh\numask {umask:o}\nHOME={home:?} exec {setpriv} \"$@\"\n");
        file(&format!("as-{id}"), script, 0o700).map(Self)
    }

    /// Runs a shell command, requires its exit status, and gives what it printed.
    fn run(&self, line: &str, status: i32) -> Result<String> {
        let output = Command::new(&self.0).args(["sh", "-c", line]).output()?;
        let printed = String::from_utf8([output.stdout, output.stderr].concat())?;
        ensure!(output.status.code() == Some(status), "`{line}`: {}\n{printed}", output.status);
        Ok(printed)
    }

    fn is_denied(&self, line: &str, status: i32) -> Result<()> {
        let printed = self.run(line, status)?;
        ensure!(printed.contains("Permission denied"), "`{line}` printed:\n{printed}");
        Ok(())
    }

    fn at_terminal(&self, line: &str) -> Result<Terminal> {
        let mut script = Command::new("script");
        script.args(["-qefc", &format!("{:?} {line}", self.0), "/dev/null"]);
        Ok(Terminal(script.stdin(Stdio::piped()).stdout(File::create("screen")?).spawn()?))
    }
}

struct Terminal(Child);

impl Terminal {
    fn type_after(&self, prompt: &str, keys: &str) -> Result<()> {
        eventually(|| {
            let screen = fs::read_to_string("screen")?;
            ensure!(screen.contains(prompt), "the terminal lacks {prompt:?}:\n{screen}");
            Ok(())
        })?;
        Ok(self.0.stdin.as_ref().context("no pipe")?.write_all(keys.as_bytes())?)
    }

    fn exit_code(mut self) -> Result<Option<i32>> {
        eventually(|| Ok(self.0.try_wait()?.context("the command does not end")?.code()))
    }
}

pub(super) fn run(binary: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    fs::set_permissions(&scratch, Permissions::from_mode(0o755))?;
    std::env::set_current_dir(&scratch)?;
    file("soc-mcp", fs::read(binary)?, 0o755)?;
    file("assets.csv", "hostname,ip,owner,criticality\nwks-5,10.10.10.5,Sales,low\n", 0o644)?;
    let alert = json!({"id": "A-1", "timestamp": "2025-03-04T10:00:00Z", "severity": "low", "title": "Backup"});
    file("alerts.jsonl", format!("{alert}\n"), 0o644)?;
    let cut_off = folder("cut-off", APPROVER, 0o755)?;
    let token = Token::new(binary, "assistant", "read,scan,respond")?;
    file("soc.toml", CONFIG.replace("CUT_OFF", &cut_off.to_string_lossy()) + &token.config, 0o644)?;
    folder("state", SERVER, from_unit("StateDirectoryMode")?)?;

    let server = Account::new(SERVER, "--clear-groups", from_unit("UMask")?)?;
    let approver = Account::new(APPROVER, &format!("--groups={SERVER}"), 0o077)?;
    let outsider = Account::new(ASSISTANT, "--clear-groups", 0o022)?;
    let serve = file("serve", format!("#!/bin/sh\nexec {:?} ./soc-mcp \"$@\"\n", server.0), 0o700)?;
    let http = HttpServer::start(&serve, SHARED.split(' '))?;
    approver.run(&format!("./soc-mcp approvals list {SHARED}"), 0)?;

    let mut assistant = Assistant::with_token(http.url(), &token)?;
    let id = eventually(|| assistant.ask("isolate_host", "wks-5", "An end-to-end run"))?;
    // Without privileges nmap itself does not notice that this namespace has no route.
    expect(&assistant.call("discover_hosts", json!({}))?, "/error/guard", "no_route")?;
    cannot_approve(&outsider, &id)?;
    let declined = approver.at_terminal(&format!("./soc-mcp approvals approve {id} {SHARED}"))?;
    declined.type_after("Type yes", "y\n")?;
    ensure!(declined.exit_code()? == Some(1), "something short of yes was taken for it");
    assistant.expect_state(&id, "pending")?;
    ensure!(!cut_off.join("wks-5").exists(), "the host was cut off without an approval");
    println!("The assistant's account can neither approve, forge nor carry out a request.");

    let watch = approver.at_terminal(&format!("./soc-mcp approvals watch {SHARED}"))?;
    watch.type_after("owner Sales", "")?;
    watch.type_after("Type yes", "yes\n")?;
    watch.type_after("verified: ", "\u{4}")?;
    ensure!(watch.exit_code()? == Some(0), "Ctrl-D did not end the watch");
    assistant.expect_state(&id, "verified")?;

    // The server goes on with the files that the approver has replaced and appended to.
    let next = assistant.ask("isolate_host", "wks-5", "Once more")?;
    approver.run(&format!("./soc-mcp approvals deny {next} --yes {SHARED}"), 0)?;
    assistant.expect_state(&next, "denied")?;
    let verdict = json!({"id": "A-1", "verdict": "benign", "reason": "Nightly"});
    let verdict = action_id(&assistant.call("record_verdict", verdict)?)?;
    approver.run(&format!("./soc-mcp approvals approve {verdict} --yes {SHARED}"), 0)?;
    expect(&assistant.call("get_alert", json!({"id": "A-1"}))?, "/alert/status", "closed")?;
    outsider.is_denied("tee -a state/verdicts/verdicts.jsonl", 1)?;
    server.run(&format!("./soc-mcp audit verify {SHARED}"), 0)?;
    let trail = fs::read_to_string("state/audit/current.jsonl")?;
    ensure!(trail.contains(&format!("\"os:{APPROVER}\"")), "the trail names no approver");
    println!("The approver's account approved it at a terminal, and both wrote one intact trail.");
    Ok(())
}

fn cannot_approve(outsider: &Account, id: &str) -> Result<()> {
    outsider.is_denied(&format!("./soc-mcp approvals approve {id} --yes {SHARED}"), 2)?;
    for path in ["state/approvals/requests.json", "state/audit/current.jsonl", "soc.toml"] {
        outsider.is_denied(&format!("tee -a {path}"), 1)?;
    }
    // It can keep a state folder of its own, but its responder lacks the approver's rights.
    outsider.run("sed /^audit/d soc.toml >~/soc.toml && cp assets.csv alerts.jsonl ~", 0)?;
    let own = "--config ~/soc.toml --state ~/state";
    let filed =
        outsider.run(&format!("./soc-mcp call isolate_host hostname=wks-5 {own} 2>~/log"), 0)?;
    let id = action_id(&serde_json::from_str(&filed)?)?;
    outsider.is_denied(&format!("./soc-mcp approvals approve {id} --yes {own}"), 1)
}

/// An octal setting of the example unit, so that what is tried is what is shipped.
fn from_unit(name: &str) -> Result<u32> {
    let unit = fs::read_to_string(root().join("examples/systemd/soc-mcp.service"))?;
    let value = unit.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
    Ok(u32::from_str_radix(value.with_context(|| format!("the unit has no {name}"))?, 8)?)
}

fn folder(name: &str, owner: u32, mode: u32) -> Result<PathBuf> {
    fs::create_dir(name)?;
    chown(name, Some(owner), Some(owner))?;
    with_mode(name, mode)
}

fn file(name: &str, content: impl AsRef<[u8]>, mode: u32) -> Result<PathBuf> {
    fs::write(name, content)?;
    with_mode(name, mode)
}

fn with_mode(name: &str, mode: u32) -> Result<PathBuf> {
    fs::set_permissions(name, Permissions::from_mode(mode))?;
    Ok(std::path::absolute(name)?)
}
