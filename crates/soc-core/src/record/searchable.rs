//! What alerts and events have in common, so that one question fits both.

use std::borrow::Cow;

use super::field_name::{for_each_embedded, without_positions};
use super::{Alert, Common, Event, FieldName, Fields, Identity, Indicator, RecordKind, Time};
use crate::text::{Untrusted, decode};

/// The records that a question is asked of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each is the kind of that name")]
pub enum Collection {
    Alerts,
    Events,
}

impl Collection {
    /// What one of its records is called.
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Alerts => "alert",
            Self::Events => "event",
        }
    }

    pub(crate) fn other(self) -> Self {
        match self {
            Self::Alerts => Self::Events,
            Self::Events => Self::Alerts,
        }
    }
}

impl From<Collection> for RecordKind {
    fn from(collection: Collection) -> Self {
        match collection {
            Collection::Alerts => Self::Alerts,
            Collection::Events => Self::Events,
        }
    }
}

/// An alert or an event, as a search gives it.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "each holds the record of that name")]
pub enum Hit {
    Alert(Box<Alert>),
    Event(Box<Event>),
}

impl From<Alert> for Hit {
    fn from(alert: Alert) -> Self {
        Self::Alert(Box::new(alert))
    }
}

impl From<Event> for Hit {
    fn from(event: Event) -> Self {
        Self::Event(Box::new(event))
    }
}

/// An alert or an event, borrowed. The texts that it yields are raw, for storing and matching.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "each holds the record of that name")]
pub enum Searchable<'r> {
    Alert(&'r Alert),
    Event(&'r Event),
}

impl<'r> From<&'r Alert> for Searchable<'r> {
    fn from(alert: &'r Alert) -> Self {
        Self::Alert(alert)
    }
}

impl<'r> From<&'r Event> for Searchable<'r> {
    fn from(event: &'r Event) -> Self {
        Self::Event(event)
    }
}

impl<'r> From<&'r Hit> for Searchable<'r> {
    fn from(hit: &'r Hit) -> Self {
        match hit {
            Hit::Alert(alert) => Self::Alert(alert),
            Hit::Event(event) => Self::Event(event),
        }
    }
}

impl<'r> Searchable<'r> {
    /// Its ids.
    pub fn identity(self) -> &'r Identity {
        match self {
            Self::Alert(alert) => &alert.identity,
            Self::Event(event) => &event.identity,
        }
    }

    /// The name of its source.
    pub fn source(self) -> &'r Untrusted {
        match self {
            Self::Alert(alert) => &alert.source,
            Self::Event(event) => &event.source,
        }
    }

    /// When it happened.
    pub fn timestamp(self) -> Option<Time> {
        match self {
            Self::Alert(alert) => alert.timestamp,
            Self::Event(event) => Some(event.timestamp),
        }
    }

    /// The first and the last moment that it covers, both inclusive.
    pub fn span(self) -> Option<(Time, Time)> {
        match self {
            Self::Alert(alert) => alert.span(),
            Self::Event(event) => Some(event.span()),
        }
    }

    /// The original record.
    pub fn original(self) -> Cow<'r, Fields> {
        match self {
            Self::Alert(alert) => alert.original(),
            Self::Event(event) => Cow::Borrowed(&event.fields),
        }
    }

    /// What its own encoded command lines say. If a limit kept some of it back, the last text says so.
    pub fn decoded(self) -> Vec<String> {
        let (common, process) = match self {
            Self::Alert(alert) => (&alert.common, alert.process.as_ref().map(Untrusted::raw)),
            Self::Event(event) => (&event.common, None),
        };
        let program = process.or_else(|| common.raw_of(Common::Process).next());
        decode(process.into_iter().chain(common.raw_of(Common::CommandLine)), program)
    }

    /// Calls `found` for each of its values under a common name, the derived ones too.
    pub fn for_each_common(self, mut found: impl FnMut(Common, &str)) {
        for name in Common::ALL {
            self.for_each_common_of(*name, &mut |value| found(*name, value));
        }
    }

    pub(super) fn for_each_common_of(self, name: Common, found: &mut dyn FnMut(&str)) {
        let mut found = |value: &str| {
            if !value.is_empty() {
                found(value);
            }
        };
        match (self, name) {
            (_, Common::Source) => found(self.source().raw()),
            (_, Common::Decoded) => self.decoded().iter().for_each(|text| found(text)),
            (Self::Event(event), _) => event.common.raw_of(name).for_each(found),
            (Self::Alert(alert), _) => {
                alert.for_each_own(name, &mut found);
                alert.common.raw_of(name).for_each(found);
            }
        }
    }

    /// Calls `found` with the path and the value of everything in the original record, and in the
    /// JSON that its strings hold. Paths have no array positions, and empty values are left out.
    pub fn for_each_original(self, found: impl FnMut(&str, &str)) {
        self.for_each_original_in(|_| true, found);
    }

    /// The same for some of the fields. The JSON in the others is not parsed.
    fn for_each_original_in(
        self,
        is_read: impl Fn(&str) -> bool,
        mut found: impl FnMut(&str, &str),
    ) {
        for field in self.original().raw().filter(|field| !field.value.is_empty()) {
            let path = without_positions(field.name);
            if is_read(&path) {
                found(&path, field.value);
                for_each_embedded(&path, field.value, &mut found);
            }
        }
    }

    /// Calls `found` for each value of the field. This defines what a field's name means.
    pub fn for_each_value(self, field: &FieldName, mut found: impl FnMut(&str)) {
        match field {
            FieldName::Common(name) => self.for_each_common_of(*name, &mut found),
            FieldName::Original(wanted) => {
                let may_hold = |path: &str| wanted.raw().starts_with(path);
                self.for_each_original_in(may_hold, |path, value| {
                    if path == wanted.raw() {
                        found(value);
                    }
                });
            }
            FieldName::Any => {
                self.for_each_original(|_, value| found(value));
                self.for_each_common(|name, value| {
                    if name != Common::Source && !name.is_of_alerts() {
                        found(value);
                    }
                });
            }
        }
    }

    /// The values of the field, in their order.
    pub fn values(self, field: &FieldName) -> Vec<Untrusted> {
        let mut values = Vec::new();
        self.for_each_value(field, |value| values.push(value.into()));
        values
    }

    /// Calls `found` for each value that `query` looks in: the searched ones of the original
    /// record, what is decoded, and an event's values under common names.
    pub fn for_each_searched(self, mut found: impl FnMut(&str)) {
        self.original().raw().filter(|field| field.searched).for_each(|field| found(field.value));
        self.decoded().iter().for_each(|text| found(text));
        if let Self::Event(event) = self {
            event.common.raw().for_each(|(_, value)| found(value));
        }
    }

    /// The [`Indicator::key`] of everything that occurs whole in it, sorted and without repeats.
    /// An indicator is *sighted* in the records whose mentions hold its key.
    pub fn mentions(self) -> Vec<String> {
        let mut keys = Vec::new();
        if let Self::Alert(alert) = self {
            keys.extend(
                alert.indicators().iter().flat_map(Indicator::own_and_host_keys).map(String::from),
            );
        }
        self.for_each_searched(|value| {
            Indicator::for_each_in(value, |found| keys.push(found.key().to_owned()));
        });
        keys.sort_unstable();
        keys.dedup();
        keys
    }
}
