//! Where a release is published. The source names no owner, so that a fork's release names the fork.

use super::VERSION;

#[derive(clap::Args)]
pub(crate) struct Home {
    /// The GitHub repository whose release will hold the files
    #[arg(long, env = "GITHUB_REPOSITORY", value_name = "OWNER/NAME", value_parser = repository)]
    pub(crate) repository: Option<String>,
    /// List the wheel in server.json, as it will be published on PyPI
    #[arg(long, requires = "repository")]
    pub(crate) pypi: bool,
}

fn repository(text: &str) -> Result<String, &'static str> {
    let is_word = |word: &str, marks: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
    };
    match text.split_once('/') {
        Some((owner, name)) if is_word(owner, "-") && is_word(name, "-_.") => Ok(text.to_owned()),
        _ => Err("give the owner and the name, with one slash between them"),
    }
}

impl Home {
    pub(super) fn url(&self) -> Option<String> {
        self.repository.as_ref().map(|repository| format!("https://github.com/{repository}"))
    }

    /// The server's name in the MCP registry, which gives each GitHub account a namespace.
    pub(super) fn server_name(&self) -> String {
        match self.repository.as_ref().and_then(|repository| repository.split_once('/')) {
            Some((owner, _)) => format!("io.github.{owner}/soc-mcp"),
            None => "com.example/soc-mcp".to_owned(),
        }
    }

    pub(super) fn download(&self, file: &str) -> String {
        let url = self.url().unwrap_or("https://example.com/soc-mcp".to_owned());
        format!("{url}/releases/download/v{VERSION}/{file}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repository_is_an_owner_and_a_name() {
        assert!(repository("Some-Owner/soc_mcp.rs").is_ok());
        for wrong in ["", "name", "/name", "owner/", "a/b/c", "a b/c", "https://example.com/a/b"] {
            assert!(repository(wrong).is_err(), "{wrong}");
        }
    }
}
