//! The places from which records get their entities, and what each must hold to give a certain one.

mod clue;
mod pieces;
mod queries;
mod sought;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use soc_core::port::{Condition, Test};
use soc_core::record::{Alert, Common, Entity, EntityKind, EntityRole, Indicator, Searchable};
use soc_core::text::Untrusted;
use soc_formats::{Composition, EntityPath, Field, FieldPath, Reading, Rule};

pub(in crate::opensearch) use self::clue::{Clue, Verdict};
use super::Planner;
use crate::opensearch::bounds::{Bounds, Doubt};
use crate::opensearch::query::Query;

/// One text of a document that may give entities.
pub(in crate::opensearch) struct Place<'p> {
    meaning: Meaning<'p>,
    made: Composition,
    /// The documents in which it counts, apart from its rank.
    pub(in crate::opensearch) counts: Bounds,
    pub(in crate::opensearch) rank: Option<Rank<'p>>,
    /// How an event's values are tested, if it is of events.
    tests: Option<fn(Common, &Untrusted) -> Vec<Test>>,
    known: Rc<KnownKeys>,
}

/// The keys that each value gave an alert.
type KnownKeys = RefCell<HashMap<String, Vec<Untrusted>>>;

/// Where a place stands among the rules for a common name.
pub(in crate::opensearch) struct Rank<'p> {
    pub(in crate::opensearch) name: Common,
    /// The indexes of the rules that have it.
    pub(in crate::opensearch) rules: Vec<usize>,
    /// It counts only if none of these paths gives a value.
    pub(in crate::opensearch) earlier: Rule<'p>,
}

/// What the reader takes a text for.
enum Meaning<'p> {
    Common(Common, Reading<'p>),
    /// The rule's own word, which no document holds.
    Word(Common, String),
    Indicator,
    Own(EntityPath),
}

/// Texts that hold the key in each way in which a part of a value can be an entity.
fn around(key: &str) -> [String; 3] {
    [format!(r"c:\x\{key}"), format!("x {key} y"), format!("\"{key}\" y")]
}

fn keys_of(fill: impl FnOnce(&mut Alert)) -> Vec<Untrusted> {
    let mut alert = Alert::new("any");
    fill(&mut alert);
    Searchable::from(&alert).entities().iter().map(Entity::key).collect()
}

fn keys_under(name: Common, value: &str) -> Vec<Untrusted> {
    keys_of(|alert| match name {
        Common::Process => alert.process = Some(value.into()),
        _ => alert.common.push(name, value),
    })
}

fn event_tests(name: Common, key: &Untrusted) -> Vec<Test> {
    Condition::entity_tests(key).into_iter().filter(|it| it.0 == name).map(|it| it.1).collect()
}

impl Place<'_> {
    /// The same place, where a key stands for a whole value under its common name, and no entity.
    pub(in crate::opensearch) fn of_whole_values(self) -> Self {
        Self { tests: Some(|_, key| vec![Test::Is(vec![key.clone()])]), ..self }
    }

    /// Whether a value at another path can keep it from counting.
    pub(in crate::opensearch) fn has_earlier(&self) -> bool {
        self.rank.as_ref().is_some_and(|rank| !rank.earlier.first_of.is_empty())
    }

    /// Whether the reader makes the entity of a text that stands here.
    fn gives(&self, key: &Untrusted) -> impl Fn(&str) -> bool + use<'_> {
        let tests = match self.meaning {
            Meaning::Common(name, _) | Meaning::Word(name, _) => self.tests.map(|of| of(name, key)),
            _ => None,
        };
        let key = key.clone();
        move |text| match &tests {
            Some(tests) => self.values(text).iter().any(|it| tests.iter().any(|t| t.passes(it))),
            None => self.values(text).into_iter().any(|value| self.has_key(value, &key)),
        }
    }

    fn values(&self, text: &str) -> Vec<String> {
        match &self.meaning {
            Meaning::Common(_, reading) => reading.values(text),
            Meaning::Word(_, word) => vec![word.clone()],
            Meaning::Indicator => vec![text.trim().to_owned()],
            Meaning::Own(path) => path.values(text),
        }
    }

    fn has_key(&self, value: String, key: &Untrusted) -> bool {
        let keys = |value: &String| match &self.meaning {
            Meaning::Common(name, _) | Meaning::Word(name, _) => keys_under(*name, value),
            Meaning::Indicator => keys_of(|alert| alert.iocs.push(value.as_str().into())),
            Meaning::Own(path) => keys_of(|alert| {
                alert.entities.push(Entity::new(path.kind, value, EntityRole::Related));
            }),
        };
        self.known.borrow_mut().entry(value).or_insert_with_key(keys).contains(key)
    }

    /// Lets the places that take values in the same way work out each value's keys once.
    pub(in crate::opensearch) fn share_keys(places: &mut [Self]) {
        let mut shared: HashMap<_, Rc<KnownKeys>> = HashMap::new();
        for place in places {
            let sort = match &place.meaning {
                Meaning::Common(name, _) | Meaning::Word(name, _) => (Some(*name), None),
                Meaning::Indicator => (None, None),
                Meaning::Own(path) => (None, Some(path.kind)),
            };
            place.known = Rc::clone(shared.entry(sort).or_default());
        }
    }

    /// Whether the last part of a path is an entity here.
    fn has_paths(&self) -> bool {
        self.gives(&"y.exe".into())(r"c:\x\y.exe")
    }

    /// The key as an indicator, if this place may hold that in another spelling.
    fn indicator(&self, key: &str) -> Option<Indicator> {
        let indicator = Indicator::parse(key);
        let has_spellings = match &self.meaning {
            Meaning::Indicator => true,
            Meaning::Common(name, _) => matches!(name, Common::SrcIp | Common::DestIp),
            Meaning::Own(path) => path.kind == EntityKind::Ip,
            Meaning::Word(..) => false,
        };
        has_spellings.then_some(indicator)
    }
}

impl<'p> Planner<'p> {
    /// Whether a value under this name can give a record the entity.
    pub(in crate::opensearch) fn may_name(&self, name: Common, key: &Untrusted) -> bool {
        if self.holds_events() {
            return !event_tests(name, key).is_empty();
        }
        let mut texts = around(key.raw()).into_iter().chain([key.raw().to_owned()]);
        texts.any(|text| keys_under(name, &text).contains(key))
    }

    /// The places of these rules for a common name. Rules that start alike share theirs.
    pub(in crate::opensearch) fn places_under(
        &self,
        name: Common,
        rules: &[Rule<'p>],
    ) -> Vec<Place<'p>> {
        let mut ranks: Vec<(Result<_, &String>, Rank<'p>)> = Vec::new();
        for (at, rule) in rules.iter().enumerate() {
            let first = rule.first_of.iter().enumerate().map(|(at, link)| (Ok(link), at));
            let word = rule.word.iter().map(|word| (Err(word), rule.first_of.len()));
            for (link, count) in first.chain(word).chain(rule.all_of.iter().map(|it| (Ok(it), 0))) {
                let mut earlier = Rule::default();
                earlier.first_of.extend(rule.first_of.iter().take(count).cloned());
                earlier.takes_one = rule.takes_one;
                match ranks.iter_mut().find(|(own, rank)| *own == link && rank.earlier == earlier) {
                    Some((_, rank)) => rank.rules.push(at),
                    None => ranks.push((link, Rank { name, rules: vec![at], earlier })),
                }
            }
        }
        let mut places = Vec::new();
        for (link, Rank { rules, earlier, .. }) in ranks {
            let own = match link {
                Ok((path, reading)) => {
                    self.places_at(path, earlier.takes_one, || Meaning::Common(name, *reading))
                }
                Err(word) => {
                    vec![self.place(Meaning::Word(name, word.clone()), Composition::default())]
                }
            };
            let rank = || Some(Rank { name, rules: rules.clone(), earlier: earlier.clone() });
            places.extend(own.into_iter().map(|place| Place { rank: rank(), ..place }));
        }
        places
    }

    /// The places that only alerts have: those of the format's rules for entities, and indicators.
    pub(in crate::opensearch) fn places_of_alerts(&self) -> Vec<Place<'p>> {
        if self.holds_events() {
            return Vec::new();
        }
        let mapping = &self.source.mapping;
        let own = mapping.entity_paths(self.layout.fields.keys().map(String::as_str)).into_iter();
        let own = own.map(|path| self.place(Meaning::Own(path.clone()), path.composition));
        let indicators = mapping.paths(Field::Iocs).iter();
        own.chain(indicators.flat_map(|it| self.places_at(it, false, || Meaning::Indicator)))
            .collect()
    }

    fn places_at(
        &self,
        path: &FieldPath,
        takes_one: bool,
        meaning: impl Fn() -> Meaning<'p>,
    ) -> Vec<Place<'p>> {
        let (counts, _) = self.counts(path, takes_one);
        let place = |made| {
            let place = self.place(meaning(), made);
            Place { counts: counts.clone() & place.counts, ..place }
        };
        path.compositions().into_iter().map(place).collect()
    }

    fn place(&self, meaning: Meaning<'p>, made: Composition) -> Place<'p> {
        let is_there = |path: &String| {
            !self.columns(path).is_empty() || self.may_work_out(path, true) != Query::Nothing
        };
        let mut counts: Bounds = Query::Nothing.into();
        if made.parts.iter().all(|part| part.paths.is_empty() || part.paths.iter().any(is_there)) {
            let each = made.conditions.iter().map(|it| self.holds_in(it, made.is_in_object));
            counts = Bounds::every(each);
        }
        if !made.is_certain {
            counts = Bounds::unknown(counts.maybe, Doubt::Unindexed).guessing(counts.likely);
        }
        // An index knows neither which values stand in one object, nor which comes first.
        if made.is_joined() || made.is_in_object && !made.conditions.is_empty() {
            let conditions = made.conditions.iter().map(|it| it.path());
            let parts = made.parts.iter().flat_map(|part| &part.paths).map(String::as_str);
            for column in conditions.chain(parts).flat_map(|path| self.columns(path)) {
                match column.counted() {
                    Some(view) => _ = counts.single_valued.insert(view.field.clone()),
                    None => counts.sure = Query::Nothing,
                }
            }
        }
        let tests = self.holds_events().then_some(event_tests as fn(_, &_) -> _);
        Place { meaning, made, counts, rank: None, tests, known: Rc::default() }
    }
}
