use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use soc_core::record::RecordKind;
use soc_core::text::visible;
use soc_formats::Suggestion;

use crate::config::Reading;
use crate::settings::Flags;
use crate::terminal;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  soc-mcp map edr.csv
  soc-mcp map edr.csv >> soc.toml
  soc-mcp map --events vpn.log

Exit status 1: the file gives no record until the mapping is edited.")]
pub(crate) struct Args {
    /// The file to look at
    #[arg(required_unless_present = "events")]
    file: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let events = args.flags.events.clone();
    let (file, is_of_events) = match (&args.file, events.as_slice()) {
        (Some(file), events) => (file, events.contains(file)),
        (None, [file]) => (file, true),
        (None, _) => bail!("--events is given more than once; name one file"),
    };
    let path = std::path::absolute(file)?;
    let cannot_read = || format!("cannot read {}", file.display());
    let facts = path.metadata().with_context(cannot_read)?;
    ensure!(facts.is_file(), "{} is no file; name one file", file.display());
    let config = args.flags.resolve()?.config;
    let suggest = |reading| {
        let options = config.read_options(reading)?.modified(facts.modified()?.into());
        let options = options.named(&path.file_name().unwrap_or_default().to_string_lossy());
        let found = File::open(&path).and_then(|file| soc_formats::suggest(file, &options));
        found.with_context(cannot_read)
    };
    let mut found = suggest(if is_of_events { Reading::Events } else { Reading::Data })?;
    if !found.is_read && !is_of_events {
        let events = suggest(Reading::Events)?;
        if events.is_read && is_likelier(&events, &found) {
            found = events;
        }
    }
    terminal::print(&source(&path, &found))?;
    Ok(ExitCode::from(u8::from(!found.is_read)))
}

/// Whether a file that gives no record as it is holds events, rather than what it most resembles.
fn is_likelier(events: &Suggestion, other: &Suggestion) -> bool {
    let is_rated = ["severity", "value"].iter().any(|key| other.fields.contains_key(*key));
    !events.formats.is_empty() || !is_rated && events.fields.len() >= other.fields.len()
}

fn source(path: &Path, found: &Suggestion) -> String {
    let mut lines = vec![String::new()];
    lines.extend(found.problems.iter().take(3).map(|problem| {
        // The advice to run this command is of no use here.
        let message = problem.message.escaped().replace('\n', " ");
        format!("# Not read: {}", message.split("; run `soc-mcp map").next().unwrap_or_default())
    }));
    lines.extend(["[[source]]".into(), format!("path = {}", quoted(&path.to_string_lossy()))]);
    let is_known = found.formats.len() > usize::from(found.is_guessed);
    match (found.formats.as_slice(), found.kind) {
        ([format], Some(kind)) if found.is_guessed => {
            lines.extend([format!("format = {}", quoted(format)), format!("kind = \"{kind}\"")]);
        }
        ([format], _) => lines.push(format!("format = {}", quoted(format))),
        ([], Some(kind)) if found.is_read => lines.push(format!("kind = \"{kind}\"")),
        ([], Some(kind)) => {
            lines.push(format!(
                "kind = \"{kind}\"  # check: alerts, incidents, intel, assets or events"
            ));
        }
        (formats, _) => lines.push(format!("# It holds the formats {}.", formats.join(", "))),
    }
    if is_known && found.kind == Some(RecordKind::Events) && !found.is_guessed {
        lines.push("kind = \"events\"".into());
    }
    if found.kind == Some(RecordKind::Intel) && !found.is_read {
        // Until the user says otherwise, the entries decide nothing.
        lines.push("classification = \"unknown\"  # set: malicious, suspicious or clean".into());
    }
    // A known format has more paths than one for each field, so its mapping is only shown.
    let mark = if is_known { "# " } else { "" };
    if !is_known || !found.fields.is_empty() {
        lines.push(format!("\n{mark}[source.fields]"));
        lines.extend(
            found.fields.iter().map(|(key, name)| format!("{mark}{key} = {}", quoted(name))),
        );
    }
    if !is_known {
        lines.extend(found.unset.iter().map(|key| format!("# {key} = \"\"")));
        let unused: Vec<_> = found.unused.iter().map(|name| quoted(name)).collect();
        lines.extend(
            (!unused.is_empty()).then(|| format!("# Other columns: {}", unused.join(", "))),
        );
    }
    lines.join("\n") + "\n"
}

/// A TOML string on one line, with no hidden character. A file's author chose its names.
fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        // guard: map_names_stay_text
        _ if c.is_control() || visible(&c.to_string()) != c.to_string() => {
            format!("\\U{:08X}", u32::from(c))
        }
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
