//! Which of the trail's records are wanted.

use std::ops::RangeInclusive;

use serde::Deserialize;
use soc_core::record::Time;

/// Conditions that must all hold. The default asks for every record.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct AuditFilter {
    /// The earliest `ts`, inclusive.
    pub since: Option<Time>,
    /// The latest, exclusive.
    pub until: Option<Time>,
    /// The `principal` or the `approver`.
    pub caller: Option<String>,
    /// The `tool` or the `event`.
    pub tool: Option<String>,
    /// The `result_code`.
    pub outcome: Option<String>,
    /// Whether only records that are not `authorized` are wanted.
    pub refused: bool,
    /// The range that `seq` lies in.
    pub numbers: Option<RangeInclusive<u64>>,
}

/// The fields that many records share.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Labels {
    pub(super) callers: [Option<String>; 2],
    pub(super) tools: [Option<String>; 2],
    pub(super) outcome: Option<String>,
    refused: bool,
}

/// What a filter asks of a record.
pub(super) struct Entry {
    pub(super) ts: Time,
    pub(super) seq: u64,
    pub(super) labels: Labels,
}

#[derive(Deserialize)]
struct Fields {
    ts: Time,
    seq: u64,
    principal: Option<String>,
    approver: Option<String>,
    tool: Option<String>,
    event: Option<String>,
    result_code: Option<String>,
    authorized: bool,
}

impl Entry {
    pub(super) fn of(line: &[u8]) -> Option<Self> {
        let fields: Fields = serde_json::from_slice(line).ok()?;
        let labels = Labels {
            callers: [fields.principal, fields.approver],
            tools: [fields.tool, fields.event],
            outcome: fields.result_code,
            refused: !fields.authorized,
        };
        Some(Self { ts: fields.ts, seq: fields.seq, labels })
    }
}

impl AuditFilter {
    pub(super) fn takes(&self, entry: &Entry) -> bool {
        self.takes_labels(&entry.labels) && self.overlaps([(entry.ts, entry.seq); 2])
    }

    pub(super) fn takes_labels(&self, labels: &Labels) -> bool {
        (self.caller.is_none() || labels.callers.contains(&self.caller))
            && (self.tool.is_none() || labels.tools.contains(&self.tool))
            && (self.outcome.is_none() || labels.outcome == self.outcome)
            && (labels.refused || !self.refused)
    }

    /// Whether it takes any time and number between these.
    pub(super) fn overlaps(&self, [least, most]: [(Time, u64); 2]) -> bool {
        self.since.is_none_or(|since| most.0 >= since)
            && self.until.is_none_or(|until| least.0 < until)
            && self.numbers.as_ref().is_none_or(|it| most.1 >= *it.start() && least.1 <= *it.end())
    }

    /// Whether it takes every time and number between these.
    pub(super) fn covers(&self, [least, most]: [(Time, u64); 2]) -> bool {
        self.overlaps([most, least])
    }
}
