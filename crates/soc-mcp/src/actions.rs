//! The wiring of `[scan]`, `[response]` and `[verdicts]`.

use std::sync::Arc;

use mcp_http::Console;
use soc_core::response::{Ledger, ResponsePolicy};
use soc_core::scan::ScanPolicy;
use soc_core::{Service, ServiceBuilder};
use soc_host::approvals::FileLedger;
use soc_host::audit::{Access, AuditReader};
use soc_host::nmap::Nmap;
use soc_host::responder::Programs;
use soc_host::verdicts::FileVerdictLog;

use crate::settings::Settings;

/// Adds the tools of the sections that are there.
pub(crate) fn add_tools(
    mut builder: ServiceBuilder,
    settings: &Settings,
) -> anyhow::Result<ServiceBuilder> {
    let (config, state) = (&settings.config, &settings.state);
    if let Some(mut scan) = config.scan.clone() {
        scan.nmap = scan.nmap.or_else(|| Nmap::locate().map(str::to_owned));
        // guard: demo_never_scans
        scan.dry_run |= settings.demo;
        let nmap = Nmap::new(state, Access::new(&config.audit)?);
        builder = builder.scans(ScanPolicy::new(scan)?, Arc::new(nmap));
    }
    if let Some(mut response) = config.response.clone() {
        // guard: demo_never_acts
        response.dry_run |= settings.demo;
        builder = builder.actions(ResponsePolicy::new(response)?, ledger(settings)?);
    }
    if config.verdicts.is_some() {
        builder = builder.verdicts(settings.verdicts()?, ledger(settings)?);
    }
    Ok(builder)
}

fn ledger(settings: &Settings) -> anyhow::Result<Arc<dyn Ledger>> {
    let ledger = Arc::new(FileLedger::new(&settings.state, Access::new(&settings.config.audit)?));
    Ok(match &settings.webhook {
        Some(webhook) => webhook.watch(ledger),
        None => ledger,
    })
}

/// Lets the approvers of `[audit] group` watch before the first request is filed.
pub(crate) fn admit_approvers(settings: &Settings) -> anyhow::Result<()> {
    let config = &settings.config;
    if config.audit.group.is_none() {
        return Ok(());
    }
    let access = Access::new(&config.audit)?;
    if config.response.is_some() || config.verdicts.is_some() {
        FileLedger::new(&settings.state, access).prepare();
    }
    if config.verdicts.is_some() {
        FileVerdictLog::new(&settings.state, access).prepare();
    }
    Ok(())
}

pub(crate) fn console(service: &Service, settings: &Settings) -> anyhow::Result<Console> {
    let trail = AuditReader::new(&settings.state, &settings.config.audit);
    Ok(Console::new(service, Arc::new(Programs), trail).watching(settings.audit_trail()?))
}
