//! Days of made-up Zeek, Windows and CloudTrail events.

mod cloudtrail;
mod nxlog;
mod processes;
mod record;
mod runs;
mod text;
mod windows;
mod zeek;

use std::io::{Result, Write};

use fastrand::Rng;

use self::processes::Hosts;
use self::record::Record;
use self::runs::Runs;
pub use self::text::Time;
use crate::random::domain;

/// A day's files.
pub const LOGS: [&str; 6] =
    ["conn.log", "dns.log", "http.log", "ssl.log", "windows.json", "cloudtrail.json"];
/// How many rare domains and known process trees a day has.
pub const PLANTED: u64 = 9;
/// The length of a day in [`Time`].
pub const DAY: u64 = 86_400_000_000;

const HOSTS: u64 = 5_000;
const USERS: u64 = 8_000;
/// How many outside servers there are, each with a domain and a few addresses.
const SERVERS: u64 = 400_000;

/// A place in [`LOGS`].
#[derive(Clone, Copy, PartialEq)]
enum Log {
    Conn,
    Dns,
    Http,
    Ssl,
    Windows,
    CloudTrail,
}

/// Where a day's events go.
pub enum Output<'w> {
    /// As JSON, to the files that [`LOGS`] names.
    Logs([&'w mut dyn Write; 6]),
    /// As tab-separated rows for a database.
    Rows(&'w mut dyn Write),
}

/// What the answers about a day must show.
#[derive(Debug, Default, PartialEq)]
pub struct Facts {
    /// How many different values `uid` has.
    pub connections: u64,
    /// The host and GUID of each process with five ancestors and four descendants.
    pub trees: Vec<(String, String)>,
}

/// A domain that looks like any other, but is in one event a day. `n` is below [`PLANTED`].
pub fn rare_domain(n: u64) -> String {
    domain(SERVERS + n * 1_237)
}

/// Writes `events` events of one day of March 2025, counted from 0.
pub fn write_day(day: u64, events: u64, output: Output<'_>) -> Result<Facts> {
    let mut out = Day {
        rng: Rng::with_seed(100 + day),
        runs: Runs::default(),
        start: day * DAY,
        events,
        written: [0; 6],
        record: Record::default(),
        facts: Facts::default(),
        output,
    };
    let (mut hosts, mut planted) = (Hosts::default(), 0);
    while out.count() < events {
        if planted < PLANTED && out.count() >= (planted + 1) * events / (PLANTED + 2) {
            zeek::visit(&mut out, &rare_domain(planted), planted + day)?;
            let tree = windows::tree(&mut out, &mut hosts)?;
            out.facts.trees.push(tree);
            planted += 1;
        }
        match out.rng.u32(..100) {
            0..67 => zeek::connection(&mut out)?,
            67..93 => windows::event(&mut out, &mut hosts)?,
            _ => cloudtrail::call(&mut out)?,
        }
    }
    if let (Output::Logs([.., cloudtrail]), [.., 1..=u64::MAX]) = (&mut out.output, out.written) {
        cloudtrail.write_all(b"]}\n")?;
    }
    Ok(out.facts)
}

struct Day<'w> {
    rng: Rng,
    runs: Runs,
    start: u64,
    events: u64,
    written: [u64; 6],
    /// The event that is being put together.
    record: Record,
    facts: Facts,
    output: Output<'w>,
}

impl Day<'_> {
    fn count(&self) -> u64 {
        self.written.iter().sum()
    }

    /// The time of the next event.
    fn now(&mut self) -> Time {
        let step = DAY / self.events;
        Time(self.start + self.count() * step + self.rng.u64(..step))
    }

    /// Writes the record, unless the day is full, and begins the next.
    fn emit(&mut self, log: Log, time: Time) -> Result<()> {
        let is_full = self.count() >= self.events;
        if let Some(written) = self.written.get_mut(log as usize).filter(|_| !is_full) {
            match &mut self.output {
                Output::Rows(file) => self.record.write_row(time, file)?,
                Output::Logs(files) => {
                    let before = match (log, *written) {
                        (Log::CloudTrail, 0) => r#"{"Records":["#,
                        (Log::CloudTrail, _) => ",",
                        _ => "",
                    };
                    if let Some(file) = files.get_mut(log as usize) {
                        writeln!(file, "{before}{{{}}}", self.record.members())?;
                    }
                }
            }
            *written += 1;
            // Each connection is first written to conn.log.
            self.facts.connections += u64::from(log == Log::Conn);
        }
        self.record.clear();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use serde_json::Value;

    use super::*;

    const EVENTS: u64 = 2_000;

    fn values(json: &Value, found: &mut Vec<String>) {
        match json {
            Value::Object(members) => members.values().for_each(|one| values(one, found)),
            Value::Array(elements) => elements.iter().for_each(|one| values(one, found)),
            Value::String(text) => found.push(text.to_lowercase().replace(['\r', '\n'], " ")),
            _ => {}
        }
    }

    #[test]
    fn logs_and_rows_hold_the_same_events_and_the_facts_are_true() {
        let (mut logs, mut rows) = (LOGS.map(|_| Vec::<u8>::new()), Vec::new());
        let facts =
            write_day(3, EVENTS, Output::Logs(logs.each_mut().map(|log| log as _))).unwrap();
        assert_eq!(facts, write_day(3, EVENTS, Output::Rows(&mut rows)).unwrap());

        let json = logs.concat();
        let records = serde_json::Deserializer::from_slice(&json).into_iter::<Value>();
        let mut records = Vec::from_iter(records.map(|record| record.unwrap()));
        let cloudtrail = records.pop().unwrap();
        records.extend(cloudtrail["Records"].as_array().unwrap().iter().cloned());
        let rows = String::from_utf8(rows).unwrap();
        assert_eq!([records.len(), rows.lines().count()], [EVENTS as usize; 2]);

        let mut in_logs = Vec::new();
        records.iter().for_each(|record| values(record, &mut in_logs));
        let in_rows: HashSet<_> = rows.split('\x1f').collect();
        assert_eq!(in_logs.iter().find(|value| !in_rows.contains(value.as_str())), None);
        for name in (0..PLANTED).map(rare_domain) {
            assert_eq!(in_logs.iter().filter(|value| value.contains(&name)).count(), 1);
        }
        let uids: HashSet<_> = records.iter().filter_map(|record| record.get("uid")).collect();
        assert_eq!(uids.len() as u64, facts.connections);
    }
}
