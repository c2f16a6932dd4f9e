//! Gathers records of one kind in memory and writes them as a segment.

use std::io;
use std::path::Path;

use soc_core::port::Watchlist;
use soc_core::record::{Alert, Intel, Key, Record, RecordKind, Searchable, Time};

use super::fields::FieldsBuilder;
use super::labels::LabelsBuilder;
use super::pack::PackWriter;
use super::records::RecordsBuilder;
use super::schema::{Label, Lookup, Number, address_bytes, time_number};
use super::terms::{self, Term};
use super::{Origin, SegmentFile, column};

pub(in crate::embedded) struct Builder {
    kind: RecordKind,
    records: RecordsBuilder,
    docs: u32,
    numbers: [Vec<u64>; Number::NAMES.len()],
    labels: [LabelsBuilder; Label::ALL.len()],
    terms: Vec<(Term, u32)>,
    fields: FieldsBuilder,
    stored_bytes: usize,
}

impl Builder {
    /// The most documents of a segment. An alert's number then takes two bytes.
    pub(in crate::embedded) fn capacity(kind: RecordKind) -> u32 {
        if kind == RecordKind::Alerts { 1 << 16 } else { 1 << 18 }
    }

    pub(in crate::embedded) fn new(kind: RecordKind) -> Self {
        // Each fetch unpacks a block, and intel is fetched by the thousand.
        let block_bytes = if kind == RecordKind::Intel { 2 << 10 } else { 8 << 10 };
        Self {
            kind,
            records: RecordsBuilder::new(block_bytes),
            docs: 0,
            numbers: Default::default(),
            labels: Default::default(),
            terms: Vec::new(),
            fields: FieldsBuilder::default(),
            stored_bytes: 0,
        }
    }

    /// Roughly what it holds, and will need to be written.
    pub(in crate::embedded) fn memory(&self) -> usize {
        let labels: usize = self.labels.iter().map(LabelsBuilder::memory).sum();
        let columns = labels + self.fields.memory() + self.docs as usize * self.numbers.len() * 8;
        columns + self.terms.len() * 48 + self.stored_bytes / 2
    }

    pub(in crate::embedded) fn add(&mut self, record: &Record, origin: Origin) -> io::Result<()> {
        for column in &mut self.numbers {
            column.push(0);
        }
        self.set(Number::Part, origin.part);
        self.set(Number::Position, origin.position);
        self.set(Number::Time, time_number(record.time()));
        if let Some(key) = origin.repeat_of {
            self.set(Number::RepeatOf, key.0);
            self.add_term(Lookup::RepeatOf(key));
        }
        let stored = match record {
            Record::Alert(alert) => {
                self.add_version(alert.identity.key(), alert.updated);
                self.add_alert(alert);
                self.fields.add_alert(self.docs, origin.part, alert).map(|()| 0)
            }
            Record::Event(event) => {
                self.add_version(event.identity.key(), None);
                self.add_span(event.into());
                self.fields.add_event(self.docs, origin.part, event);
                Ok(0)
            }
            Record::Incident(incident) => {
                self.add_version(incident.identity.key(), incident.updated);
                self.records.add(incident)
            }
            Record::Intel(intel) => {
                self.add_intel(intel);
                self.records.add(intel)
            }
            Record::Asset(asset) => self.records.add(asset),
            _ => return Err(io::Error::other("the index cannot hold this kind of record")),
        };
        self.stored_bytes += stored?;
        self.docs += 1;
        Ok(())
    }

    /// Sets a number of the document that is being added.
    fn set(&mut self, number: Number, value: u64) {
        if let Some(last) = self.numbers.get_mut(number as usize).and_then(|it| it.last_mut()) {
            *last = value;
        }
    }

    fn add_term(&mut self, lookup: Lookup<'_>) {
        self.terms.push((lookup.term(), self.docs));
    }

    fn add_version(&mut self, key: Key, updated: Option<Time>) {
        self.set(Number::Key, key.0);
        self.set(Number::Updated, time_number(updated));
        self.add_term(Lookup::Key(key));
    }

    fn add_span(&mut self, record: Searchable<'_>) {
        let (first, last) = record.span().unzip();
        let [first, time, last] = [first, record.timestamp(), last].map(time_number);
        self.set(Number::Before, time - first);
        self.set(Number::After, last - time);
    }

    fn add_intel(&mut self, intel: &Intel) {
        for key in intel.indicator.listing_keys() {
            self.add_term(Lookup::Listing(&key));
        }
        let Some((digest, network)) = Watchlist::entry(intel) else { return };
        self.set(Number::Watched, u64::from(digest) + 1);
        if let Some((network, list)) = network.zip(self.labels.get_mut(Label::Network as usize)) {
            list.add(self.docs, network.to_string().as_bytes());
        }
    }

    fn add_alert(&mut self, alert: &Alert) {
        self.set(Number::Severity, alert.severity as u64);
        self.set(Number::Status, alert.status as u64);
        self.add_span(alert.into());
        let mut label = |label: Label, value: &[u8]| {
            if let Some(list) = self.labels.get_mut(label as usize) {
                list.add(self.docs, value);
            }
        };
        let texts = [
            (Label::Title, &alert.title),
            (Label::Host, &alert.host),
            (Label::User, &alert.user),
            (Label::Incident, &alert.incident),
        ];
        for (name, text) in texts {
            if let Some(text) = text {
                label(name, text.raw().as_bytes());
            }
        }
        for (name, address) in [(Label::SrcIp, alert.src_ip), (Label::DestIp, alert.dest_ip)] {
            if let Some(address) = address {
                label(name, &address_bytes(address));
            }
        }
        for host in &alert.other_hosts {
            label(Label::OtherHost, host.raw().as_bytes());
        }
        for user in &alert.other_users {
            label(Label::OtherUser, user.raw().as_bytes());
        }
        for address in &alert.other_ips {
            label(Label::OtherIp, &address_bytes(*address));
        }
        for technique in &alert.techniques {
            label(Label::Technique, technique.as_str().as_bytes());
        }
        self.add_term(Lookup::Id(alert.identity.id().raw()));
        if let Some(id) = alert.identity.original() {
            self.add_term(Lookup::OriginalId(id.raw()));
        }
        alert.for_each_key(
            |entity| self.terms.push((Lookup::Entity(entity).term(), self.docs)),
            |mention| self.fields.add_mention(self.docs, mention),
        );
    }

    pub(in crate::embedded) fn write(mut self, folder: &Path) -> io::Result<SegmentFile> {
        let (id, docs) = (fastrand::u64(..), self.docs);
        let mut pack = PackWriter::create(&folder.join(SegmentFile::name_of(id)))?;
        for (name, values) in Number::NAMES.into_iter().zip(self.numbers) {
            column::write(&mut pack, name, &values)?;
        }
        for (label, labels) in Label::ALL.into_iter().zip(self.labels) {
            labels.write(&mut pack, label, docs)?;
        }
        // For events, a mention leads to the texts that hold it, and those to their documents.
        self.terms.extend(self.fields.write(&mut pack, self.kind, docs)?);
        terms::write(&mut pack, self.terms)?;
        self.records.write(&mut pack)?;
        Ok(SegmentFile { id, kind: self.kind, docs, digest: pack.finish()? })
    }
}
