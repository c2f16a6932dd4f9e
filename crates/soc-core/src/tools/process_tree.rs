use schemars::JsonSchema;
use serde::Serialize;

use crate::answer::{Coverage, Notice, Renderer, Sources, WarningCode, fit};
use crate::argument::{AlertId, Name, TimeBound, input};
use crate::guard::{Guard, Refusal, require};
use crate::lineage::{Break, Located, Reader, Tree};
use crate::record::{RecordKind, Time};
use crate::text::Untrusted;
use crate::tool::{Call, Group, Tool};
use crate::view::{ProcessDetail, ProcessRow, first};

const CANDIDATES: usize = 20;
/// The room for the command line of the process itself, of an ancestor, and of any other.
const LINE_BYTES: [usize; 3] = [1_000, 400, 200];

pub(super) struct ProcessTree;

input! {
    Input {
        id: Option<AlertId> = "An event's or alert's id.";
        host: Option<Name> = "With process.";
        process: Option<Name> = "Name, pid or GUID.";
        at: Option<TimeBound> = "When it ran, RFC 3339.";
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Answer {
    found: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    process: Option<ProcessDetail>,
    ancestors: Vec<ProcessRow>,
    #[serde(skip_serializing_if = "Option::is_none")]
    chain_break: Option<Break>,
    descendants: Vec<ProcessRow>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    candidates: Vec<ProcessDetail>,
    message: String,
    coverage: Coverage,
    notice: Notice,
}

impl Tool for ProcessTree {
    const NAME: &'static str = "process_tree";
    const TITLE: &'static str = "Trace a process";
    const GROUPS: &'static [Group] = &[Group::Events];
    const DESCRIPTION: &'static str = "\
        See how a process came to run, and what it started. Give id, or host and process. Example: \
        {\"host\":\"wks-104\",\"process\":\"powershell.exe\"}. Returns ancestors, nearest first, \
        where their chain breaks, and descendants; or candidates.";

    type Input = Input;
    type Answer = Answer;

    fn target(input: &Input) -> Option<Untrusted> {
        input.id.as_ref().map(AlertId::text).or(input.host.as_ref().map(Name::text)).cloned()
    }

    fn run(
        &self,
        Input { id, host, process, at }: Input,
        call: &Call<'_>,
    ) -> Result<Answer, Refusal> {
        let is_alone = host.is_none() && process.is_none() && at.is_none();
        require(if id.is_some() { is_alone } else { process.is_some() }, Guard::OneProcess)?;
        let at = at.map(|at| at.resolve(call.cx.now()));

        let sources = call.open(RecordKind::Events)?;
        let mut reader = Reader::new(call.store, call.cx);
        let (located, otherwise) = match (id, process) {
            (Some(id), _) => match call.by_id(id.text(), 2, &sources)?.as_slice() {
                [] => (Located::default(), "No alert or event that was searched has that id."),
                [record] => (
                    reader.of_record(record)?,
                    "The record names no process that the events hold, or lacks a host or time. Give host and process instead. get_alert shows its fields.",
                ),
                _ => (
                    Located::default(),
                    "That id fits several records. get_alert gives each one's own.",
                ),
            },
            (None, process) => {
                let (host, process) = (host.as_ref().map(Name::text), process.ok_or(Guard::Fault)?);
                (
                    reader.named(host, process.text(), at)?,
                    "No event names that process on that host, which may log none. count_events with group_by host,process shows what there is.",
                )
            }
        };
        Ok(answer(&located, otherwise, at, &sources, call.text))
    }
}

fn answer(
    Located { tree, candidates, has_more, is_by_name }: &Located,
    otherwise: &str,
    at: Option<Time>,
    sources: &Sources<'_>,
    text: Renderer,
) -> Answer {
    let [own_bytes, ancestor_bytes, other_bytes] = LINE_BYTES;
    let (ancestors, descendants) =
        tree.as_ref().map(|tree| (&*tree.ancestors, &*tree.descendants)).unwrap_or_default();
    if tree.as_ref().is_some_and(|tree| tree.has_more || tree.chain_break == Break::Limit) {
        let message = "The tree is larger than one call follows. Call again with the id of the \
            last ancestor or of a descendant. search_events finds children by parent_pid.";
        sources.warn(WarningCode::Partial, message.to_owned());
    }
    let coverage = sources.coverage();

    let process = tree.as_ref().map(|tree| ProcessDetail::of(&tree.process, own_bytes, text));
    let above =
        Vec::from_iter(ancestors.iter().map(|one| ProcessRow::of(one, ancestor_bytes, text)));
    let below = descendants.iter().map(|one| (&one.path, ProcessRow::of(one, other_bytes, text)));
    let below = Vec::from_iter(below);
    let others = candidates.iter().take(CANDIDATES);
    let others = Vec::from_iter(others.map(|one| ProcessDetail::of(one, other_bytes, text)));
    fit(above.len().max(below.len()).max(others.len()), |count| {
        // The nearest generations are kept, and each process is shown under its parent.
        let mut shown = first(&below, count);
        shown.sort_by_key(|(path, _)| *path);
        let mut said =
            Vec::from_iter(tree.iter().flat_map(|tree| remarks(tree, at)).map(str::to_owned));
        if count < above.len().max(below.len()) {
            said.push(format!(
                "Of {} ancestors and {} descendants, the nearest {count} of each fit here. Call again with the id of one.",
                above.len(),
                below.len()
            ));
        }
        said.extend(match (tree, candidates.len()) {
            (Some(_), 0) => is_by_name.then_some("The alert gives no pid, so its process was found by name or command line, and time."),
            (None, 0) => Some(otherwise),
            (Some(_), _) => Some("It is the nearest to at. The candidates may have run then too."),
            (None, _) => Some("Several processes fit. Call again with one's id, or if its started is null, with its host and its guid or pid."),
        }.map(str::to_owned));
        if *has_more || count.min(CANDIDATES) < candidates.len() {
            said.push("More fit than are shown: narrow them with at.".to_owned());
        }
        Answer {
            found: tree.is_some(),
            process: process.clone(),
            ancestors: first(&above, count),
            chain_break: tree.as_ref().map(|tree| tree.chain_break),
            descendants: shown.into_iter().map(|(_, row)| row).collect(),
            candidates: first(&others, count),
            message: said.join(" "),
            coverage: coverage.clone(),
            notice: Notice,
        }
    })
}

fn remarks(tree: &Tree, at: Option<Time>) -> impl Iterator<Item = &'static str> {
    let place = match tree.ancestors.is_empty() {
        true => "The chain breaks at the process itself:",
        false => "The chain breaks at the last ancestor:",
    };
    let cause = match tree.chain_break {
        Break::NoParent => "its start record names no parent.",
        Break::NoStartRecord => "no record of its start is loaded, so its parent is unknown.",
        Break::PidReused => {
            "no record of its start is loaded. An earlier process had the same pid, and is left out."
        }
        Break::Cycle => "its record names itself or a process below it as its parent.",
        Break::Limit => "one call follows no more ancestors.",
    };
    let own = &tree.process;
    let is_idle = at.is_some_and(|at| {
        own.ended_by.is_some_and(|end| end < at)
            || own.process.started() > Some(at.plus(Reader::ROUNDING))
    });
    let idle = is_idle.then_some("None that fits ran at that time; this is the nearest.");
    let is_doubtful = tree.ancestors.iter().chain(&tree.descendants).any(|one| one.is_doubtful);
    let doubt = is_doubtful.then_some(
        "A link by pid alone spans over an hour. If a process without a start record took that pid meanwhile, the link is wrong.",
    );
    [place, cause].into_iter().chain(idle).chain(doubt)
}
