//! Hosts, users and addresses that records hold in another form than was given.

use super::Call;
use crate::answer::{Sources, WarningCode};
use crate::join::{likely_same_host, likely_same_user, short_name};
use crate::port::{Condition, Count, PortError, Question, Test};
use crate::record::names::account;
use crate::record::{Collection, Common, FieldName};
use crate::text::Untrusted;

impl Call<'_> {
    /// A name or address that records hold in another spelling or field. For another field, a
    /// remote store is not asked: it would search all of them.
    pub(crate) fn explain_name(
        &self,
        of: Collection,
        question: &Question,
        sources: &Sources<'_>,
    ) -> Result<(), PortError> {
        let is_remote = self.store.uses_network();
        if (of == Collection::Events || !is_remote)
            && self.explain_namesakes(of, question, sources)?
        {
            return Ok(());
        }
        if is_remote || question.required().any(|one| matches!(one, Condition::Text(_))) {
            return Ok(());
        }
        let in_any_field = |condition: &'_ Condition| match condition {
            Condition::Host(host) => Some((0, "host", Condition::Text(vec![host.clone()]))),
            Condition::User(user) => Some((1, "user", Condition::Text(vec![user.clone()]))),
            Condition::Ip(ip) if ip.prefix_len() == ip.max_prefix_len() => {
                Some((2, "address", Condition::Mention(ip.addr().into())))
            }
            _ => None,
        };
        let named = question.required().filter_map(|own| Some((own, in_any_field(own)?)));
        let Some((own, (_, field, anywhere))) = named.min_by_key(|(_, (rank, ..))| *rank) else {
            return Ok(());
        };
        let count = self.aside(|| self.total_of(of, &question.replacing(own, anywhere)))?;
        if let Some(count @ 1..) = count {
            let (noun, plural) =
                (of.noun(), if of == Collection::Alerts { "Alerts" } else { "Events" });
            let message = format!(
                "{plural} that hold this {field} in another field or in a longer name: {count}. \
                 Give it to search_{noun}s as query to see them."
            );
            sources.warn(WarningCode::NamedElsewhere, message);
        }
        Ok(())
    }

    /// Whether the question has further matches under a host's short or full name, or another form of an
    /// account's.
    pub(crate) fn explain_namesakes(
        &self,
        of: Collection,
        question: &Question,
        sources: &Sources<'_>,
    ) -> Result<bool, PortError> {
        for own in question.required() {
            let (role, names) = match own {
                Condition::Host(name) => (Common::Host, std::slice::from_ref(name)),
                Condition::User(name) => (Common::User, std::slice::from_ref(name)),
                Condition::Field(
                    FieldName::Common(role @ (Common::Host | Common::User)),
                    Test::Is(names),
                ) => (*role, names.as_slice()),
                _ => continue,
            };
            let (is_host, field) = (role == Common::Host, FieldName::Common(role));
            let forms = names.iter().flat_map(|name| other_forms(name, is_host));
            let forms =
                Vec::from_iter(forms.map(|test| Condition::Field(field.clone(), test).into()));
            if forms.is_empty() {
                continue;
            }
            let wider =
                question.replacing(own, Question::Any(forms)).and(!Question::from(own.clone()));
            let count = Count { group_by: vec![field], limit: 100, ..Count::default() };
            let counts = self.aside(|| self.store.count(self.cx, of, &wider, &count))?;
            let likely_same = if is_host { likely_same_host } else { likely_same_user };
            let keys = counts.iter().flat_map(|counts| &counts.groups).flat_map(|one| &one.keys);
            let is_namesake = |key: &&Untrusted| names.iter().any(|name| likely_same(key, name));
            let namesakes = Vec::from_iter(keys.filter(is_namesake));
            // guard: namesakes_are_declared
            if !namesakes.is_empty() {
                let message =
                    format!("Not counted: matches under another form of this {role}'s name");
                sources.warn_naming(WarningCode::NamedElsewhere, &message, &namesakes);
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// What the likely same host or account may be called. A store can rule these out cheaply.
fn other_forms(name: &Untrusted, is_host: bool) -> Vec<Test> {
    if is_host {
        return Vec::from_iter(short_name(name).map(|(short, is_full)| match is_full {
            true => Test::Is(vec![short]),
            false => Test::StartsWith(vec![format!("{}.", short.raw()).into()]),
        }));
    }
    let account = account(name.raw());
    let mut forms = vec![
        Test::EndsWith(vec![format!("\\{account}").into()]),
        Test::StartsWith(vec![format!("{account}@").into(), format!("{account}(uid=").into()]),
    ];
    forms.extend((account != name.raw()).then(|| Test::Is(vec![account.into()])));
    forms
}
