//! Fills an event, and the values under common names that alerts have too.

use std::sync::LazyLock;

use soc_core::record::{Common, CommonValues, Event, Identity};

use super::build::{event_key, fields};
use super::case::Case;
use super::view::{is_meaningful, without_repeats};
use super::words::push_in_common_form;
use super::{Field, FieldPath, View};

pub(crate) const NO_TIME: &str = "the event has no time that can be read; give it one, or name its \
                                  column as `timestamp` in the source's `fields`";

/// The fields that only a mapping's paths fill, each with its common name.
const BY_PATH: [(Field, Common); 7] = [
    (Field::Host, Common::Host),
    (Field::User, Common::User),
    (Field::Title, Common::Action),
    (Field::EventClass, Common::EventClass),
    (Field::Process, Common::Process),
    (Field::SrcIp, Common::SrcIp),
    (Field::DestIp, Common::DestIp),
];

/// The fields that a column of their own name fills, where the mapping says nothing of them.
const BY_PATH_OR_NAME: [(Field, Common); 17] = [
    (Field::EventCode, Common::EventCode),
    (Field::Outcome, Common::Outcome),
    (Field::CommandLine, Common::CommandLine),
    (Field::Pid, Common::Pid),
    (Field::ProcessGuid, Common::ProcessGuid),
    (Field::ParentProcess, Common::ParentProcess),
    (Field::ParentCommandLine, Common::ParentCommandLine),
    (Field::ParentPid, Common::ParentPid),
    (Field::ParentGuid, Common::ParentGuid),
    (Field::SrcPort, Common::SrcPort),
    (Field::DestPort, Common::DestPort),
    (Field::Protocol, Common::Protocol),
    (Field::Bytes, Common::Bytes),
    (Field::Domain, Common::Domain),
    (Field::Url, Common::Url),
    (Field::File, Common::File),
    (Field::Hash, Common::Hash),
];

pub(super) fn event(view: &View<'_>) -> Result<Event, String> {
    let Some(timestamp) = view.time(Field::Time) else {
        return Err(NO_TIME.into());
    };
    let format = &view.mapping.format.name;
    let identity = Identity::hashed(format, None, event_key(view, timestamp));
    let mut event = Event::with_identity(identity, timestamp);
    let mut filler = Filler::new(view);
    BY_PATH.into_iter().for_each(|(field, name)| filler.fill(field, name, &[]));
    filler.fill_from_all(Field::OtherHosts, Common::Host);
    filler.fill_from_all(Field::OtherUsers, Common::User);
    event.common = filler.finish();
    event.fields = fields(view, &view.mapping.format.unset);
    Ok(event)
}

/// What an alert has under common names, besides its own fields.
pub(super) fn common_of_alert(view: &View<'_>) -> CommonValues {
    let mut filler = Filler::new(view);
    filler.fill(Field::EventClass, Common::EventClass, &[]);
    for (field, name) in [(Field::SrcIp, Common::SrcIp), (Field::DestIp, Common::DestIp)] {
        view.addresses(field).skip(1).for_each(|ip| filler.values.push(name, &ip.to_string()));
    }
    filler.finish()
}

struct Filler<'f, 'v> {
    view: &'f View<'v>,
    case: Option<&'v Case>,
    values: CommonValues,
}

impl<'f, 'v> Filler<'f, 'v> {
    fn new(view: &'f View<'v>) -> Self {
        Self { view, case: view.mapping.cases.of(view.document), values: CommonValues::default() }
    }

    fn finish(mut self) -> CommonValues {
        static OWN_NAMES: LazyLock<[FieldPath; 17]> =
            LazyLock::new(|| BY_PATH_OR_NAME.map(|(_, name)| FieldPath::literal(name.as_str())));
        for ((field, name), own) in BY_PATH_OR_NAME.into_iter().zip(OWN_NAMES.iter()) {
            self.fill(field, name, std::slice::from_ref(own));
        }
        self.values
    }

    fn paths(&self, field: Field) -> Option<&'v [FieldPath]> {
        let of_case = self.case.and_then(|case| case.fields.get(&field));
        of_case.or_else(|| self.view.mapping.fields.get(&field)).map(Vec::as_slice)
    }

    fn values_at(&self, path: &FieldPath) -> Vec<&'v str> {
        if !self.view.document.may_be_named(&path.name) {
            return Vec::new();
        }
        let values = path.items(self.view.document).map(|item| item.value.trim());
        let unset = &self.view.mapping.format.unset;
        let values =
            values.filter(is_meaningful).filter(|value| !unset.iter().any(|one| one == value));
        without_repeats(values.collect())
    }

    /// Takes the case's word, or else all the values of the first path that gives any.
    fn fill(&mut self, field: Field, name: Common, otherwise: &'v [FieldPath]) {
        if let Some(word) = self.case.and_then(|case| case.set.get(&field)) {
            return self.values.push(name, word);
        }
        for path in self.paths(field).unwrap_or(otherwise) {
            let mut is_filled = false;
            for value in self.values_at(path) {
                is_filled |= self.push(field, name, value);
            }
            // A file has a hash of each sort.
            if is_filled && name != Common::Hash {
                return;
            }
        }
    }

    fn fill_from_all(&mut self, field: Field, name: Common) {
        for path in self.paths(field).unwrap_or_default() {
            for value in self.values_at(path) {
                if !self.values.raw_of(name).take(64).any(|held| held == value) {
                    self.values.push(name, value);
                }
            }
        }
    }

    /// False if the value is not of the sort that the name stands for.
    fn push(&mut self, field: Field, name: Common, value: &str) -> bool {
        let of_case = self.case.and_then(|case| case.words.get(&field));
        let words = of_case.or_else(|| self.view.mapping.format.words.get(&field));
        let value = words.and_then(|words| words.of(value)).unwrap_or(value);
        push_in_common_form(&mut self.values, name, value)
    }
}
