//! The official TypeScript client signs in through a real identity provider on loopback.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::node::Node;
use crate::project;
use crate::server::HttpServer;

pub(super) const PROVIDER: &str = "xtask/node/signin/provider.ts";
const CLIENT: &str = "xtask/node/signin/client.ts";

/// What differs under `[http.oauth]` among the three servers that the client is given.
const SERVERS: [&str; 3] = [
    "audience = 'soc-application-id'\nadvertised_scope = 'api://soc/{scope}'",
    "audience = 'soc-application-id'\nadvertised_scope = 'api://soc/access'\n\
     scope_claim = 'resource_access.soc.example.com.roles'",
    "audience = 'another-application-id'",
];

pub(super) fn run(binary: &Path) -> Result<()> {
    let node = Node::install()?;
    let staging = node.stage(&[PROVIDER, CLIENT])?;
    let provider = HttpServer::spawn(&mut node.script(staging.path().join(PROVIDER)))?;
    let issuer = provider.url();

    let folder = tempfile::tempdir()?;
    let mut servers = Vec::new();
    for (number, own) in SERVERS.iter().enumerate() {
        let state = folder.path().join(number.to_string());
        let config = state.with_extension("toml");
        let shared = format!("[http.oauth]\nissuer = '{issuer}'\njwks_url = '{issuer}/jwks'");
        fs::write(&config, format!("{shared}\n{own}"))?;
        let flags = ["--demo".as_ref(), "--config".as_ref(), &*config, "--state".as_ref(), &*state];
        servers.push(HttpServer::start(binary, flags)?);
    }
    let mut client = node.script(staging.path().join(CLIENT));
    project::run(client.arg(issuer).args(servers.iter().map(HttpServer::url)))
}
