//! Makes one document of the records of an audit event.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::net::IpAddr;

use super::record::{Record, argument, from_hex};
use super::{AUDITD, syscalls};
use crate::container::Entry;
use crate::document::{Document, Name, Shape};
use crate::encoding::decode;

/// The records that only add to a system call.
const DETAILS: [&str; 14] = [
    "SYSCALL",
    "EXECVE",
    "CWD",
    "PATH",
    "PROCTITLE",
    "SOCKADDR",
    "SOCKETCALL",
    "BPRM_FCAPS",
    "CAPSET",
    "FD_PAIR",
    "IPC",
    "MMAP",
    "OBJ_PID",
    "OPENAT2",
];
/// Later arguments share one name, so that a long command does not add thousands of fields.
const NAMED_ARGUMENTS: usize = 32;

#[derive(Default)]
struct Event<'l> {
    values: Vec<(&'l str, String)>,
    /// A long argument comes in pieces, which may end inside a character.
    arguments: BTreeMap<usize, Vec<u8>>,
    files: Vec<String>,
}

pub(super) fn entry(mut records: Vec<Record<'_>>, document: &mut Document) -> Entry {
    let item = |record: &Record<'_>| {
        let (_, number) = record.pairs().next().filter(|_| record.kind == "PATH")?;
        decode(&number).parse::<u32>().ok()
    };
    records.sort_by_cached_key(|it| (DETAILS.iter().position(|kind| *kind == it.kind), item(it)));
    let Some(first) = records.first() else { return Entry::Nothing };
    let (time, serial) = first.stamp.rsplit_once(':').unwrap_or((first.stamp, ""));
    document.format = Some(AUDITD);
    for (name, value) in [("time", time), ("serial", serial), ("node", first.node)] {
        document.push(name, value);
    }
    let has_arguments = records.iter().any(|record| record.kind == "EXECVE");
    let (mut event, mut seen) = (Event::default(), HashSet::new());
    for record in &records {
        let start = event.values.len();
        event.add(record, has_arguments);
        // The values of each path stay side by side, even where two are equal.
        let added = event.values.split_off(start).into_iter();
        event.values.extend(
            added.filter(|it| seen.insert(it.clone()) || record.kind == "PATH" && it.0 != "type"),
        );
    }
    event.push_values(document);
    event.push_derived(first.kind, document);
    Entry::Document
}

impl<'l> Event<'l> {
    fn add(&mut self, record: &Record<'l>, has_arguments: bool) {
        let (start, mut words) = (self.values.len(), Vec::new());
        self.values.push(("type", record.kind.into()));
        for (key, value) in record.pairs() {
            let text = || decode(&value).into_owned();
            match (record.kind, key, argument(key)) {
                ("EXECVE", _, Some(number)) => {
                    self.arguments.entry(number).or_default().extend_from_slice(&value);
                }
                // These are only the addresses of the arguments, and their lengths.
                ("SYSCALL", _, Some(_)) if has_arguments => {}
                ("EXECVE", ..) if key.ends_with("_len") => {}
                (_, "", _) => words.push(text()),
                (_, "proctitle", _) => self.values.push((key, text().replace('\0', " "))),
                (_, "key", _) => {
                    self.values.extend(text().split('\x01').map(|it| (key, it.into())))
                }
                _ => self.values.push((key, text())),
            }
        }
        self.values.push(("text", words.join(" ")));
        let own = self.values.get(start..).unwrap_or_default();
        let is_folder = own.iter().any(|(key, value)| key.ends_with("type") && value == "PARENT");
        // After the program come its interpreter and the loader.
        if record.kind == "PATH" && !is_folder && (!has_arguments || self.files.is_empty()) {
            self.files.extend(own.iter().find(|it| it.0 == "name").map(|it| it.1.clone()));
        }
    }

    fn value(&self, key: &str) -> Option<&str> {
        self.values.iter().find(|(own, _)| *own == key).map(|(_, value)| value.as_str())
    }

    /// A name with several values is written as an array.
    fn push_values(&self, document: &mut Document) {
        let values = || self.values.iter().filter(|(_, value)| !value.is_empty());
        let mut counts = HashMap::<&str, (usize, usize)>::new();
        values().for_each(|(key, _)| counts.entry(key).or_default().0 += 1);
        for (key, value) in values() {
            let (count, next) = counts.entry(key).or_default();
            let name = if *count > 1 { format!("{key}.{next}") } else { (*key).to_owned() };
            *next += 1;
            let is_enriched = key.starts_with(|c: char| c.is_ascii_uppercase());
            let normal =
                if is_enriched { Name::new(&format!("enriched.{key}")) } else { Name::new(key) };
            document.push_item(&name, normal.as_str(), value.trim(), Shape::Text);
        }
        for (number, bytes) in &self.arguments {
            let name = match number.checked_sub(NAMED_ARGUMENTS) {
                None => format!("a{number}"),
                Some(position) => format!("more_arguments.{position}"),
            };
            document.push(&name, &decode(bytes));
        }
    }

    fn push_derived(&self, first_kind: &str, document: &mut Document) {
        document.start_derived();
        let syscall = self.value("SYSCALL").or_else(|| {
            let syscall = self.value("syscall")?;
            let named = syscalls::name(self.value("arch").unwrap_or_default(), syscall);
            named.or(syscall.starts_with(char::is_alphabetic).then_some(syscall))
        });
        let action = syscall.filter(|_| DETAILS.contains(&first_kind)).unwrap_or(first_kind);
        document.push_hidden("derived.action", action);
        document.push_hidden("derived.syscall", syscall.unwrap_or_default());
        let arguments = Vec::from_iter(self.arguments.values().map(|bytes| decode(bytes)));
        document.push_hidden("derived.command_line", &arguments.join(" "));
        self.files.iter().for_each(|file| document.push_hidden("derived.file", file));
        if let Some((address, port)) = self.value("saddr").and_then(socket) {
            document.push_hidden("derived.address", &address.to_string());
            document.push_hidden("derived.port", &port.to_string());
        }
    }
}

/// Reads a `struct sockaddr` in hex, or as ausearch spells it out.
fn socket(text: &str) -> Option<(IpAddr, u16)> {
    let Some(bytes) = from_hex(text) else {
        let value = |key| text.split(' ').find_map(|pair| pair.strip_prefix(key));
        return Some((value("laddr=")?.parse().ok()?, value("lport=")?.parse().ok()?));
    };
    let (&[first, second, high, low], rest) = bytes.split_first_chunk()?;
    // The family is in the machine's byte order.
    let address = match (first, second) {
        (2, 0) | (0, 2) => IpAddr::from(*rest.first_chunk::<4>()?),
        (10, 0) | (0, 10) => IpAddr::from(*rest.get(4..)?.first_chunk::<16>()?),
        _ => return None,
    };
    Some((address, u16::from_be_bytes([high, low])))
}
