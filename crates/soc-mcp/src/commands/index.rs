use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::Context as _;
use serde::Serialize;
use soc_core::port::{Caller, Context, Problem, SourceStatus};
use soc_core::record::RecordKind;
use soc_core::text::Untrusted;
use soc_store::FileReport;

use crate::settings::Flags;
use crate::{setup, terminal};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  soc-mcp index ./exports
  soc-mcp index --config soc.toml --json")]
pub(crate) struct Args {
    /// The same as --data
    #[arg(value_name = "PATH", conflicts_with = "demo")]
    paths: Vec<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: Flags,
}

/// One file of the report. Its text is escaped.
#[derive(Serialize)]
struct Entry {
    path: String,
    /// The type of service, if `path` is the name of one.
    #[serde(skip_serializing_if = "Option::is_none")]
    service: Option<String>,
    format: Option<String>,
    kind: Option<RecordKind>,
    records: u64,
    /// How many of the records are events, in a file of several kinds.
    #[serde(skip_serializing_if = "Option::is_none")]
    events: Option<u64>,
    ignored: u64,
    skipped: u64,
    problems: Vec<ProblemEntry>,
    /// For a file that was read by its column names, the column taken for each field.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    guessed: BTreeMap<String, String>,
}

#[derive(Serialize)]
struct ProblemEntry {
    line: Option<u64>,
    message: String,
}

pub(crate) fn run(mut args: Args) -> anyhow::Result<ExitCode> {
    args.flags.data.append(&mut args.paths);
    let settings = args.flags.resolve()?;
    let stores = settings.stores();
    let all = stores.all.as_ref().context(setup::NOTHING_TO_SERVE)?;
    let state = std::path::absolute(&settings.state)?;
    let folders: Vec<_> = settings.config.services().map(|it| it.folder(&state)).collect();
    let mut files = stores.wait_until_indexed()?;
    // A service is shown under its name, not as the files of its copy.
    files.retain(|file| !folders.iter().any(|folder| file.path.starts_with(folder)));
    let mut entries: Vec<Entry> = files.iter().map(Entry::of_file).collect();
    let clusters = settings.config.clusters().count();
    let cx = Context::new(Caller::local("cli"), "index", SystemTime::now().into());
    let sources = all.sources(&cx)?;
    let (services, others): (Vec<_>, Vec<_>) = sources.iter().partition(|it| it.poll.is_some());
    // The clusters come last.
    let files = if settings.demo { 0 } else { others.len().saturating_sub(clusters) };
    entries
        .extend(services.into_iter().chain(others.into_iter().skip(files)).map(Entry::of_source));
    let copies: u64 = sources.iter().map(SourceStatus::copies).sum();
    if args.json {
        let report = match copies {
            0 => serde_json::json!({ "files": entries }),
            _ => serde_json::json!({ "files": entries, "copies": copies }),
        };
        terminal::print_line(&format!("{report:#}"))?;
    } else {
        terminal::print(&table(&entries, copies))?;
    }
    Ok(ExitCode::from(u8::from(entries.iter().any(Entry::is_incomplete))))
}

impl Entry {
    fn of_file(file: &FileReport) -> Self {
        let &FileReport { kind, records, ignored, skipped, .. } = file;
        let path = Untrusted::from(file.path.display().to_string()).escaped();
        let (format, problems) = (file.format.clone(), problems(&file.problems));
        let escaped = |(key, name): (&String, &String)| {
            (key.clone(), Untrusted::from(name.as_str()).escaped())
        };
        let guessed = file.guessed.iter().map(escaped).collect();
        let is_mixed =
            file.events > 0 && (file.events < records || kind != Some(RecordKind::Events));
        let events = is_mixed.then_some(file.events);
        Self {
            path,
            service: None,
            format,
            kind,
            records,
            events,
            ignored,
            skipped,
            problems,
            guessed,
        }
    }

    /// For a source that is no file.
    fn of_source(source: &SourceStatus) -> Self {
        let &SourceStatus { kind, records, ignored, skipped, .. } = source;
        let (path, format) =
            (source.name.escaped(), source.format.as_ref().map(Untrusted::escaped));
        let service = source.poll.as_ref().map(|poll| poll.service.escaped());
        let guessed = source.guessed.iter().map(|(key, it)| (key.clone(), it.escaped())).collect();
        let problems = problems(&source.all_problems());
        Self {
            path,
            service,
            format,
            kind,
            records,
            events: None,
            ignored,
            skipped,
            problems,
            guessed,
        }
    }

    /// A service may well have nothing, unlike an export.
    fn is_oddly_empty(&self) -> bool {
        self.records == 0 && !self.is_incomplete() && (self.service.is_none() || self.ignored > 0)
    }

    fn is_incomplete(&self) -> bool {
        self.skipped > 0 || !self.problems.is_empty()
    }
}

fn problems(found: &[Problem]) -> Vec<ProblemEntry> {
    found
        .iter()
        .map(|problem| ProblemEntry { line: problem.line, message: problem.message.escaped() })
        .collect()
}

fn table(entries: &[Entry], copies: u64) -> String {
    let row = |[records, ignored, skipped, kind, format, path]: [&str; 6]| {
        format!("{records:>10} {ignored:>9} {skipped:>8}  {kind:9}  {format:14}  {path}\n")
    };
    let mut table = row(["records", "ignored", "skipped", "kind", "format", "file"]);
    let here = std::env::current_dir().ok().filter(|here| here.parent().is_some());
    let here = here.map(|here| Untrusted::from(format!("{}/", here.display())).escaped());
    for entry in entries {
        let [records, ignored, skipped] =
            [entry.records, entry.ignored, entry.skipped].map(|n| n.to_string());
        let (kind, format) =
            (entry.kind.map_or("-", RecordKind::as_str), entry.format.as_deref().unwrap_or("-"));
        let service = entry.service.as_ref().map(|it| format!(" ({it} service)"));
        let below = here.as_ref().and_then(|here| entry.path.strip_prefix(here));
        let path = format!("{}{}", below.unwrap_or(&entry.path), service.unwrap_or_default());
        table += &row([&records, &ignored, &skipped, kind, format, &path]);
        if let Some(events) = entry.events {
            table += &format!("{:31}events among them: {events}\n", "");
        }
        if !entry.guessed.is_empty() {
            let pairs: Vec<_> =
                entry.guessed.iter().map(|(key, it)| format!("{key} = {it}")).collect();
            table += &format!("{:31}? guessed: {}\n", "", pairs.join(", "));
        } else if entry.is_oddly_empty() {
            let advice = match entry.kind.filter(|_| entry.ignored > 0) {
                Some(RecordKind::Alerts) => "; --events reads telemetry",
                Some(_) => ", only entries that are ignored by design",
                None => "",
            };
            table += &format!("{:31}? it holds no record{advice}\n", "");
        }
        for ProblemEntry { line, message } in &entry.problems {
            let line = line.map(|line| format!("line {line}: ")).unwrap_or_default();
            table += &format!("{:31}! {line}{message}\n", "");
        }
    }
    let verdict = match entries.iter().filter(|entry| entry.is_incomplete()).count() {
        0 => "Everything was read.".to_owned(),
        failed => format!(
            "Not fully read: {failed} of {} sources, so answers will be marked incomplete.",
            entries.len()
        ),
    };
    let empty = match entries.iter().filter(|it| it.is_oddly_empty()).count() {
        0 => String::new(),
        count => format!(" Without any record: {count} of {}.", entries.len()),
    };
    let guessed = match entries.iter().any(|entry| !entry.guessed.is_empty()) {
        true => "\nCheck each guessed mapping; `soc-mcp map FILE` prints it for the configuration.",
        false => "",
    };
    let copies = match copies {
        0 => String::new(),
        count => {
            format!("\nCopies or old versions among the records: {count}. Each record counts once.")
        }
    };
    format!("{table}\n{verdict}{empty}{copies}{guessed}\n")
}
