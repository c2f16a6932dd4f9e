//! The human side of an action, at a terminal.

mod list;
pub(super) mod show;
mod signals;
mod watch;

use std::io::{IsTerminal, stdin};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context as _, ensure};
use soc_core::port::{Caller, Context};
use soc_core::response::{ActionId, ActionRequest, ActionState, Desk, Objection, Review};
use soc_host::approver;
use soc_host::responder::Programs;

use self::signals::Signals;
use crate::settings::{Flags, Settings};
use crate::write_back::Sender;
use crate::{outward, setup, terminal};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  soc-mcp approvals watch --config soc.toml
  soc-mcp approvals deny act-5e9cbdaea7 --config soc.toml")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the requests that wait or need attention, and then every decision
    List {
        /// Print JSON, oldest first
        #[arg(long)]
        json: bool,
    },
    /// Wait for requests, and ask about each
    Watch,
    /// Show a request with its evidence, and run it if you say yes
    Approve(Decision),
    /// Turn a request down
    Deny(Decision),
    /// Mark as handled a request that failed, or whose result is unknown
    Acknowledge {
        /// The request's id
        id: String,
        /// What you found or did
        #[arg(long, default_value = "", hide_default_value = true)]
        note: String,
    },
}

#[derive(clap::Args)]
struct Decision {
    /// The request's id, such as act-3f9c0a71be
    id: String,
    /// Do not ask
    #[arg(long)]
    yes: bool,
    /// What to keep with your decision
    #[arg(long, default_value = "", hide_default_value = true)]
    note: String,
}

struct Operator {
    desk: Desk,
    account: Caller,
    signals: Signals,
    senders: Vec<Sender>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut settings = args.flags.resolve()?;
    let desk = open_desk(&mut settings)?;
    if !matches!(args.command, Command::List { .. } | Command::Acknowledge { .. }) {
        settings.stores().wait_until_indexed()?;
    }
    let (account, senders) = (approver::account(), outward::senders(&settings)?);
    let operator = Operator { desk, account, signals: Signals::install()?, senders };
    let done = match args.command {
        Command::List { json } => operator.list(json),
        Command::Watch => operator.watch(),
        Command::Approve(decision) => operator.decide(&decision, "approve", Operator::approve),
        Command::Deny(decision) => operator.decide(&decision, "deny", Operator::deny),
        Command::Acknowledge { id, note } => operator.acknowledge(&id, &note),
    };
    Ok(if report_objection(done)? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub(super) fn open_desk(settings: &mut Settings) -> anyhow::Result<Desk> {
    const NO_ACTIONS: &str = "there is no [response] section and no [verdicts], so there are no \
                              requests. Give the same --config and --state as the server has, or --demo";
    ensure!(settings.config.response.is_some() || settings.config.verdicts.is_some(), NO_ACTIONS);
    // The server's index is private to it, and evidence should not rest on what it could write.
    if approver::is_guest_in(&settings.state) {
        settings.index_at_home()?;
    }
    setup::service(settings)?.desk(Arc::new(Programs)).context(NO_ACTIONS)
}

/// Prints the desk's objection as a refusal, so that it does not exit as a usage error.
pub(super) fn report_objection(done: anyhow::Result<bool>) -> anyhow::Result<bool> {
    done.or_else(|error| {
        terminal::warn(&format!("nothing was done: {}", error.downcast::<Objection>()?));
        Ok(false)
    })
}

impl Operator {
    /// Made anew for each step, so that the time spent reading counts towards the expiry.
    fn context(&self) -> Context {
        approver::context(&self.account)
    }

    fn list(&self, json: bool) -> anyhow::Result<bool> {
        let cx = self.context();
        let (mut requests, isolated) = (self.desk.list_any(&cx)?, self.desk.isolated(&cx)?);
        let history = self.desk.history(&cx)?;
        // One that was decided just now is in both.
        requests.retain(|one| {
            one.state == ActionState::Pending && history.iter().all(|it| it.id != one.id)
        });
        requests.reverse();
        requests.extend(history);
        let verdicts = self.desk.verdicts(&cx);
        let is_whole = verdicts.as_ref().inspect_err(|no| terminal::warn(&no.to_string())).is_ok();
        let verdicts = verdicts.into_iter().flatten().map(|it| (it.id.clone(), it)).collect();
        let text = if json {
            requests.sort_by_key(|one| one.filed);
            list::json(&requests, &isolated, &verdicts)
        } else {
            requests.sort_by_key(|one| {
                (one.state != ActionState::Pending, !list::needs_attention(one, &verdicts))
            });
            list::table(&requests, &isolated, &verdicts)
        };
        terminal::print_line(&text)?;
        Ok(is_whole)
    }

    fn acknowledge(&self, id: &str, note: &str) -> anyhow::Result<bool> {
        let id = ActionId::parse(id).ok_or(Objection::NoSuchRequest)?;
        let cx = self.context();
        let has_failed = self.desk.find(&id, &cx)?.needs_attention();
        let is_unsent = self.desk.verdict(&id, &cx).is_ok_and(|verdict| verdict.needs_attention());
        if has_failed {
            self.desk.acknowledge(&id, note, &cx)?;
        } else if is_unsent {
            self.desk.acknowledge_write_back(&id, note, &cx)?;
        }
        let needed_it = has_failed || is_unsent;
        terminal::print_line(if needed_it { "Acknowledged." } else { "It needs no attention." })?;
        Ok(needed_it)
    }

    fn decide(
        &self,
        decision: &Decision,
        verb: &str,
        act: fn(&Self, &Review<ActionRequest>, &str) -> anyhow::Result<bool>,
    ) -> anyhow::Result<bool> {
        let review =
            self.present(&ActionId::parse(&decision.id).ok_or(Objection::NoSuchRequest)?)?;
        if let Some(objection) = review.objection.filter(|_| verb == "approve") {
            // This puts the attempt in the audit trail. It cannot succeed: no seal is empty.
            drop(self.desk.approve(&review.request.id, "", &self.context()));
            return Err(objection.into());
        }
        if decision.yes {
            return act(self, &review, &decision.note);
        }
        // guard: approval_needs_terminal
        if !stdin().is_terminal() {
            terminal::warn(
                "nothing was done: there is no terminal to ask at. Use one, or give --yes",
            );
            return Ok(false);
        }
        terminal::print(&format!("Type yes to {verb} this: "))?;
        if is_word(stdin().lines().next().transpose()?, "yes") {
            return act(self, &review, &decision.note);
        }
        terminal::print_line("Nothing was done.")?;
        Ok(false)
    }

    fn present(&self, id: &ActionId) -> anyhow::Result<Review<ActionRequest>> {
        let review = self.desk.review_any(id, &self.context())?;
        terminal::print_line(&show::review(&review))?;
        Ok(review)
    }

    fn approve(&self, review: &Review<ActionRequest>, note: &str) -> anyhow::Result<bool> {
        let request = &review.request;
        let approve =
            || self.desk.approve_with_note(&request.id, &request.seal(), note, &self.context());
        let ending = self.signals.defer_during(approve)?;
        terminal::print_line(&show::ending(request, &ending))?;
        outward::comment_once(&self.senders, &request.id);
        Ok(ending.recorded && matches!(ending.state, ActionState::Verified | ActionState::DryRun))
    }

    fn deny(&self, review: &Review<ActionRequest>, note: &str) -> anyhow::Result<bool> {
        let state = self.desk.deny_any(&review.request.id, note, &self.context())?.state;
        terminal::print_line(&format!("{}: {}", state.as_str(), state.meaning()))?;
        Ok(true)
    }
}

fn is_word(line: Option<String>, word: &str) -> bool {
    line.is_some_and(|line| line.trim().eq_ignore_ascii_case(word))
}
