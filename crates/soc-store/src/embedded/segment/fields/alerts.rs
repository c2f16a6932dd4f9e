//! Takes an alert apart into the columns, and puts it together again.
//!
//! An alert's shape lists its original fields, and then says which value each of its other texts
//! repeats. It holds no value itself, so most alerts share theirs.

use std::io;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use soc_core::record::{
    Alert, Common, Entity, EntityKind, EntityRole, Fields as Original, Identity, Key, RecordKind,
    Searchable, Tactic, Technique,
};
use soc_core::text::Untrusted;

use super::build::{Added, FieldsBuilder, tag_of};
use super::shapes::FORMAT;
use super::{COMMON, Entry, FieldColumn, Fields, HIDDEN, ID, SEARCHED, TextReader};
use crate::embedded::damaged;

/// A text is looked for among so many original values, and so many values in all. That keeps an
/// alert of a million values from taking a trillion comparisons.
const KNOWN_FIELDS: usize = 192;
const KNOWN: usize = 256;

#[derive(Serialize, Deserialize)]
enum Item<'s> {
    /// An original field: its name, and its value's place in that name's column.
    Field(u32, u32),
    /// One without a value. The name is a format's, as it has no column.
    EmptyField {
        name: u32,
        is_searched: bool,
    },
    /// Ends the original fields.
    Identity(#[serde(borrow)] Ids<'s>),
    Text(Slot, Source),
    Tactic(Tactic),
}

#[derive(Serialize, Deserialize)]
enum Ids<'s> {
    Hashed { format: &'s str, original: Option<Source> },
    Native(Source),
    Other(Box<Identity>),
}

/// Where a text is.
#[derive(Clone, Copy, Serialize, Deserialize)]
enum Source {
    /// It is the value of the original field of this number.
    Field(u32),
    /// A name, and a place in its column.
    Column(u32, u32),
}

/// What a text is to its alert.
#[derive(Clone, Copy, Serialize, Deserialize)]
enum Slot {
    Title,
    Description,
    Host,
    User,
    Process,
    Incident,
    OtherHost,
    OtherUser,
    SrcIp,
    DestIp,
    OtherIp,
    Ioc,
    Technique,
    Common(Common),
    Entity(EntityKind, EntityRole, Option<u32>),
}

fn for_each_text(alert: &Alert, mut found: impl FnMut(Slot, &str)) {
    let texts = [
        (Slot::Title, alert.title.as_slice()),
        (Slot::Description, alert.description.as_slice()),
        (Slot::Host, alert.host.as_slice()),
        (Slot::User, alert.user.as_slice()),
        (Slot::Process, alert.process.as_slice()),
        (Slot::Incident, alert.incident.as_slice()),
        (Slot::OtherHost, &alert.other_hosts),
        (Slot::OtherUser, &alert.other_users),
        (Slot::Ioc, &alert.iocs),
    ];
    for (slot, texts) in texts {
        texts.iter().for_each(|text| found(slot, text.raw()));
    }
    let addresses = [
        (Slot::SrcIp, alert.src_ip.as_slice()),
        (Slot::DestIp, alert.dest_ip.as_slice()),
        (Slot::OtherIp, &alert.other_ips),
    ];
    for (slot, addresses) in addresses {
        for address in addresses {
            match address {
                IpAddr::V4(address) => Entry::Address(*address).with_text(|it| found(slot, it)),
                IpAddr::V6(address) => found(slot, &address.to_string()),
            }
        }
    }
    alert.techniques.iter().for_each(|id| found(Slot::Technique, id.as_str()));
    alert.common.raw().for_each(|(name, value)| found(Slot::Common(name), value));
    for Entity { kind, role, thing, value, .. } in &alert.entities {
        found(Slot::Entity(*kind, *role, *thing), value.raw());
    }
}

fn set_text(alert: &mut Alert, slot: Slot, text: &str) {
    let (own, address) = (|| Untrusted::from(text), || text.parse::<IpAddr>().ok());
    match slot {
        Slot::Title => alert.title = Some(own()),
        Slot::Description => alert.description = Some(own()),
        Slot::Host => alert.host = Some(own()),
        Slot::User => alert.user = Some(own()),
        Slot::Process => alert.process = Some(own()),
        Slot::Incident => alert.incident = Some(own()),
        Slot::OtherHost => alert.other_hosts.push(own()),
        Slot::OtherUser => alert.other_users.push(own()),
        Slot::Ioc => alert.iocs.push(own()),
        Slot::SrcIp => alert.src_ip = address(),
        Slot::DestIp => alert.dest_ip = address(),
        Slot::OtherIp => alert.other_ips.extend(address()),
        Slot::Technique => alert.techniques.extend(Technique::parse(text)),
        Slot::Common(name) => alert.common.push(name, text),
        Slot::Entity(kind, role, thing) => {
            let mut entity = Entity::new(kind, text, role);
            entity.thing = thing;
            alert.entities.push(entity);
        }
    }
}

/// One alert on its way into the columns.
struct Adding<'b> {
    builder: &'b mut FieldsBuilder,
    doc: u32,
    /// Its first values, each after its length.
    known: Vec<(usize, Added, Source)>,
    written: postcard::Result<()>,
}

impl Adding<'_> {
    fn push(&mut self, item: &Item<'_>) {
        if let Err(error) = postcard::to_io(item, &mut self.builder.shape) {
            self.written = Err(error);
        }
    }

    fn add(&mut self, tag: u8, name: &str, value: &str) -> Source {
        let added = self.builder.add(self.doc, tag, name, value);
        let source = Source::Column(added.name, added.place);
        self.known.extend((self.known.len() < KNOWN).then_some((value.len(), added, source)));
        source
    }

    fn add_original(&mut self, alert: &Alert) {
        for (number, field) in (0..).zip(alert.fields.raw()) {
            if field.value.is_empty() {
                let name = self.builder.name(FORMAT, field.name);
                self.push(&Item::EmptyField { name, is_searched: field.searched });
                continue;
            }
            let added = self.builder.add(self.doc, tag_of(field.searched), field.name, field.value);
            self.push(&Item::Field(added.name, added.place));
            if self.known.len() < KNOWN_FIELDS {
                self.known.push((field.value.len(), added, Source::Field(number)));
            }
        }
        let original = alert.original();
        if alert.fields.is_empty() {
            for field in original.raw().filter(|field| !field.value.is_empty()) {
                self.add(tag_of(field.searched), field.name, field.value);
            }
        }
        self.builder.add_embedded(self.doc, &original);
    }

    /// A text that is no value of any field goes into a column that no question reads.
    fn source_of(&mut self, text: &str) -> Source {
        let is_it = |(len, added, _): &&(usize, Added, Source)| {
            *len == text.len() && self.builder.value_of(*added) == text.as_bytes()
        };
        let known = self.known.iter().find(is_it).map(|(.., source)| *source);
        known.unwrap_or_else(|| self.add(HIDDEN, "", text))
    }

    fn add_identity(&mut self, identity: &Identity) {
        let (id, key) = (identity.id().raw(), identity.key());
        // A derived id matches only whole, which its term does.
        if !identity.is_derived() {
            self.add(ID, "", id);
        }
        let original = identity.original().map(Untrusted::raw);
        let format = id.rsplit_once(':').map_or("", |(format, _)| format);
        let ids = if *identity == Identity::hashed(format, original, key) {
            Ids::Hashed { format, original: original.map(|id| self.source_of(id)) }
        } else if *identity == Identity::native(RecordKind::Alerts, Some(id), key) {
            Ids::Native(self.source_of(id))
        } else {
            Ids::Other(identity.clone().into())
        };
        self.push(&Item::Identity(ids));
    }
}

impl FieldsBuilder {
    /// All but its times, severity and status.
    pub(in crate::embedded::segment) fn add_alert(
        &mut self,
        doc: u32,
        part: u64,
        alert: &Alert,
    ) -> io::Result<()> {
        let mut adding =
            Adding { builder: self, doc, known: Vec::with_capacity(64), written: Ok(()) };
        adding.add_original(alert);
        Searchable::from(alert).for_each_common(|name, value| {
            if name != Common::Source {
                adding.add(COMMON, name.as_str(), value);
            }
        });
        adding.add_identity(&alert.identity);
        for_each_text(alert, |slot, text| {
            let source = adding.source_of(text);
            adding.push(&Item::Text(slot, source));
        });
        alert.tactics.iter().for_each(|tactic| adding.push(&Item::Tactic(*tactic)));
        adding.written.map_err(io::Error::other)?;
        self.add_part(doc, part);
        self.end_shape();
        Ok(())
    }

    /// Notes a mention that an alert may have in none of its values.
    pub(in crate::embedded::segment) fn add_mention(&mut self, doc: u32, key: &str) {
        self.own_mentions.add_key(doc, key);
    }
}

impl Fields {
    /// Without its times, severity and status.
    pub(in crate::embedded::segment) fn alert(
        &self,
        doc: u32,
        key: Key,
        texts: &mut TextReader<'_>,
    ) -> io::Result<Alert> {
        let mut shape = self.shapes.bytes_of(doc);
        // An original field takes three bytes of the shape or more.
        let mut fields = Original::with_capacity(shape.len() / 4, shape.len() * 8);
        let mut next = || {
            let (item, rest) = postcard::take_from_bytes::<Item<'_>>(shape).map_err(damaged)?;
            shape = rest;
            io::Result::Ok((item, rest.is_empty()))
        };
        let (ids, mut is_last) = loop {
            match next()? {
                (Item::Field(name, place), _) => {
                    let is_searched = self.shapes.tag_of(name as usize) == Some(SEARCHED);
                    let text = self.shapes.text_of(name as usize)?;
                    self.with_value(doc, (name, place), texts, |it| {
                        fields.push(text, it, is_searched)
                    })?;
                }
                (Item::EmptyField { name, is_searched }, _) => {
                    fields.push(self.shapes.text_of(name as usize)?, "", is_searched);
                }
                (Item::Identity(ids), is_last) => break (ids, is_last),
                _ => return Err(damaged("an alert has no ids")),
            }
        };
        let values = Vec::from_iter(fields.raw().map(|field| field.value));
        let mut read = |source, found: &mut dyn FnMut(&str)| match source {
            Source::Field(number) => {
                values.get(number as usize).map(|it| found(it)).ok_or_else(lacks_a_value)
            }
            Source::Column(name, place) => self.with_value(doc, (name, place), texts, found),
        };
        let mut owned = |source| {
            let mut text = String::new();
            read(source, &mut |it| text.push_str(it)).map(|()| text)
        };
        let mut alert = Alert::with_identity(match ids {
            Ids::Hashed { format, original } => {
                Identity::hashed(format, original.map(owned).transpose()?.as_deref(), key)
            }
            Ids::Native(id) => Identity::native(RecordKind::Alerts, Some(&owned(id)?), key),
            Ids::Other(identity) => *identity,
        });
        while !is_last {
            let item;
            (item, is_last) = next()?;
            match item {
                Item::Text(slot, source) => read(source, &mut |it| set_text(&mut alert, slot, it))?,
                Item::Tactic(tactic) => alert.tactics.push(tactic),
                _ => return Err(damaged("an alert's shape is out of order")),
            }
        }
        alert.fields = fields;
        Ok(alert)
    }

    fn with_value(
        &self,
        doc: u32,
        (name, place): (u32, u32),
        texts: &mut TextReader<'_>,
        found: impl FnOnce(&str),
    ) -> io::Result<()> {
        let column = FieldColumn::new(self, self.shapes.column_of(name as usize));
        let code = column.code_at(doc, place as usize).ok_or_else(lacks_a_value)?;
        column.entry(code, texts).with_text(found);
        Ok(())
    }
}

fn lacks_a_value() -> io::Error {
    damaged("an alert lacks a value")
}
