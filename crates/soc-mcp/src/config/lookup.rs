//! A `[[lookup]]`.

use std::path::PathBuf;

use anyhow::Context;
use serde::Deserialize;
use soc_core::lookup::{Lookup, LookupSettings, Normalize};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LookupConfig {
    pub(crate) tool: String,
    description: String,
    pub(crate) file: PathBuf,
    key: String,
    pattern: String,
    #[serde(default)]
    normalize: Normalize,
    example: Option<String>,
    columns: Vec<String>,
    source: Option<String>,
    /// The demo's table, which is inside the binary.
    #[serde(skip)]
    pub(crate) bundled: Option<&'static [u8]>,
}

impl LookupConfig {
    pub(crate) fn declare(&self) -> anyhow::Result<Lookup> {
        let mut settings = LookupSettings::default();
        settings.tool.clone_from(&self.tool);
        settings.description.clone_from(&self.description);
        settings.key.clone_from(&self.key);
        settings.pattern.clone_from(&self.pattern);
        settings.normalize = self.normalize;
        settings.example.clone_from(&self.example);
        settings.columns.clone_from(&self.columns);
        settings.source =
            self.source.clone().unwrap_or_else(|| "A declared lookup table".to_owned());
        Lookup::new(settings).with_context(|| format!("in the lookup `{}`", self.tool))
    }
}
