//! Where the index shows the indicators that documents mention, and where it does not.

use soc_core::record::Common;
use soc_formats::{Composition, Reading};

use super::Planner;
use super::wanted::decoded;
use crate::opensearch::layout::{Kind, MappedField, View};
use crate::opensearch::query::Query;

/// Each text with an indicator matches this: a name, an address of either kind, a hash, a URL, or
/// a defanged mark. Numbers and times do not, so fields of ids are not listed.
const MAY_MENTION: &str = concat!(
    r".*(\.[^0-9 ]|[0-9]\.[0-9]+\.[0-9]|::|:[0-9a-fA-F]+:[0-9a-fA-F]+:|[0-9a-fA-F]{32}|://",
    r"|[\[({]([:@/]|[dD][oO][tT]|[aA][tT])).*",
);

/// One field in which indicators are looked for.
pub(in crate::opensearch) struct Searched<'p> {
    pub(in crate::opensearch) path: &'p str,
    pub(in crate::opensearch) nested: Option<&'p str>,
    /// The view that can list its values, and the documents whose values are worth listing.
    pub(in crate::opensearch) listed: Option<(&'p View, Query)>,
    /// The documents that may have a value which that does not list.
    pub(in crate::opensearch) unlisted: Query,
    /// How it is read as a command line, or as one argument of one.
    command: Option<(Reading<'p>, bool)>,
}

impl Searched<'_> {
    pub(in crate::opensearch) fn of_documents(&self, query: Query) -> Query {
        self.nested.into_iter().fold(query, Query::inside)
    }

    /// Further texts that the reader may get out of a value, depending on the rest of the record.
    pub(in crate::opensearch) fn texts_in(&self, value: &str) -> Vec<String> {
        let decode = |(reading, is_argument): &(Reading<'_>, bool)| {
            let line = if *is_argument { format!("-enc {value}") } else { value.to_owned() };
            decoded(reading, &format!("powershell.exe {line}"), "powershell.exe")
        };
        let unescaped = value.contains("&amp;").then(|| value.replace("&amp;", "&"));
        self.command.iter().flat_map(decode).chain(unescaped).collect()
    }
}

impl<'p> Planner<'p> {
    /// `matters` says whether a text that all documents have holds a wanted indicator.
    pub(in crate::opensearch) fn searched(
        &self,
        matters: impl Fn(&str) -> bool,
    ) -> Vec<Searched<'p>> {
        let mut commands = Vec::new();
        for (_, rule) in
            self.decoded_names().iter().flat_map(|it| self.source.mapping.rules(*it, None))
        {
            for (path, reading) in &rule.first_of {
                for part in path.compositions().into_iter().flat_map(|made| made.parts) {
                    let paths = part.paths.iter().flat_map(|path| self.layout.spelled(path));
                    commands.extend(paths.map(|(path, _)| (path, (*reading, part.is_cut))));
                }
            }
        }
        let field = |(path, stored): (&'p str, &'p MappedField)| {
            let command = commands.iter().find(|it| it.0 == path).map(|it| it.1);
            let nested = stored.nested.as_deref().filter(|_| !self.is_cheap_only);
            let column =
                self.column_in(path, stored, stored.nested.as_deref().filter(|_| nested.is_none()));
            let view = column.counted().and(column.view).filter(|view| !view.is_altered);
            let (listed, unlisted) = match (view, &stored.views.first()?.kind) {
                (Some(view), _) if matches!(view.kind, Kind::Keyword { .. }) => {
                    let worth = match self.is_cheap_only || command.is_some() {
                        true => Query::exists(&view.field),
                        false => Query::regexp(&view.field, MAY_MENTION),
                    };
                    // Without a `text` beside it, nothing shows that a value was too long.
                    let is_blind =
                        view.limit().is_some() && stored.text().is_none() && !column.marks_long();
                    // guard: cluster_hunt_reads_long_beside
                    let beside = self.long_beside(&column, MAY_MENTION);
                    (
                        Some((view, worth)),
                        column.hidden.maybe.clone() | beside | Query::all_if(is_blind),
                    )
                }
                (Some(view), Kind::Address) => {
                    (Some((view, Query::exists(&view.field))), Query::Nothing)
                }
                (_, Kind::Number { .. } | Kind::Date { .. } | Kind::Boolean | Kind::Point) => {
                    return None;
                }
                (_, Kind::Constant(value)) => (None, Query::all_if(matters(value))),
                _ => (None, column.present),
            };
            let field = Searched { path, nested, listed, unlisted, command };
            Some(Searched { unlisted: field.of_documents(field.unlisted.clone()), ..field })
        };
        let fields = self.searchable().into_iter().filter(|(path, _)| self.source.searches(path));
        fields.filter_map(field).collect()
    }

    /// The texts of an event that are put together from several, and may then be an indicator.
    pub(in crate::opensearch) fn joined_texts(&self) -> Vec<Composition> {
        use Common::{Domain, Host, HostAlias, MailAddress, Url, User, UserAlias};
        let mut all = Vec::new();
        let names = [Url, Domain, Host, HostAlias, User, UserAlias, MailAddress];
        for name in names.into_iter().filter(|_| self.holds_events()) {
            for (_, rule) in self.source.mapping.rules(name, None) {
                let paths = rule.first_of.iter().chain(&rule.all_of);
                for made in paths.flat_map(|(path, _)| path.compositions()) {
                    // A backslash ends any indicator.
                    let is_new = made.is_joined()
                        && !made.parts.iter().any(|part| part.before.contains('\\'))
                        && !all.contains(&made);
                    all.extend(is_new.then_some(made));
                }
            }
        }
        all
    }
}
