//! From the configured sources and tables to the stores behind them.

use std::io::{Cursor, IsTerminal, stderr};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use indicatif::{HumanBytes, ProgressBar, ProgressStyle};
use soc_core::MemoryStore;
use soc_core::lookup::{Lookup, Table};
use soc_core::port::Store;
use soc_core::record::{Record, Time};
use soc_poll::ServiceSource;
use soc_store::{
    ClusterSource, CombinedStore, EmbeddedStore, FileReport, FileSource, FileTable,
    OpenSearchStore, Progress, TableError,
};

use crate::config::{LookupConfig, Source};
use crate::services::Copies;
use crate::{demo, terminal};

/// A wait that lasts longer says what it is for.
const SILENT_WAIT: Duration = Duration::from_secs(3);

/// The stores of one process.
pub(crate) struct Stores {
    /// All the sources as one store; `None` if there are none.
    pub(crate) all: Option<Arc<dyn Store>>,
    files: Option<Arc<EmbeddedStore>>,
}

impl Stores {
    /// Returns at once: files are indexed in the background, into the state folder `index_state`, no
    /// cluster is contacted before the first question, and no service at all.
    pub(crate) fn open(sources: &[Source], state: &Path, index_state: &Path) -> Self {
        let (mut files, services, mut remote) = partition(sources);
        let mut copies = Copies::default();
        for service in services {
            match state == index_state {
                true => copies.add(service, state),
                false => copies.leave_out(service, "only the server's account reads its copy"),
            }
        }
        files.extend(copies.files);
        if !copies.unserved.is_empty() {
            let nothing = MemoryStore::new(Vec::<Record>::new());
            remote.push(Arc::new(nothing.with_sources(copies.unserved)));
        }
        let files = (!files.is_empty()).then(|| Arc::new(EmbeddedStore::open(files, index_state)));
        let local = files.clone().map(|files| files as Arc<dyn Store>);
        Self { all: combine(local, remote), files }
    }

    /// The bundled records, as if they had ended at `end`.
    pub(crate) fn demo(end: Time) -> Self {
        let store = demo::store(end).inspect_err(|error| terminal::warn(&format!("{error:#}")));
        Self { all: store.ok().map(|store| Arc::new(store) as _), files: None }
    }

    /// A store that declares what the real one does, and has opened no file.
    pub(crate) fn for_definitions(sources: &[Source], demo: bool) -> Option<Arc<dyn Store>> {
        let (files, services, remote) = partition(sources);
        combine((demo || !files.is_empty() || !services.is_empty()).then(no_records), remote)
    }

    /// Waits until the files are indexed, with a progress bar on a terminal, and reports on each.
    pub(crate) fn wait_until_indexed(&self) -> anyhow::Result<Vec<FileReport>> {
        let Some(files) = &self.files else { return Ok(Vec::new()) };
        let bar =
            if stderr().is_terminal() { ProgressBar::no_length() } else { ProgressBar::hidden() };
        bar.set_style(ProgressStyle::with_template(
            "indexing {wide_bar} {bytes} of {total_bytes}, {eta} left",
        )?);
        let (began, mut told) = (Instant::now(), None);
        let reports = files.wait_until_indexed(|progress| {
            let writer = progress.other_writer;
            let bar_says_it = !bar.is_hidden() && writer.is_none();
            if began.elapsed() > SILENT_WAIT && !bar_says_it && told.replace(writer) != Some(writer)
            {
                bar.suspend(|| terminal::warn(&waiting_for(progress)));
            }
            bar.set_length(progress.total);
            bar.set_position(progress.done);
        });
        bar.finish_and_clear();
        Ok(reports?)
    }

    /// Whether the index has been found damaged or gone since then.
    pub(crate) fn lost_index_since(&self, then: Instant) -> bool {
        self.files.as_ref().and_then(|files| files.last_lost()).is_some_and(|lost| lost >= then)
    }
}

fn waiting_for(progress: Progress) -> String {
    let what = match progress.other_writer {
        Some(id) => format!("process {id}, which writes the index"),
        None => "the files to be indexed".into(),
    };
    let [done, total] = [progress.done, progress.total].map(HumanBytes);
    format!("waiting for {what} ({done} of {total} read)")
}

fn no_records() -> Arc<dyn Store> {
    Arc::new(MemoryStore::new(Vec::<Record>::new()))
}

/// The file sources and the services, which share one index, and a store for each of the others.
fn partition(sources: &[Source]) -> (Vec<FileSource>, Vec<&ServiceSource>, Vec<Arc<dyn Store>>) {
    let (mut files, mut services, mut remote) = (Vec::new(), Vec::new(), Vec::new());
    for source in sources {
        match source {
            Source::Files(source) => files.push(source.as_ref().clone()),
            Source::OpenSearch(source) => remote.push(open_cluster(source)),
            Source::Service(source) => services.push(&**source),
        }
    }
    (files, services, remote)
}

fn open_cluster(source: &ClusterSource) -> Arc<dyn Store> {
    let name = source.name().to_owned();
    let log = move |message: &str| {
        let fields = [("source", name.as_str().into()), ("message", message.into())];
        soc_log::event("cluster_failed", fields);
    };
    Arc::new(OpenSearchStore::open(source.clone(), log))
}

fn combine(local: Option<Arc<dyn Store>>, remote: Vec<Arc<dyn Store>>) -> Option<Arc<dyn Store>> {
    if remote.is_empty() {
        return local;
    }
    Some(Arc::new(CombinedStore::new(local.unwrap_or_else(no_records), remote)))
}

pub(crate) fn table(config: &LookupConfig, lookup: &Lookup) -> anyhow::Result<Arc<dyn Table>> {
    if let Some(bytes) = config.bundled {
        return Ok(Arc::new(soc_store::read_rows(lookup, Cursor::new(bytes))?));
    }
    let tool = config.tool.clone();
    let log = move |error: &TableError| {
        let fields = [("tool", tool.as_str().into()), ("message", error.to_string().into())];
        soc_log::event("lookup_table_failed", fields);
    };
    let table = FileTable::open(lookup.clone(), &config.file, log);
    let context =
        || format!("in {}, the table of the lookup `{}`", config.file.display(), config.tool);
    Ok(Arc::new(table.with_context(context)?))
}
