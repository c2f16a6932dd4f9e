use std::path::Path;
use std::time::Duration;

use regex::RegexSet;
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{Action, Hostname};
use crate::text::fold;

const PLACEHOLDER: &str = "{host}";
const DEFAULT_SECONDS: u64 = 30;
const MAX_SECONDS: u64 = 600;

/// The `[response]` section, as it is written. In an argument, `{host}` stands for the host.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ResponseSettings {
    /// The program, by its absolute path, and the arguments that cut a host off.
    pub isolate: Vec<String>,
    /// Those that undo it. Without them there is no `release_host`.
    pub release: Option<Vec<String>>,
    /// Those that exit with 0 if the host is cut off and 1 if not. Without them no action is
    /// ever `verified`.
    pub verify: Option<Vec<String>>,
    /// Names and addresses that no action may touch. `*` stands for any text, `?` for a character.
    #[serde(default)]
    pub protected: Vec<String>,
    /// How long each program may run: 30 by default, at most 600.
    pub timeout_seconds: Option<u64>,
    /// Requests are filed and decided, and nothing runs.
    #[serde(default)]
    pub dry_run: bool,
}

/// What is wrong with a `[response]` section.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{key}` in [response]: {problem}")]
pub struct InvalidResponseSettings {
    key: &'static str,
    problem: String,
}

/// Which actions exist, and which hosts they must leave alone.
#[derive(Clone, Debug)]
pub struct ResponsePolicy {
    settings: ResponseSettings,
    protected: RegexSet,
    /// The first labels of the patterns that have a domain.
    protected_without_domain: RegexSet,
    time_limit: Duration,
}

impl ResponsePolicy {
    /// Checks the settings.
    pub fn new(settings: ResponseSettings) -> Result<Self, InvalidResponseSettings> {
        check_command("isolate", &settings.isolate)?;
        if let Some(argv) = &settings.release {
            check_command("release", argv)?;
        }
        if let Some(argv) = &settings.verify {
            check_command("verify", argv)?;
        }

        let seconds = settings.timeout_seconds.unwrap_or(DEFAULT_SECONDS);
        if !(1..=MAX_SECONDS).contains(&seconds) {
            return Err(invalid("timeout_seconds", format!("give 1 to {MAX_SECONDS}")));
        }

        // A pattern that can match no name would silently protect nothing.
        let can_match = |pattern: &String| {
            let allowed = |c: char| c.is_ascii_alphanumeric() || "*?._-:".contains(c);
            pattern.chars().all(allowed) && !pattern.is_empty() && !pattern.starts_with(['.', '-'])
        };
        if let Some(pattern) = settings.protected.iter().find(|pattern| !can_match(pattern)) {
            let problem = format!("{pattern:?} is no name or address; only * and ? are wildcards");
            return Err(invalid("protected", problem));
        }
        let patterns = || settings.protected.iter().map(|pattern| pattern.trim_end_matches('.'));
        let first_labels = patterns().filter_map(|pattern| Some(pattern.split_once('.')?.0));
        Ok(Self {
            protected: compile(patterns())?,
            protected_without_domain: compile(first_labels.filter(|label| *label != "*"))?,
            time_limit: Duration::from_secs(seconds),
            settings,
        })
    }

    /// Whether approved requests run nothing.
    pub(super) fn is_dry_run(&self) -> bool {
        self.settings.dry_run
    }

    pub(crate) fn offers(&self, action: Action) -> bool {
        self.template(action).is_some()
    }

    pub(in crate::response) fn time_limit(&self) -> Duration {
        self.time_limit
    }

    pub(super) fn command(&self, action: Action, host: &Hostname) -> Option<Vec<String>> {
        self.template(action).map(|argv| fill(argv, host))
    }

    pub(super) fn verify_command(&self, host: &Hostname) -> Option<Vec<String>> {
        self.settings.verify.as_ref().map(|argv| fill(argv, host))
    }

    pub(super) fn can_verify(&self) -> bool {
        self.settings.verify.is_some() && !self.settings.dry_run
    }

    pub(super) fn protects_any(&self) -> bool {
        !self.protected.is_empty()
    }

    /// Whether a pattern is for addresses, which only an inventory ties to names.
    pub(super) fn protects_addresses(&self) -> bool {
        let is_dotted = |pattern: &str| {
            pattern.starts_with(|c: char| c.is_ascii_digit())
                && pattern.contains('.')
                && !pattern.contains(char::is_alphabetic)
        };
        self.settings.protected.iter().any(|pattern| pattern.contains(':') || is_dotted(pattern))
    }

    /// Whether a pattern matches the name, with or without a domain on either side.
    pub(super) fn protects(&self, name: &str) -> bool {
        let name = fold(name);
        let name = name.trim_end_matches('.');
        self.protected.is_match(name)
            || match name.split_once('.') {
                Some((short, _)) => self.protected.is_match(short),
                None => self.protected_without_domain.is_match(name),
            }
    }

    /// Differs between any two policies that would act differently. Ledgers store it.
    pub(super) fn digest(&self) -> String {
        let ResponseSettings { isolate, release, verify, protected, timeout_seconds: _, dry_run } =
            &self.settings;
        let all = json!([isolate, release, verify, protected, self.time_limit.as_secs(), dry_run]);
        hex::encode(Sha256::digest(all.to_string()))
    }

    fn template(&self, action: Action) -> Option<&Vec<String>> {
        match action {
            Action::Isolate => Some(&self.settings.isolate),
            Action::Release => self.settings.release.as_ref(),
        }
    }
}

fn fill(argv: &[String], host: &Hostname) -> Vec<String> {
    argv.iter().map(|word| word.replace(PLACEHOLDER, host.as_str())).collect()
}

fn check_command(key: &'static str, argv: &[String]) -> Result<(), InvalidResponseSettings> {
    let is_fixed =
        |program: &String| Path::new(program).has_root() && !program.contains(PLACEHOLDER);
    // guard: responder_fixed
    if !argv.first().is_some_and(is_fixed) {
        return Err(invalid(key, "start with the program's absolute path, without {host} in it"));
    }
    let is_misspelt =
        |word: &&String| ["{hostname}", "{HOST}", "{ip}"].iter().any(|one| word.contains(one));
    match argv.iter().find(is_misspelt) {
        Some(word) => Err(invalid(key, format!("in {word:?}, only {{host}} would be filled in"))),
        None => Ok(()),
    }
}

fn compile<'p>(
    patterns: impl Iterator<Item = &'p str>,
) -> Result<RegexSet, InvalidResponseSettings> {
    let translate = |pattern: &str| {
        let literal = regex::escape(&pattern.to_ascii_lowercase());
        format!("(?s)^{}$", literal.replace(r"\*", ".*").replace(r"\?", "."))
    };
    RegexSet::new(patterns.map(translate)).map_err(|_| invalid("protected", "the list is too long"))
}

fn invalid(key: &'static str, problem: impl Into<String>) -> InvalidResponseSettings {
    InvalidResponseSettings { key, problem: problem.into() }
}
