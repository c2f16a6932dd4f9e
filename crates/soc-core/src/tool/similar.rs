//! Which fields a caller may have meant by a name.

use std::cmp::Reverse;

use crate::argument::FieldArgument;
use crate::port::FieldCounts;
use crate::record::{Collection, FieldName};
use crate::text::{Untrusted, fold};

/// No longer name is compared or suggested.
const MAX_NAME_BYTES: usize = 128;

/// The one field that is spelt like `name` but for letter case. Of a common name and a path, that
/// is the common name, unless `raw.` asked for a path.
pub(super) fn same_but_for_case<'k>(
    name: &FieldArgument,
    of: Collection,
    known: &'k FieldCounts,
) -> Option<&'k FieldName> {
    let folded = name.text().folded();
    let common = FieldName::parse(folded.raw(), of);
    if let (FieldName::Common(_), Some((field, _))) = (&common, known.get_key_value(&common)) {
        return Some(field);
    }
    let FieldName::Original(path) = FieldName::original(folded.raw().trim_start_matches("raw."))
    else {
        return None;
    };
    let mut alike = known
        .keys()
        .filter(|field| matches!(field, FieldName::Original(own) if fold(own.raw()) == path.raw()));
    // guard: ambiguous_case_is_not_guessed
    alike.next().filter(|_| alike.next().is_none())
}

/// Its letters and digits, so that `CommandLine`, `command_line` and `command.line` are the same.
fn letters(name: &str) -> String {
    fold(name).chars().filter(|c| c.is_alphanumeric()).collect()
}

/// The fields whose names hold `part`, as it is written or else by its letters alone.
pub(crate) fn holding<'k>(
    part: &Untrusted,
    of: Collection,
    known: &'k FieldCounts,
) -> [Vec<&'k FieldName>; 2] {
    let (folded, bare) = (part.folded(), letters(part.raw()));
    let (mut written, mut by_letters) = (Vec::new(), Vec::new());
    for (field, records) in known {
        let name = FieldArgument::of(field, of);
        let name = name.text();
        // Of equally common ones: the very name, then the one with the least else in it.
        let rank = (Reverse(records), name != part, name.raw().len(), field);
        if fold(name.raw()).contains(folded.raw()) {
            written.push(rank);
        } else if !bare.is_empty() && letters(name.raw()).contains(&bare) {
            by_letters.push(rank);
        }
    }
    [written, by_letters].map(|mut ranked| {
        ranked.sort_unstable();
        ranked.into_iter().map(|(.., field)| field).collect()
    })
}

/// The fields that are like any of these names: the best for each name, then the next best.
pub(crate) fn similar<'n, 'k>(
    names: impl IntoIterator<Item = &'n Untrusted>,
    of: Collection,
    known: &'k FieldCounts,
) -> Vec<&'k FieldName> {
    let mut all = Vec::new();
    for name in names.into_iter().filter_map(Spelling::of) {
        let mut ranked = Vec::from_iter(known.iter().filter_map(|(field, records)| {
            Some((name.distance(&Spelling::of(&field.text(of))?)?, Reverse(records), field))
        }));
        ranked.sort_unstable();
        all.extend(ranked.into_iter().map(|(.., field)| field).take(20).enumerate());
    }
    all.sort_by_key(|(place, _)| *place);
    let mut fields = Vec::new();
    for (_, field) in all {
        if !fields.contains(&field) {
            fields.push(field);
        }
    }
    fields
}

/// The letters of a name, and of its last step.
struct Spelling {
    whole: String,
    last: String,
    /// Whether it is written with capitals, as a caller who knows the vendor's name writes it.
    has_capitals: bool,
}

impl Spelling {
    fn of(name: &Untrusted) -> Option<Self> {
        let name = Some(name.raw()).filter(|name| name.len() <= MAX_NAME_BYTES)?;
        let name = name.strip_prefix("raw.").unwrap_or(name);
        let (whole, last) = (letters(name), letters(name.rsplit('.').next()?));
        let has_capitals = name.contains(char::is_uppercase);
        (!last.is_empty()).then_some(Self { whole, last, has_capitals })
    }

    /// How far the other name is from this one, if it is near at all.
    fn distance(&self, other: &Self) -> Option<(usize, bool)> {
        let typos = |a: &str, b: &str| {
            let most = (a.len() / 3).min(3);
            let typos = (a.len().abs_diff(b.len()) <= most).then(|| strsim::osa_distance(a, b));
            typos.filter(|typos| *typos <= most)
        };
        let within = |part: &str, whole: &str| {
            (part.len() >= 3 && whole.contains(part)).then(|| 7 + whole.len() - part.len())
        };
        let distances = [
            typos(&self.whole, &other.whole).map(|typos| 2 * typos),
            typos(&self.last, &other.last).map(|typos| 2 * typos + 1),
            within(&self.last, &other.whole),
            within(&other.last, &self.whole).map(|distance| distance + 8),
        ];
        Some((distances.into_iter().flatten().min()?, self.has_capitals != other.has_capitals))
    }
}
