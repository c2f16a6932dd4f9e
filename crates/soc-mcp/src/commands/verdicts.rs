//! The recorded verdicts, at a terminal.

use std::process::ExitCode;

use anyhow::ensure;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::{Value, json};
use soc_core::record::VerdictKind;
use soc_core::response::{ActionId, Desk, Objection};
use soc_core::verdict::{Revision, Verdict};
use soc_host::approver;

use super::approvals::show::{quoted, to_the_second};
use super::approvals::{open_desk, report_objection};
use crate::settings::{Flags, Settings};
use crate::{outward, terminal};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  soc-mcp verdicts list --config soc.toml
  soc-mcp verdicts withdraw act-5e9cbdaea7 --reason 'It was not the backup' --config soc.toml")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List every verdict with its history, the newest first
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Change what a verdict says, or why
    Amend {
        #[command(flatten)]
        change: Change,
        /// The new verdict
        #[arg(long, ignore_case = true, value_parser = verdict_kind())]
        verdict: VerdictKind,
    },
    /// Take a verdict back. An earlier one on the same records then holds again
    Withdraw(Change),
}

#[derive(clap::Args)]
struct Change {
    /// The id of the verdict's request, such as act-3f9c0a71be
    id: String,
    /// Why
    #[arg(long)]
    reason: String,
}

fn verdict_kind() -> impl TypedValueParser<Value = VerdictKind> {
    let words = PossibleValuesParser::new(VerdictKind::ALL.iter().map(|kind| kind.as_str()));
    words.try_map(|word| VerdictKind::from_word(&word).ok_or("not a verdict"))
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut settings = args.flags.resolve()?;
    ensure!(
        settings.config.verdicts.is_some(),
        "there is no [verdicts] section. Give the same --config and --state as the server has, or --demo"
    );
    let desk = open_desk(&mut settings)?;
    let done = match args.command {
        Command::List { json } => list(&desk, json),
        Command::Amend { change, verdict } => revise(&desk, &settings, &change, Some(verdict)),
        Command::Withdraw(change) => revise(&desk, &settings, &change, None),
    };
    Ok(if report_objection(done.map(|()| true))? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn list(desk: &Desk, as_json: bool) -> anyhow::Result<()> {
    let all = desk.verdicts(&approver::context(&approver::account()))?;
    let newest_first = all.iter().rev();
    let text = if as_json {
        format!("{:#}", json!({ "verdicts": Vec::from_iter(newest_first.map(|it| to_json(it))) }))
    } else if all.is_empty() {
        "No verdicts. If you expected one, give the same --state as the server has.".into()
    } else {
        Vec::from_iter(newest_first.map(|it| to_text(it))).join("\n")
    };
    Ok(terminal::print_line(&text)?)
}

fn revise(
    desk: &Desk,
    settings: &Settings,
    change: &Change,
    to: Option<VerdictKind>,
) -> anyhow::Result<()> {
    let cx = approver::context(&approver::account());
    let id = ActionId::parse(&change.id).ok_or(Objection::NoSuchVerdict)?;
    let seen = desk.verdict(&id, &cx)?.revisions().count();
    let revised = desk.revise(&id, seen, to, &change.reason, &cx)?;
    terminal::print_line(&to_text(&revised))?;
    outward::comment_once(&outward::senders(settings)?, &id);
    Ok(())
}

fn word(revision: &Revision) -> &'static str {
    revision.verdict.map_or("withdrawn", VerdictKind::as_str)
}

fn to_text(verdict: &Verdict) -> String {
    let target = &verdict.target;
    let others =
        if target.count > 1 { format!(" and {} more", target.count - 1) } else { String::new() };
    let (id, now) = (target.id.shortened(256), word(verdict.latest()));
    let mut lines = vec![format!("{}  {now}  {id}{others}", verdict.id)];
    for (label, text) in [("Title", &target.title), ("Host", &target.host)] {
        lines.extend(text.iter().flat_map(|text| quoted(label, text)));
    }
    for revision in verdict.revisions() {
        let (when, who) = (to_the_second(revision.decided), revision.decided_by.shortened(80));
        lines.push(format!("  {when}  {} by {who}", word(revision)));
        lines.extend(quoted("Reason", &revision.reason));
        lines.extend(revision.note.iter().flat_map(|note| quoted("Note", note)));
        if let Some(delivery) = &revision.write_back {
            lines.push(format!("  {:9} {}", "Comment", delivery.state.as_str()));
            lines.extend(delivery.problem.iter().flat_map(|problem| quoted("", problem)));
        }
    }
    lines.join("\n")
}

fn to_json(verdict: &Verdict) -> Value {
    let shown = |text: &Option<soc_core::text::Untrusted>| text.as_ref().map(|it| it.escaped());
    let revisions = verdict.revisions().map(|revision| {
        json!({
            "verdict": revision.verdict,
            "reason": revision.reason.escaped(),
            "note": shown(&revision.note),
            "decided_by": revision.decided_by.escaped(),
            "decided": revision.decided,
            "write_back": revision.write_back.as_ref().map(|delivery| delivery.state),
        })
    });
    let target = &verdict.target;
    json!({
        "action_id": verdict.id,
        "verdict": verdict.latest().verdict,
        "kind": target.kind,
        "id": target.id.escaped(),
        "title": shown(&target.title),
        "host": shown(&target.host),
        "records": target.count,
        "requested_by": Vec::from_iter(verdict.requested_by.iter().map(|it| it.escaped())),
        "history": Vec::from_iter(revisions),
    })
}
