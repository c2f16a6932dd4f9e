//! Moves the times in the demo's files, so that its week ends when it is served.

use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::Context;
use regex::{Captures, Regex};
use soc_core::record::Time;
use soc_host::audit::{Access, AuditSettings};

use crate::terminal;

/// The first whole minute after the last record in `data/records`.
pub(super) const WRITTEN_END: &str = "2025-03-16T20:10:00Z";
const VARIABLE: &str = "SOC_MCP_DEMO_END";
const SECOND: Duration = Duration::from_secs(1);

/// The end that the environment sets, if it does.
pub(crate) fn fixed_end() -> anyhow::Result<Option<Time>> {
    let Some(text) = std::env::var_os(VARIABLE).filter(|text| !text.is_empty()) else {
        return Ok(None);
    };
    // Far from today, a format would no longer take the result for a time.
    let end = text.to_str().filter(|text| text.starts_with("20")).and_then(|it| it.parse().ok());
    let advice = || format!("{VARIABLE} takes a time in this century, such as {WRITTEN_END}");
    end.map(Some).with_context(advice)
}

/// A recent end, on which the processes of this state folder agree if they can.
pub(crate) fn recent_end(state: &Path, audit: &AuditSettings) -> Time {
    let shared = || anyhow::Ok(soc_host::demo::shared_end(state, Access::new(audit)?)?);
    shared().unwrap_or_else(|error| {
        terminal::warn(&format!(
            "cannot keep the demo's clock in {} ({error}), so its times will differ from start to start",
            state.display()
        ));
        SystemTime::now().into()
    })
}

pub(super) struct Shift {
    from: Time,
    to: Time,
    /// A date, with or without a time of day. A fraction or a zone after it stays as it is.
    times: Regex,
}

impl Shift {
    pub(super) fn ending_at(end: Time) -> anyhow::Result<Self> {
        let times = "([0-9]{4}-[0-9]{2}-[0-9]{2})(?:([T ])([0-9]{2}:[0-9]{2}:[0-9]{2}))?";
        Ok(Self { from: WRITTEN_END.parse()?, to: end.floor(SECOND), times: Regex::new(times)? })
    }

    /// The text with each time moved, and spelled as it was.
    pub(super) fn apply(&self, text: &str) -> String {
        let moved =
            |found: &Captures| self.moved(found).unwrap_or(found.get_match().as_str().into());
        self.times.replace_all(text, moved).into_owned()
    }

    fn moved(&self, found: &Captures) -> Option<String> {
        let part = |number| found.get(number).map(|part| part.as_str());
        let time: Time = format!("{}T{}Z", part(1)?, part(3).unwrap_or("00:00:00")).parse().ok()?;
        let moved = self.to.plus(time.since(self.from)).minus(self.from.since(time)).to_string();
        let (date, clock) = moved.trim_end_matches('Z').split_once('T')?;
        Some(part(2).map_or(date.into(), |between| format!("{date}{between}{clock}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_is_kept_and_what_is_no_time_stays() {
        let shift = Shift::ending_at("2028-03-01T01:10:30.5Z".parse().unwrap()).unwrap();
        for (written, served) in [
            ("2025-03-16T20:09:04.819488+0000", "2028-03-01T01:09:34.819488+0000"),
            ("seen 2025-03-16 18:00:00 UTC, twice", "seen 2028-02-29 23:00:30 UTC, twice"),
            ("2025-03-16,2025-03-15", "2028-02-29,2028-02-28"),
            ("valid until 2025-03-17T20:10:00Z", "valid until 2028-03-02T01:10:30Z"),
            ("ALT-2025-0143 1234-56-78", "ALT-2025-0143 1234-56-78"),
        ] {
            assert_eq!(shift.apply(written), served);
        }
    }
}
