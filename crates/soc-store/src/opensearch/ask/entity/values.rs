//! For each column, the values that may do for any clue on it.

use std::collections::BTreeMap;

use super::listing::Wanted;
use crate::opensearch::ask::check::Check;
use crate::opensearch::ask::lookup::Lookup;
use crate::opensearch::bounds::{Bounds, Doubt};
use crate::opensearch::failure::Failure;
use crate::opensearch::layout::Kind;
use crate::opensearch::oddity::Oddity;
use crate::opensearch::plan::{Clue, Planner, Verdict};
use crate::opensearch::query::Query;

/// The most that the values of one clue may weigh. Each later query of the call carries them.
const MAX_BYTES: usize = 64 << 10;
/// In so few documents, a long value is looked for though none is seen to have several.
const FEW_DOCUMENTS: u64 = 500;

/// What the cluster has said of each column, by its path.
#[derive(Default)]
pub(super) struct Values<'p>(pub(super) BTreeMap<&'p str, Listed>);

#[derive(Default)]
pub(super) struct Listed {
    pub(super) values: Vec<String>,
    /// Whether no other value can do for a clue.
    pub(super) is_whole: bool,
    /// Whether the patterns that would tell the others take the cluster too long.
    pub(super) is_too_costly: bool,
    /// Whether no document has only values past `ignore_above`.
    lacks_long: bool,
    /// Whether a document may have such a value beside a shorter one.
    has_long_beside: bool,
}

impl Values<'_> {
    /// The documents with a value that does for the clue.
    pub(super) fn of(&self, plan: &Planner<'_>, clue: &Clue<'_>) -> Bounds {
        let Some(listed) = self.0.get(clue.column.path) else { return plan.unshown(clue, false) };
        let unshown = match listed.lacks_long && !listed.has_long_beside {
            true => Query::Nothing.into(),
            false => plan.unshown(clue, listed.has_long_beside),
        };
        let Some(view) = clue.column.view else { return unshown };
        let (mut sure, mut perhaps, mut bytes) = (Vec::new(), Vec::new(), 0);
        for value in &listed.values {
            let verdict = clue.judge(value);
            bytes += if verdict == Verdict::No { 0 } else { value.len() };
            match verdict {
                Verdict::Yes if bytes <= MAX_BYTES => sure.push(value),
                Verdict::Perhaps if bytes <= MAX_BYTES => perhaps.push(value),
                _ => {}
            }
        }
        let rest = match listed.is_whole && bytes <= MAX_BYTES {
            true => {
                let perhaps = Query::terms(&view.field, perhaps);
                Bounds::unknown(perhaps.clone(), Doubt::Spelling).guessing(perhaps)
            }
            false if listed.is_too_costly => {
                Bounds::unknown(Query::exists(&view.field), Doubt::TooManyShards)
            }
            // guard: cluster_unlisted_entities
            false => plan.unlisted(clue),
        };
        Bounds::from(Query::terms(&view.field, sure)) | rest | unshown
    }
}

impl Lookup<'_> {
    pub(super) fn values_for<'c>(
        &self,
        clues: impl Iterator<Item = &'c Clue<'c>>,
    ) -> Result<Values<'c>, Failure> {
        let mut by_column: BTreeMap<&str, Vec<&Clue<'_>>> = BTreeMap::new();
        for clue in clues.filter(|clue| clue.column.view.is_some()) {
            by_column.entry(clue.column.path).or_default().push(clue);
        }
        let (mut all, mut wanted, mut limited) = (Values::default(), Vec::new(), Vec::new());
        for (path, clues) in by_column {
            let Some(column) = clues.first().map(|clue| &clue.column) else { continue };
            let candidates = self.group.simpler(&self.group.plan.candidates(&clues, false));
            let is_whole = candidates == Query::Nothing;
            all.0.insert(path, Listed { is_whole, ..Listed::default() });
            let view = column.counted().filter(|view| !view.is_altered);
            let view = view.filter(|view| view.kind != Kind::Number { is_whole: false });
            let field = view.map(|view| view.field.as_str());
            let rough = || self.group.plan.candidates(&clues, true);
            wanted.extend((!is_whole).then(|| Wanted { path, field, candidates, rough: rough() }));
            if clues.iter().any(|it| it.may_be_past_limit())
                && (column.hides_only_long_values() || column.has(Oddity::LongBeside))
            {
                // guard: cluster_entity_in_long_beside
                let beside = self.group.plan.long_candidates(&clues);
                limited.push((path, field, column, beside));
            }
        }

        self.list(wanted, &mut all)?;

        let checks = limited.iter().flat_map(|(_, field, column, beside)| {
            let fields = field.iter().map(|field| (*field).to_owned()).collect();
            [
                Check::of(column.hidden.maybe.clone()),
                Check { fields, ..Check::of(column.present.clone()) },
                Check::of(beside.clone()),
            ]
        });
        let found = self.check(&Vec::from_iter(checks))?;
        for ((path, _, column, _), [long, present, beside]) in
            limited.iter().zip(found.as_chunks().0)
        {
            let listed = all.0.entry(path).or_default();
            listed.lacks_long = long.documents == 0;
            listed.has_long_beside = !column.marks_long()
                && (present.has_several
                    || beside.documents > 0
                    || (1..=FEW_DOCUMENTS).contains(&present.documents));
        }
        Ok(all)
    }
}
