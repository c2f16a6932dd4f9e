//! Flags, environment and configuration file, resolved once into what the commands use.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, ensure};
use etcetera::BaseStrategy;
use soc_core::port::Store;
use soc_core::record::Time;
use soc_core::verdict::Verdicts;
use soc_host::audit::{Access, AuditTrail};
use soc_host::verdicts::FileVerdictLog;
use soc_poll::Poller;
use soc_store::FileSource;
use soc_webhook::Webhook;

use crate::config::{Config, Reading, Source};
use crate::stores::Stores;
use crate::{demo, services};

/// The flags that say what to serve.
#[derive(clap::Args)]
#[command(next_help_heading = "What to serve")]
pub(crate) struct Flags {
    /// A file or folder of alerts, incidents, intel, assets or known events; may be repeated
    #[arg(long, value_name = "PATH", global = true)]
    pub(crate) data: Vec<PathBuf>,
    /// A file or folder to read as events, of a known format or not; may be repeated
    #[arg(long, value_name = "PATH", global = true)]
    pub(crate) events: Vec<PathBuf>,
    /// A TOML configuration file [env: SOC_MCP_CONFIG]
    #[arg(long, value_name = "FILE", global = true)]
    config: Option<PathBuf>,
    /// The folder for the index, polled records, audit trail, approvals and verdicts [default on Linux: ~/.local/state/soc-mcp]
    #[arg(long, value_name = "DIR", global = true)]
    state: Option<PathBuf>,
    /// Serve the bundled synthetic SOC as if its week had just ended, with scans and actions as dry runs
    #[arg(long, global = true, conflicts_with_all = ["data", "events"])]
    demo: bool,
    /// List only these tools, or the groups alerts, events, intel, incidents and small
    #[arg(long, value_name = "NAME,NAME", global = true, value_delimiter = ',')]
    tools: Option<Vec<String>>,
    /// Offer MCP prompts: start_shift, work_alert, check_report and hand_over
    #[arg(long, global = true)]
    prompts: bool,
}

pub(crate) struct Settings {
    pub(crate) config: Config,
    pub(crate) state: PathBuf,
    /// The state folder that holds the index: `state`, but for an approver of another account.
    pub(crate) index_state: PathBuf,
    pub(crate) demo: bool,
    /// Dropping it waits a little for unsent messages, so every command does before it exits.
    pub(crate) webhook: Option<Webhook>,
    demo_end: Option<Time>,
    trail: OnceLock<Arc<AuditTrail>>,
    verdicts: OnceLock<Arc<Verdicts>>,
    stores: OnceLock<Stores>,
}

impl Flags {
    fn config_file(&self) -> Option<PathBuf> {
        let from_environment = std::env::var_os("SOC_MCP_CONFIG").filter(|path| !path.is_empty());
        // A flag beats the environment, and `--demo` is a flag that says what to serve.
        self.config.clone().or(from_environment.filter(|_| !self.demo).map(PathBuf::from))
    }

    /// The same flags for a process with another working folder and environment.
    pub(crate) fn for_anywhere(&self) -> anyhow::Result<Vec<String>> {
        let mut words = Vec::from_iter(self.demo.then(|| "--demo".to_owned()));
        let config = self.config_file();
        for (flag, paths) in [
            ("--data", &*self.data),
            ("--events", &*self.events),
            ("--config", config.as_slice()),
            ("--state", self.state.as_slice()),
        ] {
            for path in paths {
                let path = std::path::absolute(path)?;
                let text = path
                    .to_str()
                    .with_context(|| format!("the path of {flag} is not UTF-8; rename it"))?;
                words.extend([flag.to_owned(), text.to_owned()]);
            }
        }
        words.extend(self.tools.iter().flat_map(|names| ["--tools".to_owned(), names.join(",")]));
        words.extend(self.prompts.then(|| "--prompts".to_owned()));
        Ok(words)
    }

    pub(crate) fn resolve(self) -> anyhow::Result<Settings> {
        let file = self.config_file();
        let mut config = file.as_deref().map(Config::load).transpose()?.unwrap_or_default();
        config.tools = self.tools.or(config.tools);
        config.prompts = self.prompts.then_some(true).or(config.prompts);
        if self.demo {
            ensure!(
                config.sources.is_empty(),
                "--demo would mix synthetic records with the configuration's sources; drop one of the two"
            );
            demo::configure(&mut config)?;
        }
        for (path, reading) in readings(&self.data, &self.events) {
            // A configured log may appear later, but a path that was just typed is a mistake.
            let is_glob = path.to_string_lossy().contains(['*', '?', '[']);
            let is_missing = matches!(path.try_exists(), Ok(false));
            ensure!(
                is_glob || !is_missing,
                "{} {}: no such file or folder; check the path",
                if reading == Reading::Events { "--events" } else { "--data" },
                path.display()
            );
            let source = FileSource::new(path).with_options(config.read_options(reading)?);
            config.sources.push(Source::Files(source.into()));
        }
        let state = self.state.map_or_else(|| default_state(self.demo), Ok)?;
        Ok(Settings {
            webhook: config.webhook.clone().map(Webhook::new),
            config,
            index_state: state.clone(),
            state,
            demo: self.demo,
            demo_end: if self.demo { demo::fixed_end()? } else { None },
            trail: OnceLock::new(),
            verdicts: OnceLock::new(),
            stores: OnceLock::new(),
        })
    }
}

impl Settings {
    /// Keeps the index in this account's own state folder. Call it before [`Settings::stores`].
    pub(crate) fn index_at_home(&mut self) -> anyhow::Result<()> {
        self.index_state = default_state(self.demo)?;
        Ok(())
    }

    /// This process's one audit trail, opened on first use.
    pub(crate) fn audit_trail(&self) -> anyhow::Result<Arc<AuditTrail>> {
        if let Some(trail) = self.trail.get() {
            return Ok(Arc::clone(trail));
        }
        let opened = Arc::new(AuditTrail::open(&self.state, &self.config.audit)?);
        Ok(Arc::clone(self.trail.get_or_init(|| opened)))
    }

    /// This process's one copy of the verdicts, read on first use.
    pub(crate) fn verdicts(&self) -> anyhow::Result<Arc<Verdicts>> {
        let log = FileVerdictLog::new(&self.state, Access::new(&self.config.audit)?);
        let names = self.config.writing_back().map(|service| service.name());
        Ok(Arc::clone(self.verdicts.get_or_init(|| Verdicts::new(log).writing_back(names).into())))
    }

    /// This process's stores, opened on first use.
    pub(crate) fn stores(&self) -> &Stores {
        self.stores.get_or_init(|| match self.demo {
            true => Stores::demo(
                self.demo_end.unwrap_or_else(|| demo::recent_end(&self.state, &self.config.audit)),
            ),
            false => Stores::open(&self.config.sources, &self.state, &self.index_state),
        })
    }

    /// Polls the services in the background until the result is dropped.
    pub(crate) fn keep_polling(&self) -> anyhow::Result<Poller> {
        services::keep_polling(self.config.services().cloned().collect(), &self.state)
    }

    /// A store that declares what [`Settings::stores`] would, and opens no file.
    pub(crate) fn store_for_definitions(&self) -> Option<Arc<dyn Store>> {
        Stores::for_definitions(&self.config.sources, self.demo)
    }

    /// The server's title in the handshake.
    pub(crate) fn title(&self) -> &'static str {
        if self.demo { "soc-mcp demo" } else { "soc-mcp" }
    }
}

/// Each path, and how it is read. A file belongs to the first folder that covers it, so a folder of
/// events inside one of data goes first.
fn readings<'p>(data: &'p [PathBuf], events: &'p [PathBuf]) -> Vec<(&'p PathBuf, Reading)> {
    let real = |path: &PathBuf| path.canonicalize().unwrap_or_else(|_| path.clone());
    let is_among = |path, others: &[PathBuf]| others.iter().any(|other| real(other) == real(path));
    let is_inside = |path: &&PathBuf| data.iter().any(|outer| real(path).starts_with(real(outer)));
    let (inside, outside): (Vec<_>, Vec<_>) =
        events.iter().filter(|path| !is_among(path, data)).partition(is_inside);
    let of_data = |path| (path, if is_among(path, events) { Reading::Both } else { Reading::Data });
    let of_events = |paths: Vec<&'p PathBuf>| paths.into_iter().map(|path| (path, Reading::Events));
    of_events(inside).chain(data.iter().map(of_data)).chain(of_events(outside)).collect()
}

fn default_state(demo: bool) -> anyhow::Result<PathBuf> {
    let platform = etcetera::base_strategy::choose_native_strategy()
        .context("cannot find a home folder for the index and audit trail; give --state DIR")?;
    let base = platform.state_dir().unwrap_or_else(|| platform.data_dir());
    Ok(base.join(if demo { "soc-mcp-demo" } else { "soc-mcp" }))
}
