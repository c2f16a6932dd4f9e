//! What one column must hold for a place to give an entity.

use soc_core::record::{Indicator, IndicatorKind, Value};
use soc_core::text::{Untrusted, fold, refang};
use soc_formats::{AlertMapping, Composition, Field, Form};

use super::pieces::{cuts, traces};
use super::sought::{Sought, proofs};
use super::{Meaning, Place, around};
use crate::opensearch::bounds::{Bounds, Doubt};
use crate::opensearch::plan::needle::Needle;
use crate::opensearch::plan::pattern::length;
use crate::opensearch::plan::{Column, Planner};
use crate::opensearch::query::Query;

/// Whether a text does for a clue.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::opensearch) enum Verdict {
    Yes,
    /// The record must be read to tell.
    Perhaps,
    No,
}

type Judge<'c> = std::rc::Rc<dyn Fn(&str) -> Verdict + 'c>;

#[derive(Clone)]
pub(in crate::opensearch) struct Clue<'c> {
    pub(in crate::opensearch) column: Column<'c>,
    pub(super) test: ClueTest<'c>,
}

#[derive(Clone)]
pub(super) struct ClueTest<'c> {
    /// Folded. The value is this, holds this, or spells this indicator.
    pub(super) text: String,
    pub(super) reach: Reach,
    judge: Judge<'c>,
    pub(super) proofs: Vec<String>,
    /// Whether such values can well be longer than any `ignore_above`.
    pub(super) may_be_long: bool,
}

#[derive(Clone, PartialEq)]
pub(super) enum Reach {
    Whole,
    Word,
    Anywhere,
    Spelled(Indicator),
}

impl<'c> ClueTest<'c> {
    fn new(text: &str, reach: Reach, judge: impl Fn(&str) -> Verdict + 'c) -> Self {
        let (text, judge) = (text.to_owned(), std::rc::Rc::new(judge));
        Self { text, reach, judge, proofs: Vec::new(), may_be_long: false }
    }

    /// For a text that the entity may have been cut out of.
    fn holding(text: &str) -> Self {
        let own = text.to_owned();
        let judge = move |value: &str| perhaps_if(fold(&refang(value)).contains(&own));
        Self::new(text, Reach::Anywhere, judge)
    }

    /// For one of the texts that the entity is put together from.
    fn piece(piece: &str, is_cut: bool) -> Self {
        // What is cut may be a list's values, with spaces put between them.
        let words = piece.split(' ').filter(|_| is_cut);
        let piece = words.max_by_key(|word| word.len()).unwrap_or(piece);
        let own = piece.to_owned();
        let bare = |text: &str| text.replace('\\', "").replace("&amp;", "&");
        let is_name = !AlertMapping::placeholders(Field::User).contains(&piece);
        let judge = move |value: &str| match fold(value.trim()) {
            value if is_cut => perhaps_if(bare(&value).contains(&bare(&own))),
            value if value == own && is_name => Verdict::Yes,
            value => perhaps_if(bare(&value) == bare(&own)),
        };
        Self::new(piece, if is_cut { Reach::Anywhere } else { Reach::Whole }, judge)
    }
}

fn perhaps_if(is_possible: bool) -> Verdict {
    if is_possible { Verdict::Perhaps } else { Verdict::No }
}

impl Clue<'_> {
    pub(in crate::opensearch) fn judge(&self, text: &str) -> Verdict {
        (self.test.judge)(text)
    }

    /// What a keyword that does for it matches.
    pub(super) fn sought(&self) -> Vec<Sought> {
        let text = &self.test.text;
        match &self.test.reach {
            Reach::Whole => Sought::whole(text),
            Reach::Word => [Sought::whole(text), vec![Sought::word(text)]].concat(),
            Reach::Anywhere => vec![Sought::anywhere(text)],
            Reach::Spelled(indicator) => Sought::spelled(indicator).into_iter().collect(),
        }
    }

    /// What all values that do for it hold, whatever is escaped in them.
    pub(super) fn needles(&self) -> Vec<Needle> {
        let indicator = match (&self.test.reach, Value::typed(&self.test.text)) {
            (Reach::Spelled(indicator), _) => indicator.clone(),
            (_, Some(Value::Address(address))) => address.into(),
            _ => {
                let runs = self.test.text.split(['\\', '"', '&', '<', '>']);
                return runs.max_by_key(|run| run.len()).map(Needle::part).into_iter().collect();
            }
        };
        Needle::mention(&indicator).0
    }

    /// Whether a value that does for it may be too long for the view.
    pub(in crate::opensearch) fn may_be_past_limit(&self) -> bool {
        // An escape takes up to five characters.
        let escapes = self.test.text.matches(['\\', '"', '&', '<', '>']).count();
        let is_short = |limit| length(&self.test.text) + 4 * escapes <= limit;
        let is_whole = matches!(self.test.reach, Reach::Whole | Reach::Spelled(_));
        self.column.view.and_then(|it| it.limit()).is_some_and(|it| !is_whole || !is_short(it))
    }
}

impl<'p> Planner<'p> {
    /// The ways in which the place may give the entity. Each takes one clue of each of its lists.
    pub(in crate::opensearch) fn ways<'c>(
        &self,
        place: &'c Place<'_>,
        key: &Untrusted,
    ) -> Vec<Vec<Vec<Clue<'c>>>>
    where
        'p: 'c,
    {
        let (made, gives, text) = (&place.made, place.gives(key), key.raw());
        let (is_whole, is_part) = (gives(text), around(text).iter().any(|it| gives(it)));
        let parts = Vec::from_iter(made.parts.iter().filter(|part| !part.paths.is_empty()));
        let traced =
            || vec![parts.iter().flat_map(|it| self.traced(made, &it.paths, text)).collect()];
        let is_cut = parts.iter().any(|part| part.is_cut);
        match (&place.meaning, &parts[..]) {
            (Meaning::Word(..), _) => return Vec::from_iter(is_whole.then(Vec::new)),
            (_, []) => {
                let word = made.parts.iter().map(|it| it.before.as_str()).collect::<String>();
                return Vec::from_iter(gives(&word).then(Vec::new));
            }
            _ if !is_whole && !is_part => return Vec::new(),
            (Meaning::Own(path), [part]) if is_cut && !made.is_joined() => {
                let whole = Self::test_of(place, key, is_part);
                let reach = match whole.reach {
                    Reach::Whole | Reach::Word => Reach::Anywhere,
                    other => other,
                };
                let judge = move |it: &str| path.cut(it).map_or(Verdict::No, &*whole.judge);
                return vec![vec![self.clues(&part.paths, &ClueTest::new(text, reach, judge))]];
            }
            (_, [_]) if is_cut && !made.is_joined() => return vec![traced()],
            (_, [part]) if !made.is_joined() => {
                let test = Self::test_of(place, key, is_part);
                return vec![vec![self.clues(&part.paths, &test)]];
            }
            _ => {}
        }
        // A folder may end with a separator, or be the whole path.
        let is_path = place.has_paths();
        let has_spellings = place.indicator(text).is_some();
        let Some(cuts) = cuts(made, text).filter(|_| !has_spellings) else { return vec![traced()] };
        let way = |pieces: &Vec<&str>, is_loose: bool| {
            let each = parts.iter().zip(pieces).map(|(part, piece)| {
                self.clues(&part.paths, &ClueTest::piece(piece, part.is_cut || is_loose))
            });
            Vec::from_iter(each)
        };
        let mut ways = Vec::from_iter(cuts.iter().map(|pieces| way(pieces, false)));
        ways.extend(cuts.iter().filter(|_| is_path).map(|pieces| way(pieces, true)));
        ways.extend(is_part.then(traced));
        ways
    }

    /// For a place that is one written text.
    fn test_of<'c>(place: &'c Place<'_>, key: &Untrusted, is_part: bool) -> ClueTest<'c> {
        let (gives, text) = (place.gives(key), key.raw());
        let may_be_cut = match &place.meaning {
            Meaning::Common(_, reading) => matches!(reading.form(), Form::HostName | Form::Part),
            _ => gives(&format!("x={text}")),
        };
        let reach = match place.indicator(text) {
            Some(indicator) if indicator.kind() != IndicatorKind::Other => {
                Reach::Spelled(indicator)
            }
            _ if is_part || may_be_cut => Reach::Word,
            _ => Reach::Whole,
        };
        let (proofs, may_be_long) = (proofs(text, &gives), gives(&format!("x {text} y")));
        let may_be_list = matches!(place.meaning, Meaning::Indicator);
        let judge = move |value: &str| match gives(value) {
            true => Verdict::Yes,
            false => perhaps_if(may_be_list && value.trim().starts_with('[')),
        };
        let may_be_long = may_be_long && reach == Reach::Word && !may_be_cut;
        ClueTest { proofs, may_be_long, ..ClueTest::new(text, reach, judge) }
    }

    /// The test on the columns at these paths, and what texts must hold to be unpacked into them.
    fn clues<'c>(&self, paths: &[String], test: &ClueTest<'c>) -> Vec<Clue<'c>>
    where
        'p: 'c,
    {
        let mut clues = Vec::new();
        for path in paths {
            let own = self.columns(path).into_iter();
            clues.extend(own.map(|column| Clue { column, test: test.clone() }));
            let holders = self.source.mapping.holders_of(path);
            if holders.as_ref().is_some_and(Vec::is_empty) {
                continue;
            }
            let traces = holders.as_ref().and_then(|_| traces(&Composition::default(), &test.text));
            match (holders, traces.as_deref()) {
                (Some(holders), Some([trace])) if !self.has_other_digits(&test.text) => {
                    let test = match &test.reach {
                        Reach::Spelled(it) if it.address().is_some() || trace.contains("xn--") => {
                            ClueTest::new(&test.text, test.reach.clone(), |_| Verdict::Perhaps)
                        }
                        _ => ClueTest::holding(trace),
                    };
                    let own = holders.iter().flat_map(|holder| self.columns(holder));
                    clues.extend(own.map(|column| Clue { column, test: test.clone() }));
                }
                _ => clues.push(unseen(self.may_work_out(path, true))),
            }
        }
        clues
    }

    /// The clues of which one holds if the key comes from the texts at these paths in any way.
    fn traced<'c>(&self, made: &Composition, paths: &[String], key: &str) -> Vec<Clue<'c>>
    where
        'p: 'c,
    {
        let traces = traces(made, key).unwrap_or_else(|| vec![""]);
        traces.iter().flat_map(|trace| self.clues(paths, &ClueTest::holding(trace))).collect()
    }
}

/// Stands for texts that these documents may have, and of which nothing is known.
fn unseen<'c>(present: Query) -> Clue<'c> {
    let hidden = Bounds::unknown(present.clone(), Doubt::Unindexed);
    let column = Column { path: "", view: None, stored: None, present, hidden };
    Clue { column, test: ClueTest::holding("") }
}
