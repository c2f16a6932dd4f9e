//! Where a secret is kept.

use std::path::PathBuf;

/// Where a secret is, after the configuration key that says so. It never holds the secret.
#[derive(Clone, Debug)]
pub enum Secret {
    /// In this environment variable.
    Variable(&'static str, String),
    /// In this file.
    File(&'static str, PathBuf),
}

impl Secret {
    /// The secret, without the line break that ends a file.
    ///
    /// # Errors
    /// If it is missing or empty. The message names the key and not its value, which may be a
    /// secret pasted by mistake.
    pub fn read(&self) -> Result<String, String> {
        let (key, text) = match self {
            Self::Variable(key, name) => {
                let unset = || format!("the environment variable that `{key}` names is not set");
                (key, std::env::var(name).map_err(|_| unset()))
            }
            Self::File(key, path) => {
                let unreadable =
                    |error| format!("the file that `{key}` names cannot be read: {error}");
                (key, std::fs::read_to_string(path).map_err(unreadable))
            }
        };
        // Windows editors start a file with a byte order mark.
        match text?.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']) {
            "" => Err(format!("the secret that `{key}` names is empty")),
            secret => Ok(secret.to_owned()),
        }
    }
}
