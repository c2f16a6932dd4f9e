//! A value past `ignore_above` in an array with a shorter one. The keyword then seems whole, and
//! only the words of the `text` beside it can show that it is not.

use super::Planner;
use super::column::Column;
use super::needle::Needle;
use super::pattern::{any_of, within};
use crate::opensearch::layout::Kind;
use crate::opensearch::oddity::Oddity;
use crate::opensearch::query::Query;

impl Planner<'_> {
    /// The documents with a word that matches the pattern, though none of their short values does.
    /// Where such arrays were seen, all that have the field.
    pub(super) fn long_beside(&self, column: &Column<'_>, pattern: &str) -> Query {
        let view = column.view.filter(|view| view.limit().is_some() && !column.marks_long());
        let Some(view) = view else { return Query::Nothing };
        let shown = Query::exists(&view.field);
        // guard: cluster_long_beside_is_seen
        if column.has(Oddity::LongBeside) {
            return shown;
        }
        let words = column.stored.and_then(|stored| stored.text());
        match words.filter(|it| it.kind == Kind::Text { is_standard: true } && !self.is_cheap_only)
        {
            Some(words) => {
                shown & Query::regexp(&words.field, pattern) & !Query::regexp(&view.field, pattern)
            }
            None => Query::Nothing,
        }
    }

    /// The same for the longest word of any of these texts.
    pub(super) fn long_beside_with<'t>(
        &self,
        column: &Column<'_>,
        texts: impl Iterator<Item = &'t str>,
    ) -> Query {
        let mut words = Vec::from_iter(texts.filter_map(Needle::longest_word));
        words.sort_unstable();
        words.dedup();
        let patterns = any_of(words).into_iter().map(|batch| within(&format!("({batch})")));
        Query::any(patterns.map(|pattern| self.long_beside(column, &pattern)))
    }
}
