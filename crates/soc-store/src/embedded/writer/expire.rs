//! Moves each part's cutoff on as time passes. The next commit stops serving what lies before it,
//! and removes the segments that hold nothing else; a merge rewrites those that are mostly expired.

use super::Writer;
use crate::embedded::manifest::earliest_ends;

impl Writer<'_> {
    pub(super) fn expire(&mut self) {
        let sources = &self.shared.sources;
        if sources.iter().all(|source| source.retention().is_none()) {
            return;
        }
        let ends = earliest_ends(self.segments.iter().map(|open| &open.entry));
        for (id, part) in &mut self.parts {
            let Some(cutoff) = self.shared.cutoff(&part.location) else { continue };
            // guard: wrong_clock_loses_nothing
            if part.has_expired_early(cutoff) && !part.retired {
                (part.retired, self.is_dirty) = (true, true);
            // guard: records_expire
            } else if ends.get(id).is_some_and(|end| *end < cutoff) {
                (part.cutoff, self.is_dirty) = (part.cutoff.max(Some(cutoff)), true);
            }
        }
    }
}
