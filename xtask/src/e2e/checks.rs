//! All five checks against the demo: on stdio, over HTTP, and through `examples/nginx.conf`.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::checker::Checker;
use super::nginx::{Nginx, example, replace};
use crate::project;
use crate::server::HttpServer;

/// In the demo these are dry runs.
const ALLOWED: [&str; 5] = [
    "--allow=discover_hosts",
    "--allow=scan_common_ports",
    "--allow=isolate_host",
    "--allow=release_host",
    "--allow=record_verdict",
];

pub(super) fn run(binary: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path();
    let checker = || Checker::new(binary, folder);
    let same = |first: &str, second: &str| {
        checker().passes(&format!("compare --strict {first}.json {second}.json"), "last.json")
    };

    println!("stdio");
    let stdio = checker().with(ALLOWED).with(["--"]).with([binary]);
    // With one state folder, both servers give the demo's records the same times.
    let stdio = stdio.with(["stdio", "--demo", "--state", "state"]);
    stdio.passes("pin --lock lock.json", "last.json")?;
    four_checks(&stdio, "stdio", "--may-skip SEC-04")?;

    let token = configure_token(binary, &folder.join("config.toml"))?;
    let (config, state) = (folder.join("config.toml"), folder.join("state"));
    let flags =
        ["--demo".as_ref(), "--config".as_ref(), config.as_path(), "--state".as_ref(), &state];
    let server = HttpServer::start(binary, flags)?;
    std::os::unix::fs::symlink(server.log_file(), folder.join("server.log"))?;
    let at = |url: &str| checker().with(ALLOWED).with(["--url", url]).with_token(&token);
    println!("HTTP, as 2026-07-28; the other routes are checked as 2025-11-25");
    let direct = at(server.url()).with(["--protocol", "2026-07-28"]);
    four_checks(&direct, "direct", "--log-file server.log")?;
    same("stdio", "direct")?;

    let through = |nginx: &Nginx| {
        at(&format!("{}/mcp", nginx.url())).with(["--ca-file"]).with([nginx.ca_file()])
    };
    println!("HTTPS, through nginx");
    let gateway = Nginx::start(|site| example(site, &server))?;
    four_checks(&through(&gateway), "gateway", "--log-file server.log")?;
    same("direct", "gateway")?;

    println!("Through an nginx that hides the Host and rewrites answers");
    let faulty = Nginx::start(|site| {
        let rewrite = "sub_filter_types *; sub_filter_once off; sub_filter fs-01 fs-02;";
        replace(&example(site, &server)?, "proxy_set_header Host $http_host;", rewrite)
    })?;
    through(&faulty).fails("smoke", "faulty.json", &["calls.4"])?;
    through(&faulty).fails("security", "last.json", &["SEC-04.host"])?;
    checker().fails("compare direct.json faulty.json", "last.json", &["results"])
}

/// Leaves the evidence of `smoke` in `ROUTE.json`, for `compare`.
fn four_checks(checker: &Checker<'_>, route: &str, for_security: &str) -> Result<()> {
    checker.passes("smoke --strict", &format!("{route}.json"))?;
    checker.passes("pin --strict --lock lock.json", "last.json")?;
    checker.passes(&format!("security --strict --lock lock.json {for_security}"), "last.json")?;
    checker.passes("fuzz --strict --seed 1 --runs 40", "last.json")
}

/// Writes a configuration that takes one new token, and gives the token.
fn configure_token(binary: &Path, config: &Path) -> Result<String> {
    let new = ["token", "new", "checker", "--scope", "read,scan,respond"];
    let printed = project::output(Command::new(binary).args(new))?;
    let (_, table) = printed.split_once("[[http.token]]").context("no table was printed")?;
    fs::write(config, format!("[[http.token]]{table}"))?;
    let token = printed.lines().find(|line| line.starts_with("socmcp_"));
    Ok(token.context("no token was printed")?.to_owned())
}
