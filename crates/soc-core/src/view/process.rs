use schemars::JsonSchema;
use serde::Serialize;

use crate::answer::{Flag, Renderer, Shown};
use crate::lineage::{Link, Relative};
use crate::record::Time;
use crate::text::Untrusted;

const NAME_BYTES: usize = 128;
const OTHER_PROGRAMS: usize = 3;

/// A process in a tree.
#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct ProcessRow {
    #[serde(skip_serializing_if = "Option::is_none")]
    depth: Option<usize>,
    name: Option<Shown>,
    pid: Option<i64>,
    command_line: Option<Shown>,
    user: Option<Shown>,
    /// Null without a start record. `id` is then of a record that names the process.
    started: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ended: Option<Time>,
    id: Shown,
    #[serde(skip_serializing_if = "Option::is_none")]
    link: Option<Link>,
    /// The other programs that the same process ran.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    also_ran: Vec<Shown>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    flags: Vec<Flag>,
}

/// A process on its own, with what tells it from its namesakes.
#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct ProcessDetail {
    #[serde(flatten)]
    row: ProcessRow,
    host: Option<Shown>,
    path: Option<Shown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    guid: Option<Shown>,
}

impl ProcessRow {
    /// `bytes` is the room for its command line.
    pub(crate) fn of(one: &Relative, bytes: usize, text: Renderer) -> Self {
        let program = one.process.program(one.at);
        let short = |value: Option<&Untrusted>| text.short_line(value?, NAME_BYTES);
        let others = one.process.others(&program);
        let others =
            others.filter_map(|other| other.own.command_line.as_ref().or(other.own.path.as_ref()));
        let others = Vec::from_iter(others.take(OTHER_PROGRAMS));
        let own = [&program.own.path, &program.own.command_line, &program.user, &program.host];
        let guid = program.own.guid.as_ref().map(|guid| &guid.written);
        Self {
            depth: Some(one.path.len()).filter(|depth| *depth > 0),
            name: short(program.own.name().as_ref()),
            pid: program.own.pid,
            command_line: program
                .own
                .command_line
                .as_ref()
                .and_then(|line| text.short_line(line, bytes)),
            user: short(program.user.as_ref()),
            started: one.process.started(),
            ended: one.ended,
            id: text.id(&program.record),
            link: one.link,
            also_ran: others.iter().filter_map(|line| short(Some(line))).collect(),
            flags: text.flags(own.into_iter().flatten().chain(guid).chain(others)),
        }
    }
}

impl ProcessDetail {
    pub(crate) fn of(one: &Relative, bytes: usize, text: Renderer) -> Self {
        let program = one.process.program(one.at);
        Self {
            row: ProcessRow::of(one, bytes, text),
            host: text.line(&program.host),
            path: text.line(&program.own.path),
            guid: program.own.guid.and_then(|guid| text.short_line(&guid.written, NAME_BYTES)),
        }
    }
}
