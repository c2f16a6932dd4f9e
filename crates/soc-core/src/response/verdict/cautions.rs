//! What speaks against a verdict on alerts: earlier decisions on them, and intel.

use std::collections::BTreeMap;

use crate::join::judge_all;
use crate::port::{Condition, Context, IdSet, PortError, Question, Store};
use crate::record::{Indicator, RecordKind, VerdictKind};
use crate::response::{Cited, Evidence};
use crate::text::Untrusted;
use crate::verdict::{Standing, Verdict};

const SHOWN: usize = 3;

/// The verdicts that hold for any of these alerts now, and would no longer. True positives first.
pub(super) fn add_overridden(
    members: &IdSet,
    standing: &Standing,
    evidence: &mut Evidence,
    store: &dyn Store,
    cx: &Context,
) -> Result<(), PortError> {
    let mut by_id: BTreeMap<&str, (&Verdict, u64)> = BTreeMap::new();
    for verdict in
        members.keys().iter().filter_map(|key| standing.last_on(RecordKind::Alerts, *key))
    {
        by_id.entry(verdict.id.as_str()).or_insert((verdict, 0)).1 += 1;
    }
    let mut all = Vec::from_iter(by_id.into_values());
    all.sort_by_key(|(verdict, _)| verdict.latest().verdict);
    for (verdict, count) in all.iter().take(SHOWN) {
        let (latest, id) = (verdict.latest(), &verdict.id);
        let (kind, who) =
            (latest.verdict.map_or("", VerdictKind::as_str), latest.decided_by.shortened(80));
        evidence.cautions.push(format!(
            "For {count} of them, this replaces the verdict {kind} by {who} ({id})."
        ));
        let both = Question::from(Condition::Among(members.clone()));
        cite_one(&both.and(Condition::Among(verdict.members.clone())), evidence, store, cx)?;
    }
    let further = all.len().saturating_sub(SHOWN);
    evidence
        .cautions
        .extend((further > 0).then(|| format!("It replaces {further} further verdicts.")));
    Ok(())
}

/// The indicators in these alerts that intel lists as bad, the worst first.
pub(super) fn add_listed(
    members: &Question,
    evidence: &mut Evidence,
    store: &dyn Store,
    cx: &Context,
) -> Result<(), PortError> {
    let groups = store.triage_watching(cx, members, usize::MAX, &store.watchlist(cx)?)?.groups;
    let mut mentioned = Vec::from_iter(groups.into_iter().flat_map(|group| group.indicators));
    mentioned.sort_unstable();
    mentioned.dedup();
    let mut listed = judge_all(store, cx, &mentioned, 0)?;
    listed.retain(|one| one.hit().is_some());
    listed.sort_by_key(|one| std::cmp::Reverse(one.classification()));
    for one in listed.iter().take(SHOWN) {
        let having = members.clone().and(Condition::Mention(one.indicator.clone()));
        let count = cite_one(&having, evidence, store, cx)?;
        let (name, class) = (shown(&one.indicator), one.classification());
        evidence
            .cautions
            .push(format!("Intel lists {name} as {class}, and it is in {count} of them."));
    }
    let further = listed.len().saturating_sub(SHOWN);
    evidence
        .cautions
        .extend((further > 0).then(|| format!("Intel lists {further} more of their indicators.")));
    Ok(())
}

fn shown(indicator: &Indicator) -> String {
    Untrusted::from(indicator.key()).shortened(120)
}

/// Cites the newest alert that matches, and gives how many do.
fn cite_one(
    question: &Question,
    evidence: &mut Evidence,
    store: &dyn Store,
    cx: &Context,
) -> Result<u64, PortError> {
    let page = store.search_where(cx, question, None, 1)?;
    page.alerts.into_iter().for_each(|(alert, _)| evidence.cite(Cited::one(alert)));
    Ok(page.total)
}
