//! What is worth knowing of the contents of indexes.

use std::collections::{BTreeMap, BTreeSet};

use soc_formats::Field;

use super::time_field::SORTABLE;
use super::{Planner, keyword};
use crate::opensearch::contents::{FieldContents, Matching};

impl Planner<'_> {
    /// The contents of each field while the indexes are empty.
    pub(in crate::opensearch) fn blank_fields(&self) -> BTreeMap<String, FieldContents> {
        use Field::{
            DestIp, FirstSeen, Host, LastSeen, Severity, SrcIp, Status, Time, Title, User,
        };
        let views =
            self.layout.fields.values().flat_map(|it| it.views.iter().map(move |view| (it, view)));
        let blank = views
            .filter_map(|(it, view)| Some((view.field.clone(), FieldContents::blank(it, view)?)));
        let mut all: BTreeMap<_, _> = blank.collect();
        for field in self.shows(&[Title, Host, User, SrcIp, DestIp, Severity, Status]).single_valued
        {
            all.entry(field).and_modify(|it| it.is_single = true);
        }

        let times = [Time, FirstSeen, LastSeen].into_iter().flat_map(|field| self.chain(field));
        let times = times.map(|(column, _)| (column.view, SORTABLE.to_owned(), Matching::All));
        let origins = self
            .decoded_names()
            .iter()
            .flat_map(|&name| self.rules(name).map(move |rule| self.origin(name, &rule, true)));
        let commands = origins.flat_map(|it| it.first_of.into_iter().chain(it.all_of));
        let commands = commands
            .map(|it| (it.column.view, keyword::encoded(), Matching::Only(BTreeSet::new())));
        for (view, pattern, matching) in times.chain(commands) {
            let known = view.and_then(|view| all.get_mut(&view.field));
            if let Some(known) = known.filter(|it| it.values.is_some()) {
                known.patterns.insert(pattern, matching);
            }
        }
        all
    }
}
