use std::sync::Arc;
use std::time::Duration;

use super::selection::{self, Unlisted};
use super::{Service, lint};
use crate::MemoryStore;
use crate::answer::Renderer;
use crate::lookup::{Lookup, Table};
use crate::port::{AuditSink, Store};
use crate::prompts::PromptDefinition;
use crate::record::Record;
use crate::response::{Ledger, Requests, ResponsePolicy};
use crate::scan::{ScanPolicy, Scanner, Scans};
use crate::tool::{Served, ToolDefinition};
use crate::tools::{self, LookupTool};
use crate::verdict::Verdicts;

/// Why a [`Service`] cannot start.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// Nothing was given that brings a tool.
    #[error("there is nothing to serve")]
    NoTools,
    /// A declared tool has the name of a built-in one, or of another declared one.
    #[error("the tool name `{0}` is taken; give the lookup another `tool`")]
    NameTaken(String),
    /// A tool's definition would mislead a model.
    #[error(
        "the definition of `{tool}` is refused: {reason}; reword its description, or the names and example in it"
    )]
    Poisoned {
        /// The tool.
        tool: String,
        /// What was found in it.
        reason: &'static str,
    },
    /// The manifest is not the pinned one.
    #[error(
        "the tool manifest has the hash {found}, not the pinned `manifest_sha256`: what a model \
         is told has changed. Review the manifest, and pin the new hash if the change is yours"
    )]
    ManifestChanged {
        /// The hash that it has.
        found: String,
    },
    /// A selected name is that of no tool and no group.
    #[error("`tools` names {name:?}, which is no tool or group; choose from: {known}")]
    UnknownTool {
        /// The name.
        name: String,
        /// The names that there are, with commas between them.
        known: String,
    },
    /// A selected tool or group is built in, and nothing was given that brings it.
    #[error(
        "`tools` names `{0}`, which is off, and a selection turns nothing on: the SOC tools need a \
         source, scans need [scan], verdicts need [verdicts], and actions need their command in [response]"
    )]
    ToolOff(String),
    /// The selection holds no name.
    #[error("`tools` is empty; name some tools or groups, or leave it out to list all")]
    NothingSelected,
}

/// Puts a [`Service`] together. Authority is absent until it is given here.
#[derive(Default)]
pub struct ServiceBuilder {
    store: Option<Arc<dyn Store>>,
    lookups: Vec<LookupTool>,
    scans: Option<Arc<Scans>>,
    policy: Option<ResponsePolicy>,
    verdicts: Option<Arc<Verdicts>>,
    ledger: Option<Arc<dyn Ledger>>,
    withhold_text: bool,
    triage_window: Option<Duration>,
    audit: Option<Arc<dyn AuditSink>>,
    audit_required: bool,
    pin: Option<String>,
    selected: Option<Vec<String>>,
    prompts: bool,
}

impl ServiceBuilder {
    /// Serves the SOC tools from this store.
    #[must_use]
    pub fn store(mut self, store: Arc<dyn Store>) -> Self {
        self.store = Some(store);
        self
    }

    /// Serves the SOC tools from these records, in a [`MemoryStore`].
    #[must_use]
    pub fn records(self, records: impl IntoIterator<Item = impl Into<Record>>) -> Self {
        self.store(Arc::new(MemoryStore::new(records)))
    }

    /// Serves a table as a read-only tool.
    #[must_use]
    pub fn lookup(mut self, lookup: Lookup, table: Arc<dyn Table>) -> Self {
        self.lookups.push(LookupTool { lookup, table });
        self
    }

    /// Serves the four scan tools.
    #[must_use]
    pub fn scans(mut self, policy: ScanPolicy, scanner: Arc<dyn Scanner>) -> Self {
        self.scans = Some(Arc::new(Scans::new(policy, scanner)));
        self
    }

    /// Serves the tools that ask for actions. [`Service::desk`] is where a human decides on them.
    #[must_use]
    pub fn actions(mut self, policy: ResponsePolicy, ledger: Arc<dyn Ledger>) -> Self {
        (self.policy, self.ledger) = (Some(policy), Some(ledger));
        self
    }

    /// Serves `record_verdict`, and lays the approved verdicts over the store. Requests of all
    /// kinds share one ledger, so give the same one here as to [`ServiceBuilder::actions`].
    #[must_use]
    pub fn verdicts(mut self, verdicts: Arc<Verdicts>, ledger: Arc<dyn Ledger>) -> Self {
        (self.verdicts, self.ledger) = (Some(verdicts), Some(ledger));
        self
    }

    /// Lists only these of the tools that the rest brings; no other can be called. `alerts`, `events`,
    /// `intel`, `incidents` and `small` stand for groups. The default is all.
    #[must_use]
    pub fn tools(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let names = names.into_iter().map(|name| name.as_ref().trim().to_owned());
        self.selected = Some(names.filter(|name| !name.is_empty()).collect());
        self
    }

    /// With `true`, offers [prompts](Service::prompts), which the manifest then holds too. The default
    /// is `false`.
    #[must_use]
    pub fn prompts(mut self, offered: bool) -> Self {
        self.prompts = offered;
        self
    }

    /// With `false`, answers hold no text that a record's author chose. The default is `true`.
    #[must_use]
    pub fn free_text(mut self, allowed: bool) -> Self {
        self.withhold_text = !allowed;
        self
    }

    /// How far back `triage_alerts` looks when it is given no `since`. The default is no limit.
    #[must_use]
    pub fn triage_window(mut self, window: Duration) -> Self {
        self.triage_window = Some(window);
        self
    }

    /// Records every call before its answer leaves. If that fails and the trail is `required`,
    /// the answer is withheld.
    #[must_use]
    pub fn audit(mut self, sink: Arc<dyn AuditSink>, required: bool) -> Self {
        (self.audit, self.audit_required) = (Some(sink), required);
        self
    }

    /// Refuses to build unless [`Service::manifest_sha256`] is this hash.
    #[must_use]
    pub fn pin_manifest(mut self, sha256: impl Into<String>) -> Self {
        self.pin = Some(sha256.into());
        self
    }

    /// Checks the tools' definitions and gives the service.
    pub fn build(self) -> Result<Service, SetupError> {
        let mut served: Vec<Box<dyn Served>> = Vec::new();
        if self.store.is_some() {
            served.extend(tools::over_records(self.triage_window));
        }
        served.extend(self.scans.iter().flat_map(tools::for_scans));
        let Self { policy, verdicts, triage_window, .. } = self;
        let requests = self
            .ledger
            .map(|ledger| Arc::new(Requests { policy, verdicts, ledger, triage_window }));
        served.extend(requests.iter().flat_map(tools::for_actions));
        let mut declared = Vec::new();
        for lookup in self.lookups {
            let name = lookup.lookup.tool().to_owned();
            // guard: tool_name_clash
            if tools::is_built_in(&name) || declared.contains(&name) {
                return Err(SetupError::NameTaken(name));
            }
            declared.push(name);
            served.push(Box::new(lookup));
        }
        if served.is_empty() {
            return Err(SetupError::NoTools);
        }
        let store = self.store.unwrap_or_else(|| Arc::new(MemoryStore::new(Vec::<Record>::new())));
        let text = Renderer { free_text: !self.withhold_text };
        let define = |tool: Box<dyn Served>| (define(tool.as_ref(), store.as_ref(), text), tool);
        let mut tools = Vec::from_iter(served.into_iter().map(define));
        if let Some(names) = &self.selected {
            selection::check(names, &Vec::from_iter(tools.iter().map(|(tool, _)| tool)))?;
            // guard: only_selected_tools
            tools.retain(|(tool, _)| names.iter().any(|name| selection::is_meant(name, tool)));
        }
        let unlisted = Unlisted::beside(&Vec::from_iter(tools.iter().map(|(tool, _)| tool)));
        for (tool, _) in &mut tools {
            unlisted.remove_from_definition(tool);
        }
        let prompts =
            self.prompts.then(|| PromptDefinition::all(|text| unlisted.is_named_in(text)));
        let service = Service {
            tools: tools.into(),
            unlisted,
            prompts: prompts.unwrap_or_default(),
            store,
            text,
            audit: self.audit,
            audit_required: self.audit_required,
            requests,
        };
        // guard: definition_lint
        lint::check(service.tools())?;
        if let Some(pin) = self.pin {
            let found = service.manifest_sha256();
            // guard: manifest_pin
            if !found.eq_ignore_ascii_case(&pin) {
                return Err(SetupError::ManifestChanged { found });
            }
        }
        Ok(service)
    }
}

/// The tool's definition, with the effects that this configuration gives it.
fn define(tool: &dyn Served, store: &dyn Store, text: Renderer) -> ToolDefinition {
    let mut definition = tool.definition();
    let effects = &mut definition.effects;
    // guard: egress_declared
    effects.contacts_source |= effects.reads_store && store.uses_network();
    effects.untrusted_text &= text.free_text;
    definition
}
