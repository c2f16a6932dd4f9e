//! `server.json`, the server's entry for the MCP registry.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::{DESCRIPTION, Home, VERSION};

const SCHEMA: &str = "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json";

pub(super) fn entry(home: &Home, bundle: &Path) -> Result<Value> {
    let mut packages = Vec::from_iter(home.pypi.then(wheel));
    packages.push(json!({
        "registryType": "mcpb",
        "identifier": home.download(super::file_name(bundle)?),
        "fileSha256": super::sha256(bundle)?,
        "transport": {"type": "stdio"},
    }));
    let mut entry = json!({
        "$schema": SCHEMA,
        "name": home.server_name(),
        "description": DESCRIPTION,
        "version": VERSION,
        "packages": packages,
    });
    if let (Some(url), Value::Object(entry)) = (home.url(), &mut entry) {
        entry.insert("repository".to_owned(), json!({"url": url, "source": "github"}));
    }
    Ok(entry)
}

fn wheel() -> Value {
    json!({
        "registryType": "pypi",
        "identifier": "soc-mcp",
        "version": VERSION,
        "runtimeHint": "uvx",
        "transport": {"type": "stdio"},
        "packageArguments": [
            {"type": "positional", "value": "stdio"},
            {
                "type": "named",
                "name": "--data",
                "description": "A file or folder of alerts, events, incidents, intel or assets",
                "format": "filepath",
                "isRequired": true,
                "isRepeated": true,
            },
        ],
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_promised_of_an_address_that_was_not_given() {
        let file = Path::new(env!("CARGO_MANIFEST_PATH"));
        let unnamed = entry(&Home { repository: None, pypi: false }, file).unwrap().to_string();
        assert!(!unnamed.contains("github") && !unnamed.contains("pypi"), "{unnamed}");

        let named = entry(&Home { repository: Some("o/n".into()), pypi: false }, file).unwrap();
        assert_eq!(named["name"], "io.github.o/soc-mcp");
        let url = format!("https://github.com/o/n/releases/download/v{VERSION}/Cargo.toml");
        assert_eq!(named["packages"][0]["identifier"], url);
    }
}
