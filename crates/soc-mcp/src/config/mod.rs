//! The configuration file. Each section's keys are defined by the crate that acts on them.

mod distinct;
mod formats;
mod lookup;
mod source;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use soc_core::response::ResponseSettings;
use soc_core::scan::ScanSettings;
use soc_formats::{ReadOptions, ReadSettings};
use soc_host::audit::AuditSettings;
use soc_poll::ServiceSource;
use soc_store::ClusterSource;
use soc_webhook::WebhookSettings;
use toml::de::{DeTable, DeValue};

pub(crate) use lookup::LookupConfig;
pub(crate) use source::Source;

/// Which flags name a path.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reading {
    Data,
    Events,
    Both,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Config {
    pub(crate) manifest_sha256: Option<String>,
    pub(crate) free_text: Option<bool>,
    pub(crate) tools: Option<Vec<String>>,
    pub(crate) prompts: Option<bool>,
    #[serde(default, deserialize_with = "age")]
    pub(crate) triage_window: Option<Duration>,
    /// The folder of the user's own formats, which are read before the sources.
    #[serde(default, rename = "formats")]
    _formats: Option<String>,
    /// The texts of the files in that folder.
    #[serde(skip)]
    own_formats: Vec<String>,
    /// serde only checks that this is an array. [`Source::parse`] reads its tables.
    #[serde(default, rename = "source")]
    _source_tables: Vec<IgnoredAny>,
    #[serde(skip)]
    pub(crate) sources: Vec<Source>,
    #[serde(default, rename = "lookup")]
    pub(crate) lookups: Vec<LookupConfig>,
    pub(crate) scan: Option<ScanSettings>,
    pub(crate) response: Option<ResponseSettings>,
    pub(crate) verdicts: Option<VerdictSettings>,
    pub(crate) webhook: Option<WebhookSettings>,
    #[serde(default)]
    pub(crate) http: mcp_http::HttpSettings,
    #[serde(default)]
    pub(crate) audit: AuditSettings,
}

/// The `[verdicts]` section, which has no keys.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct VerdictSettings {}

impl Config {
    pub(crate) fn load(path: &Path) -> anyhow::Result<Self> {
        let text = std::fs::read_to_string(path).with_context(|| {
            format!(
                "cannot read the configuration {}; check --config and SOC_MCP_CONFIG",
                path.display()
            )
        })?;
        let absolute = std::path::absolute(path)?;
        let folder = absolute.parent().unwrap_or(&absolute);
        let parsed = Self::parse_in(&text, folder);
        let mut config = parsed.with_context(|| format!("in {}", path.display()))?;
        config.resolve_paths(folder);
        Ok(config)
    }

    pub(crate) fn parse(text: &str) -> anyhow::Result<Self> {
        Self::parse_in(text, Path::new(""))
    }

    fn parse_in(text: &str, folder: &Path) -> anyhow::Result<Self> {
        let at_own_line =
            |error: toml::de::Error| describe(&error, text, error.span().map(|span| span.start));
        let document = DeTable::parse(text).map_err(at_own_line)?;
        let own_formats = document.get_ref().get("formats").and_then(|it| it.get_ref().as_str());
        let own_formats = own_formats.map(|path| formats::read(&folder.join(path))).transpose()?;
        let own_formats = own_formats.unwrap_or_default();
        let tables = document.get_ref().get("source").map(|value| value.get_ref());
        let mut sources = Vec::new();
        for table in tables.and_then(DeValue::as_array).into_iter().flatten() {
            let source = Source::parse(table.clone(), &own_formats)
                .map_err(|error| describe(&error, text, Some(source::place_of(&error, table))))?;
            sources.push((line_at(table.span().start, text), source));
        }
        let sections =
            Self::deserialize(toml::Deserializer::from(document)).map_err(at_own_line)?;
        distinct::check(&sources)?;
        for (line, source) in &sources {
            ensure!(
                sections.verdicts.is_some()
                    || !source.as_service().is_some_and(|it| it.writes_back()),
                "line {line}: this source has `write_back`, which sends verdicts; add a [verdicts] section"
            );
        }
        let sources = sources.into_iter().map(|(_, source)| source).collect();
        Ok(Self { sources, own_formats, ..sections })
    }

    /// How a file is read that has no `[[source]]` of its own.
    pub(crate) fn read_options(&self, reading: Reading) -> anyhow::Result<ReadOptions> {
        let mut settings = ReadSettings::default();
        settings.kind = (reading == Reading::Events).then(|| "events".into());
        settings.events = reading == Reading::Both;
        settings.definitions.clone_from(&self.own_formats);
        Ok(ReadOptions::new(settings)?)
    }

    pub(crate) fn clusters(&self) -> impl Iterator<Item = &ClusterSource> {
        self.sources.iter().filter_map(Source::as_cluster)
    }

    pub(crate) fn services(&self) -> impl Iterator<Item = &ServiceSource> {
        self.sources.iter().filter_map(Source::as_service)
    }

    pub(crate) fn writing_back(&self) -> impl Iterator<Item = &ServiceSource> {
        self.services().filter(|service| service.writes_back())
    }

    /// Relative paths start at the file's folder.
    fn resolve_paths(&mut self, folder: &Path) {
        self.http.resolve_paths(folder);
        self.audit.resolve_paths(folder);
        self.sources = self.sources.drain(..).map(|source| source.relative_to(folder)).collect();
        if let Some(response) = &mut self.response {
            resolve_programs(response, folder);
        }
        if let Some(webhook) = &mut self.webhook {
            webhook.resolve_paths(folder);
        }
        for lookup in &mut self.lookups {
            lookup.file = folder.join(&lookup.file);
        }
    }
}

/// A program's relative path starts at `folder`. A bare name stays as it is, and is refused.
fn resolve_programs(response: &mut ResponseSettings, folder: &Path) {
    let commands =
        [Some(&mut response.isolate), response.release.as_mut(), response.verify.as_mut()];
    let programs = commands.into_iter().flatten().filter_map(|argv| argv.first_mut());
    for program in programs.filter(|program| program.contains('/')) {
        let path = folder.join(&*program);
        // Requests are bound to this text, so it must not depend on how --config was spelt.
        let folder = path.parent().and_then(|parent| parent.canonicalize().ok());
        let canonical = folder.zip(path.file_name()).map(|(folder, name)| folder.join(name));
        if Path::new(program).is_relative() {
            *program = canonical.unwrap_or(path).to_string_lossy().into_owned();
        }
    }
}

/// The error with the line of `offset`. toml's own display quotes the line, which may hold a secret
/// that was pasted by mistake.
fn describe(error: &toml::de::Error, text: &str, offset: Option<usize>) -> anyhow::Error {
    match offset {
        Some(offset) => anyhow!("line {}: {}", line_at(offset, text), error.message()),
        None => anyhow!("{}", error.message()),
    }
}

fn line_at(offset: usize, text: &str) -> usize {
    text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
}

fn age<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    let age = soc_core::parse_age(&String::deserialize(deserializer)?).filter(|age| !age.is_zero());
    age.map(Some)
        .ok_or_else(|| serde::de::Error::custom("`triage_window` must be an age such as 24h or 7d"))
}
