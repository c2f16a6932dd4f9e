//! When machines started. No pid outlasts that.

use std::time::Duration;

use super::reader::{Reader, between, field, is_one_of, starts};
use super::trace::{Class, SKEW, Trace};
use crate::port::{Order, PortError, Question, Test};
use crate::record::{Common, Time};

/// How many records of boots are read to each side of a time. Only the nearest boot matters, but
/// a question may be about several machines.
const RECORDS: usize = 100;
/// How far apart the kernel and the services of one machine may report one boot.
const BOOTING: Duration = Duration::from_mins(5);

/// The records of boots that have been read, oldest first.
#[derive(Default)]
pub(super) struct Boots(Vec<Trace>);

impl Boots {
    fn add(&mut self, records: Vec<Trace>) {
        // Anyone can run that program again, but only a boot has the session manager run it.
        let is_boot = |one: &Trace| {
            one.class != Class::Start || one.parent.stem.as_ref().is_none_or(|name| name == "smss")
        };
        let dated = |one: Trace| Trace { time: one.own.created.unwrap_or(one.time), ..one };
        let all = records.into_iter().filter(is_boot);
        self.0.extend(all.map(|one| if one.class == Class::Start { dated(one) } else { one }));
        self.0.sort_by_key(|one| one.time);
    }

    /// When the machine of this record started, each time. A boot counts from shortly before its
    /// first record, as the first processes are older than that.
    pub(super) fn of(&self, machine: &Trace) -> impl Iterator<Item = Time> {
        let mut reports: Vec<&Trace> = Vec::new();
        let mut times = Vec::new();
        for record in self.0.iter().filter(|one| one.is_beside(machine)) {
            let is_again =
                |one: &&Trace| one.code == record.code && one.distance(record.time) > SKEW;
            let is_near = reports.first().is_some_and(|one| one.distance(record.time) <= BOOTING);
            if !is_near || reports.iter().any(is_again) {
                reports.clear();
                times.push(record.time.minus(SKEW));
            }
            reports.push(record);
        }
        times.into_iter()
    }
}

impl Reader<'_> {
    /// Reads the boots that are nearest to this time, before and after it.
    pub(super) fn read_boots(&mut self, on_host: &Question, time: Time) -> Result<(), PortError> {
        // Sysmon and Defender log no boot, but they log this program, which runs once in each.
        let wininit = Test::EndsWith(vec![r"\windows\system32\wininit.exe".into()]);
        let boots = on_host.clone().and(Question::Any(vec![
            is_one_of(Common::EventClass, ["boot".into()]),
            starts().and(field(Common::Process, wininit)),
        ]));
        let (mut records, has_more) = self.read(&boots, Order::Newest, RECORDS)?;
        if has_more {
            let before = boots.clone().and(between(None, Some(time)));
            records = self.read(&before, Order::Newest, RECORDS)?.0;
            records.extend(
                self.read(&boots.and(between(Some(time), None)), Order::Oldest, RECORDS)?.0,
            );
        }
        self.history.boots.add(records);
        Ok(())
    }
}
