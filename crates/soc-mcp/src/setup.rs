//! From settings to a [`Service`].

use std::sync::Arc;

use anyhow::{Context, bail};
use soc_core::port::Store;
use soc_core::{Service, ServiceBuilder, SetupError};

use crate::settings::Settings;
use crate::{actions, stores};

pub(crate) const NOTHING_TO_SERVE: &str = "there is nothing to serve. Give your files with --data PATH or \
    --events PATH, or a configuration with a [[source]] by --config FILE; or try the bundled data with --demo";

/// The service that the commands serve: pinned and audited.
pub(crate) fn service(settings: &Settings) -> anyhow::Result<Service> {
    for cluster in settings.config.clusters() {
        cluster.check_access().with_context(|| format!("in the source `{}`", cluster.name()))?;
    }
    let mut builder = tools(settings, settings.stores().all.clone())?;
    // guard: audit_wired
    builder = builder.audit(settings.audit_trail()?, settings.config.audit.required);
    actions::admit_approvers(settings)?;
    build_pinned(builder, settings)
}

/// Fails where the tools or their pin would stop a server. It opens no source and no state.
pub(crate) fn rehearse(settings: &Settings) -> anyhow::Result<()> {
    build_pinned(tools(settings, settings.store_for_definitions())?, settings).map(drop)
}

fn build_pinned(mut builder: ServiceBuilder, settings: &Settings) -> anyhow::Result<Service> {
    if let Some(pin) = &settings.config.manifest_sha256 {
        builder = builder.pin_manifest(pin);
    }
    build(builder)
}

/// The same tools over no records, and without the pin, so that a changed manifest can be read.
pub(crate) fn definitions(settings: &Settings) -> anyhow::Result<Service> {
    build(tools(settings, settings.store_for_definitions())?)
}

fn tools(settings: &Settings, store: Option<Arc<dyn Store>>) -> anyhow::Result<ServiceBuilder> {
    let config = &settings.config;
    let mut builder = Service::builder().free_text(config.free_text.unwrap_or(true));
    if let Some(store) = store {
        builder = builder.store(store);
    }
    for declared in &config.lookups {
        let lookup = declared.declare()?;
        let table = stores::table(declared, &lookup)?;
        builder = builder.lookup(lookup, table);
    }
    if let Some(window) = config.triage_window {
        builder = builder.triage_window(window);
    }
    if let Some(names) = &config.tools {
        builder = builder.tools(names);
    }
    actions::add_tools(builder.prompts(config.prompts.unwrap_or(false)), settings)
}

fn build(builder: ServiceBuilder) -> anyhow::Result<Service> {
    match builder.build() {
        Err(SetupError::NoTools) => bail!(NOTHING_TO_SERVE),
        other => Ok(other?),
    }
}
