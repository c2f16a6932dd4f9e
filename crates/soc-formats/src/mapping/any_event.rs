//! Reads entries of no known format as events, where a source is said to hold those.

use std::sync::LazyLock;

use super::{Field, Mapping, Mappings};
use crate::container::json::Wrapping;
use crate::document::{Document, Item, Name, Shape, is_array_index};
use crate::formats::CUSTOM;
use crate::kind::Kind;
use crate::time::is_time;

/// The time of an entry that has none under a known name, and the name that it has.
const OTHER_TIME: &str = "derived.other time";
const OTHER_TIME_NAME: &str = "derived.other time name";
/// Parts of the names of times, and of those that do not say when something happened.
const TIME_WORDS: [&str; 6] = ["time", "date", "stamp", "epoch", "utc", "when"];
const OTHER_TIMES: [&str; 9] =
    ["expir", "until", "birth", "last", "valid", "due", "install", "export", "next"];

impl Mappings {
    /// The mapping that takes any entry with a time for an event.
    pub(crate) fn of_any_event(&self) -> Option<&Mapping> {
        let takes_any = |it: &&Mapping| it.is_guessed() || it.format.name == CUSTOM;
        self.all.last().filter(|it| it.format.kind == Kind::Events).filter(takes_any)
    }
}

impl Mapping {
    /// Takes its time as `guesser` would.
    pub(crate) fn guess_time_like(&mut self, guesser: &Self) {
        self.fields.insert(Field::Time, guesser.paths(Field::Time).to_vec());
        self.derived.extend(guesser.derived.iter().cloned());
        (self.guesses_time, self.is_completed) = (true, true);
    }

    pub(super) fn add_other_time(&self, document: &mut Document) {
        if self.guesses_time
            && !self.has(Field::Time, document)
            && let Some(item) = other_time(document.items().filter(|item| !is_listed(item)))
        {
            let (name, value) = (item.name.to_owned(), item.value.to_owned());
            document.push(OTHER_TIME, &value);
            document.push(OTHER_TIME_NAME, &name);
        }
    }

    /// The name of the entry's time, if that was found by its value.
    pub(crate) fn other_time_name<'d>(&self, document: &'d Document) -> Option<&'d str> {
        static NAME: LazyLock<Name> = LazyLock::new(|| Name::new(OTHER_TIME_NAME));
        document.first(&NAME).filter(|_| self.guesses_time)
    }

    /// A title such as `Date,2025-03-04` names a time too, but then gives one.
    pub(super) fn heads_events(&self, names: &Document) -> bool {
        names.len() >= 2
            && self.has(Field::Time, names)
            && !names.items().any(|item| is_time(item.name))
    }

    /// An object with a time of its own is an event, whatever it lists, unless it is an export
    /// around events. `lists` is how its lists of known names would be read.
    pub(super) fn wrapping_of_events(
        &self,
        object: &Document,
        lists: Option<Wrapping>,
        single: Option<Wrapping>,
    ) -> Option<Wrapping> {
        static EVENT_BRIDGE: LazyLock<Name> = LazyLock::new(|| Name::new("detail-type"));
        let has_list = object.items().any(|item| item.shape == Shape::List);
        if !has_list && single.is_none() && lists.is_none() {
            return None;
        }
        let outermost = object.items().filter(|item| !item.name.contains('.'));
        let has_time = self.has(Field::Time, object) || other_time(outermost).is_some();
        let lists_times = || other_time(object.items().filter(is_listed)).is_some();
        let says_more = || self.fields_in(object) > usize::from(has_time) + 1;
        match (lists, single) {
            // guard: event_is_no_wrapper
            (Some(_), _) if has_time && (says_more() || !lists_times()) => None,
            (Some(lists), _) => Some(lists),
            (None, Some(single)) if self.fields_in(object) == 0 || object.has(&EVENT_BRIDGE) => {
                Some(single).filter(|_| !has_time || object.has(&EVENT_BRIDGE))
            }
            _ if has_time || !has_list => None,
            _ => (lists_times() || Wrapping::is_envelope(object)).then_some(Wrapping::AnyList),
        }
    }
}

fn is_listed(item: &Item<'_>) -> bool {
    item.name.split('.').any(is_array_index)
}

/// The first time under a name that suggests one, or else the first date with a time of day.
fn other_time<'d>(items: impl Iterator<Item = Item<'d>>) -> Option<Item<'d>> {
    let mut unnamed = None;
    for item in items.filter(|item| item.shape == Shape::Text) {
        let has = |words: &[&str]| words.iter().any(|word| item.normal.contains(word));
        let is_named = has(&TIME_WORDS) || ["at", "ts"].iter().any(|it| item.normal.ends_with(it));
        let is_wanted = is_named || unnamed.is_none() && item.value.contains(':');
        if is_wanted && !has(&OTHER_TIMES) && is_time(item.value.trim()) {
            if is_named {
                return Some(item);
            }
            unnamed = Some(item);
        }
    }
    unnamed
}
