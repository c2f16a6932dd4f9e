//! Fills an event, and the values under common names that alerts have too.

use std::slice::from_ref;
use std::sync::LazyLock;

use soc_core::record::{Common, CommonValues, Event, Identity};

use super::build::{event_key, fields};
use super::case::Case;
use super::view::{is_meaningful, without_repeats};
use super::words::{form_of, push_in_common_form};
use super::{Field, FieldPath, Form, Mapping, View};
use crate::document::Document;

pub(crate) const NO_TIME: &str = "the event has no time that can be read; give it one, or name its \
                                  column as `timestamp` in the source's `fields`";

/// The fields that only a mapping's paths fill, each with its common name.
pub(super) const BY_PATH: [(Field, Common); 7] = [
    (Field::Host, Common::Host),
    (Field::User, Common::User),
    (Field::Title, Common::Action),
    (Field::EventClass, Common::EventClass),
    (Field::Process, Common::Process),
    (Field::SrcIp, Common::SrcIp),
    (Field::DestIp, Common::DestIp),
];

/// The fields that a column of their own name fills, where the mapping says nothing of them.
pub(super) const BY_PATH_OR_NAME: [(Field, Common); 28] = [
    (Field::EventCode, Common::EventCode),
    (Field::Outcome, Common::Outcome),
    (Field::CommandLine, Common::CommandLine),
    (Field::Pid, Common::Pid),
    (Field::ProcessGuid, Common::ProcessGuid),
    (Field::ParentProcess, Common::ParentProcess),
    (Field::ParentCommandLine, Common::ParentCommandLine),
    (Field::ParentPid, Common::ParentPid),
    (Field::ParentGuid, Common::ParentGuid),
    (Field::ProcessStarted, Common::ProcessStarted),
    (Field::ParentStarted, Common::ParentStarted),
    (Field::GrandparentProcess, Common::GrandparentProcess),
    (Field::GrandparentPid, Common::GrandparentPid),
    (Field::GrandparentStarted, Common::GrandparentStarted),
    (Field::Sequence, Common::Sequence),
    (Field::SrcPort, Common::SrcPort),
    (Field::DestPort, Common::DestPort),
    (Field::Protocol, Common::Protocol),
    (Field::Bytes, Common::Bytes),
    (Field::Domain, Common::Domain),
    (Field::Url, Common::Url),
    (Field::File, Common::File),
    (Field::Hash, Common::Hash),
    (Field::HostAlias, Common::HostAlias),
    (Field::UserAlias, Common::UserAlias),
    (Field::MailAddress, Common::MailAddress),
    (Field::CloudResource, Common::CloudResource),
    (Field::OtherId, Common::OtherId),
];

/// Whether all of its paths count, and not only the first with a value: a thing has an identifier
/// of each sort.
pub(super) fn takes_all(name: Common) -> bool {
    use Common::{CloudResource, Hash, HostAlias, MailAddress, OtherId, UserAlias};
    matches!(name, Hash | HostAlias | UserAlias | MailAddress | CloudResource | OtherId)
}

static OWN_NAMES: LazyLock<[FieldPath; BY_PATH_OR_NAME.len()]> =
    LazyLock::new(|| BY_PATH_OR_NAME.map(|(_, name)| FieldPath::literal(name.as_str())));

/// An inner record knows better what happened. The outer one fills the names that it leaves empty.
pub(super) fn event(view: &View<'_>) -> Result<Event, String> {
    let inner = view.mapping.inner_events.iter().find_map(|inner| inner.take_out(view.document));
    let inner = inner.as_ref().map(|(mapping, document)| view.of_inner(mapping, document));
    let time = inner.as_ref().and_then(|inner| view.time_of_inner(inner));
    let Some(timestamp) = time.or_else(|| view.time(Field::Time)) else {
        return Err(NO_TIME.into());
    };
    let format = &view.mapping.format.name;
    let identity = Identity::hashed(format, None, event_key(view, timestamp));
    let mut event = Event::with_identity(identity, timestamp);
    // From the outer record alone, whose paths a cluster's time filter follows.
    event.first_seen = view.times(Field::FirstSeen).min().filter(|first| *first < timestamp);
    event.last_seen = view.times(Field::LastSeen).max().filter(|last| *last > timestamp);
    event.common = CommonValues::with_capacity(12, 128);
    let (inner, outer) = (inner.as_ref().map(Filler::new), Filler::new(view));
    let (values, fillers) = (&mut event.common, || inner.iter().chain([&outer]));
    for (field, name) in BY_PATH {
        fillers().any(|filler| filler.fill(values, field, name, &[]));
    }
    for filler in fillers() {
        filler.fill_from_all(values, Field::OtherHosts, Common::Host);
        filler.fill_from_all(values, Field::OtherUsers, Common::User);
    }
    for ((field, name), own) in BY_PATH_OR_NAME.into_iter().zip(OWN_NAMES.iter()) {
        match &inner {
            Some(inner) => {
                _ = inner.fill(values, field, name, from_ref(own))
                    || outer.fill(values, field, name, &[]);
            }
            None => _ = outer.fill(values, field, name, from_ref(own)),
        }
    }
    event.fields = fields(view, &view.mapping.format.unset);
    Ok(event)
}

/// What an alert has under common names, besides its own fields.
pub(super) fn common_of_alert(view: &View<'_>) -> CommonValues {
    let (filler, mut values) = (Filler::new(view), CommonValues::with_capacity(12, 256));
    filler.fill(&mut values, Field::EventClass, Common::EventClass, &[]);
    for (field, name) in [(Field::SrcIp, Common::SrcIp), (Field::DestIp, Common::DestIp)] {
        view.addresses(field).skip(1).for_each(|ip| values.push(name, &ip.to_string()));
    }
    for ((field, name), own) in BY_PATH_OR_NAME.into_iter().zip(OWN_NAMES.iter()) {
        filler.fill(&mut values, field, name, from_ref(own));
    }
    values
}

/// A record, and the case that holds for it.
struct Filler<'v> {
    view: &'v View<'v>,
    mapping: &'v Mapping,
    document: &'v Document,
    case: Option<&'v Case>,
}

impl<'v> Filler<'v> {
    fn new(view: &'v View<'v>) -> Self {
        let &View { mapping, document, .. } = view;
        Self { view, mapping, document, case: mapping.cases.of(document) }
    }

    fn paths(&self, field: Field) -> Option<&'v [FieldPath]> {
        let of_case = self.case.and_then(|case| case.fields.get(&field));
        of_case.or_else(|| self.mapping.fields.get(&field)).map(Vec::as_slice)
    }

    /// Calls `found` with each distinct value at the path.
    #[inline]
    fn for_each_at(&self, path: &FieldPath, mut found: impl FnMut(&'v str)) {
        if !self.document.may_be_named(&path.name) {
            return;
        }
        let values = path.items(self.document).map(|item| item.value.trim());
        let unset = &self.mapping.format.unset;
        let mut values =
            values.filter(is_meaningful).filter(|value| !unset.iter().any(|one| one == value));
        let Some(first) = values.next() else { return };
        found(first);
        without_repeats(values.filter(|value| *value != first).collect())
            .into_iter()
            .for_each(found);
    }

    /// Adds the case's word, or else all the values of the first path that gives any. False if
    /// there is neither.
    fn fill(
        &self,
        values: &mut CommonValues,
        field: Field,
        name: Common,
        otherwise: &'v [FieldPath],
    ) -> bool {
        if let Some(word) = self.case.and_then(|case| case.set.get(&field)) {
            values.push(name, word);
            return true;
        }
        let mut is_filled = false;
        let is_alias = matches!(name, Common::HostAlias | Common::UserAlias);
        for path in self.paths(field).unwrap_or(otherwise) {
            // A list has the aliases of several.
            if is_alias && self.document.named(&path.name).nth(1).is_some() {
                continue;
            }
            self.for_each_at(path, |value| {
                is_filled |= match form_of(name) {
                    Form::Time => (self.view.in_rfc_3339(value))
                        .is_some_and(|time| push_in_common_form(values, name, &time)),
                    _ => push_in_common_form(values, name, self.translated(field, value)),
                };
            });
            if is_filled && !takes_all(name) {
                break;
            }
        }
        is_filled
    }

    fn fill_from_all(&self, values: &mut CommonValues, field: Field, name: Common) {
        for path in self.paths(field).unwrap_or_default() {
            self.for_each_at(path, |value| {
                if !values.raw_of(name).take(64).any(|held| held == value) {
                    values.push(name, value);
                }
            });
        }
    }

    fn translated(&self, field: Field, value: &'v str) -> &'v str {
        let of_case = self.case.and_then(|case| case.words.get(&field));
        let words = of_case.or_else(|| self.mapping.format.words.get(&field));
        words.and_then(|words| words.of(value)).unwrap_or(value)
    }
}
