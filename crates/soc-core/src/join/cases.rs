//! Which incidents an alert or an entity belongs to.

use std::cmp::{Ordering, Reverse};
use std::collections::HashSet;

use crate::port::{Condition, Context, Dimension, GroupKey, Grouping, PortError, Question, Store};
use crate::record::{Alert, Incident, Key, Status};
use crate::text::{Untrusted, fold};

/// How many ids one question holds, and how many alerts one page.
const BATCH: usize = 2_000;

/// Those still open first, then the worst, then the newest.
pub(crate) fn by_urgency(a: &&Incident, b: &&Incident) -> Ordering {
    let rank = |one: &Incident| {
        (one.status == Status::Closed, Reverse((one.severity, one.created)), one.identity.key())
    };
    rank(a).cmp(&rank(b))
}

/// Whether either of the two names the other.
pub(crate) fn holds_alert(incident: &Incident, alert: &Alert) -> bool {
    incident.link_ids().any(|id| alert.incident.as_ref() == Some(id))
        || incident.related_alerts.iter().any(|id| alert.identity.answers_to(id))
}

/// The keys of the incidents that [hold](holds_alert) one of the question's alerts.
pub(crate) fn with_alerts_among(
    incidents: &[&Incident],
    question: &Question,
    store: &dyn Store,
    cx: &Context,
) -> Result<HashSet<Key>, PortError> {
    let by_incident = Grouping::by(&[Dimension::Incident], usize::MAX);
    let summary = store.aggregate_where(cx, question, &by_incident)?;
    let named: HashSet<_> =
        summary.groups.iter().flat_map(|groups| &groups.largest).map(|(key, _)| key).collect();
    let listed = Vec::from_iter(incidents.iter().flat_map(|one| &one.related_alerts));
    // Whichever are fewer are read: the question's alerts, or those of them that are listed.
    let questions = if summary.span.count <= listed.len() as u64 {
        vec![question.clone()]
    } else {
        let of_batch = |ids: &[&Untrusted]| Condition::Id(ids.iter().copied().cloned().collect());
        listed.chunks(BATCH).map(|ids| question.clone().and(of_batch(ids))).collect()
    };
    let mut ids = HashSet::<String>::new();
    for question in &questions {
        let mut after = None::<String>;
        loop {
            cx.go_on()?;
            let mut page = store.search_where(cx, question, after.as_deref(), BATCH)?;
            ids.extend(page.alerts.iter().flat_map(|(alert, _)| alert.identity.all_ids()));
            let is_all = page.alerts.len() as u64 >= page.total;
            after = page.alerts.pop().filter(|_| !is_all).map(|(_, position)| position);
            if after.is_none() {
                break;
            }
        }
    }
    let holds_one = |one: &&&Incident| {
        one.link_ids().any(|id| named.contains(&GroupKey::Text(id.clone())))
            || one.related_alerts.iter().any(|id| ids.contains(&id.raw().to_ascii_lowercase()))
    };
    Ok(incidents.iter().filter(holds_one).map(|one| one.identity.key()).collect())
}

/// Whether one of the folded texts is the incident's id, or occurs in what it says.
pub(crate) fn says_one_of(incident: &Incident, needles: &[Untrusted]) -> bool {
    let holds_one = |text: &str| needles.iter().any(|needle| text.contains(needle.raw()));
    needles.iter().any(|needle| incident.identity.answers_to(needle))
        || incident.texts().any(|(_, text)| holds_one(&fold(text)))
}

/// Whether the incident itself names the entity, in a field or as a whole word of its text.
pub(crate) fn names_entity(incident: &Incident, entity: &Untrusted) -> bool {
    let wanted = fold(entity.raw());
    let listed = [&incident.hosts, &incident.users, &incident.iocs].into_iter().flatten();
    let texts = listed.chain(&incident.title).chain(&incident.description);
    let comments = incident.comments.iter().map(|comment| &comment.text);
    let texts = texts.chain(&incident.closing_comment).chain(comments);
    texts.map(|text| fold(text.raw())).any(|text| holds_whole(&text, &wanted))
}

fn holds_whole(text: &str, wanted: &str) -> bool {
    let in_name = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_');
    // A dot joins two parts of a name, unless it ends a sentence.
    let goes_on = |side: &mut dyn Iterator<Item = char>| match side.next() {
        Some('.') => side.next().is_some_and(in_name),
        next => next.is_some_and(in_name),
    };
    text.match_indices(wanted).any(|(at, _)| {
        let before = text.get(..at).unwrap_or_default();
        let after = text.get(at + wanted.len()..).unwrap_or_default();
        !goes_on(&mut before.chars().rev()) && !goes_on(&mut after.chars())
    })
}
