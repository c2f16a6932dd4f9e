//! Which alerts and events count as an entity's, for `investigate_entity`.

use ipnet::IpNet;

use super::entity_kind::Asked;
use super::namesakes::Role;
use crate::answer::{Sources, WarningCode};
use crate::join::thing::{Name, Thing, any_entity, events_of};
use crate::port::{Condition, PortError, Question};
use crate::record::{Collection, EntityKind, IndicatorKind, Searchable};
use crate::tool::Call;

/// How many alerts are read to see whether they mean the same thing by a bare name.
const READ: usize = 200;

/// Each question holds the window.
pub(super) struct Counted {
    pub(super) alerts: Question,
    pub(super) events: Question,
    /// The asked name as the filter `host`, `user` or `ip`, where it is one of these or unknown.
    pub(super) as_filter: Option<Question>,
    /// Bare names that alerts also give to a thing of another kind, so that they count only in
    /// their own field.
    pub(super) of_two_kinds: Vec<Name>,
}

impl Counted {
    pub(super) fn of(asked: &Asked<'_>, thing: &Thing, call: &Call<'_>) -> Result<Self, PortError> {
        let during = |question: Question| asked.window.clone().and(question);
        let network = asked.indicator.network().or(asked.indicator.address().map(IpNet::from));
        let own_field = |name: &Name| match (network, Role::of(name.kind)) {
            (Some(network), _) => Some(Question::from(Condition::Ip(network))),
            (None, role) => Some(role?.named(&name.value, &Question::default())),
        };
        let can_ask = asked.has_alerts() && asked.knows_entities;
        let (mut parts, mut of_two_kinds) = (Vec::new(), Vec::new());
        let qualified = thing.aliases.iter().map(|alias| &alias.name);
        let qualified = Vec::from_iter(qualified.filter(|name| name.is_qualified()));
        for name in thing.names() {
            let is_asked = name.key == thing.asked.key;
            let in_field = own_field(name).filter(|_| is_asked || !name.is_qualified());
            let Some(in_field) = in_field else {
                let as_asked = || asked.as_entity(Collection::Alerts);
                parts.push(if is_asked { as_asked() } else { any_entity([name]) });
                continue;
            };
            // The filter alone is the question that every store answers best.
            parts.push(in_field.clone());
            if !can_ask || asked.indicator.network().is_some() {
                continue;
            }
            let address =
                asked.indicator.address().map(|ip| Name::new(name.kind, &ip.to_string().into()));
            let name = address.as_ref().unwrap_or(name);
            let counted = Question::Any(vec![in_field, any_entity(qualified.iter().copied())]);
            match elsewhere(name, &during(any_entity([name])).and(!counted), call)? {
                (false, _) => {}
                (true, false) => parts.push(any_entity([name])),
                (true, true) => of_two_kinds.push(name.clone()),
            }
        }
        let alerts = match <[_; 1]>::try_from(parts) {
            Ok([one]) => one,
            Err(parts) => Question::Any(parts),
        };
        let spelt = asked.spellings.iter().map(|one| Name::new(thing.asked.kind, one));
        let events = match network {
            Some(network) => Condition::Ip(network).into(),
            None => events_of(thing.names().chain(&Vec::from_iter(spelt))),
        };
        let as_filter = own_field(&thing.asked).map(during);
        Ok(Self { alerts: during(alerts), events: during(events), as_filter, of_two_kinds })
    }

    /// Points out the records that hold the name, but not as an entity.
    pub(super) fn explain(
        &self,
        asked: &Asked<'_>,
        alert_total: u64,
        sources: &Sources<'_>,
        call: &Call<'_>,
    ) -> Result<(), PortError> {
        if let Some(question) = &self.as_filter {
            if alert_total == 0 && asked.has_alerts() {
                call.explain_name(Collection::Alerts, question, sources)?;
            }
            return Ok(());
        }
        // A remote store would search all its fields.
        if asked.indicator.kind() == IndicatorKind::Other || call.store.uses_network() {
            return Ok(());
        }
        for of in asked.collections.iter().copied() {
            let counted = if of == Collection::Alerts { &self.alerts } else { &self.events };
            let mentions = asked.window.clone().and(Condition::Mention(asked.indicator.clone()));
            if let Some(count @ 1..) =
                call.aside(|| call.total_of(of, &mentions.and(!counted.clone())))?
            {
                let noun = of.noun();
                let message = format!(
                    "Not counted: {count} {noun}(s) that hold it within a URL or other text. Give it \
                     to search_{noun}s as query to see them."
                );
                sources.warn(WarningCode::NamedElsewhere, message);
            }
        }
        Ok(())
    }
}

/// Whether some of these alerts mean the thing by the name, and whether some may mean another.
fn elsewhere(name: &Name, question: &Question, call: &Call<'_>) -> Result<(bool, bool), PortError> {
    if name.is_qualified() || name.kind == EntityKind::Ip {
        return Ok((call.total(question)? > 0, false));
    }
    let page = call.store.search_where(call.cx, question, None, READ)?;
    let has_it = |(alert, _): &&(_, _)| {
        let entities = Searchable::Alert(alert).entities();
        entities.iter().any(|entity| entity.kind == name.kind && entity.key() == name.key)
    };
    let (own, read) = (page.alerts.iter().filter(has_it).count(), page.alerts.len());
    // guard: kinds_of_one_name_stay_apart
    Ok((own > 0 || (read as u64) < page.total, own < read))
}
