//! The Claude Desktop bundle, checked and packed by the official `mcpb` tool.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};

use super::{DESCRIPTION, Home, VERSION};
use crate::{install, project};

/// Some versions of Claude Desktop drop the files' modes as they unpack a bundle. The paths come
/// as arguments, so the shell never reads them as commands.
const START: &str = r#"[ -x "$0" ] || chmod u+x "$0"; exec "$0" "$@""#;

pub(crate) fn mcpb(command: &str) -> Result<Command> {
    let packages = install::node_packages("node-mcpb", "xtask/node/mcpb")?;
    let mut mcpb = Command::new(packages.join("node_modules/.bin/mcpb"));
    mcpb.env("PATH", install::node_search_path()?).arg(command);
    Ok(mcpb)
}

pub(super) fn pack(home: &Home, binary: &Path, folder: &Path, name: &str) -> Result<PathBuf> {
    let scratch = tempfile::tempdir()?;
    let staged = scratch.path();
    fs::copy(binary, staged.join("soc-mcp"))?;
    super::licences::copy_all(staged)?;
    fs::write(staged.join("manifest.json"), format!("{:#}\n", manifest(home)))?;
    project::run(mcpb("validate")?.arg(staged.join("manifest.json")))?;
    let bundle = folder.join(format!("{name}.mcpb"));
    project::output(mcpb("pack")?.arg(staged).arg(&bundle))?;
    Ok(bundle)
}

fn manifest(home: &Home) -> Value {
    let mut manifest = json!({
        "manifest_version": "0.3",
        "name": "soc-mcp",
        "version": VERSION,
        "description": DESCRIPTION,
        "author": {"name": "The soc-mcp contributors"},
        "license": "MIT AND LicenseRef-MITRE-ATTACK",
        "compatibility": {"platforms": [if cfg!(target_os = "macos") { "darwin" } else { "linux" }]},
        "server": {
            "type": "binary",
            "entry_point": "soc-mcp",
            "mcp_config": {
                "command": "/bin/sh",
                "args": ["-c", START, "${__dirname}/soc-mcp", "stdio", "--data", "${user_config.data}"],
            },
        },
        // Which tools there are depends on what the folder holds.
        "tools_generated": true,
        "user_config": {
            "data": {
                "type": "directory",
                "title": "Folder of exports",
                "description": "Alerts, events, incidents, threat intel and assets. The folder is only read.",
                "required": true,
            },
        },
    });
    if let (Some(url), Value::Object(manifest)) = (home.url(), &mut manifest) {
        manifest.insert("repository".to_owned(), json!({"type": "git", "url": url}));
    }
    manifest
}
