//! Scans, isolation and the console with real programs.
//!
//! Each suite starts this program again in network and process namespaces of its own. Nothing
//! there has a route out, and the system ends all that is left when the suite returns.

mod accounts;
mod browser;
mod console;
mod lab;
mod network;
mod support;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::nginx::Nginx;
use super::node::Node;
use crate::install;
use crate::project::{self, root};

const RESPONDER: &str = "examples/responders/nftables";

#[derive(clap::Subcommand)]
pub(crate) enum InNamespace {
    Network { binary: PathBuf },
    Console { binary: PathBuf },
    Accounts { binary: PathBuf },
    Host { ports: Vec<u16> },
}

impl InNamespace {
    pub(crate) fn run(self) -> Result<()> {
        // Refuse to listen or send unless the namespace is new, even when started by hand.
        for listing in ["link show up", "-4 route show table all", "-6 route show table all"] {
            let found: Vec<Value> = serde_json::from_str(&ip(&format!("-json {listing}"))?)?;
            let is_empty = found.iter().all(|one| one.as_object().is_some_and(|it| it.is_empty()));
            ensure!(is_empty, "this is no new network namespace: `ip {listing}` lists something");
        }
        ip("link set lo up")?;
        match self {
            Self::Network { binary } => network::run(&binary),
            Self::Console { binary } => console::run(&binary),
            Self::Accounts { binary } => accounts::run(&binary),
            Self::Host { ports } => lab::run_host(&ports),
        }
    }
}

pub(super) fn network(binary: &Path) -> Result<()> {
    let mut shellcheck = Command::new(install::debian("shellcheck", "shellcheck")?);
    project::run(shellcheck.args([RESPONDER, "fixtures/actions/stand-in"]).current_dir(root()))?;
    install::debian("nmap", "nmap")?;
    install::debian("nft", "nftables")?;
    start_in_namespace("-Urn", "network", binary)
}

pub(super) fn console(binary: &Path) -> Result<()> {
    install::debian("chromium", "chromium")?;
    install::debian("chromedriver", "chromium-driver")?;
    // Nothing can be fetched from within the namespace.
    Nginx::install()?;
    Node::install()?;
    start_in_namespace("-Urn", "console", binary)
}

pub(super) fn accounts(binary: &Path) -> Result<()> {
    // A user namespace that is made without privileges holds only one account.
    let id = project::output(Command::new("id").arg("-u"))?;
    ensure!(id.trim() == "0", "this suite acts as three accounts; run it as root");
    install::debian("nmap", "nmap")?;
    install::debian("setpriv", "util-linux")?;
    install::debian("script", "bsdutils")?;
    start_in_namespace("-n", "accounts", binary)
}

fn start_in_namespace(namespaces: &str, part: &str, binary: &Path) -> Result<()> {
    install::debian("ip", "iproute2")?;
    let mut unshare = Command::new(install::debian("unshare", "util-linux")?);
    unshare.args([namespaces, "--pid", "--kill-child", "--mount-proc"]);
    unshare.arg(std::env::current_exe()?).args(["in-namespace", part]).arg(binary);
    // No proxy or configuration of the caller's applies in there.
    unshare.env_clear().env("CARGO_TARGET_DIR", project::target_dir());
    project::run(unshare.env("PATH", search_path()?))
}

fn search_path() -> Result<std::ffi::OsString> {
    let own = std::env::var_os("PATH").unwrap_or_default();
    Ok(std::env::join_paths(std::env::split_paths(&own).chain(["/usr/sbin".into()]))?)
}

fn ip(arguments: &str) -> Result<String> {
    project::output(Command::new("ip").args(arguments.split(' ')))
}
